"""The table of formats."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import NamedTuple


class Format(NamedTuple):
    """Where a format's code is, and what it accepts.

    The module has `read(source)`, or if it streams `chunks(source, rows)`.

    Attributes:
        suffixes: How its files' names end, in lower case.
        takes: Which of `PARTICULAR_OPTIONS` mean something to it.
    """

    module: str
    suffixes: tuple[str, ...]
    takes: tuple[str, ...] = ()
    streams: bool = False

    def load(self) -> ModuleType:
        """Imported only now, so that one format does not pay for the libraries of another."""
        return import_module(f"boxeval.formats.{self.module}")


PARTICULAR_OPTIONS = ("box_format", "columns", "score_column", "decimal", "files_are")

_TABLE = ("box_format", "columns", "files_are")
_LABEL_FILES = ("box_format", "score_column", "decimal")

FORMATS = {
    "coco": Format("coco.reader", (".json",)),
    "mot": Format("mot", (".txt",), ("box_format", "decimal"), streams=True),
    "yolo": Format("yolo", (".txt",), _LABEL_FILES),
    "text": Format("text", (".txt",), _LABEL_FILES),
    "voc": Format("voc", (".xml",)),
    "cvat": Format("cvat", (".xml",)),
    "csv": Format("csv", (".csv",), (*_TABLE, "decimal"), streams=True),
    "tsv": Format("csv", (".tsv", ".tab"), (*_TABLE, "decimal"), streams=True),
    "jsonl": Format("jsonl", (".jsonl", ".ndjson"), _TABLE, streams=True),
    "parquet": Format("parquet.reader", (".parquet", ".pq"), _TABLE, streams=True),
}


def formats_ending(suffix: str) -> list[str]:
    return [name for name, entry in FORMATS.items() if suffix.lower() in entry.suffixes]
