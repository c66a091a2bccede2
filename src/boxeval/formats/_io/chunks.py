"""Joins the chunks that were parsed in parallel."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import pyarrow as pa

from boxeval.data.arrow import is_text
from boxeval.data.tables.convert import Chunk
from boxeval.errors import InputError

# The column that says which file a row is from, where files are sequences.
FILE = "\0file"


def grouped(chunks: Iterable[Chunk], rows: int | None) -> Iterator[Chunk]:
    """Joins chunks until they have `rows` rows, or all of them for None."""
    group: list[Chunk] = []
    held = 0
    for chunk in chunks:
        group.append(chunk)
        held += len(chunk.table)
        if rows is not None and held >= rows:
            yield _joined(group)
            group, held = [], 0
    if group:
        yield _joined(group)


def _joined(chunks: list[Chunk]) -> Chunk:
    """Empties the list, so that its tables are freed with the result."""
    tables, locators = zip(*chunks, strict=True)
    chunks.clear()
    starts = list(accumulate(map(len, tables), initial=0))

    def locate(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return str(locators[index](row - starts[index]))

    try:
        return Chunk(pa.concat_tables(_agreeing(tables), promote_options="permissive"), locate)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{locators[0](0)} and on: a column changes its type: {error}") from None


def _agreeing(tables: Sequence[pa.Table]) -> Sequence[pa.Table]:
    """Ids that are strings in any table become strings in all."""
    if all(table.schema == tables[0].schema for table in tables):
        return tables
    texts = {field.name for table in tables for field in table.schema if is_text(field.type)}
    kind = pa.dictionary(pa.int32(), pa.string())

    def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return column if column.type == kind else column.cast(pa.string()).dictionary_encode()

    return [
        pa.table({n: as_text(t[n]) if n in texts else t[n] for n in t.column_names}) for t in tables
    ]
