"""CSV and TSV with a header."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from boxeval.data.boxes import Boxes
from boxeval.data.tables.headers import Layout, NoBoxColumns, recognise
from boxeval.errors import InputError
from boxeval.formats._io import delimited
from boxeval.formats._io.delimited import Dialect, Kind
from boxeval.formats._io.lines import head, parse_files
from boxeval.formats._io.sample import is_box_row
from boxeval.formats._io.source import Source
from boxeval.formats._io.table_files import are_parts, table_chunks

_DELIMITERS = ",;\t| "
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("frame", "sequence", "label", "track"), "id"),
    **dict.fromkeys(("crowd", "ignore"), "flag"),
}


def chunks(source: Source, rows: int | None) -> Iterator[Boxes]:
    header = partial(_header, source)
    pieces = parse_files(source, header, delimited.parse, by_file=not are_parts(source))
    return table_chunks(source, pieces, rows)


def _header(source: Source, file: Path) -> tuple[int, Dialect] | None:
    """Where the rows start, and how they are written. Titles above the header are passed over."""
    likeliest: tuple[int, InputError] | None = None
    for line in head(file):
        place = f"{file}, line {line.number}"
        for delimiter in sorted(_DELIMITERS, key=lambda d: (d == " ", -line.text.count(d))):
            names = _split(place, line.text, delimiter)
            try:
                layout = recognise(place, names, source.options)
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


def _split(place: str, line: str, delimiter: str) -> list[str]:
    try:
        names = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{place}: is no header: {error}") from None
    # pyarrow needs different names, and what stands in brackets is disregarded.
    seen: set[str] = set()
    for index, name in enumerate(names):
        names[index] = f"{name} ({index + 1})" if name in seen else name
        seen.add(name)
    return names


def _kinds(layout: Layout) -> dict[str, Kind]:
    kinds: dict[str, Kind] = dict.fromkeys(layout.boxes, "real" if layout.boxes[1:] else "text")
    for field, names in layout.fields.items():
        kinds |= dict.fromkeys(names, _KINDS.get(field, "real"))
    return kinds
