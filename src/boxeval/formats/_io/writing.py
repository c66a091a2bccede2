"""Saves boxes, so that the file is either whole or as it was."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from boxeval.data.borrowing import require_unchanged
from boxeval.data.boxes import Boxes
from boxeval.data.schema import ROLES, Role
from boxeval.errors import InputError, require_choice
from boxeval.formats._io.options import Location
from boxeval.formats._io.registry import formats_ending, load
from boxeval.support.progress import progress


def writer_for(path: Path, told: str | None) -> Callable[..., None]:
    for candidate in formats_ending(path.suffix) if told is None else [load(told)]:
        if candidate.write:
            return candidate.write
    if told is not None:
        raise InputError(
            f"format: got {told!r}, which is not written; expected 'parquet' or 'coco'"
        )
    raise InputError(f"{path}: expected a name that ends in .parquet or .json")


def write(
    boxes: Boxes, location: Location, told: str | None, role: Role | None, like: Boxes | None
) -> None:
    writer = writer_for(path := Path(location), told)
    if role is not None:
        require_choice("role", role, ROLES)
    require_unchanged(boxes._loans, thoroughly=True)
    with progress(f"Writing {path}") as report, replacing(path) as file:
        writer(boxes, file, report, role=role, like=like)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that replaces `path` once it is complete and on the disk."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: is not a regular file, so it cannot be replaced")
    draft = target.with_name(f".boxeval-{os.urandom(8).hex()}.tmp")
    try:
        file = draft.open("xb")
        try:
            with file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)  # Windows renames only a file that is closed.
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
