"""The first stage of mAP, within frames: what each box counts as under each setting."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Flags, Integers, Positions, Reals
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError
from boxeval.metrics.curves import find_steps
from boxeval.metrics.protocols.base import AreaRange, Protocol
from boxeval.metrics.settings import Settings
from boxeval.pairing.pairs import Pairing, Side

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class MatchFlags:
    """All that the second stage needs. Frames can be joined or left out by joining or leaving out
    their rows. The lists have an entry for each of the protocol's passes.

    Attributes:
        prediction_class: A place among the classes, or -1 for a prediction that is not judged.
        rank: Each prediction's place in its frame, which caps go by; None without caps.
        judged: N × 2. Under "exact" matching, the change in TP and in FP; otherwise a bit a
            setting, for being a true and for being a false positive.
        counted: For each annotation, a bit a setting for being a miss if it is not found.
    """

    score: Reals
    prediction_class: Positions
    rank: Positions | None
    judged: list[NDArray[Any]]
    annotation_class: Positions
    counted: list[NDArray[np.uint64]]


def find_flags(pairing: Pairing, protocol: Protocol, settings: Settings) -> MatchFlags:
    score = pairing.scores("average precision")
    if settings.backend != "native":
        from boxeval.reference.protocols import find_flags as by_reference

        return MatchFlags(score, *by_reference(pairing, protocol, settings))

    annotations, predictions = pairing.sides(scored=True)
    a_class, p_class = pairing.class_of(pairing.annotations), pairing.class_of(pairing.predictions)
    rank = None
    if protocol.max_predictions:
        ranked = [
            side._replace(label=None) if protocol.federated else side
            for side in (annotations, predictions)
        ]
        rank = _core.rank_in_frames(pairing.frames, ranked[0], ranked[1], pairing.threads)
        # Predictions claim in order of score, so the caps can wait; this only spares work.
        if np.diff(pairing.frames.prediction_starts).max(initial=0) > 2 * protocol.caps[-1]:
            predictions = predictions._replace(dropped=rank >= protocol.caps[-1])
    if protocol.federated:
        annotations, predictions = _federate(pairing, annotations, predictions, a_class, p_class)
    if protocol.matching == "voc":
        annotations, predictions = (
            side._replace(whole_pixels=True) for side in (annotations, predictions)
        )

    passes = [
        _exact_pass(pairing, settings, *chosen[0])
        if protocol.matching == "exact"
        else _core.match_greedily(
            pairing.frames,
            annotations,
            predictions,
            greedy_rules(chosen, protocol.matching == "voc"),
            pairing.threads,
        )
        for chosen in protocol.passes()
    ]
    return MatchFlags(
        score,
        p_class,
        rank,
        [judged for judged, _ in passes],
        a_class,
        [counted for _, counted in passes],
    )


def greedy_rules(
    settings: list[tuple[AreaRange, float]], best_only: bool = False
) -> _core.GreedyRules:
    columns = np.array(
        [(min_iou, sizes.smallest, sizes.largest) for sizes, min_iou in settings], np.float64
    ).T.copy()
    return _core.GreedyRules(columns[0], columns[1], columns[2], best_only)


def _exact_pass(
    pairing: Pairing, settings: Settings, sizes: AreaRange, min_iou: float
) -> tuple[NDArray[np.int16], NDArray[np.uint64]]:
    def outside(boxes: Boxes) -> Flags:
        size = boxes.sizes()
        return (size < sizes.smallest) | (size > sizes.largest)

    excused = None
    if np.isfinite([sizes.smallest, sizes.largest]).any():
        annotations = pairing.annotations
        ignore = (
            outside(annotations)
            if annotations.ignore is None
            else outside(annotations) | annotations.ignore
        )
        pairing = pairing.with_annotations(annotations.replaced(ignore=ignore))
        excused = outside(pairing.predictions)
    steps = find_steps(pairing, replace(settings, min_iou=min_iou), excused)
    return steps, (~pairing.flagged()).astype(np.uint64)


def _federate(
    pairing: Pairing, annotations: Side, predictions: Side, a_class: Positions, p_class: Positions
) -> tuple[Side, Side]:
    """Applies LVIS's lists, and takes the predictions that they rule out of `p_class`."""
    image_labels, index = pairing.annotations.origin.image_labels, pairing.frame_index
    if image_labels is None:
        raise missing_federation(pairing.annotations)

    def keys(frames: Positions, classes: Positions) -> Integers:
        return np.where(classes < 0, -1, frames.astype(np.int64) * len(pairing.classes) + classes)

    def listed(pairs: Integers) -> Integers:
        frames, labels = (np.ascontiguousarray(column) for column in pairs.T)
        return keys(
            _core.positions(frames, index.frame, 1), _core.positions(labels, pairing.classes, 1)
        )

    # The lvis package loads no box that is without area, and has no crowds.
    has_area = pairing.annotations.sizes() > 0
    checked = np.concatenate(
        [keys(index.of_annotation, a_class)[has_area], listed(image_labels.negative)]
    )
    predicted = keys(index.of_prediction, p_class)
    p_class[
        (_core.positions(predicted, checked, pairing.threads) < 0)
        | ~(pairing.predictions.sizes() > 0)
    ] = -1
    unsure = _core.positions(predicted, listed(image_labels.not_exhaustive), pairing.threads) >= 0
    return annotations._replace(crowd=None, dropped=~has_area), predictions._replace(ignore=unsure)


def missing_federation(annotations: Boxes) -> InputError:
    return InputError(
        f"{annotations.describe('annotations')}: the lvis protocol needs an LVIS file, with "
        "neg_category_ids and not_exhaustive_category_ids for its images, and its own labels"
    )
