"""The settings that decide which boxes take part and which pairs match."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from boxeval.data.offsets import LabelOffset, checked_offsets
from boxeval.errors import require, require_choice, require_iou, require_number
from boxeval.metrics.results import Result
from boxeval.pairing.benchmarks import BENCHMARKS, Benchmark
from boxeval.pairing.coverage import SCOPES, Scope

if TYPE_CHECKING:
    from boxeval.regions import Region

Rule: TypeAlias = Literal["hungarian", "gated", "greedy"]
Backend: TypeAlias = Literal["native", "scipy", "python"]

RULES: tuple[Rule, ...] = ("hungarian", "gated", "greedy")
BACKENDS = ("native", "scipy", "python")


@dataclass(frozen=True)
class Settings(Result):
    """The keywords of `evaluate` that can change its result. `str` describes them.

    Attributes:
        rule, min_iou, min_score, region, class_agnostic, backend: As for `evaluate`.
        benchmark, scope, frame_offset, label_offset: Likewise. In a result, they also hold what
            was not given but followed from the data.

    Example:
        >>> print(Settings(min_score=0.4))
        rule='hungarian', min_iou=0.5, min_score=0.4
    """

    rule: Rule = "hungarian"
    min_iou: float = 0.5
    min_score: float | None = None
    region: Region | None = None
    class_agnostic: bool = False
    backend: Backend = "native"
    benchmark: Benchmark | None = None
    scope: Scope | None = None
    frame_offset: int | None = None
    label_offset: LabelOffset | None = None

    def __post_init__(self) -> None:
        require_choice("rule", self.rule, RULES)
        require_choice("backend", self.backend, BACKENDS)
        if self.benchmark is not None:
            require_choice("benchmark", self.benchmark, BENCHMARKS)
        if self.scope is not None:
            require_choice("scope", self.scope, SCOPES)
        if self.frame_offset is not None or self.label_offset is not None:
            vars(self).update(checked_offsets(self.frame_offset, self.label_offset))
        is_region = self.region is None or hasattr(self.region, "contains")
        require(is_region, "region", self.region, "a Region; see Region.load")
        if self.min_score is not None:
            vars(self)["min_score"] = require_number("min_score", self.min_score)
        min_iou = require_iou("min_iou", self.min_iou)
        vars(self).update(min_iou=min_iou, class_agnostic=bool(self.class_agnostic))

    def __str__(self) -> str:
        """The rule and threshold, and whatever else is not at its default."""
        return ", ".join([f"rule={self.rule!r}", f"min_iou={self.min_iou}", *self._changes()])

    def _changes(self) -> list[str]:
        return [
            f"{name}={value!r}"
            for name, value in vars(self).items()
            if name not in ("rule", "min_iou") and value != getattr(Settings, name)
        ]


_recent = lru_cache(maxsize=16, typed=True)(Settings)


def checked_settings(given: dict[str, Any]) -> Settings:
    """Reuses recent ones, since checking them is a tenth of the time that a few frames take."""
    if given.get("region") is None:  # A region may be large, so it is not held on to.
        try:
            return _recent(**given)
        except TypeError:
            pass  # A value that cannot be hashed gets its error below.
    return Settings(**given)
