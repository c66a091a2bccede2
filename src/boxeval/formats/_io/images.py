"""Finds the images that go with labels, and reads their sizes."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from boxeval.data.arrays import Floats
from boxeval.errors import InputError
from boxeval.formats._io.source import Source
from boxeval.pairing.join import IMAGE_SUFFIXES
from boxeval.support.progress import progress

_EXIF_ORIENTATION = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)


def images_for(source: Source) -> Path | None:
    if source.options.images is not None:
        folder = Path(source.options.images)
        if not folder.is_dir():
            raise InputError(f"images: {folder} is not a folder")
        return folder
    return source.format.images(source) if source.format.images else None


def image_files(folder: Path) -> dict[str, str]:
    """The name of each image by its stem."""
    parts = ((name, *name.rpartition(".")) for name in os.listdir(folder))  # noqa: PTH208
    return {
        stem: name
        for name, stem, _, end in parts
        if end.lower() in IMAGE_SUFFIXES and name[0] != "."
    }


@dataclass
class ImageSizes:
    """The width and height of each frame's image, or NaN. Images are opened on first use."""

    folder: Path
    frames: Sequence[str]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return self._sizes

    @cached_property
    def _sizes(self) -> Floats:
        files, sizes = image_files(self.folder), np.full((len(self.frames), 2), np.nan)
        with progress(f"Measuring {self.folder}") as report:
            for row, frame in enumerate(self.frames):
                if name := files.get(frame) or files.get(Path(frame).stem):
                    sizes[row] = _size(f"{self.folder}/{name}")
                    report(row / len(sizes))
        return sizes


def _size(file: str) -> tuple[int, int]:
    from PIL import Image

    try:
        with Image.open(file) as image:
            # Labels are drawn on a photo as it is shown, that is, turned as its EXIF data says.
            turned = "exif" in image.info and image.getexif().get(_EXIF_ORIENTATION)
            return image.size[::-1] if turned in _QUARTER_TURNS else image.size
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{file}: its size cannot be read: {error}") from None
