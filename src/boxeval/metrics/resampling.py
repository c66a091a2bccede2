"""What a metric needs to weigh its units anew, as a bootstrap does. Nothing is matched again."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from boxeval.data.arrays import Array, Floats, Indices
from boxeval.metrics.partial import Rows


class Figure(NamedTuple):
    """A figure of at most 1. It has one row, or one for each class.

    Attributes:
        resampled: Rows × resamples. NaN where it is undefined.
        trials: If it is a share of independent things, of how many at most.
        is_biased: Whether it comes out too high or too low on a small set. AP does: a class with
            few annotations has a ragged curve, and the envelope takes its peaks.
    """

    estimate: Any
    resampled: Floats
    trials: Any = 0
    lowest: float = 0.0
    is_biased: bool = False


class Tallies(NamedTuple):
    """What a metric has counted, as tables with the columns "class" and "count"."""

    annotations: Rows
    tp: Rows
    fp: Rows


def tally(rows: Rows, count: Array) -> Rows:
    return rows._replace(columns={"class": rows.columns["class"], "count": count})


class Draws(NamedTuple):
    """The resamples of one partial result.

    Attributes:
        group_of: The group of each of its units.
        times: Groups × resamples: how often each group was drawn.
        classes: How many classes it has, if figures are wanted by class.
    """

    group_of: Indices
    times: Floats
    classes: int | None = None

    def by_group(self, counted: Rows) -> Any:
        """A tally as a sparse matrix with one column per group."""
        from scipy.sparse import csr_array

        class_of, count = counted.columns["class"], counted.columns["count"]
        rows = np.flatnonzero((class_of >= 0) & (count != 0))
        group, groups = self.group_of[counted.unit_of()[rows]], len(self.times)
        if self.classes in (None, 1):
            return csr_array(np.bincount(group, count[rows], groups)[None])
        return csr_array((count[rows] * 1.0, (class_of[rows], group)), (self.classes, groups))

    def sums(self, counted: Rows) -> tuple[Floats, Floats]:
        """A tally's own totals, and its totals in each resample."""
        matrix = self.by_group(counted)
        return matrix.sum(axis=1), matrix @ self.times


def ratio_or_nan(part: Any, whole: Any) -> Any:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(whole > 0, part / whole, np.nan)
