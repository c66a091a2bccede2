"""Regroups two streams of chunks in frame order into batches in which every frame is whole."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from boxeval.data.arrays import Flags, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id
from boxeval.streaming.buffers import concatenate

Chunks: TypeAlias = Iterable[Boxes]
Batches: TypeAlias = Iterator[tuple[Boxes, Boxes]]
# A sequence's place in the order of appearance, and a frame number.
Key: TypeAlias = tuple[int, int]

# How many chunks' worth of rows may wait for the other side.
_WAITING_CHUNKS = 4


class OutOfOrderError(Exception):
    """The rows are not in frame order, and the batches given so far are void."""


@dataclass
class _Side:
    chunks: Iterator[Boxes]
    waiting: Boxes
    following: Boxes | None = field(init=False)

    def __post_init__(self) -> None:
        self.following = next(self.chunks, None)

    def advance(self) -> None:
        if self.following is not None:
            self.waiting, self.following = concatenate([self.waiting, self.following]), None
            self.following = next(self.chunks, None)


def in_frame_order(annotations: Chunks, predictions: Chunks, rows: int) -> Batches:
    """Walks both sides in step. Sequences may come in any order that the sides share."""
    sides = [_Side(chunks, next(chunks)) for chunks in (iter(annotations), iter(predictions))]
    for side in sides:
        while not len(side.waiting) and side.following is not None:
            side.advance()
    by_sequence = all(side.waiting.sequence_ids is not None for side in sides if len(side.waiting))
    places: dict[Id, int] = {}
    done: Key | None = None

    def keys_of(boxes: Boxes) -> tuple[Integers | int, Integers]:
        if not len(boxes):
            return 0, np.empty(0, np.int64)
        frames, sequences = boxes.frame_ids, boxes.sequence_ids
        if frames is None or frames.texts is not None:
            raise OutOfOrderError
        if not by_sequence or sequences is None:
            return 0, frames.values
        values = sequences.values
        starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        ranks = [
            places.setdefault(key, len(places)) for key in sequences.decode(values[starts]).tolist()
        ]
        return ranks[0] if len(ranks) == 1 else np.repeat(
            ranks, np.diff(starts, append=len(values))
        ), frames.values

    def before(keys: tuple[Integers | int, Integers], limit: Key) -> Flags:
        sequence, frame = keys
        if isinstance(sequence, int):
            return (
                frame < limit[1]
                if sequence == limit[0]
                else np.full(len(frame), sequence < limit[0])
            )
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
        # The last frame that a side has reached may go on in its next chunk.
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
        if len(ends[done].waiting) > _WAITING_CHUNKS * rows:
            raise OutOfOrderError
        ends[done].advance()
    yield sides[0].waiting, sides[1].waiting


def _split(boxes: Boxes, first: Flags) -> tuple[Boxes, Boxes]:
    count = int(np.count_nonzero(first))
    return (boxes[:count], boxes[count:]) if first[:count].all() else (boxes[first], boxes[~first])
