"""Pairs of per-frame lists, gathered until they are worth a call into the engine."""

from __future__ import annotations

import zlib
from types import NoneType
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval import _core
from boxeval.arrays import BoxFormat, Integers, Positions
from boxeval.boxes import Boxes
from boxeval.checks import unequal_lengths
from boxeval.errors import InputError
from boxeval.frame_lists import EntryIds, FrameColumns, first_entries, from_frames
from boxeval.ids import Id
from boxeval.pairing import Side

if TYPE_CHECKING:
    from numpy.typing import NDArray

_ID_TYPES = {NoneType: "no ids", str: "strings", int: "integers"}


class Batch:
    """Both sides' entries. A side without ids takes those of the other, entry by entry."""

    def __init__(self, box_format: BoxFormat = "xyxy") -> None:
        self.sides = (
            FrameColumns("annotations", box_format),
            FrameColumns("predictions", box_format),
        )
        self.ids: list[tuple[EntryIds, EntryIds]] = []
        self._id_types: tuple[type | None, type | None] = None, None

    def add(self, annotations: Any, predictions: Any) -> tuple[EntryIds, EntryIds]:
        """Gives the new entries' ids. After an error the batch must be rewound."""
        truths, guesses = self.sides
        a_ids, p_ids = truths.append(annotations), guesses.append(predictions)
        (a_frames, a_sequences), (p_frames, p_sequences) = a_ids, p_ids
        if a_frames is None or p_frames is None or (a_sequences is None) != (p_sequences is None):
            a_count, p_count = len(annotations), len(predictions)
            if a_count != p_count:
                if a_count and p_count:
                    raise unequal_lengths(a_count, p_count)
                # An empty list is no boxes in any frame.
                (guesses if a_count else truths).append([np.empty((0, 4))] * (a_count + p_count))
            sequences = a_sequences or p_sequences
            a_ids = a_frames or p_frames, a_sequences or sequences
            p_ids = p_frames or a_frames, p_sequences or sequences
        if len(annotations) or len(predictions):
            self._require_same_id_types(a_ids, p_ids)
            self.ids.append((a_ids, p_ids))
        return a_ids, p_ids

    def _require_same_id_types(self, a_ids: EntryIds, p_ids: EntryIds) -> None:
        for part, name in enumerate(("image_id", "sequence")):
            ours, theirs = a_ids[part], p_ids[part]
            types = (
                {NoneType}
                if ours is None or theirs is None
                else {*map(type, ours), *map(type, () if theirs is ours else theirs)}
            )
            before = self._id_types[part] or next(iter(types))
            if len(types) > 1 or before not in types:
                got = " and ".join(_ID_TYPES[kind] for kind in _ID_TYPES if kind in types)
                expected = (
                    "one type"
                    if len(types) > 1
                    else f"{_ID_TYPES[before]}, as in the batches so far"
                )
                raise InputError(f"{name}: got {got}, expected {expected}")
            if self._id_types[part] is None:
                self._id_types = (before, None) if part == 0 else (self._id_types[0], before)

    def mark(self) -> Any:
        truths, guesses = self.sides
        return (
            truths.gathered.mark(),
            guesses.gathered.mark(),
            (len(self.ids), self._id_types),
            (len(truths.converter.words), truths.converter.numbered_labels),
            (len(guesses.converter.words), guesses.converter.numbered_labels),
        )

    def rewind(self, mark: Any) -> None:
        entries, self._id_types = mark[2]
        del self.ids[entries:]
        for side, gathered, (words, numbered) in zip(self.sides, mark[:2], mark[3:], strict=True):
            side.gathered.rewind(gathered)
            side.converter.words = dict(list(side.converter.words.items())[:words])
            side.converter.numbered_labels = numbered

    def clear(self) -> None:
        """Drops the entries, but goes on expecting the columns that they had."""
        self.ids.clear()
        for side in self.sides:
            side.gathered.rewind((0, 0, side.gathered.mark()[2]))

    def to_boxes(self) -> tuple[Boxes, Boxes]:
        """Of a repeated frame the first stands."""
        found = []
        for number, side in enumerate(self.sides):
            frames, sequences = (
                _joined([ids[number][part] for ids in self.ids]) for part in (0, 1)
            )
            boxes, sizes = side.to_boxes(frames, sequences)
            if frames is not None and (first := first_entries(frames, sequences)) is not None:
                entry_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
                digests = fingerprints(boxes, entry_of, len(sizes))
                if number == 0 and (differs := digests != digests[first]).any():
                    raise repeated_differently(frames[differs.argmax()])
                boxes = boxes[first[entry_of] == entry_of]
            found.append(boxes)
        return found[0], found[1]


def _joined(parts: list[list[Id] | None]) -> list[Id] | None:
    return [key for part in parts if part is not None for key in part] or None


def pair_of_lists(annotations: Any, predictions: Any) -> tuple[Boxes, Boxes]:
    """At least one side is a list."""
    if isinstance(annotations, Boxes):
        return annotations, from_frames(predictions, "xyxy", "predictions")
    if isinstance(predictions, Boxes):
        return from_frames(annotations, "xyxy", "annotations"), predictions
    batch = Batch()
    batch.add(annotations, predictions)
    return batch.to_boxes()


def fingerprints(annotations: Boxes, frame_of: Positions, frames: int) -> NDArray[np.uint32]:
    """A digest of each frame's annotations that is the same in every process."""
    ids = annotations.label_ids
    label: Integers | None = None if ids is None else ids.values
    if ids is not None and ids.texts is not None:
        label = np.array(
            [zlib.crc32(text.encode(errors="replace")) for text in ids.texts], np.int64
        )[ids.values]
    side = Side(
        annotations.coordinates,
        annotations.box_format,
        None,
        annotations.area,
        label,
        annotations.ignore,
        annotations.crowd,
    )
    return _core.batches.fingerprints(side, frame_of, frames)


def repeated_differently(frame: Id) -> InputError:
    return InputError(
        f"frame {frame!r} came twice with different annotations; each frame needs its own id, "
        "and all of its boxes in one batch"
    )
