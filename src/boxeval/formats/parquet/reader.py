"""Parquet: one file, or a data set of several, with or without hive partitions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from boxeval.data.boxes import Boxes
from boxeval.data.tables import parsing
from boxeval.data.tables.arrow import is_number, is_text, strings, view, wrap
from boxeval.data.tables.headers import Layout, recognise
from boxeval.data.tables.packing import Irregular, Part, pack
from boxeval.errors import InputError
from boxeval.formats._io.chunks import FILE, Piece, grouped
from boxeval.formats._io.source import Source
from boxeval.formats._io.table_files import are_parts, piece_to_boxes
from boxeval.formats.parquet import footer as parquet_facts

# Small enough that a batch is still in the cache when it is copied to its place.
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
            with pq.ParquetFile(self.path, thrift_string_size_limit=_LARGEST_FOOTER) as file:
                self.metadata, stored = file.metadata, file.schema_arrow
        except _DAMAGED as error:
            raise _damaged(self.path, error) from None
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        self.group_rows = [group.num_rows for group in groups]
        if sum(self.group_rows) != self.metadata.num_rows or min(self.group_rows, default=0) < 0:
            raise _damaged(self.path, _MISCOUNTED)
        self.facts = parquet_facts.load(self.path, self.metadata.metadata)
        self.texts = [field.name for field in stored if is_text(field.type)]
        self.constants = {key: value for key, value in partition.items() if key not in stored.names}
        inner = [part.name for field in stored for part in field.flatten()]
        self.layout = recognise(self.path, [*inner, *self.constants], source.options)
        used = self.layout.used()
        self.columns = [f.name for f in stored if any(p.name in used for p in f.flatten())]

    def batches(
        self, groups: list[int] | None, threads: bool, columns: list[str] | None = None
    ) -> Iterator[pa.RecordBatch]:
        try:
            with pq.ParquetFile(
                self.path,
                metadata=self.metadata,
                read_dictionary=self.texts,
                pre_buffer=False,
                buffer_size=1 << 20,
                page_checksum_verification=True,
            ) as file:
                for batch in file.iter_batches(
                    _BATCH_ROWS, groups, columns or self.columns, threads
                ):
                    yield self._completed(batch)
        except _DAMAGED as error:
            raise _damaged(self.path, error) from None

    def schema(self) -> pa.Schema:
        with pq.ParquetFile(self.path, metadata=self.metadata, read_dictionary=self.texts) as file:
            fields = [file.schema_arrow.field(name) for name in self.columns]
        columns = [pa.nulls(0, field.type) for field in fields]
        return self._completed(pa.record_batch(columns, self.columns)).schema

    def _completed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        flat = pa.Table.from_batches([batch]).flatten()
        columns = [column.chunk(0) for column in flat.columns]
        if self.constants:
            first = wrap(np.zeros(len(batch), np.int32))
            columns += [value.take(first) for value in self.constants.values()]
        return pa.record_batch(columns, [*flat.column_names, *self.constants])

    def span(self, name: str) -> tuple[int, int] | None:
        """The least and greatest of a column of integers.

        Not from the footer's statistics: asking for damaged ones makes pyarrow end the process.
        """
        ends = []
        for batch in self.batches(None, threads=False, columns=[name]):
            if name not in batch.schema.names or not pa.types.is_integer(batch[name].type):
                return None
            if len(values := view(batch[name].drop_null())):
                ends += [int(values.min()), int(values.max())]
        return (min(ends), max(ends)) if ends else None

    def pieces(self, groups: range | None, threads: bool) -> Iterator[Piece]:
        groups = groups or range(len(self.group_rows))
        start = sum(self.group_rows[: groups.start])
        if not self.metadata.num_rows:
            columns = [pa.nulls(0, kind) for kind in self.schema().types]
            yield Piece(pa.table(columns, self.schema().names), partial(self.place, 0))
        for batch in self.batches(list(groups), threads):
            yield Piece(pa.Table.from_batches([batch]), partial(self.place, start))
            start += len(batch)
        if start != sum(self.group_rows[: groups.stop]):
            raise _damaged(self.path, _MISCOUNTED)

    def place(self, start: int, row: int) -> str:
        return f"{self.path}, row {start + row}"


def _damaged(path: Path, error: object) -> InputError:
    return InputError(f"{path}: cannot be read as Parquet; is it cut short? {error}".strip())


def chunks(source: Source, rows: int | None) -> Iterator[Boxes]:
    files = [_File(source, *numbered) for numbered in enumerate(_partitions(source))]
    if not files:
        yield Boxes([], origin=source.origin())
        return
    layout = files[0].layout
    by_file = _are_sequences(source, files, layout)
    for file in files:
        if file.layout != layout:
            raise InputError(f"{file.path}: has other columns than {files[0].path}")
        if by_file:
            file.constants[FILE] = wrap(np.array([file.number]))
    facts = parquet_facts.merged(source.path, [file.facts for file in files])
    whole = _packed(source, files, layout) if rows is None else None
    for piece in [whole] if whole else grouped(_pieces(source, files), rows):
        boxes = piece_to_boxes(source, piece, layout)
        yield boxes if facts is None else parquet_facts.restored(source.path, boxes, facts)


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
        for key in (folders[0] if folders else ())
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
            f"{source.path}: its files have frames in common and no sequence column; set files_are "
            "to 'sequences' if each is a video, or to 'parts' if they are one table"
        )
    return False


def _pieces(source: Source, files: list[_File]) -> Iterator[Piece]:
    total, done = sum(file.metadata.num_rows for file in files) or 1, 0
    for file in files:
        for piece in file.pieces(source.row_groups, threads=source.options.threads != 1):
            yield piece
            done += len(piece.table)
            source.report(done / total)


def _packed(source: Source, files: list[_File], layout: Layout) -> Piece | None:
    """Decodes row groups in parallel, straight into place. None where the columns are irregular."""
    schema = files[0].schema()
    regular = [n for n in layout.boxes if n in schema.names and is_number(schema.field(n).type)]
    if len(regular) != 4 or any(file.schema() != schema for file in files[1:]):
        return None
    groups = [(file, group) for file in files for group in range(file.metadata.num_row_groups)]
    by_column = len(groups) == 1 and source.options.threads != 1
    parts = [
        Part(file.group_rows[group], partial(file.batches, [group], by_column))
        for file, group in groups
    ]
    try:
        table = pack(
            parts, schema, layout.boxes, schema.names, source.options.threads, report=source.report
        )
    except Irregular:
        return None

    def place(row: int) -> str:
        for file in files:
            if row < file.metadata.num_rows:
                break
            row -= file.metadata.num_rows
        return file.place(0, row)

    return Piece(table, place)


def row_group_runs(path: Path, most: int) -> list[range]:
    """The file's row groups in at most that many runs."""
    with pq.ParquetFile(path, thrift_string_size_limit=_LARGEST_FOOTER) as file:
        groups = range(file.num_row_groups)
    step = len(groups) // most + 1
    return [groups[first : first + step] for first in groups[::step]]
