"""Results as Arrow tables and as plain records. pyarrow is imported only for the former."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from boxeval.data.arrays import Integers
from boxeval.data.ids import Ids

if TYPE_CHECKING:
    import pyarrow as pa

# Each column is an array, a list or `Ids`.
Columns: TypeAlias = dict[str, Any]


def key_columns(name: str, ids: Ids | None, values: Integers) -> Columns:
    """The column that says which class, sequence or frame a row is about, and any names."""
    if ids is None:
        return {name: [None] * len(values)}
    names = {} if ids.names is None else {"name": ids.names_of(values)}
    return {name: Ids(values, ids.texts), **names}


def to_table(columns: Columns) -> pa.Table:
    import pyarrow as pa

    return pa.table(
        {
            name: cells.to_arrow() if isinstance(cells, Ids) else cells
            for name, cells in columns.items()
        }
    )


def to_records(columns: Columns) -> list[dict[str, Any]]:
    """A dict a row, fit for JSON: NaN becomes None."""

    def plain(cells: Any) -> list[Any]:
        cells = cells.decode() if isinstance(cells, Ids) else cells
        return [
            json_number(cell)
            for cell in (cells.tolist() if isinstance(cells, np.ndarray) else cells)
        ]

    return [
        dict(zip(columns, row, strict=True))
        for row in zip(*map(plain, columns.values()), strict=True)
    ]


def json_number(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
