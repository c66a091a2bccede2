"""Finds the images that go with labels, and reads their sizes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from boxeval.data.arrays import Floats
from boxeval.errors import InputError
from boxeval.formats._io.source import Source
from boxeval.pairing.join import IMAGE_SUFFIXES
from boxeval.support.progress import progress

_EXIF_ORIENTATION = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)


def images_for(source: Source) -> Path | None:
    """The option, or where YOLO has them: `images` in place of `labels`, or beside the labels."""
    if source.options.images is not None:
        folder = Path(source.options.images)
        if not folder.is_dir():
            raise InputError(f"images: {folder} is not a folder")
        return folder
    if source.format != "yolo" or not source.is_folder:
        return None
    folder = source.folder.absolute()
    for twin in (
        folder.with_name("images") if folder.name == "labels" else None,
        folder.parent.with_name("images") / folder.name if folder.parent.name == "labels" else None,
    ):
        if twin and twin.is_dir():
            return twin
    return folder if source.has_other_files else None


def image_files(folder: Path) -> dict[str, str]:
    """The name of each image by its stem."""
    parts = ((name, *name.rpartition(".")) for name in os.listdir(folder))  # noqa: PTH208
    return {
        stem: name
        for name, stem, _, end in parts
        if end.lower() in IMAGE_SUFFIXES and name[0] != "."
    }


def sizes_of(folder: Path, frames: Sequence[str]) -> Floats | None:
    """Width and height of each frame's image, NaN where it has none; None if none has one."""
    files = image_files(folder)
    names = [files.get(frame) or files.get(Path(frame).stem) for frame in frames]
    if not any(names):
        return None
    sizes = np.full((len(frames), 2), np.nan)
    with progress(f"Measuring {folder}") as report:
        for row, name in enumerate(names):
            if name:
                sizes[row] = _size(f"{folder}/{name}")
                report(row / len(names))
    return sizes


def _size(file: str) -> tuple[int, int]:
    from PIL import Image

    try:
        with Image.open(file) as image:
            # Labels are drawn on a photo as it is shown, which is turned as its camera noted.
            turned = "exif" in image.info and image.getexif().get(_EXIF_ORIENTATION)
            return image.size[::-1] if turned in _QUARTER_TURNS else image.size
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{file}: its size cannot be read: {error}") from None
