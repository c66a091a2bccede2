"""What boxeval raises, and the checks of simple arguments."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the place, what arrived and what was expected."""


class RowError(InputError):
    """A bad value in one row of a column. Readers catch it to name the file and line instead."""

    def __init__(self, column: str, row: int, problem: str) -> None:
        super().__init__(column, row, problem)
        self.column, self.row, self.problem = column, row, problem

    def __str__(self) -> str:
        return f"{self.column}, row {self.row}: {self.problem}"


class IdTypeError(InputError):
    """Integers and strings meet in the id column `column`."""

    def __init__(self, column: str, message: str) -> None:
        super().__init__(column, message)
        self.column = column

    def __str__(self) -> str:
        return str(self.args[1])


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


def require_known(names: Iterable[str], known: Collection[str]) -> None:
    if unknown := set(names).difference(known):
        raise InputError(
            f"got the unknown setting {min(unknown)!r}, expected one of {', '.join(sorted(known))}"
        )


def is_several(value: object) -> bool:
    """For arguments that take one value or several. A string is one."""
    return (
        isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0
    )


def as_list(value: Any) -> list[Any]:
    if is_several(value):
        return list(value)
    return [value.item() if hasattr(value, "item") else value]
