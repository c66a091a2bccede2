"""Which classes are confused with each other."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval.analysis.causes import usual_causes
from boxeval.analysis.results import class_names, matches_of
from boxeval.data.arrays import Integers, read_only
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Columns, Result, Table, to_records, to_table
from boxeval.metrics.settings import Settings

_MOST_CLASSES_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class ConfusionMatrix(Result):
    """One row per annotated class and one column per predicted class, with background last.

    The diagonal holds each class's TP. A class's row adds up to its annotations, and its column to
    its predictions. Detection has no true negatives, so the last cell is 0, and no accuracy is
    defined.

    Attributes:
        labels: The names of the rows and columns.
        settings: The settings of the evaluation.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> result = evaluate(Boxes([[0, 0, 9, 9]], label="cat"), Boxes([], label=[]))
        >>> confusion_matrix(result).table.to_pylist()
        [{'annotated': 'cat', 'predicted': 'background', 'count': 1}]
    """

    labels: tuple[str, ...]
    _row: Integers
    _column: Integers
    _count: Integers
    settings: Settings

    @cached_property
    def matrix(self) -> Integers:
        """All cells, as a square array in the order of `labels`."""
        matrix = np.zeros((len(self.labels),) * 2, np.int64)
        matrix[self._row, self._column] = self._count
        return read_only(matrix)

    @cached_property
    def table(self) -> Table:
        """The cells that are not zero, largest first."""
        return to_table(self._cells())

    def _cells(self) -> Columns:
        order, labels = np.argsort(-self._count, kind="stable"), np.array(self.labels, object)
        return {
            "annotated": labels[self._row[order]],
            "predicted": labels[self._column[order]],
            "count": self._count[order],
        }

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | {"cells": to_records(self._cells())}

    def _shown(self) -> dict[str, Any]:
        if len(self.labels) > _MOST_CLASSES_SHOWN or len(set(self.labels)) < len(self.labels):
            return self.to_dict()
        rows = [
            {"annotated ↓ predicted →": label, **dict(zip(self.labels, counts, strict=True))}
            for label, counts in zip(self.labels, self.matrix.tolist(), strict=True)
        ]
        return {"ConfusionMatrix": rows, "settings": self.settings.to_dict()}

    def __repr__(self) -> str:
        background = len(self.labels) - 1
        confused = (self._row != self._column) & (np.maximum(self._row, self._column) < background)
        return (
            f"ConfusionMatrix({background:,} classes and background, "
            f"{self._count[confused].sum():,} boxes confused, {self.settings})"
        )


def confusion_matrix(result: Evaluation) -> ConfusionMatrix:
    """Counts how often each class is predicted as each other class.

    The evaluation's matches are kept. Then misses are paired with false positives of other classes
    that reach `min_iou`, highest IoU first. The remaining errors count as background.

    Args:
        result: What `evaluate` returned.

    Returns:
        The matrix, with the names of its rows and columns.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> box = [[0, 0, 9, 9]]
        >>> found = confusion_matrix(evaluate(Boxes(box, label="cat"), Boxes(box, label="dog")))
        >>> found.labels, found.matrix.tolist()
        (('cat', 'dog', 'background'), [[0, 1, 0], [0, 0, 0], [0, 0, 0]])
    """
    matches, mistaken_for = matches_of(result), usual_causes(result).mistaken_for
    pairing, background = matches.pairing, len(matches.pairing.classes.codes)
    counts = matches.count_by(pairing.class_of, background)
    rows = np.flatnonzero(mistaken_for >= 0)
    annotated = pairing.class_of.annotations[mistaken_for[rows]].astype(np.int64)
    predicted = pairing.class_of.predictions[rows]
    cells, confused = np.unique(annotated * (background + 1) + predicted, return_counts=True)

    classes, outside = np.arange(background), np.full(background, background)
    row = np.r_[classes, classes, outside, cells // (background + 1)]
    column = np.r_[classes, outside, classes, cells % (background + 1)]
    count = np.r_[
        counts.tp,
        counts.fn - np.bincount(annotated, minlength=background),
        counts.fp - np.bincount(predicted, minlength=background),
        confused,
    ]
    names = class_names(pairing.classes)
    labels = (*names, "(background)" if "background" in names else "background")
    used = count > 0
    return ConfusionMatrix(labels, row[used], column[used], count[used], result.settings)
