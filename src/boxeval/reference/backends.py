"""The two ways to get an IoU matrix and an assignment."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from boxeval.reference.assignment import Matrix, best_assignment
from boxeval.reference.geometry import Box, iou


class Backend(NamedTuple):
    iou_matrix: Callable[[Sequence[Box], Sequence[Box]], Matrix]
    assign: Callable[[Matrix], list[tuple[int, int]]]


def _plain_matrix(annotations: Sequence[Box], predictions: Sequence[Box]) -> Matrix:
    return [
        [iou(annotation, prediction) for prediction in predictions] for annotation in annotations
    ]


def _numpy_matrix(annotations: Sequence[Box], predictions: Sequence[Box]) -> Matrix:
    a = np.array([box[:5] for box in annotations], dtype=np.float64).reshape(-1, 1, 5)
    p = np.array([box[:5] for box in predictions], dtype=np.float64).reshape(1, -1, 5)
    sides = (np.minimum(a[..., 2:4], p[..., 2:4]) - np.maximum(a[..., :2], p[..., :2])).clip(min=0)
    shared = sides[..., 0] * sides[..., 1]
    union = (a[..., 4] + p[..., 4]) - shared
    matrix: Matrix = np.divide(shared, union, out=np.zeros_like(shared), where=shared > 0).tolist()
    return matrix


def _scipy_assignment(weights: Matrix) -> list[tuple[int, int]]:
    from scipy.optimize import linear_sum_assignment

    if not weights:
        return []
    rows, columns = linear_sum_assignment(weights, maximize=True)
    return list(zip(rows.tolist(), columns.tolist(), strict=True))


PYTHON = Backend(_plain_matrix, best_assignment)
BACKENDS = {"python": PYTHON, "scipy": Backend(_numpy_matrix, _scipy_assignment)}
