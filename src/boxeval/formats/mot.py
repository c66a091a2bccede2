"""MOTChallenge text: frame, track, left, top, width, height, and a score or flag."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from boxeval.data.arrow import view, wrap
from boxeval.data.boxes import Boxes
from boxeval.data.metadata import Metadata
from boxeval.data.tables.convert import Chunk
from boxeval.data.tables.packing import BOXES, boxes_of, pack_table
from boxeval.data.tables.parsing import NO_SCORE, scores_or_none
from boxeval.errors import InputError, locating
from boxeval.formats._io.chunks import FILE, grouped
from boxeval.formats._io.delimited import Dialect, Kind, parse
from boxeval.formats._io.file_ids import named_ids
from boxeval.formats._io.lines import Lines, head, parse_files
from boxeval.formats._io.sample import is_box_row, is_number, sample_of, split_row
from boxeval.formats._io.source import CERTAIN, NO, Format, Source

_CORNERS = ("left", "top", "width", "height")
_KINDS: dict[str, Kind] = {
    "frame": "integer",
    "track": "integer",
    **dict.fromkeys(_CORNERS, "real"),
    "score": "real",
}
_MOST_COLUMNS = 10


def detect(source: Source) -> int:
    if (sample := sample_of(source)) is None:
        return NO if source.is_folder and "/" not in "".join(source.files[:1]) else CERTAIN
    if sample.has_header:
        raise sample.undecided("can be read by its header (format='csv') or as MOT (format='mot')")
    if not sample.are_words:
        return CERTAIN
    has_tracks = len(sample.fields) > 5 and all(row[1].is_integer() for row in sample.numbers)
    if not (sample.numbers and has_tracks) or sample.looks_normalized:
        return NO
    if len(sample.fields) == 6 and source.is_folder:
        raise sample.undecided(
            "can be MOT (format='mot') or a class, a score and a box (format='text')"
        )
    return CERTAIN


def read(source: Source) -> Iterator[Boxes]:
    chunks = parse_files(source, partial(_first_row, source), _parse, by_file=source.is_folder)
    nothing = pa.table({name: wrap(np.empty(0, np.int64)) for name in (*_KINDS, FILE)})
    chunk = None
    for chunk in grouped(chunks, source.rows):
        yield _to_boxes(source, *chunk)
    if chunk is None:
        yield _to_boxes(source, nothing, str)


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


def _parse(lines: Lines, dialect: Dialect) -> Chunk:
    table, locate = parse(lines, dialect)
    # The last columns are not parsed, so a cut there would pass unnoticed.
    ends_in_delimiter = dialect.delimiter == " " or dialect.columns[-1] == ""
    if lines.data.endswith(b"-" if ends_in_delimiter else (b"-", dialect.delimiter.encode())):
        raise InputError(f"{locate(len(table))}: ends inside a row; is the file cut short?")
    if "score" not in dialect.kinds:
        table = table.append_column("score", wrap(np.full(len(table), NO_SCORE)))
    return Chunk(table, locate)


def _to_boxes(source: Source, table: pa.Table, locate: Callable[[int], str]) -> Boxes:
    table = pack_table(table, _CORNERS, source.options.threads)
    folder = source.folder
    files = named_ids(folder, view(table[FILE]), source.stems()) if source.is_folder else None
    with locating(locate):
        ids = {"sequence": files, "frame": view(table["frame"]), "track": view(table["track"])}
        score = scores_or_none(view(table["score"]))
        return source.boxes(boxes_of(table[BOXES]), score=score, **ids)


FORMAT = Format(
    read,
    detect,
    streams=True,
    options=("box_format", "decimal"),
    box_format="xywh",
    also_saved_as=(".csv", ".tsv"),
    facts=Metadata(is_video=True, score_is_flag=True, base_is_open=True),
)
