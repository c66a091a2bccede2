"""Moves columns between Arrow and NumPy.

`pa.array` and `pa.scalar` are avoided in the readers, because they import pandas where it is
installed, which takes longer than most reads.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from boxeval.data.arrays import Array


def is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 0:
        return pa.nulls(0, column.type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def view(column: pa.Array | pa.ChunkedArray) -> Array:
    """A column of numbers or truth values, which is copied only if it must be. Null becomes NaN."""
    array = whole(column)
    if array.type == pa.bool_():
        return view(array.cast(pa.uint8())).view(np.bool_)
    dtype = dtype_of(array.type)
    if not len(array):
        return np.empty(0, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    return np.where(view(array.is_null()), np.nan, values) if array.null_count else values


def dtype_of(kind: pa.DataType) -> np.dtype[Any]:
    letter = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
    return np.dtype(f"{letter}{kind.byte_width}")


def wrap(values: Array) -> pa.Array:
    if values.dtype == np.bool_:
        return wrap(values.view(np.uint8)).cast(pa.bool_())
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, buffer])


def byte_strings(offsets: Array, data: Array | bytes) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return byte_strings(offsets, b"".join(encoded)).cast(pa.large_string())
