"""Builds a class's curve from each prediction's step, and finds the area under the curve."""

from __future__ import annotations

import math
import sys
from bisect import bisect_right
from itertools import accumulate, pairwise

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


def on_line(x: list[float], y: list[float], at: float) -> float:
    """The height of the line through these points. Of points with one x, it leaves the last."""
    k = bisect_right(x, at) - 1
    return y[k] if k == len(x) - 1 else y[k] + (y[k + 1] - y[k]) / (x[k + 1] - x[k]) * (at - x[k])


def area_samples(points: list[Point], method: str) -> list[float]:
    """Numbers whose mean is the average precision."""
    if method == "101_point":
        return envelope(points, [step * 0.01 for step in range(101)])
    if method == "11_point":
        return envelope(points, [tenth / 10 for tenth in range(11)])
    if method == "101_trapezoid":
        path = sorted([(0.0, 1.0), *points], key=lambda point: point[0])
        path += [(path[-1][0], 0.0), (1.0, 0.0)]
        heights = list(accumulate((height for _, height in reversed(path)), max))[::-1]
        recalls = [recall for recall, _ in path]
        samples = [on_line(recalls, heights, step * 0.01) for step in range(101)]
        return [(low + high) / 2 * bool(points) for low, high in pairwise(samples)]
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


def ratios_at_best_f1(classes: list[tuple[list[float], list[Point]]]) -> Point:
    """Ultralytics' mean recall and precision. Each class has the scores and points of its curve."""
    recalls, precisions, f1s = [0.0] * 1000, [0.0] * 1000, [0.0] * 1000
    for scores, points in classes:
        falling = [-score for score in scores]
        own_recalls, own_precisions = [r for r, _ in points], [p for _, p in points]
        for k in range(1000) if points else ():
            recall, precision, at = 0.0, 1.0, -min(k * (1 / 999), 1) if k < 999 else -1.0
            if at >= falling[0]:
                recall, precision = (on_line(falling, y, at) for y in (own_recalls, own_precisions))
            recalls[k] += recall / len(classes)
            precisions[k] += precision / len(classes)
            f1s[k] += 2 * precision * recall / (precision + recall or 1)
    smoothed = [
        math.fsum(f1s[min(max(j, 0), 999)] for j in range(k - 50, k + 51)) for k in range(1000)
    ]
    peak = max(smoothed)
    best = next(k for k, f1 in enumerate(smoothed) if math.isclose(f1, peak, rel_tol=1e-13))
    return recalls[best], precisions[best]


def log_average_miss_rate(counts: list[tuple[int, int]], annotations: int, images: int) -> float:
    """`counts` are the running TP and FP."""
    rates = []
    for k in range(9):
        found = [tp for tp, fp in counts if fp / images <= 10 ** (-2 + k / 4)]
        rates.append(1 - found[-1] / annotations if found else 1)
    return float(math.prod(rates) ** (1 / 9))
