"""The lists of a COCO JSON file as raw columns, before anything is asked of their values."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Integers
from boxeval.data.ids import Ids
from boxeval.errors import InputError
from boxeval.formats._io.opening import NOT_UTF8, is_compressed, opened
from boxeval.support.platform import handle_of

RECORD_KEYS = ("annotations", "predictions", "results", "detections")

# Key, kind, and the pool that holds its strings. Ids of one pool can be compared as numbers.
_RECORD_FIELDS = (
    ("image_id", "id", "images"),
    ("category_id", "id", "categories"),
    ("bbox", "box", ""),
    ("score", "real", ""),
    ("area", "real", ""),
    ("iscrowd", "flag", ""),
    ("ignore", "flag", ""),
    ("track_id", "id", "tracks"),
    ("file_name", "id", "record files"),
)
_ANNOTATION_ID = ("id", "id", "annotations")
_IMAGE_FIELDS = (
    ("id", "id", "images"),
    ("file_name", "text", "files"),
    ("coco_url", "text", "urls"),
    ("width", "size", ""),
    ("height", "size", ""),
    ("neg_category_ids", "id_list", "categories"),
    ("not_exhaustive_category_ids", "id_list", "categories"),
)
_CATEGORY_FIELDS = (
    ("id", "id", "categories"),
    ("name", "text", "names"),
    ("frequency", "text", "frequencies"),
)
_DTYPES = {"real": np.float64, "size": np.float64, "box": np.float64, "flag": np.bool_}


class Texts(Sequence[str]):
    """Strings that stay UTF-8 bytes until they are asked for."""

    def __init__(self, data: Array, starts: Integers, ends: Integers) -> None:
        self._data, self._starts, self._ends = data, starts, ends

    def take(self, rows: Any) -> Texts:
        return Texts(self._data, self._starts[rows], self._ends[rows])

    def last_parts(self) -> Texts:
        """What follows the last slash of each."""
        after_slash = np.r_[0, np.flatnonzero(self._data == ord("/")) + 1]
        last = after_slash[np.searchsorted(after_slash, self._ends, "right") - 1]
        return Texts(self._data, np.maximum(self._starts, last), self._ends)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: Any) -> Any:
        return _decode(self._data[self._starts[index] : self._ends[index]].tobytes())

    def __iter__(self) -> Iterator[str]:
        data, parts = self._data.tobytes(), map(slice, self._starts.tolist(), self._ends.tolist())
        if data.isascii():  # Then each byte is a character, and one decoding serves all.
            return map(data.decode().__getitem__, parts)
        return (_decode(data[part]) for part in parts)


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


class Column(NamedTuple):
    """One key of a list's records. A key that is null counts as missing.

    Attributes:
        values: One read-only value per record, zero where it is missing; for strings, indices into
            `texts`. A key that holds lists has all their items here, end to end.
        missing: The records that lack the key.
        owners: For a key that holds lists, the record of each value.
        first_integer, first_string: The first record with an id of that type, or -1. Where there
            are both, `values` cannot tell them apart.
    """

    values: Array
    missing: Integers
    owners: Integers
    first_integer: int
    first_string: int
    texts: Texts | None

    @property
    def is_whole(self) -> bool:
        """Every record has the key, and its values are of one type."""
        return not len(self.missing) and min(self.first_integer, self.first_string) < 0

    @property
    def ids(self) -> Ids:
        return Ids(self.values, self.texts)

    def filled(self, fill: Any) -> Array:
        """The values, with `fill` where they are missing."""
        if not len(self.missing):
            return self.values
        values = self.values.copy()
        values[self.missing] = fill
        return values


class Records(NamedTuple):
    """A list: its key in the file, its length, and a column for each key that any record has.

    Attributes:
        has_more: Some record has a key that was not asked for, or a value that counts as missing.
    """

    key: str
    rows: int
    columns: dict[str, Column]
    has_more: bool = False


class CocoColumns(NamedTuple):
    """A file's three lists; None for those it lacks. A bare list has the key "records"."""

    annotations: Records | None
    images: Records | None
    categories: Records | None


def read_columns(
    path: str | os.PathLike[str],
    *,
    annotation_ids: bool = False,
    images_as_text: bool = False,
    encoding: str | None = None,
    threads: int = 0,
    chunk_bytes: int = 0,
) -> CocoColumns:
    """Reads a COCO file, checking only its syntax and the types of the values that it keeps.

    Args:
        annotation_ids: Keeps the annotations' own `id` too.
        images_as_text: Keeps each record's `image_id` as text, whether it is a number or not.
        chunk_bytes: How much text a thread parses at a time; 0 for the usual amount.

    Raises:
        OSError: The file cannot be opened.
    """
    fields = [*_RECORD_FIELDS, *[_ANNOTATION_ID] * annotation_ids]
    fields[0] = ("image_id", "text", "stems") if images_as_text else fields[0]
    requests = (
        (RECORD_KEYS, fields),
        (("images",), _IMAGE_FIELDS),
        (("categories",), _CATEGORY_FIELDS),
    )
    with _as_plain_file(Path(path), encoding) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path}: got a pipe or device, expected a regular file")
        if b"\0" in file.read(4):  # As the first characters of JSON in UTF-16 have.
            raise InputError(f"{path}: {NOT_UTF8}")
        try:
            lists, pools = _core.coco_json.read_lists(
                handle_of(file), status.st_size, requests, threads, chunk_bytes
            )
        except InputError as error:
            raise InputError(f"{path}, {error}") from None
    texts = {name: Texts(data, ends[:-1], ends[1:]) for name, (data, ends) in pools.items()}

    def records(found: Any, fields: Sequence[tuple[str, str, str]]) -> Records | None:
        if found is None:
            return None
        key, rows, raw, has_more = found
        columns = {}
        for name, kind, pool in fields:
            if name in raw:
                values = raw[name][0].view(_DTYPES.get(kind, np.int64))
                values = values.reshape(-1, 4) if kind == "box" else values
                _, missing, owners, first_integer, first_string = raw[name]
                own = texts[pool] if first_string >= 0 else None
                columns[name] = Column(values, missing, owners, first_integer, first_string, own)
        return Records(key, rows, columns, has_more)

    return CocoColumns(
        *(records(found, fields) for found, (_, fields) in zip(lists, requests, strict=True))
    )


@contextmanager
def _as_plain_file(path: Path, encoding: str | None) -> Iterator[Any]:
    """The core reads a file in parallel, so one that must be decoded is first copied."""
    if encoding is None and not is_compressed(path.name):
        with path.open("rb", buffering=0) as file:
            yield file
        return
    import shutil
    import tempfile

    with tempfile.TemporaryFile() as copy:
        with opened(path, encoding) as stream:
            shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy.raw  # On Windows the core's reads move the position, which a buffer would miss.
