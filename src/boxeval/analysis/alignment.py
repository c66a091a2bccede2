"""Lines up the frames, or the sequences, of two results for the same annotations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from boxeval.data.arrays import Array
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError
from boxeval.metrics.scored import Scored
from boxeval.pairing.lineup import one_box_per_frame, pair
from boxeval.pairing.pairs import Framed, Pairing, flagged


def align(first: Framed, second: Framed) -> Pairing:
    """Each unit of `first` is an annotation of the pairing, and each of `second` a prediction."""
    return pair(one_box_per_frame(first), one_box_per_frame(second))


def require_same_annotations(first: Scored, second: Scored, counts: Sequence[Array] = ()) -> None:
    """Without the boxes, only their `counts` in each unit can be compared."""
    if (one := first._pairing) and (other := second._pairing):
        in_first, in_second = align(one, other).frame_of
        frames = in_first[one.frame_of.annotations], in_second[other.frame_of.annotations]
        are_same = np.array_equal(*frames) and _same_boxes(one.annotations, other.annotations)
    else:
        are_same = np.array_equal(counts[0], counts[1])
    if not are_same:
        raise InputError(
            "first and second: got results for different annotations, expected the same in both"
        )


def _same_boxes(a: Boxes, b: Boxes) -> bool:
    if "removed" not in a._columns | b._columns and not np.array_equal(flagged(a), flagged(b)):
        return False
    if (ours := a._ids("label")) and (theirs := b._ids("label")) and ours.codes is not theirs.codes:
        # One result may know the classes by number and the other by name.
        (first, used), (second, others) = ours.factorize(), theirs.factorize()
        pairs = len(np.unique(first * np.int64(len(others.codes)) + second))
        is_same_kind = ours.is_text == theirs.is_text
        if (
            pairs != len(used.codes)
            or pairs != len(others.codes)
            or (is_same_kind and (ours.decode() != theirs.decode()).any())
        ):
            return False
    # Normalised annotations are scaled only when the predictions or a region need pixels.
    rescaled = a._metadata.normalized != b._metadata.normalized
    return rescaled or a._coordinates is b._coordinates or np.array_equal(a.boxes, b.boxes)
