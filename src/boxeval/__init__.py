"""Fast, exact evaluation of object detectors on images and video."""

from importlib import import_module
from typing import Any

import lazy_loader

# The names in __init__.pyi load on first use, so a program pays only for the parts that it calls.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    # `viz` needs an extra, so `import *` must not load it.
    return import_module("boxeval.viz") if name == "viz" else _load(name)
