"""Turns what users pass as annotations and predictions into `Boxes`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeAlias, TypeVar

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Indices, group_of
from boxeval.data.boxes import Boxes, Side
from boxeval.data.file_ids import image_ids, image_stem, loosely
from boxeval.data.frames import (
    EntryIds,
    FrameColumns,
    ListOptions,
    entry_ids,
    first_entries,
    from_frames,
    says_more,
)
from boxeval.data.ids import Id, Ids
from boxeval.data.schema import ROLES
from boxeval.errors import InputError
from boxeval.pairing.join import digests
from boxeval.pairing.listings import frames_by_position, unequal_lengths

# `Boxes`, or a list with one entry per frame, as `Boxes.from_frames` takes it.
BoxesLike: TypeAlias = Boxes | Sequence[Any]
# The image ids and the sequences of some entries, each None if they have none.
IdLists: TypeAlias = tuple[list[Id] | None, list[Id] | None]

# Spreads track ids over 64 bits, so that they do not cancel labels.
_ODD_FACTOR = 0x2545F4914F6CDD1D

T = TypeVar("T", IdLists, EntryIds)


def as_boxes(annotations: BoxesLike, predictions: BoxesLike, options: ListOptions) -> list[Boxes]:
    if isinstance(annotations, Boxes) and isinstance(predictions, Boxes):
        return _with_lent_ids([annotations, predictions])
    given = dict(zip(ROLES, (annotations, predictions), strict=True))
    for name, side in given.items():
        if not isinstance(side, Boxes | list | tuple):
            raise InputError(
                f"{name}: got {type(side).__name__}, expected Boxes or a list with one entry per "
                "frame; see Boxes, Boxes.from_table and read"
            )
    if fit_a_batch(annotations, predictions):
        batch = Batch(options)
        batch.add(annotations, predictions)
        return batch.to_boxes()
    sides = [s if isinstance(s, Boxes) else from_frames(s, options, n) for n, s in given.items()]
    return _with_lent_ids(sides)


def fit_a_batch(annotations: BoxesLike, predictions: BoxesLike) -> bool:
    is_built = isinstance(annotations, Boxes) or isinstance(predictions, Boxes)
    return not (is_built or says_more(annotations) or says_more(predictions))


def _known_by_paths(boxes: Boxes, other: Boxes) -> Boxes:
    """A list without ids takes its entries' paths for them, if the other side knows those."""
    frames, theirs = boxes._ids("frame"), other._ids("frame")
    if not boxes._metadata.frames_are_positions or frames is None or frames.names is None:
        return boxes
    paths = list(frames.names)
    stems, sizes = list(map(image_stem, paths)), frames.details.get("sizes")
    ids = image_ids("the list", np.arange(len(paths)), paths, stems, sizes)
    if theirs is None:
        is_known = False
    elif (names := theirs.names or theirs.categories) is not None:
        is_list = other._metadata.frames_are_entries
        is_known = not (is_list and set(map(loosely, paths)).isdisjoint(map(loosely, names)))
    else:
        ours, used = set(ids.tolist()), set(theirs.unique().tolist())
        is_known = not other._metadata.frames_are_positions and (ours <= used or used <= ours)
    if not is_known:
        return boxes._with(frame=frames.with_details(names=None))
    return boxes._with(frame=ids.take(frames.codes))._with_facts(
        frames_are_positions=False, entry_ids=(ids, None)
    )


def _with_lent_ids(sides: list[Boxes]) -> list[Boxes]:
    if not (sides[0]._metadata.frames_are_entries or sides[1]._metadata.frames_are_entries):
        return sides
    sides = [_known_by_paths(*sides), _known_by_paths(*sides[::-1])]
    a, p = sides[0]._metadata.entry_ids, sides[1]._metadata.entry_ids
    if (a[0] is None) == (p[0] is None):
        return sides
    counts = [
        len(ids[0].codes) if ids[0] else frames_by_position(side)
        for ids, side in zip((a, p), sides, strict=True)
    ]
    if not all(counts):
        return sides
    borrower = 0 if a[0] is None else 1
    frames, sequences = lend_ids(a, p, *counts)[borrower]
    own = sides[borrower]._columns["frame"]
    if frames and "sizes" in own.details and frames.listed is not None and not sequences:
        sizes = np.asarray(own.details["sizes"])[np.argsort(frames.listing_index())]
        frames = frames.with_details(sizes=sizes)
    entry = own.codes
    lent = {"frame": frames and frames.take(entry), "sequence": sequences and sequences.take(entry)}
    sides[borrower] = (
        sides[borrower]
        ._with(**lent)
        ._with_facts(frames_are_positions=False, entry_ids=(frames, sequences))
    )
    return sides


