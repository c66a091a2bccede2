"""The settings that decide which pairs match."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from boxeval.errors import InputError, require_choice, require_count, require_number
from boxeval.metrics.tables import json_number

if TYPE_CHECKING:
    from boxeval.regions import Region

Rule: TypeAlias = Literal["hungarian", "gated", "greedy"]
Backend: TypeAlias = Literal["native", "scipy", "python"]
Method: TypeAlias = Literal["trapezoid", "all_points", "11_point", "101_point"]

METHODS = ("trapezoid", "all_points", "11_point", "101_point")
RULES: tuple[Rule, ...] = ("hungarian", "gated", "greedy")
BACKENDS = ("native", "scipy", "python")


def checked_min_iou(value: object) -> float:
    min_iou = require_number("min_iou", value)
    if not 0 < min_iou <= 1:
        raise InputError(f"min_iou: got {value!r}, expected a number with 0 < min_iou <= 1")
    return min_iou


def thread_count(threads: int | None) -> int:
    """As the core takes it: 0 is every CPU that the process may use."""
    return 0 if threads is None else min(require_count("threads", threads), 4096)


@dataclass(frozen=True)
class Settings:
    """The keywords of `evaluate` that bear on its result."""

    rule: Rule = "hungarian"
    min_iou: float = 0.5
    min_score: float | None = None
    region: Region | None = None
    class_agnostic: bool = False
    backend: Backend = "native"

    def __post_init__(self) -> None:
        require_choice("rule", self.rule, RULES)
        require_choice("backend", self.backend, BACKENDS)
        object.__setattr__(self, "min_iou", checked_min_iou(self.min_iou))
        object.__setattr__(self, "class_agnostic", bool(self.class_agnostic))
        if self.min_score is not None:
            object.__setattr__(self, "min_score", require_number("min_score", self.min_score))
        if self.region is not None and not hasattr(self.region, "contains"):
            raise InputError(f"region: got {self.region!r}, expected a Region; see Region.load")

    def to_dict(self) -> dict[str, Any]:
        region = None if self.region is None else self.region.to_dict()
        return vars(self) | {"region": region, "min_score": json_number(self.min_score)}

    def describe(self) -> str:
        """The rule and threshold, and whatever else is not at its default."""
        defaults = vars(Settings())
        return ", ".join(
            f"{name}={value!r}"
            for name, value in vars(self).items()
            if name in ("rule", "min_iou") or value != defaults[name]
        )
