"""Exact precision-recall curves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Floats, Indices, Integers, Reals
from boxeval.data.ids import Id, Ids
from boxeval.errors import InputError, preview
from boxeval.metrics.base import Metric
from boxeval.metrics.counts import Counted, ratio
from boxeval.metrics.interpolation import area
from boxeval.metrics.results import Columns, Result, Table, plain, to_records, to_table
from boxeval.metrics.settings import Settings
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing, flagged
from boxeval.pairing.preparation import without_filtered
from boxeval.support.threads import limited


@dataclass(frozen=True, repr=False)
class OperatingPoint(Counted):
    """One point of a curve: what `evaluate` gives with `min_score=score`.

    Attributes:
        score: The score threshold.
        tp, fp, fn: The counts at that threshold.

    Example:
        >>> OperatingPoint(score=0.5, tp=3, fp=1, fn=0).precision
        0.75
    """

    score: float
    tp: int
    fp: int
    fn: int

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | self._figures()

    def __repr__(self) -> str:
        return f"OperatingPoint(score={self.score!r}, {self._describe()})"


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Result):
    """Running counts by falling score. Each array has one value per point.

    Attributes:
        score, tp, fp: The score threshold, and the counts at it.
        annotations: How many annotations count.
        settings: The keywords that can change the curve.
        label: The class, or None for all classes together.

    Example:
        >>> from boxeval import Boxes
        >>> boxes = [[0, 0, 9, 9], [20, 20, 29, 29]]
        >>> pr_curve(Boxes(boxes), Boxes(boxes, score=[0.9, 0.4])).recall.tolist()
        [0.5, 1.0]
    """

    score: Floats
    tp: Integers
    fp: Integers
    annotations: int
    settings: Settings
    label: Id | None = None

    @cached_property
    def fn(self) -> Integers:
        """The misses."""
        return self.annotations - self.tp

    @cached_property
    def precision(self) -> Floats:
        """TP / (TP + FP)."""
        return ratio(self.tp, self.tp + self.fp)

    @cached_property
    def recall(self) -> Floats:
        """TP / (TP + FN)."""
        return ratio(self.tp, self.annotations)

    @cached_property
    def f1(self) -> Floats:
        """The harmonic mean of precision and recall."""
        return ratio(2 * self.tp, self.tp + self.fp + self.annotations)

    @cached_property
    def best_f1(self) -> OperatingPoint | None:
        """The score threshold with the highest F1, the strictest of equals; None without points."""
        if not len(self):
            return None
        # A threshold cannot separate equal scores, which a protocol's curve lists one by one.
        ends_score = np.r_[self.score[1:] != self.score[:-1], True]
        best = np.where(ends_score, self.f1, -1).argmax()
        tp = int(self.tp[best])
        return OperatingPoint(
            float(self.score[best]), tp, int(self.fp[best]), self.annotations - tp
        )

    @cached_property
    def table(self) -> Table:
        """One row per point."""
        return to_table(self._columns())

    def average_precision(self, method: str = "all_points") -> float:
        """Finds the area under the curve.

        Args:
            method: As for the function `average_precision`.

        Returns:
            The average precision; NaN if no annotation counts.

        Example:
            >>> from boxeval import Boxes
            >>> boxes = [[0, 0, 9, 9], [20, 20, 29, 29]]
            >>> pr_curve(Boxes(boxes), Boxes(boxes[:1], score=[0.9])).average_precision()
            0.5
        """
        # A point at which only ignored predictions have been seen has no precision.
        starts_empty = len(self) and not self.tp[0] + self.fp[0]
        first = int((self.tp + self.fp > 0).argmax()) if starts_empty else 0
        found = area(self.precision[first:], self.recall[first:], method)
        return found if self.annotations else float("nan")

    def _columns(self, rows: Any = slice(None)) -> Columns:
        names = ("score", "tp", "fp", "fn", "precision", "recall", "f1")
        return {name: getattr(self, name)[rows] for name in names}

    def _header(self) -> dict[str, Any]:
        names = "label", "annotations", "best_f1", "settings"
        return {name: plain(getattr(self, name)) for name in names}

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return self._header() | self._columns()

    def _shown(self) -> dict[str, Any]:
        rows = np.unique(np.linspace(0, len(self) - 1, min(len(self), 21)).astype(int))
        return self._header() | {
            f"{len(rows)} of {len(self):,} points": to_records(self._columns(rows))
        }

    def __len__(self) -> int:
        return len(self.score)

    def __repr__(self) -> str:
        label = "" if self.label is None else f"label={self.label!r}, "
        return f"Curve({len(self):,} points, {label}best_f1={self.best_f1}, {self.settings})"


@dataclass(frozen=True, eq=False)
class ExactCurves:
    """Curves with one point per distinct score.

    Attributes:
        steps: N × 2. How TP and FP change when each prediction joins those of higher score.
        class_of: Each prediction's class, or -1 to leave it out.
        annotations: How many count in each class.
    """

    score: Reals
    steps: Array
    class_of: Indices
    annotations: Integers
    settings: Settings
    threads: int

    @classmethod
    def of(cls, pairing: Pairing, settings: Settings, steps: Array) -> ExactCurves:
        counted = pairing.class_of.annotations[~flagged(pairing.annotations)]
        annotations = np.bincount(counted, minlength=len(pairing.classes.codes))
        score = pairing.scores("a curve")
        return cls(score, steps, pairing.kept_classes(), annotations, settings, pairing.threads)

    @cached_property
    def by_class(self) -> list[Curve]:
        rows = self.score, self.steps, self.class_of
        score, tp, fp, starts = _core.add_up_steps(*rows, len(self.annotations), self.threads)
        classes = zip(pairwise(starts.tolist()), self.annotations.tolist(), strict=True)
        return [Curve(score[a:b], tp[a:b], fp[a:b], n, self.settings) for (a, b), n in classes]

    @cached_property
    def pooled(self) -> Curve:
        """All classes as one."""
        if len(self.annotations) == 1:
            return self.by_class[0]
        total = self.annotations.sum(keepdims=True)
        return replace(self, class_of=np.minimum(self.class_of, 0), annotations=total).by_class[0]

    @cached_property
    def ap(self) -> Floats:
        """Each class's all-points AP; NaN without annotations."""
        return np.array([curve.average_precision() for curve in self.by_class])

    @property
    def mean_ap(self) -> float:
        return float(self.ap[self.annotations > 0].mean()) if self.annotations.any() else np.nan


