"""Lines up annotations and predictions by sequence, frame and label, ready for the core."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Flags, Integers, Positions, Reals
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids
from boxeval.data.units import common_units
from boxeval.errors import InputError
from boxeval.metrics.settings import Settings
from boxeval.pairing.join import join


class Side(NamedTuple):
    """One side as the core reads it, by position. A prediction's `ignore` means that it is no
    false positive when left over; `dropped` rows are as if absent."""

    coordinates: Reals
    box_format: str
    score: Reals | None = None
    area: Reals | None = None
    label: Integers | None = None
    ignore: Flags | None = None
    crowd: Flags | None = None
    dropped: Flags | None = None
    whole_pixels: bool = False


class FrameIndex(NamedTuple):
    """Every frame that has a box or is listed, in rising order, and the frame of each row."""

    sequence: Integers | None
    frame: Integers
    of_annotation: Positions
    of_prediction: Positions


@dataclass(frozen=True, eq=False)
class Pairing:
    """The two sides, with their rows as given but ids in one numbering and boxes in one unit.

    Attributes:
        one_sided: For each id column that only one side has, that side and its distinct ids. The
            column is disregarded, which `checks` allows only where there is one id.
    """

    annotations: Boxes
    predictions: Boxes
    threads: int = 0
    one_sided: dict[str, tuple[str, frozenset[Id]]] = field(default_factory=dict)

    @cached_property
    def frames(self) -> _core.Frames:
        def keys(boxes: Boxes) -> tuple[Integers | None, Integers | None, int]:
            return _values(boxes.sequence_ids), _values(boxes.frame_ids), len(boxes)

        return _core.pair_frames(*keys(self.annotations), *keys(self.predictions), self.threads)

    @cached_property
    def labels_used(self) -> tuple[Integers, Integers]:
        """The distinct label values of each side's rows. Without labels there is one class, 0."""
        a, p = (
            np.zeros(1, np.int64) if ids is None else _core.unique(ids.values, self.threads)
            for ids in (self.annotations.label_ids, self.predictions.label_ids)
        )
        return a, p

    @cached_property
    def classes(self) -> Integers:
        """The label values that have a box or that the annotations list, in rising order."""
        ids = self.annotations.label_ids
        listed = () if ids is None or ids.known is None else (ids.known,)
        return _core.unique(np.concatenate([*self.labels_used, *listed]), 1)

    @property
    def class_ids(self) -> Ids | None:
        """The labels, with the names that either side has for them."""
        a, p = self.annotations.label_ids, self.predictions.label_ids
        if a is None or p is None or p.names is None or p.known is None:
            return a
        if a.names is None or a.known is None:
            return p
        return replace(a, known=np.concatenate([p.known, a.known]), names=[*p.names, *a.names])

    def class_of(self, boxes: Boxes) -> Positions:
        """Each row's place in `classes`."""
        if boxes.label_ids is None or len(self.classes) == 1:
            return np.zeros(len(boxes), np.int32)
        return _core.positions(boxes.label_ids.values, self.classes, self.threads)

    def sides(self, *, scored: bool = False) -> tuple[Side, Side]:
        a, p = self.annotations, self.predictions
        used_a, used_p = self.labels_used
        labelled = len(used_a) > 1 or used_a.tolist() != used_p.tolist()
        a_label, p_label = (_values(boxes.label_ids) if labelled else None for boxes in (a, p))
        return (
            Side(a.coordinates, a.box_format, None, a.area, a_label, a.ignore, a.crowd),
            Side(p.coordinates, p.box_format, p.score if scored else None, p.area, p_label),
        )

    def scores(self, purpose: str) -> Reals:
        if self.predictions.score is None:
            hint = "" if self.annotations.score is None else "; are the arguments swapped?"
            raise InputError(
                f"{self.predictions.describe('predictions')}: got no scores, "
                f"which {purpose} needs{hint}"
            )
        return self.predictions.score

    def flagged(self) -> Flags:
        """The annotations that are never misses."""
        return _flagged(self.annotations)

    def dropped(self, settings: Settings) -> Flags | None:
        """The predictions that `min_score` or `region` takes out."""
        dropped = None
        if settings.min_score is not None:
            dropped = self.scores("min_score") < np.float64(settings.min_score)
        if settings.region is not None:
            outside = ~settings.region.contains(self.predictions, threads=self.threads or None)
            dropped = outside if dropped is None else dropped | outside
        return dropped

    def subset(self, annotation_rows: Any = None, prediction_rows: Any = None) -> Pairing:
        """Keeps the given rows of each side; None keeps all."""
        return replace(
            self,
            annotations=self.annotations
            if annotation_rows is None
            else self.annotations[annotation_rows],
            predictions=self.predictions
            if prediction_rows is None
            else self.predictions[prediction_rows],
        )

    def with_annotations(self, annotations: Boxes) -> Pairing:
        """For the same rows and ids with other flags or lists, which keeps the frames' pairing."""
        changed = replace(self, annotations=annotations)
        vars(changed).update(frames=self.frames, labels_used=self.labels_used)
        return changed

    def filtered(self, settings: Settings) -> Pairing:
        dropped = self.dropped(settings)
        return self if dropped is None else self.subset(None, ~dropped)

    @cached_property
    def frame_index(self) -> FrameIndex:
        frames, ids = self.frames, self.annotations.frame_ids
        sequence = None if self.annotations.sequence_ids is None else frames.sequence
        frame, numbers = frames.frame, np.arange(len(frames), dtype=np.int32)
        if sequence is None and ids is not None and ids.known is not None:
            frame = _core.unique(np.concatenate([frame, ids.known]), self.threads)
            numbers = _core.positions(frames.frame, frame, self.threads)

        def of_rows(starts: Positions, order: Positions) -> Positions:
            in_frame_order = np.repeat(numbers, np.diff(starts))
            if not len(order):
                return in_frame_order
            in_row_order = np.empty_like(in_frame_order)
            in_row_order[order] = in_frame_order
            return in_row_order

        return FrameIndex(
            sequence,
            frame,
            of_rows(frames.annotation_starts, frames.annotation_order),
            of_rows(frames.prediction_starts, frames.prediction_order),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__match_args__}


