"""What CSV, JSON Lines and Parquet share: one or more files of rows with named columns."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from boxeval.data.boxes import Boxes
from boxeval.data.tables.convert import to_boxes
from boxeval.data.tables.headers import Layout, recognise
from boxeval.errors import InputError
from boxeval.formats._io.chunks import FILE, Piece, grouped
from boxeval.formats._io.file_ids import named_by_file
from boxeval.formats._io.source import Source

# How Spark, Dask, Arrow, DuckDB and Hugging Face name the parts of one table.
_PART = re.compile(r"(part|shard|chunk|data)[-_.]?\d|.*-\d+-of-\d+|[0-9a-f]{32}")
_GROUPED = re.compile(r"\d{1,3}|[1-9]\d{0,2}([.,\s]\d{3})+")


def are_parts(source: Source) -> bool:
    """Whether the option or the names say that the files are parts of one table."""
    if source.options.files_are:
        return source.options.files_are == "parts" or not source.is_folder
    return not source.is_folder or all("/" in name or _PART.match(name) for name in source.files)


def table_chunks(source: Source, pieces: Iterable[Piece], rows: int | None) -> Iterator[Boxes]:
    empty = True
    for piece in grouped(pieces, rows):
        empty = False
        yield piece_to_boxes(source, piece)
    if empty:
        yield Boxes([], origin=source.origin())


def piece_to_boxes(source: Source, piece: Piece, layout: Layout | None = None) -> Boxes:
    names = [name for name in piece.table.column_names if name != FILE]
    layout = layout or recognise(source.path, names, source.options)
    by_file = FILE in piece.table.column_names and "sequence" not in layout.fields
    if by_file:
        layout = replace(layout, fields=layout.fields | {"sequence": (FILE,)})
    origin = source.origin(base_is_open=layout.counts_frames())
    boxes = to_boxes(piece, layout, source.options, origin)
    if source.format in ("csv", "tsv") and layout.counts_frames() and boxes.frame_ids:
        _require_plain_numbers(source, boxes.frame_ids.texts or ())
    if by_file and boxes.sequence_ids is not None:
        files = boxes.sequence_ids.values
        boxes.sequence_ids = named_by_file(source.folder, files, source.stems())
    return boxes


def _require_plain_numbers(source: Source, frames: Sequence[str]) -> None:
    """A spreadsheet's 1,001 would make a string of every frame number."""
    if all(map(_GROUPED.fullmatch, frames)):
        for frame in frames:
            if not frame.isdecimal():
                raise InputError(
                    f"{source.path}: got frame {frame!r}, expected no thousands separators"
                )
