"""How tightly the true positives fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from boxeval.analysis.results import matches_of
from boxeval.data.arrays import Floats, Integers
from boxeval.errors import require_count
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Result, to_records
from boxeval.metrics.settings import Settings

_PERCENTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True, eq=False, repr=False)
class IouDistribution(Result):
    """What `iou_distribution` returns: a histogram of the matched IoUs.

    Attributes:
        edges: The edges of the bins. There is one more edge than there are bins.
        counts: The number of true positives in each bin.
        mean: The mean IoU. NaN without matches.
        percentiles: {percent: IoU} for 5, 25, 50, 75 and 95. The IoUs are NaN without matches.
        settings: The settings of the evaluation.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> iou_distribution(evaluate(Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 8]]))).median
        0.8
    """

    edges: Floats
    counts: Integers
    mean: float
    percentiles: dict[int, float]
    settings: Settings

    @property
    def median(self) -> float:
        """The median IoU. NaN without matches."""
        return self.percentiles[50]

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        edges = public.pop("edges")
        bins = {"from": edges[:-1], "to": edges[1:], "count": public.pop("counts")}
        return public | {"bins": to_records(bins)}

    def __repr__(self) -> str:
        percentiles = "".join(f"p{k}={iou:.4f}, " for k, iou in self.percentiles.items())
        return (
            f"IouDistribution({self.counts.sum():,} matches, mean={self.mean:.4f}, "
            f"{percentiles}{self.settings})"
        )


def iou_distribution(result: Evaluation, *, bins: int = 25) -> IouDistribution:
    """Counts the true positives in equal bins from `min_iou` to 1.

    Args:
        result: What `evaluate` returned.
        bins: The number of bins.

    Returns:
        The histogram, with the mean and some percentiles.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> result = evaluate(Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 8]]))
        >>> found = iou_distribution(result, bins=2)
        >>> found.edges.tolist(), found.counts.tolist()
        ([0.5, 0.75, 1.0], [0, 1])
    """
    matches = matches_of(result)
    edges = np.linspace(min(result.min_iou, 0.99), 1, require_count("bins", bins) + 1)
    ious = np.sort(matches.iou[matches.true_positive])
    counts = np.diff(np.r_[0, np.searchsorted(ious, edges[1:-1]), len(ious)])
    mean, values = np.nan, np.full(len(_PERCENTILES), np.nan)
    if len(ious):
        mean, values = result.mean_iou, np.percentile(ious, _PERCENTILES, overwrite_input=True)
    percentiles = dict(zip(_PERCENTILES, values.tolist(), strict=True))
    return IouDistribution(edges, counts, mean, percentiles, result.settings)
