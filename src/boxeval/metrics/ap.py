"""The second stage of mAP, within classes: from match flags to precision and recall.

It works on arrays alone, so that the drop-in shares it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Floats, Indices, Integers, Reals
from boxeval.metrics.curves import Curve, ExactCurves
from boxeval.metrics.interpolation import SAMPLINGS, Sampling
from boxeval.metrics.partial import Rows
from boxeval.metrics.resampling import Draws, ratio_or_nan
from boxeval.metrics.settings import Settings
from boxeval.support.caching import Immutable

# Each class's samples take 32 kB. Up to this many are all kept and summed in pycocotools' order,
# which decides the last bit.
_MOST_SAMPLED_CLASSES = 2048
# How many resampled values of AP are held at once.
_AT_ONCE = 1 << 23


@dataclass(frozen=True, eq=False)
class MatchFlags(Immutable):
    """What the first stage found. The lists have one entry per pass.

    Attributes:
        class_of: Each prediction's class, or -1 to leave it out.
        rank: Each prediction's rank in its frame, which caps go by. None without caps.
        annotations: How many count, by class and setting.
        tie_order: The order of predictions with equal scores. None for the order of the rows.
    """

    score: Reals
    class_of: Indices
    rank: Indices | None
    flags: list[Array]
    annotations: list[Integers]
    tie_order: Indices | None = None
    threads: int = 0

    @cached_property
    def ranking(self) -> _core.Ranking:
        classes = len(self.annotations[0])
        return _core.rank_by_class(self.score, self.class_of, classes, self.tie_order, self.threads)

    def pooled(self) -> MatchFlags:
        """All classes as one."""
        totals = [counts.sum(axis=0, keepdims=True) for counts in self.annotations]
        return replace(self, class_of=np.minimum(self.class_of, 0), annotations=totals)

    def exact_curves(self, setting: int, cap: int, settings: Settings) -> ExactCurves:
        rank, annotations = self.rank, self.annotations[setting][:, 0]
        class_of = self.class_of if rank is None else np.where(rank < cap, self.class_of, -1)
        return ExactCurves(
            self.score, self.flags[setting], class_of, annotations, settings, self.threads
        )

    def curve(self, k: int, setting: int, cap: int, settings: Settings) -> Curve:
        """Class k's curve, with one point per prediction."""
        number, bit = divmod(setting, self.annotations[0].shape[1])
        rows = self.ranking.rows[self.ranking.starts[k] : self.ranking.starts[k + 1]]
        rows = rows if self.rank is None else rows[self.rank[rows] < cap]
        true, false = (self.flags[number].take(rows, axis=0) & np.uint64(1 << bit) != 0).T
        if not (counts := true | false).all():
            rows, true = rows[counts], true[counts]
        tp, score = np.cumsum(true), self.score[rows].astype(np.float64, copy=False)
        annotations = int(self.annotations[number][k, bit])
        return Curve(score, tp, np.arange(1, len(tp) + 1) - tp, annotations, settings)


def count_annotations(
    counted: Sequence[Array], class_of: Indices, classes: int, passes: Sequence[Floats]
) -> list[Integers]:
    pairs = zip(counted, passes, strict=True)
    return [
        _core.count_annotations(bits, class_of, classes, len(chosen[0])) for bits, chosen in pairs
    ]


def annotated_classes(found: Sequence[MatchFlags]) -> Integers:
    return np.flatnonzero(sum(counts.any(axis=1) for each in found for counts in each.annotations))


def sample_precision(
    found: Sequence[MatchFlags],
    caps: Sequence[int],
    sampled: Sequence[int],
    sampling: Sampling,
    *,
    with_scores: bool = False,
    for_summary: bool = False,
) -> list[Any]:
    """Returns recall under `caps`, then precision and scores as sampled under the `sampled` caps.

    The axes are annotated class, setting, cap and recall. Where no annotation counts there is -1.
    `for_summary` lets precision be averaged over the recalls if there are very many classes.
    """
    classes = annotated_classes(found)
    if not for_summary or len(classes) <= _MOST_SAMPLED_CLASSES:
        return _sample(found, classes, caps, sampled, sampling, with_scores)
    parts = []
    for first in range(0, len(classes), _MOST_SAMPLED_CLASSES):
        some = classes[first : first + _MOST_SAMPLED_CLASSES]
        recall, precision, _ = _sample(found, some, caps, sampled, sampling, False)
        parts.append([recall, precision.mean(axis=-1, keepdims=True)])
    return [np.concatenate(table) for table in zip(*parts, strict=True)]


