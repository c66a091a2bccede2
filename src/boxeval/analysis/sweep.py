"""A result's curves: what it would be at every other score threshold."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from boxeval.analysis.results import matches_of, once_per_result
from boxeval.metrics.curves import ExactCurves, find_steps
from boxeval.metrics.detection import Evaluation
from boxeval.pairing.preparation import filter_predictions


class Sweep(NamedTuple):
    """The curves of the predictions inside the region. Only `kept` stops at `min_score`."""

    kept: ExactCurves
    every: ExactCurves


@once_per_result
def sweep_of(result: Evaluation) -> Sweep:
    pairing, used = matches_of(result).pairing, result.settings
    inside = pairing if used.min_score is None else filter_predictions(pairing, None, used.region)
    every = ExactCurves.of(inside, replace(used, min_score=None), find_steps(inside, used))
    kept = replace(every, class_of=pairing.kept_classes(), settings=used)
    return Sweep(every if inside is pairing else kept, every)
