"""`calibration`: whether a score of 0.8 means that eight predictions in ten are right."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval.errors import InputError
from boxeval.metrics.partial import Partial, Rows
from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.protocols.coco import USUAL_CAP
from boxeval.metrics.ranked import Ranked
from boxeval.metrics.resampling import Draws, Figure, Tallies, ratio_or_nan
from boxeval.metrics.results import Columns, Table, to_records, to_table
from boxeval.metrics.scored import Scored
from boxeval.metrics.settings import Settings
from boxeval.pairing.inputs import BoxesLike

_BINS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Scored):
    """What `calibration` returns.

    Attributes:
        ece: The expected calibration error: how far precision is from the mean score in each bin,
            weighted by the bin's predictions. Lower is better. NaN without predictions.
        settings: The keywords that can change the result.

    Example:
        >>> from boxeval import Boxes
        >>> result = calibration(Boxes([[0, 0, 9, 9]]), Boxes([[0, 0, 9, 8]], score=[0.75]))
        >>> result.table.to_pylist()[7]
        {'from': 0.7, 'to': 0.8, 'predictions': 1, 'mean_score': 0.75, 'precision': 1.0}
    """

    ece: float
    settings: Settings
    _columns: Columns
    _metric: Reliability
    _partial: Partial
    _main, _lower_is_better = "ece", True

    @cached_property
    def table(self) -> Table:
        """The reliability table, with one row per bin of scores. An empty bin has NaN."""
        return to_table(self._columns)

    def _row(self) -> dict[str, Any]:
        return {"ece": self.ece}

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | {"bins": to_records(self._columns)}

    def __repr__(self) -> str:
        return f"Calibration(ece={self.ece:.4f}, {self.settings})"


class Reliability(Ranked[Calibration]):
    """The metric behind `calibration`."""

    purpose = "calibration"

    def __init__(self, *, min_iou: Any = 0.5, rule: Any = "greedy", **settings: Any) -> None:
        own = Protocol("calibration", "best_free", "all_points", rule, (min_iou,), (USUAL_CAP,))
        super().__init__(own, **settings)

    def finish(self, partial: Partial) -> Calibration:
        counted, scores, tp = (
            np.bincount(own["class"] + 1, own["count"], _BINS + 1)[1:]
            for own, *_ in _binned(partial)
        )
        edges = np.arange(_BINS + 1) / _BINS
        columns = {"from": edges[:-1], "to": edges[1:], "predictions": counted.astype(np.int64)}
        columns |= {
            "mean_score": ratio_or_nan(scores, counted),
            "precision": ratio_or_nan(tp, counted),
        }
        return Calibration(
            float(_error(counted, scores, tp)), self.settings, columns, self, partial
        )

    def resample(self, result: Calibration, tallies: Tallies, draws: Draws) -> dict[str, Figure]:
        if draws.classes is not None:
            raise InputError("per_class: calibration pools the classes")
        sums = (draws._replace(classes=_BINS).sums(rows)[1] for rows in _binned(result._partial))
        return {"ece": Figure(result.ece, _error(*sums)[None], is_biased=True)}


def _binned(partial: Partial) -> list[Rows]:
    """Tallies of the predictions, of their scores and of the true ones, with bins for classes."""
    rows = partial.tables["predictions"]
    if rows.order is not None:  # Sums of scores must not depend on how the rows came.
        rows = rows.take(np.ones(len(rows.sizes), np.bool_))
    score, (tp, fp) = rows.columns["score"].astype(np.float64), (rows.columns["flags 0"] != 0).T
    if len(score) and not 0 <= score.min() <= score.max() <= 1:
        raise InputError(
            f"predictions: got scores from {score.min():g} to {score.max():g}, but calibration "
            "needs probabilities from 0 to 1"
        )
    # The bins' edges are float32 too, so that a float32 0.7 is not below 0.7.
    edges = (np.arange(1, _BINS) / _BINS).astype(np.float32)
    bins = np.searchsorted(edges, score.astype(np.float32), "right")
    bins[~(tp | fp) | (rows.columns["rank"] >= USUAL_CAP)] = -1
    return [
        rows._replace(columns={"class": bins, "count": each}) for each in (bins >= 0, score, tp)
    ]


def _error(counted: Any, scores: Any, tp: Any) -> Any:
    return ratio_or_nan(np.abs(scores - tp).sum(axis=0), counted.sum(axis=0))


def calibration(annotations: BoxesLike, predictions: BoxesLike, **settings: Any) -> Calibration:
    """Compares scores with precision, in ten bins of equal width over all classes.

    Boxes match as in COCO, at one threshold. Ignored predictions are left out.

    Args:
        annotations, predictions: As for `evaluate`. The predictions need scores from 0 to 1.
        **settings: The keywords of `evaluate`, such as `min_iou` and `min_score`.

    Returns:
        The expected calibration error, and the reliability table.

    Example:
        >>> from boxeval import Boxes
        >>> calibration(Boxes([[0, 0, 9, 9]]), Boxes([[0, 0, 9, 8]], score=[0.75])).ece
        0.25
    """
    return Reliability(**settings)(annotations, predictions)
