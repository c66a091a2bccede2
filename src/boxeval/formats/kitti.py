"""KITTI's tracking labels: frame, track, class, truncation, occlusion, angle, corners, and 3D."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from boxeval.data.arrow import view
from boxeval.data.boxes import Boxes
from boxeval.data.id_columns import from_arrow
from boxeval.data.metadata import Metadata
from boxeval.data.tables.packing import BOXES, boxes_of, pack_table
from boxeval.errors import InputError, locating
from boxeval.formats._io.chunks import FILE, grouped
from boxeval.formats._io.delimited import Dialect, Kind, parse
from boxeval.formats._io.lines import head, parse_files
from boxeval.formats._io.sample import is_box_row, is_number, sample_of, split_row
from boxeval.formats._io.source import CERTAIN, NO, Format, Source

_CORNERS = ("left", "top", "right", "bottom")
_KINDS: dict[str, Kind] = {
    "frame": "integer",
    "track": "integer",
    "class": "id",
    **dict.fromkeys(("truncation", "occlusion", *_CORNERS, "score"), "real"),
}
_COLUMNS = [*list(_KINDS)[:5], "angle", *_CORNERS, *"hwlxyzr", "score"]
# The benchmark scores neither boxes that are more occluded than this, nor truncated ones.
_MOST_OCCLUSION = 2


def detect(source: Source) -> int:
    fields = sample.fields if (sample := sample_of(source)) else []
    return CERTAIN if len(fields) in (17, 18) and not is_number(fields[2]) else NO


def read(source: Source) -> Iterator[Boxes]:
    chunks = parse_files(source, partial(_first_row, source), parse, by_file=source.is_folder)
    table = None
    for table, locate in grouped(chunks, source.rows):
        with locating(locate):
            yield _to_boxes(source, pack_table(table, _CORNERS, source.options.threads))
    if table is None:
        yield source.boxes([], sequence=source.sequences(np.empty(0, int)), frame=[], track=[])


def _first_row(source: Source, file: Path) -> tuple[int, Dialect] | None:
    for line in head(file, source.options.encoding):
        if is_box_row(line.text):
            delimiter, fields = split_row(line.text)
            if len(fields) not in (17, 18):
                raise InputError(
                    f"{file}, line {line.number}: got {len(fields)} columns, expected the 17 of "
                    "KITTI's tracking labels, or 18 with a score"
                )
            columns = _COLUMNS[: len(fields)]
            kinds = {name: kind for name, kind in _KINDS.items() if name in columns}
            return line.start, Dialect(delimiter, columns, kinds, source.options.decimal)
    return None


def _to_boxes(source: Source, table: pa.Table) -> Boxes:
    label = from_arrow("label", table["class"])
    is_unscored = (view(table["truncation"]) > 0) | (view(table["occlusion"]) > _MOST_OCCLUSION)
    return source.boxes(
        boxes_of(table[BOXES]),
        sequence=source.sequences(view(table[FILE])) if source.is_folder else None,
        frame=view(table["frame"]),
        track=view(table["track"]),
        label=label,
        score=view(table["score"]) if "score" in table.column_names else None,
        ignore=is_unscored | (label.decode() == "DontCare"),
    )


FORMAT = Format(
    read,
    detect,
    streams=True,
    options=("decimal", "encoding"),
    facts=Metadata(
        is_video=True, base_is_open=True, frames_count_from_zero=True, benchmark="kitti"
    ),
)
