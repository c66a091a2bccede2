"""Lets a metric whose unit is the sequence take frames as they come."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from boxeval.data.boxes import Boxes
from boxeval.data.schema import COLUMNS, KEY_COLUMNS, ROLES
from boxeval.errors import InputError
from boxeval.metrics.base import Metric, R
from boxeval.metrics.partial import Partial, Rows
from boxeval.pairing.benchmarks import apply_marks
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.lineup import pair
from boxeval.pairing.pairs import Pairing, Unit
from boxeval.pairing.statistics import PairStatistics


class Holding(Metric[R]):
    """Keeps every column of the boxes, with corners as coordinates, and scores them at the end."""

    def __init__(self, metric: Metric[R]) -> None:
        self.metric, self.settings = metric, metric.settings
        self.check, self.threads = metric.check, metric.threads

    def pair(self, annotations: BoxesLike, predictions: BoxesLike, **applied: Any) -> Pairing:
        return self.metric.pair(annotations, predictions, **applied)

    def facts(self, pairing: Pairing) -> Iterator[str]:
        return self.metric.facts(pairing)

    def find_problems(self, statistics: PairStatistics) -> Iterator[InputError]:
        return self.metric.find_problems(statistics)

    def prepare(self, pairing: Pairing) -> Pairing:
        return pairing

    def measure(self, pairing: Pairing, unit: Unit) -> Partial:
        tables = {}
        for role, class_of, rows in zip(ROLES, pairing.class_of, pairing.frame_rows, strict=True):
            boxes = getattr(pairing, role)
            columns = {name: boxes._or_default(name) for name in COLUMNS if name not in KEY_COLUMNS}
            columns = {name: column for name, column in columns.items() if column is not None}
            if self.settings.benchmark or "benchmark" in pairing.applied:
                columns["removed"] = boxes._columns.get("removed", np.zeros(len(boxes), np.bool_))
            tables[role] = Rows(columns | {"boxes": boxes.boxes, "class": class_of}, *rows)
        return Partial.of(pairing, pairing.frame_keys, **tables)

    def finish(self, partial: Partial) -> R:
        def boxes(rows: Rows) -> Boxes:
            columns: dict[str, Any] = rows.columns | partial.keys_of(rows)
            removed, _ = columns.pop("removed", None), columns.pop("class")
            return Boxes(**columns)._with(removed=removed)

        # The batches have been joined, selected and marked, so none of that is done again.
        applied = {
            name: getattr(self.settings, name) for name in ("benchmark", "scope", "label_offset")
        }
        sides = map(boxes, partial.tables.values())
        return self.metric.score(apply_marks(pair(*sides, threads=self.threads, applied=applied)))
