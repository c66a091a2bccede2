"""Chooses the metric for the functions that can compute any."""

from __future__ import annotations

from typing import Any

from boxeval.metrics.base import Metric
from boxeval.metrics.detection import Counts
from boxeval.metrics.mean_ap import MeanAp


def metric_for(protocol: Any, **settings: Any) -> Metric[Any]:
    return Counts(**settings) if protocol is None else MeanAp(protocol, **settings)
