"""The first lines of text files, by which formats that share an ending know their own."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import InputError
from boxeval.formats._io.opening import NOT_UTF8, opened, plain_name
from boxeval.formats._io.source import Source

SAMPLE_BYTES = 1 << 14

_SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
# What tools leave beside labels. An image may have such a name too, so the content decides.
_STRAY = re.compile(
    r"(?i)(.*/)?(classes|class_?names|labels?|labelmap|names|predefined_classes|train|val|valid"
    r"|trainval|test|notes|licen[cs]e|readme.*|seqmaps?|.*[._]names)\.txt"
)


class Sample(NamedTuple):
    """The first rows that hold a box.

    Attributes:
        file, line, fields: The first of those rows.
        has_header: A line before it has a word for each of its fields.
        has_title: There is any line before it.
        are_words: The rows are words that do not start as MOT's do, in files that could each be
            an image.
        numbers: Each row's numbers, if the rows are words and the first has nothing else.
    """

    file: Path
    line: str
    fields: list[str]
    has_header: bool
    has_title: bool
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
    lines = tuple(islice(first_lines(source), _SAMPLE_ROWS))
    return _sample(lines, source.is_folder, source.is_by_folder) if lines else None


@lru_cache(maxsize=2)  # Each format that could have these files asks.
def _sample(lines: tuple[tuple[Path, str], ...], is_folder: bool, is_by_folder: bool) -> Sample:
    if not (rows := [(file, line) for file, line in lines if is_box_row(line)]):
        raise InputError(f"{lines[0][0]}: got {lines[0][1][:80]!r}, expected a row with a box")
    (delimiter, fields), above = split_row(rows[0][1]), lines[: lines.index(rows[0])]
    between = "\t" if "\t" in rows[0][1].strip() else delimiter.strip() or None
    width = len(list(filter(None, rows[0][1].split(between))))
    has_header = any(len(list(filter(None, line.split(between)))) >= width for _, line in above)
    words = [[word.strip('" ') for word in split_row(line)[1]] for _, line in rows]
    starts_as_mot = all(
        re.fullmatch(r"-?\d+([.,]0*(e\+\d+)?|\.\d+e\+\d+)?", word)
        for row in words
        for word in row[:2]
    )
    are_words = (delimiter == " " or (is_folder and not starts_as_mot)) and not is_by_folder
    numbers = [
        [float(word.replace(",", ".")) for word in row if is_number(word)]
        for row in (words if are_words and all(map(is_number, fields)) else ())
    ]
    return Sample(*rows[0], fields, has_header, bool(above), are_words, numbers)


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


def is_stray(folder: Path, name: str, encoding: str | None = None) -> bool:
    """Whether a text file beside labels is something else, such as a list of classes."""
    if not _STRAY.fullmatch(plain_name(name)):
        return False
    try:
        return not any(map(is_box_row, _lines_of(folder / name, encoding)))
    except InputError:
        return True


def first_lines(source: Source) -> Iterator[tuple[Path, str]]:
    """The lines near the start of each file that are not blank."""
    for file in map(source.folder.joinpath, source.files):
        yield from ((file, line) for line in _lines_of(file, source.options.encoding))


def _lines_of(file: Path, encoding: str | None) -> list[str]:
    if not file.is_file():
        return []
    with opened(file, encoding) as stream:
        data = stream.read(SAMPLE_BYTES)
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text[:2]:  # UTF-16 without a mark is valid UTF-8.
        raise InputError(f"{file}: {NOT_UTF8}")
    lines = re.split(r"\r\n?|\n", text)
    if len(data) == SAMPLE_BYTES and len(lines) > 1:
        lines.pop()
    return [line for line in lines if line.strip(" \t,;")]
