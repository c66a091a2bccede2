"""CSV and TSV with a header."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import TypeAlias

import pyarrow as pa

from boxeval.data.boxes import Boxes
from boxeval.data.metadata import Metadata
from boxeval.data.schema import COLUMNS
from boxeval.data.tables.convert import Chunk
from boxeval.data.tables.headers import NoBoxColumns, field_of, is_index
from boxeval.errors import InputError
from boxeval.formats._io.chunks import grouped
from boxeval.formats._io.delimited import Dialect, Kind, parse
from boxeval.formats._io.lines import HeadLine, head, parse_files
from boxeval.formats._io.options import ReadOptions
from boxeval.formats._io.sample import first_lines, is_box_row, is_number, sample_of
from boxeval.formats._io.source import CERTAIN, NO, POSSIBLE, Format, Source
from boxeval.formats._io.table_files import TABLE_OPTIONS, are_parts, layout_of, read_tables

# Given a location, a header and the row after it, says how to parse the columns that are wanted.
KindsOf: TypeAlias = Callable[[str, list[str], list[str]], dict[str, Kind]]
_DELIMITERS = ",;\t| "
_GROUPED = re.compile(r"\d{1,3}|[1-9]\d{0,2}([.,\s]\d{3})+")


def detect(source: Source) -> int:
    """MOT rows are also saved as .csv, where they have no header, and tables as .txt."""
    if source.suffix != ".txt":
        return POSSIBLE if is_box_row(next(first_lines(source), ("", ""))[1]) else CERTAIN
    if not ((sample := sample_of(source)) and sample.has_title):
        return NO
    try:
        _header(source, partial(_kinds, source), sample.file)
    except NoBoxColumns:
        return CERTAIN if sample.has_header else NO
    except InputError:
        pass
    return CERTAIN


def read(source: Source) -> Iterator[Boxes]:
    header = partial(_header, source, partial(_kinds, source))
    chunks = parse_files(source, header, parse, by_file=not are_parts(source))
    for boxes in read_tables(source, chunks):
        # A spreadsheet's 1,001 would turn every frame number into a string.
        frames = boxes._metadata.base_is_open and (ids := boxes._ids("frame")) and ids.categories
        if frames and all(map(_GROUPED.fullmatch, frames)) and not all(map(str.isdecimal, frames)):
            frame = next(frame for frame in frames if not frame.isdecimal())
            raise InputError(
                f"{source.path}: got frame {frame!r}, expected no thousands separators"
            )
        yield boxes


def read_text_table(path: Path, keys: Collection[str]) -> Chunk:
    """Any table that has one of these fields, with every column as text."""

    def kinds(location: str, names: list[str], _row: list[str]) -> dict[str, Kind]:
        if not any(field_of(name) in keys for name in names):
            raise NoBoxColumns(
                f"{location}: got the columns {names!r:.200}, expected {' or '.join(keys)}"
            )
        return {name: "text" for name in names if name.strip() and not is_index(name)}

    source = Source(path, path.parent, [path.name], False, ReadOptions())
    chunks = parse_files(source, partial(_header, source, kinds), parse, by_file=False)
    return next(grouped(chunks, None), Chunk(pa.table({}), str))


def read_text_columns(path: Path, keys: Collection[str]) -> dict[str, list[str | None]]:
    """Those fields get their usual names, and empty cells are None."""
    return {
        field_of(name) if field_of(name) in keys else name.strip(): [
            (cell or "").strip() or None for cell in cells
        ]
        for name, cells in read_text_table(path, keys).table.to_pydict().items()
    }


def _header(source: Source, kinds_of: KindsOf, file: Path) -> tuple[int, Dialect] | None:
    """Where the rows start, and how they are written. Titles above the header are passed over."""
    likeliest: tuple[int, InputError] | None = None
    lines = head(file, source.options.encoding)
    for line, following in pairwise(chain(lines, [None])):
        assert line is not None
        location = f"{file}, line {line.number}"
        for delimiter in sorted(_DELIMITERS, key=lambda d: (d == " ", -line.text.count(d))):
            names = _split(location, line.text, delimiter)
            try:
                kinds = kinds_of(location, names, _cells(following, delimiter))
            except NoBoxColumns as error:
                width = len(list(filter(str.strip, names))) if delimiter != " " else 1
                if not is_box_row(line.text) and (likeliest is None or width > likeliest[0]):
                    likeliest = (width, error)
                continue
            if len(names) > 1 or not any(mark in line.text for mark in _DELIMITERS[:-1]):
                return line.end, Dialect(delimiter, names, kinds, source.options.decimal)
        if is_box_row(line.text):
            if likeliest is None or likeliest[0] < 4:
                raise NoBoxColumns(
                    f"{location}: got {line.text!r:.80} and no header before it. Add a line that "
                    "names the columns, such as image,label,x_min,y_min,x_max,y_max; or for MOT "
                    "rows set format='mot'"
                )
            break
    if likeliest:
        raise likeliest[1]
    return None


def _cells(line: HeadLine | None, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line.text if line else ""], delimiter=delimiter), [])
    except csv.Error:
        return []


def _split(location: str, line: str, delimiter: str) -> list[str]:
    try:
        names = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{location}: is no header: {error}") from None
    if names[1:] and not names[0].strip():  # As pandas saves an index that has no name.
        names[0] = "Unnamed: 0"
    # pyarrow needs different names, and what stands in brackets is disregarded.
    seen: set[str] = set()
    for index, name in enumerate(names):
        names[index] = f"{name} ({index + 1})" if name in seen else name
        seen.add(name)
    return names


def _kinds(source: Source, location: str, names: list[str], row: list[str]) -> dict[str, Kind]:
    fractions = {
        name
        for name, cell in zip(names, row, strict=False)
        if is_number(cell) and not cell.strip(" -").isdecimal()
    }
    layout = layout_of(source, location, names).without(fractions)
    kinds: dict[str, Kind] = dict.fromkeys(layout.unread, "id")
    kinds |= dict.fromkeys(layout.boxes, "real" if layout.boxes[1:] else "text")
    for field, own in layout.fields.items():
        kinds |= dict.fromkeys(own, COLUMNS[field].kind if field in COLUMNS else "real")
    return kinds


FORMAT = Format(
    read,
    detect,
    streams=True,
    options=(*TABLE_OPTIONS, "decimal", "encoding"),
    also_saved_as=(".txt", ".csv", ".tsv"),
    facts=Metadata(ids_from_text=True),
)
