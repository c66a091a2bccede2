"""Lines up the frames of two evaluations of the same annotations."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from boxeval.analysis.results import add_up
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.errors import InputError
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.matches import Matches
from boxeval.pairing.pairs import Pairing, pair


def align(first: Matches, second: Matches) -> Pairing:
    """A pairing of their frames: each frame of `first` is an annotation, and of `second` a
    prediction. Its `frame_index` then lists the frames of either and where each went."""
    one, other = first.pairing, second.pairing
    both = pair(_a_box_a_frame(one), _a_box_a_frame(other), threads=one.threads)
    index = both.frame_index
    if not (
        np.array_equal(
            index.of_annotation[one.frame_index.of_annotation],
            index.of_prediction[other.frame_index.of_annotation],
        )
        and _same_boxes(one.annotations, other.annotations)
    ):
        raise InputError(
            "first and second: got results for different annotations, expected the same in both"
        )
    return both


def counts_on(both: Pairing, first: Matches, second: Matches) -> tuple[CountColumns, CountColumns]:
    """Each one's counts in the frames of their alignment."""
    index = both.frame_index
    return (
        add_up(first.frame_counts, index.of_annotation, len(index.frame)),
        add_up(second.frame_counts, index.of_prediction, len(index.frame)),
    )


def _same_boxes(one: Boxes, other: Boxes) -> bool:
    # Normalised annotations are scaled only when the predictions or a region call for pixels.
    rescaled = one.origin.normalized != other.origin.normalized
    return (
        rescaled or one.coordinates is other.coordinates or np.array_equal(one.boxes, other.boxes)
    )


def _a_box_a_frame(pairing: Pairing) -> Boxes:
    index, boxes = pairing.frame_index, pairing.annotations

    def column(ids: Ids | None, values: np.ndarray | None) -> Ids | None:
        return None if ids is None or values is None else replace(ids, values=values)

    return Boxes(
        np.zeros((len(index.frame), 4), np.float32),
        sequence=column(boxes.sequence_ids, index.sequence),
        frame=column(boxes.frame_ids, index.frame),
    )
