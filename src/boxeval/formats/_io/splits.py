"""Finds one split of a data set: by its YAML file, by its folders, or by VOC's lists."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from boxeval.data.file_ids import as_text, without_suffix
from boxeval.errors import InputError, preview
from boxeval.formats._io.images import files_below, image_files
from boxeval.formats._io.names import load_yaml, read_text
from boxeval.formats._io.opening import plain_name
from boxeval.formats._io.options import ReadOptions
from boxeval.formats._io.sample import is_stray
from boxeval.formats._io.source import Source

_NAMES_REMEDY = "give the folder of labels, and this file as `names`"
VALIDATION = ("val", "valid", "validation")
_SPLIT_FOLDER = re.compile(
    r"(?i)(?:obj_)?((?:train|val|valid|validation|trainval|test)\d*)(?:_data)?"
)
_LARGEST_LIST = 1 << 28


def choose(location: Path, splits: Mapping[str, Any], wanted: str | None) -> Any:
    """One of the splits. "val", "valid" and "validation" are the same."""
    names = [wanted, *VALIDATION] if wanted in VALIDATION else [wanted]
    for name in filter(splits.__contains__, names if wanted or len(splits) > 1 else splits):
        return splits[str(name)]
    example = next((name for name in VALIDATION if name in splits), min(splits, default="val"))
    problem = f"has no split {wanted!r}, only" if wanted else "has the splits"
    raise InputError(f"{location}: {problem} {preview(splits)}; set split={example!r} or another")


def split_folders(folder: Path, entries: list[str], wanted: str | None) -> dict[str, Path]:
    """The folders such as train and val, and any other that the user has named."""
    names = {name: _SPLIT_FOLDER.fullmatch(name) for name in entries}
    found = {split[1].lower(): name for name, split in names.items() if split}
    found |= {wanted: wanted} if wanted in names else {}
    return {split: folder / name for split, name in found.items() if (folder / name).is_dir()}


def project_file(folder: Path, entries: list[str]) -> Path | None:
    """The folder's YAML file that describes a data set."""
    files = [folder / name for name in entries if name.endswith((".yaml", ".yml"))]
    files = [file for file in files if file.stem in ("data", "dataset")] or files
    is_project = len(files) == 1 and isinstance(content := load_yaml(files[0]), dict)
    return files[0] if is_project and content.keys() & {"names", "nc"} else None


def from_project(path: Path, file: Path, options: ReadOptions) -> Source:
    """The labels of the images that Ultralytics would validate on."""
    content = load_yaml(file)
    keys = content if isinstance(content, dict) else {}
    named = ("train", "test", *VALIDATION, options.split)
    splits = {key: value for key, value in keys.items() if key in named and value}
    if not splits:
        raise InputError(f"{file}: names no split such as 'val'; {_NAMES_REMEDY}")
    entries = choose(file, splits, options.split or ("val" if splits.keys() & VALIDATION else None))
    images = {
        without_suffix(image): image
        for entry in (entries if isinstance(entries, list) else [entries])
        for image in _images_of(_resolved(file, str(keys.get("path", "")), str(entry)))
    }
    labels = {stem: label for stem in images if (label := _label_file(stem))}
    if not labels:
        raise InputError(
            f"{file}: found no label file for any of the {len(images):,} images of that split"
        )
    top, folder = (
        os.path.commonpath({name.rpartition("/")[0] for name in names})
        for names in (images, labels.values())
    )
    return Source(
        path,
        Path(folder),
        [label[len(folder) + 1 :] for label in labels.values()],
        True,
        options,
        frames=[as_text(stem[len(top) + 1 :]) for stem in labels],
        images={as_text(stem[len(top) + 1 :]): image for stem, image in images.items()},
        project=file,
        is_split=True,
    )


def _normalized(path: Path) -> str:
    """With forward slashes on Windows too."""
    return Path(os.path.normpath(path)).as_posix()