def lend_ids(a: T, p: T, a_count: int = 0, p_count: int = 0) -> tuple[T, T]:
    """A list that lacks image ids or sequences takes the other list's, entry by entry."""
    # An empty list means no boxes in any frame.
    pair_by_id = a[0] and p[0] and bool(a[1]) == bool(p[1])
    if a_count and p_count and a_count != p_count and not pair_by_id:
        raise unequal_lengths(a_count, p_count)
    return (a[0] or p[0], a[1] or p[1]), (p[0] or a[0], p[1] or a[1])


class Batch:
    """Pairs of lists, collected until they are worth a call into the core.

    Attributes:
        size: The number of frames and boxes held.
        is_untried: The last entries were many, or of a kind not met before.
    """

    def __init__(self, options: ListOptions) -> None:
        self._sides = [FrameColumns(role, options) for role in ROLES]
        self._ids: list[tuple[IdLists, IdLists]] = []
        self.size, self.is_untried = 0, False

    def add(self, annotations: Any, predictions: Any) -> tuple[IdLists, IdLists]:
        """Returns the ids of the new entries. If it raises, nothing was added."""
        a, p = self._sides
        a_frames, a_sequences, a_size, a_untried = a.append(annotations)
        try:
            p_frames, p_sequences, p_size, p_untried = p.append(predictions)
        except BaseException:
            a.rows.undo()
            raise
        a_count, p_count = len(annotations), len(predictions)
        try:
            ids = lend_ids((a_frames, a_sequences), (p_frames, p_sequences), a_count, p_count)
        except InputError:
            a.rows.undo()
            p.rows.undo()
            raise
        self._ids.append(ids)
        self.size, self.is_untried = a_size + p_size, a_untried or p_untried
        if not (a_count and p_count):
            (p if a_count else a).rows.pad(a_count + p_count)
            self.is_untried = True  # Only a flush shows whether ids are now missing.
        return ids

    def undo(self) -> None:
        """Takes back the last `add`."""
        self._ids.pop()
        for side in self._sides:
            side.rows.undo()

    def clear(self) -> None:
        self._ids.clear()
        for side in self._sides:
            side.rows.clear()

    def __bool__(self) -> bool:
        return bool(self._ids)

    def to_boxes(self) -> list[Boxes]:
        """A frame that is repeated counts once."""
        a, p = (
            [
                list(chain.from_iterable(ids[side][part] or () for ids in self._ids))
                for part in (0, 1)
            ]
            for side in (0, 1)
        )
        a_ids = entry_ids(*a)
        both = zip(self._sides, (a_ids, a_ids if p == a else entry_ids(*p)), strict=True)
        return [_without_repeats(side, ids) for side, ids in both]


def _without_repeats(columns: FrameColumns, ids: EntryIds) -> Boxes:
    boxes, sizes = columns.to_boxes(ids)
    if ids[0] is None or (first := first_entries(ids)) is None:
        return boxes
    entry_of = group_of(sizes)
    found = fingerprints(boxes, entry_of, len(sizes), columns.side)
    require_same(columns.side, ids[0], found != found[first])
    return boxes[first[entry_of] == entry_of]


def fingerprints(boxes: Boxes, frame_of: Indices, frames: int, side: str) -> Array:
    """A 32-bit digest of each frame's boxes. It is the same in every process."""
    labels = boxes._ids("label")
    label: Any = None if labels is None else digests(labels)
    if tracks := boxes._ids("track"):  # A row without an id counts as if there were no column.
        no_id = digests(Ids.of([""]) if tracks.is_text else Ids(np.full(1, -1)))
        label = (digests(tracks) - no_id) * _ODD_FACTOR + (0 if label is None else label)
    columns = None, boxes.area, label, boxes.ignore, boxes.crowd
    own: Any = columns if side == "annotations" else (boxes.score, None, label)
    return _core.batches.fingerprints(
        Side(boxes._coordinates, boxes._box_format, *own), frame_of, frames
    )


def require_same(side: str, frames: Ids, differs: Array) -> None:
    if differs.any():
        remedy = "each frame needs its own id (add a sequence if videos share frame numbers)"
        if side == "predictions":
            remedy = "call reset() before a new epoch, give each batch only its own annotations"
        raise InputError(
            f"frame {frames.at(differs.argmax())!r} came twice with different {side}; {remedy}, "
            "and put all of a frame's boxes in one batch"
        )
