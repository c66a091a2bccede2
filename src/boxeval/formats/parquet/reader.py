"""Reads Parquet files, in chunks or straight into the arrays of `Boxes`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from boxeval.data.arrow import is_number, is_text, strings, view, wrap
from boxeval.data.boxes import Boxes
from boxeval.data.tables import parsing
from boxeval.data.tables.convert import Chunk, could_be_key
from boxeval.data.tables.headers import Layout
from boxeval.data.tables.packing import Irregular, pack
from boxeval.errors import InputError
from boxeval.formats._io.chunks import FILE
from boxeval.formats._io.source import Source
from boxeval.formats._io.table_files import are_parts, layout_of, read_tables
from boxeval.formats.parquet import footer

# Small enough that a batch is still in the cache when it is copied.
_BATCH_ROWS = 1 << 16
_LARGEST_FOOTER = 2**31 - 1
_NULL = "__HIVE_DEFAULT_PARTITION__"
_MISCOUNTED = "Its counts of rows do not agree."
_DAMAGED = (pa.ArrowException, OSError, UnicodeDecodeError)


class _File:
    def __init__(self, source: Source, number: int, partition: dict[str, pa.Array]) -> None:
        self.path = source.file(number)
        self.number = number
        try:
            with self._opened(thrift_string_size_limit=_LARGEST_FOOTER) as file:
                self.metadata, stored = file.metadata, file.schema_arrow
        except _DAMAGED as error:
            raise _damaged(self.path, error) from None
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        self.group_rows = [group.num_rows for group in groups]
        if sum(self.group_rows) != self.metadata.num_rows or min(self.group_rows, default=0) < 0:
            raise _damaged(self.path, _MISCOUNTED)
        self.facts = footer.load(self.path, self.metadata.metadata)
        self.texts = [field.name for field in stored if is_text(field.type)]
        self.constants = {key: value for key, value in partition.items() if key not in stored.names}
        inner = [part.name for field in stored for part in field.flatten()]
        self.ranges = {k: v for k, v in _range_indices(stored).items() if k not in stored.names}
        no_keys = [
            part.name for field in stored for part in field.flatten() if not could_be_key(part.type)
        ]
        self.layout = layout_of(source, self.path, [*inner, *self.constants, *self.ranges]).without(
            no_keys
        )
        used = self.layout.used()
        self.columns = [f.name for f in stored if any(p.name in used for p in f.flatten())]

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[pq.ParquetFile]:
        with pa.OSFile(os.fsencode(self.path)) as stream:  # The path need not be UTF-8.
            yield pq.ParquetFile(stream, **options)

    def batches(
        self, groups: list[int] | None, threads: bool, columns: list[str] | None = None
    ) -> Iterator[pa.RecordBatch]:
        try:
            with self._opened(
                metadata=self.metadata,
                read_dictionary=self.texts,
                pre_buffer=False,
                buffer_size=1 << 20,
                page_checksum_verification=True,
            ) as file:
                first = sum(self.group_rows[: groups[0]]) if groups and self.ranges else 0
                for batch in file.iter_batches(
                    _BATCH_ROWS, groups, columns or self.columns, threads
                ):
                    yield self._completed(batch, first)
                    first += len(batch)
        except _DAMAGED as error:
            raise _damaged(self.path, error) from None

    def schema(self) -> pa.Schema:
        with self._opened(metadata=self.metadata, read_dictionary=self.texts) as file:
            fields = [file.schema_arrow.field(name) for name in self.columns]
        columns = [pa.nulls(0, field.type) for field in fields]
        return self._completed(pa.record_batch(columns, self.columns), 0).schema

    def _completed(self, batch: pa.RecordBatch, first_row: int) -> pa.RecordBatch:
        flat = pa.Table.from_batches([batch]).flatten()
        columns = [column.chunk(0) for column in flat.columns]
        if self.constants:
            first = wrap(np.zeros(len(batch), np.int32))
            columns += [value.take(first) for value in self.constants.values()]
        rows = np.arange(first_row, first_row + len(batch) * bool(self.ranges))
        columns += [wrap(start + step * rows) for start, step in self.ranges.values()]
        return pa.record_batch(columns, [*flat.column_names, *self.constants, *self.ranges])

    def span(self, name: str) -> tuple[int, int] | None:
        """The least and greatest value in a column of integers.

        The footer's statistics are not used, because damaged ones make pyarrow end the process.
        """
        ends = []
        for batch in self.batches(None, threads=False, columns=[name]):
            if name not in batch.schema.names or not pa.types.is_integer(batch[name].type):
                return None
            if len(values := view(batch[name].drop_null())):
                ends += [int(values.min()), int(values.max())]
        return (min(ends), max(ends)) if ends else None

    def chunks(self, groups: range | None, threads: bool) -> Iterator[Chunk]:
        groups = groups or range(len(self.group_rows))
        start = sum(self.group_rows[: groups.start])
        if not self.metadata.num_rows:
            columns = [pa.nulls(0, kind) for kind in self.schema().types]
            yield Chunk(pa.table(columns, self.schema().names), partial(self.locate, 0))
        for batch in self.batches(list(groups), threads):
            yield Chunk(pa.Table.from_batches([batch]), partial(self.locate, start))
            start += len(batch)
        if start != sum(self.group_rows[: groups.stop]):
            raise _damaged(self.path, _MISCOUNTED)

    def locate(self, start: int, row: int) -> str:
        return f"{self.path}, row {start + row}"


def _range_indices(schema: pa.Schema) -> dict[str, tuple[int, int]]:
    """The start and step of each named index that pandas saved in the footer, not as a column."""
    try:
        indices = [
            i
            for i in (schema.pandas_metadata or {}).get("index_columns", ())
            if isinstance(i, dict)
        ]
        return {str(i["name"]): (int(i["start"]), int(i["step"])) for i in indices if i["name"]}
    except (LookupError, TypeError, ValueError, AttributeError):
        return {}


def _damaged(path: Path, error: object) -> InputError:
    return InputError(f"{path}: cannot be read as Parquet; is it cut short? {error}".strip())


def read(source: Source) -> Iterator[Boxes]:
    files = [_File(source, *numbered) for numbered in enumerate(_partitions(source))]
    layout = files[0].layout
    by_file = _are_sequences(source, files, layout)
    for file in files:
        if file.layout[:3] != layout[:3]:
            raise InputError(f"{file.path}: has other columns than {files[0].path}")
        if by_file:
            file.constants[FILE] = wrap(np.array([file.number]))
    facts = footer.merged(source.path, [file.facts for file in files])
    whole = _packed(source, files, layout) if source.rows is None else None
    for boxes in read_tables(source, [whole] if whole else _chunks(source, files), layout):
        yield boxes if facts is None else footer.restored(source.path, boxes, facts)


def _partitions(source: Source) -> list[dict[str, pa.Array]]:
    """What the folders of each file, such as video=7, say. A key has one type in all files."""
    folders = [
        {unquote(key): unquote(value) for key, value in re.findall(r"([^/=]+)=([^/]*)/", name)}
        for name in source.files
    ]
    if any(found.keys() != folders[0].keys() for found in folders):
        raise InputError(f"{source.path}: its files are not all partitioned by the same keys")
    columns = {
        key: parsing.to_ids(parsing.trimmed(strings([f[key].replace(_NULL, "") for f in folders])))
        for key in folders[0]
    }
    return [
        {key: _single(column[number : number + 1]) for key, column in columns.items()}
        for number in range(len(folders))
    ]


def _single(value: pa.Array) -> pa.Array:
    return value.dictionary_decode().dictionary_encode() if is_text(value.type) else value


def _are_sequences(source: Source, files: list[_File], layout: Layout) -> bool:
    if are_parts(source) or "sequence" in layout.fields:
        return False
    if source.options.files_are:
        return True
    # The parts of one video follow each other, and may share only the frame at a cut.
    counted = files if layout.counts_frames() and files[1:] else []
    spans = [span for file in counted if (span := file.span(layout.fields["frame"][0]))]
    if any(later[0] < earlier[1] for earlier, later in pairwise(sorted(spans))):
        raise InputError(
            f"{source.path}: its files have frames in common and no sequence column; set "
            "files_are='sequences' if each is a video, or files_are='parts' if they are one table"
        )
    return False


def _chunks(source: Source, files: list[_File]) -> Iterator[Chunk]:
    total, done = sum(file.metadata.num_rows for file in files) or 1, 0
    for file in files:
        for chunk in file.chunks(source.part, threads=source.options.threads != 1):
            yield chunk
            done += len(chunk.table)
            source.report(done / total)


def _packed(source: Source, files: list[_File], layout: Layout) -> Chunk | None:
    """Decodes row groups in parallel, into the final arrays. None for irregular columns."""
    schema = files[0].schema()
    regular = [n for n in layout.boxes if n in schema.names and is_number(schema.field(n).type)]
    if len(regular) != 4 or any(file.schema() != schema for file in files[1:]):
        return None
    groups = [(file, group) for file in files for group in range(file.metadata.num_row_groups)]
    by_column = len(groups) == 1 and source.options.threads != 1
    parts = [
        (file.group_rows[group], partial(file.batches, [group], by_column))
        for file, group in groups
    ]
    try:
        table = pack(
            parts, schema, layout.boxes, schema.names, source.options.threads, report=source.report
        )
    except Irregular:
        return None

    def locate(row: int) -> str:
        for file in files:
            if row < file.metadata.num_rows:
                break
            row -= file.metadata.num_rows
        return file.locate(0, row)

    return Chunk(table, locate)


def split(source: Source, most: int) -> list[Source]:
    """Cuts a file into at most that many runs of row groups."""
    groups = range(len(_File(source, 0, _partitions(source)[0]).group_rows))
    step = len(groups) // most + 1
    return [source._replace(part=groups[first : first + step]) for first in groups[::step]]