def pair(
    annotations: Boxes,
    predictions: Boxes,
    *,
    class_agnostic: bool = False,
    threads: int = 0,
    pixels_needed: bool = False,
    frames_by_name: bool = False,
) -> Pairing:
    """Joins the sides. Whether they are meant for each other is for `checks` to validate."""
    annotations = as_annotations(annotations)
    a_changes: dict[str, Any] = {}
    p_changes: dict[str, Any] = {} if len(predictions) else {"score": np.empty(0)}
    if predictions.origin.format == "coco":
        p_changes["area"] = None  # COCO sizes a result by its box, whatever area it states.
    one_sided: dict[str, tuple[str, frozenset[Id]]] = {}
    for what in ("sequence", "frame", "label"):
        column = f"{what}_ids"
        a_ids, p_ids = getattr(annotations, column), getattr(predictions, column)
        by_name = frames_by_name and what == "frame"
        if what == "label" and class_agnostic:
            a_ids = p_ids = None
        elif a_ids is not None and p_ids is not None:
            from_text = any(
                has_inferred_ids(side.origin.format, what) for side in (annotations, predictions)
            )
            a_ids, p_ids = join(what, a_ids, p_ids, by_name=by_name, from_text=from_text)
        elif a_ids is not None or p_ids is not None:
            a_ids, p_ids, found = _fill_in(what, annotations, predictions, by_name)
            one_sided[what] = found
        a_changes[column], p_changes[column] = a_ids, p_ids

    joined = annotations.replaced(**a_changes)
    if annotations.origin.image_labels is not None:
        joined = _with_federation_renumbered(annotations, joined)
    sides = common_units(joined, predictions.replaced(**p_changes), pixels_needed=pixels_needed)
    return Pairing(*sides, threads, one_sided)


def has_inferred_ids(source_format: str | None, what: str) -> bool:
    """Whether that column's type comes from how its text looks, or from the names of files."""
    return source_format in ("csv", "tsv") or (
        what == "sequence" and source_format not in (None, "frames")
    )


def _flagged(annotations: Boxes) -> Flags:
    flags = np.zeros(len(annotations), np.bool_)
    for column in (annotations.ignore, annotations.crowd):
        if column is not None:
            flags |= column
    return flags


def _values(ids: Ids | None) -> Integers | None:
    return None if ids is None else ids.values


def as_annotations(boxes: Boxes) -> Boxes:
    """Reads MOT's seventh column, now that the side is known."""
    if not boxes.origin.score_is_flag or boxes.score is None:
        return boxes
    ignore = boxes.score == 0 if boxes.ignore is None else (boxes.score == 0) | boxes.ignore
    return boxes.replaced(score=None, ignore=ignore if ignore.any() else None)


def _fill_in(
    what: str, annotations: Boxes, predictions: Boxes, by_name: bool
) -> tuple[Ids | None, Ids | None, tuple[str, frozenset[Id]]]:
    """Gives the side that lacks a column the other's id, on the assumption that it has only one."""
    on_annotations = getattr(annotations, f"{what}_ids") is not None
    holder, other = (annotations, predictions) if on_annotations else (predictions, annotations)
    side = "annotations" if on_annotations else "predictions"
    ids: Ids = join(what, *[getattr(holder, f"{what}_ids")] * 2, by_name=by_name)[0]
    values = ids.values
    if what == "label" and on_annotations:
        values = values[~_flagged(annotations)]
    used = _core.unique(values if len(other) else values[:0], 0)
    if len(other) and not len(used):
        return None, None, (side, frozenset())
    if len(other):
        ids = replace(ids, values=np.full(len(holder), used[0]))
    filled = Ids(np.repeat(used[:1], len(other)), ids.texts)
    found = side, frozenset(ids.decode(used).tolist())
    return (ids, filled, found) if on_annotations else (filled, ids, found)


def _with_federation_renumbered(before: Boxes, after: Boxes) -> Boxes:
    def renumbered(pairs: Integers) -> Integers:
        columns = []
        for values, name in zip(pairs.T, ("frame_ids", "label_ids"), strict=True):
            old, new = getattr(before, name), getattr(after, name)
            places = _core.positions(np.ascontiguousarray(values), old.known, 0)
            columns.append((new.known[places], places >= 0))
        (frames, frame_listed), (labels, label_listed) = columns
        return np.column_stack([frames, labels])[frame_listed & label_listed]

    image_labels = before.origin.image_labels
    if image_labels is not None and after.label_ids is not None:
        image_labels = replace(
            image_labels,
            negative=renumbered(image_labels.negative),
            not_exhaustive=renumbered(image_labels.not_exhaustive),
        )
    return after.replaced(origin=replace(after.origin, image_labels=image_labels))
