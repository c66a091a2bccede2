"""`mean_average_precision` under every protocol."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Floats, Integers, read_only
from boxeval.data.ids import Id, Ids
from boxeval.errors import InputError, require_choice
from boxeval.metrics.ap import PrecisionRecallTable, score_classes
from boxeval.metrics.base import Task
from boxeval.metrics.curves import Curve, find_class
from boxeval.metrics.display import Displayed
from boxeval.metrics.matchers import MatchFlags, find_flags
from boxeval.metrics.protocols.base import Protocol, make_protocol
from boxeval.metrics.protocols.summary import compute_stat, list_stats, places_of
from boxeval.metrics.settings import Backend, Settings, thread_count
from boxeval.metrics.tables import Columns, json_number, key_columns, to_records, to_table
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing

if TYPE_CHECKING:
    import pyarrow as pa

    from boxeval.regions import Region


@dataclass(frozen=True, eq=False)
class Classes:
    """The classes of a result: their label values in rising order, and what is known of them."""

    values: Integers
    ids: Ids | None
    frequency: Mapping[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, pairing: Pairing) -> Classes:
        ids, image_labels = pairing.annotations.label_ids, pairing.annotations.origin.image_labels
        frequency = {}
        if image_labels is not None and ids is not None and ids.known is not None:
            frequency = dict(zip(ids.known.tolist(), image_labels.frequency, strict=True))
        named = pairing.class_ids
        return cls(pairing.classes, None if named is None else named.take(slice(0)), frequency)


@dataclass(frozen=True, eq=False, repr=False)
class MeanAveragePrecision(Displayed):
    """mAP with its parts.

    Attributes:
        map: The mean AP of the classes that have annotations; NaN if none has.
        weighted_map: The same, with classes weighted by their annotations.
        stats: The protocol's summary figures, in the order of `stat_names`; -1 where undefined.
        cut: How many predictions the cap left out.
    """

    map: float
    weighted_map: float
    stats: Floats
    stat_names: tuple[str, ...]
    cut: int
    protocol: Protocol
    settings: Settings
    classes: Classes
    scores: PrecisionRecallTable

    @classmethod
    def of(
        cls,
        verdicts: MatchFlags,
        classes: Classes,
        protocol: Protocol,
        settings: Settings,
        frames: _core.Frames | None,
        threads: int,
    ) -> MeanAveragePrecision:
        if settings.backend == "native":
            scores = score_classes(
                verdicts, protocol, settings, len(classes.values), frames, threads
            )
        else:
            from boxeval.reference.precision import score_classes as by_reference

            scores = by_reference(verdicts, protocol, settings, len(classes.values), frames)
        frequency = [
            classes.frequency.get(value) for value in classes.values[scores.scored].tolist()
        ]
        stats = list_stats(protocol)
        values = np.array([compute_stat(stat, scores, protocol, frequency) for stat in stats])
        weights = scores.annotations[:, 0, 0]
        mean = weighted = math.nan
        if weights.any():
            by_class = scores.precision[protocol.main_cap][:, 0].mean(axis=(1, 2))
            mean, weighted = (
                float(values[0]),
                float(np.average(by_class[weights > 0], weights=weights[weights > 0])),
            )

        cut = (
            0
            if verdicts.rank is None
            else int(np.count_nonzero(verdicts.rank >= protocol.main_cap))
        )
        if cut and protocol.name == "coco" and protocol.main_cap == 100:
            warnings.warn(
                f"COCO's cap of 100 predictions for each image and class cut {cut} of them; "
                "max_predictions raises or lifts it",
                stacklevel=3,
            )
        names = tuple(stat.name for stat in stats)
        return cls(
            mean, weighted, read_only(values), names, cut, protocol, settings, classes, scores
        )

    @property
    def summary(self) -> dict[str, float]:
        """`stats` by name."""
        return dict(zip(self.stat_names, self.stats.tolist(), strict=True))

    @cached_property
    def per_class(self) -> pa.Table:
        """A class without annotations has NaN for its AP and recall."""
        return to_table(self._per_class())

    def curve(
        self, label: Id | None = None, *, min_iou: float | None = None, area: str = "all"
    ) -> Curve:
        """One class's curve, by id or name, at one threshold (the first, unless given).

        Under the plain protocol, None pools the classes.
        """
        protocol, classes, curves = self.protocol, self.classes, self.scores.curves
        place = 0
        if label is None and protocol.matching == "exact" and len(classes.values) != 1:
            curves = curves.pooled()
        elif label is not None or len(classes.values) != 1:
            place = find_class(label, classes.ids, classes.values)
        ranges = [sizes.name for sizes in protocol.area_ranges]
        require_choice("area", area, ranges)
        thresholds = [0] if min_iou is None else places_of(min_iou, protocol)
        if not thresholds:
            raise InputError(f"min_iou: got {min_iou!r}, expected one of {protocol.min_iou}")
        setting = ranges.index(area) * len(protocol.min_iou) + thresholds[0]
        return replace(curves.of_setting(setting, protocol.main_cap)(place), label=label)

    def _per_class(self) -> Columns:
        scores, protocol, count = self.scores, self.protocol, len(self.classes.values)
        counted = scores.annotations[:, 0, 0] > 0

        def by_class(values: Floats) -> Floats:
            column = np.full(count, np.nan)
            column[scores.scored[counted]] = values[counted].mean(axis=(1, 2))
            return column

        precision = scores.precision[protocol.main_cap][:, 0]
        recall = scores.tp[protocol.main_cap][:, 0] / np.maximum(scores.annotations[:, 0], 1)
        predicted = scores.curves.verdicts.prediction_class
        columns = key_columns("label", self.classes.ids, self.classes.values) | {
            "annotations": scores.curves.annotations[:, 0].copy(),
            "predictions": np.bincount(predicted + 1, minlength=count + 1)[1:],
            "ap": by_class(precision),
        }
        for name, min_iou in (("ap50", 0.5), ("ap75", 0.75)):
            if len(protocol.min_iou) > 1 and (places := places_of(min_iou, protocol)):
                columns[name] = by_class(precision[:, places])
        return columns | {"recall": by_class(recall[..., None])}

    def to_dict(self) -> dict[str, Any]:
        return {
            "map": json_number(self.map),
            "weighted_map": json_number(self.weighted_map),
            "stats": self.stats.tolist(),
            "summary": self.summary,
            "cut": self.cut,
            "protocol": self.protocol.to_dict(),
            "settings": {
                name: value
                for name, value in self.settings.to_dict().items()
                if name not in ("rule", "min_iou")
            },
            "per_class": to_records(self._per_class()),
        }

    def __repr__(self) -> str:
        stats = "".join(f", {name}={value:.4f}" for name, value in list(self.summary.items())[1:])
        return f"MeanAveragePrecision(map={self.map:.4f}{stats}, protocol={self.protocol.name!r})"


def mean_average_precision(
    annotations: BoxesLike,
    predictions: BoxesLike,
    *,
    protocol: str | Protocol = "coco",
    min_score: float | None = None,
    region: Region | None = None,
    class_agnostic: bool = False,
    threads: int | None = None,
    backend: Backend = "native",
    check: bool = True,
    **overrides: Any,
) -> MeanAveragePrecision:
    """Average precision by class, and its mean.

    Args:
        protocol: "coco", "lvis", "voc07", "voc12" or "plain".
        **overrides: `min_iou`, one value or several; `max_predictions`, one cap, several or None;
            `area_ranges`, a dict of (smallest, largest); `method`; and for "plain", `rule`.
            The other keywords are as for `evaluate`.

    Example:
        >>> from boxeval import Boxes
        >>> annotations = Boxes([[10, 10, 30, 30], [50, 50, 70, 70]])
        >>> predictions = Boxes([[10, 10, 30, 30]], score=[0.9])
        >>> mean_average_precision(annotations, predictions, protocol="voc12").map
        0.5
    """
    chosen = make_protocol(protocol, overrides)
    settings = Settings(chosen.rule, chosen.min_iou[0], min_score, region, class_agnostic, backend)
    task = Task(settings, chosen, thread_count(threads), check)
    return mean_ap_of(task.checked_pairing(annotations, predictions), chosen, settings)


def mean_ap_of(pairing: Pairing, protocol: Protocol, settings: Settings) -> MeanAveragePrecision:
    classes = Classes.of(pairing := pairing.filtered(settings))
    verdicts = find_flags(pairing, protocol, settings)
    return MeanAveragePrecision.of(
        verdicts, classes, protocol, settings, pairing.frames, pairing.threads
    )
