"""Ids for frames and sequences that are known by a name, such as that of their file."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from boxeval.data.arrays import Array
from boxeval.data.ids import Ids
from boxeval.errors import InputError


def named_ids(location: object, index: Array, names: list[str]) -> Ids:
    """Row i has the id `names[index[i]]`."""
    if len(set(names)) < len(names):
        raise InputError(f"{location}: has {Counter(names).most_common(1)[0][0]!r} twice")
    return Ids(index.astype(np.int64, copy=False), names, np.arange(len(names)))


def image_ids(
    location: object, index: Array, names: list[str], stems: list[str], sizes: Any = None
) -> Ids:
    """Frame ids for images that are known by name.

    If every stem is a different number, those numbers are the ids, as they are in COCO and in
    Ultralytics' predictions. The names are kept either way.
    """
    if names and all(map(str.isdecimal, stems)) and max(map(len, stems)) <= 18:
        numbers = np.array(list(map(int, stems)), np.int64)
        if (np.diff(np.sort(numbers)) > 0).all():
            return Ids(numbers[index], None, numbers).with_details(names=names, sizes=sizes)
    return named_ids(location, index, names).with_details(names=names, sizes=sizes)
