"""`pair`: gives the two sides the same key columns, encodings and units."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.borrowing import require_unchanged
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids
from boxeval.data.metadata import Metadata
from boxeval.data.schema import COLUMNS, KEY_COLUMNS, ROLES, UNREAD
from boxeval.data.units import has_image_sizes, in_pixels
from boxeval.errors import InputError
from boxeval.pairing.join import join
from boxeval.pairing.pairs import Framed, Pairing, flagged

Units: TypeAlias = Literal["any", "pixels if known", "pixels"]

_NO_FLAGS = {name: None for name, c in COLUMNS.items() if (c.kind, c.side) == ("flag", ROLES[0])}
_SETTLED_BY = {"frame": "frames_are_settled", "label": "labels_are_settled"}


def pair(
    annotations: Boxes,
    predictions: Boxes,
    *,
    class_agnostic: bool = False,
    threads: int = 0,
    units: Units = "any",
    frames_by_name: bool = False,
    applied: Mapping[str, Any] = {},
) -> Pairing:
    """Joins the sides. Whether they are meant for each other is left to `checks`."""
    if annotations._loans or predictions._loans:
        require_unchanged([*annotations._loans, *predictions._loans])
    annotations = as_annotations(annotations)
    a_facts, p_facts = annotations._metadata, predictions._metadata
    a_columns: dict[str, Any] = {}
    p_columns: dict[str, Any] = _NO_FLAGS | ({} if len(predictions) else {"score": np.empty(0)})
    if p_facts.area_only_annotates:
        p_columns["area"] = None
    if a_facts.classes_from_mot and (numbers := annotations._ids("label")) and not numbers.is_text:
        a_columns["mot_class"] = numbers.codes  # The join may drop or replace the labels.
    one_sided, movable = {}, []
    for column in KEY_COLUMNS:
        a, p = annotations._columns.get(column), predictions._columns.get(column)
        if a is p is None:
            continue
        if column == "label" and a and p and a.is_text != p.is_text:
            a, p = _unless_filled_in(a, a_facts), _unless_filled_in(p, p_facts)
        by_name = frames_by_name and column == "frame"
        if column == "label" and class_agnostic:
            a = p = None
        elif a is not None and p is not None:
            # Plain integers need no joining, and small inputs gain from knowing it early.
            is_by_number = a.categories is p.categories is None and not (a.details or p.details)
            if not is_by_number:
                from_text = a_facts.has_inferred_ids(column) or p_facts.has_inferred_ids(column)
                a, p, given = *join(column, a, p, by_name=by_name, from_text=from_text), p
                is_by_number = p is given and p.categories is None and not (a.names and p.names)
            if is_by_number and (settled := _SETTLED_BY.get(column)):
                is_open = not (getattr(a_facts, settled) or getattr(p_facts, settled))
                movable += [column] * is_open
        elif a is not None:
            counted = ~flagged(annotations) if column == "label" else slice(None)
            a, p, found = _fill_in(
                join(column, a, a, by_name=by_name)[0], counted, len(predictions)
            )
            one_sided[column] = "annotations", found
        elif p is not None:
            p, a, found = _fill_in(
                join(column, p, p, by_name=by_name)[0], slice(None), len(annotations)
            )
            one_sided[column] = "predictions", found
        a_columns[column], p_columns[column] = a, p
    for name in annotations._columns:
        if name not in COLUMNS and name.startswith(UNREAD):
            a_columns[name], p_columns[name] = _join_unread(name, annotations, predictions)
    joined = annotations._with(**a_columns), predictions._with(**p_columns)
    return Pairing(
        *_in_common_units(*joined, units), threads, one_sided, True, (*movable,), applied
    )


def _unless_filled_in(labels: Ids, facts: Metadata) -> Ids | None:
    """Many MOT files fill the class column with a 0 or a 1, which says nothing against a name."""
    return None if facts.classes_from_mot and labels.unique().tolist() in ([0], [1]) else labels


def _join_unread(name: str, annotations: Boxes, predictions: Boxes) -> tuple[Ids | None, ...]:
    if (theirs := predictions._ids(name)) is not None:
        with suppress(InputError):
            return join(name, annotations._columns[name], theirs, from_text=True)
    return None, None


def as_annotations(boxes: Boxes) -> Boxes:
    """Reads MOT's seventh column as flags, now that the side is known."""
    if not boxes._metadata.score_is_flag or boxes.score is None:
        return boxes
    ignore = (boxes.score == 0) | boxes._or_default("ignore")
    return boxes._with(score=None, ignore=ignore if ignore.any() else None)


def _fill_in(ids: Ids, counted: Any, rows: int) -> tuple[Ids | None, Ids | None, frozenset[Id]]:
    """Makes the column for a side that lacks it, assuming that the other side has only one id."""
    if not rows:
        return ids, Ids(ids.codes[:0], ids.categories), frozenset()
    if not len(used := _core.unique(ids.codes[counted], 0)):
        return None, None, frozenset()
    filled = Ids(np.full(rows, used[0]), ids.categories)
    return ids.with_codes(np.full(len(ids.codes), used[0])), filled, frozenset(ids.tolist(used))


def _in_common_units(a: Boxes, p: Boxes, units: str) -> tuple[Boxes, Boxes]:
    """Scales a side that says it is normalised, if the other is not or if a rule counts pixels."""
    if not (a._metadata.normalized or p._metadata.normalized):
        return a, p

    def is_normalized(boxes: Boxes) -> bool:
        if boxes._metadata.normalized is None and not has_image_sizes(boxes):
            return boxes._statistics.pixel_like == 0
        return bool(boxes._metadata.normalized)

    scale_a, scale_p = is_normalized(a), is_normalized(p)
    is_known = has_image_sizes(a) or has_image_sizes(p)
    pixels_needed = units == "pixels" or (units != "any" and is_known)
    if not pixels_needed and ((scale_a and scale_p) or not (len(a) and len(p))):
        return a, p
    return in_pixels(ROLES[0], a, p) if scale_a else a, in_pixels(ROLES[1], p, a) if scale_p else p


def with_names(a: Boxes, p: Boxes, names: dict[Id, str]) -> tuple[Boxes, Boxes]:
    """Names the annotations' classes, or the predictions' if only those are numbers.

    An untrained model may predict any class, so only the annotated ones must have a name.
    """
    are_text = isinstance(next(iter(names)), str)
    for side, boxes in enumerate((a, p)):
        if (
            (ids := boxes._ids("label")) is None
            or not (len(boxes) or ids.listed is not None)
            or ids.is_text != are_text
        ):
            continue
        ids = ids.listing(list(names), complete=ids.complete, names=list(names.values()))
        if not side and (index := ids.listing_index()).min(initial=0) < 0:
            raise InputError(
                f"names: the annotations have class {ids.at(index.argmin())!r}, which is not among "
                f"the {len(names)} given; a list counts from 0, and a dict takes any ids"
            )
        return (a, p._with(label=ids)) if side else (a._with(label=ids), p)
    return a, p


def one_box_per_frame(source: Framed) -> Boxes:
    """Stands for the frames themselves, where those are to be paired or put in order."""
    keys: Any = {name: ids for name, ids in source.frame_keys.items() if not ids.is_absent}
    return Boxes(np.zeros((source.frame_count, 4), np.float32), **keys)
