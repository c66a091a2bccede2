"""Precision, recall and F1 from counts. A ratio over zero is 0."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from boxeval.data.arrays import Array, Floats, Integers, sum_by
from boxeval.metrics.results import Result


class Counted(Result):
    """Gives a result that has `tp`, `fp` and `fn` its ratios."""

    __slots__ = ()

    @property
    def precision(self: Any) -> float:
        """TP / (TP + FP)."""
        return float(self.tp / max(self.tp + self.fp, 1))

    @property
    def recall(self: Any) -> float:
        """TP / (TP + FN)."""
        return float(self.tp / max(self.tp + self.fn, 1))

    @property
    def f1(self: Any) -> float:
        """The harmonic mean of precision and recall."""
        return float(2 * self.tp / max(2 * self.tp + self.fp + self.fn, 1))

    def _figures(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("tp", "fp", "fn", "precision", "recall", "f1")
        }

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return self._figures() | public

    def _describe(self: Any) -> str:
        return (
            f"tp={self.tp}, fp={self.fp}, fn={self.fn}, "
            f"precision={self.precision:.4f}, recall={self.recall:.4f}, f1={self.f1:.4f}"
        )


def ratio(part: Array, whole: Array | int) -> Floats:
    return part / np.maximum(whole, 1)


class CountColumns(NamedTuple):
    """The counts of many frames, classes or sequences."""

    tp: Integers
    fp: Integers
    fn: Integers

    def summed(self, group: Array, groups: int) -> CountColumns:
        return CountColumns(*(sum_by(group, groups, column) for column in self))

    def figures(self) -> dict[str, Any]:
        """The columns of every table of counts."""
        tp, fp, fn = self
        return {
            "annotations": tp + fn,
            "predictions": tp + fp,
            **self._asdict(),
            "precision": ratio(tp, tp + fp),
            "recall": ratio(tp, tp + fn),
            "f1": ratio(2 * tp, 2 * tp + fp + fn),
        }
