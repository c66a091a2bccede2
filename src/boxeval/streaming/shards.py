"""Cuts a pair of sources into shards that can be read and evaluated apart."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from boxeval.data.arrays import Array
from boxeval.data.boxes import Boxes
from boxeval.data.file_ids import loosely
from boxeval.data.ids import Id
from boxeval.formats._io.reading import by_sequence, chunks_of, parts_of
from boxeval.formats._io.source import Source
from boxeval.support.progress import Report, report_nothing, share_of

# Enough shards to keep a cluster busy, and none so large that losing it costs much.
_WANTED_SHARDS = 64
_LARGEST_SHARD_BYTES = 1 << 28
_LARGEST_SHARD_ROWS = 1 << 25
# Parts that straddle a cut are read twice. Shards grow until that costs at most this factor.
_MOST_REREADING = 2

_FIRST, _LAST = -(2**63), 2**63 - 1


class Span(NamedTuple):
    first: int
    last: int
    rows: int


# The frames that a part holds of each sequence.
Spans: TypeAlias = dict[Id | None, Span]


class Shard(NamedTuple):
    """Parts of both sides, and which of their frames are this shard's.

    Attributes:
        bounds: The first and last frame of each sequence; None for all that the parts hold.
        columns: The id columns that tell one unit from another. Empty if the sides are read whole.
    """

    name: str
    parts: tuple[list[Source], list[Source]]
    columns: tuple[str, ...]
    bounds: dict[Id | None, tuple[int, int]] | None = None

    def chunks(self, side: int, rows: int, report: Report = report_nothing) -> Generator[Boxes]:
        parts = self.parts[side]
        if not parts:
            yield Boxes([])
        for number, part in enumerate(parts):
            chunks = chunks_of(
                part._replace(rows=rows, report=share_of(report, number, len(parts)))
            )
            yield from map(self._own_rows, chunks)

    def _own_rows(self, boxes: Boxes) -> Boxes:
        if self.bounds is None or not len(boxes):
            return boxes
        sequences, sequence_of, frames = _keys(boxes, self.columns)
        limits = np.array([self.bounds.get(key, (_LAST, _FIRST)) for key in sequences], np.int64)
        own = (frames >= limits[:, 0][sequence_of]) & (frames <= limits[:, 1][sequence_of])
        if ids := boxes._ids("frame"):  # Another part may list images that this one does not.
            boxes = boxes._with(frame=replace(ids, complete=False))
        return boxes if own.all() else boxes[own]


def _keys(boxes: Boxes, columns: tuple[str, ...]) -> tuple[list[Id | None], Array, Array]:
    """The sequences, each row's index among them, and its frame; 0 for frames that are names."""
    sequences = boxes._ids("sequence") if "sequence" in columns else None
    frames = boxes._ids("frame") if "frame" in columns else None
    numbers = np.zeros(len(boxes), np.int64) if frames is None or frames.is_text else frames.codes
    if sequences is None:
        return [None], np.zeros(len(boxes), np.int32), numbers
    sequence_of, used = sequences.factorize(1)
    return list(map(loosely, used.tolist())), sequence_of, numbers


def find_spans(part: Source, columns: tuple[str, ...], rows: int) -> Spans:
    spans: Spans = {}
    for boxes in filter(len, chunks_of(part._replace(rows=rows))):
        sequences, sequence_of, frames = _keys(boxes, columns)
        first, last = np.full(len(sequences), _LAST), np.full(len(sequences), _FIRST)
        np.minimum.at(first, sequence_of, frames)
        np.maximum.at(last, sequence_of, frames)
        found = zip(
            sequences, first.tolist(), last.tolist(), np.bincount(sequence_of).tolist(), strict=True
        )
        for key, low, high, count in found:
            before = spans.get(key, Span(low, high, 0))
            spans[key] = Span(min(low, before.first), max(high, before.last), count + before.rows)
    return spans


