"""Brings YOLO's lines of different lengths to one form: outlines, keypoints, and some tracks."""

from __future__ import annotations

import numpy as np

from boxeval.data.arrays import Array, Flags, Floats
from boxeval.errors import InputError
from boxeval.formats._io.label_files import Rows, names_file
from boxeval.formats._io.names import load_yaml

# A data set of nothing but triangles is more likely boxes with some other numbers after them.
_FEWEST_ALIKE = 3


def as_boxes(rows: Rows) -> tuple[Rows, Floats | None]:
    """Returns a table of class, box and perhaps score, and the tracks.

    Lines that need nothing done, or that cannot be YOLO's, come back as they are.
    """
    numbers, counts = rows.numbers, rows.counts
    if not len(counts) or counts.min() < 5:
        return rows, None
    starts = counts.cumsum() - counts
    last, is_alike = numbers[starts + counts - 1], counts.min() == counts.max()
    if is_alike and (counts[0] < 7 or (counts[0] == 7 and (last == np.trunc(last)).all())):
        return rows, None
    keypoints = _keypoint_numbers(rows, is_alike)
    left = np.where(counts >= 5 + keypoints, counts - keypoints, counts)

    is_track = _ends_in_track(left, last)
    left -= is_track
    has_score = left % 2 == 0
    are_boxes = counts.max() < 7 and not is_track.any()
    are_triangles = is_alike and left[0] in (7, 8) and len(left) >= _FEWEST_ALIKE
    if are_boxes or are_triangles:
        return rows, None
    if (odd := has_score != (2 * has_score.sum() >= len(left))).any():
        row = int(odd.argmax())
        raise InputError(
            f"{rows.locate(row)}: got {counts[row]} numbers, which leaves one more or less than "
            "the other lines have after their boxes or outlines; is the file cut short?"
        )

    table = numbers[starts[:, None] + np.arange(5)]
    if len(outlines := np.flatnonzero(left > 6)):
        table[outlines, 1:] = _bounds(numbers, starts[outlines] + 1, (left[outlines] - 1) // 2)
    if has_score[0]:
        table = np.column_stack([table, numbers[starts + counts - 1 - is_track]])
    return rows._replace(numbers=table), np.where(is_track, last, -1) if is_track.any() else None


def _ends_in_track(counts: Array, last: Floats) -> Flags:
    """Only a track can be a whole number above 1. Lines as odd or even as those have one too."""
    could: Flags = (last == np.trunc(last)) & (counts > 5)
    if (certain := could & (last > 1)).any():
        parity = counts[certain.argmax()] % 2
    elif set(counts.tolist()) == {6, 7} and could[counts == 7].all():
        parity = 1
    else:
        return np.zeros_like(could)
    could &= counts % 2 == parity
    return could


def _bounds(numbers: Floats, starts: Array, points: Array) -> Floats:
    """The centre and size of the box around each outline."""
    firsts = points.cumsum() - points
    x = np.repeat(starts - 2 * firsts, points) + 2 * np.arange(points.sum())
    corners = np.column_stack([numbers[x], numbers[x + 1]])
    low, high = np.minimum.reduceat(corners, firsts), np.maximum.reduceat(corners, firsts)
    return np.hstack([(low + high) / 2, high - low])


def _keypoint_numbers(rows: Rows, is_alike: bool) -> int:
    """How many numbers of keypoints follow the box, as the YAML file or their flags show."""
    file = names_file(rows.source)
    content = load_yaml(file) if file and file.suffix in (".yaml", ".yml") else None
    if isinstance(content, dict) and "kpt_shape" in content:
        shape = content["kpt_shape"]
        if not isinstance(shape, list) or [str(n).isdecimal() for n in shape] != [True, True]:
            raise InputError(f"{file}: got kpt_shape {shape!r:.40}, expected two whole numbers")
        return min(int(shape[0]) * int(shape[1]), 2**31)
    if not is_alike:
        return 0
    table = rows.numbers.reshape(len(rows.counts), -1)
    for each, spare in ((3, 0), (3, 1), (2, 0), (2, 1)):
        count = table.shape[1] - 5 - spare
        if count % each or count < each:
            continue
        points = table[:, 5 : 5 + count].reshape(len(table), -1, each)
        if each == 3 and np.isin(points[..., 2], (0, 1, 2)).all() and (points[..., 2] == 2).any():
            return int(count)
        # Keypoints lie in their box. The later points of an outline do so only by chance.
        is_inside = np.abs(points[..., :2] - table[:, None, 1:3]) <= 0.55 * table[:, None, 3:5]
        fits = is_inside.all(axis=2) | ~points[..., :2].any(axis=2)
        if len(table) >= _FEWEST_ALIKE and count > 4 and fits.mean() > 0.95:
            raise InputError(
                f"{rows.locate(0)}: got {table.shape[1]} numbers, which look like a box and its "
                "keypoints; put a data.yaml with their kpt_shape beside the labels"
            )
    return 0
