"""Plain text labels: a class, perhaps a score, four numbers, and perhaps `difficult`."""

from __future__ import annotations

import numpy as np

from boxeval.data.boxes import Boxes
from boxeval.data.tables import parsing
from boxeval.data.tables.arrow import ids_of
from boxeval.formats._io.chunks import placing
from boxeval.formats._io.label_files import Rows, read_rows
from boxeval.formats._io.source import Source

_EXPECTED = "a class, perhaps a score, four numbers, and perhaps 'difficult'"


def read(source: Source) -> Boxes:
    options = source.options
    rows = read_rows(source, range(4, 7), _EXPECTED, named=True)
    numbers = rows.numbers
    if not len(numbers):
        return Boxes([], frame=rows.frames(), origin=source.origin())
    position = "none" if numbers.shape[1] == 4 else options.score_column or _score_position(rows)
    if options.box_format is None:
        raise rows.refusal(
            np.ones(1, np.bool_),
            "which can be read in more than one way; set box_format to 'xyxy' (two corners), "
            "'xywh' (top left corner and size) or 'cxcywh' (centre and size)",
        )
    start = 1 if position == "second" else 0
    score = None if position == "none" else numbers[:, 0 if position == "second" else 4]
    spare = numbers.shape[1] - 4 - (score is not None)
    if spare > 1:
        raise rows.refusal(np.ones(1, np.bool_), "expected no score under score_column='none'")
    with placing(rows.place):
        return Boxes(
            numbers[:, start : start + 4],
            box_format=options.box_format,
            frame=rows.frames(),
            label=ids_of("label", parsing.to_ids(rows.names)),
            score=score,
            ignore=numbers[:, -1] if spare else rows.difficult,
            drop_invalid=options.drop_invalid,
            origin=source.origin(),
        )


def _score_position(rows: Rows) -> str:
    first = rows.numbers[:, 0]
    if (wrong := (first < 0) | (first > 1)).any():
        raise rows.refusal(
            wrong,
            "expected a score from 0 to 1 before the box; set score_column to 'last' if it comes "
            "after, 'second' if that is one all the same, or 'none' if the last number says "
            "difficult",
        )
    return "second"
