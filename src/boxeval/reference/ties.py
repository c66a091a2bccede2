"""Decides whether a different assignment is equally good, or wrong."""

from __future__ import annotations

from collections.abc import Sequence

from boxeval.reference.assignment import Matrix
from boxeval.reference.backends import Backend
from boxeval.reference.geometry import Box
from boxeval.reference.rules import threshold_of, weights_for

TOLERANCE = 1e-9


def best_total(weights: Matrix, backend: Backend) -> float:
    return sum(weights[row][column] for row, column in backend.assign(weights))


def could_be_accepted(
    pairs: Sequence[tuple[int, int]],
    annotations: Sequence[Box],
    predictions: Sequence[Box],
    rule: str,
    min_iou: float,
    backend: Backend,
) -> bool:
    """Whether some best assignment has exactly these pairs as its accepted ones."""
    weights = weights_for(rule, backend.iou_matrix(annotations, predictions), min_iou)
    threshold = threshold_of(min_iou)
    rows, columns = {a for a, _ in pairs}, {p for _, p in pairs}
    if not len(rows) == len(columns) == len(pairs) or any(
        weights[a][p] < threshold for a, p in pairs
    ):
        return False
    rejected = [
        [value if value < threshold else 0.0 for p, value in enumerate(row) if p not in columns]
        for a, row in enumerate(weights)
        if a not in rows
    ]
    total = sum(weights[a][p] for a, p in pairs) + best_total(rejected, backend)
    return total >= best_total(weights, backend) - TOLERANCE


def has_tie(
    annotations: Sequence[Box],
    predictions: Sequence[Box],
    rule: str,
    min_iou: float,
    backend: Backend,
) -> bool:
    """Whether the best total can be reached with other pairs too."""
    weights = weights_for(rule, backend.iou_matrix(annotations, predictions), min_iou)
    return is_tied(weights, backend, TOLERANCE)


def is_tied(weights: Matrix, backend: Backend, tolerance: float, least: float = 0) -> bool:
    """Whether a pair of the best assignment that weighs more than `least` can be done without."""
    best = best_total(weights, backend)
    for a, p in backend.assign(weights):
        kept, weights[a][p] = weights[a][p], 0.0
        is_spare = kept > least and best_total(weights, backend) >= best - tolerance
        weights[a][p] = kept
        if is_spare:
            return True
    return False
