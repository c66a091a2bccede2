"""The settings that decide which boxes take part and which pairs match."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from boxeval.data.offsets import LabelOffset, checked_offsets
from boxeval.errors import (
    InputError,
    require,
    require_choice,
    require_count,
    require_fps,
    require_iou,
)
from boxeval.metrics.results import Result
from boxeval.pairing.benchmarks import BENCHMARKS, Benchmark
from boxeval.pairing.coverage import SCOPES, Scope
from boxeval.pairing.thresholds import ByClass, checked_min_score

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
        latency, fps, workers: Likewise.

    Example:
        >>> print(Settings(min_score=0.4))
        rule='hungarian', min_iou=0.5, min_score=0.4
    """

    rule: Rule = "hungarian"
    min_iou: float = 0.5
    min_score: float | ByClass | None = None
    region: Region | None = None
    class_agnostic: bool = False
    backend: Backend = "native"
    benchmark: Benchmark | None = None
    scope: Scope | None = None
    frame_offset: int | None = None
    label_offset: LabelOffset | None = None
    latency: float | None = None
    fps: float | None = None
    workers: int | None = 1

    def __post_init__(self) -> None:
        require_choice("rule", self.rule, RULES)
        require_choice("backend", self.backend, BACKENDS)
        if self.benchmark is not None:
            require_choice("benchmark", self.benchmark, BENCHMARKS)
        if self.scope is not None:
            require_choice("scope", self.scope, SCOPES)
        if self.frame_offset is not None or self.label_offset is not None:
            vars(self).update(checked_offsets(self.frame_offset, self.label_offset))
        if self.latency is not None or self.fps is not None or self.workers != 1:
            self._check_latency()
        is_region = self.region is None or hasattr(self.region, "contains")
        require(is_region, "region", self.region, "a Region; see Region.load")
        if self.min_score is not None:
            vars(self)["min_score"] = checked_min_score(self.min_score)
        min_iou = require_iou("min_iou", self.min_iou)
        vars(self).update(min_iou=min_iou, class_agnostic=bool(self.class_agnostic))

    def _check_latency(self) -> None:
        if self.latency is None:
            name = "workers" if self.fps is None else "fps"
            raise InputError(f"{name}: means nothing without a `latency`")
        is_time = isinstance(self.latency, Real) and 0 <= float(self.latency) < math.inf
        require(is_time, "latency", self.latency, "a time in seconds, zero or more")
        fps = None if self.fps is None else require_fps(self.fps)
        workers = None if self.workers is None else require_count("workers", self.workers)
        vars(self).update(latency=float(self.latency), fps=fps, workers=workers)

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
