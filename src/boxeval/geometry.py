"""Areas, overlaps and the assignment solver."""

from __future__ import annotations

from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.arrays import BoxFormat, Floats, Integers, Reals
from boxeval.errors import InputError, RowError, require_choice

Overlap: TypeAlias = Literal["iou", "giou", "diou", "ciou", "ioa"]
ZeroDivision: TypeAlias = Literal["raise"] | float

METRICS = ("iou", "giou", "diou", "ciou", "ioa")


def box_area(box: Any, *, box_format: BoxFormat = "xyxy") -> float:
    """Finds the area of a box.

    Args:
        box: Four numbers.
        box_format: As for `Boxes`.

    Returns:
        Its width times its height.

    Example:
        >>> box_area([2, 1, 6, 4])
        12.0
    """
    return _core.areas(_one_box("box", box, box_format), box_format).item()


def intersection_area(a: Any, b: Any, *, box_format: BoxFormat = "xyxy") -> float:
    """Finds the area that two boxes share.

    Args:
        a, b: Four numbers each.
        box_format: As for `Boxes`.

    Returns:
        The area of their intersection; 0 if they do not overlap.

    Example:
        >>> intersection_area([2, 1, 6, 4], [4, 2, 8, 5])
        4.0
    """
    (first,) = _core.corners(_one_box("a", a, box_format), box_format).tolist()
    (second,) = _core.corners(_one_box("b", b, box_format), box_format).tolist()
    width, height = (
        max(0.0, min(first[axis + 2], second[axis + 2]) - max(first[axis], second[axis]))
        for axis in (0, 1)
    )
    return float(width * height)


def union_area(a: Any, b: Any, *, box_format: BoxFormat = "xyxy") -> float:
    """Finds the area that either of two boxes covers.

    Args:
        a, b: Four numbers each.
        box_format: As for `Boxes`.

    Returns:
        The area of their union.

    Example:
        >>> union_area([2, 1, 6, 4], [4, 2, 8, 5])
        20.0
    """
    shared = intersection_area(a, b, box_format=box_format)
    return (box_area(a, box_format=box_format) + box_area(b, box_format=box_format)) - shared


def box_iou(
    a: Any, b: Any, *, box_format: BoxFormat = "xyxy", zero_division: ZeroDivision = "raise"
) -> float:
    """Finds the intersection over union of two boxes.

    Args:
        a, b: Four numbers each.
        box_format: As for `Boxes`.
        zero_division: The value for two boxes without area. The default is to raise.

    Returns:
        The IoU, from 0 to 1.

    Example:
        >>> box_iou([2, 1, 6, 4], [4, 2, 8, 5])
        0.2
    """
    first, second = _one_box("a", a, box_format), _one_box("b", b, box_format)
    return pairwise_iou(first, second, box_format=box_format, zero_division=zero_division).item()


def pairwise_iou(
    annotation_boxes: Any,
    prediction_boxes: Any,
    *,
    box_format: BoxFormat = "xyxy",
    metric: Overlap = "iou",
    zero_division: ZeroDivision = "raise",
) -> Floats:
    """Finds the overlap of every annotation with every prediction.

    Args:
        annotation_boxes, prediction_boxes: N × 4 and M × 4, as lists, arrays or tensors.
        box_format: As for `Boxes`.
        metric: "iou", "giou", "diou", "ciou", or "ioa" (intersection over prediction's area).
        zero_division: The value for a pair that has no area to divide by. The default is to raise.

    Returns:
        An N × M float64 matrix.

    Example:
        >>> pairwise_iou([[2, 1, 6, 4], [0, 0, 2, 2]], [[4, 2, 8, 5], [2, 1, 6, 4]]).tolist()
        [[0.2, 1.0], [0.0, 0.0]]
    """
    matrix = _core.pairwise_iou(
        annotation_boxes, prediction_boxes, box_format, metric, zero_division
    )
    if matrix is not None:
        return matrix

    annotations = arrays.box_array("annotation_boxes", annotation_boxes, box_format)
    predictions = arrays.box_array("prediction_boxes", prediction_boxes, box_format)
    if not (isinstance(zero_division, str) and zero_division == "raise"):
        if not isinstance(zero_division, Real):
            raise InputError(f"zero_division: got {zero_division!r}, expected 'raise' or a number")
        zero_division = float(zero_division)
    matrix = _core.pairwise_iou(annotations, predictions, box_format, metric, zero_division)
    if matrix is not None:
        return matrix

    require_choice("metric", metric, METRICS)
    arrays.check_boxes("annotation_boxes", annotations, box_format)
    arrays.check_boxes("prediction_boxes", predictions, box_format)
    empty = f"prediction row {_core.areas(predictions, box_format).argmin()}"
    if metric != "ioa":
        empty = f"annotation row {_core.areas(annotations, box_format).argmin()} and {empty}"
    raise InputError(
        f"{empty}: got zero area, so {metric} is undefined; set zero_division to the value to use"
    )


def linear_sum_assignment(cost_matrix: Any, maximize: bool = False) -> tuple[Integers, Integers]:
    """Finds the assignment of least total cost.

    It stands in for `scipy.optimize.linear_sum_assignment`, down to the choice among ties.

    Args:
        cost_matrix: N × M numbers. An infinite cost forbids a pair.
        maximize: Finds the largest total instead.

    Returns:
        The assigned rows in rising order, and the column of each.

    Example:
        >>> rows, columns = linear_sum_assignment([[4, 1], [2, 5]])
        >>> columns.tolist()
        [1, 0]
    """
    pairs = _core.linear_sum_assignment(cost_matrix, maximize)
    if pairs is None:
        costs = arrays.to_numpy("cost_matrix", cost_matrix)
        if costs.dtype == object and costs is not cost_matrix:
            costs = arrays.real_array("cost_matrix", costs)
        costs = arrays.contiguous(costs.astype(np.float64, casting="safe", copy=False), np.float64)
        pairs = _core.linear_sum_assignment(costs, bool(maximize))
        if pairs is None:
            raise InputError(f"expected a matrix (2-D array), got a {costs.ndim} array")
    return pairs


def _one_box(name: str, box: Any, box_format: str) -> Reals:
    array = arrays.real_array(name, box)
    if array.shape != (4,):
        raise InputError(f"{name}: got shape {array.shape}, expected one box of four numbers")
    try:
        arrays.check_boxes(name, array[None], box_format)
    except RowError as error:
        raise InputError(f"{name}: {error.problem}") from None
    return array[None]
