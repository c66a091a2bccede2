"""Columns of frame, sequence, label and track ids."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Integers, check_length, contiguous, read_only, to_numpy
from boxeval.errors import InputError, RowError

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray

Id: TypeAlias = int | str

_INT64 = np.iinfo(np.int64)


@dataclass(frozen=True, eq=False)
class Ids:
    """An id for each row, and what the source says about its ids.

    Attributes:
        values: The ids themselves, or for string ids their positions in `texts`.
        texts: The distinct string ids, in any order. None for integer ids.
        known: The distinct values that the source lists, those without a box included.
        names: What the source calls each of `known`: class names or image file names. It may be
            a lazy sequence; it is read only to join by name and to display.
        complete: `known` lists all that exist, so a prediction for another is an error.
    """

    values: Integers
    texts: Sequence[str] | None = None
    known: Integers | None = None
    names: Sequence[str] | None = None
    complete: bool = False

    def decode(self, values: Integers | None = None) -> NDArray[Any]:
        """The ids as users know them: int64, or an object array of strings."""
        values = self.values if values is None else values
        if self.texts is None:
            return read_only(values)
        if len(values) < len(self.texts):
            return np.array([self.texts[value] for value in values.tolist()], dtype=object)
        return np.array(list(self.texts), dtype=object)[values]

    def to_arrow(self, values: Integers | None = None) -> pa.Array:
        import pyarrow as pa

        values = self.values if values is None else values
        if self.texts is None:
            return pa.array(values)
        return pa.array(list(self.texts), pa.string()).take(values)

    def id_of(self, value: int) -> Id:
        return int(value) if self.texts is None else self.texts[value]

    def names_of(self, values: Integers) -> list[str | None]:
        if self.names is None or self.known is None:
            return [None] * len(values)
        found = _core.positions(values, self.known, 0).tolist()
        return [None if position < 0 else self.names[position] for position in found]

    def named(self) -> dict[Id, str] | None:
        """Each id's name, where the source gives names."""
        if self.names is None or self.known is None:
            return None
        return dict(zip(self.decode(self.known).tolist(), self.names, strict=True))

    def unique(self, threads: int = 0) -> Integers:
        """The values that have a row or are listed, in rising order."""
        used = _core.unique(self.values, threads)
        return used if self.known is None else _core.unique(np.r_[used, self.known], threads)

    def take(self, rows: Any) -> Ids:
        return replace(self, values=contiguous(self.values[rows], np.int64))

    def as_strings(self) -> Ids:
        """Integer ids as their decimal spelling."""
        if self.texts is not None:
            return self
        distinct = self.unique()
        values = _core.positions(self.values, distinct, 0).astype(np.int64)
        known = None if self.known is None else np.searchsorted(distinct, self.known)
        return Ids(values, list(map(str, distinct.tolist())), known, self.names, self.complete)

    def digests(self, spell: Callable[[str], str] = str) -> Integers:
        """A number for each row's id that is the same in every chunk and process."""
        if self.texts is None:
            return self.values
        sums = [zlib.crc32(spell(text).encode(errors="replace")) for text in self.texts]
        return np.array(sums, np.int64)[self.values]

    def renamed(self, mapping: Mapping[Any, Id]) -> Ids:
        """Replaces the ids, or the names, that `mapping` has. Several may become one."""
        old = self.unique()
        ids, names = self.decode(old).tolist(), self.names_of(old)
        to_words = any(isinstance(target, str) for target in mapping.values())
        kept = [
            name if to_words and name is not None else key
            for key, name in zip(ids, names, strict=True)
        ]
        new = [
            mapping.get(name, mapping.get(key, same))
            for key, name, same in zip(ids, names, kept, strict=True)
        ]
        if len({isinstance(key, str) for key in new}) > 1:
            left = next((key for key, after in zip(ids, new, strict=True) if key == after), None)
            remedy = "use one type" if left is None else f"map label {left!r} as well"
            raise InputError(f"relabel: the result mixes strings and integers; {remedy}")

        table = id_column("relabel", new, len(new))
        if self.known is None:
            return table.take(_core.positions(self.values, old, 0))
        listed = _core.positions(self.known, old, 0).tolist()
        if to_words and self.names is not None and len(set(new)) == len(new):
            return replace(self, names=[str(new[place]) for place in listed])
        # Of classes that merge, the one that keeps its id keeps its name.
        listed.sort(key=lambda place: new[place] != ids[place])
        known, first = np.unique(table.values[listed], return_index=True)
        words = None if to_words or self.names is None else [str(names[listed[i]]) for i in first]
        values = table.values[_core.positions(self.values, old, 0)]
        return Ids(values, table.texts, known, words, self.complete)


