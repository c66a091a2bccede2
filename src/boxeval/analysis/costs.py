"""What each kind of error costs in AP, after Bolya, Foley, Hays and Hoffman, "TIDE" (ECCV 2020)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.analysis.causes import POOR_IOU, nearest
from boxeval.data.arrays import Array, Flags
from boxeval.errors import require
from boxeval.metrics.ap import MatchFlags, sample_precision
from boxeval.metrics.base import Metric
from boxeval.metrics.interpolation import SAMPLINGS
from boxeval.metrics.matches import Matches, find_matches
from boxeval.metrics.protocols.base import NO_CAP
from boxeval.metrics.protocols.coco import USUAL_CAP
from boxeval.metrics.results import Columns, Result, Table, to_records, to_table
from boxeval.metrics.settings import Settings
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing, flagged
from boxeval.pairing.preparation import without_filtered
from boxeval.support.threads import limited

KINDS = ("class", "location", "both", "duplicate", "background", "missed")
_CLASS, _LOCATION, _BOTH, _DUPLICATE, _BACKGROUND, _MISSED = range(len(KINDS))
# AP is found under seven settings at once: with each kind mended, and last with none.
_ALL = (1 << len(KINDS) + 1) - 1


@dataclass(frozen=True, repr=False)
class ErrorCosts(Result):
    """What `error_costs` returns. Each kind is mended alone, so the costs do not add up to 1 - AP.

    Attributes:
        ap: COCO's AP at one threshold, as it is. NaN without annotations.
        costs: {kind: the AP that mending it would gain}.
        counts: {kind: how many errors are of it}.
        settings: The keywords that can change the result.

    Example:
        >>> from boxeval import Boxes
        >>> found = error_costs(Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 3]], score=[0.9]))
        >>> found.table.select(["kind", "count"]).to_pylist()[0]
        {'kind': 'location', 'count': 1}
    """

    ap: float
    costs: dict[str, float]
    counts: dict[str, int]
    settings: Settings

    @cached_property
    def table(self) -> Table:
        """One row per kind, the costliest first."""
        return to_table(self._columns())

    def _columns(self) -> Columns:
        kinds = sorted(KINDS, key=lambda kind: -self.costs[kind])
        return {
            "kind": kinds,
            "count": [self.counts[k] for k in kinds],
            "cost": [self.costs[k] for k in kinds],
        }

    def _shown(self) -> dict[str, Any]:
        return {"ap": self.ap, "costs": to_records(self._columns())}

    def __repr__(self) -> str:
        costs = ", ".join(f"{kind}={cost:.4f}" for kind, cost in self.costs.items())
        return f"ErrorCosts(ap={self.ap:.4f}, {costs}, {self.settings})"


def error_costs(annotations: BoxesLike, predictions: BoxesLike, **settings: Any) -> ErrorCosts:
    """Finds the AP that mending each kind of error would gain. Boxes match as in COCO.

    A false positive is the first that applies: "location" if its best IoU in its class is from 0.1
    to `min_iou`; "class" if it fits another class; "duplicate" if it fits its own; "both" if it
    exceeds 0.1 with any annotation; or "background". Mending removes it, or for the first two kinds
    lets it find that annotation. An annotation that none of those would find is "missed".

    Args:
        annotations, predictions: As for `evaluate`. The predictions need scores.
        **settings: The keywords of `evaluate`, such as `min_iou`, which is 0.5.

    Returns:
        The count and the cost of each kind.

    Example:
        >>> from boxeval import Boxes
        >>> found = error_costs(Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 3]], score=[0.9]))
        >>> found.ap, round(found.costs["location"], 6)
        (0.0, 1.0)
    """
    metric: Metric[Any] = Metric(rule=settings.pop("rule", "greedy"), **settings)
    require(metric.settings.rule == "greedy", "rule", metric.settings.rule, "'greedy', as in COCO")
    with limited(metric.threads):
        pairing = metric.checked_pairing(annotations, predictions)
        return costs_of(metric.prepare(pairing), metric.applying(pairing.applied).settings)


def costs_of(pairing: Pairing, settings: Settings) -> ErrorCosts:
    pairing.scores("the cost of errors")
    pairing = without_filtered(pairing)
    if pairing.frame_rows.predictions[0].max(initial=0) > USUAL_CAP:
        rank = _core.rank_in_frames(pairing.frames, *pairing.sides(scored=True), pairing.threads)
        pairing = pairing.with_columns({}, {"filtered": rank >= USUAL_CAP})
    matches = find_matches(pairing, settings)
    kind, menders, targets = _sort_errors(matches, settings.min_iou)
    unfound = matches.missed.copy()
    unfound[targets] = False

    flags = _mended(matches, kind, menders, targets, unfound)
    annotated = flags.annotations[0][flags.annotations[0][:, -1] > 0] > 0
    aps = np.full(len(KINDS) + 1, np.nan)
    if len(annotated):
        _, precision, *_ = sample_precision(
            [flags], [NO_CAP], [NO_CAP], SAMPLINGS["101_point"], for_summary=True
        )
        by_class = precision.mean(axis=(2, 3)).T
        # Once every annotation is mended away, nothing is left to miss.
        aps[:] = [
            own[has].mean() if has.any() else 1
            for own, has in zip(by_class, annotated.T, strict=True)
        ]
    counts = [
        *np.bincount(kind[_unmatched(matches)], minlength=_MISSED).tolist(),
        int(unfound.sum()),
    ]
    costs = np.maximum(aps[:-1] - aps[-1], 0).tolist()
    by_kind = dict(zip(KINDS, costs, strict=True)), dict(zip(KINDS, counts, strict=True))
    return ErrorCosts(aps.item(-1), *by_kind, settings)


def _unmatched(matches: Matches) -> Flags:
    """As in TIDE, a prediction that a crowd excuses is an error too, though it is never false."""
    found: Flags = (matches.matched_annotation < 0) & (matches.matched_annotation != _core.FILTERED)
    return found


def _sort_errors(matches: Matches, min_iou: float) -> tuple[Array, Array, Array]:
    """Each prediction's kind if it is false; then the best mender of each miss, and the misses."""
    pairing = matches.pairing
    (same, same_iou), (other, other_iou) = nearest(pairing, min(POOR_IOU, min_iou))
    # Later lines win.
    kind = np.full(len(same), _BACKGROUND, np.uint8)
    kind[other_iou > POOR_IOU] = _BOTH
    kind[same_iou >= min_iou] = _DUPLICATE
    kind[other_iou >= min_iou] = _CLASS
    kind[(same >= 0) & (same_iou <= min_iou)] = _LOCATION
    rows = np.flatnonzero((kind <= _LOCATION) & _unmatched(matches))
    target = np.where(kind[rows] == _CLASS, other[rows], same[rows])
    rows, target = (each[matches.missed[target]] for each in (rows, target))
    order = np.argsort(-pairing.scores("")[rows], kind="stable")
    targets, first = np.unique(target[order], return_index=True)
    return kind, rows[order[first]], targets


