"""Copies batches of rows, once and in parallel, into the arrays that `Boxes` will keep."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from boxeval import _core
from boxeval.data.arrays import Array
from boxeval.data.arrow import dtype_of, is_number, view, whole, wrap
from boxeval.support.progress import Report, report_nothing
from boxeval.support.threads import in_order

# The column of a packed table that has four numbers per row.
BOXES = "\0boxes"

_PART_ROWS = 1 << 18


class Irregular(Exception):
    """A column has nulls after all, or a part has another number of rows than it said."""


# A number of rows, and a function that yields them.
Part = tuple[int, Callable[[], Iterable[pa.RecordBatch]]]


def pack_table(table: pa.Table, corners: Sequence[str], threads: int | None) -> pa.Table:
    starts = range(0, len(table), _PART_ROWS)
    slices = [table.slice(start, _PART_ROWS) for start in starts]
    parts = [(len(rows), rows.to_batches) for rows in slices]
    scattered = [
        name
        for name, column in zip(table.column_names, table.columns, strict=True)
        if column.num_chunks > 1 and not column.null_count
    ]
    return pack(parts, table.schema, corners, scattered, threads, rest=table)


def pack(
    parts: Sequence[Part],
    schema: pa.Schema,
    corners: Sequence[str],
    without_nulls: Sequence[str],
    threads: int | None,
    *,
    rest: pa.Table | None = None,
    report: Report = report_nothing,
) -> pa.Table:
    """A table with `corners` as `BOXES`, and the numbers among `without_nulls` in one chunk each.

    The other columns come from `rest` if given, else from the batches.
    """
    *starts, rows = accumulate((rows for rows, _ in parts), initial=0)
    single = all(schema.field(name).type == pa.float32() for name in corners)
    boxes = _allocate(4 * rows, np.dtype(np.float32 if single else np.float64)).reshape(rows, 4)
    numbers = {
        name: _allocate(rows, _stored_as(schema.field(name).type))
        for name in without_nulls
        if name not in corners and is_number(schema.field(name).type)
    }
    others = [name for name in schema.names if name not in corners and name not in numbers]
    dense = [name for name in without_nulls if name in corners or name in numbers]

    def fill(task: tuple[int, Part]) -> list[pa.RecordBatch]:
        start, (count, batches) = task
        end, unpacked = start + count, []
        for batch in batches():
            rows, start = slice(start, start + len(batch)), start + len(batch)
            if start > end or any(batch[name].null_count for name in dense):
                raise Irregular
            sides = [np.require(view(batch[name]), boxes.dtype, "A") for name in corners]
            _core.readers.interleave(sides, boxes[rows])
            for name, values in numbers.items():
                values[rows] = view(batch[name])
            if others and rest is None:
                unpacked.append(batch.select(others))
        if start != end:
            raise Irregular
        return unpacked

    leftovers: list[pa.RecordBatch] = []
    for done, batches in enumerate(in_order(fill, zip(starts, parts, strict=True), threads), 1):
        leftovers += batches
        report(done / len(parts))
    if rest is None:
        rest = pa.Table.from_batches(leftovers, pa.schema(schema.field(name) for name in others))
    return pa.table(
        {BOXES: pa.FixedSizeListArray.from_arrays(wrap(boxes), 4)}
        | {name: wrap(values) for name, values in numbers.items()}
        | {name: rest[name] for name in others}
    )


def boxes_of(column: pa.ChunkedArray) -> Array:
    """N × 4, from a column that has four numbers in each row."""
    return view(whole(column).flatten()).reshape(-1, 4)


def _stored_as(kind: pa.DataType) -> np.dtype[Any]:
    return np.dtype(np.int64) if pa.types.is_signed_integer(kind) else dtype_of(kind)


def _allocate(count: int, dtype: np.dtype[Any]) -> Array:
    # Arrow's pool has memory that parsing has just freed, which saves the first touch of new pages.
    return np.frombuffer(pa.allocate_buffer(count * dtype.itemsize), dtype)
