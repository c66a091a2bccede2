"""COCO and LVIS JSON: annotation files, and results as a bare or wrapped list."""

from typing import Any

from boxeval.data.metadata import Metadata
from boxeval.formats._io.source import Format
from boxeval.formats.coco.reader import read


def _write(*arguments: Any, **keywords: Any) -> None:
    from boxeval.formats.coco.writer import write  # Only writing needs pyarrow.

    write(*arguments, **keywords)


FORMAT = Format(
    read,
    write=_write,
    options=("box_format", "encoding"),
    box_format="xywh",
    facts=Metadata(area_only_annotates=True, class_base_is_open=True),
)