def _label_file(stem: str) -> str | None:
    """For an image's path without its ending."""
    label = _labels_of(f"{stem}.txt")
    return next(filter(os.path.isfile, (label, f"{label}.gz")), None)


def _labels_of(path: str) -> str:
    """Labels are in `labels` in place of the last `images`, or else beside the images."""
    return "/labels/".join(path.rsplit("/images/", 1))


def _resolved(file: Path, root: str, entry: str) -> Path:
    """Projects are moved and their paths are not, so the paths' ends are tried beside the file."""
    home, parts = file.absolute().parent, PurePosixPath(entry.replace("\\", "/")).parts
    homes = [home, *([Path.cwd(), home / "datasets", home.parent / "datasets"] if root else ())]
    candidates = [Path(place, root, *parts) for place in homes]
    # Roboflow writes ../valid/images for the folder beside the file, so that comes first.
    beside = Path(home, *(part for part in parts if part != ".."))
    is_roboflows = parts[:1] == ("..",) and not root
    candidates = [beside, *candidates] if is_roboflows else [*candidates, beside]
    candidates += [Path(home, *parts[first:]) for first in range(1, len(parts) - 1)]
    for candidate in map(_normalized, candidates):
        if Path(candidate).exists() or Path(_labels_of(f"{candidate}/")).is_dir():
            return Path(candidate)
    place = f" in {root!r}" if root else ""
    raise InputError(f"{file}: found no {entry!r}{place}; {_NAMES_REMEDY}")


def _images_of(entry: Path) -> Iterator[str]:
    """The paths of a folder's images, or of those in a list. Labels stand in for absent images."""
    if entry.is_file():
        lines = map(str.strip, read_text(entry, None, _LARGEST_LIST).splitlines())
        yield from (_resolved_line(entry, line) for line in lines if line)
    elif entry.is_dir() and (images := image_files(entry, nested=True)):
        yield from (f"{entry.as_posix()}/{name}" for name in sorted(images.values()))
    elif (labels := Path(_labels_of(f"{entry.as_posix()}/"))).is_dir():
        names = (name for name in files_below(labels, {"txt"}) if not is_stray(labels, name))
        yield from (f"{entry.as_posix()}/{plain_name(name)[:-4]}" for name in sorted(names))


def _resolved_line(listing: Path, line: str) -> str:
    parts = PurePosixPath(line.replace("\\", "/")).parts
    tails = (listing.parent.joinpath(*parts[first:]) for first in range(max(len(parts) - 1, 1)))
    for image in map(_normalized, tails):
        if Path(image).is_file() or _label_file(without_suffix(image)):
            return image
    return os.path.normpath(listing.parent / line)


def with_voc_lists(source: Source) -> Source:
    """Keeps the files in the chosen list of ImageSets/Main, or else notes each file's lists."""
    folder, wanted = source.folder.absolute().parent / "ImageSets" / "Main", source.options.split
    files = folder.glob("*.txt") if source.suffix == ".xml" and source.is_folder else ()
    # The lists for each class, such as car_val, have the same images.
    lists = {file.stem: file for file in files if "_" not in file.stem or file.stem == wanted}
    if not lists:
        return source

    def images_in(file: Path) -> set[str]:
        lines = read_text(file, None, _LARGEST_LIST).splitlines()
        return {without_suffix(words[0]) for line in lines if (words := line.split())}

    stems = source.stems()
    if wanted is None:
        every = {name: images_in(file) for name, file in lists.items()}
        return source._replace(
            splits=["/".join(k for k in every if stem in every[k]) for stem in stems]
        )
    chosen = images_in(file := choose(folder, lists, wanted))
    if lacking := chosen.difference(stems):
        raise InputError(f"{file}: lists {preview(lacking)}, for which {source.folder} has no file")
    kept = [name for name, stem in zip(source.files, stems, strict=True) if stem in chosen]
    return source._replace(files=kept, is_split=True)
