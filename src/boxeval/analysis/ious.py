"""How tightly the true positives fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from boxeval.analysis.results import matches_of
from boxeval.data.arrays import Floats, Integers
from boxeval.errors import require_count
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.display import Displayed
from boxeval.metrics.settings import Settings
from boxeval.metrics.tables import json_number, to_records

_PERCENTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True, eq=False, repr=False)
class IouDistribution(Displayed):
    """A histogram of the matched IoUs. Without matches, `mean` and `percentiles` are NaN."""

    edges: Floats
    counts: Integers
    mean: float
    percentiles: dict[int, float]
    settings: Settings

    @property
    def median(self) -> float:
        return self.percentiles[50]

    def to_dict(self) -> dict[str, Any]:
        bins = {"from": self.edges[:-1], "to": self.edges[1:], "count": self.counts}
        return {
            "mean": json_number(self.mean),
            "percentiles": {str(k): json_number(iou) for k, iou in self.percentiles.items()},
            "bins": to_records(bins),
            "settings": self.settings.to_dict(),
        }

    def __repr__(self) -> str:
        percentiles = "".join(f"p{k}={iou:.4f}, " for k, iou in self.percentiles.items())
        return (
            f"IouDistribution({self.counts.sum():,} matches, mean={self.mean:.4f}, "
            f"{percentiles}{self.settings.describe()})"
        )


def iou_distribution(result: Evaluation, *, bins: int = 25) -> IouDistribution:
    """Counts the true positives in equal bins from `min_iou` to 1."""
    outcomes = matches_of(result)
    edges = np.linspace(min(result.min_iou, 0.99), 1, require_count("bins", bins) + 1)
    ious = np.sort(outcomes.iou[outcomes.true_positive])
    counts = np.diff(np.r_[0, np.searchsorted(ious, edges[1:-1]), len(ious)])
    mean, values = np.nan, np.full(len(_PERCENTILES), np.nan)
    if len(ious):
        mean, values = result.mean_iou, np.percentile(ious, _PERCENTILES, overwrite_input=True)
    percentiles = dict(zip(_PERCENTILES, values.tolist(), strict=True))
    return IouDistribution(edges, counts, mean, percentiles, result.settings)
