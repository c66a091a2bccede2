"""Parses a chunk of delimited text with pyarrow, tidying it only if it needs that."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import pyarrow as pa
from pyarrow import csv

from boxeval import _core
from boxeval.data.arrow import whole, wrap
from boxeval.data.tables import parsing
from boxeval.data.tables.convert import Chunk
from boxeval.errors import RowError, locating
from boxeval.formats._io.lines import BLANK, Lines, require_utf8, row_at

Kind: TypeAlias = Literal["real", "integer", "id", "flag", "text"]

_NUMBERS = {"real": pa.float64(), "integer": pa.int64()}


class Dialect(NamedTuple):
    """A file's delimiter (" " for any white space), its columns, and the kind of those wanted."""

    delimiter: str
    columns: Sequence[str]
    kinds: Mapping[str, Kind]
    decimal: str | None


def parse(lines: Lines, dialect: Dialect) -> Chunk:
    locate = lines.locator()
    with locating(locate):
        _require_closed_quotes(lines.data, dialect.delimiter)
        table = _parse_clean(lines.data, dialect)
        if table is None:
            table = _parse_untidy(lines.data, dialect)
        columns = {name: whole(table[name]) for name in dialect.kinds}
        for name, kind in dialect.kinds.items():
            if kind == "id":
                columns[name] = parsing.to_ids(columns[name])
            elif kind == "flag":
                columns[name] = parsing.to_flags(name, columns[name])
    return Chunk(pa.table(columns), locate)


def _require_closed_quotes(data: bytes, delimiter: str) -> None:
    """pyarrow would take all that follows for one field. A quote inside a field opens nothing."""
    if b'"' not in data or data.count(b'"') % 2 == 0:
        return
    for field in re.finditer(rf'(?<![^\r\n{delimiter}])"(?:[^"]|"")*+("?)'.encode(), data):
        if not field[1]:
            problem = "has a quote that is never closed; is the file cut short?"
            raise RowError("", row_at(data, field.start()), problem)


def _parse_clean(data: bytes, dialect: Dialect) -> pa.Table | None:
    # Between semicolons 1.234 may be thousands, which takes a closer look.
    if dialect.delimiter == ";" and dialect.decimal is None:
        return None
    if dialect.delimiter == " " and b"\t" in data:
        dialect = dialect._replace(delimiter="\t")
    if (numbers := _parse_numbers(data, dialect)) is not None:
        return numbers
    types = {name: _NUMBERS.get(kind, pa.string()) for name, kind in dialect.kinds.items()}
    try:
        table = _read(data, dialect, types)
    except pa.ArrowInvalid:
        return None
    return None if all(column.null_count for column in table.columns) else table


def _parse_numbers(data: bytes, dialect: Dialect) -> pa.Table | None:
    """The core reads rows of plain numbers over twice as fast as pyarrow."""
    if dialect.decimal == "," or not _NUMBERS.keys() >= set(dialect.kinds.values()):
        return None
    kinds = "".join(dialect.kinds.get(name, "-")[0] for name in dialect.columns)
    if (
        found := _core.readers.parse_numbers(data, dialect.delimiter.encode(), kinds.encode())
    ) is None:
        return None
    names = [name for name in dialect.columns if name in dialect.kinds]
    return pa.table(list(map(wrap, found)), names)


def _parse_untidy(data: bytes, dialect: Dialect) -> pa.Table:
    lines = [line for line in data.splitlines() if line.strip(BLANK)]
    if dialect.delimiter == " ":
        lines = [b" ".join(line.split()) for line in lines]
    data = b"\n".join(lines) + b"\n"
    require_utf8(data)

    uneven: list[Any] = []

    def refuse(row: Any) -> str:
        uneven.append(row)
        return "error"

    try:
        table = _read(data, dialect, dict.fromkeys(dialect.kinds, pa.string()), refuse)
    except pa.ArrowInvalid as error:
        if not uneven:
            raise RowError("", 0, f"cannot be parsed from here on: {error}") from None
        row = uneven[0]
        cause = "; is the file cut short?" if row.actual_columns < row.expected_columns else ""
        problem = f"got {row.actual_columns} columns in {row.text!r:.80}, expected "
        raise RowError("", row.number - 1, f"{problem}{row.expected_columns}{cause}") from None

    columns = {name: parsing.trimmed(whole(table[name])) for name in dialect.kinds}
    reals = [(name, columns[name]) for name, kind in dialect.kinds.items() if kind == "real"]
    usual = "," if dialect.delimiter == ";" else "."
    decimal = dialect.decimal or parsing.decimal_mark(reals, usual)
    for name, kind in dialect.kinds.items():
        if kind == "real":
            columns[name] = parsing.to_reals(name, columns[name], decimal)
        elif kind == "integer":
            columns[name] = parsing.to_integers(name, columns[name])
    return pa.table(columns)


def _read(
    data: bytes, dialect: Dialect, types: dict[str, pa.DataType], on_uneven: Any = None
) -> pa.Table:
    return csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=dialect.columns, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(delimiter=dialect.delimiter, invalid_row_handler=on_uneven),
        csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=[""],
            strings_can_be_null=True,
            decimal_point=dialect.decimal or ".",
        ),
    )