def find_steps(pairing: Pairing, settings: Settings, *, whole_pixels: bool = False) -> Array:
    pairing.scores("a curve")
    rule = settings.rule, settings.min_iou
    if settings.backend == "native":
        sides = pairing.sides(scored=True, whole_pixels=whole_pixels)
        return _core.find_steps(pairing.frames, *sides, *rule, pairing.threads)

    from boxeval.reference import datasets

    return datasets.find_steps(pairing, *rule, settings.backend)


def find_class(label: Id | None, classes: Ids) -> int:
    """The index of a class that is given by id or by name."""
    if classes.is_absent:
        raise InputError(f"label: got {label!r}, but labels are absent or disregarded")
    ids = classes.tolist()
    # Commands spell numbers as text.
    if label is None or label not in (choices := [*ids, *classes.detail("names"), *map(str, ids)]):
        raise InputError(f"label: got {label!r}, expected one of {preview(ids, 10)}")
    return choices.index(label) % len(ids)


def pr_curve(
    annotations: BoxesLike, predictions: BoxesLike, *, label: Id | None = None, **settings: Any
) -> Curve:
    """Finds the exact precision-recall curve.

    Args:
        annotations, predictions: As for `evaluate`. The predictions need scores.
        label: One class, by id or by name. None pools all classes.
        **settings: `rule`, `min_iou`, `min_score`, `region`, `class_agnostic`, `threads`,
            `backend` and `check`, as for `evaluate`.

    Returns:
        A point for each distinct score, which equals `evaluate(min_score=score)`.

    Example:
        >>> from boxeval import Boxes
        >>> predictions = Boxes([[0, 0, 9, 9], [20, 20, 29, 29]], score=[0.9, 0.4])
        >>> pr_curve(Boxes([[0, 0, 9, 9]]), predictions).best_f1.score
        0.9
    """
    metric: Metric[Curve] = Metric(**settings)
    with limited(metric.threads):
        pairing = without_filtered(metric.prepare(metric.checked_pairing(annotations, predictions)))
        if label is not None:
            chosen = find_class(label, pairing.classes)
            pairing = pairing.subset(*(class_of == chosen for class_of in pairing.class_of))
        steps = find_steps(pairing, metric.settings)
    points = _core.add_up_steps(pairing.scores("a curve"), steps, None, 1, pairing.threads)
    counted = len(pairing.annotations) - int(np.count_nonzero(flagged(pairing.annotations)))
    return Curve(*points[:3], counted, metric.applying(pairing.applied).settings, label)
