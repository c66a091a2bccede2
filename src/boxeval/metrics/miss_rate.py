"""`miss_rate`: misses against false positives per image, as Caltech's benchmark plots them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval.data.arrays import Array, Floats
from boxeval.data.ids import Id
from boxeval.errors import InputError, require, require_count
from boxeval.metrics.curves import Curve, find_class
from boxeval.metrics.partial import Partial, Rows
from boxeval.metrics.protocols.base import NO_CAP, Protocol
from boxeval.metrics.ranked import Ranked
from boxeval.metrics.resampling import Draws, Figure, Tallies, ratio_or_nan
from boxeval.metrics.results import Columns, Table, to_table
from boxeval.metrics.scored import Scored
from boxeval.metrics.settings import Settings
from boxeval.pairing.footage import Footage
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing, flagged

# Nine rates from 0.01 to 1, evenly spaced on a logarithmic scale.
REFERENCE_FPPI = np.array([10 ** (k / 4 - 2) for k in range(9)])


@dataclass(frozen=True, eq=False, repr=False)
class MissRate(Scored):
    """What `miss_rate` returns. The curve has one point per prediction, by falling score.

    Attributes:
        log_average: The geometric mean of the miss rates at nine FPPI from 0.01 to 1. Lower is
            better. NaN without annotations.
        frames: The number of images that the false positives are divided by.
        label: The class, or None for all classes together.
        settings: The keywords that can change the result.

    Example:
        >>> from boxeval import Boxes
        >>> annotations = Boxes([[0, 0, 9, 9]] * 2, frame=[1, 2])
        >>> result = miss_rate(annotations, Boxes([[0, 0, 9, 8]], frame=[1], score=[0.9]))
        >>> result.table.to_pylist()
        [{'score': 0.9, 'fppi': 0.0, 'miss_rate': 0.5}]
    """

    log_average: float
    frames: int
    label: Id | None
    settings: Settings
    _curve: Curve
    _metric: MissesByFppi
    _partial: Partial
    _main, _lower_is_better = "log_average", True

    @property
    def score(self) -> Floats:
        """The score of each point."""
        return self._curve.score

    @cached_property
    def fppi(self) -> Floats:
        """The false positives per image at each point."""
        return self._curve.fp / max(self.frames, 1)

    @cached_property
    def miss_rate(self) -> Floats:
        """The share of the annotations that is missed at each point."""
        return 1 - self._curve.recall

    @cached_property
    def table(self) -> Table:
        """One row per point."""
        return to_table(self._points())

    def _points(self) -> Columns:
        return {"score": self.score, "fppi": self.fppi, "miss_rate": self.miss_rate}

    def _row(self) -> dict[str, Any]:
        return {"log_average": self.log_average}

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | {"annotations": self._curve.annotations} | self._points()

    def __repr__(self) -> str:
        label = "" if self.label is None else f"label={self.label!r}, "
        figures = f"log_average={self.log_average:.4f}, frames={self.frames}"
        return f"MissRate({figures}, {label}{self.settings})"


class MissesByFppi(Ranked[MissRate]):
    """The metric behind `miss_rate`."""

    purpose = "the miss rate"

    def __init__(
        self,
        *,
        label: Id | None = None,
        frames: int | None = None,
        min_iou: Any = 0.5,
        rule: Any = "greedy",
        **settings: Any,
    ) -> None:
        own = Protocol(
            "miss_rate", "best_free", "all_points", rule, (min_iou,), preparation=_regions
        )
        super().__init__(own, **settings)
        self.label, self.frames = (
            label,
            frames if frames is None else require_count("frames", frames),
        )

    def finish(self, partial: Partial) -> MissRate:
        flags, frames = self.match_flags(partial), self._count_frames(partial)
        if self.label is None:
            curve = flags.pooled().curve(0, 0, NO_CAP, self.settings)
        else:
            curve = flags.curve(find_class(self.label, partial.classes), 0, NO_CAP, self.settings)
        if not curve.annotations:
            average = np.nan
        elif reference := self.reference():
            average = reference.log_average(curve.tp, curve.fp, curve.annotations, frames)
        else:
            reached = np.searchsorted(curve.fp / frames, REFERENCE_FPPI, "right")
            found = np.where(reached > 0, curve.tp[reached - 1], 0) if len(curve) else reached
            average = float(geometric_mean(1 - found / curve.annotations))
        return MissRate(average, frames, self.label, self.settings, curve, self, partial)

    def finish_parts(self, partial: Partial, group_of: Array, groups: int) -> Iterator[MissRate]:
        require(self.frames is None, "frames", self.frames, "none, since it is not that of a slice")
        return super().finish_parts(partial, group_of, groups)

    def resample(self, result: MissRate, tallies: Tallies, draws: Draws) -> dict[str, Figure]:
        if draws.classes is not None:
            raise InputError("per_class: a miss rate has no classes; give `miss_rate` a label")
        partial, curve = result._partial, result._curve
        # The counts are read just before each of the first false positives, and then less often.
        before = np.unique(
            np.r_[1:256, np.geomspace(256, 2 * result.frames + 256, 256).astype(int)]
        )
        limits = np.append(curve.score, -np.inf)[np.searchsorted(curve.fp, before)]
        level = np.searchsorted(-limits, -partial.tables["predictions"].columns["score"], "right")
        chosen = -1 if self.label is None else find_class(self.label, partial.classes)

        def sums(counted: Rows, level: Any) -> Floats:
            class_of = counted.columns["class"]
            levels = np.where(class_of >= 0 if chosen < 0 else class_of == chosen, level, -1)
            own = counted._replace(columns=counted.columns | {"class": levels})
            return draws._replace(classes=len(limits) + 1).sums(own)[1].cumsum(axis=0)

        annotations, tp, fp = map(sums, tallies, (0, level, level))
        frames = np.bincount(draws.group_of, minlength=len(draws.times)) @ draws.times
        fppi = fp / np.maximum(frames * result.frames / max(partial.unit_count, 1), 1)
        found = np.array([(tp * (fppi <= limit)).max(axis=0) for limit in REFERENCE_FPPI])
        averages = geometric_mean(1 - ratio_or_nan(found, annotations[0]))
        return {"log_average": Figure(result.log_average, averages[None], curve.annotations)}

    def _count_frames(self, partial: Partial) -> int:
        """A video has frames without boxes too. The gaps between images' ids mean nothing."""
        if self.frames is None:
            is_video = partial.timing.is_video
            return int(Footage.of(partial).scored_frames.sum()) if is_video else partial.unit_count
        seen = np.count_nonzero(sum(rows.sizes > 0 for rows in partial.tables.values()))
        if self.frames < seen:
            raise InputError(
                f"frames: got {self.frames}, expected at least the {seen:,} with boxes"
            )
        return self.frames


