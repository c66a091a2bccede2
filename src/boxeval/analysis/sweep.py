"""A result's curves: what it would be at every other score threshold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from boxeval import _core
from boxeval.analysis.results import matches_of, once_per_result
from boxeval.data.arrays import Floats, Positions, Reals
from boxeval.metrics.curves import Curve, find_steps
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.settings import Settings

if TYPE_CHECKING:
    from numpy.typing import NDArray

# More levels than this move a resampled AP by far less than resampling itself does.
_MOST_LEVELS = 256


@dataclass(frozen=True, eq=False)
class Sweep:
    """The predictions inside the region, whatever their score, each with its step on the curve.

    Attributes:
        prediction_frame: Each one's place in the result's `frame_index`.
        annotation_class: -1 for a flagged annotation.
    """

    score: Reals
    steps: NDArray[np.int16]
    prediction_class: Positions
    prediction_frame: Positions
    annotation_class: Positions
    classes: int
    settings: Settings
    threads: int

    @cached_property
    def pooled(self) -> Curve:
        """All classes together, also below `min_score`."""
        settings = replace(self.settings, min_score=None)
        if self.classes == 1 and self.settings == settings:
            return self.by_class[0]
        points = _core.add_up_steps(self.score, self.steps, None, 1, self.threads)
        return Curve(*points[:3], int(np.count_nonzero(self.annotation_class >= 0)), settings)

    @cached_property
    def by_class(self) -> list[Curve]:
        """Down to `min_score`."""
        classes = self.prediction_class
        if self.settings.min_score is not None:
            classes = np.where(self.score >= np.float64(self.settings.min_score), classes, -1)
        score, tp, fp, starts = _core.add_up_steps(
            self.score, self.steps, classes, self.classes, self.threads
        )
        annotations = np.bincount(self.annotation_class + 1, minlength=self.classes + 1)[1:]
        return [
            Curve(score[a:b], tp[a:b], fp[a:b], count, self.settings)
            for (a, b), count in zip(pairwise(starts.tolist()), annotations.tolist(), strict=True)
        ]

    @cached_property
    def ap(self) -> Floats:
        """Each class's all-points AP; NaN without annotations."""
        return np.array([curve.average_precision() for curve in self.by_class])

    @property
    def mean_ap(self) -> float:
        defined = self.ap[~np.isnan(self.ap)]
        return float(defined.mean()) if len(defined) else np.nan

    def resample(
        self, annotation_unit: Positions, prediction_unit: Positions, draws: NDArray[np.float32]
    ) -> Floats:
        """The mean AP of each column of `draws`, which says how often each unit counts."""
        levels = []
        for curve in self.by_class:
            points = np.flatnonzero(np.diff(curve.tp, prepend=0))
            if len(points) > _MOST_LEVELS:
                points = points[np.linspace(0, len(points) - 1, _MOST_LEVELS).astype(np.intp)]
            levels.append(curve.score[points])
        return _core.analysis.resample_mean_ap(
            (self.annotation_class, annotation_unit),
            (self.prediction_class, prediction_unit),
            self.score,
            self.steps,
            np.concatenate([np.empty(0), *levels]),
            np.cumsum([0, *map(len, levels)], dtype=np.int32),
            draws,
            self.threads,
        )


def has_scores(result: Evaluation) -> bool:
    return matches_of(result).pairing.predictions.score is not None


@once_per_result
def sweep_of(result: Evaluation) -> Sweep:
    pairing = matches_of(result).pairing
    pairing.scores("a curve")
    dropped = pairing.dropped(replace(result.settings, min_score=None))
    kept = slice(None) if dropped is None else ~dropped
    inside = pairing if dropped is None else pairing.subset(None, kept)
    return Sweep(
        inside.scores("a curve"),
        find_steps(inside, result.settings),
        pairing.class_of(pairing.predictions)[kept],
        pairing.frame_index.of_prediction[kept],
        np.where(pairing.flagged(), -1, pairing.class_of(pairing.annotations)),
        len(pairing.classes),
        result.settings,
        pairing.threads,
    )
