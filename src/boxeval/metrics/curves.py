"""Exact precision-recall curves, and the area under one."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.arrays import Flags, Floats, Integers
from boxeval.data.ids import Id, Ids
from boxeval.errors import InputError, require_choice
from boxeval.metrics.base import Task
from boxeval.metrics.counts import Counted, ratio
from boxeval.metrics.display import Displayed
from boxeval.metrics.settings import METHODS, Backend, Method, Rule, Settings, thread_count
from boxeval.metrics.tables import Columns, to_records, to_table
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray

    from boxeval.regions import Region

# Tenths are exact, so that 7 of 10 reaches 0.7. COCO's grid is not, and parity needs it as it is.
RECALL_GRIDS = {"11_point": np.arange(11) / 10, "101_point": np.linspace(0.0, 1.0, 101)}


@dataclass(frozen=True, repr=False)
class OperatingPoint(Counted):
    """What `min_score=score` gives."""

    score: float
    tp: int = field()
    fp: int = field()
    fn: int = field()

    def to_dict(self) -> dict[str, Any]:
        return {"score": self.score, **self.figures()}

    def __repr__(self) -> str:
        return f"OperatingPoint(score={self.score!r}, {self._describe()})"


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Displayed):
    """Running counts by falling score.

    Attributes:
        annotations: How many count, so that `fn` is `annotations - tp`.
        label: The class, or None for all together.
    """

    score: Floats
    tp: Integers
    fp: Integers
    annotations: int
    settings: Settings
    label: Id | None = None

    @cached_property
    def fn(self) -> Integers:
        return self.annotations - self.tp

    @cached_property
    def precision(self) -> Floats:
        return ratio(self.tp, self.tp + self.fp)

    @cached_property
    def recall(self) -> Floats:
        return ratio(self.tp, self.annotations)

    @cached_property
    def f1(self) -> Floats:
        return ratio(2 * self.tp, self.tp + self.fp + self.annotations)

    @cached_property
    def best_f1(self) -> OperatingPoint | None:
        """The score threshold with the highest F1, the strictest of equals; None without points."""
        if not len(self):
            return None
        # A threshold cannot part equal scores, which a protocol's curve lists one by one.
        ends_score = np.r_[self.score[1:] != self.score[:-1], True]
        best = np.where(ends_score, self.f1, -1).argmax()
        tp = int(self.tp[best])
        return OperatingPoint(
            float(self.score[best]), tp, int(self.fp[best]), self.annotations - tp
        )

    def average_precision(self, method: Method = "all_points") -> float:
        """NaN where no annotation counts."""
        require_choice("method", method, METHODS)
        if not self.annotations:
            return float("nan")
        # Points at which only ignored predictions have been seen have no precision.
        first = (
            0
            if not len(self) or self.tp[0] + self.fp[0]
            else int(((self.tp + self.fp) > 0).argmax())
        )
        return _area(self.precision[first:], self.recall[first:], method)

    @cached_property
    def table(self) -> pa.Table:
        return to_table(self._columns())

    def to_dict(self) -> dict[str, Any]:
        return {
            **self._header(),
            **{name: cells.tolist() for name, cells in self._columns().items()},
        }

    def _shown(self) -> dict[str, Any]:
        rows = np.unique(np.linspace(0, len(self) - 1, min(len(self), 21)).astype(int))
        some = {name: cells[rows] for name, cells in self._columns().items()}
        return {**self._header(), f"{len(rows)} of {len(self):,} points": to_records(some)}

    def _header(self) -> dict[str, Any]:
        return {
            "label": self.label,
            "annotations": self.annotations,
            "best_f1": None if self.best_f1 is None else self.best_f1.to_dict(),
            "settings": self.settings.to_dict(),
        }

    def _columns(self) -> Columns:
        return {
            name: getattr(self, name)
            for name in ("score", "tp", "fp", "fn", "precision", "recall", "f1")
        }

    def __len__(self) -> int:
        return len(self.score)

    def __repr__(self) -> str:
        label = "" if self.label is None else f"label={self.label!r}, "
        settings = self.settings.describe()
        return f"Curve({len(self):,} points, {label}best_f1={self.best_f1}, {settings})"


def pr_curve(
    annotations: BoxesLike,
    predictions: BoxesLike,
    *,
    rule: Rule = "hungarian",
    min_iou: float = 0.5,
    label: Id | None = None,
    min_score: float | None = None,
    region: Region | None = None,
    class_agnostic: bool = False,
    threads: int | None = None,
    backend: Backend = "native",
    check: bool = True,
) -> Curve:
    """A point for each distinct score, which equals `evaluate(min_score=score)`.

    Args:
        label: One class, by id or name. None pools them all. The rest are as for `evaluate`.
    """
    settings = Settings(rule, min_iou, min_score, region, class_agnostic, backend)
    return curve_of(
        Task(settings, None, thread_count(threads), check).checked_pairing(
            annotations, predictions
        ),
        settings,
        label,
    )


def curve_of(pairing: Pairing, settings: Settings, label: Id | None = None) -> Curve:
    pairing = pairing.filtered(settings)
    if label is not None:
        chosen = find_class(label, pairing.class_ids, pairing.classes)
        pairing = pairing.subset(
            *(
                pairing.class_of(side) == chosen
                for side in (pairing.annotations, pairing.predictions)
            )
        )
    score = pairing.scores("a curve")
    points = _core.add_up_steps(score, find_steps(pairing, settings), None, 1, pairing.threads)
    counted = len(pairing.annotations) - int(np.count_nonzero(pairing.flagged()))
    return Curve(*points[:3], counted, settings, label)


def find_steps(
    pairing: Pairing, settings: Settings, excused: Flags | None = None
) -> NDArray[np.int16]:
    """For each prediction, the change in TP and FP when it joins those of higher score."""
    if settings.backend != "native":
        from boxeval.reference.curves import find_steps as by_reference

        return by_reference(pairing.annotations, pairing.predictions, settings, excused)
    annotations, predictions = pairing.sides(scored=True)
    return _core.find_steps(
        pairing.frames,
        annotations,
        predictions._replace(ignore=excused),
        settings.rule,
        settings.min_iou,
        pairing.threads,
    )


def find_class(label: Id | None, ids: Ids | None, classes: Integers) -> int:
    """The place in `classes` of a class given by id or name."""
    if ids is None:
        raise InputError(f"label: got {label!r}, but labels are absent or disregarded")
    keys = ids.decode(classes).tolist()
    choices = [*keys, *ids.names_of(classes)]
    if label is not None and label in choices:
        return choices.index(label) % len(keys)
    raise InputError(
        f"label: got {label!r}, expected one of {keys[:10]}{' ...' * (len(keys) > 10)}"
    )


def average_precision(precision: Any, recall: Any, *, method: Method = "all_points") -> float:
    """The area under a curve whose points are in order of falling score.

    Args:
        method: "trapezoid" joins the raw points, from recall 0 at the first precision. The others
            take the envelope, the best precision at a recall or beyond: "all_points" its exact
            area, "11_point" its mean at tenths, "101_point" its mean on COCO's grid.

    Example:
        >>> round(average_precision([1, 1 / 2, 2 / 3], [0.5, 0.5, 1]), 4)
        0.8333
    """
    require_choice("method", method, METHODS)
    columns = [arrays.real_array("precision", precision), arrays.real_array("recall", recall)]
    if columns[0].ndim != 1 or columns[0].shape != columns[1].shape:
        raise InputError(
            f"precision and recall: got shapes {columns[0].shape} and {columns[1].shape}, "
            "expected one value a point in each"
        )
    for name, column in zip(("precision", "recall"), columns, strict=True):
        if len(column) and not 0 <= column.min() <= column.max() <= 1:
            row = int(((column >= 0) & (column <= 1)).argmin())
            raise InputError(f"{name}, row {row}: got {column[row]}, expected a number from 0 to 1")
    return _area(
        columns[0].astype(np.float64, copy=False), columns[1].astype(np.float64, copy=False), method
    )


def _area(precision: Floats, recall: Floats, method: str) -> float:
    if not len(precision):
        return 0.0
    if method == "trapezoid":
        return float(recall[0] * precision[0] + np.trapezoid(precision, recall))
    # A point at the recall of the one before, and no higher, adds nothing to the envelope.
    matters = np.r_[True, (recall[1:] != recall[:-1]) | (precision[1:] > precision[:-1])]
    precision, recall = precision[matters], recall[matters]
    if (recall[1:] < recall[:-1]).any():
        order = np.argsort(recall, kind="stable")
        precision, recall = precision[order], recall[order]
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    if method == "all_points":
        return float(np.sum(envelope * np.diff(recall, prepend=0.0)))
    return float(np.append(envelope, 0.0)[np.searchsorted(recall, RECALL_GRIDS[method])].mean())
