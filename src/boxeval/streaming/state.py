"""The state of a stream, for any metric. A change is worked out in full before it is applied."""

from __future__ import annotations

from dataclasses import replace
from typing import Generic, NamedTuple

import numpy as np

from boxeval.data.arrays import Array
from boxeval.data.boxes import Boxes
from boxeval.data.ids import ABSENT, Ids, concatenate_ids
from boxeval.errors import IdTypeError
from boxeval.metrics.base import Metric, R
from boxeval.metrics.partial import Partial
from boxeval.pairing.checks import PairStatistics, pair_statistics, validate
from boxeval.pairing.inputs import fingerprints
from boxeval.pairing.pairs import Keys, Pairing, Unit, as_annotations
from boxeval.streaming.merging import concatenate, merge_classes
from boxeval.streaming.packing import pack
from boxeval.streaming.seen_frames import SeenFrames

_MOST_ADDITIVE_PARTS = 64


class Totals(NamedTuple):
    """The parts of the state that do not change when a frame is repeated.

    Attributes:
        id_types: What the frame and sequence ids are.
        listed: The frames that the annotations list. Some may have no box in any batch.
    """

    statistics: PairStatistics = PairStatistics()
    classes: Ids = Ids(np.zeros(1, np.int64), ABSENT)
    id_types: dict[str, str] = {}  # noqa: RUF012
    listed: Ids | None = None

    def plus(self, other: Totals) -> Totals:
        for column, kind in other.id_types.items():
            if (before := self.id_types.get(column, kind)) != kind:
                raise IdTypeError(
                    column, f"{column}: got {kind}, but the batches so far had {before}"
                )
        listings = [ids for ids in (self.listed, other.listed) if ids]
        return Totals(
            self.statistics.plus(other.statistics),
            merge_classes(self.classes, other.classes),
            self.id_types | other.id_types,
            concatenate_ids("frame", listings) if listings else None,
        )


class Snapshot(NamedTuple):
    """What one batch, or one whole state, adds to a state. It never changes, and it pickles."""

    totals: Totals
    parts: list[Partial]
    frames: tuple[Keys, Array] | None


class State(Generic[R]):
    """With `may_repeat`, frames may come again, and each counts once."""

    def __init__(self, metric: Metric[R], *, may_repeat: bool = False) -> None:
        self.metric, self._may_repeat = metric, may_repeat
        self.seen = SeenFrames()
        self._totals = Totals()
        self._parts: list[Partial] = []

    def add(
        self, annotations: Boxes, predictions: Boxes, *, lists_own_frames: bool = False
    ) -> None:
        """Measures a batch of whole units.

        Args:
            lists_own_frames: The frames that the boxes list are all in this batch. Otherwise the
                listing may be that of a larger data set.
        """
        metric = self.metric
        pairing = metric.pair(annotations, predictions)
        has_ids, listed = pairing.has_frame_ids, None
        adds_up = metric.additive and not (has_ids and self._may_repeat)
        unit: Unit = "sequence" if adds_up else metric.unit
        if has_ids and not lists_own_frames:
            pairing, ids = replace(pairing, with_listed=False), pairing.annotations._ids("frame")
            by_frame = unit == "frame" and "sequence" not in pairing.frame_keys
            if by_frame and ids and ids.listed is not None:
                listed = ids.take(slice(0))
        statistics, frames = pair_statistics(pairing, check=metric.check), None
        if self._may_repeat:
            # A caller's batch may name its only frame or sequence on one side alone.
            own = dict(pairing.one_sided)
            statistics = statistics._replace(
                one_sided={"label": own.pop("label")} if "label" in own else {}
            )
            validate(PairStatistics(one_sided=own))
        if self._may_repeat and has_ids:
            rows = pairing.frame_of.annotations, pairing.frame_count
            frames = pairing.frame_keys, fingerprints(as_annotations(annotations), *rows)
        part = metric.measure(metric.prepare(pairing), unit)
        totals = Totals(statistics, part.classes, _id_types(pairing), listed)
        is_empty = not (any(part.input_rows) or (unit == "frame" and part.unit_count))
        self.merge(Snapshot(totals, [] if is_empty else [pack(part)], frames))

    def merge(self, other: Snapshot) -> None:
        """Drops repeated frames, keeping the first."""
        totals, parts, own = self._totals.plus(other.totals), other.parts, self._parts
        is_long = len(own) >= _MOST_ADDITIVE_PARTS
        if is_long and self.metric.additive and "frame" not in own[0].units:
            own = [pack(self.metric.reduce(concatenate(own, self._totals.classes)))]
        if other.frames is not None:
            keys, digests = other.frames
            if not (new := self.seen.are_new(keys, digests)).all():
                parts = [pack(part.take(self.seen.are_new(part.units))) for part in parts]
            self.seen.add({name: ids.take(new) for name, ids in keys.items()}, digests[new])
        own += parts
        self._totals, self._parts = totals, own

    def snapshot(self) -> Snapshot:
        keys, digests = self.seen.contents()
        return Snapshot(self._totals, list(self._parts), (keys, digests) if len(digests) else None)

    def result(self) -> R:
        metric, totals, parts = self.metric, self._totals, self._parts
        metric.validate(totals.statistics)
        if totals.listed or not parts:
            without_boxes = metric.pair(Boxes([], frame=totals.listed), Boxes([]))
            parts = [*parts, metric.measure(without_boxes, metric.unit)]
        return metric.finish(concatenate(parts, totals.classes))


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
