"""Reads a source whole or in chunks, and cuts it into sources that can be read apart."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from boxeval import _core
from boxeval.data.boxes import Boxes
from boxeval.data.file_ids import loosely
from boxeval.data.ids import Ids
from boxeval.data.schema import COLUMNS
from boxeval.errors import IdTypeError
from boxeval.formats._io.adjusting import adjusted
from boxeval.formats._io.advice import advising
from boxeval.formats._io.discovery import system_errors
from boxeval.formats._io.source import Source
from boxeval.support.progress import progress, share_of
from boxeval.support.threads import limited

_MOST_PARTS = 1024


def read_whole(sources: Sequence[Source]) -> list[Boxes]:
    with progress(f"Reading {' and '.join(str(source.path) for source in sources)}") as report:
        shown = [
            s._replace(report=share_of(report, k, len(sources))) for k, s in enumerate(sources)
        ]
        return [boxes for source in shown for boxes in chunks_of(source)]


def chunks_of(source: Source) -> Iterator[Boxes]:
    """Yields at least one chunk, and exactly one unless `source.rows` is set."""
    are_strings, boxes = dict.fromkeys(source.text_ids, True), None
    with advising(source), system_errors():
        chunks = adjusted(source, source.format.read(source) if source.files else ())
        while True:
            with limited(source.options.threads):
                if (following := next(chunks, None)) is None:
                    break
                boxes = following
            yield _with_same_id_types(source, boxes, are_strings) if source.rows else _whole(boxes)
        if boxes is None:
            facts = source.metadata(normalized=None, files_are_sequences=source.is_folder)
            yield from adjusted(source, [Boxes([], _metadata=facts)])


def _whole(boxes: Boxes) -> Boxes:
    """Notes which files are empty, which the rows no longer show once some are picked."""
    if not boxes._metadata.files_are_sequences or (files := boxes._ids("sequence")) is None:
        return boxes
    if files.listed is None or "has_rows" in files.details:
        return boxes
    has_rows = np.isin(files.listed, _core.unique(files.codes, 0)).tolist()
    return boxes._with(sequence=files.with_details(has_rows=has_rows))


def _with_same_id_types(source: Source, boxes: Boxes, are_strings: dict[str, bool]) -> Boxes:
    """In text, all ids are strings if any is. But earlier chunks can no longer be changed."""
    for name, ids in boxes._columns.items() if len(boxes) else ():
        if (
            name in COLUMNS
            and isinstance(ids, Ids)
            and are_strings.setdefault(name, ids.is_text) != ids.is_text
        ):
            if ids.is_text:
                raise IdTypeError(
                    name,
                    f"{source.path}: its {name} ids start as numbers and go on as strings, so it "
                    "cannot be read in chunks; convert it to Parquet",
                )
            boxes = boxes._with(**{name: ids.as_strings()})
    return boxes


def first_chunk(source: Source) -> Boxes:
    """On one thread, because others would read ahead."""
    return next(chunks_of(source._replace(rows=1).with_options(threads=1)))


def by_sequence(source: Source, first: Boxes) -> dict[str, Source] | None:
    """A source for each sequence, if each is a file of its own. `first` is its first chunk."""
    if not (source.is_folder and source.format.streams and source.files):
        return None
    # A table's files are sequences unless it has a column for them, or they are its parts.
    stems, ids = source.stems(), first._ids("sequence")
    if ids is None or ids.listed is None or ids.tolist(ids.listed) != stems:
        return None
    if len(set(stems := list(map(loosely, stems)))) < len(stems):
        return None
    source = source.with_options(files_are="sequences")
    return {
        stem: source._replace(files=[file]) for stem, file in zip(stems, source.files, strict=True)
    }


def parts_of(source: Source) -> list[Source]:
    """The files of a source that streams, each cut further if its format can, in their order."""
    files, split = [source._replace(files=[file]) for file in source.files], source.format.split
    most = _MOST_PARTS // max(len(files), 1) + 1
    return files if split is None else [part for file in files for part in split(file, most)]
