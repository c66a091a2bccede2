"""Shrinks a partial result to a few bytes per row, for a stream to keep."""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval.data.arrays import Array
from boxeval.data.ids import Ids
from boxeval.metrics.partial import Partial, Rows, take


class Packed:
    """An array in its narrowest lossless form. NumPy widens it again when it is used."""

    def __init__(self, column: Array, order: Array | None) -> None:
        self.dtype, self.shape = column.dtype, column.shape
        # Two halves narrow further than the whole: COCO's 40 bits then take 5 bytes.
        is_wide = self.dtype == np.uint64
        halves = [column.astype(np.uint32), column >> np.uint64(32)] if is_wide else [column]
        parts = [_narrowed(half, to_one_row=True) for half in halves]
        self._parts = [p if order is None or len(p) == 1 else p.take(order, axis=0) for p in parts]

    def __len__(self) -> int:
        return int(self.shape[0])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        values = self._parts[0].astype(self.dtype, copy=False)
        if self._parts[1:]:
            values = values | self._parts[1].astype(np.uint64) << np.uint64(32)
        return np.broadcast_to(values, self.shape)


def pack(partial: Partial) -> Partial:
    """The result has its rows in unit order, and shares no memory with the caller's arrays."""

    def packed(column: Any, order: Array | None = None) -> Any:
        if not isinstance(column, Ids):
            return Packed(column, order)
        ids = (column if order is None else take(column, order)).trimmed()
        return ids.with_codes(_narrowed(ids.codes))

    tables = {
        table: Rows(
            {name: packed(column, order) for name, column in columns.items()}, _narrowed(sizes)
        )
        for table, (columns, sizes, order) in partial.tables.items()
    }
    # A stream keeps the listing of frames once, not with every batch.
    units = {
        k: packed(Ids(v.codes, v.categories) if k == "frame" else v)
        for k, v in partial.units.items()
    }
    return partial._replace(units=units, tables=tables)


def _narrowed(column: Array, *, to_one_row: bool = False) -> Array:
    if column.dtype.kind not in "iu" or not column.size:
        return np.array(column)
    low, high = int(column.min()), int(column.max())
    narrowest = np.min_scalar_type(high if 0 <= low <= high < 2**32 else min(low, -high - 1))
    return (column[:1] if to_one_row and low == high else column).astype(narrowest)
