"""The ways to turn a precision-recall curve into average precision."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxeval.data import arrays
from boxeval.data.arrays import Floats
from boxeval.errors import InputError, require_choice

# COCO's grid is not exact: 7 of 10 falls just short of its 0.7. Parity needs it as it is.
COCO_RECALLS = np.linspace(0.0, 1.0, 101)


def _trapezoids(precision: Floats, recall: Floats) -> Any:
    return recall[0] * precision[0] + np.trapezoid(precision, recall)


def _envelope(precision: Floats, recall: Floats) -> tuple[Floats, Floats]:
    """The best precision at each recall or beyond, and those recalls in rising order."""
    # A point that has the recall of the one before, and no higher precision, adds nothing.
    matters = np.append(True, (recall[1:] != recall[:-1]) | (precision[1:] > precision[:-1]))
    precision, recall = precision[matters], recall[matters]
    if (recall[1:] < recall[:-1]).any():
        order = np.argsort(recall, kind="stable")
        precision, recall = precision[order], recall[order]
    return np.maximum.accumulate(precision[::-1])[::-1], recall


def _under_envelope(precision: Floats, recall: Floats) -> Any:
    envelope, recall = _envelope(precision, recall)
    return np.sum(envelope * np.diff(recall, prepend=0.0))


def _mean_of_envelope(grid: Floats, precision: Floats, recall: Floats) -> Any:
    envelope, recall = _envelope(precision, recall)
    return np.append(envelope, 0.0)[np.searchsorted(recall, grid)].mean()


def _trapezoids_of_envelope(precision: Floats, recall: Floats) -> Any:
    """The curve starts at precision 1, and falls to 0 at its last recall."""
    order = np.argsort(recall, kind="stable")
    x, y = np.r_[0, recall[order], recall.max(), 1], np.r_[1, precision[order], 0, 0]
    envelope = np.maximum.accumulate(y[::-1])[::-1]
    return np.trapezoid(np.interp(COCO_RECALLS, x, envelope), COCO_RECALLS)


# Each takes the precision and recall of at least one point, in order of falling score.
METHODS: dict[str, Callable[[Floats, Floats], Any]] = {
    "trapezoid": _trapezoids,
    "all_points": _under_envelope,
    "11_point": partial(_mean_of_envelope, np.arange(11) / 10),
    "101_point": partial(_mean_of_envelope, COCO_RECALLS),
    "101_trapezoid": _trapezoids_of_envelope,
}


class Sampling(NamedTuple):
    """A method as samples of the envelope, for a curve that has one point per prediction.

    Attributes:
        recalls: Where to sample. With none, the only sample is the whole area.
        guard: What is added to precision's divisor.
        are_ends: The samples are the ends of trapezoids. Otherwise their mean is AP.
    """

    recalls: Floats
    guard: float = 0.0
    are_ends: bool = False


# The core computes these. pycocotools' guard against dividing by zero changes the last bit.
SAMPLINGS = {
    "all_points": Sampling(np.empty(0)),
    "11_point": Sampling(np.arange(11) / 10),
    "101_point": Sampling(COCO_RECALLS, sys.float_info.epsilon),
    # Such a curve's envelope is level from one recall to the next, at the height of the higher one.
    "101_trapezoid": Sampling(np.nextafter(COCO_RECALLS, 2), are_ends=True),
}


def area(precision: Floats, recall: Floats, method: str) -> float:
    require_choice("method", method, METHODS)
    return float(METHODS[method](precision, recall)) if len(precision) else 0.0


def average_precision(precision: Any, recall: Any, *, method: str = "all_points") -> float:
    """Finds the area under a precision-recall curve.

    Args:
        precision, recall: One value from 0 to 1 per point, in order of falling score.
        method: "trapezoid" joins the raw points, from recall 0 at the first precision. The others
            use the envelope, which is the best precision at a recall or beyond: "all_points" takes
            its exact area, "11_point" its mean at tenths, and "101_point" its mean on COCO's grid.
            "101_trapezoid" joins its points by lines, and takes trapezoids on that grid.

    Returns:
        The average precision; 0 for a curve without points.

    Example:
        >>> round(average_precision([1, 1 / 2, 2 / 3], [0.5, 0.5, 1]), 4)
        0.8333
    """
    columns = {"precision": precision, "recall": recall}
    precision, recall = (
        np.asarray(arrays.real_array(*pair), np.float64) for pair in columns.items()
    )
    if precision.ndim != 1 or precision.shape != recall.shape:
        raise InputError(
            f"precision and recall: got shapes {precision.shape} and {recall.shape}, "
            "expected one value per point in each"
        )
    for name, column in zip(columns, (precision, recall), strict=True):
        if not (in_range := (column >= 0) & (column <= 1)).all():
            row = in_range.argmin()
            raise InputError(f"{name}, row {row}: got {column[row]}, expected a number from 0 to 1")
    return area(precision, recall, method)
