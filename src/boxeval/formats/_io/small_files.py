"""Reads a folder of small files in batches, several at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeVar

from boxeval.formats._io.source import Source
from boxeval.support.threads import in_order

LARGEST_LABEL_FILE = 1 << 26

_BATCH_FILES = 1024

T = TypeVar("T")


def in_batches(source: Source, read: Callable[[range], T]) -> Iterator[T]:
    """Yields what `read` makes of each range of file numbers."""
    files = range(len(source.files))
    batches = [files[first : first + _BATCH_FILES] for first in files[::_BATCH_FILES]]
    for done, result in enumerate(in_order(read, batches, source.options.threads), 1):
        yield result
        source.report(done / len(batches))
