"""Fast, exact evaluation of object detectors on images and video."""

from importlib import import_module
from typing import TYPE_CHECKING

from boxeval.boxes import Boxes
from boxeval.errors import InputError

if TYPE_CHECKING:
    from boxeval.formats import read

# Loaded on first use, so that a program pays only for the parts that it calls.
_LAZY = {
    "read": "formats",
}

__all__ = ["Boxes", "InputError", "read"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'boxeval' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"boxeval.{_LAZY[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
