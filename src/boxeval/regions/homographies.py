"""Homographies: mappings from the image to the ground."""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval.data import arrays
from boxeval.data.arrays import Floats
from boxeval.errors import InputError
from boxeval.regions.polygons import point_array

# Points that are flatter than this, once scaled to unit size, lie on a line apart from rounding.
_FLAT = 1e-6


def homogeneous(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])


def facing(name: str, values: Any, polygon: Floats) -> Floats:
    """Returns the matrix, signed so that the polygon's side of the horizon has positive weights."""
    matrix = np.array(arrays.real_array(name, values), np.float64)
    if matrix.shape != (3, 3):
        raise InputError(f"{name}: got shape {matrix.shape}, expected (3, 3)")
    if not np.isfinite(matrix).all() or _is_singular(matrix):
        raise InputError(f"{name}: got {matrix.tolist()}, expected a finite, invertible matrix")
    weights = homogeneous(polygon) @ np.linalg.inv(matrix)[2]
    side = weights.sum()
    if weights.min() < 0 < weights.max():
        # The polygon reaches behind the camera. The part in view lies below the horizon.
        side = matrix[2, 1] or side or matrix[2, 0]
    return (matrix if side > 0 else -matrix) + 0.0


def _is_singular(matrix: Floats) -> bool:
    # Rows and columns are in different units, so each is brought to unit size first.
    for axis in (0, 1):
        matrix = matrix / np.maximum(np.abs(matrix).max(axis, keepdims=True), 1e-300)
    return bool(np.linalg.matrix_rank(matrix) < 3)


def fit(of_sequence: str, image_points: Any, world_points: Any, polygon: Floats) -> Floats:
    """The normalised direct linear transform: exact for four points, least squares for more."""
    image = point_array(f"image_points{of_sequence}", image_points, 4)
    world = point_array(f"world_points{of_sequence}", world_points, 4)
    both = f"image_points and world_points{of_sequence}"
    if len(image) != len(world):
        raise InputError(f"{both}: got {len(image)} and {len(world)} points, expected as many")

    from_image, from_world = _to_unit_size(image), _to_unit_size(world)
    source, target = homogeneous(image) @ from_image.T, homogeneous(world) @ from_world.T
    zeros = np.zeros_like(source)
    equations = np.block(
        [[source, zeros, -target[:, :1] * source], [zeros, source, -target[:, 1:2] * source]]
    )
    _, strengths, directions = np.linalg.svd(np.linalg.qr(equations, mode="r"))
    scaled = directions[-1].reshape(3, 3)
    if strengths[7] < _FLAT * strengths[0] or np.linalg.matrix_rank(scaled, rtol=_FLAT) < 3:
        raise InputError(
            f"{both}: got degenerate points, expected four distinct ones with no three on a line"
        )

    matrix = np.linalg.solve(from_world, scaled @ from_image)
    matrix = facing(both, matrix / np.abs(matrix[2]).max(), polygon)
    in_view = homogeneous(image) @ matrix[2] > 0
    if in_view.any() and not in_view.all():
        raise InputError(
            f"{both}: the fit puts the horizon between the points, which no camera does; "
            "list them in the same order in both"
        )
    if not in_view.any():
        raise InputError(f"{both}: the fit puts the polygon behind the camera, expected it in view")
    return matrix


def _to_unit_size(points: Floats) -> Floats:
    x, y = centre = points.mean(axis=0)
    size = np.hypot(*(points - centre).T).mean() or 1.0
    return np.array([[1 / size, 0, -x / size], [0, 1 / size, -y / size], [0, 0, 1]])
