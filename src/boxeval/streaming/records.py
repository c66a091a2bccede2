"""What a stream keeps of a batch: a few bytes a box, by frame, so that frames can be taken out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval.data.arrays import Flags
from boxeval.streaming.labels import Label

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Table:
    """Columns in their narrowest lossless form. One that is constant is held as one row."""

    rows: int
    packed: dict[str, NDArray[Any]]

    @classmethod
    def of(
        cls, rows: int, columns: Mapping[str, NDArray[Any]], order: NDArray[Any] | None = None
    ) -> Table:
        """`order` rearranges the rows. The table never shares memory with `columns`."""
        packed = {name: _narrowed(column) for name, column in columns.items()}
        if order is not None and len(order):
            packed = {
                name: column.take(order, axis=0) if len(column) > 1 else column
                for name, column in packed.items()
            }
        return cls(rows, packed)

    def __getitem__(self, name: str) -> NDArray[Any]:
        column = self.packed[name]
        return np.broadcast_to(column, (self.rows, *column.shape[1:]))

    def take(self, chosen: Flags) -> Table:
        return Table.of(
            int(np.count_nonzero(chosen)), {name: self[name][chosen] for name in self.packed}
        )


def _narrowed(column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype.kind not in "iu" or not column.size:
        return np.array(column)
    low, high = int(column.min()), int(column.max())
    narrowest = np.min_scalar_type(high if low >= 0 else min(low, -high - 1))
    return (column[:1] if low == high else column).astype(narrowest)


@dataclass(frozen=True, eq=False)
class Records:
    """Boxes are in the order of `frames`, which has the number of each side's rows.

    A box's "class" is a place in `labels`. `rows_before` is the number of annotations and of
    predictions that the stream had met before.
    """

    labels: list[Label]
    frames: Table
    annotations: Table
    predictions: Table
    rows_before: tuple[int, int]

    def frame_of(self, side: str) -> NDArray[np.int32]:
        return np.repeat(
            np.arange(self.frames.rows, dtype=np.int32), self.frames[side].astype(np.intp)
        )

    def take(self, frames: Flags) -> Records:
        if frames.all():
            return self
        return Records(
            self.labels,
            self.frames.take(frames),
            self.annotations.take(frames[self.frame_of("annotations")]),
            self.predictions.take(frames[self.frame_of("predictions")]),
            self.rows_before,
        )


def gather(columns: list[NDArray[Any]], dtype: type[np.generic], *shape: int) -> NDArray[Any]:
    """Joins columns and widens them again."""
    return np.concatenate([np.empty((0, *shape), dtype), *columns], dtype=dtype, casting="unsafe")
