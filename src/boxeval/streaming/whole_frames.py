"""Regroups two streams of chunks into batches in which every frame is whole."""

from __future__ import annotations

import pickle
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from boxeval import _core
from boxeval.arrays import Flags, Integers
from boxeval.boxes import Boxes
from boxeval.errors import InputError
from boxeval.ids import Id, Ids
from boxeval.joining import image_stem
from boxeval.streaming.buffers import concatenate

Chunks: TypeAlias = Iterable[Boxes]
Batches: TypeAlias = Iterator[tuple[Boxes, Boxes]]
# A sequence's place in the order of appearance, and a frame number.
Key: TypeAlias = tuple[int, int]

_BUCKETS = 256
# How many chunks' worth of rows may wait for the other side, or share a bucket.
_WAITING_CHUNKS = 4
_CHUNKS_IN_A_BUCKET = 64


class OutOfOrderError(Exception):
    """The rows are not in frame order, and the batches given so far are void."""


@dataclass
class _Side:
    chunks: Iterator[Boxes]
    waiting: Boxes
    following: Boxes | None = field(init=False)

    def __post_init__(self) -> None:
        self.following = next(self.chunks, None)

    def advance(self) -> None:
        if self.following is not None:
            self.waiting, self.following = concatenate([self.waiting, self.following]), None
            self.following = next(self.chunks, None)


def in_frame_order(annotations: Chunks, predictions: Chunks, rows: int) -> Batches:
    """Walks both sides in step. Sequences may come in any order that the sides share."""
    sides = [_Side(chunks, next(chunks)) for chunks in (iter(annotations), iter(predictions))]
    for side in sides:
        while not len(side.waiting) and side.following is not None:
            side.advance()
    by_sequence = all(side.waiting.sequence_ids is not None for side in sides if len(side.waiting))
    places: dict[Id, int] = {}
    done: Key | None = None

    def keys_of(boxes: Boxes) -> tuple[Integers | int, Integers]:
        if not len(boxes):
            return 0, np.empty(0, np.int64)
        frames, sequences = boxes.frame_ids, boxes.sequence_ids
        if frames is None or frames.texts is not None:
            raise OutOfOrderError
        if not by_sequence or sequences is None:
            return 0, frames.values
        values = sequences.values
        starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        ranks = [
            places.setdefault(key, len(places)) for key in sequences.decode(values[starts]).tolist()
        ]
        return ranks[0] if len(ranks) == 1 else np.repeat(
            ranks, np.diff(starts, append=len(values))
        ), frames.values

    def before(keys: tuple[Integers | int, Integers], limit: Key) -> Flags:
        sequence, frame = keys
        if isinstance(sequence, int):
            return (
                frame < limit[1]
                if sequence == limit[0]
                else np.full(len(frame), sequence < limit[0])
            )
        return (sequence < limit[0]) | (np.equal(sequence, limit[0]) & (frame < limit[1]))

    while True:
        reading = [side for side in sides if side.following is not None]
        if done is None and not reading:  # It all fits, so its order does not matter.
            break
        if empty := [side for side in reading if not len(side.waiting)]:
            empty[0].advance()
            continue
        keys = [keys_of(side.waiting) for side in sides]
        if done is not None and any(before(each, done).any() for each in keys):
            raise OutOfOrderError
        if not reading:
            break
        # The last frame that a side has reached may go on in its next chunk.
        ends = {
            (int(np.ravel(sequence)[-1]), int(frame[-1])): side
            for side, (sequence, frame) in zip(sides, keys, strict=True)
            if side.following is not None
        }
        done = min(ends)
        batch = []
        for side, each in zip(sides, keys, strict=True):
            ready, side.waiting = _split(side.waiting, before(each, done))
            batch.append(ready)
        if len(batch[0]) or len(batch[1]):
            yield batch[0], batch[1]
        del batch, ready, keys
        if len(ends[done].waiting) > _WAITING_CHUNKS * rows:
            raise OutOfOrderError
        ends[done].advance()
    yield sides[0].waiting, sides[1].waiting


