"""`evaluate`: counts over many frames."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from boxeval.metrics.base import Task
from boxeval.metrics.counts import Counted
from boxeval.metrics.display import Displayed
from boxeval.metrics.matches import IOU_UNIT, Matches, find_matches
from boxeval.metrics.settings import Backend, Rule, Settings, thread_count
from boxeval.metrics.tables import Columns, to_records, to_table
from boxeval.pairing.inputs import BoxesLike

if TYPE_CHECKING:
    import pyarrow as pa

    from boxeval.regions import Region


class Breakdown(Protocol):
    """Where a result's figures come from: per-box outcomes, or what a stream kept of them."""

    @property
    def tp(self) -> int: ...
    @property
    def fp(self) -> int: ...
    @property
    def fn(self) -> int: ...
    @property
    def iou_sum(self) -> int: ...
    def per_class(self) -> Columns: ...
    def per_sequence(self) -> Columns: ...
    def per_frame(self) -> Columns | None: ...
    def matches(self) -> Columns | None: ...


@dataclass(frozen=True, repr=False)
class Evaluation(Counted, Displayed):
    """Counts and ratios over a data set, with tables that are built on first use."""

    tp: int = field()
    fp: int = field()
    fn: int = field()
    mean_iou: float
    settings: Settings
    breakdown: Breakdown = field(compare=False)

    @classmethod
    def of(cls, breakdown: Breakdown, settings: Settings) -> Evaluation:
        mean_iou = breakdown.iou_sum / (max(breakdown.tp, 1) * IOU_UNIT)
        return cls(breakdown.tp, breakdown.fp, breakdown.fn, mean_iou, settings, breakdown)

    @property
    def rule(self) -> Rule:
        return self.settings.rule

    @property
    def min_iou(self) -> float:
        return self.settings.min_iou

    @property
    def outcomes(self) -> Matches | None:
        """What became of each box. A streamed result has none."""
        return self.breakdown if isinstance(self.breakdown, Matches) else None

    @cached_property
    def per_class(self) -> pa.Table:
        return to_table(self.breakdown.per_class())

    @cached_property
    def per_sequence(self) -> pa.Table:
        return to_table(self.breakdown.per_sequence())

    @cached_property
    def per_frame(self) -> pa.Table | None:
        """None for a streamed result that was not asked to keep it."""
        columns = self.breakdown.per_frame()
        return None if columns is None else to_table(columns)

    @cached_property
    def matches(self) -> pa.Table | None:
        """The accepted pairs with their input row numbers and IoUs. None as for `per_frame`."""
        columns = self.breakdown.matches()
        return None if columns is None else to_table(columns)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.figures(),
            "mean_iou": self.mean_iou,
            "settings": self.settings.to_dict(),
            "per_class": to_records(self.breakdown.per_class()),
            "per_sequence": to_records(self.breakdown.per_sequence()),
        }

    def __repr__(self) -> str:
        settings = self.settings.describe()
        return f"Evaluation({self._describe()}, mean_iou={self.mean_iou:.4f}, {settings})"


def evaluate(
    annotations: BoxesLike,
    predictions: BoxesLike,
    *,
    rule: Rule = "hungarian",
    min_iou: float = 0.5,
    min_score: float | None = None,
    region: Region | None = None,
    class_agnostic: bool = False,
    threads: int | None = None,
    backend: Backend = "native",
    check: bool = True,
) -> Evaluation:
    """Matches every frame and counts true positives, false positives and misses.

    Args:
        rule, min_iou: As for `match`.
        min_score: Keeps predictions with `score >= min_score`.
        region: Keeps predictions that stand inside it.
        class_agnostic: Matches across labels.
        threads: None uses every CPU that the process may run on.
        check: Refuses sides that cannot be meant for each other.

    Example:
        >>> from boxeval import Boxes
        >>> annotations = Boxes([[0, 0, 10, 10], [0, 0, 10, 10]], frame=[1, 2])
        >>> evaluate(annotations, Boxes([[1, 0, 10, 10]], frame=[1])).recall
        0.5
    """
    settings = Settings(rule, min_iou, min_score, region, class_agnostic, backend)
    pairing = Task(settings, None, thread_count(threads), check).checked_pairing(
        annotations, predictions
    )
    return Evaluation.of(find_matches(pairing, settings), settings)
