"""Cuts text files into chunks of whole lines, and parses the chunks in parallel."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

import numpy as np

from boxeval.data.arrow import wrap
from boxeval.data.tables.convert import Chunk
from boxeval.errors import InputError, RowError
from boxeval.formats._io.chunks import FILE
from boxeval.formats._io.sample import NOT_UTF8
from boxeval.formats._io.source import Source
from boxeval.support.threads import in_order

CHUNK_BYTES = 1 << 21
LONGEST_LINE = 1 << 24

# Spreadsheets save an empty row as its delimiters.
BLANK = b' \t,;|"\r\n'

_HEAD_BYTES = 1 << 20
_HEAD_LINES = 100
_STEP = 1 << 12
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n|$)")

Layout = TypeVar("Layout")


class Lines(NamedTuple):
    file: Path
    offset: int
    data: bytes

    def locator(self) -> Callable[[int], str]:
        """Lines are counted only for an error, by reading the file again."""
        file, offset, length = self.file, self.offset, len(self.data)

        def locate(row: int) -> str:
            with file.open("rb") as stream:
                feeds = returns = 0
                while data := stream.read(min(CHUNK_BYTES, offset - stream.tell())):
                    feeds, returns = feeds + data.count(b"\n"), returns + data.count(b"\r")
                before = max(feeds, returns)
                starts = list(_row_lines(stream.read(length)))
            return f"{file}, line {before + starts[min(row, len(starts) - 1)] if starts else 1}"

        return locate


def row_at(data: bytes, position: int) -> int:
    """The number of the row that holds a byte."""
    return sum(1 for _ in _row_lines(data[:position] + b"x")) - 1


def require_utf8(data: bytes) -> None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        raise RowError("", row_at(data, error.start), NOT_UTF8) from None


def _row_lines(data: bytes) -> Iterator[int]:
    quoted = False
    for number, line in enumerate(data.splitlines(), 1):
        if not quoted and line.strip(BLANK):
            yield number
        quoted ^= line.count(b'"') % 2 == 1


class HeadLine(NamedTuple):
    number: int
    start: int
    end: int
    text: str


def head(file: Path) -> Iterator[HeadLine]:
    """The first lines that are not blank, where a title or a header may be."""
    with file.open("rb") as stream:
        data = stream.read(_HEAD_BYTES)
    start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    found = 0
    for number, line in enumerate(_LINE.finditer(data, start), 1):
        if line.end() == _HEAD_BYTES and not found:
            raise InputError(f"{file}, line {number}: no row ends within the limit of 1 MiB")
        if found == _HEAD_LINES or line.end() == _HEAD_BYTES:
            return
        if line[0].strip(BLANK):
            found += 1
            try:
                yield HeadLine(number, line.start(), line.end(), line[0].decode().rstrip("\r\n"))
            except UnicodeDecodeError:
                raise InputError(f"{file}, line {number}: {NOT_UTF8}") from None


def parse_files(
    source: Source,
    find_start: Callable[[Path], tuple[int, Layout] | None],
    parse: Callable[[Lines, Layout], Chunk],
    *,
    by_file: bool,
) -> Iterator[Chunk]:
    """Yields the parsed chunks of each file, in order.

    Args:
        find_start: Returns the offset of a file's rows and their layout, or None if it has none.
        by_file: Adds the column `FILE`.
    """

    def tasks() -> Iterator[tuple[int, Lines, Layout]]:
        total, done = source.size() or 1, 0
        for number, file in enumerate(source.paths()):
            if (start := find_start(file)) is None:
                continue
            for lines in _cut(file, start[0]):
                if not lines.data.isspace():
                    yield number, lines, start[1]
                done += len(lines.data)
                source.report(min(done / total, 1.0))

    def work(task: tuple[int, Lines, Layout]) -> Chunk:
        number, lines, layout = task
        table, locate = parse(lines, layout)
        if by_file:
            table = table.append_column(FILE, wrap(np.full(len(table), number, np.int32)))
        return Chunk(table, locate)

    return in_order(work, tasks(), source.options.threads)


def _cut(file: Path, offset: int) -> Iterator[Lines]:
    with file.open("rb") as stream:
        size = file.stat().st_size
        while offset < size:
            end = _line_end(stream, offset + CHUNK_BYTES, size)
            stream.seek(offset)
            data = stream.read(end - offset)
            if b'"' in data and data.count(b'"') % 2:
                data += _rest_of_quoted(stream.read(_HEAD_BYTES))
            yield Lines(file, offset, data)
            offset += len(data)
            if not data:  # The file shrank.
                return


def _rest_of_quoted(data: bytes) -> bytes:
    """The lines up to the end of a quoted field with line breaks; none after a stray quote."""
    quotes = 1
    for line in _LINE.finditer(data):
        quotes += line[0].count(b'"')
        if quotes % 2 == 0:
            return data[: line.end()] if line.end() < _HEAD_BYTES else b""
    return b""


def _line_end(stream: BinaryIO, position: int, size: int) -> int:
    """Where the line that holds `position` ends."""
    stream.seek(position)
    for start in range(position, position + LONGEST_LINE, _STEP):
        data = stream.read(_STEP)
        if ending := re.search(rb"\r\n?|\n", data):
            return start + ending.end()
        if len(data) < _STEP:
            return size
    raise InputError(
        f"{stream.name}: the line at byte {position:,} is longer than the limit of "
        f"{LONGEST_LINE >> 20} MiB"
    )