def whole(sources: Sequence[Source], columns: tuple[str, ...]) -> Shard:
    return Shard(f"{sources[0].path} and {sources[1].path}", ([sources[0]], [sources[1]]), columns)


def by_sequence_files(
    sources: Sequence[Source], firsts: list[Boxes], columns: tuple[str, ...], least_bytes: int
) -> list[Shard] | None:
    """None unless each side has a file for each sequence."""
    a, p = map(by_sequence, sources, firsts)
    if a is None or p is None:
        return None
    names = sorted(a.keys() | p.keys())
    sizes = [sum(side[name].size() for side in (a, p) if name in side) for name in names]
    groups: list[list[str]] = []
    target, filled = (
        min(max(sum(sizes) // _WANTED_SHARDS, least_bytes), _LARGEST_SHARD_BYTES),
        np.inf,
    )
    for name, size in zip(names, sizes, strict=True):
        if filled + size > target:
            groups.append([])
            filled = 0
        groups[-1].append(name)
        filled += size

    def parts(side: dict[str, Source], group: list[str]) -> list[Source]:
        found = [side[name] for name in group if name in side]
        return [first._replace(files=[part.files[0] for part in found]) for first in found[:1]]

    return [
        Shard(
            f"sequence {group[0]!r}" + f" to {group[-1]!r}" * (len(group) > 1),
            (parts(a, group), parts(p, group)),
            columns,
        )
        for group in groups
    ]


def by_frame_ranges(
    sources: Sequence[Source], columns: tuple[str, ...], find: Callable[[list[Source]], list[Spans]]
) -> list[Shard]:
    """Cuts between frames, guided by which frames `find` finds in each file or row group."""
    a_parts, p_parts = map(parts_of, sources)
    parts = a_parts + p_parts
    if len(parts) <= 2:
        return [whole(sources, columns)]
    spans = find(parts)
    sequences = list(dict.fromkeys(chain.from_iterable(spans)))
    index = {key: number for number, key in enumerate(sequences)}
    ranges = sorted(
        (index[key], *span, part) for part, found in enumerate(spans) for key, span in found.items()
    )
    rows = [sum(span.rows for span in found.values()) for found in spans]

    target = min(sum(rows) // _WANTED_SHARDS + 1, _LARGEST_SHARD_ROWS)
    while True:
        cuts, filled = [(0, _FIRST)], 0
        for sequence, first, _, count, _ in ranges:
            if filled >= target and (sequence, first) > cuts[-1]:
                cuts.append((sequence, first))
                filled = 0
            filled += count
        needed: list[set[int]] = [set() for _ in cuts]
        for sequence, first, last, _, part in ranges:
            for shard in range(
                bisect_right(cuts, (sequence, first)) - 1, bisect_right(cuts, (sequence, last))
            ):
                needed[shard].add(part)
        if sum(rows[part] for chosen in needed for part in chosen) <= _MOST_REREADING * sum(rows):
            break
        target *= 2
    if len(cuts) == 1:
        return [whole(sources, columns)]

    shards = []
    for start, end, chosen in zip(
        cuts, [*cuts[1:], (len(sequences) - 1, _LAST + 1)], needed, strict=True
    ):
        bounds = {
            sequences[number]: (
                start[1] if number == start[0] else _FIRST,
                end[1] - 1 if number == end[0] else _LAST,
            )
            for number in range(start[0], end[0] + (end[1] > _FIRST))
        }
        own_a = [parts[part] for part in sorted(chosen) if part < len(a_parts)]
        own = own_a, [parts[part] for part in sorted(chosen) if part >= len(a_parts)]
        frame = "the first frame" if start[1] == _FIRST else f"frame {start[1]}"
        name = f"from {frame}" + f" of sequence {sequences[start[0]]!r}" * ("sequence" in columns)
        shards.append(Shard(name, own, columns, bounds))
    return shards
