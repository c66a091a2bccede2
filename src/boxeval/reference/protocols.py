"""What each prediction of one frame and label counts as, under each matcher of mAP."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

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
    annotations: Sequence[Box],
    predictions: Sequence[Box],
    min_iou: float,
    *_: object,
    first_wins: bool = False,
    slack: float = 0,
) -> Steps:
    steps: Steps = {}
    taken: set[int] = set()
    for prediction in by_falling_score(predictions):
        # Prefers an annotation that counts, then a higher IoU, then a later or an earlier row.
        choices = [
            (not (box.ignore or box.crowd), overlap, -box.row if first_wins else box.row)
            for box in annotations
            if box.crowd or box.row not in taken
            for overlap in [(ioa if box.crowd else iou)(box, prediction)]
            if overlap >= min(threshold_of(min_iou), _within_slack(box, slack))
        ]
        if (best := max(choices, default=None)) is None:
            steps[prediction.row] = 0, not prediction.ignore
        else:
            steps[prediction.row] = best[0], 0
            taken.add(abs(best[2]))
    return steps


def _within_slack(box: Box, slack: float) -> float:
    """The box's IoU with one around it that is `slack` wider and higher."""
    width, height = box.x_max - box.x_min, box.y_max - box.y_min
    return width * height / ((width + slack) * (height + slack)) if slack and width * height else 1


def best_only(
    annotations: Sequence[Box],
    predictions: Sequence[Box],
    min_iou: float,
    *_: object,
    crowds_count: bool = False,
) -> Steps:
    steps: Steps = {}
    taken: set[int] = set()

    def best_for(prediction: Box, overlap: Callable[[Box, Box], float], crowd: bool) -> Box | None:
        # If overlaps are equal, `max` takes the first annotation.
        own = [box for box in annotations if box.crowd == crowd]
        best = max(own, key=lambda box: overlap(box, prediction), default=None)
        return best if best and overlap(best, prediction) >= threshold_of(min_iou) else None

    for prediction in by_falling_score(predictions):
        best = best_for(prediction, iou, False)
        if best is None or (best.row in taken and not best.ignore):
            best = best_for(prediction, ioa, True)
        if best is None:
            steps[prediction.row] = 0, not prediction.ignore
        else:
            steps[prediction.row] = counts(best, crowds_count) and best.row not in taken, 0
            taken.add(best.row)
    return steps


def counts(annotation: Box, crowds_count: bool) -> bool:
    return not annotation.ignore and (crowds_count or not annotation.crowd)


MATCHERS: dict[str, Callable[..., Steps]] = {
    "best_free": best_free,
    "first_free": partial(best_free, first_wins=True),
    "by_size": partial(best_free, first_wins=True, slack=10),
    "best_only": best_only,
    "group_of": partial(best_only, crowds_count=True),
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
