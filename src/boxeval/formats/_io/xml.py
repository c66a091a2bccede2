"""Reads XML with lxml, and collects what a reader takes from it as columns of text."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
from lxml import etree

from boxeval.data.arrays import Floats
from boxeval.data.arrow import strings, view
from boxeval.data.tables import parsing
from boxeval.errors import InputError, RowError
from boxeval.formats._io import opening

# Nothing is ever expanded or fetched. The parser follows the encoding that a file declares.
SAFE: dict[str, Any] = {"resolve_entities": False, "no_network": True, "load_dtd": False}

_WAITING_ROWS = 1 << 16


@contextmanager
def opened(file: Path, largest: int) -> Iterator[Any]:
    """Yields the open file, and words the parser's errors."""
    if not file.is_file() or file.stat().st_size > largest:
        raise InputError(f"{file}: expected a regular file within the limit of {largest >> 20} MiB")
    try:
        if opening.is_compressed(file.name):
            yield io.BytesIO(opening.read_bytes(file, None, largest))
        else:
            with file.open("rb", buffering=0) as stream:
                yield _nameless(stream)
    except etree.XMLSyntaxError as error:
        if "depth in document" in error.msg:
            raise InputError(f"{file}: is nested deeper than the limit of 256") from None
        causes = "is it cut short, or not in the encoding that it declares?"
        raise InputError(f"{file}: is not valid XML: {error.msg}; {causes}") from None


def _nameless(stream: Any) -> Any:
    """lxml fails on a file whose name is not UTF-8."""
    return SimpleNamespace(read=stream.read)


def require_root(file: Path, element: Any, tag: str) -> None:
    tree = element.getroottree()
    if tree.docinfo.doctype:
        raise InputError(
            f"{file}: has a DOCTYPE, which is refused so that no entity is expanded; remove it"
        )
    if tree.getroot().tag != tag:
        raise InputError(f"{file}: expected XML whose outermost element is <{tag}>")


def root_tag(file: Path) -> str | None:
    """None if the file does not start as XML."""
    with opening.opened(file) as stream:
        try:
            return str(next(etree.iterparse(_nameless(stream), ("start",), **SAFE))[1].tag)
        except etree.XMLSyntaxError:
            return None


class Records:
    """Rows of text by field. They move into Arrow as they come, which takes far less memory."""

    def __init__(self, *fields: str) -> None:
        self._waiting: list[Mapping[str, Any]] = []
        self._columns: dict[str, list[pa.Array]] = {field: [] for field in fields}
        self.count = 0

    def add(self, record: Mapping[str, Any]) -> None:
        self._waiting.append(record)
        self.count += 1
        if len(self._waiting) == _WAITING_ROWS:
            self._flush()

    def _flush(self) -> None:
        for field, column in self._columns.items():
            column.append(strings([record.get(field) or "" for record in self._waiting]))
        self._waiting.clear()

    def text(self, field: str, *, required: bool = False) -> pa.Array:
        """Null where a row lacks the field."""
        self._flush()
        text = parsing.trimmed(pa.concat_arrays(self._columns[field]))
        if required and text.null_count:
            raise RowError(field, int(view(text.is_null()).argmax()), f"has no {field}")
        return text

    def numbers(self, fields: Sequence[str], *, required: bool = True) -> Floats:
        """One column per field."""
        return np.column_stack(
            [view(parsing.to_reals(f, self.text(f, required=required))) for f in fields]
        )

    def sizes(self) -> Floats:
        """`width` and `height`. NaN where they are absent, or zero, as some tools write then."""
        sizes = self.numbers(("width", "height"), required=False)
        sizes[~((sizes > 0) & (sizes < np.inf)).all(axis=1)] = np.nan
        return sizes
