"""`accumulate` and `summarize`, on the AP stage that the whole library uses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval.coco.matching import Matching
from boxeval.coco.packing import Scope
from boxeval.data.arrays import Floats
from boxeval.metrics.ap import MatchFlags, annotated_classes, sample_precision
from boxeval.metrics.interpolation import SAMPLINGS
from boxeval.metrics.summary import Stat, in_coco_order
from boxeval.support.caching import Immutable


@dataclass(frozen=True, eq=False)
class Accumulation(Immutable):
    """Makes `eval`, or the small part of it that a summary needs."""

    found: Matching | list[MatchFlags]
    scope: Scope
    recalls: Floats
    date: str

    @cached_property
    def _flags(self) -> list[MatchFlags]:
        return [self.found.flags()] if isinstance(self.found, Matching) else self.found

    def tables(self, caps: list[int], *, with_scores: bool = False) -> list[Floats]:
        """Returns recall under all caps, then precision and optionally scores under some caps.

        `caps` holds the indices of those caps. The axes are those of `eval`, but the classes
        without annotations are left out.
        """
        scope, rising, tables = self.scope, np.sort(self.recalls), []
        kept_caps = scope.kept[2].tolist()
        chosen = [k for k, index in enumerate(caps) if index in kept_caps]
        sampled = [scope.caps[kept_caps.index(caps[k])] for k in chosen]
        is_rising = np.array_equal(self.recalls, rising)
        options = {"with_scores": with_scores, "for_summary": is_rising and not with_scores}
        sampling = SAMPLINGS["101_point"]._replace(recalls=rising)
        found = sample_precision(self._flags, scope.caps, sampled, sampling, **options)
        layouts = [
            (scope.listed[2], kept_caps, 1),
            *[(len(caps), chosen, len(rising))] * (1 + with_scores),
        ]
        for index, (count, filled, recalls) in enumerate(layouts):
            table = found[index] if found else np.empty((0, 0, len(filled), recalls))
            table = in_coco_order(table, len(scope.ranges), scope.thresholds)
            if table.shape[3:] != (scope.listed[1], count):  # What was not evaluated has -1.
                table, evaluated = np.full((*table.shape[:3], scope.listed[1], count), -1.0), table
                table[..., scope.kept[1][:, None], filled] = evaluated
            tables.append(table)
        recall, *tables = tables
        if not is_rising:
            # pycocotools goes through the recalls as listed, and stops at one that is not reached.
            highest, reached = np.maximum.accumulate(self.recalls), recall[..., caps]
            stopped = (highest[:, None, None, None] > reached) & (reached >= 0)
            tables = [np.where(stopped, 0, t[:, rising.searchsorted(self.recalls)]) for t in tables]
        return [recall[:, 0], *tables]

    def to_dict(self, params: Any) -> dict[str, Any]:
        classes, ranges, caps = self.scope.listed

        def for_all_classes(values: Floats) -> Floats:
            whole = np.full((*values.shape[:-3], classes, ranges, caps), -1.0)
            whole[..., self.scope.kept[0][annotated_classes(self._flags)], :, :] = values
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


def summary_line(stat: Stat, mean: float, p: Any, more: str = "") -> str:
    """In the layout that log parsers expect."""
    title = "Average Recall     (AR)" if stat.is_recall else "Average Precision  (AP)"
    iou = f"{stat.min_iou:.2f}" if stat.min_iou else f"{p.iouThrs[0]:.2f}:{p.iouThrs[-1]:.2f}"
    setting = f"IoU={iou:9} | area={stat.area:>6} | maxDets={stat.cap:3}"
    return f" {title} @[ {setting} {more}] = {mean:.3f}"
