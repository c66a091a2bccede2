"""What the analyses share: a result's matches, and tables that display themselves."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from boxeval.data.arrays import Array
from boxeval.data.borrowing import require_unchanged
from boxeval.data.ids import Ids
from boxeval.errors import InputError
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.matches import Matches
from boxeval.metrics.partial import Partial
from boxeval.metrics.results import Columns, Result, Table, key_columns, to_records, to_table
from boxeval.metrics.scored import Scored
from boxeval.metrics.settings import Settings
from boxeval.pairing.pairs import Pairing
from boxeval.support.text import text_table

T = TypeVar("T")


def matches_of(result: Evaluation) -> Matches:
    if not isinstance(result, Evaluation):
        raise InputError(f"result: got {type(result).__name__}, expected what `evaluate` returns")
    if not isinstance(result._source, Matches):
        raise InputError(
            "result: got a streamed result, which keeps counts and no boxes; "
            "analyses and pictures need the result of `evaluate`"
        )
    require_unchanged(result._source.pairing.loans)
    return result._source


def measured(result: Scored) -> tuple[Any, Partial]:
    """Any metric's result, as its `Metric` and its tables by unit."""
    if not isinstance(result, Scored):
        raise InputError(
            f"result: got {type(result).__name__}, expected what a metric such as `evaluate`, "
            "`mean_average_precision` or `evaluate_tracks` returns"
        )
    require_unchanged(result._pairing.loans if result._pairing else ())
    return result._measured()


def once_per_result(function: Callable[[Evaluation], T]) -> Callable[[Evaluation], T]:
    """Caches a value for as long as the result lives. The value must not refer to the result."""
    values: WeakKeyDictionary[Matches, T] = WeakKeyDictionary()

    @functools.wraps(function)
    def cached(result: Evaluation) -> T:
        matches = matches_of(result)
        if matches not in values:
            values[matches] = function(result)
        return values[matches]

    return cached


def class_names(classes: Ids) -> list[str]:
    """Returns the name to show for each class."""
    pairs = zip(classes.detail("names"), classes.tolist(), strict=True)
    return [name or ("object" if label is None else str(label)) for name, label in pairs]


def box_columns(pairing: Pairing, class_of: Array, corners: Array) -> Columns:
    """The columns that say what and where some boxes are. A class's name is under `label_name`."""
    columns = key_columns({"label": pairing.classes}, class_of)
    columns = {"label_name" if name == "name" else name: cells for name, cells in columns.items()}
    return columns | dict(
        zip(("x_min", "y_min", "x_max", "y_max"), corners.T.astype(float, order="C"), strict=True)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Listing(Result):
    """Rows found by an analysis, as an Arrow `table` or as `rows` of plain dicts.

    Attributes:
        title: The heading under which the rows are displayed.
        settings: The settings of the evaluation.
        options: The options of the analysis.

    Example:
        >>> from boxeval import Boxes, evaluate, worst_frames
        >>> found = worst_frames(evaluate(Boxes([[0, 0, 9, 9]], frame=7), Boxes([], frame=[])))
        >>> found.title, found.rows
        ('Worst frames', [{'frame': 7, 'errors': 1, 'tp': 0, 'fp': 0, 'fn': 1}])
    """

    title: str
    _columns: Columns
    settings: Settings
    options: dict[str, Any]

    @functools.cached_property
    def table(self) -> Table:
        return to_table(self._columns)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return to_records(self._columns)

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return {"rows": self.rows, **self.options, "settings": self.settings}

    def _flat(self) -> dict[str, Any]:
        """Only slices have rows with names."""
        return {str(row.pop("tag")): row for row in self.rows if "tag" in row}

    def _repr_html_(self) -> str:
        return show(self.table, self.title)._repr_html_()

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return repr(show(self.table, f"{self.title} ({self.settings})"))


@dataclass(frozen=True, eq=False, repr=False)
class Shown(Result):
    """What `show` returns. It displays the first 20 rows as text, or 100 in a notebook.

    Attributes:
        table: The whole Arrow table.
        title: The heading.

    Example:
        >>> import pyarrow as pa
        >>> show(pa.table({"tp": [3, 5]})).to_dict()
        {'rows': [{'tp': 3}, {'tp': 5}]}
    """

    table: Table
    title: str

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return {"rows": self.table.to_pylist()}

    def _first(self, count: int) -> tuple[str, list[dict[str, Any]]]:
        rows = len(self.table)
        extent = f"first {count} of {rows:,} rows" if rows > count else f"{rows} rows"
        return f"{self.title}: {extent}", self.table.slice(0, count).to_pylist()

    def _shown(self) -> dict[str, Any]:
        title, records = self._first(100)
        return {title: records} if records else {self.title: "no rows"}

    def __repr__(self) -> str:
        title, records = self._first(20)
        return "\n".join([title, *text_table(records)])


def show(table: Table, title: str = "Table") -> Shown:
    """Displays an Arrow table in rows and columns.

    Args:
        table: Any Arrow table, such as the one that `compare` returns.
        title: The heading.

    Returns:
        An object to print, or to display in a notebook.

    Example:
        >>> import pyarrow as pa
        >>> show(pa.table({"tp": [3, 5], "fp": [1, 0]}), "Counts")
        Counts: 2 rows
        tp  fp
         3   1
         5   0
    """
    return Shown(table, title)
