"""Why each false positive and each miss happened."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.analysis.results import box_columns, matches_of, once_per_result
from boxeval.data.arrays import Array, Floats, Indices
from boxeval.data.borrowing import require_unchanged
from boxeval.data.ids import Ids
from boxeval.errors import require_iou
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Columns, Result, Table, key_columns, to_records, to_table
from boxeval.metrics.settings import Settings
from boxeval.pairing.pairs import Pairing, flagged
from boxeval.pairing.preparation import filter_predictions

POOR_IOU = 0.1
# The keys are the core's codes. Code 0 means that the box is not an error.
FP_CAUSES = {
    2: "assignment",
    5: "duplicate",
    1: "wrong_class",
    6: "extra_class",
    7: "poor_fit",
    8: "background",
}
FN_CAUSES = {
    2: "assignment",
    1: "misclassified",
    3: "low_score",
    4: "outside_region",
    5: "merged",
    7: "poor_fit",
    8: "unseen",
}
_LOW_SCORE, _OUTSIDE_REGION, _CODES = 3, 4, 9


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
    pairing, (a, p) = matches.pairing, matches.pairing.sides()
    errors = matches.matched_annotation, _filtered_by(pairing, result.settings), matches.missed
    arguments = a, p._replace(filtered=None), *errors, result.min_iou, poor_iou, pairing.threads
    return CauseCodes(*_core.analysis.find_causes(pairing.frames, *arguments))


def _filtered_by(pairing: Pairing, settings: Settings) -> Array | None:
    """The code of the setting that keeps each prediction out. A benchmark's removals have none."""
    if settings.min_score is None and settings.region is None:
        return None
    columns = pairing.predictions._columns
    codes: Array = columns["filtered"] * np.uint8(_LOW_SCORE)
    if settings.region is not None:
        only_region = (
            pairing
            if settings.min_score is None
            else filter_predictions(pairing, None, settings.region)
        )
        codes[only_region.predictions._columns["filtered"]] = _OUTSIDE_REGION
    return codes * ~columns["removed"] if "removed" in columns else codes


def nearest(
    pairing: Pairing, min_iou: float, *, only_earlier: bool = False
) -> list[tuple[Indices, Floats]]:
    """Each prediction's best annotation and their IoU: in its own class, and then in the others.

    Flagged annotations are passed over. Where none reaches `min_iou`, the row is -1 and the IoU 0.
    """
    a, p = pairing.sides()
    sides = a._replace(filtered=flagged(pairing.annotations)), p
    rows, ious = _core.analysis.find_nearest(
        pairing.frames, *sides, min_iou, only_earlier, pairing.threads
    )
    return list(zip(rows, ious, strict=True))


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
        """Each false positive's frame, input row, cause, class, box and score."""
        return self._per_box(1, self._codes.of_prediction, FP_CAUSES)

    @cached_property
    def per_miss(self) -> Table:
        """Each miss's frame, input row, cause, class and box."""
        return self._per_box(0, self._codes.of_annotation, FN_CAUSES)

    def _per_box(self, side: int, codes: Array, causes: dict[int, str]) -> Table:
        pairing, rows = self._pairing, np.flatnonzero(codes)
        require_unchanged(pairing.loans)
        boxes = (pairing.annotations, pairing.predictions)[side][rows]
        cause = Ids(codes[rows].astype(np.int64), [causes.get(code, "") for code in range(_CODES)])
        columns = key_columns(pairing.frame_keys, pairing.frame_of[side][rows])
        columns[("annotation_row", "prediction_row")[side]] = pairing.input_rows(side, rows)
        columns |= {"cause": cause} | box_columns(
            pairing, pairing.class_of[side][rows], boxes.boxes
        )
        return to_table(columns | ({"score": boxes.score} if side and pairing.has_scores else {}))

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

    Misses and false positives of different classes that fit are paired, as in the confusion matrix
    ("misclassified", "wrong_class"). As many errors as another matching would avoid are due to the
    "assignment". Further misses would be found without `min_score` ("low_score") or the region
    ("outside_region").

    Another false positive fits an annotation of its class ("duplicate") or of another
    ("extra_class"). Another miss fits a prediction that stands for a second object ("merged").
    The rest reach `poor_iou` with any box ("poor_fit"), or are "background" or "unseen".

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
