"""Finds both sides, and hands each the options that were given for both at once."""

from __future__ import annotations

from typing import Any

from boxeval.data.schema import COLUMNS, ROLES
from boxeval.errors import InputError
from boxeval.formats._io.advice import advising
from boxeval.formats._io.discovery import (
    checked,
    detected,
    find_files,
    is_certain,
    require_split,
    system_errors,
)
from boxeval.formats._io.options import PARTICULAR_OPTIONS, Location, ReadOptions
from boxeval.formats._io.reading import first_chunk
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
    early = {name: both.pop(name) for name in ("split", "encoding") if name in both}
    sources = [
        _found(path, vars(options or ReadOptions()) | {"role": role}, told, early.get("split"))
        for path, options, role in zip(paths, own, ROLES, strict=True)
    ]
    if "encoding" in early:  # XML declares its own, and JSON is UTF-8 unless nothing else is meant.
        texts = [k for k in (0, 1) if sources[k].suffix not in (".xml", ".parquet", ".pq")]
        takers = [side for side in texts if sources[side].suffix != ".json"] or texts
        if not takers:
            raise InputError("encoding: means nothing to XML or Parquet files")
        for side in takers:
            sources[side] = _sharing(sources[side], "encoding", early["encoding"])
    sources = [source._replace(passed_over=frozenset()) for source in sources]
    sources = _with_formats(sources, told, both.get("box_format"))
    for name, value in both.items():
        if not (takers := _takers(sources, name, value)):
            formats = " or ".join(dict.fromkeys(source.format.name for source in sources))
            raise InputError(f"{name}: means nothing to {formats} files")
        for side in takers:
            share = _columns_of(ROLES[side], value) if name == "columns" and takers[1:] else value
            sources[side] = _sharing(sources[side], name, share)
    if all("box_format" in source.shared for source in sources):
        sources = [s._replace(has_common_box_format=True) for s in sources]
    sources = [
        checked(s)._replace(passed_over=_passing_over(sources, k)) for k, s in enumerate(sources)
    ]
    require_split(sources)
    return _with_own_columns(sources) if all("columns" in s.shared for s in sources) else sources


def _takers(sources: list[Source], name: str, value: Any) -> list[int]:
    """The sides that get an option which was given for both."""
    takers = [1] if name in ("frame_offset", "label_offset") else [0, 1]
    if name in PARTICULAR_OPTIONS:
        takers = [side for side in takers if name in sources[side].format.options]
    if name == "box_format":  # A format with a layout of its own does not need one.
        takers = [side for side in takers if not sources[side].format.box_format] or takers
        is_results = sources[0].format.facts.class_base_is_open and takers == [0, 1]
        takers = [1] if is_results else takers  # Only results get COCO's layout wrong.
    if name == "score_column":
        takers = takers[:1] if value == "none" else takers[-1:]
    # Results that count their classes as YOLO's labels do, or from 1, are joined by number.
    if name == "names" and sources[0].format.facts.classes_count_from_zero:
        takers = [side for side in takers if not sources[side].format.facts.class_base_is_open]
    return takers


def _passing_over(sources: list[Source], side: int) -> frozenset[str]:
    names = ("frame_offset", "label_offset", "box_format")
    found = {name for name in names if side not in _takers(sources, name, None)}
    for value in ("second", "last", "none"):
        if side not in _takers(sources, "score_column", value):
            found.add(f"score_column={value!r}")
    find_names = sources[side].format.names_file
    return frozenset(found | {"names"} if find_names and find_names(sources[side]) else found)


def _with_own_columns(sources: list[Source]) -> list[Source]:
    """A column that is named for both sides goes to those that have it. One of them must."""
    a, p = (source.options.columns or {} for source in sources)
    for key in [key for key in a if key in p]:
        lacking = [side for side in (0, 1) if _lacks_column(sources[side], key)]
        for side in lacking if len(lacking) == 1 else ():
            columns = dict(sources[side].options.columns or {})
            del columns[key]
            sources[side] = sources[side].with_options(columns=columns)
    return sources


def _lacks_column(source: Source, key: str) -> bool:
    from boxeval.data.tables.headers import NoSuchColumn

    columns = dict(source.options.columns or {})
    try:  # The keys are looked up in their order, so this one goes first.
        first_chunk(source.with_options(columns={key: columns.get(key)} | columns))
    except InputError as error:
        return isinstance(error, NoSuchColumn) and error.key == key
    return False


def _columns_of(role: str, columns: dict[str, Any]) -> dict[str, Any]:
    from boxeval.data.tables.headers import field_of

    others = {name for name, column in COLUMNS.items() if column.side not in (None, role)}
    return {k: name for k, name in columns.items() if name is None or field_of(k) not in others}


def _sharing(source: Source, name: str, value: Any) -> Source:
    """What a side was told for itself comes first."""
    if getattr(source.options, name) is not getattr(ReadOptions, name):
        return source
    return source.with_options(**{name: value})._replace(shared=source.shared | {name})


def _found(path: Location, options: dict[str, Any], told: Format | None, split: Any) -> Source:
    options["split"] = options["split"] or split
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
        with advising(source):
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
