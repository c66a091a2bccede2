"""`mean_average_precision` under every protocol."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from boxeval.data.arrays import Floats, read_only
from boxeval.data.borrowing import require_unchanged
from boxeval.data.ids import Id
from boxeval.errors import InputError, require, require_choice, require_known, warn
from boxeval.metrics import ap
from boxeval.metrics.base import OPTIONS
from boxeval.metrics.curves import Curve, find_class
from boxeval.metrics.interpolation import SAMPLINGS, Sampling
from boxeval.metrics.matchers import MATCHERS
from boxeval.metrics.partial import Partial
from boxeval.metrics.protocols import PROTOCOLS
from boxeval.metrics.protocols.base import OVERRIDES, Protocol, with_overrides
from boxeval.metrics.protocols.coco import COCO, USUAL_CAP, cap_warning
from boxeval.metrics.ranked import Ranked
from boxeval.metrics.resampling import Draws, Figure, Tallies
from boxeval.metrics.results import Columns, Table, key_columns, to_records, to_table
from boxeval.metrics.scored import Scored
from boxeval.metrics.settings import Settings
from boxeval.metrics.summary import PrecisionRecallTable, in_coco_order, indices_of
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.statistics import PairStatistics

_USUAL_IOUS = {"ap50": 0.5, "ap75": 0.75}


@dataclass(frozen=True, eq=False, repr=False)
class MeanAveragePrecision(Scored):
    """What `mean_average_precision` returns.

    Attributes:
        map: The mean AP of the classes that have annotations; NaN if none has.
        weighted_map: The same, with classes weighted by their annotations.
        stats: The protocol's summary figures; -1 where one is undefined.
        stat_names: Their names.
        cut: How many predictions the cap left out.
        protocol: The protocol, with any overrides.
        settings: The other keywords that can change the result.

    Example:
        >>> from boxeval import Boxes
        >>> box = [[0, 0, 20, 20]]
        >>> result = mean_average_precision(Boxes(box), Boxes(box, score=[0.9]))
        >>> result.summary["AR100"], result.summary["APl"]
        (1.0, -1.0)
    """

    map: float
    weighted_map: float
    stats: Floats
    stat_names: tuple[str, ...]
    cut: int
    protocol: Protocol
    settings: Settings
    _flags: ap.MatchFlags
    _table: PrecisionRecallTable
    _metric: MeanAp
    _partial: Partial
    _main = "map"

    @property
    def summary(self) -> dict[str, float]:
        """`stats` by name."""
        return dict(zip(self.stat_names, self.stats.tolist(), strict=True))

    @property
    def method(self) -> str:
        """One line with the protocol and every setting that changed the figures."""
        return ", ".join([str(self.protocol), *self.settings._changes()])

    @cached_property
    def per_class(self) -> Table:
        """Each class's AP and recall. They are NaN for a class without annotations."""
        return to_table(self._per_class())

    def curve(
        self, label: Id | None = None, *, min_iou: float | None = None, area: str = "all"
    ) -> Curve:
        """Finds the curve behind one class's AP.

        Args:
            label: The class, by id or by name. Under the plain protocol, None pools the classes.
            min_iou: One of the protocol's thresholds. The default is the first.
            area: The name of one of its area ranges.

        Returns:
            The curve, under the cap that `map` uses.

        Example:
            >>> from boxeval import Boxes
            >>> box = [[0, 0, 20, 20]]
            >>> result = mean_average_precision(Boxes(box), Boxes(box, score=[0.9]))
            >>> result.curve(min_iou=0.75).score.tolist()
            [0.9]
        """
        require_unchanged(self._pairing.loans if self._pairing else ())
        table, is_exact = self._table, MATCHERS[self.protocol.matcher].is_exact
        require_choice("area", area, table.areas)
        thresholds = [0] if min_iou is None else indices_of(min_iou, table.thresholds)
        require(thresholds, "min_iou", min_iou, f"one of {table.thresholds}")
        setting = table.areas.index(area) * len(table.thresholds) + thresholds[0]
        settings = replace(self.settings, min_iou=table.thresholds[thresholds[0]])
        chosen, flags = (setting, self.protocol._stats[0].cap, settings), self._flags
        if label is None and is_exact:
            return flags.exact_curves(*chosen).pooled
        is_only = label is None and len(self._partial.classes.codes) == 1
        k = 0 if is_only else find_class(label, self._partial.classes)
        curve = flags.exact_curves(*chosen).by_class[k] if is_exact else flags.curve(k, *chosen)
        return replace(curve, label=label)

    def _row(self) -> dict[str, Any]:
        others = list(self.summary.items())[1:]
        return {"map": self.map} | {name: math.nan if v == -1 else v for name, v in others}

    def _flat(self) -> dict[str, Any]:
        figures = self._row()
        return figures | {"weighted_map": self.weighted_map, self.stat_names[0]: self.map}

    def _per_class(self) -> Columns:
        flags, table, main = self._flags, self._table, self.protocol._stats[0]
        annotations, annotated = flags.annotations[0][:, 0].copy(), ap.annotated_classes([flags])
        stats = {"ap": main}
        for name, min_iou in _USUAL_IOUS.items():
            if len(table.thresholds) > 1 and indices_of(min_iou, table.thresholds):
                stats[name] = main._replace(min_iou=min_iou)
        predictions = np.bincount(flags.class_of + 1, minlength=len(annotations) + 1)[1:]
        columns = {"annotations": annotations, "predictions": predictions}
        for name, stat in (stats | {"recall": main._replace(is_recall=True)}).items():
            columns[name] = np.full(len(annotations), np.nan)
            columns[name][annotated] = table.by_class(stat)
        return key_columns({"label": self._partial.classes}) | columns

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        del public["stat_names"]
        settings = {k: v for k, v in vars(self.settings).items() if k not in OVERRIDES}
        return public | {
            "summary": self.summary,
            "settings": settings,
            "per_class": to_records(self._per_class()),
        }

    def __repr__(self) -> str:
        stats = "".join(f", {name}={value:.4f}" for name, value in list(self.summary.items())[1:])
        used = ", ".join([f"protocol={self.protocol.name!r}", *self.settings._changes()])
        return f"MeanAveragePrecision(map={self.map:.4f}{stats}, {used})"


