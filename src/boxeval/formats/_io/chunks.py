"""Parts of an input that are parsed in parallel, and remember where their rows came from."""

from __future__ import annotations

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import accumulate, chain, islice
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

from boxeval import _core
from boxeval.data.tables.arrow import is_text, wrap
from boxeval.errors import InputError, RowError

Task = TypeVar("Task")
Result = TypeVar("Result")

# Says where a row is, such as "gt.txt, line 7". It is called only to report an error.
Place: TypeAlias = Callable[[int], str]

# The column that says which file a row is from, where files are sequences.
FILE = "\0file"


class Piece(NamedTuple):
    table: pa.Table
    place: Place


def with_file(piece: Piece, number: int) -> Piece:
    numbers = wrap(np.full(len(piece.table), number, np.int32))
    return piece._replace(table=piece.table.append_column(FILE, numbers))


@contextmanager
def placing(place: Place) -> Iterator[None]:
    """Makes errors about a row name its place in the file."""
    try:
        yield
    except RowError as error:
        raise InputError(f"{place(error.row)}: {error.problem}") from None


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None
) -> Iterator[Result]:
    """`map` on threads, which runs only a few tasks ahead and so holds little memory."""
    workers = threads or _core.available_threads()
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    if workers == 1 or len(first) < 2:
        yield from map(work, chain(first, tasks))
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for task in chain(first, tasks):
            pending.append(pool.submit(work, task))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def grouped(pieces: Iterable[Piece], rows: int | None) -> Iterator[Piece]:
    """Joins pieces until they have `rows` rows, or all of them for None."""
    group: list[Piece] = []
    held = 0
    for piece in pieces:
        group.append(piece)
        held += len(piece.table)
        if rows is not None and held >= rows:
            yield _joined(group)
            group, held = [], 0
    if group:
        yield _joined(group)


def _joined(pieces: list[Piece]) -> Piece:
    """Empties the list, so that its tables are freed with the result."""
    tables, places = zip(*pieces, strict=True)
    pieces.clear()
    starts = list(accumulate(map(len, tables), initial=0))

    def place(row: int) -> str:
        index = bisect_right(starts, row) - 1
        return str(places[index](row - starts[index]))

    try:
        return Piece(pa.concat_tables(_agreeing(tables), promote_options="permissive"), place)
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{places[0](0)} and on: a column changes its type: {error}") from None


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
