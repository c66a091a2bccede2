"""Which footage each side covers: what is refused without a `scope`, and what a `scope` keeps."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Flags, Integers
from boxeval.data.ids import Ids, concatenate_ids
from boxeval.data.metadata import Metadata, Video
from boxeval.data.schema import ROLES
from boxeval.errors import InputError, preview
from boxeval.pairing.join import digests, join
from boxeval.pairing.pairs import BySide, Keys, Pairing

Scope: TypeAlias = Literal["all", "annotated", "shared"]
SCOPES = ("all", "annotated", "shared")
ANNOTATED_REMEDY = (
    "Set scope='annotated' to score only what is annotated, or scope='all' to count the other "
    "predictions as false"
)
FIRST, LAST, FRAMES, STEP = range(4)
_MAY_BE_EMPTY = 2
# Annotations count as being at a stride if chance gives one less often than this.
_STRIDE_BY_CHANCE = 1e-4


class Coverage(NamedTuple):
    """One row per sequence that a side has or lists.

    Attributes:
        spans: N × 2 × 4. For each side, the first and last frame that has boxes, how many have,
            and the greatest common divisor of their distances.
        listed: N × 2. 1 if the side lists the sequence, as a folder does by having its file, and
            `_MAY_BE_EMPTY` unless that file is known to have had rows.
        videos: What the annotations state about their videos.
    """

    sequences: Ids
    spans: Integers
    listed: Array
    videos: Mapping[str | None, Video]

    @classmethod
    def of(cls, pairing: Pairing) -> Coverage:
        codes, spans = _core.checks.find_spans(pairing.frames)
        videos = pairing.annotations._metadata.videos
        sides = pairing.each(lambda side: side._columns.get("sequence"))
        lists = {k: ids for k, ids in enumerate(sides) if ids and ids.listed is not None}
        if lists:
            listings = [ids.listed for ids in lists.values()]
            every = _core.unique(np.concatenate([codes, *listings]), 1)
            spans, with_boxes = np.zeros((len(every), 2, 4), np.int64), spans
            spans[every.searchsorted(codes)], codes = with_boxes, every
        listed = np.zeros((len(codes), 2), np.int8)
        for side, ids in lists.items():
            had_rows = np.array(ids.details.get("has_rows", False), np.bool_)
            listed[codes.searchsorted(ids.listed), side] = _MAY_BE_EMPTY - had_rows
        return cls(Ids(codes, pairing.ids("sequence", codes).categories), spans, listed, videos)

    @classmethod
    def total(cls, parts: Sequence[Coverage]) -> Coverage:
        """A batch without sequences can only be of the one sequence that the others name."""
        named = [part for part in parts if not part.sequences.is_absent and len(part.spans)]
        parts = named or parts
        ids = [Ids(part.sequences.codes, part.sequences.categories) for part in parts]
        group, sequences = concatenate_ids("sequence", ids).factorize(1)
        spans = np.concatenate([part.spans for part in parts])
        table = np.zeros((len(sequences.codes), 2, 4), np.int64)
        listed = np.zeros((len(table), 2), np.int8)
        np.maximum.at(listed, group, np.concatenate([part.listed for part in parts]))
        for side in (0, 1):
            has_boxes = spans[:, side, FRAMES] > 0
            own, into = group[has_boxes], table[:, side].T
            first, last, frames, step = spans[has_boxes, side].T
            into[FIRST, own], into[LAST, own] = first, last
            np.minimum.at(into[FIRST], own, first)
            np.maximum.at(into[LAST], own, last)
            np.add.at(into[FRAMES], own, frames)
            np.gcd.at(into[STEP], own, np.gcd(step, first - into[FIRST, own]))
        videos = {id(part.videos): part.videos for part in parts}.values()
        return cls(sequences, table, listed, {k: v for each in videos for k, v in each.items()})

    def shared_spans(self) -> Integers:
        """The spans of the sequences in which both sides have boxes."""
        return self.spans[self.spans[:, :, FRAMES].all(axis=1)]

    def having_boxes(self, side: int) -> list[Any]:
        return self.sequences.take(self.spans[:, side, FRAMES] > 0).tolist()

    def names(self) -> dict[int, Any]:
        """The sequences' ids by their digests."""
        return dict(zip(digests(self.sequences).tolist(), self.sequences.tolist(), strict=True))

    def stated(self) -> Integers:
        """3 × N: each video's first frame, last frame and step. The step is 0 where it is not
        stated, and -1 where nothing is."""
        if not self.videos:
            return np.full((3, len(self.spans)), -1)
        videos = map(Metadata(videos=self.videos).video, self.sequences.tolist())
        rows = [(v.first, v.last, v.step or 0) if v else (-1, -1, -1) for v in videos]
        return np.array(rows, np.int64).reshape(-1, 3).T

    def where(self, row: Any) -> str:
        return "" if self.sequences.is_absent else f" of sequence {self.sequences.at(row)!r}"


def missing_files(coverage: Coverage, side: int) -> Iterator[InputError]:
    """For a side that is a folder with a file for each sequence."""
    lacking = (coverage.listed[:, side] == 0) & (coverage.spans[:, 1 - side, FRAMES] > 0)
    if lacking.any() and not coverage.sequences.is_absent:
        yield InputError(
            f"the {ROLES[side]} have no file for {lacking.sum():,} of the {len(lacking):,} "
            f"sequences: {preview(coverage.sequences.take(lacking).tolist())}. Set scope='shared' "
            f"to score only those that both sides have, or scope='all' to count the others as "
            f"{'missed' if side else 'false'}"
        )