class MeanAp(Ranked[MeanAveragePrecision]):
    """The metric behind `mean_average_precision` and `MapEvaluator`."""

    def __init__(self, protocol: str | Protocol, **settings: Any) -> None:
        if not isinstance(protocol, Protocol):
            require_choice("protocol", protocol, PROTOCOLS)
            protocol = PROTOCOLS[protocol]
        own = *OVERRIDES, *protocol._options
        for name in settings.keys() - own:
            if takers := [key for key, other in PROTOCOLS.items() if name in other._options]:
                raise InputError(f"{name}: means nothing here; it needs protocol={takers[0]!r}")
        require_known(settings, (*own, *Settings.__match_args__, *OPTIONS))
        overrides = {name: settings.pop(name) for name in own if name in settings}
        super().__init__(protocol := with_overrides(protocol, overrides), **settings)
        if protocol.pixel_offset or protocol.area_ranges[1:]:
            # AP itself does not depend on the unit, so COCO's figures by size can be left out.
            is_optional = protocol.area_ranges == COCO.area_ranges and not protocol.pixel_offset
            self.units = "pixels if known" if is_optional else "pixels"
        self.has_sizes = True

    def settle(self, statistics: PairStatistics) -> dict[str, Any]:
        is_stated = "normalized" in statistics.annotations.facts | statistics.predictions.facts
        if self.units != "pixels if known" or not (is_stated or statistics.look_normalized):
            return super().settle(statistics)
        if not is_stated and self.check:
            warn("the boxes look normalised, so there are no figures by size; scale them for those")
        return super().settle(statistics) | {"has_sizes": False}

    def applying(self, applied: Mapping[str, Any]) -> Self:
        twin = super().applying(applied)
        twin.has_sizes = applied.get("has_sizes", self.has_sizes)
        return twin

    def resample(
        self, result: MeanAveragePrecision, tallies: Tallies, draws: Draws
    ) -> dict[str, Figure]:
        protocol, main = self.protocol, self.protocol._stats[0]
        if main.is_recall or main.area != "all" or main.frequency:
            raise InputError(
                f"result: intervals need a `map` that is AP over all boxes, not {main}"
            )
        columns, at = result._per_class(), protocol.min_iou
        means: Any = {"ap": slice(None) if main.min_iou is None else indices_of(main.min_iou, at)}
        means |= {name: indices_of(iou, at) for name, iou in _USUAL_IOUS.items() if name in columns}
        options: Any = {"settings": len(at), "cap": main.cap, "method": protocol.method}
        resampled = ap.resampled_ap(
            result._flags,
            tallies.tp,
            tallies.annotations,
            draws,
            means=[*means.values()],
            **options,
        )
        trials, found = columns["annotations"], dict(zip(means, resampled, strict=True))
        if draws.classes is not None:
            return {
                name: Figure(columns[name], each, trials, is_biased=True)
                for name, each in found.items()
            }
        figures = {"map": Figure(result.map, found.pop("ap"), trials.sum(), is_biased=True)}
        for name, each in found.items():
            mean = columns[name][trials > 0].mean() if trials.any() else math.nan
            figures[name] = Figure(mean, each, trials.sum(), is_biased=True)
        return figures

    def match_flags(self, partial: Partial) -> ap.MatchFlags:
        protocol, flags = self.protocol, super().match_flags(partial)
        if not self.has_sizes:  # Then no annotation counts in any range but "all".
            for counts, chosen in zip(flags.annotations, protocol._passes, strict=True):
                counts[:, np.any(protocol.area_ranges[0][1:] != chosen[1:].T, axis=1)] = 0
        return flags

    def finish(self, partial: Partial) -> MeanAveragePrecision:
        protocol, stats, classes = self.protocol, self.protocol._stats, partial.classes
        flags = self.match_flags(partial)
        table, annotated = self._table(flags), ap.annotated_classes([flags])
        by_area = dict(zip(table.areas, table.recall[0, 0, :, :, 0].T > -1, strict=True))

        def mean(stat: Any) -> float:
            counted = by_area.get(stat.area)
            if counted is not None and stat.frequency is not None:
                groups = classes.take(annotated).detail("frequency")
                counted = counted & (np.array(groups, object) == stat.frequency)
            return table.mean(stat, counted)

        more = protocol.more_stats(flags, bool(self.reference())) if protocol.more_stats else {}
        values = np.array([*map(mean, stats), *more.values()])
        weights = flags.annotations[0][annotated, 0]
        mean_ap = weighted = math.nan
        if (counted := weights > 0).any():
            mean_ap, by_class = values.item(0), table.by_class(stats[0])
            weighted = float((by_class * weights)[counted].sum() / weights.sum())
        cut = 0 if flags.rank is None else int(np.count_nonzero(flags.rank >= stats[0].cap))
        if cut and (protocol.name, stats[0].cap) == (COCO.name, USUAL_CAP):
            warn(cap_warning(cut, "max_predictions raises or lifts it"))
        figures = mean_ap, weighted, read_only(values), (*(stat.name for stat in stats), *more), cut
        return MeanAveragePrecision(*figures, protocol, self.settings, flags, table, self, partial)

    def sampling(self) -> Sampling | None:
        return SAMPLINGS.get(self.protocol.method)

    def _table(self, flags: ap.MatchFlags) -> PrecisionRecallTable:
        protocol, is_exact = self.protocol, MATCHERS[self.protocol.matcher].is_exact
        caps = sorted(set(protocol._caps))
        sampled = sorted({stat.cap for stat in protocol._stats if not stat.is_recall})
        if reference := self.reference():
            found = reference.precision_and_recall(flags, caps, sampled, protocol.method, is_exact)
        elif (sampling := self.sampling()) and not is_exact:
            found = ap.sample_precision([flags], caps, sampled, sampling, for_summary=True)
        else:
            found = ap.integrate_curves(
                flags, caps, sampled, protocol.method, is_exact, self.settings
            )
        areas = [each.name for each in protocol.area_ranges]
        recall, precision = (
            in_coco_order(each, len(areas), len(protocol.min_iou)) for each in found[:2]
        )
        return PrecisionRecallTable(recall, precision, protocol.min_iou, areas, caps, sampled)

    def __str__(self) -> str:
        return f"{self.protocol}, {self.settings}"


