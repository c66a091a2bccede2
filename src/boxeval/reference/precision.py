"""Builds a class's curve from each prediction's step, and finds the area under the curve."""

from __future__ import annotations

import sys
from itertools import pairwise

# Recall and precision.
Point = tuple[float, float]


def envelope(points: list[Point], recalls: list[float]) -> list[float]:
    """For each recall, the best precision at that recall or a higher one. `recalls` must rise."""
    waiting, best, heights = sorted(points), 0.0, []
    for recall in reversed(recalls):
        while waiting and waiting[-1][0] >= recall:
            best = max(best, waiting.pop()[1])
        heights.append(best)
    return heights[::-1]


def area_samples(points: list[Point], method: str) -> list[float]:
    """Numbers whose mean is the average precision."""
    if method == "101_point":
        return envelope(points, [step * 0.01 for step in range(101)])
    if method == "11_point":
        return envelope(points, [tenth / 10 for tenth in range(11)])
    if method == "trapezoid":
        path = [(0.0, precision) for _, precision in points[:1]] + points
        return [sum((r1 - r0) * (p0 + p1) / 2 for (r0, p0), (r1, p1) in pairwise(path))]
    recalls = sorted({recall for recall, _ in points})
    widths = [high - low for low, high in pairwise([0.0, *recalls])]
    strips = zip(widths, envelope(points, recalls), strict=True)
    return [sum(width * height for width, height in strips)]


def walk(
    steps: list[tuple[float, int, int]], annotations: int, method: str, exact: bool
) -> tuple[int, list[Point]]:
    """Returns the final TP and the curve.

    Each step is (score, change in TP, change in FP), and the highest score comes first.
    """
    # pycocotools adds this to avoid dividing by zero, and it changes the result's last bit.
    guard = sys.float_info.epsilon if not exact and method == "101_point" else 0.0
    tp = fp = 0
    points: list[Point] = []
    for index, (score, more_tp, more_fp) in enumerate(steps):
        tp, fp = tp + more_tp, fp + more_fp
        tie_goes_on = exact and index + 1 < len(steps) and steps[index + 1][0] == score
        if not tie_goes_on and (tp + fp or points):
            points.append((tp / annotations, tp / (tp + fp + guard) if tp else 0.0))
    return tp, points
