"""Reads a COCO file as columns and as text, and checks that it did not change in between."""

from __future__ import annotations

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxeval.data.arrays import Array
from boxeval.errors import InputError
from boxeval.formats.coco.columns import CocoColumns, read_columns


class Text(NamedTuple):
    """A JSON file as it was when it was read."""

    path: str
    data: Array

    def parse(self) -> Any:
        try:
            return json.loads(self.data.tobytes())
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.path}: got text that is not JSON: {error}") from None


class File:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fsdecode(path)
        self._status = Path(self.path).stat()

    @cached_property
    def text(self) -> Text:
        # An array gets huge pages, and fills several times faster than `bytes` would.
        data = np.empty(self._status.st_size, np.uint8)
        with Path(self.path).open("rb") as file:
            data, rest = data[: file.readinto(data.data)], np.frombuffer(file.read(), np.uint8)
        return Text(self.path, np.concatenate([data, rest]) if len(rest) else data)

    def columns(self, *, annotations: bool) -> CocoColumns | None:
        """Returns None if the lists do not fit into columns, as in a valid file of rotated boxes.

        For `annotations`, the ids are kept too, and the text is read at the same time.
        """
        if stat.S_ISREG(self._status.st_mode):
            with ThreadPoolExecutor(1) as pool, suppress(InputError):
                if annotations:
                    pool.submit(lambda: self.text)  # Any error is raised again on the next use.
                return read_columns(self.path, annotation_ids=annotations)
        return None

    def is_unchanged(self) -> bool:
        now, fields = Path(self.path).stat(), ("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
        return all(getattr(now, name) == getattr(self._status, name) for name in fields)
