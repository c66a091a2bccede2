"""What all results share: plain dicts, Arrow tables, and display in notebooks."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from boxeval.data.ids import Ids
from boxeval.support.text import html_table

if TYPE_CHECKING:
    import pyarrow as pa

# pyarrow is imported only when a table is asked for.
Table: TypeAlias = "pa.Table"
# Each column is an array, a list or `Ids`.
Columns: TypeAlias = dict[str, Any]


class Result:
    """The base of the frozen dataclasses that boxeval returns."""

    __slots__ = ()

    def to_dict(self: Any) -> dict[str, Any]:
        """Converts the result to plain Python values, fit for JSON.

        Returns:
            Its figures and settings, with tables as lists of dicts. NaN becomes None.

        Example:
            >>> import boxeval
            >>> boxeval.match([[0, 0, 4, 3]], [[0, 0, 4, 3]]).to_dict()["ious"]
            [1.0]
        """
        public = {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}
        return {name: plain(value) for name, value in self._content(public).items()}

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        """What `to_dict` holds, given the public fields."""
        return public

    def _shown(self) -> dict[str, Any]:
        return self.to_dict()

    def _repr_html_(self) -> str:
        content = self._shown()
        figures = {k: v for k, v in content.items() if not isinstance(v, list | dict)}
        tables = [html_table(type(self).__name__, [figures])] if figures else []
        for name, value in content.items():
            records = [value] if isinstance(value, dict) else value
            if isinstance(records, list) and records and isinstance(records[0], dict):
                tables.append(html_table(name, records))
        return "".join(tables)


def plain(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, np.ndarray | Ids):
        is_plain = isinstance(value, Ids) or value.dtype.kind != "f" or np.isfinite(value).all()
        return value.tolist() if is_plain else plain(value.tolist())
    if isinstance(value, Mapping) or hasattr(value, "_asdict"):
        items = value if isinstance(value, Mapping) else value._asdict()
        return {str(key): plain(item) for key, item in items.items()}
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    return value.to_dict() if hasattr(value, "to_dict") else value


def key_columns(keys: Mapping[str, Ids], rows: Any = slice(None)) -> Columns:
    """The columns that say which sequence, frame or class each row is about, and any names."""
    columns: Columns = {}
    for name, ids in keys.items():
        columns[name] = ids = ids.take(rows)
        if ids.names is not None:
            columns["name"] = ids.detail("names")
    return columns


def to_table(columns: Columns) -> Table:
    import pyarrow as pa

    def array(cells: Any) -> Any:
        if not isinstance(cells, Ids) or cells.categories is None:
            return getattr(cells, "codes", cells)
        kind = None if cells.is_absent else pa.string()
        return pa.array(list(cells.categories), kind).take(cells.codes)

    return pa.table({name: array(cells) for name, cells in columns.items()})


def to_records(columns: Columns) -> list[dict[str, Any]]:
    """One plain dict per row."""
    rows = zip(*map(plain, columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]
