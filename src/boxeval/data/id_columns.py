"""Reads a column of ids from a list, an array, a tensor or an Arrow column."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.arrays import Array, check_length, contiguous, to_numpy
from boxeval.data.ids import Ids
from boxeval.errors import RowError

INT64 = range(-(2**63), 2**63)


def id_column(name: str, values: Any, rows: int) -> Ids:
    """Takes 64-bit integers or strings. A single id stands for every row."""
    if arrays.is_ready(values, arrays.ID_DTYPE):
        ids = Ids(values)
    elif isinstance(values, Ids):
        ids = values
    elif isinstance(values, str | Integral):
        ids = _from_objects(name, [values]).with_details().take(np.zeros(rows, np.intp))
    elif hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        ids = from_arrow(name, values)
    elif isinstance(values, list | tuple) and not (values and hasattr(values[0], "detach")):
        ids = _from_objects(name, values if type(values) is list else list(values))
    else:
        ids = _from_array(name, to_numpy(name, values), rows)
    check_length(name, ids.codes, rows)
    return ids


def _from_array(name: str, array: Array, rows: int) -> Ids:
    check_length(name, array, rows)
    kind = array.dtype.kind
    if kind == "U" and array.size:
        records = np.ascontiguousarray(array).view(np.uint8)
        codes, first_rows = _core.factorize_records(records, array.itemsize)
        return Ids(codes, array[first_rows].tolist())
    if kind not in "ibuf":
        return _from_objects(name, array.tolist())
    if kind in "uf":
        # Past this size, neighbouring ids in floats would already have been rounded together.
        limit = 2**63 if kind == "u" else min(2.0 ** (np.finfo(array.dtype).nmant + 1), 2.0**63)
        exact = np.abs(array) < limit
        if not (exact := exact if kind == "u" else exact & (array == np.trunc(array))).all():
            raise _bad_id(name, int(exact.argmin()), array.item(exact.argmin()))
    return Ids(contiguous(array, np.int64))


def _from_objects(name: str, objects: list[Any]) -> Ids:
    if objects and type(objects[0]) is int and (integers := _core.plain_array(objects)) is not None:
        return Ids(integers)
    if objects and type(objects[0]) is str and (strings := _core.factorize_strings(objects)):
        return Ids(*strings)
    try:
        ids = Ids.of(objects)
    except TypeError:
        row = next(row for row, item in enumerate(objects) if not isinstance(item, str | Real))
        raise _bad_id(name, row, objects[row]) from None
    found = ids.categories or []
    if set(map(type, found)) == {str}:
        return ids
    is_text = bool(found) and isinstance(found[0], str)
    for code, item in enumerate(found):
        if not (isinstance(item, str) if is_text else _is_exact_integer(item)):
            raise _bad_id(name, int((ids.codes == code).argmax()), item)
    if is_text:
        return Ids(ids.codes, list(map(str, found)))
    return Ids(np.array(list(map(int, found)), np.int64)[ids.codes])


def _is_exact_integer(item: Any) -> bool:
    if isinstance(item, float | np.floating):
        return float(item).is_integer() and abs(float(item)) < 2**53
    return isinstance(item, Integral) and int(item) in INT64


def from_arrow(name: str, values: Any) -> Ids:
    import pyarrow as pa

    from boxeval.data import arrow

    try:
        if not hasattr(values, "__arrow_c_stream__"):
            values = [values if isinstance(values, pa.Array) else pa.array(values)]
        column = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array(values)
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # A pandas column of mixed objects.
        return _from_objects(name, list(values))
    if column.null_count:
        raise RowError(name, int(arrow.view(column.is_null()).argmax()), f"has no {name}")
    if not len(column):
        return Ids(np.empty(0, np.int64), [] if arrow.is_text(column.type) else None)
    if arrow.is_text(column.type) or pa.types.is_dictionary(column.type):
        encoded = arrow.whole(column.dictionary_encode())
        return _from_objects(name, encoded.dictionary.to_pylist()).take(arrow.view(encoded.indices))
    array = arrow.view(column) if arrow.is_number(column.type) else column.to_numpy()
    return _from_array(name, array, len(column))


def _bad_id(name: str, row: int, item: object) -> RowError:
    expected = "signed 64-bit integers throughout, or strings throughout"
    return RowError(name, row, f"got {name} {item!r}, expected {expected}")
