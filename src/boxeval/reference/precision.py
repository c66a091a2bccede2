"""From each box's verdict to a class's curve, and the area under it."""

from __future__ import annotations

import sys
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from boxeval.metrics.ap import Curves, PrecisionRecallTable

if TYPE_CHECKING:
    from boxeval._core import Frames
    from boxeval.metrics.matchers import MatchFlags
    from boxeval.metrics.protocols.base import Protocol
    from boxeval.metrics.settings import Settings

# Recall and precision.
Point = tuple[float, float]


def envelope(points: list[Point], recalls: list[float]) -> list[float]:
    """The best precision at each of some rising recalls or beyond."""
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
    return [
        sum(width * height for width, height in zip(widths, envelope(points, recalls), strict=True))
    ]


def walk(
    steps: list[tuple[float, int, int]], annotations: int, protocol: Protocol
) -> tuple[int, list[Point]]:
    """The final TP and the curve, from (score, change in TP, change in FP) by falling score."""
    exact = protocol.matching == "exact"
    # pycocotools guards its division this way, and the last bit shows it.
    guard = sys.float_info.epsilon if not exact and protocol.method == "101_point" else 0.0
    tp = fp = 0
    points: list[Point] = []
    for place, (score, more_tp, more_fp) in enumerate(steps):
        tp, fp = tp + more_tp, fp + more_fp
        tie_goes_on = exact and place + 1 < len(steps) and steps[place + 1][0] == score
        if not tie_goes_on and (tp + fp or points):
            points.append((tp / annotations, tp / (tp + fp + guard) if tp else 0.0))
    return tp, points


def score_classes(
    verdicts: MatchFlags,
    protocol: Protocol,
    settings: Settings,
    classes: int,
    frames: Frames | None,
) -> PrecisionRecallTable:
    score, class_of = verdicts.score.tolist(), verdicts.prediction_class.tolist()
    rank = [0] * len(score) if verdicts.rank is None else verdicts.rank.tolist()
    in_frame_order = (frames.prediction_order.tolist() if frames is not None else []) or range(
        len(score)
    )
    ranked: list[list[int]] = [[] for _ in range(classes)]
    for row in sorted(in_frame_order, key=lambda row: -score[row]):
        if class_of[row] >= 0:
            ranked[class_of[row]].append(row)

    bits = [
        (number, bit)
        for number, chosen in enumerate(protocol.passes())
        for bit in range(len(chosen))
    ]
    annotations = np.zeros((classes, len(bits)), np.int64)
    for row, k in enumerate(verdicts.annotation_class.tolist()):
        if k >= 0:
            annotations[k] += [
                int(verdicts.counted[number][row]) >> bit & 1 for number, bit in bits
            ]
    scored = [k for k in range(classes) if annotations[k].any()]

    judged = [column.tolist() for column in verdicts.judged]
    shape = len(scored), len(protocol.area_ranges), len(protocol.min_iou)
    found, precision = {}, {}
    for cap in set(protocol.caps):
        totals, samples = [], []
        for k in scored:
            for setting, (number, bit) in enumerate(bits):
                steps = [(score[row], *judged[number][row]) for row in ranked[k] if rank[row] < cap]
                if protocol.matching != "exact":
                    steps = [(value, tp >> bit & 1, fp >> bit & 1) for value, tp, fp in steps]
                counted = int(annotations[k, setting])
                tp, points = walk(steps, counted, protocol) if counted else (0, [])
                totals.append(tp)
                samples.append(area_samples(points, protocol.method))
        found[cap] = np.array(totals, np.int64).reshape(shape)
        precision[cap] = np.array(samples, np.float64).reshape(
            *shape, len(area_samples([], protocol.method))
        )

    rows = np.array([row for rows in ranked for row in rows], np.int32)
    starts = np.cumsum([0, *map(len, ranked)], dtype=np.int32)
    curves = Curves(verdicts, protocol, settings, annotations, rows, starts, 1)
    return PrecisionRecallTable(
        np.array(scored, np.int64), annotations[scored].reshape(shape), precision, found, curves
    )
