"""Lets a metric whose unit is the sequence take frames as they come."""

from __future__ import annotations

from typing import Any

from boxeval.data.boxes import Boxes
from boxeval.data.schema import COLUMNS, KEY_COLUMNS, ROLES
from boxeval.metrics.base import Metric, R
from boxeval.metrics.partial import Partial, Rows
from boxeval.pairing.checks import PairStatistics
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing, Unit


class Holding(Metric[R]):
    """Keeps every column of the boxes, with corners as coordinates, and scores them at the end."""

    def __init__(self, metric: Metric[R]) -> None:
        self.metric, self.settings, self.check = metric, metric.settings, metric.check

    def pair(self, annotations: BoxesLike, predictions: BoxesLike) -> Pairing:
        return self.metric.pair(annotations, predictions)

    def validate(self, statistics: PairStatistics) -> None:
        self.metric.validate(statistics)

    def prepare(self, pairing: Pairing) -> Pairing:
        return pairing

    def measure(self, pairing: Pairing, unit: Unit) -> Partial:
        tables = {}
        for role, class_of, rows in zip(ROLES, pairing.class_of, pairing.frame_rows, strict=True):
            boxes = getattr(pairing, role)
            columns = {name: boxes._or_default(name) for name in COLUMNS if name not in KEY_COLUMNS}
            columns = {name: column for name, column in columns.items() if column is not None}
            tables[role] = Rows(columns | {"boxes": boxes.boxes, "class": class_of}, *rows)
        return Partial.of(pairing, pairing.frame_keys, **tables)

    def finish(self, partial: Partial) -> R:
        def boxes(rows: Rows) -> Boxes:
            columns: dict[str, Any] = rows.columns | partial.keys_of(rows)
            del columns["class"]
            return Boxes(**columns)

        return self.metric.score(self.metric.pair(*map(boxes, partial.tables.values())))
