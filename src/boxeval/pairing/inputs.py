"""From what users pass as annotations and predictions to `Boxes`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from boxeval.data.arrays import BoxFormat
from boxeval.data.boxes import Boxes
from boxeval.data.frames import from_frames
from boxeval.errors import InputError
from boxeval.pairing.batches import Batch
from boxeval.pairing.checks import listed_frames, unequal_lengths

# `Boxes`, or a list with an entry a frame as `Boxes.from_frames` takes it.
BoxesLike: TypeAlias = Boxes | Sequence[Any]


def as_boxes(
    annotations: BoxesLike, predictions: BoxesLike, box_format: BoxFormat = "xyxy"
) -> tuple[Boxes, Boxes]:
    for name, side in (("annotations", annotations), ("predictions", predictions)):
        if not isinstance(side, Boxes | list | tuple):
            raise InputError(
                f"{name}: got {type(side).__name__}, expected Boxes or a list with an entry a "
                "frame; see Boxes, Boxes.from_table and read"
            )
    if not (isinstance(annotations, Boxes) or isinstance(predictions, Boxes)):
        batch = Batch(box_format)
        batch.add(annotations, predictions)
        return batch.to_boxes()
    a = (
        annotations
        if isinstance(annotations, Boxes)
        else from_frames(annotations, box_format, "annotations")
    )
    p = (
        predictions
        if isinstance(predictions, Boxes)
        else from_frames(predictions, box_format, "predictions")
    )
    return _with_ids_of(p, a, swapped=False), _with_ids_of(a, p, swapped=True)


def _with_ids_of(other: Boxes, boxes: Boxes, *, swapped: bool) -> Boxes:
    """A list of frames without ids takes those of the other side's list, entry by entry."""
    entries, length = other.origin.entries, listed_frames(boxes)
    if entries is None or entries.frames is None or boxes.frame_ids is None or not length:
        return boxes
    lengths = length, len(entries.frames.values)
    if lengths[0] != lengths[1]:
        raise unequal_lengths(*(lengths[::-1] if swapped else lengths))
    places = boxes.frame_ids.values
    return boxes.replaced(
        frame_ids=entries.frames.take(places),
        sequence_ids=boxes.sequence_ids or (entries.sequences and entries.sequences.take(places)),
        origin=replace(boxes.origin, format=None),
    )
