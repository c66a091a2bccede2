"""Saves boxes, so that the file is either whole or as it was."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from boxeval.data.boxes import Boxes
from boxeval.errors import InputError, require_choice
from boxeval.formats._io.options import ROLES, Location, Role
from boxeval.formats._io.registry import formats_ending
from boxeval.support.progress import progress

_WRITTEN = ("parquet", "coco")


def output_format(path: Path, told: str | None) -> str:
    if told is not None:
        require_choice("format", told, _WRITTEN)
        return told
    for name in formats_ending(path.suffix):
        if name in _WRITTEN:
            return name
    raise InputError(f"{path}: expected a name that ends in .parquet or .json")


def write(
    boxes: Boxes, location: Location, told: str | None, role: Role | None, like: Boxes | None
) -> None:
    path = Path(location)
    name = output_format(path, told)
    if role is not None:
        require_choice("role", role, ROLES)
    if like is not None and (name != "coco" or role == "annotations"):
        raise InputError("like: is only for predictions saved as COCO JSON")
    with progress(f"Writing {path}") as report, replacing(path) as file:
        if name == "parquet":
            from boxeval.formats.parquet.writer import write_parquet

            write_parquet(boxes, file, report)
        else:
            from boxeval.formats.coco.writer import write_coco

            write_coco(boxes, file, role, like, report)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once it is complete and on the disk."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: is not a regular file, so it cannot be replaced")
    draft = target.with_name(f".boxeval-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            try:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
