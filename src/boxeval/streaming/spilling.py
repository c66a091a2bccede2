"""Regroups rows that come in any order, by sorting their units into buckets on disk."""

from __future__ import annotations

import pickle
import tempfile
from typing import IO

import numpy as np

from boxeval.data.arrays import Array, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.concatenation import concatenate
from boxeval.data.file_ids import loosely
from boxeval.data.ids import Ids
from boxeval.errors import InputError
from boxeval.pairing.join import digests
from boxeval.streaming.regrouping import Batches, Chunks

_BUCKETS = 256
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
# A bucket is evaluated all at once, which takes about 3 GB at this size.
_LARGEST_BUCKET = 1 << 24


class _Spilled:
    """One side's rows. The file is private and unnamed, so what is unpickled was written here."""

    def __init__(self, file: IO[bytes], chunks: Chunks, columns: tuple[str, ...]) -> None:
        self._file = file
        self._offsets: list[list[int]] = [[] for _ in range(_BUCKETS)]
        self.sizes = np.zeros(_BUCKETS, np.int64)
        for chunk in chunks:
            self._no_rows = chunk[np.empty(0, np.intp)]
            try:
                self._write(chunk, _bucket_of(chunk, columns))
            except OSError as error:
                raise _out_of_order(
                    chunk, f"in {tempfile.gettempdir()}: {error.strerror}"
                ) from None

    def _write(self, chunk: Boxes, bucket: Array) -> None:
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
        chunks = []
        for offset in (offset for bucket in buckets for offset in self._offsets[bucket]):
            self._file.seek(offset)
            chunks.append(pickle.load(self._file))
        return concatenate([self._no_rows, *chunks])


def by_bucket(
    annotations: Chunks, predictions: Chunks, rows: int, columns: tuple[str, ...]
) -> Batches:
    with tempfile.TemporaryFile() as file:
        a, p = (_Spilled(file, side, columns) for side in (annotations, predictions))
        batch_of = np.cumsum(a.sizes + p.sizes) // (2 * rows)
        for batch in np.unique(batch_of):
            buckets = np.flatnonzero(batch_of == batch)
            yield a.load(buckets), p.load(buckets)


def _out_of_order(chunk: Boxes, where: str) -> InputError:
    return InputError(
        f"{chunk._metadata.path}: its rows are out of frame order and cannot be regrouped {where}; "
        "sort them by sequence and frame"
    )


def _bucket_of(boxes: Boxes, columns: tuple[str, ...]) -> Array:
    mixed = np.zeros(len(boxes), np.uint64)
    for ids in filter(None, map(boxes._ids, columns)):
        # The two sides may spell one image in different ways.
        mixed = (mixed + digests(ids, loosely).view(np.uint64)) * _GOLDEN_RATIO
    return np.asarray(mixed >> np.uint64(56), np.uint8)


def _trimmed(boxes: Boxes) -> Boxes:
    """Without the ids and sizes of the chunk's other rows, which each bucket would repeat."""
    ids = {name: c for name, c in boxes._columns.items() if isinstance(c, Ids) and name != "label"}
    return boxes._with(**{name: column.trimmed() for name, column in ids.items()})
