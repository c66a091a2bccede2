"""Finds both sides, and hands each the options that were given for both at once."""

from __future__ import annotations

from typing import Any

from boxeval.data.schema import COLUMNS, ROLES
from boxeval.errors import InputError
from boxeval.formats._io.discovery import checked, detected, find_files, is_certain, system_errors
from boxeval.formats._io.options import PARTICULAR_OPTIONS, Location, ReadOptions
from boxeval.formats._io.registry import load
from boxeval.formats._io.sample import first_lines
from boxeval.formats._io.source import Format, Source


@system_errors()
def locate_pair(paths: tuple[Location, Location], **both: Any) -> list[Source]:
    """Takes the keywords of `read_pair`."""
    own = both.pop("annotation_options", None), both.pop("prediction_options", None)
    ReadOptions(**both)
    both = {name: value for name, value in both.items() if value is not None}
    told = load(both.pop("format")) if "format" in both else None
    sources = [
        _found(path, vars(options or ReadOptions()) | {"role": role}, told)
        for path, options, role in zip(paths, own, ROLES, strict=True)
    ]
    sources = _with_formats(sources, told, both.get("box_format"))

    for name, value in both.items():
        takers = [1] if name in ("frame_offset", "label_offset") else [0, 1]
        if name in PARTICULAR_OPTIONS:
            takers = [side for side in takers if name in sources[side].format.options]
        if name == "box_format":  # A format with a layout of its own does not need one.
            takers = [side for side in takers if not sources[side].format.box_format] or takers
        if name == "score_column":
            takers = takers[:1] if value == "none" else takers[-1:]
        if not takers:
            formats = " or ".join(dict.fromkeys(source.format.name for source in sources))
            raise InputError(f"{name}: means nothing to {formats} files")
        for side in takers:
            share = _columns_of(ROLES[side], value) if name == "columns" and takers[1:] else value
            sources[side] = _sharing(sources[side], name, share)
    return list(map(checked, sources))


def _columns_of(role: str, columns: dict[str, Any]) -> dict[str, Any]:
    from boxeval.data.tables.headers import field_of

    others = {name for name, column in COLUMNS.items() if column.side not in (None, role)}
    return {k: name for k, name in columns.items() if name is None or field_of(k) not in others}


def _sharing(source: Source, name: str, value: Any) -> Source:
    """What a side was told for itself comes first."""
    if getattr(source.options, name) is not getattr(ReadOptions, name):
        return source
    return source.with_options(**{name: value})._replace(shared=source.shared | {name})


def _found(path: Location, options: dict[str, Any], told: Format | None) -> Source:
    try:
        return find_files(path, ReadOptions(**options))
    except InputError:
        if options["format"] or told is None:
            raise
        options["format"] = told.name
        return find_files(path, ReadOptions(**options))._replace(shared=frozenset(["format"]))


def _with_formats(sources: list[Source], told: Format | None, box_format: Any) -> list[Source]:
    """A format given for both goes to the sides that it can be meant for."""
    takers = [side for side in (0, 1) if told and _can_be(sources[side], told)]
    if len(takers) == 2:
        takers = [side for side in takers if not is_certain(sources[side])] or takers
    if told and not takers and not all(source.options.format for source in sources):
        paths = " nor ".join(str(source.path) for source in sources)
        raise InputError(f"format: got {told.name!r}, which neither {paths} is")

    def format_of(side: int, source: Source) -> Format:
        if told and side in takers:
            return told
        is_own = box_format is None or is_certain(source)
        return detected(source if is_own else _sharing(source, "box_format", box_format)).format

    a, p = (source._replace(format=format_of(side, source)) for side, source in enumerate(sources))
    # Text files without a row have no format of their own, so they are video if the others are.
    is_open = not sources[1].format.name and 1 not in takers and p.suffix in ("", a.suffix)
    if is_open and a.format.facts.is_video and not next(first_lines(p), None):
        p = p._replace(format=a.format)
    return [a, p]


def _can_be(source: Source, told: Format) -> bool:
    if source.options.format:
        return "format" in source.shared
    return not source.files or source.suffix in told.suffixes + told.also_saved_as
