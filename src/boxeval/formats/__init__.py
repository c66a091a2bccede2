"""Reads and converts files of boxes. Each format is a module here, named in `_io/registry.py`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from boxeval.data.boxes import Boxes
from boxeval.errors import InputError, require_count
from boxeval.formats._io.discovery import locate
from boxeval.formats._io.options import Location, ReadOptions
from boxeval.formats._io.pairs import locate_pair
from boxeval.formats._io.reading import chunks_of, read_whole

__all__ = ["ReadOptions", "convert", "read", "read_chunks", "read_pair"]


def read(path: Location, **options: Any) -> Boxes:
    """Reads a file or a folder of boxes.

    Args:
        path: A file or folder in any format that boxeval knows.
        **options: Any fields of `ReadOptions`, such as `format`, `box_format`, `frame_offset`,
            `names`, `columns` or `drop_invalid`.

    Returns:
        The boxes in file order.

    Example:
        >>> read("examples/clip/gt")
        <Boxes: 1,800 rows with sequence, frame, track, score>
    """
    return read_whole([locate(path, ReadOptions(**options))])[0]


def read_pair(
    annotation_path: Location,
    prediction_path: Location,
    annotation_options: ReadOptions | None = None,
    prediction_options: ReadOptions | None = None,
    **options: Any,
) -> tuple[Boxes, Boxes]:
    """Reads both sides.

    Args:
        annotation_path, prediction_path: A file or folder each.
        annotation_options, prediction_options: How to read one side. These come first.
        **options: Any fields of `ReadOptions`. Each goes to the side or sides that need it.
            `frame_offset` and `label_offset` move the predictions.

    Returns:
        The annotations and the predictions.

    Example:
        >>> annotations, predictions = read_pair("examples/clip/gt", "examples/clip/pred")
        >>> len(annotations), len(predictions)
        (1800, 2326)
    """
    options |= {"annotation_options": annotation_options, "prediction_options": prediction_options}
    annotations, predictions = read_whole(
        locate_pair((annotation_path, prediction_path), **options)
    )
    return annotations, predictions


def read_chunks(
    source: Location, options: ReadOptions | None = None, *, rows: int = 1 << 20
) -> Iterator[Boxes]:
    """Reads MOT text or tables in bounded memory. Other formats come as one chunk.

    Args:
        source: A file or folder.
        options: How to read it.
        rows: About how many rows a chunk has.

    Returns:
        At least one chunk, in file order. A frame may straddle two chunks. A chunk lacks a column
        that is empty in all its rows, such as MOT scores of -1.

    Example:
        >>> [len(chunk) for chunk in read_chunks("examples/clip/gt", rows=1000)]
        [1200, 600]
    """
    return chunks_of(
        locate(source, options or ReadOptions())._replace(rows=require_count("rows", rows))
    )


def convert(
    source: Location, target: Location, *, like: Location | None = None, **options: Any
) -> int:
    """Saves the boxes of a file or folder as Parquet or COCO JSON. An input is never replaced.

    Args:
        source: A file or folder in any format that boxeval knows.
        target: A name that ends in .parquet or .json.
        like: For COCO predictions, the annotations whose image and class ids they are to use.
        **options: Any fields of `ReadOptions`. `role` also says which kind of COCO file to write.

    Returns:
        The number of boxes written.

    Example:
        >>> convert("examples/clip/gt", "clip.parquet")
        1800
    """
    from boxeval.formats._io.writing import writer_for

    writer_for(target := Path(target), None)
    role: Any = options.pop("role", None) or ("predictions" if like else None)
    sources = [locate(source, ReadOptions(role=role, **options))]
    sources += [locate(like, ReadOptions(role="annotations"))] if like else []
    # Only boxes are saved, so an input that was replaced would lose its outlines and notes.
    if target.exists() and any(map(target.samefile, (f for s in sources for f in s.paths()))):
        raise InputError(f"{target}: is also an input; choose another name")
    boxes, *annotations = read_whole(sources)
    boxes.write(target, role=role, like=annotations[0] if like else None)
    return len(boxes)
