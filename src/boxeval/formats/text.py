"""Plain text labels: a class, perhaps a score, four numbers, and perhaps `difficult`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from boxeval.data.arrays import BOX_FORMAT_REMEDY
from boxeval.data.boxes import Boxes
from boxeval.data.metadata import Metadata
from boxeval.data.tables import parsing
from boxeval.errors import locating
from boxeval.formats._io.label_files import LABEL_OPTIONS, Rows, names_file, read_lines
from boxeval.formats._io.sample import is_number
from boxeval.formats._io.source import POSSIBLE, Format, Source

_EXPECTED = "a class, perhaps a score, four numbers, and perhaps 'difficult'"


def read(source: Source) -> Iterator[Boxes]:
    options = source.options
    rows = read_lines(source, named=True).as_table(range(4, 7), _EXPECTED)
    numbers = rows.numbers
    if not len(numbers):
        yield source.boxes([], frame=rows.frames())
        return
    position = "none" if numbers.shape[1] == 4 else options.score_column or _score_position(rows)
    if options.box_format is None:
        problem = "which can be read in more than one way"
        if rows.names is not None and is_number(rows.names[0].as_py()):
            problem = "which look like pixels, so this is not YOLO"
        raise rows.refusal(np.ones(1, np.bool_), f"{problem}; {BOX_FORMAT_REMEDY}")
    start = 1 if position == "second" else 0
    score = None if position == "none" else numbers[:, 0 if position == "second" else 4]
    spare = numbers.shape[1] - 4 - (score is not None)
    if spare > 1:
        raise rows.refusal(np.ones(1, np.bool_), "expected no score under score_column='none'")
    with locating(rows.locate):
        yield source.boxes(
            numbers[:, start : start + 4],
            frame=rows.frames(),
            label=parsing.to_ids(rows.names),
            score=score,
            ignore=numbers[:, -1] if spare else rows.difficult,
        )


def _score_position(rows: Rows) -> str:
    first = rows.numbers[:, 0]
    if (wrong := (first < 0) | (first > 1)).any():
        raise rows.refusal(
            wrong,
            "expected a score from 0 to 1 before the box; set score_column='last' if it comes "
            "after, score_column='second' if that is one all the same, or score_column='none' if "
            "the last number says difficult",
        )
    return "second"


def detect(_source: Source) -> int:
    """Any words will do, so this is the format of text that no other format knows."""
    return POSSIBLE


FORMAT = Format(
    read,
    detect,
    options=LABEL_OPTIONS,
    facts=Metadata(ids_from_text=True),
    nests=True,
    names_file=names_file,
)
