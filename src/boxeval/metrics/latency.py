"""Moves predictions to the frames at which a live system would be showing them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.arrays import MOST_ROWS, Array, Floats, Integers, read_only, real_array
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.errors import InputError, require, require_count
from boxeval.pairing.footage import Footage
from boxeval.pairing.lineup import one_box_per_frame
from boxeval.pairing.ordering import in_time_order
from boxeval.pairing.pairs import Keys, Pairing

# Seconds: one number, one for each frame, or either of those by sequence.
Latency: TypeAlias = Any

# Frame numbers that are far apart are times or ids, and would fill the memory with empty frames.
_ALWAYS_TAKEN, _MOST_PER_SEEN = 10_000_000, 100


class Timeline(NamedTuple):
    """Every frame that the detector is given, with or without boxes. Each is called a slot.

    Attributes:
        starts: Sequence k has the slots [starts[k], starts[k + 1]).
        strides: How many frames apart the slots of each sequence are.
        slot_of: The slot of each of the pairing's frames.
        keys: The ids of the frames that can be shown something, and `keyed` their slots.
    """

    footage: Footage
    starts: Integers
    strides: Integers
    slot_of: Integers
    keys: Keys
    keyed: Any

    @classmethod
    def of(cls, pairing: Pairing) -> Timeline:
        keys, timed = pairing.frame_keys, pairing
        index: Any = slice(None)
        if not pairing.is_numbered:
            boxes = one_box_per_frame(pairing)._with_facts(
                **pairing.annotations._metadata._asdict()
            )
            timed = in_time_order(Pairing(boxes, boxes[:0], pairing.threads, with_listed=False))
            index = timed.frame_of.annotations
        footage = Footage.of(timed, numbered=True)
        strides, sequence_of = footage.strides, footage.sequence_of
        first = timed.frame_keys["frame"].codes[footage.starts[:-1]]
        before, span = np.zeros(len(footage)), footage.lengths - 1
        if footage.videos:
            stated = np.array([video[:2] for video in footage.videos], np.float64).T - first
            before, span = np.maximum(-stated[0], 0) // strides, np.maximum(span, stated[1])
        lengths = before + span // strides + 1
        most = min(max(_ALWAYS_TAKEN, _MOST_PER_SEEN * len(sequence_of)), MOST_ROWS)
        if lengths.sum() > most:
            raise InputError(
                f"latency: the frame numbers span {lengths.sum():,.0f} frames, of which "
                f"{len(sequence_of):,} have boxes; the limit is {most:,}. Number them 0, 1, 2, ..."
            )
        starts = np.cumsum([0, *lengths], dtype=np.int64)
        places = footage.offset / strides[sequence_of] + (starts[:-1] + before)[sequence_of]
        slot_of = places.astype(np.int64)[index]
        if not pairing.is_numbered or starts[-1] == len(slot_of):
            return cls(footage, starts, strides, slot_of, keys, slot_of)
        own = np.repeat(np.arange(len(footage)), np.diff(starts))
        slots = np.arange(starts[-1]) - (starts[:-1] + before.astype(np.int64))[own]
        every = {"frame": keys["frame"].with_codes(first[own] + slots * strides[own])}
        every |= {"sequence": footage.sequences.take(own)} if "sequence" in keys else {}
        return cls(footage, starts, strides, slot_of, every, slice(None))


def delayed(pairing: Pairing, latency: Latency, *schedule: Any) -> Pairing:
    """The predictions remember their row numbers. `schedule` is as for `delayed_rows`."""
    numbered = pairing.predictions._with(row=np.arange(len(pairing.predictions), dtype=np.int32))
    whole = pairing if pairing.with_listed else replace(pairing, with_listed=True)
    shown = delayed_rows(whole, numbered, latency, *schedule)
    return replace(pairing, predictions=shown, extra_classes=pairing.classes.codes)


def delayed_rows(
    pairing: Pairing,
    predictions: Boxes,
    latency: Latency,
    fps: float | None,
    workers: int | None,
    backend: str,
) -> Boxes:
    """`predictions` have the rows, frames and sequences of the pairing's."""
    if "frame" not in pairing.annotations._columns or "frame" in pairing.one_sided:
        raise InputError("latency: got boxes without frames, expected video")
    line, threads = Timeline.of(pairing), pairing.threads
    shown = _shown(
        line, latency, fps, 0 if workers is None else require_count("workers", workers), backend
    )
    sizes, order = pairing.frame_rows.predictions
    # The extra last slot stands for no output yet.
    first_row, size = np.zeros((2, len(shown) + 1), np.int64)
    first_row[line.slot_of], size[line.slot_of] = np.cumsum(sizes) - sizes, sizes
    source = shown[line.keyed]
    first_row, size = first_row[source], size[source]
    target = np.concatenate([[0], np.cumsum(size)])
    require(target[-1] <= MOST_ROWS, "latency", latency, f"at most {MOST_ROWS:,} boxes to show")

    def copied(column: Any) -> Any:
        if isinstance(column, Ids):
            return column.with_codes(copied(column.codes))
        rows: Array = np.ascontiguousarray(column if order is None else column.take(order, axis=0))
        width = rows.itemsize * (rows.shape[1] if rows.ndim > 1 else 1)
        copy = _core.latency.copy_runs(rows.view(np.uint8), width, first_row, target, threads)
        return read_only(copy.view(rows.dtype).reshape(-1, *rows.shape[1:]))

    columns = {
        name: column.with_codes(np.repeat(line.keys[name].codes, size))
        if name in line.keys
        else copied(column)
        for name, column in predictions._columns.items()
    }
    boxes = predictions._with(copied(predictions._coordinates), **columns)
    boxes._loans = ()
    return boxes._with_facts(frames_are_settled=True, base_is_open=False)


