"""A protocol is a frozen set of settings over the one engine."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from boxeval.errors import (
    InputError,
    as_list,
    is_several,
    require_choice,
    require_count,
    require_known,
    require_number,
)
from boxeval.metrics.settings import METHODS, RULES, Method, Rule, checked_min_iou
from boxeval.metrics.tables import json_number

NO_CAP = 2**31 - 1


class AreaRange(NamedTuple):
    """Sizes from `smallest` to `largest`, both included."""

    name: str
    smallest: float
    largest: float


ANY_SIZE = AreaRange("all", -math.inf, math.inf)


@dataclass(frozen=True)
class Protocol:
    """How mAP is defined.

    Attributes:
        matching: "coco": a prediction takes the best free annotation, and the curve has a point a
            prediction. "voc": it may take only its best, and boxes cover their last pixel.
            "exact": `rule` is applied afresh at each distinct score.
        min_iou: The thresholds that AP is averaged over.
        max_predictions: Caps on the predictions of a frame and class, rising; empty for none.
        area_ranges: The first is the one behind `map`.
        federated: As in LVIS, an image is judged only on the classes that it was checked for, and
            the cap is on the whole image.
    """

    name: str
    matching: Literal["coco", "voc", "exact"]
    method: Method
    rule: Rule = "greedy"
    min_iou: tuple[float, ...] = (0.5,)
    max_predictions: tuple[int, ...] = ()
    area_ranges: tuple[AreaRange, ...] = (ANY_SIZE,)
    federated: bool = False

    @property
    def counts_pixels(self) -> bool:
        return self.matching == "voc" or len(self.area_ranges) > 1

    @property
    def caps(self) -> tuple[int, ...]:
        return self.max_predictions or (NO_CAP,)

    @property
    def main_cap(self) -> int:
        """The cap behind `map`. pycocotools takes 100 wherever that is listed."""
        return 100 if 100 in self.caps else self.caps[-1]

    @property
    def detail_cap(self) -> int:
        """The cap behind the other stats, which for pycocotools is the third."""
        return self.caps[:3][-1]

    def passes(self) -> list[list[tuple[AreaRange, float]]]:
        """Every size range with every threshold, in groups that the core matches at once."""
        settings = [(sizes, min_iou) for sizes in self.area_ranges for min_iou in self.min_iou]
        at_once = 1 if self.matching == "exact" else 64
        return [settings[first : first + at_once] for first in range(0, len(settings), at_once)]

    def describe(self) -> str:
        low, high = min(self.min_iou), max(self.min_iou)
        thresholds = (
            f"{low:g}" if low == high else f"{low:g} to {high:g} ({len(self.min_iou)} thresholds)"
        )
        cap = "no cap" if self.main_cap == NO_CAP else f"at most {self.main_cap} predictions"
        return f"protocol {self.name}: rule {self.rule}, min_iou {thresholds}, {self.method}, {cap}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {
            "min_iou": list(self.min_iou),
            "max_predictions": [None if cap == NO_CAP else cap for cap in self.max_predictions],
            "area_ranges": {
                name: [json_number(low), json_number(high)] for name, low, high in self.area_ranges
            },
        }


_COCO = Protocol(
    "coco",
    "coco",
    "101_point",
    min_iou=tuple(np.linspace(0.5, 0.95, 10).tolist()),
    max_predictions=(1, 10, 100),
    area_ranges=(
        AreaRange("all", 0.0, 1e10),
        AreaRange("small", 0.0, 32.0**2),
        AreaRange("medium", 32.0**2, 96.0**2),
        AreaRange("large", 96.0**2, 1e10),
    ),
)

PROTOCOLS = {
    "coco": _COCO,
    "lvis": replace(_COCO, name="lvis", max_predictions=(300,), federated=True),
    "voc07": Protocol("voc07", "voc", "11_point"),
    "voc12": Protocol("voc12", "voc", "all_points"),
    "plain": Protocol("plain", "exact", "all_points", rule="hungarian"),
}

OVERRIDES = ("rule", "min_iou", "max_predictions", "area_ranges", "method")


def make_protocol(protocol: str | Protocol, overrides: Mapping[str, Any]) -> Protocol:
    if not isinstance(protocol, Protocol):
        require_choice("protocol", protocol, PROTOCOLS)
        protocol = PROTOCOLS[protocol]
    require_known(overrides, OVERRIDES)
    require_choice("matching", protocol.matching, ("coco", "voc", "exact"))
    if protocol.max_predictions:
        protocol = replace(protocol, max_predictions=_caps(protocol.max_predictions, ()))
    rule, method = overrides.get("rule", protocol.rule), overrides.get("method", protocol.method)
    require_choice("rule", rule, RULES)
    require_choice("method", method, METHODS)
    if rule != "greedy" and protocol.matching != "exact":
        raise InputError(
            f"rule: got {rule!r}, but {protocol.name} is greedy by definition; use protocol='plain'"
        )
    min_iou = tuple(
        map(checked_min_iou, _one_or_several("min_iou", overrides.get("min_iou", protocol.min_iou)))
    )
    protocol = replace(protocol, rule=rule, method=method, min_iou=min_iou)
    if "max_predictions" in overrides:
        protocol = replace(
            protocol, max_predictions=_caps(overrides["max_predictions"], protocol.max_predictions)
        )
    if "area_ranges" in overrides:
        protocol = replace(
            protocol, area_ranges=_ranges(overrides["area_ranges"], protocol.area_ranges[0])
        )
    return protocol


def _one_or_several(name: str, value: Any) -> list[Any]:
    values = as_list(value)
    if not values:
        raise InputError(f"{name}: got none, expected one value or several")
    return values


def _caps(value: Any, default: tuple[int, ...]) -> tuple[int, ...]:
    caps = [
        NO_CAP if cap is None else min(require_count("max_predictions", cap), NO_CAP)
        for cap in _one_or_several("max_predictions", value)
    ]
    if not is_several(value):  # One cap replaces the largest, so COCO keeps its 12 stats.
        caps += [min(cap, caps[0]) for cap in default[:-1]]
    return () if caps == [NO_CAP] else tuple(sorted(caps))


def _ranges(value: Any, everything: AreaRange) -> tuple[AreaRange, ...]:
    if value is not None and not isinstance(value, Mapping):
        raise InputError(
            f"area_ranges: got {value!r}, expected a dict such as {{'tiny': (0, 256)}}"
        )
    ranges = {"all": everything}
    for name, bounds in (value or {}).items():
        limits = [
            require_number(f"area_ranges[{name!r}]", bound)
            for bound in _one_or_several("area_ranges", bounds)
        ]
        if len(limits) != 2 or limits[0] > limits[1]:
            raise InputError(f"area_ranges[{name!r}]: got {bounds!r}, expected (smallest, largest)")
        ranges[str(name)] = AreaRange(str(name), *limits)
    return tuple(ranges.values())
