"""Regroups two streams of chunks in frame order into batches of whole units."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np

from boxeval.data.arrays import Flags, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.concatenation import concatenate
from boxeval.data.file_ids import loosely
from boxeval.data.ids import Vocabulary

Chunks: TypeAlias = Iterable[Boxes]
Batches: TypeAlias = Iterator[tuple[Boxes, Boxes]]
# A sequence's index in the order of appearance, and a frame number.
Key: TypeAlias = tuple[int, int]

# How many chunks' worth of rows may wait for the other side.
_WAITING_CHUNKS = 4


class OutOfOrderError(Exception):
    """The rows are not in frame order, and the batches given so far are void."""


class _Side:
    def __init__(self, chunks: Chunks) -> None:
        self.chunks = iter(chunks)
        self.waiting, self.following = next(self.chunks), next(self.chunks, None)

    def advance(self, rows: int = 0) -> None:
        """Takes the next chunk, and further ones until that many rows are waiting."""
        parts = [self.waiting]
        while self.following is not None and sum(map(len, [*parts, self.following])) < rows:
            parts.append(self.following)
            self.following = next(self.chunks, None)
        if self.following is not None:
            parts.append(self.following)
        # The parts are freed before more is read.
        self.waiting, self.following, parts = concatenate(parts), None, []
        self.following = next(self.chunks, None)


def in_frame_order(
    annotations: Chunks, predictions: Chunks, rows: int, columns: tuple[str, ...]
) -> Batches:
    """Walks both sides in step. Sequences may come in any order that the sides share.

    `columns` are the id columns that tell one unit from another.
    """
    sides, order = [_Side(annotations), _Side(predictions)], Vocabulary()
    done: Key | None = None

    def keys_of(boxes: Boxes) -> tuple[Integers | int, Integers]:
        frames, sequences = boxes._ids("frame"), boxes._ids("sequence")
        if not len(boxes) or "frame" not in columns:
            numbers = np.zeros(len(boxes), np.int64)
        elif frames is None or frames.is_text:
            raise OutOfOrderError
        else:
            numbers = frames.codes
        if "sequence" not in columns or sequences is None or not len(boxes):
            return 0, numbers
        starts = np.flatnonzero(np.r_[True, sequences.codes[1:] != sequences.codes[:-1]])
        ranks = order.add(list(map(loosely, sequences.take(starts).tolist())))
        return ranks.item() if len(ranks) == 1 else np.repeat(
            ranks, np.diff(starts, append=len(boxes))
        ), numbers

    def before(keys: tuple[Integers | int, Integers], limit: Key) -> Flags:
        sequence, frame = keys
        if isinstance(sequence, int) and sequence == limit[0]:
            return frame < limit[1]
        return (sequence < limit[0]) | (np.equal(sequence, limit[0]) & (frame < limit[1]))

    while True:
        reading = [side for side in sides if side.following is not None]
        if done is None and not reading:  # It all fits, so its order does not matter.
            break
        if empty := [side for side in reading if not len(side.waiting)]:
            empty[0].advance()
            continue
        keys = [keys_of(side.waiting) for side in sides]
        if done is not None and any(before(each, done).any() for each in keys):
            raise OutOfOrderError
        if not reading:
            break
        # The last unit that a side has reached may go on in its next chunk.
        ends = {
            (int(np.ravel(sequence)[-1]), int(frame[-1])): side
            for side, (sequence, frame) in zip(sides, keys, strict=True)
            if side.following is not None
        }
        done = min(ends)
        batch = []
        for side, each in zip(sides, keys, strict=True):
            ready, side.waiting = _split(side.waiting, before(each, done))
            batch.append(ready)
        if len(batch[0]) or len(batch[1]):
            yield batch[0], batch[1]
        del batch, ready, keys
        if "frame" in columns and len(ends[done].waiting) > _WAITING_CHUNKS * rows:
            raise OutOfOrderError
        # Doubling keeps the copying linear in the length of a long sequence.
        ends[done].advance(0 if "frame" in columns else 2 * len(ends[done].waiting))
    yield sides[0].waiting, sides[1].waiting


def _split(boxes: Boxes, first: Flags) -> tuple[Boxes, Boxes]:
    count = int(np.count_nonzero(first))
    return (boxes[:count], boxes[count:]) if first[:count].all() else (boxes[first], boxes[~first])
