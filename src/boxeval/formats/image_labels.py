"""Open Images' verified labels: a table of ImageID, LabelName and a Confidence of 0 or 1."""

from __future__ import annotations

import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from boxeval.data.arrow import view, whole
from boxeval.data.id_columns import from_arrow
from boxeval.data.ids import Vocabulary
from boxeval.data.tables import parsing
from boxeval.data.tables.convert import Chunk
from boxeval.data.tables.headers import field_of
from boxeval.data.taxonomy import ImageLabels, image_key
from boxeval.errors import InputError, RowError, locating
from boxeval.formats._io.discovery import require_file, system_errors
from boxeval.formats.csv import read_text_table

_FIELDS = {"frame": "ImageID", "label": "LabelName", "score": "Confidence"}


@system_errors()
def read_image_labels(given: Any) -> ImageLabels:
    """Takes the path of a CSV file, or a table."""
    is_file = isinstance(given, str | PathLike)
    source = str(given) if is_file else "the given table"
    table, locate = (
        read_text_table(require_file(Path(given)), ["frame"]) if is_file else _chunk(given)
    )
    if not len(table):
        raise InputError(f"image_labels: {source} has no rows")
    columns = {}
    for field, usual in _FIELDS.items():
        if len(names := [name for name in table.column_names if field_of(name) == field]) != 1:
            raise InputError(
                f"image_labels: {source} has the columns {table.column_names!r:.200}, "
                f"expected one {usual}"
            )
        columns[field] = parsing.trimmed(whole(table[names[0]]).cast(pa.large_string()))
    with locating(locate):
        for field, column in columns.items():
            if column.null_count:
                raise RowError(
                    field, int(view(column.is_null()).argmax()), f"has no {_FIELDS[field]}"
                )
        is_present = view(parsing.to_flags("Confidence", columns["score"]))
        frames, labels = (from_arrow(field, columns[field]) for field in ("frame", "label"))
    images, classes = Vocabulary(), list(labels.categories or ())
    image = images.add(list(map(image_key, frames.categories or ())))[frames.codes]
    starts = np.concatenate([[0], np.cumsum(np.bincount(image, minlength=len(images)))])
    codes = (2 * labels.codes + is_present)[image.argsort(kind="stable")]
    digest = zlib.crc32(ascii([*images, *classes]).encode() + starts.tobytes() + codes.tobytes())
    return ImageLabels(digest, source, dict(images), classes, starts, codes)


def _chunk(data: Any) -> Chunk:
    try:
        return Chunk(pa.table(data), "image_labels, row {}".format)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"image_labels: got {type(data).__name__}, expected a CSV file or a table: {error}"
        ) from None
