"""What all results share: plain dicts, Arrow tables, and display in notebooks."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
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

_NO_FIGURES = {"settings", "second_settings", "protocol", "label", "summary"}
_BOX_COUNTS = ("annotations", "predictions", "images", "GT_Dets", "Dets")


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
        return {name: plain(value) for name, value in self._everything().items()}

    def to_flat_dict(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """Lists the result's numbers under one name each, for loggers.

        Args:
            prefix: What every name starts with, such as "val/".
            per_class: Adds the figures of each class that has boxes, under names such as "ap/cat".

        Returns:
            The figures, without the settings. One that is undefined is NaN.

        Example:
            >>> import boxeval
            >>> cat = boxeval.Boxes([[0, 0, 4, 3]], label="cat")
            >>> boxeval.evaluate(cat, cat).to_flat_dict("val/", per_class=True)["val/recall/cat"]
            1.0
        """
        numbers = dict(_numbers("", self._flat()))
        if per_class:
            numbers |= _class_numbers(self._class_rows())
        return {f"{prefix}{name}": value for name, value in numbers.items()}

    def _everything(self: Any) -> dict[str, Any]:
        public = {f.name: getattr(self, f.name) for f in fields(self) if f.name[0] != "_"}
        content: dict[str, Any] = self._content(public)
        return content

    def _flat(self) -> dict[str, Any]:
        """What `to_flat_dict` takes its numbers from."""
        content = self._everything()
        return {
            k: v for k, v in (content | content.pop("summary", {})).items() if k not in _NO_FIGURES
        }

    def _class_rows(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self._everything().get("per_class", [])
        return rows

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


def _numbers(prefix: str, content: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    for name, value in content.items():
        if isinstance(value, int | float | np.number) and not isinstance(value, bool):
            yield f"{prefix}{name}", float(value)
        elif isinstance(value, Result):
            yield from _numbers(f"{prefix}{name}/", value._flat())
        elif isinstance(value, Mapping) or hasattr(value, "_asdict"):
            yield from _numbers(f"{prefix}{name}/", getattr(value, "_asdict", lambda: value)())  # noqa: B023


def _class_numbers(rows: list[dict[str, Any]]) -> Iterator[tuple[str, float]]:
    names = [row.get("name") or row["label"] for row in rows]
    count = Counter(names)
    for name, row in zip(names, rows, strict=True):
        figures = {
            k: math.nan if v is None else v for k, v in row.items() if k not in ("label", "name")
        }
        if name is not None and has_boxes(row):
            own = name if count[name] == 1 else f"{name} ({row['label']})"
            yield from ((f"{key}/{own}", value) for key, value in _numbers("", figures))


def has_boxes(row: Mapping[str, Any]) -> bool:
    """Whether a row of a table by class is about any box. Classes may be listed and unused."""
    return any(counts) if (counts := [row[name] for name in _BOX_COUNTS if name in row]) else True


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
