"""`evaluate` for all images and categories at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.coco.lazy import Unchanging
from boxeval.coco.params import Grid
from boxeval.coco.selection import Chosen
from boxeval.data.arrays import Positions

if TYPE_CHECKING:
    from numpy.typing import NDArray

AT_ONCE = 64


class Claims(NamedTuple):
    """The outcome under a few size ranges, with a bit for each threshold of each."""

    ranges: int
    verdicts: NDArray[np.uint64]
    counted: NDArray[np.uint64]


def fits_engine(grid: Grid) -> bool:
    """Whether all images can be matched in one call. The rest are rare, and go cell by cell."""
    is_pooled_twice = not grid.by_category and len(set(grid.categories)) < len(grid.categories)
    return len(grid.thresholds) <= AT_ONCE and grid.thresholds.min() > 0 and not is_pooled_twice


@dataclass(frozen=True, eq=False)
class Matching(Unchanging):
    """The records as they were at `evaluate`, and what follows from them."""

    grid: Grid
    annotations: Chosen
    predictions: Chosen

    @cached_property
    def frames(self) -> _core.Frames:
        a, p = self.annotations.image, self.predictions.image
        return _core.pair_frames(None, a, len(a), None, p, len(p), 0)

    @cached_property
    def rank(self) -> Positions:
        return _core.rank_in_frames(
            self.frames, self.annotations.side(), self.predictions.side(), 0
        )

    @cached_property
    def claims(self) -> list[Claims]:
        """Predictions claim in order of score, so the caps can be applied afterwards."""
        thresholds, sides = self.grid.thresholds, (self.annotations.side(), self.predictions.side())
        step, passes = AT_ONCE // len(thresholds), []
        for first in range(0, len(self.grid.sizes), step):
            sizes: Any = self.grid.sizes[first : first + step]
            smallest, largest = sizes.T.repeat(len(thresholds), axis=1)
            min_iou = np.concatenate([thresholds] * len(sizes))
            rules = _core.GreedyRules(min_iou, smallest, largest, False)
            verdicts, counted = _core.match_greedily(self.frames, *sides, rules, 0)
            passes.append(Claims(len(sizes), verdicts, counted))
        return passes
