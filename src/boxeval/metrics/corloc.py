"""`corloc`: how often a weakly supervised detector's best guess finds an object."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array
from boxeval.metrics.partial import Partial, Rows
from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.ranked import Ranked
from boxeval.metrics.resampling import Draws, Figure, Tallies, ratio_or_nan
from boxeval.metrics.results import Columns, Table, key_columns, to_records, to_table
from boxeval.metrics.scored import Scored
from boxeval.metrics.settings import Settings
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.preparation import without_flags


@dataclass(frozen=True, eq=False, repr=False)
class CorLoc(Scored):
    """What `corloc` returns.

    Attributes:
        corloc: The mean over the classes that have annotations; NaN if none has.
        settings: The keywords that can change the result.

    Example:
        >>> from boxeval import Boxes
        >>> result = corloc(Boxes([[0, 0, 9, 9]]), Boxes([[0, 0, 9, 8]], score=[0.9]))
        >>> result.per_class.select(["images", "found"]).to_pylist()
        [{'images': 1, 'found': 1}]
    """

    corloc: float
    settings: Settings
    _columns: Columns
    _metric: CorrectLocalization
    _partial: Partial
    _main = "corloc"

    @cached_property
    def per_class(self) -> Table:
        """For each class, the images that hold it, those where it was found, and their share."""
        return to_table(self._columns)

    def _row(self) -> dict[str, Any]:
        return {"corloc": self.corloc}

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | {"per_class": to_records(self._columns)}

    def __repr__(self) -> str:
        return f"CorLoc(corloc={self.corloc:.4f}, {self.settings})"


class CorrectLocalization(Ranked[CorLoc]):
    """The metric behind `corloc`. The best prediction matches first, so it finds any box free."""

    purpose = "CorLoc"

    def __init__(self, *, min_iou: Any = 0.5, rule: Any = "greedy", **settings: Any) -> None:
        parts: Any = {"max_predictions": (1,), "preparation": without_flags}
        own = Protocol("corloc", "best_free", "all_points", rule, (min_iou,), **parts)
        super().__init__(own, **settings)

    def finish(self, partial: Partial) -> CorLoc:
        classes = len(partial.classes.codes)
        if reference := self.reference():
            images, found = reference.count_localized(*partial.tables.values(), classes)
        else:
            images, found = (
                np.bincount(rows.columns["class"], minlength=classes)
                for rows in self.tallies(partial)[:2]
            )
        shares = ratio_or_nan(found, images)
        columns = {"images": images, "found": found, "corloc": shares}
        mean = float(shares[images > 0].mean()) if images.any() else np.nan
        return CorLoc(
            mean, self.settings, key_columns({"label": partial.classes}) | columns, self, partial
        )

    def tallies(self, partial: Partial) -> Tallies:
        """Each frame and class counts once."""
        a, p = partial.tables["annotations"], partial.tables["predictions"]
        classes = np.int64(max(len(partial.classes.codes), 1))
        annotated = (a.unit_of() * classes + a.columns["class"])[a.columns["counted 0"] != 0]
        best = np.flatnonzero(p.columns["rank"] == 0)
        guessed, is_right = (
            p.unit_of()[best] * classes + p.columns["class"][best],
            p.columns["flags 0"][best, 0] != 0,
        )

        def counted(cells: Array) -> Rows:
            columns = {"class": cells % classes, "count": np.ones(len(cells), np.int8)}
            return Rows.of(columns, cells // classes, partial.unit_count)

        return Tallies(*map(counted, (_core.unique(annotated, 0), guessed[is_right], guessed[:0])))

    def resample(self, result: CorLoc, tallies: Tallies, draws: Draws) -> dict[str, Figure]:
        by_class = draws._replace(classes=len(result._partial.classes.codes))
        (trials, images), (_, found) = map(by_class.sums, tallies[:2])
        if draws.classes is not None:
            return {
                "corloc": Figure(result._columns["corloc"], ratio_or_nan(found, images), trials)
            }
        means = ratio_or_nan((found / np.maximum(images, 1)).sum(axis=0), (images > 0).sum(axis=0))
        return {"corloc": Figure(result.corloc, means[None], trials.sum())}


def corloc(
    annotations: BoxesLike, predictions: BoxesLike, *, min_iou: float = 0.5, **settings: Any
) -> CorLoc:
    """Finds the share of images in which a class's highest-scoring prediction is right.

    Only the images that hold the class count. Flagged annotations count like any other.

    Args:
        annotations, predictions: As for `evaluate`. The predictions need scores.
        min_iou: The least IoU with one of the class's boxes.
        **settings: The other keywords of `evaluate`.

    Returns:
        The share for each class, and their mean.

    Example:
        >>> from boxeval import Boxes
        >>> annotations = Boxes([[0, 0, 9, 9]] * 2, frame=[1, 2])
        >>> corloc(annotations, Boxes([[0, 0, 9, 8]], frame=[1], score=[0.9])).corloc
        0.5
    """
    return CorrectLocalization(min_iou=min_iou, **settings)(annotations, predictions)
