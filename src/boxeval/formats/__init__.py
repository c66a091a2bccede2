"""Reads annotations and predictions from files. `registry` has the table of formats."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from boxeval.data.arrays import BoxFormat
from boxeval.data.boxes import Boxes
from boxeval.errors import IdTypeError, InputError, require_count
from boxeval.formats._io import discovery as locating, pairs as sides
from boxeval.formats._io.adjusting import Adjustment, require_class_base
from boxeval.formats._io.options import Columns, Location, Names, ReadOptions
from boxeval.formats._io.registry import FORMATS, PARTICULAR_OPTIONS
from boxeval.formats._io.source import Source
from boxeval.support.progress import Report, progress, report_nothing

__all__ = [
    "ReadOptions",
    "Source",
    "locate",
    "locate_pair",
    "parts",
    "read",
    "read_chunks",
    "read_pair",
    "read_source",
    "read_sources",
    "sequences",
]

CHUNK_ROWS = 1 << 20
_MOST_PARTS = 1024

_DEFAULTS = ReadOptions()


def read(
    path: Location,
    *,
    format: str | None = None,
    box_format: BoxFormat | None = None,
    frame_offset: int | None = None,
    names: Names | None = None,
    columns: Columns | None = None,
    drop_invalid: bool = False,
    **options: Any,
) -> Boxes:
    """Reads a file or a folder of boxes.

    Args:
        format: "coco", "mot", "yolo", "text", "voc", "cvat", "csv", "tsv", "jsonl" or "parquet".
            Needed only where the path and the first lines leave it open.
        box_format: "xyxy", "xywh" or "cxcywh", where the format or the column names do not say.
        frame_offset: Added to each frame number. Any value, 0 too, says that the base is right.
        names: Class names: a list, a mapping from ids, a `data.yaml` or a file of one name a line.
        columns: For tables, {field: column name} for the columns that are not recognised.
        drop_invalid: Leaves out boxes that are inside out or not finite, instead of raising.
        **options: The other fields of `ReadOptions`: `label_offset`, `score_column`, `decimal`,
            `files_are`, `normalized`, `images`, `image_size`, `role` and `threads`.
    """
    given = ReadOptions(
        format=format,
        box_format=box_format,
        frame_offset=frame_offset,
        names=names,
        columns=columns,
        drop_invalid=drop_invalid,
        **options,
    )
    return read_source(locate(path, given))


def read_pair(
    annotation_path: Location,
    prediction_path: Location,
    annotation_options: ReadOptions = _DEFAULTS,
    prediction_options: ReadOptions = _DEFAULTS,
    **options: Any,
) -> tuple[Boxes, Boxes]:
    """Reads both sides.

    Each of `read`'s keywords goes to the side or sides that need it; `frame_offset` and
    `label_offset` move the predictions. What a side's own `ReadOptions` say comes first.
    """
    own = annotation_options, prediction_options
    return read_sources(locate_pair(annotation_path, prediction_path, *own, **options))


def read_sources(sources: tuple[Source, Source]) -> tuple[Boxes, Boxes]:
    """All of both sides."""
    with progress(f"Reading {sources[0].path} and {sources[1].path}") as report:
        annotations = read_source(sources[0], lambda share: report(share / 2))
        predictions = read_source(sources[1], lambda share: report(0.5 + share / 2))
    labels = annotations.label_ids
    if (sources[0].format, sources[1].format) == ("yolo", "coco") and labels is not None:
        require_class_base(predictions, sources[1])
    return annotations, predictions


def locate(path: Location, options: ReadOptions = _DEFAULTS) -> Source:
    """Settles which files are meant and their format, without reading them through."""
    with _system_errors():
        source = locating.locate(path, options)
    return _checked(source)


def locate_pair(
    annotation_path: Location,
    prediction_path: Location,
    annotation_options: ReadOptions = _DEFAULTS,
    prediction_options: ReadOptions = _DEFAULTS,
    **options: Any,
) -> tuple[Source, Source]:
    """`locate` for both sides, with options as in `read_pair`. Sources can be pickled."""
    paths, own = (annotation_path, prediction_path), (annotation_options, prediction_options)
    with _system_errors():
        annotations, predictions = sides.locate_pair(paths, own, options)
    return _checked(annotations), _checked(predictions)


def read_source(source: Source, report: Report | None = None) -> Boxes:
    """All of a source. Without `report` it shows its own progress."""
    with progress(f"Reading {source.path}") as own:
        (boxes,) = _chunks(replace(source, report=report or own), None)
    return boxes


def read_chunks(
    source: Source | Location,
    options: ReadOptions = _DEFAULTS,
    *,
    rows: int = CHUNK_ROWS,
    report: Report = report_nothing,
) -> Iterator[Boxes]:
    """The boxes in file order, about `rows` at a time, in bounded memory. There is at least one.

    A frame may straddle two chunks. Each chunk stands alone: it numbers its string ids in its own
    way, and lacks a column that is empty in all its rows, such as MOT scores of -1. Formats that
    do not stream come as one chunk. `options` is for a path; a `Source` has its own.
    """
    source = source if isinstance(source, Source) else locate(source, options)
    kinds = dict.fromkeys(source.text_ids, True)
    for boxes in _chunks(replace(source, report=report), require_count("rows", rows)):
        yield _with_same_id_types(source, boxes, kinds)


def sequences(source: Source) -> dict[str, Source] | None:
    """A source for each sequence, where each is a file of its own; else None."""
    if not source.is_folder or not FORMATS[source.format].streams or not source.files:
        return None
    stems = source.stems()
    if source.format != "mot":
        # A table's files are sequences unless it has a column for them, or they are its parts.
        listed = next(read_chunks(source, rows=1)).sequence_ids
        if listed is None or listed.known is None or listed.decode(listed.known).tolist() != stems:
            return None
        source = replace(source, options=replace(source.options, files_are="sequences"))
    by_stem = {
        stem: replace(source, files=[file]) for stem, file in zip(stems, source.files, strict=True)
    }
    return by_stem if len(by_stem) == len(stems) else None


def parts(source: Source) -> list[Source]:
    """The files of a source that streams, and for Parquet runs of row groups, in their order."""
    files = [replace(source, files=[file]) for file in source.files]
    if source.format != "parquet":
        return files
    runs, most = FORMATS["parquet"].load().row_group_runs, _MOST_PARTS // max(len(files), 1) + 1
    return [replace(file, row_groups=run) for file in files for run in runs(file.paths()[0], most)]


def _checked(source: Source) -> Source:
    for name in PARTICULAR_OPTIONS:
        if getattr(source.options, name) is not None and name not in FORMATS[source.format].takes:
            raise InputError(f"{name}: means nothing to {source.path}, which is {source.format}")
    return source


def _chunks(source: Source, rows: int | None) -> Iterator[Boxes]:
    entry = FORMATS[source.format]
    with _system_errors():
        adjust, module = Adjustment(source), entry.load()
        if entry.streams:
            yield from map(adjust, module.chunks(source, rows))
        elif not source.files:
            yield Boxes([], origin=source.origin())
        else:
            yield adjust(module.read(source))


def _with_same_id_types(source: Source, boxes: Boxes, are_strings: dict[str, bool]) -> Boxes:
    """In text, ids are strings if any is; the chunks that have gone cannot be changed."""
    for field in ("sequence", "frame", "label", "track") if len(boxes) else ():
        ids = getattr(boxes, f"{field}_ids")
        if ids is None or are_strings.setdefault(field, ids.texts is not None) == (
            ids.texts is not None
        ):
            continue
        if ids.texts is not None:
            raise IdTypeError(
                field,
                f"{source.path}: its {field} ids start as numbers and go on as strings, so it "
                "cannot be read in chunks; convert it to Parquet",
            )
        boxes = boxes.replaced(**{f"{field}_ids": ids.as_strings()})
    return boxes


@contextmanager
def _system_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror or error}") from None
