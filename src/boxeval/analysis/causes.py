"""Why each false positive and each miss happened."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.analysis.results import matches_of, once_per_result
from boxeval.data.arrays import Positions
from boxeval.data.ids import Ids
from boxeval.errors import InputError, require_number
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.display import Displayed
from boxeval.metrics.matches import frame_columns
from boxeval.metrics.settings import Settings
from boxeval.metrics.tables import Columns, key_columns, to_records, to_table
from boxeval.pairing.pairs import Pairing

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray

POOR_IOU = 0.1
# By the core's codes. 0 is a box that is no error.
FP_CAUSES = {1: "assignment", 2: "duplicate", 3: "wrong_class", 4: "poor_fit", 5: "background"}
FN_CAUSES = {1: "assignment", 3: "misclassified", 4: "poor_fit", 5: "unseen"}
_CODES = 6


class CauseCodes(NamedTuple):
    """By input row. `mistaken_for` is the miss that a prediction gave a wrong class, or -1."""

    of_annotation: NDArray[np.uint8]
    of_prediction: NDArray[np.uint8]
    mistaken_for: Positions


def find_causes(result: Evaluation, poor_iou: float) -> CauseCodes:
    outcomes = matches_of(result)
    pairing = outcomes.pairing
    found = _core.analysis.find_causes(
        pairing.frames,
        *pairing.sides(),
        outcomes.matched_annotation,
        outcomes.missed,
        result.min_iou,
        poor_iou,
        pairing.threads,
    )
    return CauseCodes(*found)


@once_per_result
def usual_causes(result: Evaluation) -> CauseCodes:
    return find_causes(result, POOR_IOU)


@dataclass(frozen=True, eq=False, repr=False)
class ErrorCauses(Displayed):
    """Counts by cause. `false_positives` adds up to the evaluation's FP, and `misses` to its FN."""

    false_positives: dict[str, int]
    misses: dict[str, int]
    poor_iou: float
    settings: Settings
    codes: CauseCodes
    pairing: Pairing

    @cached_property
    def per_class(self) -> pa.Table:
        """A false positive counts under the class that was predicted."""
        return to_table(self._per_class())

    @cached_property
    def per_false_positive(self) -> pa.Table:
        """Each false positive's frame, input row and cause."""
        frames = self.pairing.frame_index.of_prediction
        return self._per_box("prediction_row", self.codes.of_prediction, frames, FP_CAUSES)

    @cached_property
    def per_miss(self) -> pa.Table:
        """Each miss's frame, input row and cause."""
        frames = self.pairing.frame_index.of_annotation
        return self._per_box("annotation_row", self.codes.of_annotation, frames, FN_CAUSES)

    def _per_box(
        self, name: str, codes: NDArray[np.uint8], frames: Positions, causes: dict[int, str]
    ) -> pa.Table:
        rows = np.flatnonzero(codes)
        cause = Ids(codes[rows].astype(np.int64), [causes.get(code, "") for code in range(_CODES)])
        return to_table(frame_columns(self.pairing, frames[rows]) | {name: rows, "cause": cause})

    def _per_class(self) -> Columns:
        pairing = self.pairing
        columns = key_columns("label", pairing.class_ids, pairing.classes)
        for kind, boxes, codes, causes in (
            ("fp", pairing.predictions, self.codes.of_prediction, FP_CAUSES),
            ("fn", pairing.annotations, self.codes.of_annotation, FN_CAUSES),
        ):
            classes = pairing.class_of(boxes)
            for code, cause in causes.items():
                columns[f"{kind}_{cause}"] = np.bincount(
                    classes[codes == code], minlength=len(pairing.classes)
                )
        return columns

    def to_dict(self) -> dict[str, Any]:
        return {
            "false_positives": dict(self.false_positives),
            "misses": dict(self.misses),
            "poor_iou": self.poor_iou,
            "settings": self.settings.to_dict(),
            "per_class": to_records(self._per_class()),
        }

    def __repr__(self) -> str:
        return (
            f"ErrorCauses(false_positives={self.false_positives}, misses={self.misses}, "
            f"poor_iou={self.poor_iou}, {self.settings.describe()})"
        )


def error_causes(result: Evaluation, *, poor_iou: float = POOR_IOU) -> ErrorCauses:
    """Gives each error the first cause that applies.

    A false positive reaches `min_iou` with a missed annotation of its class ("assignment"), with a
    matched one ("duplicate"), or with one of another class ("wrong_class"); or it reaches
    `poor_iou` with any ("poor_fit"); or it is "background".

    A miss reaches `min_iou` with a prediction of its class ("assignment") or of another
    ("misclassified"); or it reaches `poor_iou` with any ("poor_fit"); or it is "unseen".
    """
    if not 0 < require_number("poor_iou", poor_iou) <= 1:
        raise InputError(f"poor_iou: got {poor_iou!r}, expected a number with 0 < poor_iou <= 1")
    codes = usual_causes(result) if poor_iou == POOR_IOU else find_causes(result, float(poor_iou))
    fp, fn = (
        {cause: int(np.count_nonzero(column == code)) for code, cause in causes.items()}
        for column, causes in ((codes.of_prediction, FP_CAUSES), (codes.of_annotation, FN_CAUSES))
    )
    return ErrorCauses(fp, fn, float(poor_iou), result.settings, codes, matches_of(result).pairing)