def id_column(name: str, values: Any, rows: int) -> Ids:
    """Reads a column of 64-bit integers or of strings. One id stands for every row."""
    if type(values) is np.ndarray:
        return _from_array(name, values, rows)
    if isinstance(values, Ids):
        check_length(name, values.values, rows)
        return values
    if isinstance(values, str | Integral):
        one = _from_objects(name, [values])
        return replace(one, values=np.full(rows, one.values[0]), known=one.values)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        ids = _from_arrow(name, values)
    elif isinstance(values, list | tuple) and not (values and hasattr(values[0], "detach")):
        ids = _from_objects(name, values if type(values) is list else list(values))
    else:
        ids = _from_array(name, to_numpy(name, values), rows)
    check_length(name, ids.values, rows)
    return ids


def _from_array(name: str, array: NDArray[Any], rows: int) -> Ids:
    check_length(name, array, rows)
    kind = array.dtype.kind
    if kind in "ib":
        return Ids(contiguous(array, np.int64))
    if kind == "U" and array.size:
        records = np.ascontiguousarray(array).view(np.uint8)
        codes, first_rows = _core.factorize_records(records, array.itemsize)
        return Ids(codes, array[first_rows].tolist())
    if kind not in "uf":
        return _from_objects(name, array.tolist())
    if kind == "f":
        # Past this size neighbouring ids would already have been rounded together.
        exact = 2.0 ** (np.finfo(array.dtype).nmant + 1)
        wrong = (array != np.trunc(array)) | ~(np.abs(array) < min(exact, 2.0**63))
    else:
        wrong = array > _INT64.max
    if wrong.any():
        row = int(wrong.argmax())
        raise _bad_id(name, row, array[row].item())
    return Ids(contiguous(array, np.int64))


def _from_objects(name: str, objects: list[Any]) -> Ids:
    if objects and type(objects[0]) is int and (integers := _core.plain_array(objects)) is not None:
        return Ids(integers)
    try:
        codes, distinct = _core.factorize(objects)
    except TypeError:
        row = next(row for row, item in enumerate(objects) if not isinstance(item, str | Real))
        raise _bad_id(name, row, objects[row]) from None
    types = set(map(type, distinct))
    if types and all(issubclass(kind, str) for kind in types):
        return Ids(codes, distinct if types == {str} else [str(text) for text in distinct])
    if types != {int} or min(distinct) < _INT64.min or max(distinct) > _INT64.max:
        strings = bool(distinct) and isinstance(distinct[0], str)
        for code, item in enumerate(distinct):
            if not (isinstance(item, str) if strings else _is_exact_integer(item)):
                raise _bad_id(name, int((codes == code).argmax()), item)
        distinct = [int(item) for item in distinct]
    return Ids(np.array(distinct, dtype=np.int64)[codes])


def _is_exact_integer(item: Any) -> bool:
    if isinstance(item, Integral):
        return bool(_INT64.min <= int(item) <= _INT64.max)
    if not isinstance(item, float | np.floating):
        return False
    return float(item).is_integer() and abs(float(item)) < 2**53


def _from_arrow(name: str, values: Any) -> Ids:
    import pyarrow as pa

    try:
        column = pa.chunked_array(
            values if hasattr(values, "__arrow_c_stream__") else [pa.array(values)]
        )
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # A pandas column of mixed objects.
        return _from_objects(name, list(values))
    if column.null_count:
        raise _bad_id(name, column.is_null().index(True).as_py(), None)
    if column.type in (pa.string(), pa.large_string(), pa.string_view()):
        column = column.dictionary_encode()
    if not pa.types.is_dictionary(column.type):
        return _from_array(name, column.to_numpy(), len(column))
    encoded = column.combine_chunks()
    words = _from_objects(name, encoded.dictionary.to_pylist())
    return Ids(words.values[encoded.indices.to_numpy()], words.texts)


def _bad_id(name: str, row: int, item: object) -> RowError:
    return RowError(
        name,
        row,
        f"got {name} {item!r}, expected signed 64-bit integers throughout, or strings throughout",
    )
