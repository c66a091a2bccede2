"""Sorts a data set's boxes into the groups within which they can match."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from boxeval.data.boxes import Boxes
from boxeval.reference.geometry import Box, to_boxes

# Sequence, frame and label, in the numbering that the two sides share; 0 for a missing column.
Key = tuple[int, int, int]
Groups = dict[Key, tuple[list[Box], list[Box]]]


def group_boxes(annotations: Boxes, predictions: Boxes) -> Groups:
    """The annotations and predictions of each group in input order, the groups in rising order."""
    groups: Groups = defaultdict(lambda: ([], []))
    for side, source in enumerate((annotations, predictions)):
        keys = [
            _as_list(None if ids is None else ids.values, 0, len(source))
            for ids in (source.sequence_ids, source.frame_ids, source.label_ids)
        ]
        scores, sizes = (
            _as_list(source.score, 0.0, len(source)),
            _as_list(source.area, None, len(source)),
        )
        # Flags mean something only on annotations.
        ignore, crowd = (
            _as_list(None if side else flags, False, len(source))
            for flags in (source.ignore, source.crowd)
        )
        boxes = to_boxes(source.coordinates.tolist(), source.box_format, scores)
        for row, (box, sequence, frame, label) in enumerate(zip(boxes, *keys, strict=True)):
            size = box.area if sizes[row] is None else sizes[row]
            groups[sequence, frame, label][side].append(
                box._replace(size=size, ignore=ignore[row], crowd=crowd[row])
            )
    return dict(sorted(groups.items()))


def _as_list(column: Any, default: object, rows: int) -> list[Any]:
    return [default] * rows if column is None else list(column.tolist())
