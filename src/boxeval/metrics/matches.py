"""What became of each box under one matching rule."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Flags, Floats, Integers, Positions
from boxeval.data.ids import Ids
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.settings import Settings
from boxeval.metrics.tables import Columns, key_columns
from boxeval.pairing.pairs import Pairing

IOU_UNIT = 1 << _core.IOU_FRACTION_BITS


@dataclass(frozen=True, eq=False)
class Matches:
    """Per-box results, by input row. Everything else is worked out on first use.

    Attributes:
        matched_annotation: For each prediction, its annotation's row; or -1 for a false
            positive, -2 if a
            flagged annotation excuses it, -3 if `min_score` or `region` dropped it.
        iou_sum: Over the true positives, as a whole number of 1 / IOU_UNIT, which adds up exactly.
    """

    pairing: Pairing
    matched_annotation: Positions
    tp: int
    fp: int
    fn: int
    iou_sum: int

    @property
    def true_positive(self) -> Flags:
        return self.matched_annotation >= 0

    @property
    def false_positive(self) -> Flags:
        return np.equal(self.matched_annotation, _core.FALSE_POSITIVE)

    @cached_property
    def matched_prediction(self) -> Positions:
        """For each annotation, its prediction's row or -1."""
        rows = np.flatnonzero(self.true_positive)
        found = np.full(len(self.pairing.annotations), -1, np.int32)
        found[self.matched_annotation[rows]] = rows
        return found

    @cached_property
    def missed(self) -> Flags:
        return (self.matched_prediction < 0) & ~self.pairing.flagged()

    @cached_property
    def iou(self) -> Floats:
        """For each prediction, its IoU with its matched_annotation or 0."""
        return _core.matched_ious(
            *self.pairing.sides(), self.matched_annotation, self.pairing.threads
        )

    def count_by(
        self, of_annotation: Positions, of_prediction: Positions, groups: int
    ) -> CountColumns:
        """The counts of groups that never part a matched pair, given each row's group."""
        flagged, threads = self.pairing.flagged(), self.pairing.threads
        return count_groups(
            self.matched_annotation, of_prediction, flagged, of_annotation, groups, threads
        )

    def class_counts(self) -> CountColumns:
        """In the order of `pairing.classes`."""
        return self._count_by_id("label_ids", self.pairing.classes)

    @cached_property
    def frame_counts(self) -> CountColumns:
        """In the order of `pairing.frame_index`."""
        index = self.pairing.frame_index
        return self.count_by(index.of_annotation, index.of_prediction, len(index.frame))

    def sequence_counts(self) -> tuple[Integers, CountColumns]:
        pairing = self.pairing
        values = np.zeros(1, np.int64)
        if pairing.annotations.sequence_ids is not None:
            values = _core.unique(pairing.frames.sequence, pairing.threads)
        return values, self._count_by_id("sequence_ids", values)

    def _count_by_id(self, column: str, values: Integers) -> CountColumns:
        if len(values) == 1:
            return CountColumns(*np.array([[self.tp], [self.fp], [self.fn]]))
        pairing = self.pairing
        of_annotation, of_prediction = (
            _core.positions(getattr(side, column).values, values, pairing.threads)
            for side in (pairing.annotations, pairing.predictions)
        )
        return self.count_by(of_annotation, of_prediction, len(values))

    def per_class(self) -> Columns:
        return (
            key_columns("label", self.pairing.class_ids, self.pairing.classes)
            | self.class_counts().figures()
        )

    def per_sequence(self) -> Columns:
        values, counts = self.sequence_counts()
        return (
            key_columns("sequence", self.pairing.annotations.sequence_ids, values)
            | counts.figures()
        )

    def per_frame(self) -> Columns:
        return frame_columns(self.pairing, slice(None)) | self.frame_counts.figures()

    def matches(self) -> Columns:
        boxes, score = self.pairing.annotations, self.pairing.predictions.score
        annotation_rows = np.flatnonzero(self.matched_prediction >= 0)
        prediction_rows = self.matched_prediction[annotation_rows].astype(np.int64)
        ids = {"sequence": boxes.sequence_ids, "frame": boxes.frame_ids, "label": boxes.label_ids}
        return {
            **{
                name: Ids(column.values[annotation_rows], column.texts)
                for name, column in ids.items()
                if column is not None
            },
            "annotation_row": annotation_rows,
            "prediction_row": prediction_rows,
            "iou": self.iou[prediction_rows],
            **({} if score is None else {"score": score[prediction_rows].astype(np.float64)}),
        }


def frame_columns(pairing: Pairing, places: Any, name: str = "frame") -> Columns:
    """The sequence and frame ids at these places of `pairing.frame_index`."""
    index, boxes = pairing.frame_index, pairing.annotations
    columns = key_columns(name, boxes.frame_ids, index.frame[places])
    if index.sequence is None:
        return columns
    return key_columns("sequence", boxes.sequence_ids, index.sequence[places]) | columns


def count_groups(
    matched_annotation: Positions,
    of_prediction: Positions,
    flagged: Flags,
    of_annotation: Positions,
    groups: int,
    threads: int,
) -> CountColumns:
    tp, fp, counted = _core.count_groups(
        matched_annotation, of_prediction, flagged, of_annotation, groups, threads
    )
    return CountColumns(tp, fp, counted - tp)


def find_matches(pairing: Pairing, settings: Settings) -> Matches:
    """Matches every frame."""
    if settings.rule == "greedy":
        pairing.scores("rule='greedy'")
    dropped = pairing.dropped(settings)
    if settings.backend != "native":
        return _find_by_reference(pairing, settings, dropped)
    annotations, predictions = pairing.sides(scored=settings.rule == "greedy")
    found = _core.match_frames(
        pairing.frames,
        annotations,
        predictions._replace(dropped=dropped),
        settings.rule,
        settings.min_iou,
        pairing.threads,
    )
    return Matches(pairing, *found)


def _find_by_reference(pairing: Pairing, settings: Settings, dropped: Flags | None) -> Matches:
    from boxeval import reference

    backend = reference.backend_named(settings.backend)
    matched_annotation = np.full(len(pairing.predictions), _core.FILTERED, np.int32)
    iou = np.zeros(len(matched_annotation))
    tp = fp = fn = iou_sum = 0
    for truths, predictions in reference.group_boxes(
        pairing.annotations, pairing.predictions
    ).values():
        kept = [box for box in predictions if dropped is None or not dropped[box.row]]
        result = reference.judge_boxes(truths, kept, settings.rule, settings.min_iou, backend)
        matched_annotation[[box.row for box in kept]] = _core.IGNORED
        matched_annotation[[box.row for box in result.false_positives]] = _core.FALSE_POSITIVE
        for annotation, prediction, overlap in result.pairs:
            matched_annotation[prediction.row], iou[prediction.row] = annotation.row, overlap
            iou_sum += int(overlap * IOU_UNIT)
        tp, fp, fn = (
            tp + len(result.pairs),
            fp + len(result.false_positives),
            fn + len(result.misses),
        )
    outcomes = Matches(pairing, matched_annotation, tp, fp, fn, iou_sum)
    vars(outcomes)["iou"] = iou
    return outcomes
