"""Chooses the metric for the functions that can compute any."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from boxeval.errors import require, require_choice
from boxeval.metrics.base import Metric

# The module and class of each metric but mAP. Only the one that is needed is imported, to keep a
# command's start-up short.
METRICS = {
    "counts": ("detection", "Counts"),
    "tracks": ("tracking.metric", "Tracks"),
    "corloc": ("corloc", "CorrectLocalization"),
    "miss_rate": ("miss_rate", "MissesByFppi"),
    "calibration": ("calibration", "Reliability"),
}


def metric_for(
    protocol: Any = None, *, tracks: bool = False, metric: str | None = None, **settings: Any
) -> Metric[Any]:
    """A protocol chooses mAP. Without that, `tracks` or `metric`, it is the counts."""
    if tracks:
        require(protocol is None, "protocol", protocol, "none together with tracks=True")
        require(metric is None, "metric", metric, "none together with tracks=True")
    if protocol is None:
        require_choice("metric", name := metric or ("tracks" if tracks else "counts"), METRICS)
        module, kind = METRICS[name]
        chosen: Metric[Any] = getattr(import_module(f"boxeval.metrics.{module}"), kind)(**settings)
        return chosen
    require(metric is None, "metric", metric, "none together with a protocol")
    from boxeval.metrics.mean_ap import MeanAp

    return MeanAp(protocol, **settings)
