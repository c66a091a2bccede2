"""Boxes and their overlap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Box(NamedTuple):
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
    """Intersection over union; 0 for two boxes without area, which never match."""
    shared = intersection(a, b)
    return shared / ((a.area + b.area) - shared) if shared > 0 else 0.0


def ioa(annotation: Box, prediction: Box) -> float:
    """The share of the prediction that the annotation covers."""
    shared = intersection(annotation, prediction)
    return shared / prediction.area if shared > 0 else 0.0
