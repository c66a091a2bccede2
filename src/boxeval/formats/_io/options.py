"""How to read one side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from typing import Any, Literal, TypeAlias

from boxeval.data.arrays import BOX_FORMATS, BoxFormat
from boxeval.errors import InputError, require_choice, require_count
from boxeval.formats._io.registry import FORMATS

Location: TypeAlias = str | PathLike[str]
Role: TypeAlias = Literal["annotations", "predictions"]
Names: TypeAlias = Location | Sequence[str] | Mapping[Any, str]
Columns: TypeAlias = Mapping[str, str | Sequence[str] | None]

ROLES = ("annotations", "predictions")

_CHOICES = {
    "format": FORMATS,
    "box_format": BOX_FORMATS,
    "score_column": ("second", "last", "none"),
    "decimal": (".", ","),
    "files_are": ("sequences", "parts"),
    "role": ROLES,
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keywords of `read`, as one value that can be passed around and pickled.

    Attributes:
        shared: Which options were given for both sides at once. `read_pair` hands those only to a
            side that needs them, and they give way to what its files say for themselves.
    """

    format: str | None = None
    box_format: BoxFormat | None = None
    frame_offset: int | None = None
    label_offset: int | None = None
    names: Names | None = None
    columns: Columns | None = None
    score_column: Literal["second", "last", "none"] | None = None
    decimal: Literal[".", ","] | None = None
    files_are: Literal["sequences", "parts"] | None = None
    normalized: bool | None = None
    images: Location | None = None
    image_size: tuple[float, float] | None = None
    drop_invalid: bool = False
    role: Role | None = None
    threads: int | None = None
    shared: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) is not None:
                require_choice(name, getattr(self, name), choices)
        for name in ("frame_offset", "label_offset"):
            self._require(name, _is_offset, "a whole number")
        self._require("normalized", lambda value: isinstance(value, bool), "True or False")
        self._require("columns", lambda value: isinstance(value, Mapping), "{field: column name}")
        self._require("images", lambda value: isinstance(value, str | PathLike), "a folder")
        self._require("image_size", _is_size, "a width and a height above zero")
        if self.threads is not None:
            require_count("threads", self.threads)

    def _require(self, name: str, accepts: Any, expected: str) -> None:
        value = getattr(self, name)
        if value is not None and not accepts(value):
            raise InputError(f"{name}: got {value!r}, expected {expected}")


def _is_offset(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and abs(int(value)) < 2**63


def _is_size(value: Any) -> bool:
    return (
        hasattr(value, "__len__")
        and len(value) == 2
        and all(isinstance(side, Real) and 0 < float(side) < float("inf") for side in value)
    )
