"""`evaluate` for all images and categories at once."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from boxeval import _core
from boxeval.coco.params import Grid
from boxeval.coco.selection import Chosen
from boxeval.data.arrays import Indices
from boxeval.metrics.ap import MatchFlags, count_annotations
from boxeval.metrics.matchers import AT_ONCE, Found, Pass, Variant, make_passes, match_greedily
from boxeval.support.caching import Immutable


def fits_engine(grid: Grid) -> bool:
    """Whether all images can be matched in one call. If not, each cell is matched separately.

    That is slow, but such settings are rare.
    """
    is_pooled_twice = not grid.by_category and len(set(grid.categories)) < len(grid.categories)
    return len(grid.thresholds) <= AT_ONCE and grid.thresholds.min() > 0 and not is_pooled_twice


@dataclass(frozen=True, eq=False)
class Matching(Immutable):
    """The records as they were when `evaluate` ran, and the matches computed from them."""

    grid: Grid
    annotations: Chosen
    predictions: Chosen

    @cached_property
    def frames(self) -> _core.Frames:
        a, p = self.annotations.image, self.predictions.image
        return _core.pair_frames(None, a, len(a), None, p, len(p), 0)

    @cached_property
    def rank(self) -> Indices:
        return _core.rank_in_frames(
            self.frames, self.annotations.side(), self.predictions.side(), 0
        )

    @cached_property
    def passes(self) -> list[Pass]:
        return make_passes(self.grid.thresholds, self.grid.sizes)

    @cached_property
    def found(self) -> list[Found]:
        """Predictions match in order of score, so the caps can be applied afterwards."""
        sides = self.annotations.side(), self.predictions.side()
        return [match_greedily(self.frames, sides, chosen, Variant(), 0) for chosen in self.passes]

    def flags(self) -> MatchFlags:
        flags, counted = zip(*self.found, strict=True)
        a_class, p_class = (s.label.astype(np.int32) for s in (self.annotations, self.predictions))
        totals = count_annotations(counted, a_class, len(self.grid.classes), self.passes)
        order, score = self.frames.prediction_order, self.predictions.table.score
        assert score is not None
        return MatchFlags(
            score, p_class, self.rank, [*flags], totals, order if len(order) else None
        )
