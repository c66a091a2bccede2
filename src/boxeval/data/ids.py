"""`Ids`: the one way in which ids are encoded as integers, and in which encodings are merged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Indices, Integers, contiguous, read_only, to_numpy
from boxeval.errors import IdTypeError

Id: TypeAlias = int | str

# The categories of a column that is absent: every row has the id None.
ABSENT = (None,)


# Never changed once it is built. A frozen dataclass would be several times slower to build.
@dataclass(eq=False)
class Ids:
    """One id per row, and what the source says about its ids.

    Attributes:
        codes: Integer ids themselves, or else each id's index in `categories`.
        categories: The distinct ids, in any order. None for integer ids.
        listed: The codes of the ids that the source lists, including those without a box.
        details: Columns with one entry per listed id: "names" of classes or image files, image
            "sizes" (NaN where unknown) and LVIS's "frequency". They may be lazy.
        complete: Every id that exists is listed, so a prediction for another is an error.
    """

    codes: Integers
    categories: Sequence[Any] | None = None
    listed: Integers | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    complete: bool = False

    @classmethod
    def of(cls, objects: list[Any]) -> Ids:
        """Encodes any hashable objects, in order of first appearance."""
        codes: dict[Any, int] = {}
        return cls(_core.factorize(objects, codes), list(codes))

    @classmethod
    def absent(cls, rows: int) -> Ids:
        return cls(np.zeros(rows, np.int64), ABSENT)

    @property
    def is_text(self) -> bool:
        return self.categories is not None

    @property
    def is_absent(self) -> bool:
        return isinstance(self.categories, tuple) and self.categories == ABSENT

    @property
    def names(self) -> Sequence[str] | None:
        return self.details.get("names")

    def decode(self, codes: Integers | None = None) -> Array:
        """The ids as users know them: int64, or an object array."""
        codes = self.codes if codes is None else codes
        if self.categories is None:
            return read_only(codes)
        if len(codes) < len(self.categories):
            return np.array([self.categories[code] for code in codes.tolist()], object)
        return np.fromiter(self.categories, object)[codes]

    def tolist(self, codes: Integers | None = None) -> list[Any]:
        codes = self.codes if codes is None else codes
        ids: list[Any] = (codes if self.categories is None else self.decode(codes)).tolist()
        return ids

    def id_of(self, code: int) -> Any:
        return int(code) if self.categories is None else self.categories[code]

    def at(self, row: Any) -> Any:
        return self.id_of(self.codes[row])

    def take(self, rows: Any) -> Ids:
        return self.with_codes(contiguous(self.codes[rows], np.int64))

    def with_codes(self, codes: Integers) -> Ids:
        return Ids(codes, self.categories, self.listed, self.details, self.complete)

    def unique(self) -> Integers:
        """The codes that have a row or are listed, in rising order."""
        used = _core.unique(self.codes, 0)
        return used if self.listed is None else _core.unique(np.concatenate([used, self.listed]), 0)

    def factorize(self, threads: int = 0) -> tuple[Indices, Ids]:
        """Returns each row's index among the ids in use, and those ids with one row each."""
        used = _core.unique(self.codes, threads)
        return _core.positions(self.codes, used, threads), self.with_codes(used)

    def listing_index(self, codes: Integers | None = None) -> Indices:
        """Each row's index in `listed`, or -1."""
        codes = self.codes if codes is None else codes
        return _core.positions(codes, codes[:0] if self.listed is None else self.listed, 0)

    def detail(self, name: str) -> list[Any]:
        """Each row's entry in one of the details, or None."""
        if (values := self.details.get(name)) is None:
            return [None] * len(self.codes)
        if len(self.codes) > len(values) // 8:  # Lazy details are quicker to get all at once.
            values = list(values)
        return [None if index < 0 else values[index] for index in self.listing_index().tolist()]

    def named(self) -> dict[Id, str] | None:
        if self.names is None:
            return None
        pairs = zip(self.tolist(self.listed), self.names, strict=True)
        return {key: name for key, name in pairs if name is not None}

    def listing(self, ids: Sequence[Any], *, complete: bool = False, **details: Any) -> Ids:
        """The same rows, from a source that lists these distinct ids."""
        if not (self.is_text or (len(ids) and isinstance(ids[0], str) and not len(self.codes))):
            return Ids(self.codes, None, np.array(ids, np.int64), details, complete)
        vocabulary = Vocabulary.of(self.categories or ())
        listed = vocabulary.add(ids)
        return Ids(self.codes, list(vocabulary), listed, details, complete)

    def with_details(self, **details: Any) -> Ids:
        """Adds details, or removes those given as None. Without a listing, lists the ids in use."""
        merged = {**self.details, **details}
        merged = {name: values for name, values in merged.items() if values is not None}
        listed = self.unique() if self.listed is None else self.listed
        return replace(self, listed=listed, details=merged)

    def listing_only(self, codes: Integers) -> Ids:
        """The same rows, listing only those of its listed ids that are among these codes."""
        assert self.listed is not None
        index = np.flatnonzero(_core.positions(self.listed, codes, 0) >= 0).astype(np.int32)
        details = {name: _take(values, index) for name, values in self.details.items()}
        return replace(self, listed=self.listed[index], details=details)

    def trimmed(self) -> Ids:
        """Without the categories and listed ids that no row uses."""
        if self.categories is None and self.listed is None:
            return self
        rows, used = self.factorize(1)
        index = used.listing_index()
        details = {name: _take(values, index[index >= 0]) for name, values in self.details.items()}
        ids = Ids(rows.astype(np.int64), used.tolist()) if self.is_text else self
        listed = np.flatnonzero(index >= 0) if self.is_text else used.codes[index >= 0]
        return Ids(ids.codes, ids.categories, None if self.listed is None else listed, details)

    def recoded(self, table: Integers, categories: Sequence[Any] | None) -> Ids:
        """The same ids, with `table[code]` in place of each code."""
        if np.array_equal(table, np.arange(len(table))):
            return replace(self, categories=categories)
        listed = None if self.listed is None else table[self.listed]
        return replace(self, codes=table.take(self.codes), categories=categories, listed=listed)

    def as_strings(self) -> Ids:
        """Integer ids as their decimal spelling."""
        if self.is_text:
            return self
        ids = self.unique()
        codes = _core.positions(self.codes, ids, 0).astype(np.int64)
        listed = None if self.listed is None else np.searchsorted(ids, self.listed)
        return replace(self, codes=codes, categories=list(map(str, ids.tolist())), listed=listed)


