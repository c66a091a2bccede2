"""JSON Lines: one object per line, and one box per object."""

from __future__ import annotations

import codecs
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import json

from boxeval.data.boxes import Boxes
from boxeval.data.tables.convert import Chunk, flattened
from boxeval.errors import RowError, locating
from boxeval.formats._io.lines import Lines, parse_files, require_utf8, row_at
from boxeval.formats._io.opening import opened
from boxeval.formats._io.source import Format, Source
from boxeval.formats._io.table_files import TABLE_OPTIONS, are_parts, read_tables

DEEPEST = 64

_NOT_OPENING = bytes(set(range(256)) - set(b"[{\n"))
_STRING = re.compile(rb'"(?:[^"\\\n]|\\.)*+"?')


def read(source: Source) -> Iterator[Boxes]:
    return read_tables(
        source, parse_files(source, partial(_start, source), _chunk, by_file=not are_parts(source))
    )


def _start(source: Source, file: Path) -> tuple[int, None]:
    with opened(file, source.options.encoding) as stream:
        return 3 if stream.read(3) == codecs.BOM_UTF8 else 0, None


def _chunk(lines: Lines, _layout: None) -> Chunk:
    with locating(locate := lines.locator()):
        return Chunk(flattened(_parse(lines.data)), locate)


def _parse(data: bytes) -> pa.Table:
    _require_shallow(data)
    require_utf8(data)
    try:
        table = _read(data)
        # Arrow takes an id such as "2024-05-01" for a time, which would change its spelling.
        times = [(f.name, pa.string()) for f in table.schema if pa.types.is_timestamp(f.type)]
        return _read(data, pa.schema(times)) if times else table
    except pa.ArrowInvalid as error:
        problem = re.sub(r"\.?( in row \d+)?$", "", str(error))
        raise RowError(
            "", _first_bad_row(data), f"{problem}; expected one whole JSON object per line"
        ) from None


def _first_bad_row(data: bytes) -> int:
    def fails(count: int) -> bool:
        try:
            _read(b"\n".join(lines[: count + 1]))
        except pa.ArrowInvalid:
            return True
        return False

    lines = [line for line in data.splitlines() if line.strip()]
    return bisect_left(range(len(lines)), True, key=fails)


def _read(data: bytes, schema: pa.Schema | None = None) -> pa.Table:
    return json.read_json(
        pa.BufferReader(data),
        json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        json.ParseOptions(explicit_schema=schema),
    )


def _require_shallow(data: bytes) -> None:
    """Arrow builds nested columns by recursion, so great depth would overflow the stack."""
    # In valid JSON, a line that ends in } before one that starts with { ends a whole record.
    lines = data.rstrip().count(b"\n")
    if data.count(b"}\n{") + data.count(b"}\r\n{") == lines and not re.search(
        rb"[^\n]{%d}" % DEEPEST, data.translate(None, _NOT_OPENING)
    ):
        return
    bare = _STRING.sub(b"s", data)
    marks = np.frombuffer(bare, np.uint8)
    steps = np.isin(marks, list(b"[{")).astype(np.int8) - np.isin(marks, list(b"]}"))
    too_deep = np.cumsum(steps, dtype=np.int32) > DEEPEST
    if too_deep.any():
        row = row_at(bare, int(too_deep.argmax()))
        raise RowError("", row, f"is nested deeper than the limit of {DEEPEST}")


FORMAT = Format(read, streams=True, options=(*TABLE_OPTIONS, "encoding"), also_saved_as=(".json",))
