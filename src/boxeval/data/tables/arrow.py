"""Moves columns between Arrow and NumPy.

`pa.array` and `pa.scalar` are avoided in the readers, because they import pandas where it is
installed, which takes longer than most reads.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from boxeval.data.ids import Ids, id_column
from boxeval.errors import RowError

if TYPE_CHECKING:
    from numpy.typing import NDArray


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


def view(column: pa.Array | pa.ChunkedArray) -> NDArray[Any]:
    """A column of numbers or truth values, which is copied only if it must be. Null is NaN."""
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


def wrap(values: NDArray[Any]) -> pa.Array:
    if values.dtype == np.bool_:
        return wrap(values.view(np.uint8)).cast(pa.bool_())
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), values.size, [None, buffer])


def byte_strings(offsets: NDArray[np.int64], data: NDArray[np.uint8] | bytes) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def strings(texts: Sequence[str]) -> pa.Array:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    return byte_strings(offsets, b"".join(encoded)).cast(pa.large_string())


def ids_of(name: str, column: pa.Array | pa.ChunkedArray) -> Ids:
    if column.null_count:
        raise RowError(name, int(view(column.is_null()).argmax()), f"has no {name}")
    if is_number(column.type):
        return id_column(name, view(column), len(column))
    if not len(column):
        return Ids(np.empty(0, np.int64), [] if is_text(column.type) else None)
    if not is_text(column.type):
        return id_column(name, column, len(column))
    encoded = whole(column.dictionary_encode())
    words = id_column(name, encoded.dictionary.to_pylist(), len(encoded.dictionary))
    return Ids(words.values[view(encoded.indices)], words.texts)
