"""`Metric`: what one-shot calls, evaluators, shards and commands are generic over."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from boxeval.data.arrays import Array, BoxFormat
from boxeval.data.boxes import Boxes
from boxeval.data.frames import ListOptions
from boxeval.data.ids import Id
from boxeval.data.metadata import Metadata
from boxeval.data.offsets import with_offsets
from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import InputError, require_known
from boxeval.metrics.partial import Partial
from boxeval.metrics.results import Columns
from boxeval.metrics.scored import Scored
from boxeval.metrics.settings import Settings, checked_settings
from boxeval.pairing.benchmarks import BENCHMARKS, apply_marks
from boxeval.pairing.checks import find_problems, not_pixels, settled_label_offset
from boxeval.pairing.coverage import Coverage, frames_in_scope, mentioned_frames
from boxeval.pairing.inputs import BoxesLike, as_boxes
from boxeval.pairing.lineup import Units, as_annotations, pair, with_names
from boxeval.pairing.pairs import Pairing, Unit
from boxeval.pairing.preparation import filter_predictions
from boxeval.pairing.statistics import NOTHING_TO_FIND, PairStatistics, whole_statistics
from boxeval.pairing.thresholds import ByClass, misspelt_thresholds, threshold_facts
from boxeval.support.threads import limited, thread_count

if TYPE_CHECKING:
    from boxeval.metrics.resampling import Draws, Figure, Tallies

R = TypeVar("R")
# The keywords of every metric that are not among its `Settings`.
OPTIONS = ("threads", "check", "box_format", "drop_invalid", "names")


class Metric(Generic[R]):
    """A way from a pairing to a result. A subclass defines `measure` and `finish`.

    Every input goes the same way: `pair`, `validate`, `select`, `prepare`, `measure` and `finish`.
    A stream measures each batch, joins the partial results, and then validates and finishes the
    whole. Intervals and slices also need `tallies` and `resample`, and a result that is `Scored`.
    A metric can be pickled, and two are equal if they give the same results.

    Attributes:
        unit: The least footage that can be measured alone.
        additive: Frames may be measured a sequence at a time, and such results added up.
        units: Whether normalised boxes must be scaled to pixels first.
        names: The name of each class id, if they were given.
    """

    unit: Unit = "frame"
    additive = False
    units: Units = "any"
    names: dict[Id, str] | None = None

    def __init__(
        self,
        *,
        threads: int | None = None,
        check: bool = True,
        box_format: BoxFormat = "xyxy",
        drop_invalid: bool = False,
        names: Any = None,
        **settings: Any,
    ) -> None:
        require_known(settings, Settings.__match_args__)
        self.settings = checked_settings(settings)
        self.threads, self.check = thread_count(threads), bool(check)
        self.lists = ListOptions(box_format, drop_invalid)
        if names is not None:
            from boxeval.formats._io.names import load_names

            self.names = load_names(names, None)[1]

    @property
    def batch_unit(self) -> Unit:
        """What a batch must hold whole. A latency carries boxes from one frame to others."""
        return self.unit if self.settings.latency is None else "sequence"

    def pair(self, annotations: BoxesLike, predictions: BoxesLike, **applied: Any) -> Pairing:
        """Joins the sides. `applied` are settings that earlier looks at the data have settled."""
        given = self.settings
        a, p = as_boxes(annotations, predictions, self.lists)
        if "label_offset" in applied and p._metadata.label_offset is None:
            # The user has not vouched for this offset, so the checks still apply.
            p = with_offsets(p, None, applied["label_offset"])._with_facts(labels_are_settled=False)
        if given.frame_offset is not None or given.label_offset is not None:
            p = with_offsets(p, given.frame_offset, given.label_offset)
        if self.names:
            a, p = with_names(a, p, self.names)
        if a._metadata.path or p._metadata.path:
            applied = _stated_by_files(a._metadata, p._metadata, given) | applied
        if benchmark := given.benchmark or applied.get("benchmark"):
            a, p = BENCHMARKS[benchmark](as_annotations(a), p)
        return pair(
            a,
            p,
            class_agnostic=given.class_agnostic,
            threads=self.threads,
            units=self.units if given.region is None else "pixels",
            frames_by_name=self.orders_by_name(a),
            applied=applied,
        )

    def orders_by_name(self, annotations: Boxes) -> bool:
        """Whether frames that have both ids and names are to be known by their names."""
        return False

    def settle(self, statistics: PairStatistics) -> dict[str, Any]:
        """The settings that were not given and that follow from the data as a whole."""
        return settled_label_offset(statistics, may_ask=self.check)

    def applying(self, applied: Mapping[str, Any]) -> Self:
        """The same metric, recording in its results what followed from the data."""
        if not applied:
            return self
        twin = copy(self)
        own = {name: value for name, value in applied.items() if name in vars(self.settings)}
        twin.settings = replace(self.settings, **own)
        return twin

    def facts(self, pairing: Pairing) -> Iterator[str]:
        """What `find_problems` must know besides. It is told what holds for any batch."""
        if isinstance(self.settings.min_score, ByClass):
            yield from threshold_facts(pairing, self.settings.min_score)

    def with_facts(self, pairing: Pairing, statistics: PairStatistics) -> PairStatistics:
        own = {*self.facts(pairing)}
        return statistics._replace(facts=statistics.facts | own) if own else statistics

    def find_problems(self, statistics: PairStatistics) -> Iterator[InputError]:
        """Every reason to refuse the data, the likeliest cause first.

        It is not asked about plain arrays in pixels that clearly fit.
        """
        yield from find_problems(statistics, self.settings.scope, self.settings.benchmark)
        if isinstance(self.settings.min_score, ByClass):
            yield from misspelt_thresholds(statistics.facts, self.settings.min_score)
        region = self.settings.region
        if region is None or not statistics.look_normalized:
            return
        if region.homography is not None or region.polygon.max() > LARGEST_NORMALIZED:
            yield not_pixels("the region is in pixels")

    def validate(self, statistics: PairStatistics) -> None:
        for problem in self.find_problems(statistics):
            raise problem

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

    def tallies(self, partial: Partial) -> Tallies:
        raise NotImplementedError

    def resample(self, result: R, tallies: Tallies, draws: Draws) -> dict[str, Figure]:
        """The figures that have intervals, with their values under other weights of the units."""
        raise NotImplementedError

    def finish_parts(self, partial: Partial, group_of: Array, groups: int) -> Iterator[R]:
        """The result for each group of units."""
        for part in partial.split(group_of, groups):
            with warnings.catch_warnings(action="ignore"):  # The whole has given them already.
                result = self.finish(part)
            yield result

    def figures_by(self, partial: Partial, group_of: Array, groups: int) -> Columns:
        results: Any = self.finish_parts(partial, group_of, groups)
        rows = [result._row() for result in results]
        return {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}

    def examine(
        self, annotations: BoxesLike, predictions: BoxesLike
    ) -> tuple[Pairing, PairStatistics]:
        """Pairs a whole data set under the settings that follow from it, and sums it up."""
        pairing = self.pair(annotations, predictions)
        statistics = whole_statistics(pairing)
        if statistics is not NOTHING_TO_FIND and (settled := self.settle(statistics)):
            pairing = self.pair(annotations, predictions, **settled)
            statistics = whole_statistics(pairing)
        return pairing, self.with_facts(pairing, statistics)

    def select(self, pairing: Pairing, statistics: PairStatistics) -> Pairing:
        """Applies the latency, the scope and the benchmark. The pairing has whole sequences."""
        given, undelayed = self.settings, pairing
        if given.latency is not None:
            from boxeval.metrics.latency import delayed

            pairing = delayed(pairing, given.latency, given.fps, given.workers, given.backend)
        if (scope := given.scope or pairing.applied.get("scope")) in ("annotated", "shared"):
            coverage = statistics.coverage or Coverage.of(undelayed)
            mentioned = mentioned_frames(pairing)
            facts = statistics.facts | ({"is_video"} if pairing.is_numbered else set())
            kept = frames_in_scope(scope, coverage, pairing.frame_keys, mentioned, facts)
            pairing = pairing.within(kept)
        return apply_marks(pairing)

    def checked(
        self, annotations: BoxesLike, predictions: BoxesLike
    ) -> tuple[Pairing, PairStatistics]:
        pairing, statistics = self.examine(annotations, predictions)
        if statistics is not NOTHING_TO_FIND:
            self.validate(statistics if self.check else statistics.unchecked())
        return pairing, statistics

    def checked_pairing(self, annotations: BoxesLike, predictions: BoxesLike) -> Pairing:
        return self.select(*self.checked(annotations, predictions))

    def score(self, pairing: Pairing) -> R:
        """The result for a whole data set that has been checked."""
        metric = self.applying(pairing.applied)
        result = metric.finish(metric.measure(metric.prepare(pairing), self.unit))
        if isinstance(result, Scored):
            vars(result)["_pairing"] = pairing
        return result

    def __call__(self, annotations: BoxesLike, predictions: BoxesLike) -> R:
        with limited(self.threads):
            return self.score(self.checked_pairing(annotations, predictions))

    def __eq__(self, other: object) -> bool:
        same = {"threads": 0, "check": True, "lists": None}
        return type(other) is type(self) and vars(self) | same == vars(other) | same

    def __str__(self) -> str:
        return str(self.settings)


def _stated_by_files(a: Metadata, p: Metadata, given: Settings) -> dict[str, Any]:
    stated = {
        "benchmark": a.benchmark,
        "scope": "annotated" if any((video.step or 1) > 1 for video in a.videos.values()) else None,
        "label_offset": p.label_offset,
    }
    return {name: value for name, value in stated.items() if value and getattr(given, name) is None}
