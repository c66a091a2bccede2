"""The state of a stream. Each change is worked out in full before any of it is applied."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxeval.data.arrays import Flags
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id
from boxeval.errors import IdTypeError
from boxeval.metrics.base import Task
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.matchers import find_flags
from boxeval.metrics.matches import find_matches
from boxeval.metrics.mean_ap import Classes, MeanAveragePrecision
from boxeval.pairing.batches import fingerprints
from boxeval.pairing.checks import PairStatistics, pair_statistics, validate
from boxeval.pairing.pairs import Pairing, as_annotations
from boxeval.streaming import counting, ranking
from boxeval.streaming.counting import StreamedCounts, Totals
from boxeval.streaming.labels import LabelVocabulary, labels_of
from boxeval.streaming.records import Records, Table
from boxeval.streaming.seen_frames import FrameKeys, SeenFrames

BY_POSITION = "no ids"


@dataclass(frozen=True)
class Keeping:
    """What a stream keeps besides what its result needs.

    Attributes:
        may_repeat: Frames may come again. Then each one's share must be kept, to take it out.
    """

    per_frame: bool = False
    matches: bool = False
    may_repeat: bool = True


@dataclass(frozen=True)
class Sums:
    """The parts of the state that add up.

    Attributes:
        kinds: Whether each id column holds integers or strings.
        positions: The frames without ids so far.
        rows: The annotations and predictions so far.
        listed: Frames that a source lists, which may have no box.
    """

    evidence: PairStatistics
    book: LabelVocabulary
    totals: Totals
    kinds: dict[str, str]
    positions: int = 0
    rows: tuple[int, int] = (0, 0)
    listed: frozenset[Id] = frozenset()

    def __add__(self, other: Sums) -> Sums:
        for what, kind in other.kinds.items():
            if self.kinds.get(what, kind) != kind:
                raise IdTypeError(
                    what, f"{what}: got {kind}, but the batches so far had {self.kinds[what]}"
                )
        return Sums(
            self.evidence + other.evidence,
            self.book + other.book,
            self.totals.plus(other.totals),
            self.kinds | other.kinds,
            self.positions + other.positions,
            (self.rows[0] + other.rows[0], self.rows[1] + other.rows[1]),
            self.listed | other.listed if other.listed else self.listed,
        )


class State:
    def __init__(self, task: Task, keeping: Keeping) -> None:
        self.task, self.keeping = task, keeping
        self.sums = Sums(PairStatistics(), LabelVocabulary(), Totals(), {})
        self.ledger = SeenFrames()
        self.records: list[Records] = []

    def add(
        self, annotations: Boxes, predictions: Boxes, *, lists_own_frames: bool = False
    ) -> None:
        """Evaluates whole frames.

        Args:
            lists_own_frames: The frames that the boxes list are all in this batch. Otherwise the
                list may be that of a larger data set.
        """
        pairing = self.task.pair(annotations, predictions)
        evidence = pair_statistics(pairing, check=self.task.check)
        if self.keeping.may_repeat:
            # A caller's batch may name its one frame or sequence on one side only.
            own = dict(pairing.one_sided)
            labels = {"label": own.pop("label")} if "label" in own else {}
            validate(PairStatistics(one_sided=own))
            evidence = replace(evidence, one_sided=labels)

        ids = pairing.annotations.frame_ids
        given = [side for side in (annotations, predictions) if side.frame_ids is not None]
        by_position = all(side.origin.format == "frames" for side in given)
        listed: frozenset[Id] = frozenset()
        if ids is not None and ids.known is not None and not (by_position or lists_own_frames):
            listed = frozenset(ids.decode(ids.known).tolist() if self.keeping.per_frame else ())
            unlisted = pairing.annotations.replaced(frame_ids=replace(ids, known=None, names=None))
            pairing = pairing.with_annotations(unlisted)
        kinds = _kinds(pairing, by_position)
        positions = 0
        if by_position and kinds:
            positions = 1 if ids is None else int(ids.unique()[-1]) + 1
        before = self.sums + Sums(
            evidence, LabelVocabulary(), Totals(), kinds, positions, listed=listed
        )

        keys = None
        if self._keeps_frames(by_position):
            index = pairing.frame_index
            digest = np.zeros(len(index.frame), np.uint32)
            if self.keeping.may_repeat and not by_position:
                digest = fingerprints(as_annotations(annotations), index.of_annotation, len(digest))
            keys = FrameKeys.of(pairing, digest)
            keys = keys.shifted(self.sums.positions) if by_position else keys
        more, records, keys = self._evaluate(pairing, keys)
        self._commit(before + more, records, keys)

    def merge(self, other: State) -> None:
        sums, keys = self.sums + other.sums, other.ledger.keys()
        keys = keys.shifted(self.sums.positions) if other.sums.positions else keys
        new, start = self.ledger.find_new(keys), 0
        records = []
        for part in other.records:
            frames = slice(start, start + part.frames.rows)
            start = frames.stop
            if self.task.protocol is None and not new[frames].all():
                again = Totals.of_records(
                    part.take(~new[frames]), keys.take(frames).take(~new[frames])
                )
                sums = replace(sums, totals=sums.totals.plus(again, -1))
            rows_before = (
                part.rows_before[0] + self.sums.rows[0],
                part.rows_before[1] + self.sums.rows[1],
            )
            records.append(replace(part.take(new[frames]), rows_before=rows_before))
        self._commit(sums, records, keys.take(new))

    def result(self) -> Evaluation | MeanAveragePrecision:
        task, sums = self.task, self.sums
        evidence = sums.evidence
        if len(self.ledger) == 1:  # However often that frame came.
            evidence = replace(evidence, shared_frames=min(evidence.shared_frames, 1))
        task.validate(evidence)
        classes, places = sums.book.classes()
        if task.protocol is None:
            per_frame, matches = self.keeping.per_frame, self.keeping.matches
            keys = self.ledger.keys() if per_frame or matches else None
            records = [] if keys is None else list(self.records)
            breakdown = StreamedCounts(
                sums.totals, sums.book, records, keys, sums.listed, per_frame, matches
            )
            return Evaluation.of(breakdown, task.settings)
        verdicts = ranking.joined_verdicts(self.records, task.protocol, places)
        order = None
        if task.protocol.matching != "exact":
            order = ranking.frame_order(self.records, self.ledger.keys(), task.threads)
        return MeanAveragePrecision.of(
            verdicts, classes, task.protocol, task.settings, order, task.threads
        )

    def _keeps_frames(self, by_position: bool) -> bool:
        keeping = self.keeping
        return (
            self.task.protocol is not None
            or keeping.per_frame
            or keeping.matches
            or (keeping.may_repeat and not by_position)
        )

    def _evaluate(
        self, pairing: Pairing, keys: FrameKeys | None
    ) -> tuple[Sums, list[Records], FrameKeys | None]:
        settings, protocol = self.task.settings, self.task.protocol
        sizes: list[Any] = []
        if keys is not None:
            index, new = pairing.frame_index, self.ledger.find_new(keys)
            a_frame, p_frame = index.of_annotation, index.of_prediction
            kept: Flags | None = None if new.all() else new[p_frame]
            if protocol is not None and (dropped := pairing.dropped(settings)) is not None:
                kept = ~dropped if kept is None else kept & ~dropped
            if kept is not None:
                pairing, p_frame, keys = (
                    pairing.subset(new[a_frame], kept),
                    p_frame[kept],
                    keys.take(new),
                )
            sizes = [np.bincount(frames, minlength=len(new))[new] for frames in (a_frame, p_frame)]

        classes = Classes.of(pairing)
        labels, totals, frames = labels_of(classes), Totals(), pairing.frames
        rows = len(pairing.annotations), len(pairing.predictions)
        if protocol is None:
            outcomes = find_matches(pairing, settings)
            totals = Totals.of(outcomes, labels)
        book = (
            LabelVocabulary.of(classes)
            if any(rows) or classes.ids is not None
            else LabelVocabulary()
        )
        more = Sums(PairStatistics(), book, totals, {}, rows=rows)
        if keys is None:
            return more, [], None

        if protocol is None:
            columns = counting.count_columns(outcomes, p_frame, new, self.keeping.matches)
        else:
            columns = ranking.verdict_columns(find_flags(pairing, protocol, settings), protocol)
        records = Records(
            labels,
            Table.of(
                len(sizes[0]), columns[0] | {"annotations": sizes[0], "predictions": sizes[1]}
            ),
            Table.of(rows[0], columns[1], frames.annotation_order),
            Table.of(rows[1], columns[2], frames.prediction_order),
            self.sums.rows,
        )
        return more, [records], keys

    def _commit(self, sums: Sums, records: list[Records], keys: FrameKeys | None) -> None:
        if keys is not None:
            self.ledger.add(keys)
        self.records += [part for part in records if part.frames.rows]
        self.sums = sums


def _kinds(pairing: Pairing, by_position: bool) -> dict[str, str]:
    a, p = pairing.annotations, pairing.predictions
    columns = {"frame": a.frame_ids, "sequence": a.sequence_ids}
    kinds = {
        what: "integers" if ids.texts is None else "strings"
        for what, ids in columns.items()
        if ids is not None and (len(a) or len(p) or (ids.known is not None and len(ids.known)))
    }
    if by_position and (len(a) or len(p) or "frame" in kinds):
        kinds["frame"] = BY_POSITION
    return kinds
