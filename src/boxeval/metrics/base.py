"""`Metric`: what one-shot calls, evaluators, shards and commands are generic over."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import require_known
from boxeval.metrics.partial import Partial
from boxeval.metrics.settings import Settings
from boxeval.pairing.checks import PairStatistics, not_pixels, pair_statistics, validate
from boxeval.pairing.inputs import BoxesLike, as_boxes
from boxeval.pairing.pairs import Pairing, Unit, pair
from boxeval.pairing.preparation import filter_predictions
from boxeval.support.threads import thread_count

R = TypeVar("R")


class Metric(Generic[R]):
    """A way from a pairing to a result. A subclass defines `measure` and `finish`.

    Every input goes the same way: `pair`, `validate`, `prepare`, `measure` and `finish`. A stream
    measures each batch, joins the partial results, and then validates and finishes the whole.
    A metric can be pickled, and two are equal if they give the same results.

    Attributes:
        unit: The least footage that can be measured alone.
        additive: Frames may be measured a sequence at a time, and such results added up.
        counts_pixels: Normalised boxes must be scaled first.
        frames_by_name: Frames are ordered by their names, not by their ids.
    """

    unit: Unit = "frame"
    additive = False
    counts_pixels = False
    frames_by_name = False

    def __init__(self, *, threads: int | None = None, check: bool = True, **settings: Any) -> None:
        require_known(settings, Settings.__match_args__)
        self.settings = Settings(**settings)
        self.threads, self.check = thread_count(threads), bool(check)

    def pair(self, annotations: BoxesLike, predictions: BoxesLike) -> Pairing:
        return pair(
            *as_boxes(annotations, predictions),
            class_agnostic=self.settings.class_agnostic,
            threads=self.threads,
            pixels_needed=self.counts_pixels or self.settings.region is not None,
            frames_by_name=self.frames_by_name,
        )

    def validate(self, statistics: PairStatistics) -> None:
        validate(statistics)
        region = self.settings.region
        if region is None or not statistics.look_normalized:
            return
        if region.homography is not None or region.polygon.max() > LARGEST_NORMALIZED:
            raise not_pixels("the region is in pixels")

    def prepare(self, pairing: Pairing) -> Pairing:
        return filter_predictions(pairing, self.settings.min_score, self.settings.region)

    def measure(self, pairing: Pairing, unit: Unit) -> Partial:
        """`unit` is the metric's own, or "sequence" if the metric is additive."""
        raise NotImplementedError

    def reduce(self, partial: Partial) -> Partial:
        """Shrinks the joined results of an additive metric."""
        return partial

    def finish(self, partial: Partial) -> R:
        raise NotImplementedError

    def checked_pairing(self, annotations: BoxesLike, predictions: BoxesLike) -> Pairing:
        pairing = self.pair(annotations, predictions)
        self.validate(pair_statistics(pairing, check=self.check))
        return pairing

    def score(self, pairing: Pairing) -> R:
        """The result for a whole data set that has been checked."""
        return self.finish(self.measure(self.prepare(pairing), self.unit))

    def __call__(self, annotations: BoxesLike, predictions: BoxesLike) -> R:
        return self.score(self.checked_pairing(annotations, predictions))

    def __eq__(self, other: object) -> bool:
        same = {"threads": 0, "check": True}
        return type(other) is type(self) and vars(self) | same == vars(other) | same

    def __str__(self) -> str:
        return str(self.settings)
