"""What CSV, JSON Lines and Parquet share: one or more files of rows with named columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from boxeval.data.boxes import Boxes
from boxeval.data.tables.convert import Chunk, to_boxes
from boxeval.data.tables.headers import Layout, recognise
from boxeval.formats._io.chunks import FILE, grouped
from boxeval.formats._io.source import Source

TABLE_OPTIONS = ("box_format", "columns", "files_are")

# How Spark, Dask, Arrow, DuckDB and Hugging Face name the parts of one table.
_PART = re.compile(r"(part|shard|chunk|data)[-_.]?\d|.*-\d+-of-\d+|[0-9a-f]{32}")


def are_parts(source: Source) -> bool:
    """Whether the option or the names say that the files are parts of one table."""
    if source.options.files_are:
        return source.options.files_are == "parts" or not source.is_folder
    return not source.is_folder or all("/" in name or _PART.match(name) for name in source.files)


def layout_of(source: Source, location: object, header: Sequence[str]) -> Layout:
    options, is_shared = source.options, "box_format" in source.shared
    return recognise(location, header, options.columns, options.box_format, names_win=is_shared)


def read_tables(
    source: Source, chunks: Iterable[Chunk], layout: Layout | None = None
) -> Iterator[Boxes]:
    """Without `layout`, each chunk's own columns tell."""
    for chunk in grouped(chunks, source.rows):
        names = chunk.table.column_names
        own = layout or layout_of(source, source.path, [name for name in names if name != FILE])
        by_file = FILE in names and "sequence" not in own.fields
        if by_file:
            own = own._replace(fields=own.fields | {"sequence": (FILE,)})
        metadata = source.metadata(files_are_sequences=by_file)
        boxes = to_boxes(chunk, own, metadata, source.options.drop_invalid, source.options.threads)
        if by_file and (files := boxes._ids("sequence")):
            boxes = boxes._with(sequence=source.sequences(files.codes))
        yield boxes
