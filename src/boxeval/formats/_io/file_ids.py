"""Records which frames, classes and sequences a source lists."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from boxeval.data.arrays import Integers
from boxeval.data.ids import Ids
from boxeval.errors import InputError


def listed_or_used(ids: Ids) -> Integers:
    return ids.unique() if ids.known is None else ids.known


def with_known(
    ids: Ids, known: Sequence[Any], names: Sequence[str] | None = None, *, complete: bool = False
) -> Ids:
    """The same rows, from a source that lists the distinct ids `known`."""
    if ids.texts is None and not (len(known) and isinstance(known[0], str) and not len(ids.values)):
        return Ids(ids.values, None, np.array(known, dtype=np.int64), names, complete)
    codes = {text: code for code, text in enumerate(ids.texts or ())}
    listed = np.array([codes.setdefault(text, len(codes)) for text in known], dtype=np.int64)
    return Ids(ids.values, list(codes), listed, names, complete)


def named_by_file(place: object, files: Integers, names: list[str]) -> Ids:
    """Ids for rows that belong to the file, or the element, whose number is in `files`."""
    if len(set(names)) < len(names):
        ordered = sorted(names)
        twice = next(a for a, b in pairwise(ordered) if a == b)
        raise InputError(f"{place}: has {twice!r} twice")
    return Ids(files, names, np.arange(len(names)))


def image_ids(
    place: object, images: Integers, names: list[str], stems: list[str], *, complete: bool = False
) -> Ids:
    """Frame ids for images known by name.

    Where every stem is a different number, those are the ids, as they are in COCO and in
    Ultralytics' predictions. The names are kept either way.
    """
    if names and all(map(str.isdecimal, stems)) and max(map(len, stems)) <= 18:
        numbers = np.array(list(map(int, stems)), dtype=np.int64)
        if (np.diff(np.sort(numbers)) > 0).all():
            return Ids(numbers[images], None, numbers, names, complete)
    ids = named_by_file(place, images, names)
    return Ids(ids.values, names, ids.known, names, complete)
