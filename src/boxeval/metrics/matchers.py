"""The first stage of mAP, within frames: what each box counts as under each setting.

A setting is an IoU threshold with an area range. A pass is up to 64 settings, matched at once.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Flags, Floats
from boxeval.data.boxes import Boxes, Side
from boxeval.metrics.curves import find_steps
from boxeval.metrics.settings import Settings
from boxeval.pairing.pairs import Pairing, flagged

AT_ONCE = 64

# 3 × N: the threshold, the smallest area and the largest area of each setting.
Pass: TypeAlias = Floats
# For each prediction, N × 2: one bit per setting for being a true and for being a false positive.
# For each annotation: one bit per setting in which it counts.
Found: TypeAlias = tuple[Array, Array]


def make_passes(
    thresholds: Sequence[float] | Floats,
    ranges: Sequence[Sequence[float]] | Floats,
    at_once: int = AT_ONCE,
) -> list[Pass]:
    """Every area range with every threshold. A pass holds whole ranges if it can."""
    grid = np.empty((3, len(ranges), len(thresholds)))
    grid[0], grid[1:] = thresholds, np.asarray(ranges).T[..., None]
    settings = grid.reshape(3, -1)
    step = at_once // len(thresholds) * len(thresholds) or at_once
    return [settings[:, first : first + step].copy() for first in range(0, len(settings[0]), step)]


class Variant(NamedTuple):
    """How greedy matching departs from COCO's. The core reads it by position.

    Attributes:
        first_wins: Of equally good annotations the first is taken, not the last.
        best_only: A prediction may take only its best annotation.
        crowds_count: A crowd is an annotation to find, by the first prediction that it absorbs.
        slack: An annotation's threshold is at most its IoU with a box this much wider and higher.
    """

    first_wins: bool = False
    best_only: bool = False
    crowds_count: bool = False
    slack: float = 0.0


def match_greedily(
    frames: _core.Frames, sides: Sequence[Side], chosen: Pass, variant: Variant, threads: int
) -> Found:
    rules = _core.GreedyRules(chosen[0], chosen[1], chosen[2], variant)
    return _core.match_greedily(frames, sides[0], sides[1], rules, threads)


def _greedy(
    variant: Variant, pairing: Pairing, chosen: Pass, _: Settings, whole_pixels: bool
) -> Found:
    sides = pairing.sides(scored=True, whole_pixels=whole_pixels)
    return match_greedily(pairing.frames, sides, chosen, variant, pairing.threads)


def _exact(pairing: Pairing, chosen: Pass, settings: Settings, whole_pixels: bool) -> Found:
    min_iou, smallest, largest = chosen[:, 0].tolist()

    def ignored(boxes: Boxes) -> dict[str, Flags]:
        size = boxes._sizes()
        if whole_pixels and boxes.area is None:
            size = ((boxes.boxes[:, 2:].astype(np.float64) + 1) - boxes.boxes[:, :2]).prod(axis=1)
        return {"ignore": (size < smallest) | (size > largest) | boxes._or_default("ignore")}

    if np.isfinite([smallest, largest]).any():
        pairing = pairing.with_columns(*pairing.each(ignored))
    steps = find_steps(pairing, replace(settings, min_iou=min_iou), whole_pixels=whole_pixels)
    return steps, (~flagged(pairing.annotations)).astype(np.uint64)


class Matcher(NamedTuple):
    """Matches one pass. `reference/protocols.py` has a twin of each, under the same name.

    Attributes:
        is_exact: It applies `rule` afresh at each distinct score. Its passes have one setting, and
            it gives each prediction's step on the curve in place of bits.
    """

    match: Callable[[Pairing, Pass, Settings, bool], Found]
    is_exact: bool = False


MATCHERS = {
    "best_free": Matcher(partial(_greedy, Variant())),
    "first_free": Matcher(partial(_greedy, Variant(first_wins=True))),
    "by_size": Matcher(partial(_greedy, Variant(first_wins=True, slack=10.0))),
    "best_only": Matcher(partial(_greedy, Variant(first_wins=True, best_only=True))),
    "group_of": Matcher(partial(_greedy, Variant(True, best_only=True, crowds_count=True))),
    "exact": Matcher(_exact, is_exact=True),
}
