"""What each box counts as under COCO, LVIS, VOC and the plain protocol, one setting at a time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval.metrics.matchers import missing_federation
from boxeval.reference.curves import by_falling_score, steps_in_group
from boxeval.reference.geometry import Box, ioa, iou
from boxeval.reference.grouping import Groups, group_boxes
from boxeval.reference.rules import threshold_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from boxeval.data.arrays import Positions
    from boxeval.metrics.protocols.base import AreaRange, Protocol
    from boxeval.metrics.settings import Settings
    from boxeval.pairing.pairs import Pairing

# For each prediction's row, what it adds to TP and to FP.
Steps = dict[int, tuple[int, int]]


def judge_as_coco(annotations: Sequence[Box], predictions: Sequence[Box], min_iou: float) -> Steps:
    steps: Steps = {}
    taken: set[int] = set()
    for prediction in by_falling_score(predictions):
        # An annotation that counts comes before any that does not; then IoU; then the last.
        choices = [
            (not (box.ignore or box.crowd), (ioa if box.crowd else iou)(box, prediction), box.row)
            for box in annotations
            if box.crowd or box.row not in taken
        ]
        best = max(
            (choice for choice in choices if choice[1] >= threshold_of(min_iou)), default=None
        )
        if best is None:
            steps[prediction.row] = 0, not prediction.ignore
        else:
            steps[prediction.row] = best[0], 0
            taken.add(best[2])
    return steps


def judge_as_voc(annotations: Sequence[Box], predictions: Sequence[Box], min_iou: float) -> Steps:
    steps: Steps = {}
    taken: set[int] = set()
    threshold = threshold_of(min_iou)
    for prediction in by_falling_score(predictions):
        reached = [
            box for box in annotations if not box.crowd and iou(box, prediction) >= threshold
        ]
        best = max(
            reached, key=lambda box: iou(box, prediction), default=None
        )  # The first of equals.
        if best is not None and best.ignore:
            steps[prediction.row] = 0, 0
        elif best is not None and best.row not in taken:
            steps[prediction.row] = 1, 0
            taken.add(best.row)
        else:
            in_crowd = any(box.crowd and ioa(box, prediction) >= threshold for box in annotations)
            steps[prediction.row] = 0, not (in_crowd or prediction.ignore)
    return steps


def with_last_pixel(box: Box, size_is_given: bool) -> Box:
    x_max, y_max = box.x_max + 1, box.y_max + 1
    area = (x_max - box.x_min) * (y_max - box.y_min)
    return box._replace(
        x_max=x_max, y_max=y_max, area=area, size=box.size if size_is_given else area
    )


def within(sizes: AreaRange, boxes: Sequence[Box]) -> list[Box]:
    """Boxes of other sizes are ignored."""
    return [
        box._replace(ignore=box.ignore or not sizes.smallest <= box.size <= sizes.largest)
        for box in boxes
    ]


def federated(groups: Groups, pairing: Pairing) -> Groups:
    image_labels = pairing.annotations.origin.image_labels
    if image_labels is None:
        raise missing_federation(pairing.annotations)
    negative = set(map(tuple, image_labels.negative.tolist()))
    not_exhaustive = set(map(tuple, image_labels.not_exhaustive.tolist()))
    kept: Groups = {}
    for key, (truths, guesses) in groups.items():
        present = [box._replace(crowd=False) for box in truths if box.size > 0]
        if present or key[1:] in negative:
            kept[key] = (
                present,
                [box._replace(ignore=key[1:] in not_exhaustive) for box in guesses if box.size > 0],
            )
    return kept


def ranks(groups: Groups, count: int, whole_frames: bool) -> Positions:
    rivals: dict[tuple[int, ...], list[Box]] = defaultdict(list)
    for key, (_, predictions) in groups.items():
        rivals[key[:2] if whole_frames else key] += predictions
    rank = np.zeros(count, np.int32)
    for boxes in rivals.values():
        for place, box in enumerate(by_falling_score(boxes)):
            rank[box.row] = place
    return rank


def find_flags(
    pairing: Pairing, protocol: Protocol, settings: Settings
) -> tuple[Positions, Positions | None, list[NDArray[Any]], Positions, list[NDArray[np.uint64]]]:
    """The fields of `MatchFlags` that follow `score`."""
    annotated, predicted = pairing.annotations, pairing.predictions
    groups = group_boxes(annotated, predicted)
    rank = ranks(groups, len(predicted), protocol.federated) if protocol.max_predictions else None
    if protocol.federated:
        groups = federated(groups, pairing)
    place_of = {label: place for place, label in enumerate(pairing.classes.tolist())}
    exact = protocol.matching == "exact"
    passes = protocol.passes()
    a_class, p_class = np.full(len(annotated), -1, np.int32), np.full(len(predicted), -1, np.int32)
    judged: list[NDArray[Any]] = [
        np.zeros((len(predicted), 2), np.int16 if exact else np.uint64) for _ in passes
    ]
    counted = [np.zeros(len(annotated), np.uint64) for _ in passes]

    for (_, _, label), (truths, guesses) in groups.items():
        a_class[[box.row for box in truths]] = place_of[label]
        p_class[[box.row for box in guesses]] = place_of[label]
        if protocol.matching == "voc":
            truths = [with_last_pixel(box, annotated.area is not None) for box in truths]
            guesses = [with_last_pixel(box, predicted.area is not None) for box in guesses]
        for number, chosen in enumerate(passes):
            for bit, (sizes, min_iou) in enumerate(chosen):
                sized = within(sizes, truths), within(sizes, guesses)
                if exact:
                    steps = steps_in_group(*sized, replace(settings, min_iou=min_iou))
                else:
                    steps = (judge_as_voc if protocol.matching == "voc" else judge_as_coco)(
                        *sized, min_iou
                    )
                for row, step in steps.items():
                    judged[number][row, 0] += step[0] << bit
                    judged[number][row, 1] += step[1] << bit
                for box in sized[0]:
                    counted[number][box.row] += (not (box.ignore or box.crowd)) << bit
    return p_class, rank, judged, a_class, counted
