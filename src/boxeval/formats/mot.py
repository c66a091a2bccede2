"""MOTChallenge text: frame, track, left, top, width, height, and a score or flag."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from boxeval.data.boxes import Boxes
from boxeval.data.tables.arrow import view, wrap
from boxeval.data.tables.packing import BOXES, boxes_of, pack_table
from boxeval.data.tables.parsing import NO_SCORE, scores_or_none
from boxeval.errors import InputError, RowError
from boxeval.formats._io import delimited
from boxeval.formats._io.chunks import FILE, Piece, grouped, placing
from boxeval.formats._io.delimited import Dialect, Kind
from boxeval.formats._io.file_ids import named_by_file
from boxeval.formats._io.lines import Block, head, parse_files
from boxeval.formats._io.sample import is_box_row, is_number, split_row
from boxeval.formats._io.source import Source

_CORNERS = ("left", "top", "width", "height")
_KINDS: dict[str, Kind] = {
    "frame": "integer",
    "track": "integer",
    **dict.fromkeys(_CORNERS, "real"),
    "score": "real",
}
_MOST_COLUMNS = 10


def chunks(source: Source, rows: int | None) -> Iterator[Boxes]:
    pieces = parse_files(source, partial(_first_row, source), _parse, by_file=source.is_folder)
    empty = True
    for piece in grouped(pieces, rows):
        empty = False
        yield _to_boxes(piece, source)
    if empty:
        nothing = {name: wrap(np.empty(0, np.int64)) for name in (*_KINDS, FILE)}
        yield _to_boxes(Piece(pa.table(nothing), str), source)


def _first_row(source: Source, file: Path) -> tuple[int, Dialect] | None:
    """Where the rows start, and how they are written. A title or a header may come before."""
    lines = list(head(file))
    if not lines:
        return None
    line = next((x for x in lines if is_box_row(x.text) or _starts_a_row(x.text)), None)
    if line is None:
        raise InputError(f"{file}: has no rows of numbers, expected MOT text")
    delimiter, fields = split_row(line.text)
    count = len(fields) - (not fields[-1].strip())
    if not 6 <= count <= _MOST_COLUMNS:
        raise InputError(
            f"{file}, line {line.number}: got {count} columns in {line.text!r:.80}, expected "
            "MOT's 6 to 10: frame, track, left, top, width, height, score, ..."
        )
    kinds = dict(list(_KINDS.items())[:count])
    columns = [*kinds, *map(str, range(len(kinds), count))] + [""] * (len(fields) - count)
    return line.start, Dialect(delimiter, columns, kinds, source.options.decimal)


def _starts_a_row(line: str) -> bool:
    return all(map(is_number, split_row(line)[1][:2]))


def _parse(block: Block, dialect: Dialect) -> Piece:
    table, place = delimited.parse(block, dialect)
    with placing(place):
        _require_whole_last_row(block, dialect)
    if "score" not in dialect.kinds:
        table = table.append_column("score", wrap(np.full(len(table), NO_SCORE)))
    return Piece(table, place)


def _require_whole_last_row(block: Block, dialect: Dialect) -> None:
    """The last columns are not parsed, so a cut there would pass unnoticed."""
    ends_in_delimiter = dialect.delimiter == " " or dialect.columns[-1] == ""
    if block.data.endswith(b"-" if ends_in_delimiter else (b"-", dialect.delimiter.encode())):
        raise RowError("", len(block.data), "ends inside a row; is the file cut short?")


def _to_boxes(piece: Piece, source: Source) -> Boxes:
    options = source.options
    table = pack_table(piece.table, _CORNERS, options.threads)
    sequence = None
    if source.is_folder:
        files = view(table[FILE]).astype(np.int64, copy=False)
        sequence = named_by_file(source.folder, files, source.stems())
    with placing(piece.place):
        return Boxes(
            boxes_of(table[BOXES]),
            box_format=options.box_format or "xywh",
            frame=view(table["frame"]),
            track=view(table["track"]),
            sequence=sequence,
            score=scores_or_none(view(table["score"])),
            drop_invalid=options.drop_invalid,
            origin=source.origin(score_is_flag=True, base_is_open=True),
        )
