"""`summarize`: COCO's twelve figures, and their lines in the layout that log parsers expect."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxeval.data.arrays import Floats
from boxeval.metrics.protocols.base import PROTOCOLS
from boxeval.metrics.protocols.summary import list_stats


def summary(
    tables: Callable[[list[int]], Sequence[Floats]], params: Any
) -> Iterator[tuple[float, str]]:
    """`tables` gives recall under all caps, and precision under the caps at the given places."""
    protocol = replace(PROTOCOLS["coco"], max_predictions=tuple(params.maxDets))
    stats, thresholds = list_stats(protocol), np.asarray(params.iouThrs)
    needed = {stat.cap for stat in stats if not stat.is_recall}
    recall, precision = tables([place for place, cap in enumerate(params.maxDets) if cap in needed])
    sampled = [cap for cap in params.maxDets if cap in needed]
    for stat in stats:
        table, its_caps = (recall, params.maxDets) if stat.is_recall else (precision, sampled)
        size = protocol.area_ranges[stat.area].name
        ranges = [place for place, name in enumerate(params.areaRngLbl) if name == size]
        caps = [place for place, cap in enumerate(its_caps) if cap == stat.cap]
        values = table[..., ranges, caps if ranges else []]
        overlap = f"{thresholds[0]:.2f}:{thresholds[-1]:.2f}"
        if stat.min_iou is not None:
            values, overlap = values[thresholds == stat.min_iou], f"{stat.min_iou:.2f}"
        defined = values[values > -1]
        mean = float(defined.mean()) if defined.size else -1.0
        title = "Average Recall     (AR)" if stat.is_recall else "Average Precision  (AP)"
        setting = f"IoU={overlap:9} | area={size:>6} | maxDets={stat.cap:3}"
        yield mean, f" {title} @[ {setting} ] = {mean:.3f}"
