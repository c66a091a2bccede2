"""CSV and TSV with a header."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from boxeval.data.boxes import Boxes
from boxeval.data.metadata import Metadata
from boxeval.data.schema import COLUMNS
from boxeval.data.tables.headers import Layout, NoBoxColumns
from boxeval.errors import InputError
from boxeval.formats._io.delimited import Dialect, Kind, parse
from boxeval.formats._io.lines import head, parse_files
from boxeval.formats._io.sample import first_lines, is_box_row
from boxeval.formats._io.source import CERTAIN, POSSIBLE, Format, Source
from boxeval.formats._io.table_files import TABLE_OPTIONS, are_parts, layout_of, read_tables

_DELIMITERS = ",;\t| "
_GROUPED = re.compile(r"\d{1,3}|[1-9]\d{0,2}([.,\s]\d{3})+")


def detect(source: Source) -> int:
    """MOT rows are also saved as .csv, where they have no header."""
    return POSSIBLE if is_box_row(next(first_lines(source), ("", ""))[1]) else CERTAIN


def read(source: Source) -> Iterator[Boxes]:
    chunks = parse_files(source, partial(_header, source), parse, by_file=not are_parts(source))
    for boxes in read_tables(source, chunks):
        # A spreadsheet's 1,001 would turn every frame number into a string.
        frames = boxes._metadata.base_is_open and (ids := boxes._ids("frame")) and ids.categories
        if frames and all(map(_GROUPED.fullmatch, frames)) and not all(map(str.isdecimal, frames)):
            frame = next(frame for frame in frames if not frame.isdecimal())
            raise InputError(
                f"{source.path}: got frame {frame!r}, expected no thousands separators"
            )
        yield boxes


def _header(source: Source, file: Path) -> tuple[int, Dialect] | None:
    """Where the rows start, and how they are written. Titles above the header are passed over."""
    likeliest: tuple[int, InputError] | None = None
    for line in head(file):
        location = f"{file}, line {line.number}"
        for delimiter in sorted(_DELIMITERS, key=lambda d: (d == " ", -line.text.count(d))):
            names = _split(location, line.text, delimiter)
            try:
                layout = layout_of(source, location, names)
            except NoBoxColumns as error:
                width = len(list(filter(str.strip, names))) if delimiter != " " else 1
                if likeliest is None or width > likeliest[0]:
                    likeliest = (width, error)
                continue
            if len(names) > 1 or not any(mark in line.text for mark in _DELIMITERS[:-1]):
                return line.end, Dialect(delimiter, names, _kinds(layout), source.options.decimal)
        if is_box_row(line.text):
            break
    if likeliest:
        raise likeliest[1]
    return None


def _split(location: str, line: str, delimiter: str) -> list[str]:
    try:
        names = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{location}: is no header: {error}") from None
    # pyarrow needs different names, and what stands in brackets is disregarded.
    seen: set[str] = set()
    for index, name in enumerate(names):
        names[index] = f"{name} ({index + 1})" if name in seen else name
        seen.add(name)
    return names


def _kinds(layout: Layout) -> dict[str, Kind]:
    kinds: dict[str, Kind] = dict.fromkeys(layout.boxes, "real" if layout.boxes[1:] else "text")
    for field, names in layout.fields.items():
        kinds |= dict.fromkeys(names, COLUMNS[field].kind if field in COLUMNS else "real")
    return kinds


FORMAT = Format(
    read,
    detect,
    streams=True,
    options=(*TABLE_OPTIONS, "decimal"),
    also_saved_as=(".txt", ".csv", ".tsv"),
    facts=Metadata(ids_from_text=True),
)
