"""The first lines of text files, by which formats that share an ending know their own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import InputError
from boxeval.formats._io.source import Source

NOT_UTF8 = "is not UTF-8 text; save the file with that encoding"
SAMPLE_BYTES = 1 << 14

_SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


class Sample(NamedTuple):
    """The first rows that hold a box.

    Attributes:
        file, line, fields: The first of those rows.
        has_header: A line before it has a word for each of its fields.
        are_words: The rows are words between spaces, in files that could each be an image.
        numbers: Each row's numbers, if the rows are words and the first has nothing else.
    """

    file: Path
    line: str
    fields: list[str]
    has_header: bool
    are_words: bool
    numbers: list[list[float]]

    @property
    def looks_normalized(self) -> bool:
        boxes = (number for row in self.numbers for number in row[1:5])
        return bool(self.numbers) and all(abs(number) <= LARGEST_NORMALIZED for number in boxes)

    def undecided(self, readings: str) -> InputError:
        return InputError(f"{self.file}: a row such as {self.line[:80]!r} {readings}")


def sample_of(source: Source) -> Sample | None:
    """None for files without any row."""
    if not (lines := list(islice(first_lines(source), _SAMPLE_ROWS))):
        return None
    if not (rows := [(file, line) for file, line in lines if is_box_row(line)]):
        raise InputError(f"{lines[0][0]}: got {lines[0][1][:80]!r}, expected a row with a box")
    first, (delimiter, fields) = lines[0][1], split_row(rows[0][1])
    has_header = not is_box_row(first) and sum(map(bool, first.split(delimiter))) >= len(fields)
    are_words = delimiter == " " and "/" not in source.files[0]
    numbers = [
        [float(word.strip('"')) for word in line.replace(",", ".").split() if is_number(word)]
        for _, line in (rows if are_words and all(map(is_number, fields)) else ())
    ]
    return Sample(*rows[0], fields, has_header, are_words, numbers)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip(' "')))


def split_row(line: str) -> tuple[str, list[str]]:
    """The delimiter and the fields of a line that is mostly numbers."""
    words = line.split()
    has_decimal_commas = len(words) >= 5 and all(word[-1] != "," for word in words)
    if ";" not in line and ("," not in line or has_decimal_commas):
        return " ", words
    delimiter = ";" if ";" in line else ","
    return delimiter, line.strip().split(delimiter)


def is_box_row(line: str) -> bool:
    return sum(map(is_number, split_row(line)[1])) >= 4


def has_boxes(file: Path) -> bool:
    return any(map(is_box_row, _lines_of(file, errors="replace")))


def first_lines(source: Source) -> Iterator[tuple[Path, str]]:
    """The lines near the start of each file that are not blank."""
    for file in map(source.folder.joinpath, source.files):
        yield from ((file, line) for line in _lines_of(file))


def _lines_of(file: Path, errors: str = "strict") -> list[str]:
    try:
        with file.open(encoding="utf-8-sig", errors=errors) as stream:
            text = stream.read(SAMPLE_BYTES)
    except UnicodeDecodeError:
        raise InputError(f"{file}: {NOT_UTF8}") from None
    lines = text.split("\n")
    if len(text) == SAMPLE_BYTES and len(lines) > 1:
        lines.pop()
    return [line for line in lines if line.strip(" \t,;")]
