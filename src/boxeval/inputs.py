"""From what users pass as annotations and predictions to a checked `Pairing`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

from boxeval.boxes import Boxes
from boxeval.errors import InputError

# `Boxes`, or a list with an entry a frame as `Boxes.from_frames` takes it.
BoxesLike: TypeAlias = Boxes | Sequence[Any]


def as_boxes(annotations: BoxesLike, predictions: BoxesLike) -> tuple[Boxes, Boxes]:
    for name, side in (("annotations", annotations), ("predictions", predictions)):
        if not isinstance(side, Boxes | list | tuple):
            raise InputError(
                f"{name}: got {type(side).__name__}, expected Boxes or a list with an entry a "
                "frame; see Boxes, Boxes.from_table and read"
            )
    if isinstance(annotations, Boxes) and isinstance(predictions, Boxes):
        return annotations, predictions
    from boxeval.batches import pair_of_lists

    return pair_of_lists(annotations, predictions)