def geometric_mean(rates: Floats) -> Any:
    """Along the first axis."""
    with np.errstate(divide="ignore"):
        return np.exp(np.log(rates).mean(axis=0))


def _regions(pairing: Pairing) -> Pairing:
    """Every flagged annotation ignores any number of predictions that lie inside it."""
    if pairing.annotations.ignore is None:
        return pairing
    return pairing.with_columns({"crowd": flagged(pairing.annotations)}, {})


def miss_rate(
    annotations: BoxesLike,
    predictions: BoxesLike,
    *,
    label: Id | None = None,
    frames: int | None = None,
    **settings: Any,
) -> MissRate:
    """Finds the miss rate against the false positives per image (FPPI), and its log-average.

    Boxes match as in COCO, without a cap. Flagged annotations are regions to ignore.

    Args:
        annotations, predictions: As for `evaluate`. The predictions need scores.
        label: One class, by id or by name. None pools all classes.
        frames: The number of images. By default it is those that are listed or have a box, or for
            video the frames that `false_alarms` counts.
        **settings: The other keywords of `evaluate`, such as `min_iou`.

    Returns:
        The log-average miss rate, and the curve.

    Example:
        >>> from boxeval import Boxes
        >>> annotations = Boxes([[0, 0, 9, 9]] * 2, frame=[1, 2])
        >>> predictions = Boxes([[0, 0, 9, 8]], frame=[1], score=[0.9])
        >>> round(miss_rate(annotations, predictions).log_average, 6)
        0.5
    """
    return MissesByFppi(label=label, frames=frames, **settings)(annotations, predictions)
