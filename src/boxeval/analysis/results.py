"""What the analyses share: a result's per-box outcomes, and tables that display themselves."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from boxeval.errors import InputError
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.display import Displayed, text_table
from boxeval.metrics.matches import Matches
from boxeval.metrics.settings import Settings
from boxeval.metrics.tables import Columns, to_records, to_table
from boxeval.pairing.pairs import Pairing

if TYPE_CHECKING:
    import pyarrow as pa

T = TypeVar("T")


def matches_of(result: Evaluation) -> Matches:
    if not isinstance(result, Evaluation):
        raise InputError(f"result: got {type(result).__name__}, expected what `evaluate` returns")
    if result.outcomes is None:
        raise InputError(
            "result: got a streamed result, which keeps counts and no boxes; "
            "analyses and pictures need the result of `evaluate`"
        )
    return result.outcomes


def once_per_result(function: Callable[[Evaluation], T]) -> Callable[[Evaluation], T]:
    """Keeps the value for as long as the result lives. It must not refer to the result."""
    values: WeakKeyDictionary[Matches, T] = WeakKeyDictionary()

    @functools.wraps(function)
    def cached(result: Evaluation) -> T:
        outcomes = matches_of(result)
        if outcomes not in values:
            values[outcomes] = function(result)
        return values[outcomes]

    return cached


def add_up(counts: CountColumns, group_of: np.ndarray, groups: int) -> CountColumns:
    """The counts of groups of frames."""
    return CountColumns(
        *(np.bincount(group_of, column, groups).astype(np.int64) for column in counts)
    )


def class_names(pairing: Pairing) -> list[str]:
    """What to call each of `pairing.classes`."""
    ids, classes = pairing.class_ids, pairing.classes
    if ids is None:
        return ["object"] * len(classes)
    pairs = zip(ids.names_of(classes), ids.decode(classes).tolist(), strict=True)
    return [str(label) if name is None else name for name, label in pairs]


@dataclass(frozen=True, eq=False, repr=False)
class Listing(Displayed):
    """Rows found by an analysis, as an Arrow `table` or as `rows` of plain dicts.

    Attributes:
        settings: Those of the evaluation.
        options: Those of the analysis.
    """

    title: str
    columns: Columns
    settings: Settings
    options: dict[str, Any]

    @functools.cached_property
    def table(self) -> pa.Table:
        return to_table(self.columns)

    @property
    def rows(self) -> list[dict[str, Any]]:
        return to_records(self.columns)

    def to_dict(self) -> dict[str, Any]:
        return {"rows": self.rows, **self.options, "settings": self.settings.to_dict()}

    def _repr_html_(self) -> str:
        return show(self.table, self.title)._repr_html_()

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return repr(show(self.table, f"{self.title} ({self.settings.describe()})"))


@dataclass(frozen=True, eq=False, repr=False)
class Shown(Displayed):
    table: pa.Table
    title: str

    def to_dict(self) -> dict[str, Any]:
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


def show(table: pa.Table, title: str = "Table") -> Shown:
    """Makes an Arrow table, such as `compare`'s, display in rows and columns."""
    return Shown(table, title)
