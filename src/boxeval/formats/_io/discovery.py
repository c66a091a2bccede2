"""Finds the files that a path stands for, and their format."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from boxeval.errors import InputError
from boxeval.formats._io.options import PARTICULAR_OPTIONS, Location, ReadOptions
from boxeval.formats._io.registry import FORMATS, formats_ending, load
from boxeval.formats._io.sample import has_boxes
from boxeval.formats._io.source import CERTAIN, UNKNOWN, Source

# Where Ultralytics, Darknet and VOC keep the labels inside a data set's folder.
LABEL_FOLDERS = ("labels", "obj_train_data", "Annotations", "annotations")

_SUFFIXES = {suffix for entry in FORMATS.values() for suffix in entry[1:]}

# What tools leave beside labels. An image may have such a name too, so the content decides.
_STRAY = re.compile(
    r"(classes|class_?names|labels?|labelmap|names|predefined_classes|train|val|valid|trainval"
    r"|test|notes|licen[cs]e|readme.*|seqmaps?|.*[._]names)\.txt",
    re.IGNORECASE,
)


@contextmanager
def system_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror or error}") from None


@system_errors()
def locate(location: Location, options: ReadOptions) -> Source:
    """Settles which files are meant and their format, without reading them through."""
    return checked(detected(find_files(location, options)))


def checked(source: Source) -> Source:
    for name in PARTICULAR_OPTIONS:
        if getattr(source.options, name) is not None and name not in source.format.options:
            raise InputError(
                f"{name}: means nothing to {source.path}, which is {source.format.name}"
            )
    return source


def detected(source: Source) -> Source:
    """Of the formats with the files' ending, takes the one that is surest of them."""
    if source.format.name:
        return source
    candidates = formats_ending(source.suffix or ".txt")
    return source._replace(
        format=max(candidates, key=lambda f: f.detect(source) if f.detect else CERTAIN)
    )


def is_certain(source: Source) -> bool:
    """Whether the files leave no doubt about their format."""
    try:
        detect = detected(source).format.detect
        return detect is None or detect(source) == CERTAIN
    except InputError:
        return False


def find_files(location: Location, options: ReadOptions) -> Source:
    """The source's format is `UNKNOWN` where only the content can tell."""
    source = _files_at(location, options)
    candidates = [load(options.format)] if options.format else formats_ending(source.suffix)
    return source._replace(format=candidates[0] if len(candidates) == 1 else UNKNOWN)


def _files_at(location: Location, options: ReadOptions) -> Source:
    if not isinstance(location, str | os.PathLike) or not os.fspath(location):
        raise InputError(f"path: got {location!r:.60}, expected the path of a file or folder")
    path = Path(location)
    if path.is_dir():
        return _in_folder(path, path, options)
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "no such file or folder"
        raise InputError(f"{path}: {problem}")
    if not (options.format or path.suffix.lower() in _SUFFIXES):
        hint = f"set format to one of {', '.join(FORMATS)}"
        if path.suffix.lower() in (".yaml", ".yml"):
            hint = "give the folder of labels, and this file as names"
        raise InputError(f"{path}: the format does not follow from the name; {hint}")
    return Source(path, path.parent, [path.name], False, options)


def _in_folder(path: Path, folder: Path, options: ReadOptions) -> Source:
    entries = sorted([name for name in os.listdir(folder) if name[0] != "."])  # noqa: PTH208
    kinds = _by_suffix(folder, entries, options)
    inner = next((name for name in LABEL_FOLDERS if (folder / name).is_dir()), None)
    if inner and not kinds.keys() & {".txt", ".xml"}:
        return _in_folder(path, folder / inner, options)
    kinds = kinds or _by_suffix(folder, _nested(folder, entries, options), options)
    if not kinds:
        if not entries and (options.format or options.role == "predictions"):
            return Source(path, folder, [], True, options)
        inside = f"; it has {', '.join(entries[:5])}" if entries else ""
        raise InputError(f"{folder}: holds no {options.format or 'annotation'} files{inside}")

    # A lone JSON or CSV file beside label files is a by-product of the tool that made them.
    main = {end: files for end, files in kinds.items() if end in (".txt", ".xml") or files[1:]}
    if len(main or kinds) > 1:
        raise InputError(f"{folder}: holds {' and '.join(main or kinds)} files; set format")
    ((suffix, files),) = (main or kinds).items()
    if suffix == ".json" and len(files) > 1:
        raise InputError(f"{folder}: holds {len(files):,} JSON files; name one COCO file")
    if suffix not in (".txt", ".xml"):
        files.sort(key=_counting_order)
    # These names are no frames or sequences. The last two are in one sequence's own folder.
    lone = (["annotations.xml"], ["gt/gt.txt"], ["det/det.txt"])
    is_folder = suffix != ".json" and files not in lone
    return Source(
        path, folder, files, is_folder, options, has_other_files=len(entries) > len(files)
    )


def _by_suffix(folder: Path, names: list[str], options: ReadOptions) -> dict[str, list[str]]:
    wanted = load(options.format).suffixes if options.format else _SUFFIXES
    kinds: dict[str, list[str]] = {}
    # Most folders have only one ending. Counting it in all names at once is far quicker.
    usual = Path(names[0]).suffix if names else ""
    if usual in wanted and "\0".join([*names, ""]).count(f"{usual}\0") == len(names):
        kinds[usual] = list(names)
    for name in () if kinds else names:
        if (suffix := name[name.rfind(".") :].lower()) in wanted:
            kinds.setdefault(suffix, []).append(name)
    if ".txt" in kinds:
        kinds[".txt"] = [
            name for name in kinds[".txt"] if not _STRAY.fullmatch(name) or has_boxes(folder / name)
        ]
    return {suffix: files for suffix, files in kinds.items() if files}


def _nested(folder: Path, entries: list[str], options: ReadOptions) -> list[str]:
    """The files of MOTChallenge's layout, or of a Parquet data set with hive partitions."""
    kinds = {"annotations": ["gt"], "predictions": ["det"], None: ["gt", "det"]}[options.role]
    for kind in kinds:
        for inner in (f"{kind}/{kind}.txt", f"{kind}.txt"):
            names = [f"{entry}/{inner}" for entry in entries]
            if found := [name for name in names if (folder / name).is_file()]:
                return found
    return list(_partitioned(folder, [entry for entry in entries if "=" in entry]))


def _partitioned(folder: Path, partitions: list[str]) -> Iterable[str]:
    for partition in partitions:
        for file in (folder / partition).rglob("[!._]*"):
            if file.suffix.lower() in FORMATS["parquet"]:
                yield file.relative_to(folder).as_posix()


def _counting_order(name: str) -> list[str | int]:
    """Puts part-2 before part-10, so that frames come in the order in which they were written."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
