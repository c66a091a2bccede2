"""Tells formats that share an ending apart, by their first lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import InputError
from boxeval.formats._io.source import Source

NOT_UTF8 = "is not UTF-8 text; save the file with that encoding"

_SAMPLE_BYTES = 1 << 14
_SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip(' "')))


def split_row(line: str) -> tuple[str, list[str]]:
    """The delimiter and the fields of a line that is mostly numbers."""
    words = line.split()
    if ";" in line:
        delimiter = ";"
    elif "," not in line or (len(words) >= 5 and not any(w[-1] == "," for w in words)):
        return " ", words
    else:
        delimiter = ","
    return delimiter, line.strip().split(delimiter)


def is_box_row(line: str) -> bool:
    return sum(map(is_number, split_row(line)[1])) >= 4


def has_boxes(file: Path) -> bool:
    return any(map(is_box_row, _first_lines(file, errors="replace")))


def is_empty(source: Source) -> bool:
    return next(_lines(source), None) is None


def starts_with_a_box(source: Source) -> bool:
    return any(is_box_row(line) for _, line in islice(_lines(source), 1))


def format_of(source: Source) -> str:
    if source.files and source.files[0].lower().endswith(".xml"):
        with source.file(0).open("rb") as stream:
            head = stream.read(_SAMPLE_BYTES).replace(b"\0", b"")
        return "cvat" if re.search(rb"<annotations[\s>/]", head) else "voc"
    sample = list(islice(_lines(source), _SAMPLE_ROWS))
    rows = [(file, line) for file, line in sample if is_box_row(line)]
    if not sample:
        return "text" if source.is_folder and "/" not in "".join(source.files[:1]) else "mot"
    if not rows:
        file, line = sample[0]
        raise InputError(f"{file}: got {line[:80]!r}, expected a row with a box")
    return _text_format(source, *rows[0], [line for _, line in rows], sample[0][1])


def _text_format(source: Source, file: Path, line: str, lines: list[str], first: str) -> str:
    def undecided(readings: str) -> InputError:
        return InputError(f"{file}: a row such as {line[:80]!r} {readings}")

    delimiter, fields = split_row(line)
    box_format = source.options.box_format
    if not is_box_row(first) and len(list(filter(None, first.split(delimiter)))) >= len(fields):
        raise undecided("can be read by its header (format='csv') or as MOT (format='mot')")
    if delimiter != " " or "/" in source.files[0]:
        return "mot"
    rows = [row.replace(",", ".").split() for row in lines]
    if not all(is_number(word) for word in fields):
        return "text"
    numbers = [[float(word.strip('"')) for word in row if is_number(word)] for row in rows]
    if all(abs(number) <= LARGEST_NORMALIZED for row in numbers for number in row[1:5]):
        return "yolo" if box_format in (None, "cxcywh") else "text"
    has_tracks = len(fields) > 5 and all(row[1].is_integer() for row in numbers)
    if has_tracks and (len(fields) > 6 or not source.is_folder):
        return "mot"
    if has_tracks:
        raise undecided("can be MOT (format='mot') or a class, a score and a box (format='text')")
    if box_format is None:
        raise undecided(
            "is not YOLO, whose numbers are shares of the image from 0 to 1. These look like "
            "pixels: set format='text' and box_format"
        )
    return "text"


def _lines(source: Source) -> Iterator[tuple[Path, str]]:
    for name in source.files:
        file = source.folder / name
        yield from ((file, line) for line in _first_lines(file))


def _first_lines(file: Path, errors: str = "strict") -> list[str]:
    try:
        with file.open(encoding="utf-8-sig", errors=errors) as stream:
            text = stream.read(_SAMPLE_BYTES)
    except UnicodeDecodeError:
        raise InputError(f"{file}: {NOT_UTF8}") from None
    lines = text.split("\n")
    if len(text) == _SAMPLE_BYTES and len(lines) > 1:
        lines.pop()
    return [line for line in lines if line.strip(" \t,;")]
