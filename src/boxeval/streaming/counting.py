"""A stream's counts: running totals, and per-box records where frames may yet be repeated."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Flags, Integers, Positions
from boxeval.data.ids import Id, Ids, id_column
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.matches import Matches, count_groups
from boxeval.metrics.tables import Columns, key_columns
from boxeval.streaming.labels import Label, LabelVocabulary, numbered
from boxeval.streaming.records import Records, gather
from boxeval.streaming.seen_frames import FrameKeys

if TYPE_CHECKING:
    from numpy.typing import NDArray

# TP, FP and FN by label or by sequence.
Counts = dict[Any, tuple[int, ...]]

_HALF = 32


def _by_key(keys: list[Any], columns: CountColumns) -> Counts:
    return dict(zip(keys, zip(*(column.tolist() for column in columns), strict=True), strict=True))


def _added(first: Counts, second: Counts, sign: int) -> Counts:
    return first | {
        key: tuple(a + sign * b for a, b in zip(first.get(key, (0, 0, 0)), counts, strict=True))
        for key, counts in second.items()
    }


@dataclass(frozen=True)
class Totals:
    by_class: Counts = field(default_factory=dict)
    by_sequence: Counts = field(default_factory=dict)
    iou_sum: int = 0

    @classmethod
    def of(cls, outcomes: Matches, labels: list[Label]) -> Totals:
        ids = outcomes.pairing.annotations.sequence_ids
        values, counts = outcomes.sequence_counts()
        sequences = [None] if ids is None else ids.decode(values).tolist()
        return cls(
            _by_key(labels, outcomes.class_counts()), _by_key(sequences, counts), outcomes.iou_sum
        )

    @classmethod
    def of_records(cls, records: Records, keys: FrameKeys) -> Totals:
        classes = (side["class"] for side in (records.annotations, records.predictions))
        sequences = (
            keys.sequence[records.frame_of(side)] for side in ("annotations", "predictions")
        )
        high, low = (
            int(records.frames[name].sum(dtype=np.uint64)) for name in ("iou_high", "iou_low")
        )
        return cls(
            _by_key(records.labels, _count(records, len(records.labels), *classes)),
            _by_key(keys.sequences, _count(records, len(keys.sequences), *sequences)),
            (high << _HALF) + low,
        )

    def plus(self, other: Totals, sign: int = 1) -> Totals:
        return Totals(
            _added(self.by_class, other.by_class, sign),
            _added(self.by_sequence, other.by_sequence, sign),
            self.iou_sum + sign * other.iou_sum,
        )


def _count(records: Records, groups: int, *of_rows: NDArray[Any]) -> CountColumns:
    of_annotation, of_prediction = (gather([rows], np.int32) for rows in of_rows)
    outcome, flagged = (
        gather([records.predictions["outcome"]], np.int32),
        gather([records.annotations["flagged"]], np.bool_),
    )
    return count_groups(outcome, of_prediction, flagged, of_annotation, groups, 1)


def count_columns(
    outcomes: Matches, frame_of: Positions, kept: Flags, keep_matches: bool
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The columns to keep for frames, annotations and predictions.

    `frame_of` is each prediction's frame, and `kept` says which frames have records.
    """
    pairing = outcomes.pairing
    high, low = _core.batches.iou_sums(outcomes.iou, frame_of, len(kept)).T
    predictions = {
        "class": pairing.class_of(pairing.predictions),
        "outcome": np.minimum(outcomes.matched_annotation, 0),
    }
    if keep_matches:
        predictions |= {
            "matched_annotation": outcomes.matched_annotation,
            "row": np.arange(len(frame_of)),
            "iou": outcomes.iou,
        }
        if pairing.predictions.score is not None:
            predictions["score"] = pairing.predictions.score
    return (
        {"iou_high": high[kept], "iou_low": low[kept]},
        {
            "class": pairing.class_of(pairing.annotations),
            "flagged": pairing.flagged().view(np.uint8),
        },
        predictions,
    )


