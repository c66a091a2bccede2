"""Lists with one entry per frame: arrays, dicts, supervision's Detections, Ultralytics' Results."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.arrays import Array, BoxFormat, Integers
from boxeval.data.boxes import READERS, Boxes
from boxeval.data.id_columns import id_column
from boxeval.data.ids import Id, Ids, Vocabulary
from boxeval.data.metadata import Metadata
from boxeval.data.schema import COLUMNS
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
    for key in keys.split()
}


class FrameColumns:
    """One side's entries, copied into growing columns.

    The core copies plain arrays and dicts itself. It calls the methods from `entry` on to convert
    anything else, and to word its errors.
    """

    def __init__(self, side: str, box_format: BoxFormat) -> None:
        require_choice("box_format", box_format, arrays.BOX_FORMATS)
        self.side, self.box_format = side, box_format
        self.rows = _core.batches.FrameList(box_format, _FIELDS, _KEYS)
        self._strings: dict[str, Vocabulary] = defaultdict(Vocabulary)
        self._class_names: dict[int, str] = {}

    def append(self, entries: Any) -> tuple[list[Id] | None, list[Id] | None, int, bool]:
        """As `FrameList.append`. If it raises, nothing was added."""
        if type(entries) is not list:
            if isinstance(entries, str | Mapping | Boxes) or not hasattr(entries, "__len__"):
                expected = "a list with one entry per frame"
                raise InputError(f"{self.side}: got {type(entries).__name__}, expected {expected}")
            entries = list(entries)
        return self.rows.append(entries, self)

    def to_boxes(self, ids: EntryIds) -> tuple[Boxes, Integers]:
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
        metadata = Metadata(frames_are_positions=ids[0] is None, entry_ids=ids)
        return Boxes(coordinates, box_format=self.box_format, _metadata=metadata, **columns), sizes

    def entry(self, entry: Any, index: int) -> dict[str, Any]:
        if isinstance(entry, Mapping):
            return dict(entry)
        found = getattr(entry, "boxes", entry)
        if hasattr(entry, "class_id"):  # supervision
            names, label = getattr(entry, "data", {}).get("class_name"), entry.class_id
            if names is not None and label is not None:
                self._class_names.update(zip(map(int, label), map(str, names), strict=True))
            label = names if label is None else label
            values = entry.xyxy, entry.confidence, label, entry.tracker_id
        elif hasattr(found, "conf") and hasattr(found, "cls"):  # Ultralytics
            self._class_names.update(getattr(entry, "names", None) or {})
            values = found.xyxy, found.conf, found.cls, found.id
        else:
            return {"boxes": entry}
        if self.box_format != "xyxy":
            self._refuse(index, f"holds corners, but box_format is {self.box_format!r}")
        return dict(zip(("boxes", "score", "label", "track"), values, strict=True))

    def boxes(self, boxes: Any, index: int) -> Any:
        if boxes is None:
            self._refuse(index, "has no 'boxes'; give an empty array for a frame without any")
        stated = getattr(getattr(boxes, "format", None), "name", self.box_format).lower()
        if stated != self.box_format:  # torchvision's BoundingBoxes know their own layout.
            self._refuse(index, f"its boxes say they are {stated}; set box_format to that")
        return self._convert(index, arrays.box_array, "boxes", boxes)

    def column(self, name: str, values: Any, rows: int, index: int) -> tuple[Array, bool]:
        """Also returns whether the numbers are codes for strings."""
        column = self._convert(index, READERS[COLUMNS[name].kind], name, values, rows)
        if isinstance(column, Ids) and column.is_text and rows:
            return self._strings[name].encode(column, add=True), True
        return getattr(column, "codes", column), False

    def frame_id(self, name: str, value: Any, index: int) -> Any:
        return self._convert(index, id_column, name, arrays.to_numpy(name, value).ravel(), 1).at(0)

    def refuse_boxes(self, boxes: Array, index: int) -> None:
        self._convert(index, arrays.check_boxes, "boxes", boxes, self.box_format)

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


def from_frames(entries: Any, box_format: BoxFormat, side: str = "frames") -> Boxes:
    columns = FrameColumns(side, box_format)
    entries = list(entries) if isinstance(entries, Iterator) else entries
    frames, sequences, *_ = columns.append(entries)
    ids = entry_ids(frames, sequences)
    if frames is not None and (first := first_entries(ids)) is not None:
        again = int((first != np.arange(len(first))).argmax())
        problem = f"has image_id {frames[again]!r}, as {side}[{first[again]}] has"
        raise InputError(f"{side}[{again}]: {problem}")
    return columns.to_boxes(ids)[0]
