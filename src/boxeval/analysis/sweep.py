"""A result's curves: what it would be at every other score threshold."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxeval import _core
from boxeval.analysis.results import matches_of, once_per_result
from boxeval.data.arrays import Array, Floats, Indices
from boxeval.metrics.curves import ExactCurves, find_steps
from boxeval.metrics.detection import Evaluation
from boxeval.pairing.pairs import flagged
from boxeval.pairing.preparation import filter_predictions

# Using more score levels would change a resampled AP by far less than resampling itself does.
_MOST_LEVELS = 256


class Sweep(NamedTuple):
    """The curves of the predictions inside the region. Only `kept` stops at `min_score`."""

    kept: ExactCurves
    every: ExactCurves


def has_scores(result: Evaluation) -> bool:
    return matches_of(result).pairing.predictions.score is not None


@once_per_result
def sweep_of(result: Evaluation) -> Sweep:
    pairing, used = matches_of(result).pairing, result.settings
    inside = pairing if used.min_score is None else filter_predictions(pairing, None, used.region)
    every = ExactCurves.of(inside, replace(used, min_score=None), find_steps(inside, used))
    kept = replace(every, class_of=pairing.kept_classes(), settings=used)
    return Sweep(every if inside is pairing else kept, every)


def resample_mean_ap(result: Evaluation, unit_of_frame: Indices, draws: Array) -> Floats:
    """The mean AP for each column of `draws`, which says how often each unit counts."""
    pairing, curves, levels = matches_of(result).pairing, sweep_of(result).kept, []
    for curve in curves.by_class:
        points = np.flatnonzero(np.diff(curve.tp, prepend=0))
        if len(points) > _MOST_LEVELS:
            points = points[np.linspace(0, len(points) - 1, _MOST_LEVELS).astype(np.intp)]
        levels.append(curve.score[points])
    a_unit, p_unit = (unit_of_frame[frame_of] for frame_of in pairing.frame_of)
    return _core.analysis.resample_mean_ap(
        (np.where(flagged(pairing.annotations), -1, pairing.class_of.annotations), a_unit),
        (curves.class_of, p_unit),
        curves.score,
        curves.steps,
        np.concatenate([np.empty(0), *levels]),
        np.cumsum([0, *map(len, levels)], dtype=np.int32),
        draws.astype(np.float32),
        pairing.threads,
    )
