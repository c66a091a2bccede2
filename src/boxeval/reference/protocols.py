"""What each prediction of one frame and label counts as, under each matcher of mAP."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from boxeval.reference.backends import Backend
from boxeval.reference.geometry import Box, ioa, iou
from boxeval.reference.rules import count_boxes, threshold_of

# For each prediction's row, what it adds to TP and to FP.
Steps = dict[int, tuple[int, int]]


def by_falling_score(predictions: Sequence[Box]) -> list[Box]:
    return sorted(predictions, key=lambda box: (-box.score, box.row))


def exact(
    annotations: Sequence[Box],
    predictions: Sequence[Box],
    min_iou: float,
    rule: str,
    backend: Backend,
) -> Steps:
    """By brute force: the frame is matched again after each prediction is added."""
    ranked, steps, tp, fp = by_falling_score(predictions), {}, 0, 0
    for count, newest in enumerate(ranked, 1):
        result = count_boxes(annotations, ranked[:count], rule, min_iou, backend)
        steps[newest.row] = len(result.pairs) - tp, len(result.false_positives) - fp
        tp, fp = len(result.pairs), len(result.false_positives)
    return steps


def best_free(
    annotations: Sequence[Box], predictions: Sequence[Box], min_iou: float, *_: object
) -> Steps:
    steps: Steps = {}
    taken: set[int] = set()
    for prediction in by_falling_score(predictions):
        # Prefers an annotation that counts, then a higher IoU, then a later row.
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


def best_only(
    annotations: Sequence[Box], predictions: Sequence[Box], min_iou: float, *_: object
) -> Steps:
    steps: Steps = {}
    taken: set[int] = set()
    threshold = threshold_of(min_iou)
    for prediction in by_falling_score(predictions):
        reached = [
            box for box in annotations if not box.crowd and iou(box, prediction) >= threshold
        ]
        # If IoUs are equal, `max` takes the first annotation.
        best = max(reached, key=lambda box: iou(box, prediction), default=None)
        if best is not None and best.ignore:
            steps[prediction.row] = 0, 0
        elif best is not None and best.row not in taken:
            steps[prediction.row] = 1, 0
            taken.add(best.row)
        else:
            in_crowd = any(box.crowd and ioa(box, prediction) >= threshold for box in annotations)
            steps[prediction.row] = 0, not (in_crowd or prediction.ignore)
    return steps


MATCHERS: dict[str, Callable[..., Steps]] = {
    "best_free": best_free,
    "best_only": best_only,
    "exact": exact,
}


def with_last_pixel(box: Box) -> Box:
    x_max, y_max = box.x_max + 1, box.y_max + 1
    return box._replace(x_max=x_max, y_max=y_max, area=(x_max - box.x_min) * (y_max - box.y_min))


def within(smallest: float, largest: float, boxes: Sequence[Box]) -> list[Box]:
    """Returns the boxes, with `ignore` set on those whose size is outside the range."""
    sizes = [box.area if box.size is None else box.size for box in boxes]
    return [
        box._replace(ignore=box.ignore or not smallest <= size <= largest)
        for box, size in zip(boxes, sizes, strict=True)
    ]
