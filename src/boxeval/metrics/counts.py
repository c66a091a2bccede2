"""Precision, recall and F1 from counts. A ratio over zero is 0."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boxeval.data.arrays import Floats, Integers


class Counted:
    """Gives a result that has `tp`, `fp` and `fn` its ratios."""

    __slots__ = ()

    if TYPE_CHECKING:

        @property
        def tp(self) -> int: ...
        @property
        def fp(self) -> int: ...
        @property
        def fn(self) -> int: ...

    @property
    def precision(self) -> float:
        return self.tp / (self.tp + self.fp) if self.tp else 0.0

    @property
    def recall(self) -> float:
        return self.tp / (self.tp + self.fn) if self.tp else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.tp / (2 * self.tp + self.fp + self.fn) if self.tp else 0.0

    def figures(self) -> dict[str, Any]:
        names = ("tp", "fp", "fn", "precision", "recall", "f1")
        return {name: getattr(self, name) for name in names}

    def _describe(self) -> str:
        return (
            f"tp={self.tp}, fp={self.fp}, fn={self.fn}, "
            f"precision={self.precision:.4f}, recall={self.recall:.4f}, f1={self.f1:.4f}"
        )


def ratio(part: Integers, whole: Integers | int) -> Floats:
    return part / np.maximum(whole, 1)


class CountColumns(NamedTuple):
    """The counts of many frames, classes or sequences."""

    tp: Integers
    fp: Integers
    fn: Integers

    def figures(self) -> dict[str, Any]:
        tp, fp, fn = self
        return {
            "annotations": tp + fn,
            "predictions": tp + fp,
            **self._asdict(),
            "precision": ratio(tp, tp + fp),
            "recall": ratio(tp, tp + fn),
            "f1": ratio(2 * tp, 2 * tp + fp + fn),
        }
