"""Chooses the metric for the functions that can compute any."""

from __future__ import annotations

from typing import Any

from boxeval.errors import require
from boxeval.metrics.base import Metric


def metric_for(protocol: Any, *, tracks: bool = False, **settings: Any) -> Metric[Any]:
    """Imports only the one that is needed, to keep a command's start-up short."""
    if tracks:
        from boxeval.metrics.tracking.metric import Tracks

        require(protocol is None, "protocol", protocol, "none together with tracks=True")
        return Tracks(**settings)
    if protocol is None:
        from boxeval.metrics.detection import Counts

        return Counts(**settings)
    from boxeval.metrics.mean_ap import MeanAp

    return MeanAp(protocol, **settings)
