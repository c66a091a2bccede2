"""Regroups rows that come in any order, by dealing their frames out to buckets on disk."""

from __future__ import annotations

import pickle
import tempfile
from dataclasses import replace
from typing import IO

import numpy as np
from numpy.typing import NDArray

from boxeval import _core
from boxeval.data.arrays import Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.errors import InputError
from boxeval.pairing.join import image_stem
from boxeval.streaming.buffers import concatenate
from boxeval.streaming.regrouping import Batches, Chunks

_BUCKETS = 256
# A bucket is evaluated in one piece, in about 3 GB at this size.
_LARGEST_BUCKET = 1 << 24


class _Spilled:
    """One side's rows. The file is private and unnamed, so what is unpickled was written here."""

    def __init__(self, file: IO[bytes], chunks: Chunks, by_sequence: bool) -> None:
        self._file = file
        self._offsets: list[list[int]] = [[] for _ in range(_BUCKETS)]
        self.sizes = np.zeros(_BUCKETS, np.int64)
        for chunk in chunks:
            self._no_rows = chunk[np.empty(0, np.intp)]
            try:
                self._deal(chunk, _bucket_of(chunk, by_sequence))
            except OSError as error:
                raise _out_of_order(
                    chunk, f"in {tempfile.gettempdir()}: {error.strerror}"
                ) from None

    def _deal(self, chunk: Boxes, bucket: NDArray[np.uint8]) -> None:
        counts = np.bincount(bucket, minlength=_BUCKETS)
        self.sizes += counts
        if self.sizes.max() > _LARGEST_BUCKET:
            raise _out_of_order(chunk, "in the memory allowed")
        rows = np.split(np.argsort(bucket, kind="stable"), np.cumsum(counts)[:-1])
        for offsets, chosen in zip(self._offsets, rows, strict=True):
            if len(chosen):
                offsets.append(self._file.tell())
                pickle.dump(_trimmed(chunk[chosen]), self._file, pickle.HIGHEST_PROTOCOL)

    def load(self, buckets: Integers) -> Boxes:
        pieces = []
        for offset in (offset for bucket in buckets for offset in self._offsets[bucket]):
            self._file.seek(offset)
            pieces.append(pickle.load(self._file))
        return concatenate([self._no_rows, *pieces])


def by_bucket(annotations: Chunks, predictions: Chunks, rows: int, by_sequence: bool) -> Batches:
    with tempfile.TemporaryFile() as file:
        truths, guesses = (_Spilled(file, side, by_sequence) for side in (annotations, predictions))
        batch_of = np.cumsum(truths.sizes + guesses.sizes) // (2 * rows)
        for batch in np.unique(batch_of):
            buckets = np.flatnonzero(batch_of == batch)
            yield truths.load(buckets), guesses.load(buckets)


def _out_of_order(chunk: Boxes, where: str) -> InputError:
    return InputError(
        f"{chunk.origin.path}: its rows are out of frame order and cannot be regrouped {where}; "
        "sort them by sequence and frame"
    )


def _bucket_of(boxes: Boxes, by_sequence: bool) -> NDArray[np.uint8]:
    def digest(ids: Ids | None) -> Integers:
        # By stem, because the two sides may spell one image with and without its suffix.
        return np.zeros(len(boxes), np.int64) if ids is None else ids.digests(image_stem)

    golden_ratio = np.uint64(0x9E3779B97F4A7C15)
    mixed = digest(boxes.sequence_ids if by_sequence else None).view(np.uint64) * golden_ratio
    mixed = (mixed + digest(boxes.frame_ids).view(np.uint64)) * golden_ratio
    return np.asarray(mixed >> np.uint64(56), np.uint8)


def _trimmed(boxes: Boxes) -> Boxes:
    """Without the names and sizes of the chunk's other frames, which each bucket would repeat."""
    ids = boxes.frame_ids
    if ids is None or (ids.texts is None and ids.known is None):
        return boxes.replaced(track_ids=None)
    used = _core.unique(ids.values, 1)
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