@dataclass(frozen=True, eq=False)
class StreamedCounts:
    """The `Breakdown` of a stream. `keys` lists the frames of `records`, in order."""

    totals: Totals
    book: LabelVocabulary
    records: list[Records]
    keys: FrameKeys | None
    listed: frozenset[Id]
    keep_per_frame: bool
    keep_matches: bool

    @property
    def tp(self) -> int:
        return sum(counts[0] for counts in self.totals.by_class.values())

    @property
    def fp(self) -> int:
        return sum(counts[1] for counts in self.totals.by_class.values())

    @property
    def fn(self) -> int:
        return sum(counts[2] for counts in self.totals.by_class.values())

    @property
    def iou_sum(self) -> int:
        return self.totals.iou_sum

    def per_class(self) -> Columns:
        classes, places = self.book.classes()
        return _figures("label", classes.ids, classes.values, places, self.totals.by_class)

    def per_sequence(self) -> Columns:
        counts = self.totals.by_sequence
        ids, places = numbered(
            "sequence", [key for key in counts if key is not None or any(counts[key])]
        )
        return _figures(
            "sequence", ids, np.zeros(1, np.int64) if ids is None else ids.values, places, counts
        )

    def per_frame(self) -> Columns | None:
        keys = self.keys
        if keys is None or not self.keep_per_frame:
            return None
        parts = [
            _count(
                part, part.frames.rows, part.frame_of("annotations"), part.frame_of("predictions")
            )
            for part in self.records
        ]
        counts = [gather([part[kind] for part in parts], np.int64) for kind in range(3)]
        if self.listed and keys.sequence_ids() is None:
            met = keys.frame.decode().tolist()
            frames = [*met, *self.listed.difference(met)]
            keys = FrameKeys(
                [None],
                np.zeros(len(frames), np.int32),
                id_column("frame", frames, len(frames)),
                keys.digest,
            )
            counts = [np.pad(column, (0, len(frames) - len(met))) for column in counts]
        order = keys.order()
        return (
            _frame_columns(keys, order)
            | CountColumns(*(column[order] for column in counts)).figures()
        )

    def matches(self) -> Columns | None:
        if self.keys is None or not self.keep_matches:
            return None
        classes, places = self.book.classes()
        parts: dict[str, list[Any]] = {
            name: []
            for name in ("frame", "label", "annotation_row", "prediction_row", "iou", "score")
        }
        frames = 0
        for part in self.records:
            rows, hit = part.predictions, part.predictions["outcome"] == 0
            of_frame = part.frame_of("predictions")[hit]
            parts["frame"].append(of_frame.astype(np.int64) + frames)
            parts["label"].append(
                np.array([places[label] for label in part.labels], np.int64)[rows["class"][hit]]
            )
            parts["annotation_row"].append(
                rows["matched_annotation"][hit].astype(np.int64) + part.rows_before[0]
            )
            parts["prediction_row"].append(rows["row"][hit].astype(np.int64) + part.rows_before[1])
            parts["iou"].append(rows["iou"][hit])
            parts["score"].append(
                rows["score"][hit] if "score" in rows.packed else np.full(len(of_frame), np.nan)
            )
            frames += part.frames.rows
        order = np.argsort(gather(parts["annotation_row"], np.int64))
        found = {
            name: gather(columns, np.float64 if name in ("iou", "score") else np.int64)[order]
            for name, columns in parts.items()
        }
        label = classes.values[found.pop("label")]
        if not any(
            "score" in part.predictions.packed and part.predictions.rows for part in self.records
        ):
            del found["score"]
        return (
            _frame_columns(self.keys, found.pop("frame"))
            | ({} if classes.ids is None else {"label": Ids(label, classes.ids.texts)})
            | found
        )


def _frame_columns(keys: FrameKeys, places: Integers) -> Columns:
    sequence = keys.sequence_ids()
    return ({} if sequence is None else {"sequence": sequence.take(places)}) | {
        "frame": keys.frame.take(places)
    }


def _figures(
    name: str, ids: Ids | None, values: Integers, places: dict[Any, int], counts: Counts
) -> Columns:
    table = np.zeros((3, len(values)), np.int64)
    for key, row in counts.items():
        table[:, places[key]] += row
    return key_columns(name, ids, values) | CountColumns(*table).figures()
