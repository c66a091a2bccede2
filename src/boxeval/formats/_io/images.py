"""Finds the images that go with labels, and reads their sizes."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxeval.data.arrays import Floats
from boxeval.data.file_ids import IMAGE_SUFFIXES, as_text, image_stem, without_suffix
from boxeval.errors import InputError
from boxeval.formats._io.opening import suffix_of
from boxeval.formats._io.source import Source
from boxeval.support.progress import progress

# Names with these endings are taken for files without asking the disk.
_NO_FOLDERS = IMAGE_SUFFIXES | {"txt", "xml", "json", "npy"}
_EXIF_ORIENTATION = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)


class Images(NamedTuple):
    """Where a source's images are: in a folder, perhaps with subfolders, or at listed paths."""

    folder: Path
    nested: bool
    listed: Mapping[str, str] | None = None

    def files(self) -> Mapping[str, str]:
        """Each image's path from the folder, by its name."""
        return image_files(self.folder, nested=self.nested) if self.listed is None else self.listed

    def has_any(self) -> bool:
        """It stops at the first, because there may be very many."""
        if self.listed is not None:
            return any(without_suffix(name) != name for name in self.listed.values())
        with os.scandir(self.folder) as entries:
            endings = (entry.name.rpartition(".")[2].lower() for entry in entries)
            return not IMAGE_SUFFIXES.isdisjoint(endings) or bool(self.files())


def images_for(source: Source) -> Images | None:
    if source.options.images is not None:
        folder = Path(source.options.images)
        if not folder.is_dir():
            raise InputError(f"`images`: {folder} is not a folder")
        return Images(folder, any("/" in stem for stem in source.stems()))
    if source.images is not None:
        return Images(source.folder, False, source.images)
    found = source.format.images(source) if source.format.images else None
    return None if found is None else Images(found, True)


def files_below(folder: Path, endings: Collection[str], *, nested: bool = True) -> list[str]:
    """The relative paths of the files with these endings. Links to folders are followed."""
    found, waiting, seen = [], [""], set()
    while waiting:
        if (real := os.path.realpath(folder / (inner := waiting.pop()))) in seen:
            continue
        seen.add(real)
        for name in os.listdir(real):  # noqa: PTH208
            ending = name.rpartition(".")[2].lower()
            if name[0] == "." or (ending in _NO_FOLDERS and ending not in endings):
                continue
            if (suffix_of(name)[1:] if ending == "gz" else ending) in endings:
                found.append(inner + name)
            elif nested and Path(real, name).is_dir():
                waiting.append(f"{inner}{name}/")
    return found


def image_files(folder: Path, *, nested: bool = False) -> dict[str, str]:
    """The path of each image, from the folder, by that path without its ending."""
    names = files_below(folder, IMAGE_SUFFIXES, nested=nested)
    return {as_text(name.rpartition(".")[0]): name for name in names}


def find_image(files: Mapping[str, str], frame: str) -> str | None:
    name = files.get(frame) or files.get(without_suffix(frame)) or files.get(image_stem(frame))
    return name if name and name.rpartition(".")[2].lower() in IMAGE_SUFFIXES else None


@dataclass
class ImageSizes:
    """The width and height of each frame's image, or NaN. Images are opened on first use."""

    images: Images
    frames: Sequence[str]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return self._sizes

    @cached_property
    def _sizes(self) -> Floats:
        files, sizes = self.images.files(), np.full((len(self.frames), 2), np.nan)
        with progress(f"Measuring {self.images.folder}") as report:
            for row, frame in enumerate(self.frames):
                if name := find_image(files, frame):
                    sizes[row] = _size(os.path.join(self.images.folder, name))  # noqa: PTH118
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
