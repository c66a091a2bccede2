"""A seeded sample of frames with their boxes, on which rival readings of the sides are tried.

Each frame has a priority that follows from its ids, and the sample is the frames with the lowest.
So the samples of any batches add up to the sample of the whole.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Flags, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.pairing.join import digests
from boxeval.pairing.pairs import Pairing

SAMPLE_BOXES = 6000
# The fit of fewer boxes than this shows nothing.
FEWEST_BOXES = 21
# Priorities have 32 bits, so this limit lets every frame in.
EVERYTHING = 1 << 32
# A single block of crowded frames may exceed the usual size by this factor.
_CROWDED = 8
_LARGEST_FLOAT = 1e30


class Drawn(NamedTuple):
    """One side's frames, in a form that is small to keep.

    Attributes:
        frames: N × 4: the sequence, the frame, its priority and its number of rows. Ids that are
            strings are replaced by digests.
        rows: One float32 row per box: its corners, its score and its label.
    """

    frames: Integers
    rows: Array

    def take(self, kept: Flags) -> Drawn:
        return Drawn(self.frames[kept], self.rows[np.repeat(kept, self.frames[:, 3])])

    def plus(self, other: Drawn) -> Drawn:
        """A repeated frame keeps its first boxes."""
        both = Drawn(*map(np.concatenate, zip(self, other, strict=True)))
        keys = np.ascontiguousarray(both.frames[:, :2]).reshape(-1).view(np.uint8)
        codes, first = _core.factorize_records(keys, 16)
        return both if len(first) == len(codes) else both.take(first[codes] == range(len(codes)))


class Sample(NamedTuple):
    """Both sides of the frames whose priority is below `limit`."""

    annotations: Drawn
    predictions: Drawn
    limit: int

    @classmethod
    def of(cls, pairing: Pairing, limit: int = EVERYTHING, first_position: int = 0) -> Sample:
        """`first_position` is the number of a batch's first frame, if frames have no ids."""
        frames = len(pairing.frames)
        share = max(3 * SAMPLE_BOXES / max(sum(pairing.each(len)), 1), 256 / max(frames, 1))
        limit = min(limit, int(share * EVERYTHING))  # This only saves work.
        index, *sides = _draw(pairing, limit, first_position)
        limit = _fitting_limit(sides[0], sides[1], limit)
        return cls(*_with_rows(pairing, index, sides, limit), limit)

    @classmethod
    def whole(cls, pairing: Pairing) -> Sample:
        index, *sides = _draw(pairing, EVERYTHING, 0)
        return cls(*_with_rows(pairing, index, sides, EVERYTHING), EVERYTHING)

    def plus(self, other: Sample) -> Sample:
        limit = min(self.limit, other.limit)
        if limit == self.limit and not (len(other[0].frames) or len(other[1].frames)):
            return self
        a, p = self.annotations.plus(other.annotations), self.predictions.plus(other.predictions)
        limit = _fitting_limit(a.frames, p.frames, limit)
        return Sample(a.take(a.frames[:, 2] < limit), p.take(p.frames[:, 2] < limit), limit)

    def after(self, positions: int) -> Sample:
        """For frames without ids, the same sample when that many frames come before it."""
        step = np.array([0, positions, 0, 0])
        a, p = (Drawn(side.frames + step, side.rows) for side in self[:2])
        return Sample(a, p, self.limit)


def _draw(pairing: Pairing, limit: int, first_position: int) -> tuple[Array, Integers, Integers]:
    """Returns the indices of the frames that may be in the sample, and each side's `frames`."""
    frames = pairing.frames
    sequence = _numbers(pairing, "sequence", frames.sequence) if len(frames.sequence) else None
    number = _numbers(pairing, "frame", frames.frame)
    number = number + first_position if first_position else number
    index, priorities = _core.checks.draw_frames(sequence, number, limit)
    tables = np.zeros((2, len(index), 4), np.int64)
    tables[..., 0], tables[..., 1] = 0 if sequence is None else sequence[index], number[index]
    tables[..., 2] = priorities.reshape(-1, 2).T
    for table, starts in zip(tables, _starts(frames), strict=True):
        table[:, 3] = starts[index + 1] - starts[index]
    return index, tables[0], tables[1]


def _starts(frames: _core.Frames) -> tuple[Array, Array]:
    return frames.annotation_starts, frames.prediction_starts


def _numbers(pairing: Pairing, column: str, codes: Integers) -> Integers:
    ids = pairing.ids(column, codes)
    return codes if ids.is_absent else digests(ids)


def _fitting_limit(annotations: Integers, predictions: Integers, limit: int) -> int:
    """Lowers the limit until the frames below it have few enough boxes."""
    priority, size = np.concatenate([annotations, predictions])[:, 2:].T
    if size.sum() <= SAMPLE_BOXES:
        return limit
    order = priority.argsort()
    priority, held = priority[order], size[order].cumsum()
    cut = int(priority[held.searchsorted(SAMPLE_BOXES, "right")])
    first_block = held[priority.searchsorted(priority[0], "right") - 1]
    return min(limit, cut + int(cut == priority[0] and first_block <= _CROWDED * SAMPLE_BOXES))


def _with_rows(
    pairing: Pairing, index: Array, sides: list[Integers], limit: int
) -> tuple[Drawn, Drawn]:
    frames = pairing.frames

    def drawn(boxes: Boxes, table: Integers, starts: Array, order: Array) -> Drawn:
        kept = (table[:, 2] < limit) & (table[:, 3] > 0)
        sizes = table[kept, 3]
        rows = np.repeat(starts[index[kept]] - (sizes.cumsum() - sizes), sizes)
        rows += np.arange(len(rows))
        rows = order[rows] if len(order) else rows
        values = np.zeros((len(rows), 6))
        values[:, :4] = _core.corners(boxes._coordinates.take(rows, axis=0), boxes._box_format)
        if (score := boxes.score) is not None:
            values[:, 4] = score[rows]
        labels: Ids | None = boxes._ids("label")
        if labels is not None:  # A float32 holds 24 bits of a digest.
            values[:, 5] = digests(labels.take(rows)) >> (8 if labels.is_text else 0)
        return Drawn(table[kept], values.clip(-_LARGEST_FLOAT, _LARGEST_FLOAT).astype(np.float32))

    return (
        drawn(pairing.annotations, sides[0], frames.annotation_starts, frames.annotation_order),
        drawn(pairing.predictions, sides[1], frames.prediction_starts, frames.prediction_order),
    )
