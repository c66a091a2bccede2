"""The table of formats."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from boxeval.errors import require_choice
from boxeval.formats._io.source import Format

# Each format's module, which defines `FORMAT`, and the endings of its files in lower case. Of two
# formats that are equally sure of a file, the first takes it.
FORMATS = {
    "coco": ("coco", ".json"),
    "voc_results": ("voc_results", ".txt"),
    "kitti": ("kitti", ".txt"),
    "mot": ("mot", ".txt"),
    "yolo": ("yolo", ".txt"),
    "text": ("text", ".txt"),
    "voc": ("voc", ".xml"),
    "cvat": ("cvat", ".xml"),
    "csv": ("csv", ".csv"),
    "tsv": ("csv", ".tsv", ".tab", ".txt"),
    "jsonl": ("jsonl", ".jsonl", ".ndjson"),
    "parquet": ("parquet", ".parquet", ".pq"),
}


@cache
def load(name: str) -> Format:
    """A format is imported on first use, so that it does not pay for another's libraries."""
    require_choice("format", name, FORMATS)
    found: Format = import_module(f"boxeval.formats.{FORMATS[name][0]}").FORMAT
    return found._replace(name=name, suffixes=FORMATS[name][1:])


def formats_ending(suffix: str) -> list[Format]:
    return [load(name) for name, entry in FORMATS.items() if suffix.lower() in entry[1:]]
