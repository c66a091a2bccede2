"""What boxeval's own Parquet files hold besides the columns, as JSON in their footer."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from boxeval.data.arrays import Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.data.metadata import ImageLabels
from boxeval.errors import InputError
from boxeval.formats._io.file_ids import with_known

KEY = b"boxeval"
VERSION = 1
ID_FIELDS = ("sequence", "frame", "label", "track")

Facts: TypeAlias = dict[str, Any]

_ORIGIN = ("format", "normalized", "score_is_flag", "base_is_open")
_PAIRS = ("negative", "not_exhaustive")
_MALFORMED = (KeyError, TypeError, ValueError, IndexError, AttributeError, OverflowError)


def describe(boxes: Boxes) -> str:
    """Each field's "lists" have one entry for each of its known ids."""
    origin = boxes.origin
    listed: dict[str, Facts] = {}
    for field in ID_FIELDS:
        ids = getattr(boxes, f"{field}_ids")
        if ids is not None and ids.known is not None:
            lists = {} if ids.names is None else {"names": list(ids.names)}
            known = ids.decode(ids.known).tolist()
            listed[field] = {"known": known, "complete": bool(ids.complete), "lists": lists}
    facts = {"version": VERSION, "origin": {name: getattr(origin, name) for name in _ORIGIN}}
    if origin.image_sizes is not None and "frame" in listed:
        sizes = origin.image_sizes.tolist()
        listed["frame"]["lists"]["sizes"] = [None if np.isnan(s).any() else s for s in sizes]
    if origin.image_labels and boxes.frame_ids and boxes.label_ids:
        listed["label"]["lists"]["frequency"] = list(origin.image_labels.frequency)
        for name in _PAIRS:
            frames, labels = getattr(origin.image_labels, name).T
            facts[name] = [
                boxes.frame_ids.decode(frames).tolist(),
                boxes.label_ids.decode(labels).tolist(),
            ]
    return json.dumps(facts | {"ids": listed}, separators=(",", ":"))


def load(place: object, metadata: Mapping[bytes, bytes] | None) -> Facts | None:
    if not metadata or KEY not in metadata:
        return None
    try:
        facts: Facts = json.loads(metadata[KEY])
        version = facts["version"]
    except (*_MALFORMED, RecursionError):
        raise _damaged(place) from None
    if version != VERSION:
        raise InputError(
            f"{place}: has version {version!r:.20} of boxeval's Parquet format, and this release "
            f"reads version {VERSION}; upgrade boxeval"
        )
    return facts


def merged(place: object, parts: Sequence[Facts | None]) -> Facts | None:
    """The facts of a data set whose parts were written one by one."""
    first = parts[0]
    if all(part == first for part in parts):
        return first
    present = [part for part in parts if part is not None]
    if first is None or len(present) < len(parts):
        raise InputError(f"{place}: only some of its files were written by boxeval")
    try:
        if len({json.dumps(part["origin"] | {"format": None}) for part in present}) > 1:
            raise InputError(f"{place}: its files differ in what their coordinates or scores mean")
        ids = {
            field: _merged_ids(place, field, [part["ids"].get(field) for part in present])
            for field in ID_FIELDS
            if any(field in part["ids"] for part in present)
        }
        pairs = {
            name: [[item for part in present for item in part[name][side]] for side in (0, 1)]
            for name in _PAIRS
            if name in first
        }
    except InputError:
        raise
    except _MALFORMED:
        raise _damaged(place) from None
    return first | pairs | {"ids": ids}


def _merged_ids(place: object, field: str, parts: list[Facts | None]) -> Facts:
    present = [part for part in parts if part is not None]
    known = list(dict.fromkeys(key for part in present for key in part["known"]))
    lists = {}
    for name in {name for part in present for name in part["lists"]}:
        values: dict[Any, Any] = {}
        for part in present:
            for key, value in zip(part["known"], part["lists"].get(name, ()), strict=False):
                if value is not None and values.setdefault(key, value) != value:
                    raise InputError(f"{place}: its files differ in the {name} of {field} {key!r}")
        if name == "sizes" or len(values) == len(known):
            lists[name] = [values.get(key) for key in known]
    complete = all(part is not None and part["complete"] for part in parts)
    return {"known": known, "complete": complete, "lists": lists}


def restored(place: object, boxes: Boxes, facts: Facts) -> Boxes:
    try:
        return _restored(boxes, facts)
    except _MALFORMED:
        raise _damaged(place) from None


def _restored(boxes: Boxes, facts: Facts) -> Boxes:
    origin = {name: facts["origin"][name] for name in _ORIGIN}
    columns: dict[str, Ids] = {}
    for field, listed in facts["ids"].items():
        if ids := getattr(boxes, f"{field}_ids"):
            if any(len(values) != len(listed["known"]) for values in listed["lists"].values()):
                raise ValueError
            names = listed["lists"].get("names")
            columns[field] = with_known(ids, listed["known"], names, complete=listed["complete"])
    if "frame" in columns and (sizes := facts["ids"]["frame"]["lists"].get("sizes")) is not None:
        filled = [size or (np.nan, np.nan) for size in sizes]
        origin["image_sizes"] = np.array(filled, dtype=np.float64).reshape(-1, 2)
    if _PAIRS[0] in facts and columns.keys() >= {"frame", "label"}:
        negative, not_exhaustive = (
            np.column_stack([_values(columns["frame"], frames), _values(columns["label"], labels)])
            for frames, labels in map(facts.__getitem__, _PAIRS)
        )
        frequency = facts["ids"]["label"]["lists"]["frequency"]
        origin["image_labels"] = ImageLabels(negative, not_exhaustive, frequency)
    return boxes.replaced(
        origin=replace(boxes.origin, **origin),
        **{f"{field}_ids": ids for field, ids in columns.items()},
    )


def _values(ids: Ids, keys: list[Any]) -> Integers:
    values = with_known(ids, keys).known
    assert values is not None
    return values


def _damaged(place: object) -> InputError:
    return InputError(f"{place}: boxeval's notes in the Parquet footer are damaged")
