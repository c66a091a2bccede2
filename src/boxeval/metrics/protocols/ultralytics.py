"""The figures that `yolo val` prints in Ultralytics 8.4, written from its behaviour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from boxeval import _core
from boxeval.metrics.ap import MatchFlags
from boxeval.metrics.protocols.base import Preparation, Protocol
from boxeval.metrics.protocols.coco import COCO, defined_stats
from boxeval.pairing.pairs import Pairing, flagged

_SCORES = np.linspace(0, 1, 1000)
# The mean F1 is averaged over this many scores to either side before its peak is taken.
_REACH = 50


@dataclass(frozen=True)
class WithoutRepeats(Preparation):
    """Ultralytics' labels have no flags, and it drops a label that is there twice."""

    def __call__(self, pairing: Pairing) -> Pairing:
        pairing = pairing.with_columns({"filtered": (flags := flagged(pairing.annotations))}, {})
        repeats = _core.find_repeats(pairing.frames, *pairing.sides(), pairing.threads)
        left_out = flags | repeats
        return pairing.with_columns({"filtered": left_out if left_out.any() else None}, {})

    def by_reference(self, pairing: Pairing) -> Pairing:
        from boxeval.reference import datasets, preparations

        left_out = np.ones(len(pairing.annotations), np.bool_)
        for boxes, _ in datasets.group_boxes(pairing).values():
            left_out[[box.row for box in preparations.first_of_each(boxes)]] = False
        return pairing.with_columns({"filtered": left_out}, {})


def at_best_f1(flags: MatchFlags, by_reference: bool) -> dict[str, float]:
    """The class means of precision and recall, at the score with the best smoothed mean F1."""
    if by_reference:
        from boxeval.reference.datasets import at_best_f1 as twin

        return twin(flags)
    annotated = np.flatnonzero(flags.annotations[0][:, 0])
    if not len(annotated):
        return {"precision": -1.0, "recall": -1.0}
    rows, totals = (flags.ranking, flags.flags[0], flags.score), flags.annotations[0][annotated, 0]
    precision, recall, f1 = _core.mean_ratios_at(*rows, annotated, totals, _SCORES, flags.threads)
    smoothed = np.convolve(np.pad(f1, _REACH, "edge"), np.ones(2 * _REACH + 1), "valid")
    # Sums that differ only by rounding are equal, and the lowest score of them is taken.
    best = np.argmax(smoothed >= smoothed.max() * (1 - 1e-13))
    return {"precision": precision.item(best), "recall": recall.item(best)}


PROTOCOLS = [
    Protocol(
        "ultralytics",
        "first_free",
        "101_trapezoid",
        min_iou=COCO.min_iou,
        ties="frame_name",
        preparation=WithoutRepeats(),
        summary=defined_stats,
        more_stats=at_best_f1,
    )
]
