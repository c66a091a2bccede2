"""`best_thresholds`: the score from which to keep each class's predictions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval.data.ids import Ids
from boxeval.errors import preview, require, require_number, warn
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.curves import Curve
from boxeval.metrics.detection import Counts
from boxeval.metrics.results import Columns, Result, Table, key_columns, to_records, to_table
from boxeval.metrics.settings import Settings
from boxeval.pairing.inputs import BoxesLike


@dataclass(frozen=True, eq=False, repr=False)
class Thresholds(Result, Mapping[Any, float]):
    """What `best_thresholds` returns: a mapping from class to score, which `min_score` takes.

    A class's name works as a key too. A class without predictions has no entry.

    Attributes:
        scores: The same as a dict. Infinity means that no prediction should be kept.
        min_precision, min_recall: What was required.
        settings: The other keywords that can change the result.

    Example:
        >>> from boxeval import Boxes
        >>> box = [[0, 0, 9, 9]]
        >>> found = best_thresholds(Boxes(box, label="cat"), Boxes(box, label="cat", score=[0.4]))
        >>> found.per_class.select(["min_score", "recall", "met"]).to_pylist()
        [{'min_score': 0.4, 'recall': 1.0, 'met': True}]
    """

    scores: dict[Any, float]
    min_precision: float | None
    min_recall: float | None
    settings: Settings
    _classes: Ids
    _columns: Columns

    @cached_property
    def per_class(self) -> Table:
        """Each class's threshold, its counts and ratios, and whether the requirement is met."""
        return to_table(self._columns)

    @cached_property
    def _ids_by_name(self) -> dict[str, Any]:
        return {name: key for key, name in (self._classes.named() or {}).items()}

    def __getitem__(self, label: Any) -> float:
        return self.scores[label if label in self.scores else self._ids_by_name[label]]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.scores)

    def __len__(self) -> int:
        return len(self.scores)

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | {"per_class": to_records(self._columns)}

    def __repr__(self) -> str:
        return f"Thresholds({self.scores!r:.500}, {self.settings})"


def best_thresholds(
    annotations: BoxesLike,
    predictions: BoxesLike,
    *,
    min_precision: float | None = None,
    min_recall: float | None = None,
    **settings: Any,
) -> Thresholds:
    """Finds each class's score threshold: the one with the best F1, unless something is required.

    Of equally good thresholds the highest is taken. A class that cannot meet the requirement gets a
    warning, and keeps no prediction, or if only recall was required, those that give its best.

    Args:
        annotations, predictions: As for `evaluate`. The predictions need scores.
        min_precision: Takes the best recall that has at least this precision.
        min_recall: Takes the best precision that has at least this recall. With both, it takes the
            best F1 that has both.
        **settings: The other keywords of `evaluate`.

    Returns:
        A score for each class, with a table of what it gives.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> boxes = [[0, 0, 9, 9], [20, 20, 29, 29]]
        >>> sides = Boxes(boxes[:1], label="cat"), Boxes(boxes, label="cat", score=[0.9, 0.4])
        >>> found = best_thresholds(*sides)
        >>> found["cat"], evaluate(*sides, min_score=found).fp
        (0.9, 0)
    """
    for name, share in (("min_precision", min_precision), ("min_recall", min_recall)):
        require(share is None or 0 <= require_number(name, share) <= 1, name, share, "0 to 1")
    result = Counts(**settings | {"ap": True})(annotations, predictions)
    assert result._curves is not None
    classes, curves = result._cells.classes, result._curves.by_class
    chosen = [_choose(curve, min_precision, min_recall) for curve in curves]
    score, tp, fp, met = np.array(chosen, np.float64).reshape(-1, 4).T
    counts: Any = np.array([tp, fp, result._curves.annotations - tp], np.int64)
    columns = (
        key_columns({"label": classes}) | {"min_score": score} | CountColumns(*counts).figures()
    )
    columns["met"] = met > 0
    is_required = min_precision is not None or min_recall is not None
    if is_required and len(
        unmet := classes.take((met == 0) & (columns["annotations"] > 0)).tolist()
    ):
        warn(f"no threshold meets the requirement for class {preview(unmet)}; see the column `met`")
    scores = {k: s for k, s in zip(classes.tolist(), score.tolist(), strict=True) if s == s}
    return Thresholds(scores, min_precision, min_recall, result.settings, classes, columns)


def _choose(
    curve: Curve, min_precision: float | None, min_recall: float | None
) -> tuple[float, int, int, bool]:
    """The score, its TP and FP, and whether it meets the requirement."""
    fits = (curve.tp > 0) & (curve.precision >= (min_precision or 0))
    is_met = bool((meets := fits & (curve.recall >= (min_recall or 0))).any())
    if is_met and (min_precision is None) == (min_recall is None):
        merit = curve.f1
    elif is_met and min_precision is None:
        merit = curve.precision
    elif is_met or (min_precision is None and fits.any()):
        merit, meets = curve.recall, fits
    else:
        return np.inf if len(curve) else np.nan, 0, 0, False
    best = np.where(meets, merit, -1).argmax()
    return curve.score[best], curve.tp[best], curve.fp[best], is_met
