"""What boxeval's own Parquet files hold besides the columns, as JSON in their footer.

"origin" has the metadata. "ids" has, for each id column with a listing, the "known" ids, whether
they are "complete", and "lists" with one entry per known id. LVIS's pairs are two lists of ids.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata, Video
from boxeval.data.schema import COLUMNS
from boxeval.errors import InputError

KEY = b"boxeval"
VERSION = 1

Facts: TypeAlias = dict[str, Any]

_PAIRS = ("negative", "not_exhaustive")
# Every fact that is true or false is saved, so a new one needs no change here.
_ORIGIN = [
    "format",
    "normalized",
    "benchmark",
    "label_offset",
    *(k for k, v in Metadata._field_defaults.items() if v is False),
]
# A file may name its source's format without stating the facts that follow from it.
_IMPLIED = {
    "coco": {"area_only_annotates"},
    "mot": {"is_video", "frames_count_from_one"},
    "cvat": {"frames_count_from_zero"},
    "csv": {"ids_from_text"},
    "tsv": {"ids_from_text"},
    "frames": {"frames_are_positions", "frames_are_entries"},
}


def describe(boxes: Boxes) -> str:
    metadata = boxes._metadata
    listings: Facts = {}
    for name, ids in boxes._columns.items():
        if name in COLUMNS and isinstance(ids, Ids) and ids.listed is not None:
            lists = {key: _plain(values) for key, values in ids.details.items()}
            listings[name] = {
                "known": ids.tolist(ids.listed),
                "complete": bool(ids.complete),
                "lists": lists,
            }
    facts = {"version": VERSION, "origin": {name: getattr(metadata, name) for name in _ORIGIN}}
    if metadata.videos:
        facts["videos"] = [[key, *video] for key, video in metadata.videos.items()]
    for name, pairs in (metadata.image_labels or {}).items():
        columns = zip(("frame", "label"), pairs.T.tolist(), strict=True)
        facts[name] = [[listings[column]["known"][k] for k in index] for column, index in columns]
    return json.dumps(facts | {"ids": listings}, separators=(",", ":"))


def _plain(values: Any) -> list[Any]:
    if not hasattr(values, "__array__"):
        return list(values)
    return [None if np.isnan(size).any() else size for size in np.asarray(values).tolist()]


@contextmanager
def _checking(location: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"{location}: boxeval's notes in the Parquet footer are damaged") from None


def load(location: object, metadata: Mapping[bytes, bytes] | None) -> Facts | None:
    if not metadata or KEY not in metadata:
        return None
    with _checking(location):
        facts: Facts = json.loads(metadata[KEY])
        if facts["version"] != VERSION:
            raise InputError(
                f"{location}: has version {facts['version']!r:.20} of boxeval's Parquet format, "
                f"and this release reads version {VERSION}; upgrade boxeval"
            )
        implied = dict.fromkeys(_IMPLIED.get(facts["origin"]["format"], ()), True)
        origin = Metadata._field_defaults | implied | facts["origin"]
        return facts | {"origin": {name: origin[name] for name in _ORIGIN}}


def merged(location: object, parts: Sequence[Facts | None]) -> Facts | None:
    """The facts of a data set whose parts were written one by one."""
    first, present = parts[0], [part for part in parts if part is not None]
    if all(part == first for part in parts):
        return first
    if first is None or len(present) < len(parts):
        raise InputError(f"{location}: only some of its files were written by boxeval")
    with _checking(location):
        for name in ("normalized", "score_is_flag", "base_is_open"):
            if len({part["origin"][name] for part in present}) > 1:
                raise InputError(
                    f"{location}: its files differ in what their coordinates or scores mean"
                )
        ids = {
            column: _merged_ids(location, column, [part["ids"].get(column) for part in present])
            for column in {column for part in present for column in part["ids"]}
        }
        pairs = {
            name: [[item for part in present for item in part[name][side]] for side in (0, 1)]
            for name in first.keys() & _PAIRS
        }
    videos = [video for part in present for video in part.get("videos", ())]
    return first | pairs | {"ids": ids, "videos": videos}


def _merged_ids(location: object, column: str, parts: list[Facts | None]) -> Facts:
    present = [part for part in parts if part is not None]
    known = list(dict.fromkeys(key for part in present for key in part["known"]))
    lists = {}
    for name in {name for part in present for name in part["lists"]}:
        values: dict[Any, Any] = {}
        for part in present:
            for key, value in zip(part["known"], part["lists"].get(name, ()), strict=False):
                if name == "has_rows":
                    values[key] = value or values.get(key, False)
                elif value is not None and values.setdefault(key, value) != value:
                    raise InputError(
                        f"{location}: its files differ in the {name} of {column} {key!r}"
                    )
        if name == "sizes" or len(values) == len(known):
            lists[name] = [values.get(key) for key in known]
    complete = all(part is not None and part["complete"] for part in parts)
    return {"known": known, "complete": complete, "lists": lists}


def restored(location: object, boxes: Boxes, facts: Facts) -> Boxes:
    with _checking(location):
        columns = {}
        for name, listing in facts["ids"].items():
            known, lists = listing["known"], dict(listing["lists"])
            if any(len(values) != len(known) for values in lists.values()):
                raise ValueError
            if "sizes" in lists:
                sizes = [size or (np.nan, np.nan) for size in lists["sizes"]]
                lists["sizes"] = np.array(sizes, np.float64).reshape(-1, 2)
            if ids := boxes._ids(name):
                columns[name] = ids.listing(known, complete=listing["complete"], **lists)

        def indices(column: str, keys: list[Any]) -> Any:
            ids = columns[column]
            return ids.listing_index(ids.listing(keys).listed).astype(np.int64)

        pairs = {
            name: np.column_stack(list(map(indices, ("frame", "label"), facts[name])))
            for name in _PAIRS
            if name in facts and columns.keys() >= {"frame", "label"}
        }
        videos = {
            key: Video(int(first), int(last), *rest)
            for key, first, last, *rest in facts.get("videos", ())
        }
        # What was said for this read settles a question too.
        own = {
            name: True
            for name in _ORIGIN
            if name.endswith("settled") and getattr(boxes._metadata, name)
        }
        if boxes._metadata.files_are_sequences:
            own["files_are_sequences"] = True
        stated = facts["origin"] | own | {"image_labels": pairs or None, "videos": videos}
        return boxes._with(**columns)._with_facts(**stated)
