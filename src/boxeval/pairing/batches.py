"""Pairs of per-frame lists, gathered until they are worth a call into the engine."""

from __future__ import annotations

from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.arrays import BoxFormat, Positions
from boxeval.data.boxes import Boxes
from boxeval.data.frames import EntryIds, FrameColumns
from boxeval.data.ids import Id
from boxeval.errors import InputError
from boxeval.pairing.checks import unequal_lengths
from boxeval.pairing.pairs import Side

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Entries' image ids and sequences, each None if they have none.
IdLists: TypeAlias = tuple[list[Id] | None, list[Id] | None]


class Batch:
    """Both sides' entries. A side without ids takes those of the other, entry by entry.

    Attributes:
        size: The frames and boxes held.
        is_untried: The last entries were many, or of a kind not met before.
    """

    def __init__(self, box_format: BoxFormat = "xyxy") -> None:
        self._truths = FrameColumns("annotations", box_format)
        self._guesses = FrameColumns("predictions", box_format)
        self._ids: list[tuple[IdLists, IdLists]] = []
        self.size, self.is_untried = 0, False

    def add(self, annotations: Any, predictions: Any) -> tuple[IdLists, IdLists]:
        """Gives the new entries' ids. If it raises, nothing was added."""
        a_frames, a_sequences, a_size, a_untried = self._truths.append(annotations)
        try:
            p_frames, p_sequences, p_size, p_untried = self._guesses.append(predictions)
        except BaseException:
            self._truths.gathered.undo()
            raise
        sequences = a_sequences or p_sequences
        ids = (a_frames or p_frames, sequences), (p_frames or a_frames, p_sequences or sequences)
        self._ids.append(ids)
        self.size, self.is_untried = a_size + p_size, a_untried or p_untried

        a_count, p_count = len(annotations), len(predictions)
        if a_count != p_count and not (
            a_frames and p_frames and bool(a_sequences) == bool(p_sequences)
        ):
            if a_count and p_count:
                self.undo()
                raise unequal_lengths(a_count, p_count)
            # An empty list is no boxes in any frame. Its ids may be missing, which a flush shows.
            (self._guesses if a_count else self._truths).gathered.pad(a_count + p_count)
            self.is_untried = True
        return ids

    def undo(self) -> None:
        """Takes back the last `add`."""
        self._ids.pop()
        self._truths.gathered.undo()
        self._guesses.gathered.undo()

    def clear(self) -> None:
        self._ids.clear()
        self._truths.gathered.clear()
        self._guesses.gathered.clear()

    def __bool__(self) -> bool:
        return bool(self._ids)

    def to_boxes(self) -> tuple[Boxes, Boxes]:
        """Of a repeated frame the first stands."""
        a_lists, p_lists = (
            [
                list(chain.from_iterable(ids[side][part] or () for ids in self._ids))
                for part in (0, 1)
            ]
            for side in (0, 1)
        )
        a_ids = EntryIds.of(*a_lists)
        p_ids = a_ids if p_lists == a_lists else EntryIds.of(*p_lists)
        return _first_of_each(self._truths, a_ids, True), _first_of_each(
            self._guesses, p_ids, False
        )


def _first_of_each(side: FrameColumns, ids: EntryIds, must_agree: bool) -> Boxes:
    boxes, sizes = side.to_boxes(ids)
    if ids.frames is None or (first := ids.first_entries()) is None:
        return boxes
    entry_of = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    digests = fingerprints(boxes, entry_of, len(sizes))
    if must_agree and (differs := digests != digests[first]).any():
        raise repeated_differently(ids.frames.id_of(ids.frames.values[differs.argmax()]))
    return boxes[first[entry_of] == entry_of]


def fingerprints(annotations: Boxes, frame_of: Positions, frames: int) -> NDArray[np.uint32]:
    """A digest of each frame's annotations that is the same in every process."""
    ids = annotations.label_ids
    label = None if ids is None else ids.digests()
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
        f"frame {frame!r} came twice with different annotations; each frame needs its own id "
        "(add a `sequence` if videos share frame numbers), and all of its boxes in one batch"
    )