def frames_not_annotated(coverage: Coverage) -> Iterator[InputError]:
    """Predictions outside a video's stated frames, or between annotations at a stride."""
    (a, p), (first, last, step) = coverage.spans.transpose(1, 2, 0), coverage.stated()
    has_both = (a[FRAMES] > 0) & (p[FRAMES] > 0)
    if coverage.videos:
        is_trusted = has_both & (step >= 0) & (a[FIRST] >= first) & (a[LAST] <= last)
        is_outside = (p[FIRST] < first) | (p[LAST] > last + np.maximum(step, 1) - 1)
        by_position = (step > 1) & (p[LAST] <= (last - first) // np.maximum(step, 1) + 1)
        by_position &= a[LAST] > 2 * p[LAST]
        for row in np.flatnonzero(is_trusted & (is_outside | by_position))[:1]:
            every = f" in steps of {step[row]}" if step[row] > 1 else ""
            yield InputError(
                f"the predictions have frames {p[FIRST, row]} to {p[LAST, row]}"
                f"{coverage.where(row)}, but the annotations are for frames {first[row]} to "
                f"{last[row]}{every}. Number them alike (see frame_offset). {ANNOTATED_REMEDY}"
            )
    rows = np.flatnonzero(has_both & (a[STEP] > 1) & (step < 1))
    if not len(rows):
        return
    a, p = a[:, rows].astype(np.float64), p[:, rows].astype(np.float64)
    steps = (a[LAST] - a[FIRST]) / a[STEP]
    # With boxes on a random share of frames, each further frame fits the stride by this chance.
    odds = np.where(a[FRAMES] > steps, np.e * (a[STEP] - 0.5), a[STEP])
    surprise = np.minimum(a[FRAMES] - 1, steps) * np.log(odds)
    is_dense = (
        (p[STEP] == 1) & (p[FRAMES] > 0.75 * (p[LAST] - p[FIRST])) & (p[FRAMES] > 1.5 * steps)
    )
    is_usual = is_dense & (a[STEP] == np.median(a[STEP]))
    evidence = surprise[is_usual].sum() if 2 * is_usual.sum() > has_both.sum() else 0.0
    evidence = max(evidence, surprise[is_dense].max(initial=0) - np.log(has_both.sum()))
    if evidence > -np.log(_STRIDE_BY_CHANCE):
        best = (surprise * is_dense).argmax()
        yield InputError(
            f"only one frame in {a[STEP, best]:.0f}{coverage.where(rows[best])} is annotated, but "
            f"the frames between have predictions. {ANNOTATED_REMEDY}"
        )


def mentioned_frames(pairing: Pairing) -> BySide[Flags]:
    """For each of `frame_keys`: the annotations have or list it; the predictions have an entry."""
    keys = pairing.frame_keys

    def is_listed(side: int) -> Flags:
        boxes = (pairing.annotations, pairing.predictions)[side]
        entries = boxes._metadata.entry_ids
        if "sequence" in keys and entries[0] and entries[1]:
            return _has_entry(keys, frame=entries[0], sequence=entries[1])
        # A listing of frames does not say in which sequences they are.
        is_open = side == 1 or "sequence" in keys
        if (ids := boxes._ids("frame")) and (boxes._metadata.frames_are_entries or not is_open):
            return ids.listing_index(keys["frame"].codes) >= 0
        return np.full(pairing.frame_count, side == 1)

    return BySide((pairing.frame_rows.annotations[0] > 0) | is_listed(0), is_listed(1))


def _has_entry(keys: Keys, **entries: Ids) -> Flags:
    """For each of these frames, whether a list has an entry with its frame id and sequence."""
    count, cell = len(keys["frame"].codes), np.zeros(1, np.int64)
    for name, ids in entries.items():
        both = join(name, keys[name], ids, from_text=True)
        index = Ids(np.concatenate([each.codes for each in both])).factorize(1)[0]
        cell = cell * len(index) + index
    return np.isin(cell[:count], cell[count:])


def frames_in_scope(
    scope: str, coverage: Coverage | None, keys: Keys, mentioned: Sequence[Flags], facts: Set[str]
) -> Flags:
    """Which of these frames "annotated" or "shared" keeps. `coverage` is that of all the data."""
    frame, kept = keys["frame"].codes, mentioned[0].copy()
    if coverage is None or not len(coverage.spans):
        return kept
    row: Any = np.zeros(len(frame), np.int32)
    if "sequence" in keys and not coverage.sequences.is_absent:
        every = concatenate_ids("sequence", [coverage.sequences, keys["sequence"]]).codes
        row = _core.positions(every[len(coverage.spans) :], every[: len(coverage.spans)], 0)
    (a, p), (first, last, step) = coverage.spans.transpose(1, 2, 0), coverage.stated()
    is_empty_file = (coverage.listed == _MAY_BE_EMPTY) & (coverage.spans[:, :, FRAMES] == 0)
    kept |= is_empty_file[row, 0] & (step < 1)[row]

    def within(first: Integers, last: Integers) -> Flags:
        inside: Flags = (frame >= first[row]) & (frame <= last[row])
        return inside

    if coverage.videos:
        on_step = (frame - first[row]) % np.maximum(step, 1)[row] == 0
        kept |= (step > 0)[row] & on_step & within(first, last)
        # A video of known length that has boxes on most frames has no objects on the others.
        is_dense = (step == 0) & (a[STEP] == 1) & (2 * a[FRAMES] > a[LAST] - a[FIRST])
        kept |= is_dense[row] & within(a[FIRST], a[LAST])
    if scope == "shared":
        has_sequence = (p[FRAMES] > 0) | is_empty_file[:, 1] | coverage.sequences.is_absent
        kept &= has_sequence[row] & mentioned[1]
        if "is_video" in facts and "lists_predicted_frames" not in facts:
            kept &= (p[FRAMES] == 0)[row] | within(p[FIRST], p[LAST])
    return kept
