"""The ways to turn a precision-recall curve into average precision."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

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


# Each takes the precision and recall of at least one point, in order of falling score.
METHODS: dict[str, Callable[[Floats, Floats], Any]] = {
    "trapezoid": _trapezoids,
    "all_points": _under_envelope,
    "11_point": partial(_mean_of_envelope, np.arange(11) / 10),
    "101_point": partial(_mean_of_envelope, COCO_RECALLS),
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
