"""Shares out the options that are given for annotations and predictions at once."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from boxeval.data.tables.headers import field_of
from boxeval.errors import InputError
from boxeval.formats._io import sample as sniffing
from boxeval.formats._io.discovery import find_files, locate
from boxeval.formats._io.names import own_names_file
from boxeval.formats._io.options import Location, ReadOptions
from boxeval.formats._io.registry import FORMATS, PARTICULAR_OPTIONS, formats_ending
from boxeval.formats._io.source import Source

_FOR_PREDICTIONS = ("frame_offset", "label_offset")
_ONE_SIDED_FIELDS = {
    "score": "predictions",
    "track": "predictions",
    "crowd": "annotations",
    "ignore": "annotations",
    "area": "annotations",
}
# These have a layout of their own, so a shared box_format is meant for the other side.
_OWN_LAYOUT = ("mot", "yolo")
_ALSO_SAVED_AS = {
    ".json": ("jsonl",),
    **dict.fromkeys((".txt", ".csv", ".tsv"), ("mot", "csv", "tsv")),
}


def locate_pair(
    paths: tuple[Location, Location], own: tuple[ReadOptions, ReadOptions], both: dict[str, Any]
) -> tuple[Source, Source]:
    ReadOptions(**both)
    both = {name: value for name, value in both.items() if value is not None}
    both = {name: getattr(side, name) for side in own for name in side.shared} | both
    sides = [
        replace(side, **{name: getattr(ReadOptions, name) for name in {*side.shared, "shared"}})
        for side in (replace(own[0], role="annotations"), replace(own[1], role="predictions"))
    ]
    for name in _FOR_PREDICTIONS:
        if name in both:
            sides[1] = _sharing(sides[1], {name: both.pop(name)})
    sources = _with_formats(paths, sides, both.pop("format", None), both.get("box_format"))

    for name, value in both.items():
        takers = [0, 1]
        if name in PARTICULAR_OPTIONS:
            takers = [side for side in takers if name in FORMATS[sources[side].format].takes]
        if name == "box_format":
            takers = [side for side in takers if sources[side].format not in _OWN_LAYOUT] or takers
        if name == "score_column":
            takers = takers[:1] if value == "none" else takers[-1:]
        if not takers:
            formats = " or ".join(dict.fromkeys(source.format for source in sources))
            raise InputError(f"{name}: means nothing to {formats} files")
        for side in takers:
            part = value
            if name == "columns" and len(takers) == 2:
                role = sources[side].options.role
                part = {
                    key: column
                    for key, column in value.items()
                    if column is None or _ONE_SIDED_FIELDS.get(field_of(key), role) == role
                }
            options = _sharing(sources[side].options, {name: part})
            sources[side] = replace(sources[side], options=options)
    return sources[0], sources[1]


def _sharing(options: ReadOptions, values: dict[str, Any]) -> ReadOptions:
    """What a side was told for itself stands."""
    fresh = {n: v for n, v in values.items() if getattr(options, n) is getattr(ReadOptions, n)}
    return replace(options, **fresh, shared=options.shared | set(fresh))


def _with_formats(
    paths: tuple[Location, Location], sides: list[ReadOptions], told: str | None, box_format: Any
) -> list[Source]:
    """A shared format goes to the sides that it can be meant for."""
    found = [_found(path, options, told) for path, options in zip(paths, sides, strict=True)]
    open_sides = [side for side in (0, 1) if _can_be(found[side], told)]
    if told and len(open_sides) == 2:
        unsure = [side for side in open_sides if not _speaks_for_itself(found[side])]
        open_sides = unsure or open_sides
    if told and not open_sides and not all(options.format for options in sides):
        raise InputError(f"format: got {told!r}, which neither {paths[0]} nor {paths[1]} is")

    for side, source in enumerate(found):
        if side in open_sides and told:
            found[side] = replace(source, format=told)
        elif not source.format:
            hinted = replace(source, options=_sharing(source.options, {"box_format": box_format}))
            own = _speaks_for_itself(source) if box_format else None
            found[side] = replace(source, format=own or sniffing.format_of(hinted))
    # Files without a row have no format of their own.
    if found[0].format == "mot" and found[1].format == "text" and sniffing.is_empty(found[1]):
        found[1] = replace(found[1], format="mot")
    return found


def _found(path: Location, options: ReadOptions, told: str | None) -> Source:
    try:
        return find_files(path, options)
    except InputError:
        if options.format or not told:
            raise
        return locate(path, _sharing(options, {"format": told}))


def _can_be(source: Source, told: str | None) -> bool:
    if told is None or source.options.format:
        return source.options.format == told and "format" in source.options.shared
    suffix = "." + "".join(source.files[:1]).rpartition(".")[2].lower()
    return not source.files or told in (*formats_ending(suffix), *_ALSO_SAVED_AS.get(suffix, ()))


def _speaks_for_itself(source: Source) -> str | None:
    """The format, where there is no room for doubt."""
    if source.format:
        # MOT rows are also saved as .csv, where they have no header.
        is_headless = source.format in ("csv", "tsv") and sniffing.starts_with_a_box(source)
        return None if is_headless else source.format
    try:
        name = sniffing.format_of(source)
    except InputError:
        return None
    is_yolo = name == "yolo" and (
        own_names_file(replace(source, format=name)) or "labels" in source.folder.parts[-2:]
    )
    return name if is_yolo or name in ("mot", "voc", "cvat") else None
