"""Writes Parquet that any tool can read, with the rest of what is known in the footer."""

from __future__ import annotations

from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from boxeval.data.boxes import Boxes
from boxeval.data.tables.arrow import strings, wrap
from boxeval.errors import InputError
from boxeval.formats.parquet import footer as parquet_facts
from boxeval.support.progress import Report

# Several groups let a file be read in parallel and in bounded memory.
_GROUP_ROWS = 1 << 19

_CORNERS = {
    "xyxy": ("x_min", "y_min", "x_max", "y_max"),
    "xywh": ("x_min", "y_min", "width", "height"),
    "cxcywh": ("x_center", "y_center", "width", "height"),
}


def write_parquet(boxes: Boxes, file: BinaryIO, report: Report) -> None:
    ids = {f: found for f in parquet_facts.ID_FIELDS if (found := getattr(boxes, f"{f}_ids"))}
    try:
        texts = {f: strings(found.texts) for f, found in ids.items() if found.texts is not None}
    except UnicodeEncodeError as error:
        raise InputError(f"the id {error.object!r} is not text that Parquet can hold") from None
    arrays = {field: found.values for field, found in ids.items()}
    arrays |= dict(zip(_CORNERS[boxes.box_format], boxes.coordinates.T, strict=True))
    for name in ("score", "area", "crowd", "ignore"):
        if getattr(boxes, name) is not None:
            arrays[name] = getattr(boxes, name)

    def group(start: int) -> pa.Table:
        columns = {name: wrap(array[start : start + _GROUP_ROWS]) for name, array in arrays.items()}
        return pa.table(columns | {name: texts[name].take(columns[name]) for name in texts})

    first = group(0)
    with pq.ParquetWriter(
        file, first.schema, use_dictionary=list(ids), write_page_checksum=True
    ) as writer:
        for start in range(0, len(boxes), _GROUP_ROWS):
            writer.write_table(group(start) if start else first)
            report(start / len(boxes))
        writer.add_key_value_metadata({parquet_facts.KEY: parquet_facts.describe(boxes)})
