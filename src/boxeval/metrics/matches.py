"""What became of each box under one matching rule."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Flags, Floats, Indices
from boxeval.data.borrowing import require_unchanged
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.settings import Settings
from boxeval.pairing.pairs import BySide, Pairing, flagged

IOU_UNIT = 1 << _core.IOU_FRACTION_BITS


@dataclass(eq=False)
class Matches:
    """Results per box, by input row. Everything else is worked out on first use.

    Attributes:
        matched_annotation: For each prediction, its annotation's row. -1 is a false positive, -2
            is ignored because of a flagged annotation, and -3 was filtered out.
        iou_sum: Over the true positives, in whole units of 1 / IOU_UNIT, so it adds up exactly.
        steps: If asked for, each prediction's step on the curve.
    """

    pairing: Pairing
    matched_annotation: Indices
    tp: int
    fp: int
    fn: int
    iou_sum: int
    steps: Array | None

    @property
    def true_positive(self) -> Flags:
        return self.matched_annotation >= 0

    @property
    def false_positive(self) -> Flags:
        return np.equal(self.matched_annotation, _core.FALSE_POSITIVE)

    @cached_property
    def matched_prediction(self) -> Indices:
        """For each annotation, its prediction's row or -1."""
        rows = np.flatnonzero(self.true_positive)
        found = np.full(len(self.pairing.annotations), -1, np.int32)
        found[self.matched_annotation[rows]] = rows
        return found

    @cached_property
    def missed(self) -> Flags:
        return (self.matched_prediction < 0) & ~flagged(self.pairing.annotations)

    @cached_property
    def iou(self) -> Floats:
        """For each prediction, its IoU with its annotation, or 0."""
        require_unchanged(self.pairing.loans, thoroughly=True)
        return _core.matched_ious(
            *self.pairing.sides(), self.matched_annotation, self.pairing.threads
        )

    def count_by(self, group_of: BySide[Indices], groups: int) -> CountColumns:
        """The counts of groups that never split a matched pair."""
        if groups == 1:
            return CountColumns(*np.array([[self.tp], [self.fp], [self.fn]]))
        flags, threads = flagged(self.pairing.annotations), self.pairing.threads
        rows = self.matched_annotation, group_of.predictions, flags, group_of.annotations
        tp, fp, counted = _core.count_groups(*rows, groups, threads)
        return CountColumns(tp, fp, counted - tp)

    @cached_property
    def frame_counts(self) -> CountColumns:
        """In the order of `pairing.frame_keys`."""
        return self.count_by(self.pairing.frame_of, self.pairing.frame_count)


def find_matches(pairing: Pairing, settings: Settings, *, with_steps: bool = False) -> Matches:
    """Matches every frame."""
    scored = with_steps or settings.rule == "greedy"
    if scored:
        pairing.scores("average precision" if with_steps else "rule='greedy'")
    rule = settings.rule, settings.min_iou
    if settings.backend == "native":
        sides = pairing.sides(scored=scored)
        return Matches(
            pairing, *_core.match_frames(pairing.frames, *sides, *rule, with_steps, pairing.threads)
        )

    from boxeval.reference import datasets

    matched, iou, fn = datasets.match_frames(pairing, *rule, settings.backend)
    steps = datasets.find_steps(pairing, *rule, settings.backend) if with_steps else None
    tp = int(np.count_nonzero(matched >= 0))
    fp = int(np.count_nonzero(matched == _core.FALSE_POSITIVE))
    matches = Matches(
        pairing, matched, tp, fp, fn, sum(int(x * IOU_UNIT) for x in iou.tolist()), steps
    )
    vars(matches)["iou"] = iou
    return matches
