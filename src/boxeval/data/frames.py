"""Lists with one entry per frame: arrays, dicts, supervision's Detections, Ultralytics' Results."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data import arrays, detr
from boxeval.data.arrays import Array, BoxFormat, Integers
from boxeval.data.boxes import READERS, Boxes, unfit_rows
from boxeval.data.file_ids import as_text
from boxeval.data.id_columns import id_column
from boxeval.data.ids import Id, Ids, Vocabulary, concatenate_ids
from boxeval.data.metadata import Metadata
from boxeval.data.schema import COLUMNS, FILE_NAMES, NEVER_KEYS, UNREAD
from boxeval.errors import InputError, require_choice

# Each entry's image id and sequence. Either is None if the entries have none.
EntryIds: TypeAlias = tuple[Ids | None, Ids | None]

# The schema as the core takes it. It expects the boxes, the frame and the sequence first.
_NAMES = dict.fromkeys(["frame", "sequence", *COLUMNS])
_FIELDS = [("boxes", "real", True)] + [
    (COLUMNS[name].keys.split()[0], COLUMNS[name].kind, COLUMNS[name].default is None)
    for name in _NAMES
]
_KEYS = {"boxes": 0} | {
    key: code
    for field, name in enumerate(_NAMES, 1)
    for keys, code in ((COLUMNS[name].keys, field), (COLUMNS[name].synonyms, ~field))
    for usual in keys.split()
    for key in (usual, usual.upper(), usual.title().replace("_", ""))
}
_FIELD_OF = {key: ["boxes", *_NAMES][max(code, ~code)] for key, code in _KEYS.items()}
_FRAME_KEYS = {key for key, field in _FIELD_OF.items() if field == "frame"}
_LABEL_KEYS = {key for key, field in _FIELD_OF.items() if field == "label"}
_PATH_KEYS = dict.fromkeys(["filename", *FILE_NAMES.split()]).keys()
# Ultralytics makes these names up for images that come as arrays.
_MADE_UP_PATH = re.compile(r"image\d+\.jpg")


class ListOptions(NamedTuple):
    """How to read boxes that come in lists."""

    box_format: BoxFormat = "xyxy"
    drop_invalid: bool = False


class FrameColumns:
    """One side's entries, copied into growing columns.

    The core copies plain arrays and dicts itself. It calls the methods from `entry` on to convert
    anything else, and to word its errors.
    """

    def __init__(self, side: str, options: ListOptions) -> None:
        require_choice("box_format", options.box_format, arrays.BOX_FORMATS)
        self.side, (self.box_format, self.drop_invalid) = side, options
        self.rows = _core.batches.FrameList(self.box_format, _FIELDS, _KEYS)
        self._strings: dict[str, Vocabulary] = defaultdict(Vocabulary)
        self._class_names: dict[int, str] = {}

    def append(self, entries: Any) -> tuple[list[Id] | None, list[Id] | None, int, bool]:
        """As `FrameList.append`. If it raises, nothing was added."""
        if type(entries) is not list:
            if isinstance(entries, str | Mapping | Boxes) or not hasattr(entries, "__len__"):
                expected = "a list with one entry per frame"
                raise InputError(f"{self.side}: got {type(entries).__name__}, expected {expected}")
            entries = list(entries)
        if detr.are_targets(entries, self.box_format):
            entries = [
                self._convert(index, detr.in_pixels, entry, self.box_format)
                for index, entry in enumerate(entries)
            ]
        return self.rows.append(entries, self)

    def to_boxes(self, ids: EntryIds, **unread: Ids) -> tuple[Boxes, Integers]:
        """Returns the boxes, and how many each entry has."""
        sizes, coordinates, found = self.rows.columns()
        columns: dict[str, Any] = {}
        for name, (values, is_text) in found.items():
            if is_text:  # A row without an id has -1, which becomes "".
                strings = self._strings[name]
                values[values < 0] = strings.add([""]) if values.min(initial=0) < 0 else 0
                values = Ids(values, list(strings))
            elif name == "label" and (names := self._class_names):
                values = Ids(values).listing(list(names), names=list(names.values()))
            elif COLUMNS[name].kind == "real" and (default := COLUMNS[name].default) is not None:
                gaps = np.isnan(values)
                fill = default(coordinates[gaps], self.box_format) if callable(default) else default
                values[gaps] = fill
            columns[name] = values

        positions = np.arange(len(sizes))
        frames = ids[0] or Ids(positions, None, positions)
        for name, own in (("frame", frames), ("sequence", ids[1])):
            if own is not None:
                if len(own.codes) != len(sizes):
                    raise InputError(f"{self.side}: some frames have ids and others have none")
                columns[name] = own.with_codes(np.repeat(own.codes, sizes))
        facts = Metadata(
            frames_are_positions=ids[0] is None, frames_are_entries=True, entry_ids=ids
        )
        options: Any = {"box_format": self.box_format, "drop_invalid": self.drop_invalid}
        boxes = Boxes(coordinates, _metadata=facts, _unread=unread, **options, **columns)
        if len(boxes) < len(coordinates):
            label = columns.get("label")
            label = Ids(label) if isinstance(label, np.ndarray) else label
            kept = ~np.asarray(unfit_rows(coordinates, self.box_format, label, True))
            sizes = np.bincount(arrays.group_of(sizes)[kept], minlength=len(sizes))
        return boxes, sizes

    def entry(self, entry: Any, index: int) -> dict[str, Any]:
        if isinstance(entry, Mapping):
            return dict(entry)
        found, more = getattr(entry, "boxes", entry), {}
        if hasattr(entry, "class_id"):  # supervision
            data, label = getattr(entry, "data", {}), entry.class_id
            names = data.get("class_name")
            more = {k: v for k, v in getattr(entry, "metadata", {}).items() if k in _KEYS}
            more |= {
                k: v for k, v in data.items() if _FIELD_OF.get(k) in ("area", "crowd", "ignore")
            }
            if names is not None and label is not None:
                self._class_names.update(zip(map(int, label), map(str, names), strict=True))
            label = names if label is None else label
            values = entry.xyxy, entry.confidence, label, entry.tracker_id
        elif hasattr(found, "conf") and hasattr(found, "cls"):  # Ultralytics
            self._class_names.update(getattr(entry, "names", None) or {})
            values = found.xyxy, found.conf, found.cls, found.id
        else:
            return {"boxes": entry}
        corners = self._convert(index, arrays.box_array, "boxes", values[0], "xyxy")
        own = dict(zip(("score", "label", "track"), values[1:], strict=True))
        return more | own | {"boxes": arrays.from_corners(corners, self.box_format)}

    def boxes(self, boxes: Any, index: int) -> Any:
        if boxes is None:
            self._refuse(index, "has no 'boxes'; give an empty array for a frame without any")
        return self._convert(index, arrays.box_array, "boxes", boxes, self.box_format)

    def column(self, name: str, values: Any, rows: int, index: int) -> tuple[Array, bool]:
        """Also returns whether the numbers are codes for strings."""
        column = self._convert(index, READERS[COLUMNS[name].kind], name, values, rows)
        if isinstance(column, Ids) and column.is_text and rows:
            return self._strings[name].encode(column, add=True), True
        return getattr(column, "codes", column), False

    def frame_id(self, name: str, value: Any, index: int) -> Any:
        return self._convert(index, id_column, name, arrays.to_numpy(name, value).ravel(), 1).at(0)

    def check_boxes(self, boxes: Array, index: int) -> None:
        self._convert(index, unfit_rows, boxes, self.box_format, None, self.drop_invalid)

    def refuse_type(self, name: str, index: int, is_text: bool) -> NoReturn:
        got, before = ("strings", "integers") if is_text else ("integers", "strings")
        self._refuse(index, f"got {got} as {name}, but the frames before it had {before}")

    def refuse_twice(self, name: str, index: int) -> NoReturn:
        self._refuse(index, f"has two keys that mean {name}; keep one")

    def refuse_gap(self, name: str, index: int, has: bool) -> NoReturn:
        problem = f"has {'the' if has else 'no'} {name}, unlike the frames before it"
        self._refuse(index, f"{problem}; expected it in every frame or in none")

    def _refuse(self, index: int, problem: object) -> NoReturn:
        raise InputError(f"{self.side}[{index}]: {problem}") from None

    def _convert(self, index: int, convert: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return convert(*arguments)
        except InputError as error:
            self._refuse(index, error)


def entry_ids(frames: list[Id] | None, sequences: list[Id] | None) -> EntryIds:
    def listed(ids: list[Id] | None) -> Ids | None:
        return id_column("id", ids, len(ids)).with_details() if ids else None

    return listed(frames), listed(sequences)


def first_entries(ids: EntryIds) -> Integers | None:
    """For each entry, the first entry with the same ids. None if no entry is repeated."""
    frames, sequences = ids
    if frames is None or frames.listed is None or len(frames.listed) == len(frames.codes):
        return None
    keys = frames.listing_index().astype(np.int64)
    if sequences is not None:
        keys = keys * len(keys) + sequences.listing_index()
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    return None if len(first) == len(keys) else first[codes]


def says_more(entries: Any) -> bool:
    """Whether the entries have something that only `from_frames` reads: paths or unknown keys."""
    if type(entries) not in (list, tuple) or not entries:
        return False
    if type(first := entries[0]) is not dict and not isinstance(first, Mapping):
        return hasattr(first, "path")
    has_paths = not _PATH_KEYS.isdisjoint(first) and _FRAME_KEYS.isdisjoint(first)
    return has_paths or (_LABEL_KEYS.isdisjoint(first) and not first.keys() <= _KEYS.keys())


def from_frames(entries: Any, options: ListOptions, side: str = "frames") -> Boxes:
    columns = FrameColumns(side, options)
    entries = list(entries) if isinstance(entries, Iterator) else entries
    frames, sequences, *_ = columns.append(entries)
    ids = entry_ids(frames, sequences)
    if frames is not None and (first := first_entries(ids)) is not None:
        again = int((first != np.arange(len(first))).argmax())
        problem = f"has image_id {frames[again]!r}, as {side}[{first[again]}] has"
        raise InputError(f"{side}[{again}]: {problem}")
    entries = list(entries)
    boxes = columns.to_boxes(ids, **dict(_unread(entries)))[0]
    if not (details := _images(entries)) or ids[1] is not None:
        return boxes
    listing = boxes._columns["frame"]
    order = np.argsort(ids[0].listing_index()).tolist() if ids[0] else range(len(entries))
    details = {name: [values[k] for k in order] for name, values in details.items()}
    sizes = np.array(details.pop("sizes"), np.float64) if "sizes" in details else None
    return boxes._with(frame=listing.with_details(sizes=sizes, **details))


def _images(entries: list[Any]) -> dict[str, list[Any]]:
    """The entries' image files as "names" and their "sizes", if all have them."""
    first, details = entries[0] if entries else None, {}
    if isinstance(first, Mapping):
        key = next((key for key in _PATH_KEYS if key in first), None)
        paths = [entry.get(key) for entry in entries if key and isinstance(entry, Mapping)]
    else:
        paths = [entry.path for entry in entries if hasattr(entry, "path")]
        shapes = [entry.orig_shape[1::-1] for entry in entries if hasattr(entry, "orig_shape")]
        details["sizes"] = shapes
    # The frames of a video all have its path.
    names = (as_text(os.fspath(path)) for path in paths if isinstance(path, str | os.PathLike))
    details["names"] = [name for name in dict.fromkeys(names) if not _MADE_UP_PATH.fullmatch(name)]
    return {name: values for name, values in details.items() if 0 < len(values) == len(entries)}


def _unread(entries: list[Any]) -> Iterator[tuple[str, Ids]]:
    """In dicts without labels, the other keys that hold an id for each box."""
    if not (entries and all(isinstance(entry, Mapping) for entry in entries)):
        return
    for key in entries[0] if _LABEL_KEYS.isdisjoint(entries[0]) else ():
        if key in _KEYS or NEVER_KEYS.fullmatch(re.sub(r"[\W_]", "", str(key).casefold())):
            continue
        with suppress(InputError, LookupError, TypeError):
            filled = [(entry, rows) for entry in entries if (rows := len(entry["boxes"]))]
            parts = [id_column(key, entry[key], rows) for entry, rows in filled]
            yield f"{UNREAD}{key}", concatenate_ids(key, parts)
