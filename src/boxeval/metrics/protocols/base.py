"""`Protocol`: a definition of mAP, made of independent parts."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from boxeval.errors import (
    InputError,
    as_list,
    is_several,
    require,
    require_choice,
    require_count,
    require_iou,
    require_number,
)
from boxeval.metrics.ap import MatchFlags
from boxeval.metrics.interpolation import METHODS
from boxeval.metrics.matchers import AT_ONCE, MATCHERS, Pass, make_passes
from boxeval.metrics.results import Result
from boxeval.metrics.settings import RULES, Rule
from boxeval.metrics.summary import Stat
from boxeval.pairing.pairs import Pairing

NO_CAP = 2**31 - 1
OVERRIDES = ("rule", "min_iou", "max_predictions", "area_ranges", "method")

_CHOICES: dict[str, Collection[str]] = {
    "matcher": MATCHERS,
    "method": METHODS,
    "rule": RULES,
    "cap_per": ("class", "frame"),
    "ties": ("frame_id", "frame_name"),
}
_FUNCTIONS = ("preparation", "summary", "more_stats")


class AreaRange(NamedTuple):
    """Areas from `smallest` to `largest`, both included."""

    name: str
    smallest: float
    largest: float


class Preparation:
    """A step before matching that has a twin in the reference, and may have checks of its own.

    Subclasses are frozen dataclasses. Their fields are keywords of `mean_average_precision`.
    """

    def __call__(self, pairing: Pairing) -> Pairing:
        raise NotImplementedError

    def by_reference(self, pairing: Pairing) -> Pairing:
        raise NotImplementedError

    def facts(self, pairing: Pairing) -> Iterator[str]:
        """As `Metric.facts`."""
        yield from ()

    def find_problems(self, facts: Set[str]) -> Iterator[InputError]:
        yield from ()


def _ap_and_recall(protocol: Protocol) -> list[Stat]:
    return [Stat(name, name == "AR", protocol._caps[-1]) for name in ("AP", "AR")]


@dataclass(frozen=True)
class Protocol(Result):
    """How mAP is defined. Any parts may be combined, and all are checked when it is built.

    Args:
        name: What results call it.
        matcher: "best_free": each prediction, by falling score, takes the best free annotation, as
            in COCO. "best_only": it may take only its best annotation, as in VOC. "exact": `rule`
            is applied afresh at each distinct score. "first_free", "by_size" and "group_of" are
            those of Ultralytics, ImageNet and Open Images.
        method: The interpolation, as for `average_precision`.
        rule: As for `match`. Only the "exact" matcher takes another than "greedy".
        min_iou: The thresholds that AP is averaged over.
        max_predictions: Caps on the number of predictions. Empty, or None, for no cap.
        area_ranges: (name, smallest, largest) for each. `map` uses the first, which is "all".
        cap_per: Whether the caps hold for each "class" of a frame, or for the whole "frame".
        pixel_offset: 1 adds a pixel to every width and height.
        ties: Equal scores are ordered by "frame_id" or by "frame_name", and then by input order.
        preparation: A function that changes the paired boxes before they are matched.
        summary: A function that lists the protocol's `stats`. The first of them is `map`.
        more_stats: A function that computes further `stats` from the matches, by name.

    Example:
        >>> import dataclasses, boxeval
        >>> sides = boxeval.Boxes([[1, 1, 10, 10]]), boxeval.Boxes([[1, 1, 10, 5]], score=[1])
        >>> mine = Protocol("mine", "best_free", "all_points", pixel_offset=1)
        >>> boxeval.mean_average_precision(*sides, protocol=mine).map
        1.0
    """

    name: str
    matcher: str
    method: str
    rule: Rule = "greedy"
    min_iou: tuple[float, ...] = (0.5,)
    max_predictions: tuple[int, ...] = ()
    area_ranges: tuple[AreaRange, ...] = (AreaRange("all", -math.inf, math.inf),)
    cap_per: Literal["class", "frame"] = "class"
    pixel_offset: Literal[0, 1] = 0
    ties: Literal["frame_id", "frame_name"] = "frame_id"
    preparation: Callable[[Pairing], Pairing] | None = None
    summary: Callable[[Protocol], list[Stat]] = _ap_and_recall
    more_stats: Callable[[MatchFlags, bool], dict[str, float]] | None = None

    def __post_init__(self) -> None:
        for name, known in _CHOICES.items():
            require_choice(name, getattr(self, name), known)
        require(self.pixel_offset in (0, 1), "pixel_offset", self.pixel_offset, "0 or 1")
        for name in _FUNCTIONS:
            part = getattr(self, name)
            require(
                callable(part) or (part is None and name != "summary"), name, part, "a function"
            )
        if self.rule != "greedy" and not MATCHERS[self.matcher].is_exact:
            raise InputError(
                f"rule: got {self.rule!r}, but {self.name} is greedy by definition; "
                "use protocol='plain', or a Protocol with matcher='exact'"
            )
        min_iou = tuple(require_iou("min_iou", value) for value in as_list(self.min_iou))
        require(min_iou, "min_iou", self.min_iou, "one threshold or several")
        caps = tuple(sorted(map(_cap, as_list(self.max_predictions))))
        ranges = tuple(map(_area_range, as_list(self.area_ranges)))
        names = [each.name for each in ranges]
        is_right = names[:1] == ["all"] and len(set(names)) == len(names)
        require(is_right, "area_ranges", names, "distinct names, with 'all' first")
        vars(self).update(
            min_iou=min_iou, max_predictions=() if caps == (NO_CAP,) else caps, area_ranges=ranges
        )

    @property
    def _caps(self) -> tuple[int, ...]:
        return self.max_predictions or (NO_CAP,)

    @property
    def _options(self) -> dict[str, Any]:
        """The keywords that its preparation takes, with their values."""
        return vars(self.preparation) if isinstance(self.preparation, Preparation) else {}

    @cached_property
    def _stats(self) -> list[Stat]:
        return self.summary(self)

    @cached_property
    def _passes(self) -> list[Pass]:
        at_once = 1 if MATCHERS[self.matcher].is_exact else AT_ONCE
        return make_passes(self.min_iou, [each[1:] for each in self.area_ranges], at_once)

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | {
            "max_predictions": [None if cap == NO_CAP else cap for cap in self.max_predictions],
            "area_ranges": {name: bounds for name, *bounds in self.area_ranges},
            **{name: _name_of(public[name]) for name in _FUNCTIONS},
            **{name: value and str(value) for name, value in self._options.items()},
        }

    def __str__(self) -> str:
        low, high, cap = min(self.min_iou), max(self.min_iou), self._stats[0].cap
        span = "" if low == high else f" to {high:g} ({len(self.min_iou)} thresholds)"
        limit = "no cap" if cap == NO_CAP else f"at most {cap} predictions"
        matching = f"rule {self.rule}, min_iou {low:g}{span}"
        sizes = [f"{name} {low:g} to {high:g}" for name, low, high in self.area_ranges[1:]]
        areas = f", areas {' / '.join(sizes)}" if sizes else ""
        own = "".join(f", {name} from {value}" for name, value in self._options.items() if value)
        return f"protocol {self.name}: {matching}, {self.method}, {limit}{areas}{own}"


def _name_of(function: Any) -> str | None:
    return getattr(function, "__name__", type(function).__name__) if function else None


def with_overrides(protocol: Protocol, overrides: Mapping[str, Any]) -> Protocol:
    """Applies the keywords of `mean_average_precision`."""
    changes = dict(overrides)
    if own := {name: changes.pop(name) for name in protocol._options if name in changes}:
        changes["preparation"] = replace(protocol.preparation, **own)  # type: ignore[type-var]
    if is_several(cap := changes.get("max_predictions", [1])):
        require(len(cap), "max_predictions", cap, "one cap, several or None")
    else:  # One cap replaces the largest, so COCO keeps its 12 stats.
        smaller = [min(other, _cap(cap)) for other in protocol.max_predictions[:-1]]
        changes["max_predictions"] = [cap, *smaller]
    if "area_ranges" in changes:
        given = {} if changes["area_ranges"] is None else changes["area_ranges"]
        require(
            isinstance(given, Mapping), "area_ranges", given, "a dict such as {'tiny': (0, 256)}"
        )
        ranges = {"all": protocol.area_ranges[0][1:], **given}
        changes["area_ranges"] = [(name, *as_list(bounds)) for name, bounds in ranges.items()]
    return replace(protocol, **changes) if changes else protocol


def _cap(value: Any) -> int:
    return NO_CAP if value is None else min(require_count("max_predictions", value), NO_CAP)


def _area_range(given: Any) -> AreaRange:
    name, *bounds = as_list(given) or [None]
    limits: Sequence[float] = [require_number(f"area_ranges[{name!r}]", bound) for bound in bounds]
    is_range = len(limits) == 2 and limits[0] <= limits[1]
    require(is_range, f"area_ranges[{name!r}]", tuple(bounds), "(smallest, largest)")
    return AreaRange(str(name), *limits)