class Vocabulary(dict[Any, int]):
    """Gives each distinct id a code, in order of arrival."""

    @classmethod
    def of(cls, ids: Sequence[Any]) -> Vocabulary:
        """Each id's code is its index."""
        return cls(zip(ids, range(len(ids)), strict=True))

    def add(self, ids: Sequence[Any]) -> Integers:
        return _core.factorize(ids if type(ids) is list else list(ids), self)

    def encode(self, ids: Ids, *, add: bool = False) -> Integers:
        """Each row's code in this vocabulary. A new id is added, or else has -1."""
        rows, keys = ids.codes, ids.categories
        if keys is None or len(keys) > max(len(rows), 100):
            rows, used = ids.factorize()  # type: ignore[assignment]
            keys = used.tolist()
        table = self.add(keys) if add else np.array([self.get(key, -1) for key in keys], np.int64)
        is_same = rows.dtype == np.int64 and np.array_equal(table, np.arange(len(table)))
        return rows if is_same and not add else table.take(rows)


def merge_categories(
    column: str, lists: Sequence[Sequence[str]]
) -> tuple[list[str], list[Integers]]:
    """Returns all the strings in sorted order, and for each list its strings' indices there."""
    lists = [each if type(each) is list else list(each) for each in lists]
    vocabulary = Vocabulary()
    if all(each == lists[0] for each in lists[1:]):
        merged, tables = lists[0], [np.arange(len(lists[0]))] * len(lists)
    else:
        tables = [vocabulary.add(each) for each in lists]
        merged = list(vocabulary)
    # Sequences sort as their images' names "sequence/frame" do, so saving keeps the order of ties.
    keys = [f"{name}/" for name in merged] if column == "sequence" else merged
    order = sorted(range(len(merged)), key=keys.__getitem__)
    rank = np.empty(len(merged), np.int64)
    rank[to_numpy("order", order) if order else []] = np.arange(len(merged))
    return list(map(merged.__getitem__, order)), [rank[table] for table in tables]


def concatenate_columns(column: str, parts: Sequence[Any]) -> Any:
    """Joins arrays or `Ids`. Other array-likes are converted one at a time, to save memory."""
    if isinstance(parts[0], Ids):
        return concatenate_ids(column, parts)
    ends = np.cumsum([len(part) for part in parts]).tolist()
    dtype = np.result_type(*{part.dtype for part in parts})
    joined = np.empty((ends[-1], *parts[0].shape[1:]), dtype)
    for part, end in zip(parts, ends, strict=True):
        joined[end - len(part) : end] = part
    return joined


def concatenate_ids(column: str, parts: Sequence[Ids]) -> Ids:
    """Joins the rows and the listings of parts that each encode their ids in their own way."""
    parts = [part for part in parts if len(part.codes) or part.listed is not None] or parts[:1]
    if any(part.is_text for part in parts):  # A row without an id has -1, or "" among strings.
        parts = [
            part
            if part.is_text or (part.codes != -1).any()
            else Ids(np.zeros(len(part.codes), np.int64), [""])
            for part in parts
        ]
    if len({part.is_text for part in parts}) > 1:
        raise IdTypeError(column, f"has both strings and integers as {column}")
    if any(part.categories != parts[0].categories for part in parts):
        merged, tables = merge_categories(column, [part.categories or () for part in parts])
        parts = [part.recoded(table, merged) for part, table in zip(parts, tables, strict=True)]
    codes = np.concatenate([part.codes for part in parts], dtype=np.int64, casting="unsafe")
    lists = [(part.listed, part) for part in parts if part.listed is not None]
    joined = (lists[0][1] if lists else parts[0]).with_codes(codes)
    if all(listed is joined.listed for listed, _ in lists):
        return joined

    listed = _core.unique(np.concatenate([listed for listed, _ in lists]), 0)
    details = {}
    for name in {name for _, part in lists for name in part.details}:
        known = [(own, part.details[name]) for own, part in lists if name in part.details]
        index = _core.positions(listed, np.concatenate([own for own, _ in known]), 0)
        if hasattr(known[0][1], "__array__"):
            values: Any = np.concatenate([*(each for _, each in known), [[np.nan] * 2]])
        else:
            values = [*(value for _, each in known for value in each), None]
        details[name] = _take(values, index)
    return replace(joined, listed=listed, details=details)


def _take(values: Any, index: Indices) -> Any:
    if hasattr(values, "__array__"):
        return np.asarray(values)[index]
    return [values[each] for each in index.tolist()]