def _split(boxes: Boxes, first: Flags) -> tuple[Boxes, Boxes]:
    count = int(np.count_nonzero(first))
    return (boxes[:count], boxes[count:]) if first[:count].all() else (boxes[first], boxes[~first])


def by_bucket(annotations: Chunks, predictions: Chunks, rows: int, by_sequence: bool) -> Batches:
    """For rows in any order: deals the frames out to buckets in a temporary file."""
    # The file is private and unnamed, so what is unpickled is what was written here.
    with tempfile.TemporaryFile() as spill:
        offsets: list[list[list[int]]] = [[[] for _ in range(_BUCKETS)] for _ in range(2)]
        sizes = np.zeros(_BUCKETS, np.int64)
        templates = []
        for side, chunks in enumerate((annotations, predictions)):
            for number, chunk in enumerate(chunks):
                if number == 0:
                    templates.append(chunk[np.empty(0, np.intp)])
                bucket = _bucket_of(chunk, by_sequence)
                counts = np.bincount(bucket, minlength=_BUCKETS)
                sizes += counts
                if sizes.max() > _CHUNKS_IN_A_BUCKET * max(rows, 1 << 16):
                    raise InputError(
                        f"{chunk.origin.path}: has too many rows out of frame order to regroup in memory; sort it by sequence and frame"
                    )
                order = np.argsort(bucket, kind="stable")
                for place, chosen in enumerate(np.split(order, np.cumsum(counts)[:-1])):
                    if len(chosen):
                        offsets[side][place].append(spill.tell())
                        try:
                            pickle.dump(_trimmed(chunk[chosen]), spill, pickle.HIGHEST_PROTOCOL)
                        except OSError as error:
                            raise InputError(
                                f"{chunk.origin.path}: its rows are out of frame order, and regrouping them in "
                                f"{tempfile.gettempdir()} failed: {error.strerror}; sort it, or set TMPDIR"
                            ) from None

        def load(offset: int) -> Boxes:
            spill.seek(offset)
            boxes: Boxes = pickle.load(spill)
            return boxes

        batch_of = np.cumsum(sizes) // (2 * rows)
        for batch in np.unique(batch_of):
            buckets = np.flatnonzero(batch_of == batch)
            a, p = (
                concatenate(
                    [
                        templates[side],
                        *(load(offset) for bucket in buckets for offset in offsets[side][bucket]),
                    ]
                )
                for side in range(2)
            )
            yield a, p


def _bucket_of(boxes: Boxes, by_sequence: bool) -> NDArray[np.uint8]:
    def digest(ids: Ids | None) -> Integers:
        if ids is None:
            return np.zeros(len(boxes), np.int64)
        if ids.texts is None:
            return ids.values
        # By stem, because the two sides may spell one image with and without its suffix.
        return np.array(
            [zlib.crc32(image_stem(text).encode(errors="replace")) for text in ids.texts], np.int64
        )[ids.values]

    golden_ratio = np.uint64(0x9E3779B97F4A7C15)
    mixed = digest(boxes.sequence_ids if by_sequence else None).view(np.uint64) * golden_ratio
    mixed = (mixed + digest(boxes.frame_ids).view(np.uint64)) * golden_ratio
    return np.asarray(mixed >> np.uint64(56), np.uint8)


def _trimmed(boxes: Boxes) -> Boxes:
    """Without the names and sizes of the chunk's other frames, which each bucket would repeat."""
    ids = boxes.frame_ids
    if ids is None or (ids.texts is None and ids.known is None):
        return boxes.replaced(track_ids=None)
    used = _core.distinct(ids.values, 1)
    listed = used[:0] if ids.known is None else used[_core.positions(used, ids.known, 1) >= 0]
    sizes = boxes.origin.image_sizes
    if sizes is not None and ids.known is not None:
        sizes = sizes[_core.positions(listed, ids.known, 1)]
    if ids.texts is None:
        ids = Ids(ids.values, None, listed)
    else:
        values, known = (
            _core.positions(each, used, 1).astype(np.int64) for each in (ids.values, listed)
        )
        ids = Ids(values, ids.decode(used).tolist(), known)
    return boxes.replaced(
        track_ids=None, frame_ids=ids, origin=replace(boxes.origin, image_sizes=sizes)
    )
