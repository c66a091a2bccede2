"""The state of a stream, for any metric. A change is worked out in full before it is applied."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from boxeval.data.arrays import Array
from boxeval.data.boxes import Boxes
from boxeval.data.ids import ABSENT, Ids, concatenate_ids
from boxeval.errors import IdTypeError, Reread
from boxeval.metrics.base import Metric, R
from boxeval.metrics.partial import Partial, Rows
from boxeval.pairing.benchmarks import apply_marks
from boxeval.pairing.checks import settled_label_offset
from boxeval.pairing.coverage import Coverage, frames_in_scope, mentioned_frames
from boxeval.pairing.listings import frames_by_position
from boxeval.pairing.pairs import Keys, Pairing, Unit
from boxeval.pairing.sample import EVERYTHING, Sample
from boxeval.pairing.statistics import (
    PairStatistics,
    batch_statistics,
    clearly_fits,
    whole_statistics,
)
from boxeval.streaming.merging import concatenate, merge_classes
from boxeval.streaming.packing import pack
from boxeval.streaming.seen_frames import SeenFrames, frame_digests
from boxeval.support.threads import limited

T = TypeVar("T")
_FEWEST_PARTS = 64
# A distributed sampler pads with a frame or a batch for each process.
_MOST_PADDED_FRAMES = 64
_MENTIONS = ("annotated frames", "predicted frames")


class Totals(NamedTuple):
    """The parts of the state that do not change when a frame is repeated.

    Attributes:
        id_types: What the frame and sequence ids are.
        listed: The frames that the annotations list. Some may have no box in any batch.
        applied: The settings that followed from the data.
        positions: How many frames have been numbered by their position.
        start: For a batch, the position from which its sample counts.
    """

    statistics: PairStatistics = PairStatistics()
    classes: Ids = Ids(np.zeros(1, np.int64), ABSENT)
    id_types: dict[str, str] = {}  # noqa: RUF012
    listed: Ids | None = None
    applied: Mapping[str, Any] = {}
    positions: int = 0
    start: int = 0

    def plus(self, other: Totals) -> Totals:
        for column, kind in other.id_types.items():
            if (before := self.id_types.get(column, kind)) != kind:
                raise IdTypeError(
                    column, f"{column}: got {kind}, but the batches so far had {before}"
                )
        for name in ("benchmark", "label_offset", "scope"):
            values = {
                totals.applied.get(name) for totals in (self, other) if totals.has_boxes(name)
            }
            if len(values) > 1:
                raise Reread({name: self.applied.get(name) or other.applied[name]})
        statistics = other.statistics
        if other.positions and self.positions and (sample := statistics.sample):
            statistics = statistics._replace(sample=sample.after(self.positions - other.start))
        listings = [ids for ids in (self.listed, other.listed) if ids]
        return Totals(
            self.statistics.plus(statistics),
            merge_classes(self.classes, other.classes),
            self.id_types | other.id_types,
            concatenate_ids("frame", listings) if listings else None,
            {**self.applied, **other.applied},
            self.positions + other.positions,
        )

    def has_boxes(self, setting: str) -> bool:
        """Whether it has boxes of the side that the setting follows from."""
        statistics = self.statistics
        side = statistics.predictions if setting == "label_offset" else statistics.annotations
        return side.boxes > 0


class Snapshot(NamedTuple):
    """What one batch, or one whole state, adds to a state. It never changes, and it pickles."""

    totals: Totals
    parts: list[Partial]
    coverage: list[Coverage]
    frames: tuple[Keys, Array] | None


class State(Generic[R]):
    """With `may_repeat`, frames may come again, and each counts once."""

    def __init__(self, metric: Metric[R], *, may_repeat: bool = False) -> None:
        self.metric, self._may_repeat = metric, may_repeat
        self.seen = SeenFrames()
        self._totals = Totals()
        self._parts: list[Partial] = []
        self._coverage: list[Coverage] = []

    def add(
        self, annotations: Boxes, predictions: Boxes, *, lists_own_frames: bool = False
    ) -> None:
        """Measures a batch of whole units.

        Args:
            lists_own_frames: The frames that the boxes list are all in this batch. Otherwise the
                listing may be that of a larger data set.
        """
        with limited(self.metric.threads):
            self.merge(self._measure(annotations, predictions, lists_own_frames))

    def _measure(self, annotations: Boxes, predictions: Boxes, lists_own_frames: bool) -> Snapshot:
        metric, totals = self.metric, self._totals
        pairing = self._pair(annotations, predictions)
        has_ids, listed = pairing.has_frame_ids, None
        # Which frames a scope keeps is known only at the end, unless batches are whole sequences.
        is_scoped = metric.batch_unit == "frame" and _restricts(metric, pairing.applied)
        adds_up = metric.additive and not (has_ids and self._may_repeat) and not is_scoped
        unit: Unit = "sequence" if adds_up else metric.unit
        if has_ids and not lists_own_frames:
            pairing, ids = replace(pairing, with_listed=False), pairing.annotations._ids("frame")
            by_frame = unit == "frame" and "sequence" not in pairing.frame_keys
            if by_frame and ids and ids.listed is not None:
                listed = ids.take(slice(0))
        statistics, frames = self._sum_up(pairing), None
        if self._may_repeat and has_ids:
            frames = pairing.frame_keys, frame_digests(pairing, annotations, predictions)

        selected = apply_marks(pairing) if is_scoped else metric.select(pairing, statistics)
        part = metric.measure(metric.prepare(selected), unit)
        if is_scoped:
            part.tables.update(_mentions(pairing, statistics))
        positions = 0 if has_ids else max(map(frames_by_position, (annotations, predictions))) or 1
        own = Totals(
            statistics,
            part.classes,
            _id_types(pairing),
            listed,
            pairing.applied,
            positions,
            totals.positions,
        )
        is_empty = not (any(part.input_rows) or (unit == "frame" and part.unit_count))
        has_keys = has_ids or "sequence" in pairing.frame_keys
        coverage = [Coverage.of(pairing)] if has_keys or is_scoped else []
        return Snapshot(own, [] if is_empty else [pack(part)], coverage, frames)

    def _pair(self, annotations: Boxes, predictions: Boxes) -> Pairing:
        """The first predictions settle how classes count, and later ones follow them."""
        metric, applied = self.metric, self._totals.applied
        is_open = predictions._metadata.class_base_is_open or predictions._metadata.classes_from_mot
        if is_open and not self._totals.statistics.predictions.boxes:
            pairing = metric.pair(annotations, predictions)
            applied = settled_label_offset(whole_statistics(pairing), may_ask=False)
        adopted = {"label_offset": applied["label_offset"]} if "label_offset" in applied else {}
        return metric.pair(annotations, predictions, **adopted)

    def _sum_up(self, pairing: Pairing) -> PairStatistics:
        statistics = self.metric.with_facts(pairing, batch_statistics(pairing))
        before = self._totals
        if self._may_repeat:
            # A caller's batch may name its only frame or sequence on one side alone. What is wrong
            # whatever the other batches hold is refused now, so that its batch gets the error.
            own = dict(pairing.one_sided)
            statistics = statistics._replace(
                one_sided={"label": own.pop("label")} if "label" in own else {}
            )
            certain = PairStatistics(
                one_sided=own, problems=statistics.problems, unlisted=statistics.unlisted
            )
            self.metric.validate(certain if self.metric.check else certain.unchecked())
        if "clearly_fits" in before.statistics.facts or clearly_fits(pairing):
            return statistics._replace(facts=statistics.facts | {"clearly_fits"})
        limit = before.statistics.sample.limit if before.statistics.sample else EVERYTHING
        first = 0 if pairing.has_frame_ids else before.positions
        return statistics._replace(sample=Sample.of(pairing, limit, first))

    def merge(self, other: Snapshot, *, tolerant: bool = False) -> None:
        """A repeated frame counts once. With `tolerant`, a few may have had other predictions."""
        totals, parts, own = self._totals.plus(other.totals), other.parts, self._parts
        is_due = self.metric.additive and _is_due(own, lambda part: part.unit_count)
        if is_due and "frame" not in own[0].units:
            own = [pack(self.metric.reduce(concatenate(own, self._totals.classes)))]
        coverage = self._coverage
        if _is_due(coverage, lambda part: len(part.spans)):
            coverage = [Coverage.total(coverage)]
        if other.frames is not None:
            keys, digests = other.frames
            tolerated = min(max(1, len(digests) // 4), _MOST_PADDED_FRAMES) if tolerant else 0
            if not (new := self.seen.are_new(keys, digests, tolerated=tolerated)).all():
                parts = [pack(part.take(self.seen.are_new(part.units))) for part in parts]
            self.seen.add({name: ids.take(new) for name, ids in keys.items()}, digests[new])
        own += parts
        coverage += other.coverage
        self._totals, self._parts, self._coverage = totals, own, coverage

    def snapshot(self) -> Snapshot:
        keys, digests = self.seen.contents()
        coverage = [Coverage.total(self._coverage)] if self._coverage else []
        frames = (keys, digests) if len(digests) else None
        return Snapshot(self._totals, list(self._parts), coverage, frames)

    def result(self) -> R:
        with limited(self.metric.threads):
            return self._result()

    def _result(self) -> R:
        metric, totals, parts = self.metric, self._totals, self._parts
        coverage = Coverage.total(self._coverage) if self._coverage else None
        statistics = totals.statistics._replace(coverage=coverage)
        if "label_offset" in (settled := metric.settle(statistics)):
            raise Reread({"label_offset": settled["label_offset"]})
        metric.validate(statistics if metric.check else statistics.unchecked())
        is_scoped = metric.batch_unit == "frame" and _restricts(metric, totals.applied)
        if totals.listed or not parts:
            without_boxes = metric.pair(Boxes([], frame=totals.listed), Boxes([]))
            parts = [*parts, metric.measure(without_boxes, metric.unit)]
            parts[-1].tables.update(_mentions(without_boxes, statistics) if is_scoped else {})
        metric = metric.applying({**totals.applied, **settled})
        joined = concatenate(parts, totals.classes)
        if is_scoped:
            mentioned = [joined.tables.pop(name).sizes > 0 for name in _MENTIONS]
            scope, facts = str(metric.settings.scope), statistics.facts
            kept = frames_in_scope(scope, coverage, joined.units, mentioned, facts)
            joined = joined.take(kept)._replace(
                timing=joined.timing._replace(is_cut=not kept.all())
            )
        return metric.finish(joined)


def _restricts(metric: Metric[R], applied: Mapping[str, Any]) -> bool:
    return (metric.settings.scope or applied.get("scope")) in ("annotated", "shared")


def _mentions(pairing: Pairing, statistics: PairStatistics) -> dict[str, Rows]:
    """Tables without columns, which have a row for each frame that a side mentions."""
    annotated, predicted = mentioned_frames(pairing)
    is_list = pairing.predictions._metadata.frames_are_entries
    if "lists_predicted_frames" in statistics.facts and not is_list:
        predicted[:] = False
    return dict(zip(_MENTIONS, (Rows({}, annotated * 1), Rows({}, predicted * 1)), strict=True))


def _is_due(parts: list[T], size: Callable[[T], int]) -> bool:
    """Whether to add the parts up. Waiting for one per row of the sum keeps the time linear."""
    return len(parts) >= _FEWEST_PARTS and len(parts) >= size(parts[0])


def _id_types(pairing: Pairing) -> dict[str, str]:
    has_rows = any(pairing.each(len))
    types = {
        column: "strings" if ids.is_text else "integers"
        for column in ("frame", "sequence")
        if (ids := pairing.annotations._ids(column)) and (has_rows or len(ids.unique()))
    }
    if not pairing.has_frame_ids and (has_rows or "frame" in types):
        types["frame"] = "no ids"
    return types
