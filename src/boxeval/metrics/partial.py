"""`Partial`: what a metric has found in some footage, as tables that can be joined and cut."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from boxeval.data.arrays import Array, Flags, Indices, group_of
from boxeval.data.ids import Ids
from boxeval.pairing.pairs import Keys, Pairing, Timing


class Rows(NamedTuple):
    """A table whose rows each belong to one unit.

    Attributes:
        columns: Arrays or `Ids`. "class" is an index into the classes, or -1. "annotation_row"
            and "prediction_row" are row numbers of the input.
        sizes: How many rows each unit has.
        order: The rows unit by unit. None if they are in that order already.
    """

    columns: dict[str, Any]
    sizes: Array
    order: Indices | None = None

    @classmethod
    def of(cls, columns: dict[str, Any], unit_of: Array, units: int) -> Rows:
        is_sorted = (unit_of[1:] >= unit_of[:-1]).all()
        order = None if is_sorted else unit_of.argsort(kind="stable").astype(np.int32)
        return cls(columns, np.bincount(unit_of, minlength=units), order)

    def unit_of(self) -> Indices:
        return group_of(self.sizes, self.order)

    def take(self, units: Flags) -> Rows:
        kept = np.repeat(units, self.sizes)
        rows = np.flatnonzero(kept) if self.order is None else self.order[kept]
        return Rows(
            {name: take(column, rows) for name, column in self.columns.items()}, self.sizes[units]
        )

    def split(self, units: Array, bounds: Array) -> Iterator[Rows]:
        """The rows of `units[bounds[k] : bounds[k + 1]]` for each k, in one pass."""
        sizes, ends = self.sizes[units], np.cumsum(self.sizes)[units]
        starts = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
        rows = np.repeat(ends - starts[1:], sizes) + np.arange(starts[-1])
        rows = rows if self.order is None else self.order[rows]
        for first, end in pairwise(bounds.tolist()):
            own = rows[starts[first] : starts[end]]
            yield Rows({name: take(c, own) for name, c in self.columns.items()}, sizes[first:end])


class Partial(NamedTuple):
    """A metric's tables, with what is needed to join them to those of other footage.

    Attributes:
        classes: One row per class, in rising order.
        units: The ids of the frames or sequences, in rising order. Empty for the only sequence.
        input_rows: How many annotations and predictions were given.
        positions: How many frames are numbered by their position, for lack of ids.
    """

    classes: Ids
    units: Keys
    tables: dict[str, Rows]
    input_rows: tuple[int, int]
    positions: int
    timing: Timing

    @classmethod
    def of(cls, pairing: Pairing, units: Keys, **tables: Rows) -> Partial:
        frames = None if pairing.has_frame_ids else units.get("frame")
        positions = 0 if frames is None else int(frames.unique().max(initial=-1)) + 1
        rows = pairing.given or pairing.each(len)
        return cls(pairing.classes, units, tables, rows, positions, pairing.timing)

    @property
    def unit_count(self) -> int:
        return len(next(iter(self.tables.values())).sizes)

    @property
    def frame_keys(self) -> Keys:
        return self.units

    @property
    def frame_count(self) -> int:
        return self.unit_count

    def keys_of(self, rows: Rows) -> Keys:
        """Each row's sequence, frame and label, as far as there are any."""
        unit_of = rows.unit_of()
        keys = {name: ids.take(unit_of) for name, ids in self.units.items()}
        keys["label"] = self.classes.take(rows.columns["class"])
        return {name: ids for name, ids in keys.items() if not ids.is_absent}

    def take(self, units: Flags) -> Partial:
        return self._replace(
            units={name: ids.take(units) for name, ids in self.units.items()},
            tables={name: rows.take(units) for name, rows in self.tables.items()},
        )

    def split(self, group_of: Array, groups: int) -> Iterator[Partial]:
        """One partial result for each group of units."""
        units = group_of.argsort(kind="stable")
        bounds = np.searchsorted(group_of[units], np.arange(groups + 1))
        parts = zip(*(rows.split(units, bounds) for rows in self.tables.values()), strict=True)
        for (first, end), tables in zip(pairwise(bounds.tolist()), parts, strict=True):
            keys = {name: ids.take(units[first:end]) for name, ids in self.units.items()}
            yield self._replace(units=keys, tables=dict(zip(self.tables, tables, strict=True)))


def take(column: Any, rows: Array) -> Any:
    return column.take(rows) if isinstance(column, Ids) else np.asarray(column).take(rows, axis=0)
