"""Summary figures, such as COCO's twelve: means over a table of precision and recall."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from boxeval.data.arrays import Flags, Floats


class Stat(NamedTuple):
    """A mean over all classes and thresholds, or over those given."""

    name: str
    is_recall: bool
    cap: int
    area: str = "all"
    min_iou: float | None = None
    frequency: str | None = None


class PrecisionRecallTable(NamedTuple):
    """The axes are pycocotools': threshold, recall, class, area range and cap. -1 is undefined.

    Attributes:
        recall: Under `caps`. Its axis of recalls has one entry.
        precision: Under the `sampled` caps. The mean along its axis of recalls is AP.
    """

    recall: Floats
    precision: Floats
    thresholds: Sequence[float]
    areas: Sequence[str]
    caps: Sequence[int]
    sampled: Sequence[int]

    def select(self, stat: Stat) -> Any:
        """The values behind a figure, by threshold, recall and class."""
        table, caps = (self.recall, self.caps) if stat.is_recall else (self.precision, self.sampled)
        areas = [index for index, name in enumerate(self.areas) if name == stat.area]
        chosen = [index for index, cap in enumerate(caps) if cap == stat.cap] if areas else []
        is_single = len(areas) == len(chosen) == 1
        values = table[..., areas[0], chosen[0]] if is_single else table[..., areas, chosen]
        return values if stat.min_iou is None else values[indices_of(stat.min_iou, self.thresholds)]

    def by_class(self, stat: Stat) -> Floats:
        """NaN where it is undefined."""
        means = self.select(stat).transpose(2, 0, 1).mean(axis=(1, 2))
        return np.where(means > -1, means, np.nan)

    def mean(self, stat: Stat, classes: Flags | None = None) -> float:
        """`classes` are some for which it is defined. Without them, each value is looked at."""
        values = self.select(stat)
        # The last bit depends on the order of the sum, which is that of pycocotools.
        values = (values if classes is None or classes.all() else values[:, :, classes]).ravel()
        if classes is None and not values.min(initial=0) > -1:
            values = values[values > -1]
        return float(values.mean()) if values.size else -1.0


def in_coco_order(values: Floats, areas: int, thresholds: int) -> Floats:
    """Rearranges the axes class, setting, cap and recall. Nothing is copied."""
    by_area = values.reshape(len(values), areas, thresholds, *values.shape[2:])
    return by_area.transpose(2, 4, 0, 1, 3)


def indices_of(min_iou: float, thresholds: Sequence[float]) -> list[int]:
    return [index for index, value in enumerate(thresholds) if math.isclose(value, min_iou)]
