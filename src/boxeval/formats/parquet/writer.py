"""Writes Parquet that any tool can read, with the rest of what is known in the footer."""

from __future__ import annotations

from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from boxeval.data.arrow import strings, wrap
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.data.schema import COLUMNS, UNREAD
from boxeval.errors import InputError
from boxeval.formats.parquet import footer
from boxeval.support.progress import Report

# Several groups let a file be read in parallel and in bounded memory.
_GROUP_ROWS = 1 << 19

_CORNERS = {
    "xyxy": ("x_min", "y_min", "x_max", "y_max"),
    "xywh": ("x_min", "y_min", "width", "height"),
    "cxcywh": ("x_center", "y_center", "width", "height"),
}


def write(boxes: Boxes, file: BinaryIO, report: Report, role: object, like: object) -> None:
    if like is not None:
        raise InputError("like: is only for predictions saved as COCO JSON")
    columns = {name: boxes._columns[name] for name in COLUMNS if name in boxes._columns}
    columns |= {
        k.removeprefix(UNREAD): v for k, v in boxes._columns.items() if k.startswith(UNREAD)
    }
    ids = {name: column for name, column in columns.items() if isinstance(column, Ids)}
    try:
        texts = {n: strings(c.categories) for n, c in ids.items() if c.categories is not None}
    except UnicodeEncodeError as error:
        raise InputError(f"the id {error.object!r} is not text that Parquet can hold") from None
    arrays = {name: column.codes for name, column in ids.items()}
    arrays |= dict(zip(_CORNERS[boxes._box_format], boxes._coordinates.T, strict=True))
    arrays |= {name: column for name, column in columns.items() if name not in ids}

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
        writer.add_key_value_metadata({footer.KEY: footer.describe(boxes)})
