"""Lists with an entry a frame: arrays, dicts, supervision's Detections, Ultralytics' Results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

from boxeval import _core, arrays
from boxeval.arrays import BoxFormat, Integers, Reals
from boxeval.boxes import Boxes
from boxeval.errors import InputError, RowError, require_choice
from boxeval.ids import Id, Ids, id_column
from boxeval.origin import Origin

if TYPE_CHECKING:
    from numpy.typing import NDArray

T = TypeVar("T")

# Entry ids and sequences, each None if the entries have none.
EntryIds = tuple[list[Id] | None, list[Id] | None]

BY_POSITION = Origin(format="frames")


class Converter:
    """Makes plain arrays of whatever the core's gatherer does not take as it is."""

    def __init__(self, side: str, box_format: BoxFormat) -> None:
        self.side, self.box_format = side, box_format
        self.words: dict[str, int] = {}
        self.numbered_labels = False
        self.class_names: dict[int, str] = {}

    def entry(self, entry: Any, index: int) -> dict[str, Any]:
        if isinstance(entry, Mapping):
            return dict(entry)
        if hasattr(entry, "class_id"):  # supervision
            fields = {"score": entry.confidence, "label": entry.class_id, "track": entry.tracker_id}
            names = getattr(entry, "data", {}).get("class_name")
            if names is not None and entry.class_id is not None:
                self.class_names.update(zip(map(int, entry.class_id), map(str, names), strict=True))
            return self._with_corners(
                entry, fields if entry.class_id is not None else fields | {"label": names}, index
            )
        found = getattr(entry, "boxes", entry)
        if hasattr(found, "conf") and hasattr(found, "cls"):  # Ultralytics
            self.class_names.update(getattr(entry, "names", None) or {})
            return self._with_corners(
                found, {"score": found.conf, "label": found.cls, "track": found.id}, index
            )
        return {"boxes": entry}

    def boxes(self, boxes: Any, index: int) -> Reals:
        if boxes is None:
            raise InputError(
                f"{self.side}[{index}]: has no 'boxes'; give an empty array for a frame without any"
            )
        stated = getattr(getattr(boxes, "format", None), "name", self.box_format).lower()
        if stated != self.box_format:  # torchvision's BoundingBoxes know their own layout.
            raise InputError(
                f"{self.side}[{index}]: its boxes say that they are {stated}; set box_format to that"
            )
        array = self._naming(index, arrays.box_array, "boxes", boxes)
        self._naming(index, arrays.check_boxes, "boxes", array, self.box_format)
        return array

    def column(self, name: str, values: Any, rows: int, index: int) -> NDArray[Any]:
        if name in ("score", "area"):
            return self._naming(index, arrays.real_column, name, values, rows)
        if name in ("crowd", "ignore"):
            return self._naming(index, arrays.flag_column, name, values, rows)
        ids = self._naming(index, id_column, name, values, rows)
        if ids.texts is None or not rows:
            self.numbered_labels |= name == "label" and rows > 0
            return ids.values
        if name == "track":
            raise InputError(
                f"{self.side}[{index}]: got track ids that are strings, expected integers"
            )
        return np.array([self.words.setdefault(text, len(self.words)) for text in ids.texts])[
            ids.values
        ]

    def frame_id(self, name: str, value: Any, index: int) -> Id:
        ids = self._naming(index, id_column, name, arrays.to_numpy(name, value).reshape(-1), 1)
        return ids.id_of(ids.values[0])

    def refuse_gap(self, name: str, index: int, has: bool) -> NoReturn:
        raise InputError(
            f"{self.side}[{index}]: has {'the' if has else 'no'} {name}, unlike the frames before it; "
            "expected it in every frame or in none"
        )

    def _with_corners(self, found: Any, fields: dict[str, Any], index: int) -> dict[str, Any]:
        if self.box_format != "xyxy":
            raise InputError(
                f"{self.side}[{index}]: holds corners, but box_format is {self.box_format!r}"
            )
        return fields | {"boxes": found.xyxy}

    def _naming(self, index: int, convert: Callable[..., T], *arguments: Any) -> T:
        try:
            return convert(*arguments)
        except InputError as error:
            raise InputError(f"{self.side}[{index}]: {error}") from None


class FrameColumns:
    """One side's entries, copied into growing columns."""

    def __init__(self, side: str, box_format: BoxFormat) -> None:
        require_choice("box_format", box_format, arrays.BOX_FORMATS)
        self.gathered = _core.batches.FrameList(box_format)
        self.converter = Converter(side, box_format)

    def append(self, entries: Any) -> EntryIds:
        converter = self.converter
        if type(entries) is not list:
            if isinstance(entries, str | Mapping | Boxes) or not hasattr(entries, "__len__"):
                raise InputError(
                    f"{converter.side}: got {type(entries).__name__}, expected a list with an entry a frame"
                )
            entries = list(entries)
        ids = self.gathered.append(entries, converter)
        if converter.words and (
            converter.numbered_labels or self.gathered.mark()[2] & _core.batches.NUMBERED_LABELS
        ):
            raise InputError(
                f"{converter.side}: got both strings and integers as labels, expected one type"
            )
        return ids

    def to_boxes(
        self, frames: list[Id] | None, sequences: list[Id] | None
    ) -> tuple[Boxes, Integers]:
        """The boxes and the number in each entry. Without `frames`, entries count from 0."""
        converter = self.converter
        sizes, coordinates, columns = self.gathered.columns()
        if "area" in columns and (missing := np.isnan(columns["area"])).any():
            columns["area"][missing] = _core.areas(coordinates[missing], converter.box_format)
        if converter.words:
            columns["label"] = Ids(columns["label"], list(converter.words))
        elif converter.class_names and "label" in columns:
            names = converter.class_names
            columns["label"] = Ids(
                columns["label"], None, np.array(list(names), np.int64), list(names.values())
            )

        def spread(name: str, ids: Any) -> Ids:
            try:
                by_entry = id_column(name, ids, len(sizes))
            except RowError as error:
                raise InputError(f"{converter.side}: {error.problem}") from None
            return replace(
                by_entry, values=np.repeat(by_entry.values, sizes), known=by_entry.distinct()
            )

        boxes = Boxes(
            coordinates,
            frame=spread("image_id", np.arange(len(sizes)) if frames is None else frames),
            sequence=None if sequences is None else spread("sequence", sequences),
            box_format=converter.box_format,
            origin=BY_POSITION if frames is None else Origin(),
            **columns,
        )
        return boxes, sizes


def first_entries(frames: list[Id], sequences: list[Id] | None) -> Integers | None:
    """For each entry, the first with the same ids; None if none is repeated."""
    keys: list[Any] = frames if sequences is None else list(zip(sequences, frames, strict=True))
    codes, distinct = _core.number_objects(keys)
    return None if len(distinct) == len(keys) else np.unique(codes, return_index=True)[1][codes]


def from_frames(entries: Any, box_format: BoxFormat, side: str = "frames") -> Boxes:
    columns = FrameColumns(side, box_format)
    entries = list(entries) if isinstance(entries, Iterator) else entries
    frames, sequences = columns.append(entries)
    if frames is not None and (first := first_entries(frames, sequences)) is not None:
        again = int((first != np.arange(len(first))).argmax())
        raise InputError(
            f"{side}[{again}]: has image_id {frames[again]!r}, as {side}[{first[again]}] has"
        )
    return columns.to_boxes(frames, sequences)[0]
