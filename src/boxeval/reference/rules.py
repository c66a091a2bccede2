"""The three matching rules, within one frame and label."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from boxeval.reference.assignment import Matrix
from boxeval.reference.backends import PYTHON, Backend
from boxeval.reference.geometry import Box, ioa, iou


class Pair(NamedTuple):
    annotation: int
    prediction: int
    iou: float


class Counted(NamedTuple):
    pairs: list[tuple[Box, Box, float]]
    false_positives: list[Box]
    misses: list[Box]


def threshold_of(min_iou: float) -> float:
    """Lowers a threshold of 1 slightly, so that rounding cannot reject identical boxes."""
    return min(min_iou, 1 - 1e-10)


def weights_for(rule: str, ious: Matrix, min_iou: float) -> Matrix:
    """What an assignment rule maximises. Under "gated", a forbidden pair is worth nothing."""
    floor = threshold_of(min_iou) if rule == "gated" else 0.0
    return [[value if value >= floor else 0.0 for value in row] for row in ious]


def match_boxes(
    annotations: Sequence[Box],
    predictions: Sequence[Box],
    rule: str = "hungarian",
    min_iou: float = 0.5,
    backend: Backend = PYTHON,
) -> list[Pair]:
    """Matches the boxes of one frame and label. It does not look at `ignore` or `crowd`.

    Args:
        annotations, predictions: Lists of `Box`.
        rule, min_iou: As for `boxeval.match`.
        backend: The functions for the IoU matrix and the assignment. The default is plain Python.

    Returns:
        The accepted pairs, as indices into the two lists with their IoU, sorted by annotation.

    Example:
        >>> from boxeval.reference import to_boxes
        >>> match_boxes(to_boxes([[0, 0, 10, 10]]), to_boxes([[20, 0, 30, 10], [0, 0, 10, 8]]))
        [Pair(annotation=0, prediction=1, iou=0.8)]
    """
    ious = backend.iou_matrix(annotations, predictions)
    threshold = threshold_of(min_iou)
    if rule == "greedy":
        chosen = _take_greedily(ious, predictions, threshold)
    else:
        chosen = backend.assign(weights_for(rule, ious, min_iou))
    return [Pair(a, p, ious[a][p]) for a, p in sorted(chosen) if ious[a][p] >= threshold]


def _take_greedily(
    ious: Matrix, predictions: Sequence[Box], threshold: float
) -> list[tuple[int, int]]:
    taken: dict[int, int] = {}
    for p in sorted(range(len(predictions)), key=lambda p: -predictions[p].score):
        best, best_iou = None, threshold
        for a, row in enumerate(ious):
            if a not in taken and row[p] >= best_iou:
                best, best_iou = a, row[p]
        if best is not None:
            taken[best] = p
    return list(taken.items())


def is_ignored(prediction: Box, annotations: Sequence[Box], min_iou: float) -> bool:
    """Whether an unmatched prediction counts as neither a true nor a false positive."""
    return prediction.ignore or any(
        (ioa if annotation.crowd else iou)(annotation, prediction) >= threshold_of(min_iou)
        for annotation in annotations
        if annotation.crowd or annotation.ignore
    )


def count_boxes(
    annotations: Sequence[Box],
    predictions: Sequence[Box],
    rule: str = "hungarian",
    min_iou: float = 0.5,
    backend: Backend = PYTHON,
) -> Counted:
    """Sorts the boxes of one frame and label into pairs, false positives and misses.

    Annotations without `ignore` or `crowd` are matched first. An unmatched prediction that reaches
    `min_iou` with a flagged annotation is then ignored.

    Args:
        annotations, predictions, rule, min_iou, backend: As for `match_boxes`.

    Returns:
        The lists `pairs`, `false_positives` and `misses`. A pair is (annotation, prediction, IoU).

    Example:
        >>> from boxeval.reference import to_boxes
        >>> found = count_boxes(to_boxes([[0, 0, 9, 9]]), to_boxes([[0, 0, 9, 9], [9, 9, 12, 12]]))
        >>> len(found.pairs), len(found.false_positives), len(found.misses)
        (1, 1, 0)
    """
    counted = [box for box in annotations if not (box.ignore or box.crowd)]
    pairs = match_boxes(counted, predictions, rule, min_iou, backend)
    found, used = {pair.annotation for pair in pairs}, {pair.prediction for pair in pairs}
    left_over = [box for p, box in enumerate(predictions) if p not in used]
    return Counted(
        [(counted[a], predictions[p], overlap) for a, p, overlap in pairs],
        [box for box in left_over if not is_ignored(box, annotations, min_iou)],
        [box for a, box in enumerate(counted) if a not in found],
    )
