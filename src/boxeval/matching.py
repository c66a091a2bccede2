"""Matching within one frame."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.arrays import BoxFormat, Floats, Integers, Reals
from boxeval.errors import InputError
from boxeval.metrics.counts import Counted
from boxeval.metrics.settings import Backend, Rule, Settings


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Match(Counted):
    """The accepted pairs of one frame, by annotation index, and the boxes left over."""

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
        return len(self.ious)

    @property
    def fp(self) -> int:
        return len(self.unmatched_predictions)

    @property
    def fn(self) -> int:
        return len(self.unmatched_annotations)

    def to_dict(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__match_args__}
        return self.figures() | {
            name: value.tolist() if isinstance(value, np.ndarray) else value
            for name, value in fields.items()
        }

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
        scores: One a prediction. Only the greedy rule uses them.
        rule: "hungarian" takes the largest total IoU over all pairs and then rejects those below
            `min_iou`; "gated" forbids those first; "greedy" goes by falling score, as COCO does.

    Example:
        >>> match([[2, 1, 6, 4], [4, 1, 8, 4]], [[2, 1, 7, 4], [1, 1, 5, 4]]).prediction_indices
        array([1, 0])
    """
    result = _core.match(
        Match, annotation_boxes, prediction_boxes, scores, rule, min_iou, box_format, backend
    )
    if result is not None:
        return result

    annotations = arrays.box_array("annotation_boxes", annotation_boxes)
    predictions = arrays.box_array("prediction_boxes", prediction_boxes)
    if scores is not None:
        scores = arrays.real_column("scores", scores, len(predictions))
    if not isinstance(min_iou, float):
        min_iou = Settings(min_iou=min_iou).min_iou
    result = _core.match(
        Match, annotations, predictions, scores, rule, min_iou, box_format, backend
    )
    if result is not None:
        return result

    settings = Settings(rule, min_iou, backend=backend)
    arrays.check_boxes("annotation_boxes", annotations, box_format)
    arrays.check_boxes("prediction_boxes", predictions, box_format)
    if rule == "greedy" and scores is None and len(predictions):
        raise InputError("scores: got None, but rule='greedy' takes predictions by falling score")
    return _match_by_reference(annotations, predictions, scores, box_format, settings)


def _match_by_reference(
    annotations: Reals,
    predictions: Reals,
    scores: Reals | None,
    box_format: str,
    settings: Settings,
) -> Match:
    from boxeval import reference

    pairs = reference.match_boxes(
        reference.to_boxes(annotations.tolist(), box_format),
        reference.to_boxes(
            predictions.tolist(), box_format, None if scores is None else scores.tolist()
        ),
        settings.rule,
        settings.min_iou,
        reference.backend_named(settings.backend),
    )
    matched = np.array([pair[:2] for pair in pairs], dtype=np.int64).reshape(-1, 2).T.copy()
    return Match(
        matched[0],
        matched[1],
        np.array([pair.iou for pair in pairs], dtype=np.float64),
        np.delete(np.arange(len(annotations)), matched[0]),
        np.delete(np.arange(len(predictions)), matched[1]),
        settings.rule,
        settings.min_iou,
        settings.backend,
    )
