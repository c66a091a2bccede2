"""Keeps `Boxes` safe from a caller who reuses an array: by a copy, or by noticing the change."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from boxeval import _core
from boxeval.data.arrays import Array, read_only
from boxeval.errors import InputError

# A larger array would take longer to copy than to evaluate.
LARGEST_COPY = 1 << 20
_WATCHED_VALUES = 256


class Loan(NamedTuple):
    """An array that was too large to copy, and what it held.

    Attributes:
        watched: The bytes of some values, spread evenly from the first to the last.
        checksum: For coordinates, their box format and the checksum of them all.
    """

    name: str
    array: Array
    watched: bytes
    checksum: tuple[str, int] | None = None


def keep(name: str, array: Array, loans: list[Loan]) -> Array:
    """Returns a read-only copy of a small array. A large one is added to the loans instead."""
    if array.nbytes <= LARGEST_COPY:
        array = array.copy()
        array.setflags(write=False)
    else:
        loans.append(Loan(name, array := read_only(array), _watched(array)))
    return array


def require_unchanged(loans: Iterable[Loan], *, thoroughly: bool = False) -> None:
    """`thoroughly` also reads all coordinates again."""
    for name, array, watched, checksum in loans:
        differs = _watched(array) != watched
        if thoroughly and checksum and not differs:
            differs = _core.box_statistics(array, checksum[0])[-1] != checksum[1]
        if differs:
            raise InputError(
                f"{name}: the array was changed after Boxes was made from it. Arrays above "
                f"{LARGEST_COPY >> 20} MiB are borrowed, so pass a copy of one that is reused"
            )


def _watched(array: Array) -> bytes:
    values = array.reshape(-1)
    step = len(values) // _WATCHED_VALUES | 1  # An odd step meets all four coordinates.
    return b"".join(part.tobytes() for part in (values[::step], values[:4], values[-4:]))
