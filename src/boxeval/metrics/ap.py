"""The second stage of mAP, within classes: from verdicts to precision and recall."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Floats, Integers, Positions
from boxeval.metrics.curves import RECALL_GRIDS, Curve
from boxeval.metrics.matchers import MatchFlags
from boxeval.metrics.protocols.base import NO_CAP, Protocol
from boxeval.metrics.settings import Settings

if TYPE_CHECKING:
    from collections.abc import Callable


@dataclass(frozen=True, eq=False)
class Curves:
    """Gives any class's curve under any setting and cap."""

    verdicts: MatchFlags
    protocol: Protocol
    settings: Settings
    annotations: Integers  # By class and setting.
    ranked_rows: Positions  # By class and falling score; empty under "exact" matching.
    class_starts: Positions
    threads: int

    def pooled(self) -> Curves:
        """With all classes as one. Only for "exact" matching."""
        one_class = replace(
            self.verdicts, prediction_class=np.minimum(self.verdicts.prediction_class, 0)
        )
        return replace(
            self, verdicts=one_class, annotations=self.annotations.sum(axis=0, keepdims=True)
        )

    def of_setting(self, setting: int, cap: int) -> Callable[[int], Curve]:
        """A function from a class's place to its curve."""
        verdicts = self.verdicts
        min_iou = self.protocol.min_iou[setting % len(self.protocol.min_iou)]
        settings = replace(self.settings, min_iou=min_iou)
        rank = None if cap == NO_CAP else verdicts.rank

        def point_by_prediction(k: int) -> Curve:
            rows = self.ranked_rows[self.class_starts[k] : self.class_starts[k + 1]]
            rows = rows if rank is None else rows[rank[rows] < cap]
            bits = verdicts.judged[setting // 64].take(rows, axis=0) & np.uint64(1 << setting % 64)
            true, false = bits[:, 0] != 0, bits[:, 1] != 0
            if not (counts := true | false).all():
                rows, true = rows[counts], true[counts]
            tp = np.cumsum(true)
            score = verdicts.score[rows].astype(np.float64, copy=False)
            return Curve(
                score,
                tp,
                np.arange(1, len(tp) + 1) - tp,
                int(self.annotations[k, setting]),
                settings,
            )

        if self.protocol.matching != "exact":
            return point_by_prediction
        class_of = verdicts.prediction_class
        class_of = class_of if rank is None else np.where(rank < cap, class_of, -1)
        score, tp, fp, starts = _core.add_up_steps(
            verdicts.score, verdicts.judged[setting], class_of, len(self.annotations), self.threads
        )

        def point_by_score(k: int) -> Curve:
            points = slice(starts[k], starts[k + 1])
            return Curve(
                score[points], tp[points], fp[points], int(self.annotations[k, setting]), settings
            )

        return point_by_score


@dataclass(frozen=True, eq=False)
class PrecisionRecallTable:
    """Arrays over the classes that have annotations, then size ranges, then thresholds.

    Attributes:
        scored: The places of those classes.
        precision: By cap. Its last axis has the samples whose mean is AP, or AP alone.
        tp: By cap.
    """

    scored: Integers
    annotations: Integers
    precision: dict[int, Floats]
    tp: dict[int, Integers]
    curves: Curves


def score_classes(
    verdicts: MatchFlags,
    protocol: Protocol,
    settings: Settings,
    classes: int,
    frames: _core.Frames | None,
    threads: int,
) -> PrecisionRecallTable:
    """`frames` gives the order of tied scores, unless the rows are in that order already."""
    sizes = [len(chosen) for chosen in protocol.passes()]
    by_pass = [
        _core.count_annotations(counted, verdicts.annotation_class, classes, size)
        for counted, size in zip(verdicts.counted, sizes, strict=True)
    ]
    annotations = np.hstack(by_pass)
    scored = np.flatnonzero(annotations.any(axis=1))
    caps, sampled_caps = (
        sorted(set(protocol.caps)),
        sorted({protocol.main_cap, protocol.detail_cap}),
    )

    ranking = None
    rows = starts = np.empty(0, np.int32)
    if protocol.matching != "exact":
        ranking = _core.rank_by_class(
            verdicts.score, verdicts.prediction_class, classes, frames, threads
        )
        rows, starts = ranking.rows, ranking.starts
    curves = Curves(verdicts, protocol, settings, annotations, rows, starts, threads)

    if ranking is not None and protocol.method == "101_point":
        parts = [
            _core.sample_precision(
                ranking,
                judged,
                None,
                verdicts.rank,
                scored,
                counts[scored],
                size,
                np.array(caps),
                np.array(sampled_caps),
                RECALL_GRIDS["101_point"],
                threads,
            )
            for judged, counts, size in zip(verdicts.judged, by_pass, sizes, strict=True)
        ]
        tp, precision = parts[0][:2]
        if len(parts) > 1:
            tp, precision = (
                np.hstack([part[0] for part in parts]),
                np.hstack([part[1] for part in parts]),
            )
    else:
        tp, precision = _from_whole_curves(curves, scored, caps, sampled_caps)

    shape = len(scored), len(protocol.area_ranges), len(protocol.min_iou)
    return PrecisionRecallTable(
        scored,
        annotations[scored].reshape(shape),
        {
            cap: precision[:, :, c].reshape(*shape, precision.shape[-1])
            for c, cap in enumerate(sampled_caps)
        },
        {cap: tp[:, :, c].reshape(shape) for c, cap in enumerate(caps)},
        curves,
    )


def _from_whole_curves(
    curves: Curves, scored: Integers, caps: list[int], sampled_caps: list[int]
) -> tuple[Integers, Floats]:
    settings = curves.annotations.shape[1]
    tp = np.zeros((len(scored), settings, len(caps)), np.int64)
    precision = np.zeros((len(scored), settings, len(sampled_caps), 1))
    for setting in range(settings):
        for c, cap in enumerate(caps):
            curve_of = curves.of_setting(setting, cap)
            for place, k in enumerate(scored.tolist()):
                curve = curve_of(k)
                tp[place, setting, c] = curve.tp[-1] if len(curve) else 0
                if cap in sampled_caps:
                    area = curve.average_precision(curves.protocol.method)
                    precision[place, setting, sampled_caps.index(cap)] = area
    return tp, precision
