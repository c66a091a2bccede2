"""Curves by brute force: every frame is matched afresh as each prediction joins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from boxeval.reference.backends import backend_named
from boxeval.reference.geometry import Box
from boxeval.reference.grouping import group_boxes
from boxeval.reference.rules import judge_boxes

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from boxeval.data.arrays import Flags
    from boxeval.data.boxes import Boxes
    from boxeval.metrics.settings import Settings


def by_falling_score(predictions: Sequence[Box]) -> list[Box]:
    return sorted(predictions, key=lambda box: (-box.score, box.row))


def steps_in_group(
    annotations: Sequence[Box], predictions: Sequence[Box], settings: Settings
) -> dict[int, tuple[int, int]]:
    """The change in TP and FP that each prediction's row brings."""
    ranked, backend = by_falling_score(predictions), backend_named(settings.backend)
    steps, tp, fp = {}, 0, 0
    for count, newest in enumerate(ranked, 1):
        result = judge_boxes(annotations, ranked[:count], settings.rule, settings.min_iou, backend)
        steps[newest.row] = len(result.pairs) - tp, len(result.false_positives) - fp
        tp, fp = len(result.pairs), len(result.false_positives)
    return steps


def find_steps(
    annotations: Boxes, predictions: Boxes, settings: Settings, excused: Flags | None
) -> NDArray[np.int16]:
    steps = np.zeros((len(predictions), 2), np.int16)
    for truths, guesses in group_boxes(annotations, predictions).values():
        if excused is not None:
            guesses = [box._replace(ignore=bool(excused[box.row])) for box in guesses]
        for row, step in steps_in_group(truths, guesses, settings).items():
            steps[row] = step
    return steps
