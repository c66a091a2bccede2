"""Cuts a pair of sources into shards that can be read and evaluated apart."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from boxeval import _core, formats
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id
from boxeval.formats import Source
from boxeval.support.progress import Report, report_nothing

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


@dataclass(frozen=True)
class Shard:
    """Parts of both sides, and which of their frames are this shard's.

    Attributes:
        bounds: The first and last frame of each sequence; None for all that the parts hold.
        by_sequence: Whether both sides have sequences.
    """

    name: str
    parts: tuple[list[Source], list[Source]]
    by_sequence: bool
    bounds: dict[Id | None, tuple[int, int]] | None = field(default=None)

    def chunks(self, side: int, rows: int, report: Report = report_nothing) -> Generator[Boxes]:
        parts = self.parts[side]
        if not parts:
            yield Boxes([])
        for number, part in enumerate(parts):

            def report_part(share: float, before: int = number) -> None:
                report((before + share) / len(parts))

            yield from map(self._own_rows, formats.read_chunks(part, rows=rows, report=report_part))

    def _own_rows(self, boxes: Boxes) -> Boxes:
        if self.bounds is None or not len(boxes):
            return boxes
        sequences, sequence_of, frames = _keys(boxes, self.by_sequence)
        limits = np.array([self.bounds.get(key, (_LAST, _FIRST)) for key in sequences], np.int64)
        own = (frames >= limits[:, 0][sequence_of]) & (frames <= limits[:, 1][sequence_of])
        if boxes.frame_ids is not None:  # Another part may list images that this one does not.
            boxes = boxes.replaced(frame_ids=replace(boxes.frame_ids, complete=False))
        return boxes if own.all() else boxes[own]


def _keys(boxes: Boxes, by_sequence: bool) -> tuple[list[Id | None], np.ndarray, np.ndarray]:
    """The sequences, each row's place among them, and its frame; 0 for frames that are names."""
    ids = boxes.frame_ids
    frames = np.zeros(len(boxes), np.int64) if ids is None or ids.texts is not None else ids.values
    if not by_sequence or boxes.sequence_ids is None:
        return [None], np.zeros(len(boxes), np.int32), frames
    values = boxes.sequence_ids.values
    distinct = _core.unique(values, 1)
    return (
        boxes.sequence_ids.decode(distinct).tolist(),
        _core.positions(values, distinct, 1),
        frames,
    )


def find_spans(part: Source, by_sequence: bool, rows: int) -> Spans:
    spans: Spans = {}
    for boxes in filter(len, formats.read_chunks(part, rows=rows)):
        sequences, sequence_of, frames = _keys(boxes, by_sequence)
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


def whole(sources: tuple[Source, Source], by_sequence: bool) -> Shard:
    return Shard(
        f"{sources[0].path} and {sources[1].path}", ([sources[0]], [sources[1]]), by_sequence
    )


def by_sequence_files(sources: tuple[Source, Source]) -> list[Shard] | None:
    """None unless each side has a file for each sequence."""
    a, p = map(formats.sequences, sources)
    if a is None or p is None:
        return None
    names = sorted(a.keys() | p.keys())
    sizes = [sum(side[name].size() for side in (a, p) if name in side) for name in names]
    groups: list[list[str]] = []
    target, filled = min(sum(sizes) / _WANTED_SHARDS, _LARGEST_SHARD_BYTES), np.inf
    for name, size in zip(names, sizes, strict=True):
        if filled + size > target:
            groups.append([])
            filled = 0
        groups[-1].append(name)
        filled += size

    def parts(side: dict[str, Source], group: list[str]) -> list[Source]:
        found = [side[name] for name in group if name in side]
        return (
            [replace(found[0], files=[file for part in found for file in part.files])]
            if found
            else []
        )

    return [
        Shard(
            f"sequence {group[0]!r}" + f" to {group[-1]!r}" * (len(group) > 1),
            (parts(a, group), parts(p, group)),
            True,
        )
        for group in groups
    ]


def by_frame_ranges(
    sources: tuple[Source, Source], by_sequence: bool, survey: Callable[[list[Source]], list[Spans]]
) -> list[Shard]:
    """Cuts between frames, guided by which frames `survey` finds in each file or row group."""
    a_parts, p_parts = map(formats.parts, sources)
    parts = a_parts + p_parts
    if len(parts) <= 2:
        return [whole(sources, by_sequence)]
    spans = survey(parts)
    sequences = list(dict.fromkeys(chain.from_iterable(spans)))
    place = {key: number for number, key in enumerate(sequences)}
    pieces = sorted(
        (place[key], *span, part) for part, found in enumerate(spans) for key, span in found.items()
    )
    rows = [sum(span.rows for span in found.values()) for found in spans]

    target = min(sum(rows) // _WANTED_SHARDS + 1, _LARGEST_SHARD_ROWS)
    while True:
        cuts, filled = [(0, _FIRST)], 0
        for sequence, first, _, count, _ in pieces:
            if filled >= target and (sequence, first) > cuts[-1]:
                cuts.append((sequence, first))
                filled = 0
            filled += count
        needed: list[set[int]] = [set() for _ in cuts]
        for sequence, first, last, _, part in pieces:
            for shard in range(
                bisect_right(cuts, (sequence, first)) - 1, bisect_right(cuts, (sequence, last))
            ):
                needed[shard].add(part)
        if sum(rows[part] for chosen in needed for part in chosen) <= _MOST_REREADING * sum(rows):
            break
        target *= 2
    if len(cuts) == 1:
        return [whole(sources, by_sequence)]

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
        own = (
            [parts[part] for part in sorted(chosen) if part < len(a_parts)],
            [parts[part] for part in sorted(chosen) if part >= len(a_parts)],
        )
        frame = "the first frame" if start[1] == _FIRST else f"frame {start[1]}"
        name = f"from {frame}" + f" of sequence {sequences[start[0]]!r}" * by_sequence
        shards.append(Shard(name, own, by_sequence, bounds))
    return shards
