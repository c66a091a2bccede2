"""Cuts text files into chunks of whole lines, and parses the chunks in parallel."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from boxeval.data.arrow import wrap
from boxeval.data.tables.convert import Chunk
from boxeval.errors import InputError, RowError
from boxeval.formats._io.chunks import FILE
from boxeval.formats._io.opening import NOT_UTF8, is_compressed, opened
from boxeval.formats._io.source import Source
from boxeval.support.threads import in_order

CHUNK_BYTES = 1 << 21
LONGEST_LINE = 1 << 24

# Spreadsheets save an empty row as its delimiters.
BLANK = b' \t,;|"\r\n'

_HEAD_BYTES = 1 << 20
_HEAD_LINES = 100
# This much mostly holds those lines. Reading no more matters in a folder of many files.
_USUAL_HEAD_BYTES = 1 << 13
_LINE = re.compile(rb"[^\r\n]*(\r\n?|\n|$)")

Layout = TypeVar("Layout")


class Lines(NamedTuple):
    file: Path
    offset: int
    data: bytes
    encoding: str | None

    def locator(self) -> Callable[[int], str]:
        """Lines are counted only for an error, by reading the file again."""
        file, offset, length, encoding = self.file, self.offset, len(self.data), self.encoding

        def locate(row: int) -> str:
            with opened(file, encoding) as stream:
                feeds = returns = 0
                for start in range(0, offset, CHUNK_BYTES):
                    data = stream.read(min(CHUNK_BYTES, offset - start))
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


def head(file: Path, encoding: str | None) -> Iterator[HeadLine]:
    """The first lines that are not blank, where a title or a header may be."""
    with opened(file, encoding) as stream:
        data = stream.read(_USUAL_HEAD_BYTES)
        if sum(bool(line.strip(BLANK)) for line in data.splitlines()) <= _HEAD_LINES:
            data += stream.read(_HEAD_BYTES - len(data))
    if 0 in data[:2]:  # UTF-16 without a mark is valid UTF-8.
        raise InputError(f"{file}: {NOT_UTF8}")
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
            for lines in _cut(file, start[0], source.options.encoding):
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


def _cut(file: Path, offset: int, encoding: str | None) -> Iterator[Lines]:
    size, rest = file.stat().st_size, b""
    with opened(file, encoding) as stream:
        stream.read(offset)
        while True:
            wanted = max(CHUNK_BYTES, len(rest))
            data = rest + stream.read(wanted)
            more = len(data) - len(rest) == wanted
            end = (data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1) if more else len(data)
            if len(data) > LONGEST_LINE and not re.search(rb"[\r\n]", data[:LONGEST_LINE]):
                raise InputError(
                    f"{file}: a line after byte {offset:,} is longer than the limit of "
                    f"{LONGEST_LINE >> 20} MiB"
                )
            data, rest = data[:end], data[end:]
            if b'"' in data and data.count(b'"') % 2:
                rest += stream.read(max(_HEAD_BYTES - len(rest), 0))
                quoted = _rest_of_quoted(rest[:_HEAD_BYTES])
                data, rest = data + quoted, rest[len(quoted) :]
            is_plain = encoding is None and not is_compressed(file.name)
            if not more and (offset + len(data) if is_plain else file.stat().st_size) < size:
                raise InputError(f"{file}: became shorter while it was read")
            if data:
                yield Lines(file, offset, data, encoding)
            offset += len(data)
            if not (more or rest):
                return


def _rest_of_quoted(data: bytes) -> bytes:
    """The lines up to the end of a quoted field with line breaks; none after a stray quote."""
    quotes = 1
    for line in _LINE.finditer(data):
        quotes += line[0].count(b'"')
        if quotes % 2 == 0:
            return data[: line.end()] if line.end() < _HEAD_BYTES else b""
    return b""
