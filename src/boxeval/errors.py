"""What boxeval raises, and the checks of simple arguments."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real


class InputError(ValueError):
    """Bad input. The message names the place, what arrived and what was expected."""


class RowError(InputError):
    """A bad value in one row of a column. Readers catch it to name the file and line instead."""

    def __init__(self, column: str, row: int, problem: str) -> None:
        super().__init__(column, row, problem)
        self.column, self.row, self.problem = column, row, problem

    def __str__(self) -> str:
        return f"{self.column}, row {self.row}: {self.problem}"


class ShardError(RuntimeError):
    """A shard failed for a reason other than its input, such as a lost worker."""


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        raise InputError(f"{name}: got {value!r}, expected one of {', '.join(map(repr, choices))}")


def require_number(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise InputError(f"{name}: got {value!r}, expected a number")
    return float(value)


def require_count(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name}: got {value!r}, expected a whole number of at least 1")
    return int(value)
