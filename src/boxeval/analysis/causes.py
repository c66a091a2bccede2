"""Why each false positive and each miss happened."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.analysis.results import matches_of, once_per_result
from boxeval.data.arrays import Array, Indices
from boxeval.data.borrowing import require_unchanged
from boxeval.data.ids import Ids
from boxeval.errors import require_iou
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Columns, Result, Table, key_columns, to_records, to_table
from boxeval.metrics.settings import Settings
from boxeval.pairing.pairs import Pairing

POOR_IOU = 0.1
# The keys are the core's codes. Code 0 means that the box is not an error.
FP_CAUSES = {1: "assignment", 2: "duplicate", 3: "wrong_class", 4: "poor_fit", 5: "background"}
FN_CAUSES = {1: "assignment", 3: "misclassified", 4: "poor_fit", 5: "unseen"}
_CODES = 6


class CauseCodes(NamedTuple):
    """The code of each box's cause, by input row.

    Attributes:
        mistaken_for: For each prediction, the missed annotation that it found under a wrong class,
            or -1.
    """

    of_annotation: Array
    of_prediction: Array
    mistaken_for: Indices


def find_causes(result: Evaluation, poor_iou: float) -> CauseCodes:
    matches = matches_of(result)
    require_unchanged(matches.pairing.loans, thoroughly=True)
    pairing, errors = matches.pairing, (matches.matched_annotation, matches.missed)
    arguments = *pairing.sides(), *errors, result.min_iou, poor_iou, pairing.threads
    return CauseCodes(*_core.analysis.find_causes(pairing.frames, *arguments))


@once_per_result
def usual_causes(result: Evaluation) -> CauseCodes:
    return find_causes(result, POOR_IOU)


@dataclass(frozen=True, eq=False, repr=False)
class ErrorCauses(Result):
    """What `error_causes` returns: counts by cause, with tables that are built on first use.

    Attributes:
        false_positives, misses: {cause: count}. They add up to the evaluation's `fp` and `fn`.
        poor_iou: The least IoU that counted as a poor fit.
        settings: The settings of the evaluation.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> result = evaluate(Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 3]]))
        >>> error_causes(result).per_miss["cause"].to_pylist()
        ['poor_fit']
    """

    false_positives: dict[str, int]
    misses: dict[str, int]
    poor_iou: float
    settings: Settings
    _codes: CauseCodes
    _pairing: Pairing

    @cached_property
    def per_class(self) -> Table:
        """The counts for each class. A false positive counts under its predicted class."""
        return to_table(self._per_class())

    @cached_property
    def per_false_positive(self) -> Table:
        """Each false positive's frame, input row and cause."""
        frames = self._pairing.frame_of.predictions
        return self._per_box("prediction_row", self._codes.of_prediction, frames, FP_CAUSES)

    @cached_property
    def per_miss(self) -> Table:
        """Each miss's frame, input row and cause."""
        frames = self._pairing.frame_of.annotations
        return self._per_box("annotation_row", self._codes.of_annotation, frames, FN_CAUSES)

    def _per_box(self, name: str, codes: Array, frames: Indices, causes: dict[int, str]) -> Table:
        rows = np.flatnonzero(codes)
        cause = Ids(codes[rows].astype(np.int64), [causes.get(code, "") for code in range(_CODES)])
        columns = {name: self._pairing.input_rows(name == "prediction_row", rows), "cause": cause}
        return to_table(key_columns(self._pairing.frame_keys, frames[rows]) | columns)

    def _per_class(self) -> Columns:
        class_of, classes = self._pairing.class_of, len(self._pairing.classes.codes)
        columns = key_columns({"label": self._pairing.classes})
        for kind, own, codes, causes in (
            ("fp", class_of.predictions, self._codes.of_prediction, FP_CAUSES),
            ("fn", class_of.annotations, self._codes.of_annotation, FN_CAUSES),
        ):
            for code, cause in causes.items():
                columns[f"{kind}_{cause}"] = np.bincount(own[codes == code], minlength=classes)
        return columns

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | {"per_class": to_records(self._per_class())}

    def __repr__(self) -> str:
        return (
            f"ErrorCauses(false_positives={self.false_positives}, misses={self.misses}, "
            f"poor_iou={self.poor_iou}, {self.settings})"
        )


def error_causes(result: Evaluation, *, poor_iou: float = POOR_IOU) -> ErrorCauses:
    """Finds the cause of each error: the first of the following that applies.

    A false positive reaches `min_iou` with a missed annotation of its class ("assignment"), with a
    matched one ("duplicate"), or with one of another class ("wrong_class"). Otherwise it reaches
    `poor_iou` with any annotation ("poor_fit"), or it is "background".

    A miss reaches `min_iou` with a prediction of its class ("assignment") or of another class
    ("misclassified"). Otherwise it reaches `poor_iou` with any prediction ("poor_fit"), or it is
    "unseen".

    Args:
        result: What `evaluate` returned.
        poor_iou: The least IoU that counts as a poor fit.

    Returns:
        The counts by cause, with tables by class and by box.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> result = evaluate(Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 10], [0, 0, 10, 9]]))
        >>> error_causes(result).false_positives["duplicate"]
        1
    """
    poor_iou = require_iou("poor_iou", poor_iou)
    codes = usual_causes(result) if poor_iou == POOR_IOU else find_causes(result, poor_iou)
    fp, fn = (
        {cause: int(np.count_nonzero(column == code)) for code, cause in causes.items()}
        for column, causes in ((codes.of_prediction, FP_CAUSES), (codes.of_annotation, FN_CAUSES))
    )
    return ErrorCauses(fp, fn, poor_iou, result.settings, codes, matches_of(result).pairing)
