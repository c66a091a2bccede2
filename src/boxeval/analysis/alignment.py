"""Lines up the frames of two evaluations of the same annotations."""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval.data.boxes import Boxes
from boxeval.errors import InputError
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.matches import Matches
from boxeval.pairing.pairs import Pairing, flagged, pair


def align(first: Matches, second: Matches) -> tuple[Pairing, list[CountColumns]]:
    """Returns a pairing with the frames of both results, and each result's counts per frame.

    Each frame of `first` is an annotation of that pairing, and each frame of `second` a prediction.
    """
    one, other = first.pairing, second.pairing
    both = pair(_one_box_per_frame(one), _one_box_per_frame(other), threads=one.threads)
    sides = list(zip((first, second), both.frame_of, strict=True))
    ours, theirs = (frame_of[matches.pairing.frame_of.annotations] for matches, frame_of in sides)
    if not (np.array_equal(ours, theirs) and _same_boxes(one.annotations, other.annotations)):
        raise InputError(
            "first and second: got results for different annotations, expected the same in both"
        )
    return both, [each.frame_counts.summed(frame_of, both.frame_count) for each, frame_of in sides]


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


def _one_box_per_frame(pairing: Pairing) -> Boxes:
    keys: Any = {name: ids for name, ids in pairing.frame_keys.items() if not ids.is_absent}
    return Boxes(np.zeros((pairing.frame_count, 4), np.float32), **keys)