def mean_average_precision(
    annotations: BoxesLike,
    predictions: BoxesLike,
    *,
    protocol: str | Protocol = "coco",
    **settings: Any,
) -> MeanAveragePrecision:
    """Finds each class's average precision, and their mean.

    Args:
        annotations, predictions: As for `evaluate`. The predictions need scores.
        protocol: "coco", "lvis", "voc07", "voc12", "ultralytics", "openimages", "ilsvrc", "plain",
            or a `Protocol`.
        **settings: The keywords of `evaluate`, such as `min_score`. These override the protocol:

            - `min_iou`: One threshold or several.
            - `max_predictions`: One cap, which replaces the largest; several; or None.
            - `area_ranges`: {name: (smallest, largest)}, or None.
            - `method`: As for `average_precision`.
            - `rule`: As for `match`, under "plain" only.
            - `image_labels`, `hierarchy`: Open Images' CSV and JSON files, under "openimages" only.

    Returns:
        mAP, the protocol's summary figures, a table by class, and the curves.

    Example:
        >>> from boxeval import Boxes
        >>> annotations = Boxes([[10, 10, 30, 30], [50, 50, 70, 70]])
        >>> predictions = Boxes([[10, 10, 30, 30]], score=[0.9])
        >>> mean_average_precision(annotations, predictions, protocol="voc12").map
        0.5
    """
    return MeanAp(protocol, **settings)(annotations, predictions)