def _mended(
    matches: Matches, kind: Array, menders: Array, targets: Array, unfound: Flags
) -> MatchFlags:
    """A prediction of the wrong class gets a copy in the right one, for when it is mended."""
    pairing, is_moved = matches.pairing, kind[menders] == _CLASS
    a_class, p_class, score = (
        pairing.class_of.annotations,
        pairing.kept_classes(),
        pairing.scores(""),
    )
    count, moved = len(kind), menders[is_moved]
    bits = np.zeros((count + len(moved), 2), np.uint64)
    bits[:count, 0] = matches.true_positive * np.uint8(_ALL)
    bits[:count, 1] = matches.false_positive * (np.uint8(_ALL) ^ np.uint8(1) << kind)
    bits[menders[~is_moved], 0], bits[count:, 0] = 1 << _LOCATION, 1 << _CLASS

    classes = len(pairing.classes.codes)
    totals = np.bincount(a_class[~flagged(pairing.annotations)], minlength=classes)
    totals = np.repeat(totals[:, None], len(KINDS) + 1, axis=1)
    totals[:, _MISSED] -= np.bincount(a_class[unfound], minlength=classes)
    order = pairing.frame_rows.predictions[1]
    if order is not None:
        order = np.append(order, np.arange(count, len(bits), dtype=np.int32))
    scores, class_of = (
        np.append(score, score[moved]),
        np.append(p_class, a_class[targets[is_moved]]),
    )
    return MatchFlags(scores, class_of, None, [bits], [totals], order, pairing.threads)
