"""CLEAR, Identity and HOTA for one sequence and class, as docs/tracking.md defines them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from boxeval.reference.assignment import Matrix

EPS = 2.0**-52
# An annotated id and a predicted one.
Pair = tuple[int, int]
# Returns the rows and columns of the one-to-one pairing with the largest total weight.
Assign = Callable[[Matrix], list[tuple[int, int]]]


class Frame(NamedTuple):
    """The ids on each side, and the IoU of each pair of them."""

    number: int
    annotations: list[int]
    predictions: list[int]
    iou: dict[Pair, float]


@dataclass
class Run:
    """The matches of one pair in consecutive live frames, and how they began."""

    pair: Pair
    first_frame: int
    is_switch: bool
    is_fragment: bool
    is_transfer: bool
    last_frame: int = 0
    matches: int = 0
    iou_sum: float = 0.0


def best_matching(weights: dict[Pair, float], assign: Assign) -> list[Pair]:
    weights = {pair: weight for pair, weight in weights.items() if weight > 0}
    rows, columns = sorted({a for a, _ in weights}), sorted({p for _, p in weights})
    matrix = [[weights.get((a, p), 0.0) for p in columns] for a in rows]
    return [(rows[i], columns[j]) for i, j in assign(matrix) if matrix[i][j] > 0]


def clear(frames: list[Frame], min_iou: float, assign: Assign) -> list[Run]:
    """Returns all runs. Their matches are CLEAR's true positives."""
    runs: list[Run] = []
    previous: dict[Pair, Run] = {}  # The matches of the preceding live frame.
    last_prediction: dict[int, int] = {}
    last_annotation: dict[int, int] = {}
    for frame in frames:
        if not (frame.annotations and frame.predictions):
            continue
        weights = {
            pair: 1000 * (pair in previous) + iou
            for pair, iou in frame.iou.items()
            if iou >= min_iou - EPS
        }
        current, were_matched = {}, {a for a, _ in previous}
        for a, p in best_matching(weights, assign):
            if (run := previous.get((a, p))) is None:
                run = Run(
                    (a, p),
                    frame.number,
                    is_switch=last_prediction.get(a, p) != p,
                    is_fragment=a in last_prediction and a not in were_matched,
                    is_transfer=last_annotation.get(p, a) != a,
                )
                runs.append(run)
            run.last_frame = frame.number
            run.matches += 1
            run.iou_sum += frame.iou[a, p]
            current[a, p], last_prediction[a], last_annotation[p] = run, p, a
        previous = current
    return runs


def identity(frames: list[Frame], min_iou: float, assign: Assign) -> dict[Pair, int]:
    """Returns the best matching of ids, with the true positives of each pair."""
    counts = Counter(pair for frame in frames for pair, iou in frame.iou.items() if iou >= min_iou)
    return {pair: counts[pair] for pair in best_matching(dict(counts), assign)}


def hota(frames: list[Frame], alphas: list[float], assign: Assign) -> list[list[float]]:
    """For each alpha: the true pairs, and the sums of their IoU, AssA, AssRe and AssPr."""
    a_boxes = Counter(a for frame in frames for a in frame.annotations)
    p_boxes = Counter(p for frame in frames for p in frame.predictions)
    shares: dict[Pair, float] = defaultdict(float)
    for frame in frames:
        a_sums = {a: sum(frame.iou[a, p] for p in frame.predictions) for a in frame.annotations}
        p_sums = {p: sum(frame.iou[a, p] for a in frame.annotations) for p in frame.predictions}
        for (a, p), iou in frame.iou.items():
            if iou > 0:
                shares[a, p] += iou / (a_sums[a] + p_sums[p] - iou)

    matches = []
    for frame in frames:
        weights = {
            (a, p): shares[a, p] / (a_boxes[a] + p_boxes[p] - shares[a, p]) * iou
            for (a, p), iou in frame.iou.items()
            if iou > 0
        }
        matches += [(pair, frame.iou[pair]) for pair in best_matching(weights, assign)]

    sums = []
    for alpha in alphas:
        true = [(pair, iou) for pair, iou in matches if iou >= alpha - EPS]
        counts = Counter(pair for pair, _ in true).items()
        accuracy = sum(c * c / (a_boxes[a] + p_boxes[p] - c) for (a, p), c in counts)
        recall = sum(c * c / a_boxes[a] for (a, _), c in counts)
        precision = sum(c * c / p_boxes[p] for (_, p), c in counts)
        sums.append([len(true), sum(iou for _, iou in true), accuracy, recall, precision])
    return sums
