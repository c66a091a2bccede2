"""Matching within one frame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.arrays import BoxFormat, Floats, Integers
from boxeval.errors import InputError, require_iou
from boxeval.metrics.counts import Counted
from boxeval.metrics.settings import Backend, Rule, Settings


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Match(Counted):
    """What `match` returns: the accepted pairs of one frame, and the boxes left over.

    Attributes:
        annotation_indices, prediction_indices, ious: One value per pair, by rising annotation.
        unmatched_annotations, unmatched_predictions: The indices of the boxes left over.
        rule, min_iou, backend: The settings.

    Example:
        >>> found = match([[0, 0, 4, 3], [9, 9, 12, 12]], [[0, 0, 4, 3]])
        >>> found.tp, found.unmatched_annotations.tolist()
        (1, [1])
    """

    # The core fills these in by position.
    annotation_indices: Integers
    prediction_indices: Integers
    ious: Floats
    unmatched_annotations: Integers
    unmatched_predictions: Integers
    rule: Rule
    min_iou: float
    backend: Backend

    @property
    def tp(self) -> int:
        """True positives."""
        return len(self.ious)

    @property
    def fp(self) -> int:
        """False positives."""
        return len(self.unmatched_predictions)

    @property
    def fn(self) -> int:
        """Misses."""
        return len(self.unmatched_annotations)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Match) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"Match({self._describe()}, rule={self.rule!r}, min_iou={self.min_iou})"


def match(
    annotation_boxes: Any,
    prediction_boxes: Any,
    scores: Any = None,
    *,
    rule: Rule = "hungarian",
    min_iou: float = 0.5,
    box_format: BoxFormat = "xyxy",
    backend: Backend = "native",
) -> Match:
    """Pairs the boxes of one frame one to one.

    Args:
        annotation_boxes, prediction_boxes: N × 4 and M × 4, as lists, arrays or tensors.
        scores: One per prediction. Only the greedy rule uses them.
        rule: "hungarian" takes the largest total IoU over all pairs and then rejects those below
            `min_iou`; "gated" forbids those first; "greedy" goes by falling score, as COCO does.
        min_iou: A pair is accepted if its IoU is at least this.
        box_format: As for `Boxes`.
        backend: "native" is the C++ core. "scipy" and "python" are the slow references.

    Returns:
        The pairs, the boxes left over, and the counts and ratios.

    Example:
        >>> match([[2, 1, 6, 4], [4, 1, 8, 4]], [[2, 1, 7, 4], [1, 1, 5, 4]]).prediction_indices
        array([1, 0])
    """
    result = _core.match(
        Match, annotation_boxes, prediction_boxes, scores, rule, min_iou, box_format, backend
    )
    if result is not None:
        return result

    annotations = arrays.box_array("annotation_boxes", annotation_boxes, box_format)
    predictions = arrays.box_array("prediction_boxes", prediction_boxes, box_format)
    if scores is not None:
        scores = arrays.real_column("scores", scores, len(predictions))
    if not isinstance(min_iou, float):
        min_iou = require_iou("min_iou", min_iou)
    result = _core.match(
        Match, annotations, predictions, scores, rule, min_iou, box_format, backend
    )
    if result is not None:
        return result

    Settings(rule, min_iou, backend=backend)  # Checks them.
    arrays.check_boxes("annotation_boxes", annotations, box_format)
    arrays.check_boxes("prediction_boxes", predictions, box_format)
    if rule == "greedy" and scores is None and len(predictions):
        raise InputError("scores: got None, but rule='greedy' takes predictions by falling score")

    from boxeval import reference
    from boxeval.reference.backends import BACKENDS

    given = None if scores is None else scores.tolist()
    a = reference.to_boxes(annotations.tolist(), box_format)
    p = reference.to_boxes(predictions.tolist(), box_format, given)
    pairs = reference.match_boxes(a, p, rule, min_iou, BACKENDS[backend])
    matched = np.array([pair[:2] for pair in pairs], dtype=np.int64).reshape(-1, 2).T.copy()
    ious = np.array([pair.iou for pair in pairs], dtype=np.float64)
    missed = np.delete(np.arange(len(annotations)), matched[0])
    unmatched = np.delete(np.arange(len(predictions)), matched[1])
    return Match(matched[0], matched[1], ious, missed, unmatched, rule, min_iou, backend)