def _shown(
    line: Timeline, latency: Latency, fps: float | None, workers: int, backend: str
) -> Array:
    """For each slot, the slot whose output is shown, or -1."""
    if (rates := line.footage.fps(fps)) is None and len(line.footage):
        raise InputError("latency: needs the frame rate, which the annotations lack; set fps=...")
    slots_per_second, lengths = (1 if rates is None else rates) / line.strides, np.diff(line.starts)
    if isinstance(latency, Mapping):
        names = line.footage.sequences.tolist()
        if lacking := [name for name in names if name not in latency]:
            raise InputError(
                f"latency: got none for sequence {lacking[0]!r}, expected one for each"
            )
        own = (
            np.broadcast_to(_seconds(f"latency of {name!r}", latency[name], length), length)
            for name, length in zip(names, lengths.tolist(), strict=True)
        )
        seconds = np.concatenate([np.empty(0), *own])
    else:
        seconds = _seconds("latency", latency, int(line.starts[-1]))
    if backend == "native":
        return _core.latency.shown_frames(
            line.starts, seconds, seconds.ndim > 0, slots_per_second, workers, 0
        )

    from boxeval.reference.latency import shown_frames

    every = np.broadcast_to(seconds, line.starts[-1]).tolist()
    return np.array(
        shown_frames(line.starts.tolist(), every, slots_per_second.tolist(), workers), np.int32
    )


def _seconds(name: str, given: Any, frames: int) -> Floats:
    seconds = np.asarray(real_array(name, given), np.float64)
    if seconds.shape not in ((), (frames,)):
        raise InputError(
            f"{name}: got shape {seconds.shape}, expected one number, or one for each of the "
            f"{frames:,} frames"
        )
    if not (is_time := (seconds >= 0) & (seconds < np.inf)).all():
        place = f"{name}, frame {is_time.argmin()}" if seconds.ndim else name
        require(False, place, seconds.item(is_time.argmin()), "a time in seconds, zero or more")
    return seconds