def _sample(
    found: Sequence[MatchFlags],
    classes: Integers,
    caps: Sequence[int],
    sampled: Sequence[int],
    sampling: Sampling,
    with_scores: bool,
) -> list[Any]:
    parts = []
    limits = np.array(caps, np.int64), np.array(sampled, np.int64)
    for each in found:
        for flags, totals in zip(each.flags, each.annotations, strict=True):
            counts: Any = totals[classes]
            rows = each.ranking, flags, each.score if with_scores else None, each.rank
            arguments = (
                *rows,
                classes,
                counts,
                counts.shape[1],
                *limits,
                *sampling[:2],
                each.threads,
            )
            tp, *samples = _core.sample_precision(*arguments)
            if sampling.are_ends:
                samples[0] = (samples[0][..., 1:] + samples[0][..., :-1]) / 2
            parts.append([recall_of(tp, counts), *samples])
    return parts[0] if len(parts) == 1 else [np.hstack(table) for table in zip(*parts, strict=True)]


def integrate_curves(
    found: MatchFlags,
    caps: Sequence[int],
    sampled: Sequence[int],
    method: str,
    is_exact: bool,
    settings: Settings,
) -> list[Any]:
    """Like `sample_precision`, but with AP as the only sample, from each whole curve."""
    classes = annotated_classes([found])
    counts = np.hstack(found.annotations)[classes]
    tp = np.zeros((*counts.shape, len(caps)), np.int64)
    ap = np.full((*counts.shape, len(sampled), 1), -1.0)
    for setting, c in np.ndindex(tp.shape[1:]):
        exact = found.exact_curves(setting, caps[c], settings).by_class if is_exact else None
        for row, k in enumerate(classes.tolist()):
            curve = found.curve(k, setting, caps[c], settings) if exact is None else exact[k]
            tp[row, setting, c] = curve.tp[-1] if len(curve) else 0
            if caps[c] in sampled and curve.annotations:
                ap[row, setting, sampled.index(caps[c])] = curve.average_precision(method)
    return [recall_of(tp, counts), ap]


def recall_of(tp: Integers, annotations: Integers) -> Floats:
    counts = annotations[..., None]
    return np.where(counts > 0, tp / np.maximum(counts, 1), -1.0)[..., None]


def resampled_ap(
    flags: MatchFlags,
    predictions: Rows,
    annotations: Rows,
    draws: Draws,
    *,
    means: Sequence[Any] = (slice(None),),
    settings: int = 1,
    cap: int = 0,
    method: str = "all_points",
) -> Floats:
    """AP under the first few settings, as means over these choices of them.

    The axes are the choice, the class or else the mean over classes, and the resample.
    """
    classes, resamples = len(flags.annotations[0]), draws.times.shape[1]
    by_group = draws._replace(classes=classes).by_group(annotations)
    annotated = np.flatnonzero(by_group.sum(axis=1))
    times, group_of = draws.times.astype(np.float32), draws.group_of[predictions.unit_of()]
    sampling = SAMPLINGS.get(method, SAMPLINGS["all_points"])
    grid = max(len(sampling.recalls) - 1, 0), sampling.are_ends, method in SAMPLINGS

    def by_pass(some: Integers, totals: Array) -> Iterator[Array]:
        left = settings
        for bits, counts in zip(flags.flags, flags.annotations, strict=True):
            if own := min(left, counts.shape[1]):
                rows = flags.ranking, flags.score, bits, own, flags.rank, cap, group_of
                yield _core.analysis.resample_ap(*rows, some, totals, times, grid, flags.threads)
            left -= own

    sums, counted = (
        np.zeros((len(means), draws.classes or 1, resamples)),
        np.zeros((draws.classes or 1, resamples)),
    )
    step = max(_AT_ONCE // (settings * resamples), 1)
    for first in range(0, len(annotated), step):
        totals = by_group[some := annotated[first : first + step]] @ draws.times
        ap = np.concatenate([*by_pass(some, totals.astype(np.float32))], axis=1)
        found = np.array([ap[:, chosen].mean(axis=1, dtype=np.float64) for chosen in means])
        if draws.classes is None:
            sums += found.sum(axis=1, keepdims=True)
            counted += (totals > 0).sum(axis=0)
        else:
            sums[:, some], counted[some] = found, totals > 0
    ratios: Floats = ratio_or_nan(sums, counted)
    return ratios
