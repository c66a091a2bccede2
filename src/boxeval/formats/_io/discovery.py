"""Finds the files that a path stands for, and their format."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from boxeval.errors import InputError
from boxeval.formats._io.images import files_below
from boxeval.formats._io.names import load_yaml
from boxeval.formats._io.opening import plain_name, suffix_of
from boxeval.formats._io.options import PARTICULAR_OPTIONS, Location, ReadOptions
from boxeval.formats._io.registry import FORMATS, formats_ending, load
from boxeval.formats._io.sample import is_stray
from boxeval.formats._io.source import CERTAIN, UNKNOWN, Source
from boxeval.formats._io.splits import (
    VALIDATION,
    choose,
    from_project,
    project_file,
    split_folders,
    with_voc_lists,
)

# Where Ultralytics, Darknet and VOC keep the labels inside a data set's folder.
LABEL_FOLDERS = ("labels", "obj_train_data", "Annotations", "annotations")

_SUFFIXES = {suffix for entry in FORMATS.values() for suffix in entry[1:]}

_PACKED = {
    ".zip": "is a zip archive; unpack it, and give the file or folder inside",
    **dict.fromkeys((".tar", ".tgz", ".7z", ".rar"), "is an archive; unpack it first"),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "is a spreadsheet workbook; save the sheet as CSV"),
}


@contextmanager
def system_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror or error}") from None


@system_errors()
def locate(location: Location, options: ReadOptions) -> Source:
    """Settles which files are meant and their format, without reading them through."""
    source = checked(detected(find_files(location, options)))
    require_split([source])
    return source


def require_split(sources: list[Source]) -> None:
    if any(source.options.split for source in sources) and not any(s.is_split for s in sources):
        paths = " or ".join(str(source.path) for source in sources)
        raise InputError(f"split: means nothing to {paths}, which is not divided into splits")


def checked(source: Source) -> Source:
    """Also adds the files in subfolders, now that the format is known."""
    if source.format.nests and source.has_other_files and source.frames is None:
        source = _with_subfolders(source)
    source = with_voc_lists(source)
    for name in PARTICULAR_OPTIONS:
        if getattr(source.options, name) is not None and name not in source.format.options:
            raise InputError(
                f"{name}: means nothing to {source.path}, which is {source.format.name}"
            )
    return source


def _with_subfolders(source: Source) -> Source:
    folder, own = source.folder, set(source.files)
    inner = [name for name in files_below(folder, {source.suffix[1:]}) if "/" in name]
    inner = [n for n in inner if n not in own and not is_stray(folder, n, source.options.encoding)]
    is_copy = len(inner) > 1 and own.issuperset(name.rpartition("/")[2] for name in inner)
    if is_copy and not (
        source.format.images and source.format.images(source) not in (None, folder.absolute())
    ):
        raise InputError(
            f"{folder}: has the same files again in {inner[0].partition('/')[0]!r}, which would "
            "count as other images; move that folder out"
        )
    return source._replace(files=[*source.files, *sorted(inner)]) if inner else source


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


def require_file(path: Path) -> Path:
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "no such file or folder"
        raise InputError(f"{path}: {problem}")
    return path


def _files_at(location: Location, options: ReadOptions) -> Source:
    if not isinstance(location, str | os.PathLike) or not os.fspath(location):
        raise InputError(f"path: got {location!r:.60}, expected the path of a file or folder")
    path = Path(location)
    if path.is_dir():
        source = _in_folder(path, path, options)
        is_named = options.split is not None and options.split in path.absolute().parts[-2:]
        return source._replace(is_split=True) if is_named else source
    require_file(path)
    if (suffix := suffix_of(path.name)) in (".yaml", ".yml"):
        return from_project(path, path, options)
    if suffix in _PACKED:
        raise InputError(f"{path}: {_PACKED[suffix]}")
    if not (options.format or suffix in _SUFFIXES):
        hint = f"set `format` to one of {', '.join(FORMATS)}"
        raise InputError(f"{path}: the format does not follow from the name; {hint}")
    return Source(path, path.parent, [path.name], False, options)


def _in_folder(
    path: Path, folder: Path, options: ReadOptions, default: str | None = None
) -> Source:
    """`default` is the split to take among several if none was asked for."""
    entries = sorted([name for name in os.listdir(folder) if name[0] != "."])  # noqa: PTH208
    kinds = _by_suffix(folder, entries, options)
    if not kinds.keys() & {".txt", ".xml"}:
        if folder == path and (project := project_file(folder, entries)):
            try:
                return from_project(path, project, options)
            except InputError:  # Its paths are out of date, so the folders must tell.
                is_named = options.split or not any(key in load_yaml(project) for key in VALIDATION)
                default = None if is_named else "val"
        splits = split_folders(folder, entries, options.split)
        inner = next((name for name in LABEL_FOLDERS if (folder / name).is_dir()), None)
        if inner and inner not in (split.name for split in splits.values()):
            return _in_folder(path, folder / inner, options, default)
        if splits and (options.split or not kinds):
            wanted = options.split or (default if splits.keys() & VALIDATION else None)
            return _in_folder(path, choose(folder, splits, wanted), options)._replace(is_split=True)
    kinds = kinds or _by_suffix(folder, _nested(folder, entries, options), options)
    if not kinds:
        if not entries and (options.format or options.role == "predictions"):
            return Source(path, folder, [], True, options)
        inside = f"; it has {', '.join(entries[:5])}" if entries else ""
        raise InputError(f"{folder}: holds no {options.format or 'annotation'} files{inside}")

    # A lone JSON or CSV file beside label files is a by-product of the tool that made them.
    main = {end: files for end, files in kinds.items() if end in (".txt", ".xml") or files[1:]}
    if len(main or kinds) > 1:
        raise InputError(f"{folder}: holds {' and '.join(main or kinds)} files; set `format`")
    ((suffix, files),) = (main or kinds).items()
    named = [
        name
        for name in files
        if options.split and re.search(rf"(?<![a-z]){re.escape(options.split)}(?![a-z])", name)
    ]
    if suffix == ".json" and named:
        named = [name for name in named if name.startswith("instances_")] or named
        if len(named) == 1:
            return Source(path, folder, named, False, options, is_split=True)
    if suffix == ".json" and len(files) > 1:
        raise InputError(f"{folder}: holds {len(files):,} JSON files; name one COCO file")
    if suffix not in (".txt", ".xml"):
        files.sort(key=_counting_order)
    # These names are no frames or sequences. The last two are in one sequence's own folder.
    lone = (["annotations.xml"], ["gt/gt.txt"], ["det/det.txt"])
    is_folder = suffix != ".json" and list(map(plain_name, files[:2])) not in lone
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
        if (suffix := suffix_of(name)) in wanted:
            kinds.setdefault(suffix, []).append(name)
    if ".txt" in kinds:
        kinds[".txt"] = [n for n in kinds[".txt"] if not is_stray(folder, n, options.encoding)]
    return {suffix: files for suffix, files in kinds.items() if files}


def _nested(folder: Path, entries: list[str], options: ReadOptions) -> list[str]:
    """The files of MOTChallenge's layout, of a Parquet data set with hive partitions, or of
    label folders."""
    kinds = {"annotations": ["gt"], "predictions": ["det"], None: ["gt", "det"]}[options.role]
    for kind in kinds:
        for inner in (f"{kind}/{kind}.txt", f"{kind}.txt"):
            names = [f"{entry}/{inner}{gz}" for entry in entries for gz in ("", ".gz")]
            if found := [name for name in names if (folder / name).is_file()]:
                return found
    partitioned = list(_partitioned(folder, [entry for entry in entries if "=" in entry]))
    return partitioned or sorted(
        name
        for name in files_below(folder, {"txt", "xml"})
        if not re.search(r"/(gt|det)\.txt", name)
    )


def _partitioned(folder: Path, partitions: list[str]) -> Iterable[str]:
    for partition in partitions:
        for file in (folder / partition).rglob("[!._]*"):
            if file.suffix.lower() in FORMATS["parquet"]:
                yield file.relative_to(folder).as_posix()


def _counting_order(name: str) -> list[str | int]:
    """Puts part-2 before part-10, so that frames come in the order in which they were written."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
