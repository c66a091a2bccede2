"""MOTChallenge text: frame, track, left, top, width, height, a score or flag, and a class."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from boxeval.data.arrays import Array, Floats
from boxeval.data.arrow import view, wrap
from boxeval.data.boxes import Boxes
from boxeval.data.file_ids import benchmark_of
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata
from boxeval.data.tables.convert import Chunk
from boxeval.data.tables.packing import BOXES, boxes_of, pack_table
from boxeval.data.tables.parsing import NO_SCORE, scores_or_none
from boxeval.errors import InputError, RowError, locating
from boxeval.formats._io.challenge import class_names, sequence_folder, videos_of
from boxeval.formats._io.chunks import FILE, grouped
from boxeval.formats._io.delimited import Dialect, Kind, parse
from boxeval.formats._io.lines import Lines, head, parse_files
from boxeval.formats._io.sample import is_box_row, is_number, sample_of, split_row
from boxeval.formats._io.source import CERTAIN, LIKELY, NO, Format, Source

_CORNERS = ("left", "top", "width", "height")
_KINDS: dict[str, Kind] = {
    "frame": "integer",
    "track": "integer",
    **dict.fromkeys(_CORNERS, "real"),
    "score": "real",
}
_MOST_COLUMNS, _SAMPLED_ROWS = 10, 32
# For each file, the names of its classes.
Names: TypeAlias = list[list[str] | None]


def detect(source: Source) -> int:
    if (sample := sample_of(source)) is None:
        return NO if source.is_folder and not source.is_by_folder else CERTAIN
    if sample.has_header:
        return NO
    sureness = LIKELY if sample.has_title else CERTAIN
    if not sample.are_words:
        return sureness
    has_tracks = len(sample.fields) > 5 and all(row[1].is_integer() for row in sample.numbers)
    if not (sample.numbers and has_tracks) or sample.looks_normalized:
        return NO
    if len(sample.fields) == 6 and source.is_folder:
        raise sample.undecided(
            "can be MOT (format='mot') or a class, a score and a box (format='text')"
        )
    return sureness


def read(source: Source) -> Iterator[Boxes]:
    chunks = parse_files(source, partial(_first_row, source), _parse, by_file=source.is_folder)
    nothing = pa.table({name: wrap(np.empty(0, np.int64)) for name in (*_KINDS, FILE)})
    names, chunk = list(map(class_names, source.paths())), None
    folders = (sequence_folder(file) for file in source.paths())
    benchmark = benchmark_of(
        f.name if f else stem for f, stem in zip(folders, source.stems(), strict=True)
    )
    facts = {"videos": videos_of(source), "benchmark": None if any(names) else benchmark}
    for chunk in grouped(chunks, source.rows):
        yield _to_boxes(source, *chunk, names, facts)
    if chunk is None:
        yield _to_boxes(source, nothing, str, names, facts)


def _first_row(source: Source, file: Path) -> tuple[int, Dialect] | None:
    """Where the rows start, and how they are written. A title or a header may come before."""
    lines = head(file, source.options.encoding)
    if (first := next(lines, None)) is None:
        return None
    could_start = (x for x in chain([first], lines) if is_box_row(x.text) or _starts_a_row(x.text))
    if (line := next(could_start, None)) is None:
        raise InputError(f"{file}: has no rows of numbers, expected MOT text")
    delimiter, fields = split_row(line.text)
    count = len(fields) - (not fields[-1].strip())
    if not 6 <= count <= _MOST_COLUMNS:
        raise InputError(
            f"{file}, line {line.number}: got {count} columns in {line.text!r:.80}, expected "
            "MOT's 6 to 10: frame, track, left, top, width, height, score, ..."
        )
    rows = [split_row(each.text)[1][:count] for each in [line, *islice(lines, _SAMPLED_ROWS)]]
    numbers = _numbers([row for row in rows if len(row) == count])
    if len(numbers) and _is_one_image(numbers):
        raise InputError(
            f"{file}, line {line.number}: got {line.text!r:.80}, which as MOT is a box at most one "
            "pixel wide. If the rows are left, top, width, height, score and class, as VisDrone's "
            "are, save them as one CSV file with a header and a column for the image"
        )
    kinds = dict(list(_KINDS.items())[:count])
    # In MOT15 the last three columns are a place in the world, or -1.
    classes = numbers[:, 7] if count > 7 and len(numbers) else np.full(1, -1.0)
    if (classes == np.trunc(classes)).all() and classes.max() >= 0 and classes.min() >= -1:
        kinds["class"] = "integer"
    columns = [*kinds, *map(str, range(len(kinds), count))] + [""] * (len(fields) - count)
    return line.start, Dialect(delimiter, columns, kinds, source.options.decimal)


def _numbers(rows: list[list[str]]) -> Floats:
    try:
        return np.array(rows, np.float64)
    except ValueError:
        return np.array([list(map(_number, row)) for row in rows])


def _number(word: str) -> float:
    return float(word.strip('" ').replace(",", ".")) if is_number(word) else np.nan


def _is_one_image(rows: Floats) -> bool:
    """Whether the fifth number is a score and the sixth a class, after a box in pixels."""
    is_score, is_class = (rows[:, 4] >= 0) & (rows[:, 4] <= 1), rows[:, 5] == np.trunc(rows[:, 5])
    return bool(is_score.all() and is_class.all() and (rows[:, 2:4].min(axis=1) > 1).all())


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


def _to_boxes(
    source: Source,
    table: pa.Table,
    locate: Callable[[int], str],
    names: Names,
    facts: dict[str, Any],
) -> Boxes:
    table = pack_table(table, _CORNERS, source.options.threads)
    files = view(table[FILE]) if source.is_folder else np.zeros(0, int)
    with locating(locate):
        ids = {"frame": view(table["frame"]), "track": view(table["track"])}
        label = _labels(table, files, names) if "class" in table.column_names else None
        score = scores_or_none(view(table["score"]))
        boxes = source.boxes(
            boxes_of(table[BOXES]),
            sequence=source.sequences(files),
            label=label,
            score=score,
            **ids,
        )
    if label is None and len(boxes) and facts["benchmark"] != "mot15":
        facts = facts | {"benchmark": None}  # The later benchmarks go by the classes.
    return boxes._with_facts(classes_from_mot=label is not None and not any(names), **facts)


def _labels(table: pa.Table, file_of: Array, names: Names) -> Ids:
    """With names that differ between the files, the names become the labels."""
    numbers = view(table["class"])
    numbers = (
        np.nan_to_num(numbers, nan=-1).astype(np.int64) if table["class"].null_count else numbers
    )
    if not any(names):
        return Ids(numbers)
    lists = [own or [] for own in names]
    counts, file_of = (
        np.array(list(map(len, lists))),
        file_of if len(lists) > 1 else np.zeros(1, int),
    )
    if (unnamed := (numbers < 1) | (numbers > counts[file_of])).any():
        row = int(unnamed.argmax())
        raise RowError(
            "class", row, f"got class {numbers[row]}, expected a line number of labels.txt"
        )
    if all(own == lists[0] for own in lists):
        return Ids(numbers).listing(range(1, counts[0] + 1), complete=True, names=lists[0])
    every = Ids.of([name for own in lists for name in own]).with_details()
    return every.take((counts.cumsum() - counts)[file_of] + numbers - 1)


FORMAT = Format(
    read,
    detect,
    streams=True,
    options=("box_format", "decimal", "encoding"),
    box_format="xywh",
    also_saved_as=(".csv", ".tsv"),
    facts=Metadata(
        is_video=True, score_is_flag=True, base_is_open=True, frames_count_from_one=True
    ),
)
