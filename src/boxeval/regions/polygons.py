"""Checks lists of points, and that a polygon is simple."""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval.data import arrays
from boxeval.data.arrays import Floats
from boxeval.errors import InputError, RowError

MOST_VERTICES = 10_000
# Beyond this a squared distance could overflow.
LARGEST_LENGTH = 1e100


def point_array(name: str, values: Any, at_least: int) -> Floats:
    """Returns a copy as N × 2 finite numbers."""
    points = np.array(arrays.real_array(name, values), np.float64)
    if points.ndim == 3 and points.shape[1] == 1:  # As OpenCV lays out contours.
        points = points[:, 0]
    if points.ndim != 2 or points.shape[1] != 2 or len(points) < at_least:
        raise InputError(
            f"{name}: got shape {points.shape}, expected (N, 2): {at_least} or more points"
        )
    usable = (np.abs(points) <= LARGEST_LENGTH).all(axis=1)
    if not usable.all():
        row = int(usable.argmin())
        raise RowError(name, row, f"got point {points[row].tolist()}, expected finite numbers")
    return points


def simple_polygon(values: Any) -> Floats:
    """Returns the vertices without consecutive repeats, such as a closing copy of the first."""
    given = point_array("polygon", values, 3)
    if len(given) > MOST_VERTICES:
        raise InputError(f"polygon: got {len(given):,} vertices, the limit is {MOST_VERTICES:,}")
    rows = np.flatnonzero((given != np.roll(given, -1, axis=0)).any(axis=1))
    vertices = given[rows]
    if len(vertices) < 3 or np.linalg.matrix_rank(vertices - vertices[0], rtol=1e-12) < 2:
        raise InputError("polygon: got vertices on one line, expected them to enclose an area")
    if crossing := _first_crossing(vertices):
        first, second = rows[list(crossing)]
        raise InputError(
            f"polygon: the edges from vertices {first} and {second} meet, expected a simple "
            "polygon; list the vertices in order around the outline"
        )
    return vertices


def _first_crossing(vertices: Floats) -> tuple[int, int] | None:
    """Returns two edges that touch and are not neighbours, or None."""
    starts, ends = vertices, np.roll(vertices, -1, axis=0)
    (left, top), (right, bottom) = np.minimum(starts, ends).T, np.maximum(starts, ends).T
    for edge in range(len(vertices) - 2):
        later = slice(edge + 2, len(vertices) - (edge == 0))
        near = later.start + np.flatnonzero(
            (left[later] <= right[edge])
            & (right[later] >= left[edge])
            & (top[later] <= bottom[edge])
            & (bottom[later] >= top[edge])
        )
        if len(near):
            a, b, c, d = starts[edge], ends[edge], starts[near], ends[near]
            meets = (_side(a, b, c) * _side(a, b, d) <= 0) & (_side(c, d, a) * _side(c, d, b) <= 0)
            if meets.any():
                return edge, int(near[meets.argmax()])
    return None


def _side(start: Floats, end: Floats, point: Floats) -> Any:
    edge, arm = end - start, point - start
    return np.sign(edge[..., 0] * arm[..., 1] - edge[..., 1] * arm[..., 0])
