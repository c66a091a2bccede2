"""`accumulate`: from verdicts to precision and recall."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.coco.lazy import Unchanging
from boxeval.coco.matching import Matching
from boxeval.coco.packing import Packed, Scope
from boxeval.data.arrays import Floats, Integers, Positions

if TYPE_CHECKING:
    from numpy.typing import NDArray


class _Pass(NamedTuple):
    """Up to 64 settings, by size range and threshold. `annotations` is by class and setting."""

    ranking: _core.Ranking
    verdicts: NDArray[np.uint64]
    score: Floats
    rank: Positions
    annotations: Integers


def _passes_of_matching(matching: Matching) -> Iterator[_Pass]:
    classes, score = len(matching.grid.classes), matching.predictions.table.score
    assert score is not None
    a_class, p_class = (
        side.label.astype(np.int32) for side in (matching.annotations, matching.predictions)
    )
    ranking = _core.rank_by_class(score, p_class, classes, matching.frames, 0)
    for ranges, verdicts, counted in matching.claims:
        settings = ranges * len(matching.grid.thresholds)
        totals = _core.count_annotations(counted, a_class, classes, settings)
        yield _Pass(ranking, verdicts, score, matching.rank, totals)


def _pass_of(packed: Packed) -> _Pass:
    score, class_of, rank, verdicts, totals, thresholds = packed
    ranking = _core.rank_by_class(score, class_of, len(totals), None, 0)
    return _Pass(ranking, verdicts, score, rank, totals[:, None].repeat(thresholds, axis=1))


@dataclass(frozen=True, eq=False)
class Accumulation(Unchanging):
    """Gives `eval`, or the small part of it that a summary needs."""

    outcome: Matching | list[Packed]
    scope: Scope
    recalls: Floats
    date: str

    @cached_property
    def _passes(self) -> list[_Pass]:
        if isinstance(self.outcome, Matching):
            return list(_passes_of_matching(self.outcome))
        return [_pass_of(packed) for packed in self.outcome]

    @cached_property
    def _scored(self) -> Integers:
        """The classes that have annotations."""
        return np.flatnonzero(sum(each.annotations.any(axis=1) for each in self._passes))

    def tables(self, caps: list[int], *, with_scores: bool = False) -> list[Floats]:
        """Recall under all caps; then precision, and scores if asked, under those at these places.

        The axes are `eval`'s, but the classes without annotations are left out.
        """
        scope, scored, rising = self.scope, self._scored, np.sort(self.recalls)
        all_caps = np.array(scope.caps, np.int64)
        sampled = all_caps[[place for place in caps if place < len(all_caps)]]
        parts = []
        for ranking, verdicts, score, rank, totals in self._passes:
            counts = totals[scored]
            ranked = ranking, verdicts, score if with_scores else None, rank
            tp, *samples = _core.sample_precision(
                *ranked, scored, counts, counts.shape[1], all_caps, sampled, rising, 0
            )
            counts = counts[..., None]
            parts.append([np.where(counts > 0, tp / np.maximum(counts, 1), -1.0), *samples])

        def joined(which: int, present: int, wanted: int, points: int) -> Floats:
            """From class, setting, cap and point to threshold, point, class, size range and cap."""
            pieces = [part[which] for part in parts] or [np.empty(0)]
            values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)
            shape = len(scored), len(scope.ranges), scope.thresholds, present, points
            values, absent = values.reshape(shape), (scope.listed[1] - shape[1], wanted - present)
            if any(absent):
                padding = (0, 0), (0, absent[0]), (0, 0), (0, absent[1]), (0, 0)
                values = np.pad(values, padding, constant_values=-1)
            return values.transpose(2, 4, 0, 1, 3)

        recall = joined(0, len(all_caps), scope.listed[2], 1)
        tables = [
            joined(i, len(sampled), len(caps), len(rising)) for i in (1, 2)[: 1 + with_scores]
        ]
        if not np.array_equal(self.recalls, rising):
            # pycocotools goes through the recalls as listed, and stops at one that is not reached.
            highest, reached = np.maximum.accumulate(self.recalls), recall[..., caps]
            stopped = (highest[:, None, None, None] > reached) & (reached >= 0)
            places = rising.searchsorted(self.recalls)
            tables = [np.where(stopped, 0, table[:, places]) for table in tables]
        return [recall[:, 0], *tables]

    def to_dict(self, params: Any) -> dict[str, Any]:
        classes, ranges, caps = self.scope.listed

        def for_all_classes(values: Floats) -> Floats:
            whole = np.full((*values.shape[:-3], classes, ranges, caps), -1.0)
            whole[..., self._scored, :, :] = values
            return whole

        tables = self.tables(list(range(caps)), with_scores=True)
        recall, precision, scores = map(for_all_classes, tables)
        return {
            "params": params,
            "counts": list(precision.shape),
            "date": self.date,
            "precision": precision,
            "recall": recall,
            "scores": scores,
        }
