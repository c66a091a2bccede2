"""A stream's verdicts for mAP, packed batch by batch and joined at the end."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import MOST_ROWS
from boxeval.errors import InputError
from boxeval.metrics.matchers import MatchFlags
from boxeval.metrics.protocols.base import NO_CAP, Protocol
from boxeval.streaming.labels import Label
from boxeval.streaming.records import Records, gather
from boxeval.streaming.seen_frames import FrameKeys

if TYPE_CHECKING:
    from numpy.typing import NDArray

_PART_BITS = 32


def _split(name: str, bits: NDArray[np.uint64]) -> dict[str, NDArray[Any]]:
    """Two halves narrow further than the whole: COCO's 40 settings then take 5 bytes."""
    return {f"{name} low": bits.astype(np.uint32), f"{name} high": bits >> np.uint64(_PART_BITS)}


def _joined(name: str, tables: list[Any], *shape: int) -> NDArray[np.uint64]:
    bits = gather([table[f"{name} high"] for table in tables], np.uint64, *shape)
    bits <<= np.uint64(_PART_BITS)
    start = 0
    for table in tables:
        bits[start : start + table.rows] |= table[f"{name} low"]
        start += table.rows
    return bits


def verdict_columns(
    verdicts: MatchFlags, protocol: Protocol
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The columns to keep for frames, annotations and predictions."""
    annotations: dict[str, Any] = {"class": verdicts.annotation_class}
    predictions: dict[str, Any] = {"class": verdicts.prediction_class, "score": verdicts.score}
    if verdicts.rank is not None:
        largest_cap = max((cap for cap in protocol.caps if cap != NO_CAP), default=0)
        predictions["rank"] = np.minimum(verdicts.rank, largest_cap)
    for number, (judged, counted) in enumerate(zip(verdicts.judged, verdicts.counted, strict=True)):
        annotations |= _split(f"counted {number}", counted)
        name = f"judged {number}"
        predictions |= {name: judged} if protocol.matching == "exact" else _split(name, judged)
    return {}, annotations, predictions


def joined_verdicts(
    records: list[Records], protocol: Protocol, places: dict[Label, int]
) -> MatchFlags:
    truths, guesses = [part.annotations for part in records], [part.predictions for part in records]
    if max(sum(table.rows for table in side) for side in (truths, guesses)) > MOST_ROWS:
        raise InputError(
            f"AP ranks at most {MOST_ROWS:,} boxes; raise min_score, or evaluate in parts"
        )
    # The last entry leaves -1, which is no class, as it is.
    tables = [
        np.array([*(places[label] for label in part.labels), -1], np.int32) for part in records
    ]

    def classes(side: list[Any]) -> NDArray[np.int32]:
        return gather(
            [table[rows["class"]] for table, rows in zip(tables, side, strict=True)], np.int32
        )

    passes = range(len(protocol.passes()))
    return MatchFlags(
        gather([table["score"] for table in guesses], np.float64),
        classes(guesses),
        gather([table["rank"] for table in guesses], np.int32)
        if protocol.max_predictions
        else None,
        [
            gather([table[f"judged {number}"] for table in guesses], np.int16, 2)
            if protocol.matching == "exact"
            else _joined(f"judged {number}", guesses, 2)
            for number in passes
        ],
        classes(truths),
        [_joined(f"counted {number}", truths) for number in passes],
    )


def frame_order(records: list[Records], keys: FrameKeys, threads: int) -> _core.Frames | None:
    """What puts tied scores in the order of their frames; None if the rows are in it already."""
    order = keys.order()
    if (order[1:] > order[:-1]).all():
        return None
    sizes = gather([part.frames["predictions"] for part in records], np.int64)
    place = np.repeat(np.argsort(order), sizes)
    return _core.pair_frames(None, place[:0], 0, None, place, len(place), threads)
