"""Boxes and their overlap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Box(NamedTuple):
    """One box, as the reference functions take it. `to_boxes` makes these.

    Attributes:
        x_min, y_min, x_max, y_max: The corners.
        area: Width times height.
        row: The box's index in its input.
        score: A prediction's confidence.
        size: The size that area ranges use, or None to use `area`.
        ignore, crowd: Flags of annotations that are never misses. A prediction with `ignore` is
            never a false positive.

    Example:
        >>> iou(Box(0, 0, 4, 3, area=12), Box(0, 0, 2, 3, area=6))
        0.5
    """

    x_min: float
    y_min: float
    x_max: float
    y_max: float
    area: float
    row: int = 0
    score: float = 0.0
    size: float | None = None
    ignore: bool = False
    crowd: bool = False


def to_boxes(
    rows: Sequence[Sequence[float]], box_format: str = "xyxy", scores: Sequence[float] | None = None
) -> list[Box]:
    """Makes a `Box` from each row of four numbers.

    Args:
        rows: N × 4 numbers.
        box_format: "xyxy", "xywh" or "cxcywh", as for `Boxes`.
        scores: One score per row. Without them, every score is 0.

    Returns:
        The boxes in input order.

    Example:
        >>> (box,) = to_boxes([[1, 1, 4, 3]], "xywh")
        >>> box.x_max, box.area
        (5, 12)
    """
    boxes = []
    for row, (a, b, c, d) in enumerate(rows):
        if box_format == "xyxy":
            corners, area = (a, b, c, d), (c - a) * (d - b)
        elif box_format == "xywh":
            corners, area = (a, b, a + c, b + d), c * d
        else:
            corners, area = (a - c / 2, b - d / 2, a + c / 2, b + d / 2), c * d
        boxes.append(Box(*corners, area, row, 0.0 if scores is None else scores[row]))
    return boxes


def intersection(a: Box, b: Box) -> float:
    width = min(a.x_max, b.x_max) - max(a.x_min, b.x_min)
    height = min(a.y_max, b.y_max) - max(a.y_min, b.y_min)
    return width * height if width > 0 and height > 0 else 0.0


def iou(a: Box, b: Box) -> float:
    """Computes the intersection over union.

    Args:
        a, b: Two boxes.

    Returns:
        The IoU. It is 0 for two boxes without area, so they never match.

    Example:
        >>> iou(*to_boxes([[2, 1, 6, 4], [4, 2, 8, 5]]))
        0.2
    """
    shared = intersection(a, b)
    return shared / ((a.area + b.area) - shared) if shared > 0 else 0.0


def ioa(annotation: Box, prediction: Box) -> float:
    """Computes the intersection over the prediction's area.

    Args:
        annotation, prediction: Two boxes.

    Returns:
        The share of the prediction that the annotation covers.

    Example:
        >>> ioa(*to_boxes([[0, 0, 10, 10], [8, 0, 12, 2]]))
        0.5
    """
    shared = intersection(annotation, prediction)
    return shared / prediction.area if shared > 0 else 0.0
