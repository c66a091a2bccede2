"""Reads folders of small text or XML files through the core, several batches at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from boxeval import _core
from boxeval.data.arrays import Integers
from boxeval.data.tables.arrow import byte_strings
from boxeval.errors import InputError
from boxeval.formats._io.chunks import in_order
from boxeval.formats._io.source import Source

LARGEST_LABEL_FILE = 1 << 26

_BATCH_FILES = 1024
_BITS = _core.adapters.PLACE_BITS

Result = TypeVar("Result")


class Found(NamedTuple):
    """Pieces of text, each with its place: the file, and its line or element. Places rise."""

    places: Integers
    text: pa.Array

    @classmethod
    def of(cls, raw: tuple[Any, Any, Any], first_file: int) -> Found:
        return cls(raw[0] + (first_file << _BITS), byte_strings(raw[1], raw[2]))


def file_of(places: Any) -> Any:
    return places >> _BITS


def line_of(place: int) -> int:
    return place & ((1 << _BITS) - 1)


def in_batches(
    source: Source, read: Callable[[bytes, bytes], Any], finish: Callable[[Any, int], Result]
) -> Iterator[Result]:
    """Gives finish(read(folder, names), number of the first file) for each batch of files."""
    folder = os.fsencode(source.folder)

    def work(first: int) -> Result:
        names = os.fsencode("\0".join(source.files[first : first + _BATCH_FILES]))
        try:
            raw = read(folder, names)
        except ValueError as error:
            number, problem = error.args
            raise InputError(f"{source.file(first + number)}: {problem}") from None
        return finish(raw, first)

    firsts = range(0, len(source.files) or 1, _BATCH_FILES)
    for done, result in enumerate(in_order(work, firsts, source.options.threads), 1):
        yield result
        source.report(done / len(firsts))
