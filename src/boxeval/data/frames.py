"""Lists with an entry a frame: arrays, dicts, supervision's Detections, Ultralytics' Results."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.arrays import BoxFormat, Integers, Reals
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids, id_column
from boxeval.data.metadata import Metadata
from boxeval.errors import InputError, require_choice

if TYPE_CHECKING:
    from numpy.typing import NDArray

T = TypeVar("T")

BY_POSITION = Metadata(format="frames")


class Converter:
    """Makes plain arrays of whatever the core's gatherer does not take as it is."""

    def __init__(self, side: str, box_format: BoxFormat) -> None:
        self.side, self.box_format = side, box_format
        self.words: dict[str, int] = {}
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
                f"{self.side}[{index}]: its boxes say they are {stated}; set box_format to that"
            )
        return self._naming(index, arrays.box_array, "boxes", boxes)

    def column(self, name: str, values: Any, rows: int, index: int) -> tuple[NDArray[Any], bool]:
        """With whether its numbers stand for `words`."""
        if name in ("score", "area"):
            return self._naming(index, arrays.real_column, name, values, rows), False
        if name in ("crowd", "ignore"):
            return self._naming(index, arrays.flag_column, name, values, rows), False
        ids = self._naming(index, id_column, name, values, rows)
        if ids.texts is None or not rows:
            return ids.values, False
        if name == "track":
            raise InputError(
                f"{self.side}[{index}]: got track ids that are strings, expected integers"
            )
        codes = [self.words.setdefault(text, len(self.words)) for text in ids.texts]
        return np.array(codes)[ids.values], True

    def frame_id(self, name: str, value: Any, index: int) -> Id:
        ids = self._naming(index, id_column, name, arrays.to_numpy(name, value).reshape(-1), 1)
        return ids.id_of(ids.values[0])

    def refuse_boxes(self, boxes: Reals, index: int) -> None:
        self._naming(index, arrays.check_boxes, "boxes", boxes, self.box_format)

    def refuse_type(self, name: str, index: int, is_text: bool) -> NoReturn:
        got, before = ("strings", "integers") if is_text else ("integers", "strings")
        raise InputError(
            f"{self.side}[{index}]: got {got} as {name}, but the frames before it had {before}"
        )

    def refuse_twice(self, name: str, index: int) -> NoReturn:
        raise InputError(f"{self.side}[{index}]: has two keys that mean {name}; keep one")

    def refuse_gap(self, name: str, index: int, has: bool) -> NoReturn:
        raise InputError(
            f"{self.side}[{index}]: has {'the' if has else 'no'} {name}, unlike the frames "
            "before it; expected it in every frame or in none"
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

    def append(self, entries: Any) -> tuple[list[Id] | None, list[Id] | None, int, bool]:
        """As `FrameList.append`. If it raises, nothing was added."""
        if type(entries) is not list:
            if isinstance(entries, str | Mapping | Boxes) or not hasattr(entries, "__len__"):
                raise InputError(
                    f"{self.converter.side}: got {type(entries).__name__}, "
                    "expected a list with an entry a frame"
                )
            entries = list(entries)
        return self.gathered.append(entries, self.converter)

    def to_boxes(self, ids: EntryIds) -> tuple[Boxes, Integers]:
        """The boxes, and the number in each entry."""
        converter = self.converter
        sizes, coordinates, columns, has_words = self.gathered.columns()
        if "area" in columns and (missing := np.isnan(columns["area"])).any():
            columns["area"][missing] = _core.areas(coordinates[missing], converter.box_format)
        if has_words:
            columns["label"] = Ids(columns["label"], list(converter.words))
        elif converter.class_names and "label" in columns:
            names = converter.class_names
            columns["label"] = Ids(
                columns["label"], None, np.array(list(names), np.int64), list(names.values())
            )

        def spread(by_entry: Ids) -> Ids:
            if len(by_entry.values) != len(sizes):
                raise InputError(f"{converter.side}: some frames have ids and others have none")
            return Ids(np.repeat(by_entry.values, sizes), by_entry.texts, by_entry.known)

        frames = np.arange(len(sizes))
        boxes = Boxes(
            coordinates,
            frame=spread(ids.frames or Ids(frames, None, frames)),
            sequence=ids.sequences and spread(ids.sequences),
            box_format=converter.box_format,
            origin=BY_POSITION if ids.frames is None else Metadata(entries=ids),
            **columns,
        )
        return boxes, sizes


class EntryIds(NamedTuple):
    """The image id and sequence of each entry, where entries have them."""

    frames: Ids | None
    sequences: Ids | None

    @classmethod
    def of(cls, frames: list[Id] | None, sequences: list[Id] | None) -> EntryIds:
        def listed(keys: list[Id]) -> Ids:
            ids = id_column("id", keys, len(keys))
            return replace(ids, known=ids.unique())

        return cls(*(listed(keys) if keys else None for keys in (frames, sequences)))

    def first_entries(self) -> Integers | None:
        """For each entry, the first with the same ids; None if none is repeated."""
        if (
            self.frames is None
            or self.frames.known is None
            or len(self.frames.known) == len(self.frames.values)
        ):
            return None
        keys = _core.positions(self.frames.values, self.frames.known, 1).astype(np.int64)
        if self.sequences is not None and self.sequences.known is not None:
            keys = keys * len(keys) + _core.positions(
                self.sequences.values, self.sequences.known, 1
            )
        _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
        return None if len(first) == len(keys) else first[codes]


def from_frames(entries: Any, box_format: BoxFormat, side: str = "frames") -> Boxes:
    columns = FrameColumns(side, box_format)
    frames, sequences, *_ = columns.append(
        list(entries) if isinstance(entries, Iterator) else entries
    )
    ids = EntryIds.of(frames, sequences)
    if frames is not None and (first := ids.first_entries()) is not None:
        again = int((first != np.arange(len(first))).argmax())
        raise InputError(
            f"{side}[{again}]: has image_id {frames[again]!r}, as {side}[{first[again]}] has"
        )
    return columns.to_boxes(ids)[0]
