"""YOLO labels: class, centre and size as shares of the image, and for predictions a score."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from boxeval.data.arrays import Flags, Floats
from boxeval.data.boxes import Boxes
from boxeval.data.metadata import Metadata
from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import locating
from boxeval.formats._io.label_files import LABEL_OPTIONS, Rows, names_file, read_lines
from boxeval.formats._io.outlines import as_boxes
from boxeval.formats._io.sample import sample_of
from boxeval.formats._io.source import CERTAIN, LIKELY, NO, Format, Source

_EXPECTED = (
    "5, or 6 with a score, or 7 with a score and a track: class, x and y of the centre, width, "
    "height; or a class and the points of an outline"
)
# Rounding and unclipped predictions reach a little over the edge.
_OVERHANG = 0.02


def detect(source: Source) -> int:
    sample = sample_of(source)
    if not (sample and sample.looks_normalized and source.options.box_format in (None, "cxcywh")):
        return NO
    return CERTAIN if "labels" in source.folder.parts[-2:] or names_file(source) else LIKELY


def images(source: Source) -> Path | None:
    """They are in `images` in place of `labels`, or else beside the labels."""
    folder = source.folder.absolute()
    for labels in [folder, *folder.parents][:3] if source.is_folder else ():
        if (
            labels.name == "labels"
            and (twin := labels.with_name("images") / folder.relative_to(labels)).is_dir()
        ):
            return twin
    return folder if source.has_other_files and source.is_folder else None


def read(source: Source) -> Iterator[Boxes]:
    options = source.options
    rows, track = as_boxes(read_lines(source, named=False))
    rows = rows.as_table(range(5, 8), _EXPECTED) if rows.numbers.ndim == 1 else rows
    numbers = rows.numbers
    has_score = numbers.shape[1] > 5 and options.score_column != "none"
    second = has_score and options.score_column == "second"
    boxes = numbers[:, 2:6] if second else numbers[:, 1:5]
    score = numbers[:, 1 if second else 5] if has_score else None

    if len(boxes) and not np.abs(boxes).max() <= LARGEST_NORMALIZED:
        pixels = (np.isfinite(boxes) & (np.abs(boxes) > LARGEST_NORMALIZED)).sum(axis=1) > 0
        if pixels.any():
            raise rows.refusal(
                pixels,
                "which look like pixels; YOLO's numbers are shares of the image, from 0 to 1. "
                "For pixels set format='text' and box_format",
            )
    label = numbers[:, 0]
    if (wrong := (label < 0) | (label != np.trunc(label))).any():
        raise rows.refusal(wrong, "expected a class number of 0 or more first")
    if score is not None and options.score_column is None:
        _require_score_last(rows, score)
    # Without a score, Ultralytics' tracker writes the track as the sixth number.
    if track is None and (numbers.shape[1] == 7 or (numbers.shape[1] == 6 and not has_score)):
        track = numbers[:, -1]
    with locating(rows.locate):
        yield source.boxes(boxes, frame=rows.frames(), label=label, score=score, track=track)


def _require_score_last(rows: Rows, score: Floats) -> None:
    if (wrong := (score < 0) | (score > 1)).any():
        raise rows.refusal(
            wrong,
            "expected a score from 0 to 1 after the box; set score_column='second' if it comes "
            "before, score_column='last' if it is one all the same, or score_column='none' if it "
            "is a track",
        )
    as_read, shifted = _overhanging(rows.numbers[:, 1:5]), _overhanging(rows.numbers[:, 2:6])
    if as_read.sum() > max(4 * shifted.sum(), len(score) / 10):
        raise rows.refusal(
            as_read,
            "a box that leaves the image unless the score comes before it. YOLO has the score "
            "last; set score_column='second' or score_column='last'",
        )


def _overhanging(boxes: Floats) -> Flags:
    over: Flags = np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 > 0.5 + _OVERHANG
    return over[:, 0] | over[:, 1]


FORMAT = Format(
    read,
    detect,
    options=LABEL_OPTIONS,
    box_format="cxcywh",
    facts=Metadata(normalized=True, classes_count_from_zero=True, ids_from_text=True),
    nests=True,
    names_file=names_file,
    images=images,
)
