"""Ids for frames and sequences that are known by a name, such as that of their file."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any
from unicodedata import normalize

import numpy as np

from boxeval.data.arrays import Array
from boxeval.data.ids import Ids
from boxeval.errors import InputError

IMAGE_SUFFIXES = set("jpg jpeg png bmp webp tif tiff gif avif heic jp2 mpo pfm pgm ppm dng".split())  # noqa: SIM905
_UNDECODED = re.compile("[\udc80-\udcff]")
_PADDED = re.compile(r"(^|/)0+(?=\d+$)")
_SEQUENCES = {
    "mot15": re.compile(
        r"ADL-Rundle-\d|AVG-TownCentre|ETH-[A-Z]\w+|KITTI-\d\d|PETS09-S2L\d|TUD-[A-Z]\w+|Venice-\d"
    ),
    "mot17": re.compile(r"MOT1[67]-\d\d(-(DPM|FRCNN|SDP))?"),
    "mot20": re.compile(r"MOT20-\d\d"),
}


def benchmark_of(sequences: Iterable[str]) -> str | None:
    """The benchmark that has sequences of all these names."""
    names = list(sequences)
    found = (key for key, own in _SEQUENCES.items() if names and all(map(own.fullmatch, names)))
    return next(found, None)


def as_text(name: str) -> str:
    """A file name as an id. Bytes that are not UTF-8 are spelt out, so that tables can hold it."""
    return name if name.isascii() else _UNDECODED.sub(lambda c: f"%{ord(c[0]) & 255:X}", name)


def composed(name: str) -> str:
    """macOS saves an accent in a file name as a character of its own."""
    return normalize("NFC", name)


def without_suffix(name: str) -> str:
    path = composed(name).replace("\\", "/")
    stem, dot, suffix = path.rpartition(".")
    return stem if dot and suffix.lower() in IMAGE_SUFFIXES else path


def image_stem(name: str) -> str:
    return without_suffix(name).rpartition("/")[2]


def unpadded(name: str) -> str:
    """Without the zeros before a name that is a number."""
    return _PADDED.sub(r"\1", name) if "0" in name else name


def loosely(key: Any) -> Any:
    """The same for all the spellings of an id that may be joined."""
    return unpadded(image_stem(key)) if isinstance(key, str) else key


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
