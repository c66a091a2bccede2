"""`mean_average_precision` under every protocol."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Floats, read_only
from boxeval.data.borrowing import Loan, require_unchanged
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids
from boxeval.errors import InputError, require, require_choice, require_known, warn
from boxeval.metrics import ap
from boxeval.metrics.base import OPTIONS, Metric
from boxeval.metrics.curves import Curve, find_class
from boxeval.metrics.interpolation import COCO_RECALLS
from boxeval.metrics.matchers import MATCHERS
from boxeval.metrics.partial import Partial, Rows
from boxeval.metrics.protocols import PROTOCOLS
from boxeval.metrics.protocols.base import OVERRIDES, Protocol, with_overrides
from boxeval.metrics.protocols.coco import COCO, USUAL_CAP, cap_warning
from boxeval.metrics.results import Columns, Result, Table, key_columns, to_records, to_table
from boxeval.metrics.settings import Settings
from boxeval.metrics.summary import PrecisionRecallTable, in_coco_order, indices_of
from boxeval.pairing.checks import not_pixels
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing, Unit
from boxeval.pairing.preparation import without_filtered
from boxeval.pairing.statistics import PairStatistics


@dataclass(frozen=True, eq=False, repr=False)
class MeanAveragePrecision(Result):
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
    _classes: Ids
    _flags: ap.MatchFlags
    _table: PrecisionRecallTable
    _loans: Sequence[Loan] = ()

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
        require_unchanged(self._loans)
        table, is_exact = self._table, MATCHERS[self.protocol.matcher].is_exact
        require_choice("area", area, table.areas)
        thresholds = [0] if min_iou is None else indices_of(min_iou, table.thresholds)
        require(thresholds, "min_iou", min_iou, f"one of {table.thresholds}")
        setting = table.areas.index(area) * len(table.thresholds) + thresholds[0]
        settings = replace(self.settings, min_iou=table.thresholds[thresholds[0]])
        chosen, flags = (setting, self.protocol._stats[0].cap, settings), self._flags
        if label is None and is_exact:
            return flags.exact_curves(*chosen).pooled
        is_only = label is None and len(self._classes.codes) == 1
        k = 0 if is_only else find_class(label, self._classes)
        curve = flags.exact_curves(*chosen).by_class[k] if is_exact else flags.curve(k, *chosen)
        return replace(curve, label=label)

    def _per_class(self) -> Columns:
        flags, table, main = self._flags, self._table, self.protocol._stats[0]
        annotations, annotated = flags.annotations[0][:, 0].copy(), ap.annotated_classes([flags])
        stats = {"ap": main}
        for name, min_iou in (("ap50", 0.5), ("ap75", 0.75)):
            if len(table.thresholds) > 1 and indices_of(min_iou, table.thresholds):
                stats[name] = main._replace(min_iou=min_iou)
        predictions = np.bincount(flags.class_of + 1, minlength=len(annotations) + 1)[1:]
        columns = {"annotations": annotations, "predictions": predictions}
        for name, stat in (stats | {"recall": main._replace(is_recall=True)}).items():
            columns[name] = np.full(len(annotations), np.nan)
            columns[name][annotated] = table.by_class(stat)
        return key_columns({"label": self._classes}) | columns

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


class MeanAp(Metric[MeanAveragePrecision]):
    """The metric behind `mean_average_precision` and `MapEvaluator`."""

    def __init__(self, protocol: str | Protocol, **settings: Any) -> None:
        if not isinstance(protocol, Protocol):
            require_choice("protocol", protocol, PROTOCOLS)
            protocol = PROTOCOLS[protocol]
        require_known(settings, (*OVERRIDES, *Settings.__match_args__, *OPTIONS))
        overrides = {name: settings.pop(name) for name in OVERRIDES if name in settings}
        self.protocol = protocol = with_overrides(protocol, overrides)
        super().__init__(rule=protocol.rule, min_iou=protocol.min_iou[0], **settings)
        if protocol.pixel_offset or protocol.area_ranges[1:]:
            # AP itself does not depend on the unit, so COCO's figures by size can be left out.
            is_optional = protocol.area_ranges == COCO.area_ranges and not protocol.pixel_offset
            self.units = "pixels if known" if is_optional else "pixels"
        self.has_sizes = True

    def orders_by_name(self, annotations: Boxes) -> bool:
        return self.protocol.ties == "frame_name"

    def find_problems(self, statistics: PairStatistics) -> Iterator[InputError]:
        yield from super().find_problems(statistics)
        if statistics.look_normalized and self.protocol.pixel_offset:
            yield not_pixels(f"{self.protocol.name} adds a pixel to every width and height")

    def settle(self, statistics: PairStatistics) -> dict[str, Any]:
        is_stated = "normalized" in statistics.annotations.facts | statistics.predictions.facts
        if self.units != "pixels if known" or not (is_stated or statistics.look_normalized):
            return super().settle(statistics)
        if not is_stated and self.check:
            warn("the boxes look normalised, so there are no figures by size; scale them for those")
        return super().settle(statistics) | {"has_sizes": False}

    def applying(self, applied: Mapping[str, Any]) -> Self:
        twin = super().applying(applied)
        twin.has_sizes = applied.get("has_sizes", True)
        return twin

    def score(self, pairing: Pairing) -> MeanAveragePrecision:
        result = super().score(pairing)
        vars(result)["_loans"] = pairing.loans
        return result

    def prepare(self, pairing: Pairing) -> Pairing:
        """The user's filters come before the caps. What a protocol filters still uses them up."""
        pairing = without_filtered(super().prepare(pairing))
        return self.protocol.preparation(pairing) if self.protocol.preparation else pairing

    def measure(self, pairing: Pairing, unit: Unit) -> Partial:
        protocol, reference = self.protocol, self._reference()
        annotations = {"class": pairing.class_of.annotations}
        score = pairing.scores("average precision")
        predictions = {"score": score, "class": pairing.kept_classes()}
        if protocol.max_predictions:
            predictions["rank"] = rank = self._ranks(pairing)
            # Predictions match in order of score, so the caps can wait. This only saves work.
            busiest = pairing.frame_rows.predictions[0].max(initial=0)
            if not reference and busiest > 2 * protocol._caps[-1]:
                filtered = (rank >= protocol._caps[-1]) | (predictions["class"] < 0)
                pairing = pairing.with_columns({}, {"filtered": filtered})
        name = protocol.matcher
        match = reference.matcher(name) if reference else MATCHERS[name].match
        for number, chosen in enumerate(protocol._passes):
            found = match(pairing, chosen, self.settings, bool(protocol.pixel_offset))
            predictions[f"flags {number}"], annotations[f"counted {number}"] = found
        a_rows, p_rows = pairing.frame_rows
        a, p = Rows(annotations, *a_rows), Rows(predictions, *p_rows)
        return Partial.of(pairing, pairing.frame_keys, annotations=a, predictions=p)

    def _reference(self) -> Any:
        """The module that stands in for the core, if one is asked for."""
        if self.settings.backend == "native":
            return None
        from boxeval.reference import datasets

        return datasets

    def _ranks(self, pairing: Pairing) -> Any:
        by_class = self.protocol.cap_per == "class"
        if reference := self._reference():
            return reference.ranks(pairing, by_class)
        a, p = (
            side._replace(label=side.label if by_class else None, filtered=None)
            for side in pairing.sides(scored=True)
        )
        return _core.rank_in_frames(pairing.frames, a, p, pairing.threads)

    def finish(self, partial: Partial) -> MeanAveragePrecision:
        protocol, stats, classes = self.protocol, self.protocol._stats, partial.classes
        a, (p, _, tie_order) = partial.tables["annotations"].columns, partial.tables["predictions"]
        passes = range(len(protocol._passes))
        counted = [a[f"counted {number}"] for number in passes]
        totals = (self._reference() or ap).count_annotations(
            counted, a["class"], len(classes.codes), protocol._passes
        )
        if not self.has_sizes:  # Then no annotation counts in any range but "all".
            for counts, chosen in zip(totals, protocol._passes, strict=True):
                counts[:, np.any(protocol.area_ranges[0][1:] != chosen[1:].T, axis=1)] = 0
        bits = [p[f"flags {number}"] for number in passes]
        flags = ap.MatchFlags(
            p["score"], p["class"], p.get("rank"), bits, totals, tie_order, self.threads
        )
        table, annotated = self._table(flags), ap.annotated_classes([flags])
        by_area = dict(zip(table.areas, table.recall[0, 0, :, :, 0].T > -1, strict=True))

        def mean(stat: Any) -> float:
            counted = by_area.get(stat.area)
            if counted is not None and stat.frequency is not None:
                groups = classes.take(annotated).detail("frequency")
                counted = counted & (np.array(groups, object) == stat.frequency)
            return table.mean(stat, counted)

        values, weights = np.array(list(map(mean, stats))), totals[0][annotated, 0]
        mean_ap = weighted = math.nan
        if (counted := weights > 0).any():
            mean_ap, by_class = values.item(0), table.by_class(stats[0])
            weighted = float((by_class * weights)[counted].sum() / weights.sum())
        cut = 0 if flags.rank is None else int(np.count_nonzero(flags.rank >= stats[0].cap))
        if cut and (protocol.name, stats[0].cap) == (COCO.name, USUAL_CAP):
            warn(cap_warning(cut, "max_predictions raises or lifts it"))
        figures = mean_ap, weighted, read_only(values), tuple(stat.name for stat in stats), cut
        return MeanAveragePrecision(*figures, protocol, self.settings, classes, flags, table)

    def _table(self, flags: ap.MatchFlags) -> PrecisionRecallTable:
        protocol, is_exact = self.protocol, MATCHERS[self.protocol.matcher].is_exact
        caps = sorted(set(protocol._caps))
        sampled = sorted({stat.cap for stat in protocol._stats if not stat.is_recall})
        if reference := self._reference():
            found = reference.precision_and_recall(flags, caps, sampled, protocol.method, is_exact)
        elif protocol.method == "101_point" and not is_exact:
            found = ap.sample_precision([flags], caps, sampled, COCO_RECALLS, for_summary=True)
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
        protocol: "coco", "lvis", "voc07", "voc12", "plain", or a `Protocol`.
        **settings: `min_score`, `region`, `class_agnostic`, `threads`, `backend` and `check`, as
            for `evaluate`. These override the protocol:

            - `min_iou`: One threshold or several.
            - `max_predictions`: One cap, which replaces the largest; several; or None.
            - `area_ranges`: {name: (smallest, largest)}, or None.
            - `method`: As for `average_precision`.
            - `rule`: As for `match`, under "plain" only.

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
