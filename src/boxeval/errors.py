"""The errors that boxeval raises, and the checks of simple arguments."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Bad input. The message says where it is, what arrived and what was expected.

    Example:
        >>> import boxeval
        >>> try:
        ...     boxeval.box_area([1, 2, 3])
        ... except boxeval.InputError as error:
        ...     print(error)
        box: got shape (3,), expected one box of four numbers
    """


class RowError(InputError):
    """A bad value in one row of a column. Readers catch it to name the file and line instead."""

    def __init__(self, column: str, row: int, problem: str) -> None:
        super().__init__(column, row, problem)
        self.column, self.row, self.problem = column, row, problem

    def __str__(self) -> str:
        return f"{self.column}, row {self.row}: {self.problem}"


class IdTypeError(InputError):
    """An id column holds both integers and strings."""

    def __init__(self, column: str, message: str) -> None:
        super().__init__(column, message)
        self.column = column

    def __str__(self) -> str:
        return str(self.args[1])


class Misaligned(InputError):
    """The frames seem shifted. With all the boxes at hand, the error can say by how much."""


class Reread(InputError):
    """A stream has found out too late which settings its data needs."""

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__(settings)
        self.settings = settings

    def __str__(self) -> str:
        wanted = " and ".join(f"{name}={value!r}" for name, value in self.settings.items())
        return f"the data as a whole needs {wanted}, which its first frames did not show; set that"


class ShardError(RuntimeError):
    """A shard of `evaluate_files` failed for a reason other than its input, such as a lost worker.

    Example:
        >>> import boxeval
        >>> issubclass(boxeval.ShardError, boxeval.InputError)
        False
    """


@contextmanager
def locating(locate: Callable[[int], str]) -> Iterator[None]:
    """Makes an error about a row name that row's location, such as "gt.txt, line 7"."""
    try:
        yield
    except RowError as error:
        raise InputError(f"{locate(error.row)}: {error.problem}") from None


def warn(message: str) -> None:
    """Points the warning at the first caller outside boxeval."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "boxeval":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def require(is_right: object, name: str, value: object, expected: str) -> None:
    if not is_right:
        raise InputError(f"{name}: got {value!r}, expected {expected}")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not (isinstance(value, str) and value in choices):
        require(False, name, value, f"one of {', '.join(map(repr, choices))}")


def require_number(name: str, value: Any) -> float:
    is_number = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    require(is_number and not math.isnan(value), name, value, "a number")
    return float(value)


def require_iou(name: str, value: object) -> float:
    iou = require_number(name, value)
    require(0 < iou <= 1, name, value, f"a number with 0 < {name} <= 1")
    return iou


def require_fps(value: object) -> float:
    fps = require_number("fps", value)
    require(0 < fps < math.inf, "fps", value, "a positive number of frames per second")
    return fps


def require_count(name: str, value: Any, least: int = 1) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    require(is_whole and value >= least, name, value, f"a whole number of at least {least}")
    return int(value)


def require_known(names: Iterable[str], known: Collection[str], noun: str = "setting") -> None:
    for name in names:
        if name not in known:
            expected = ", ".join(sorted(known))
            raise InputError(f"got the unknown {noun} {name!r}, expected one of {expected}")


def is_several(value: object) -> bool:
    """For arguments that take one value or several. A string counts as one value."""
    is_scalar = isinstance(value, str) or getattr(value, "ndim", 1) == 0
    return isinstance(value, Iterable) and not is_scalar


def as_list(value: Any) -> list[Any]:
    if type(value) in (list, tuple) or is_several(value):
        return list(value)
    return [value.item() if hasattr(value, "item") else value]


def preview(ids: Collection[Any], most: int = 4) -> str:
    """The first few ids, for a message."""
    first = sorted(ids, key=lambda key: (isinstance(key, str), key))[:most]
    shown = ", ".join(map(repr, first)) or "none"
    return shown if len(ids) <= most else f"{shown} and {len(ids) - most:,} more"
