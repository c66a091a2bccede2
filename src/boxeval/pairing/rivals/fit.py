"""How well the boxes of a sample match under one reading of the sides."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Floats, Indices, Integers, Reals
from boxeval.data.boxes import Side
from boxeval.pairing.sample import Drawn

# Boxes that match by chance have a mean IoU near 0.6, and those of a working detector above 0.75.
_CLOSE_IOU = 0.7
# A z-score that takes `FEWEST_BOXES`, and that chance reaches less than once in 25,000 tries.
BEYOND_DOUBT = 4.5


class Reading(NamedTuple):
    """One side's boxes, with a row each. `_replace` makes a rival reading."""

    sequence: Integers
    frame: Integers
    boxes: Reals
    score: Reals
    label: Integers
    box_format: str = "xyxy"

    @classmethod
    def of(cls, drawn: Drawn) -> Reading:
        sequence, frame = (np.repeat(drawn.frames[:, k], drawn.frames[:, 3]) for k in (0, 1))
        boxes, score = drawn.rows[:, :4].astype(np.float64), drawn.rows[:, 4].copy()
        label = drawn.rows[:, 5].clip(-(2**24), 2**24).astype(np.int64)
        return cls(sequence, frame, boxes, score, label)

    @property
    def size(self) -> int:
        return len(self.frame)

    def take(self, rows: Any) -> Reading:
        return Reading._make([*(column[rows] for column in self[:5]), self.box_format])

    def later(self, frames: int) -> Reading:
        return self._replace(frame=self.frame + frames)


class Fit(NamedTuple):
    """For each prediction, the row of the annotation that it matches (or -1), and their IoU."""

    annotation: Indices
    iou: Floats

    @property
    def found(self) -> int:
        return int(np.count_nonzero(self.iou))

    @property
    def total(self) -> float:
        return float(self.iou.sum())

    @property
    def is_close(self) -> bool:
        return self.total > _CLOSE_IOU * self.found


def frames_of(a: Reading, p: Reading) -> _core.Frames:
    return _core.pair_frames(a.sequence, a.frame, a.size, p.sequence, p.frame, p.size, 1)


def fit(a: Reading, p: Reading, *, by_label: bool = True) -> Fit:
    """Matches greedily at an IoU of 0.5, which stays quick however many boxes overlap."""
    sides = [
        Side(side.boxes, side.box_format, side.score, None, side.label if by_label else None)
        for side in (a, p)
    ]
    matched = _core.match_frames(frames_of(a, p), sides[0], sides[1], "greedy", 0.5, False, 1)[0]
    return Fit(matched, _core.matched_ious(sides[0], sides[1], matched, 1))


def comparable(a: Reading, p: Reading) -> int:
    """How many pairs there could be at most, frame by frame."""
    frames = frames_of(a, p)
    return int(
        np.minimum(np.diff(frames.annotation_starts), np.diff(frames.prediction_starts)).sum()
    )


def z_score(gains: Floats) -> float:
    """If the gains are independent and as likely to be losses, it reaches z with a chance below
    exp(-z² / 2), whatever their sizes (Efron, 1969). It cannot exceed the root of their number."""
    return float(gains.sum() / max(np.sqrt(np.square(gains).sum()), 1e-12))


def is_overwhelming(as_read: Fit, rival: Fit, factor: int) -> bool:
    is_far_better = rival.is_close and rival.total >= factor * as_read.total
    return is_far_better and z_score(rival.iou - as_read.iou) >= BEYOND_DOUBT


def figures(as_read: Floats, rival: Floats) -> str:
    return (
        f"the total IoU of a sample's matches rises from {as_read.sum():.1f} to {rival.sum():.1f}"
    )
