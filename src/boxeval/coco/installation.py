"""Makes the drop-in available under pycocotools' module names, and undoes that."""

from __future__ import annotations

import copyreg
import sys
from contextlib import ExitStack
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from typing import Any, NoReturn

from boxeval.coco.coco import COCO
from boxeval.coco.cocoeval import COCOeval
from boxeval.coco.original import MODULE_OF, displaced, missing, real
from boxeval.coco.params import Params

_MASK_FUNCTIONS = ("area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox")

_undo = ExitStack()


def install() -> None:
    """Puts boxeval's classes into `pycocotools.coco` and `pycocotools.cocoeval` for this process.

    Names bound by an earlier `from pycocotools.coco import COCO` keep the real class, which works
    together with boxeval's. If pycocotools is not installed, those modules and `pycocotools.mask`
    still become importable. A second call changes nothing.

    Example:
        >>> install()
        >>> from pycocotools.cocoeval import COCOeval
        >>> COCOeval.__module__
        'boxeval.coco.cocoeval'
        >>> uninstall()
    """
    if displaced:
        return
    if sys.modules.get("pycocotools") is None and find_spec("pycocotools") is None:
        _add_stand_ins()
    homes = {ours: import_module(MODULE_OF[ours.__name__]) for ours in (COCO, COCOeval, Params)}
    _undo.callback(displaced.clear)
    for ours, module in homes.items():
        theirs = displaced[ours.__name__] = getattr(module, ours.__name__, None)
        setattr(module, ours.__name__, ours)
        if theirs is not None:
            _undo.callback(setattr, module, ours.__name__, theirs)
            # pickle finds a class by its name, and that name now refers to our class.
            copyreg.pickle(theirs, _reduce_real)
            _undo.callback(copyreg.dispatch_table.pop, theirs, None)


def uninstall() -> None:
    """Reverses `install`. Names imported in between keep boxeval's classes.

    Example:
        >>> import pycocotools.coco
        >>> install()
        >>> uninstall()
        >>> pycocotools.coco.COCO.__module__
        'pycocotools.coco'
    """
    _undo.close()


def _add_stand_ins() -> None:
    def add(name: str) -> Any:
        if name in sys.modules:  # The entry is None, which is how a process blocks an import.
            _undo.callback(sys.modules.__setitem__, name, sys.modules[name])
        sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package="." not in name))
        _undo.callback(sys.modules.pop, name, None)
        return sys.modules[name]

    package = add("pycocotools")
    for name in ("coco", "cocoeval", "mask"):
        setattr(package, name, add(f"pycocotools.{name}"))
    # Evaluators import the mask functions even if they never use a mask.
    for name in _MASK_FUNCTIONS:
        setattr(package.mask, name, _refuse_masks)
    package.coco.maskUtils = package.cocoeval.maskUtils = package.mask


def _refuse_masks(*_arguments: Any, **_keywords: Any) -> NoReturn:
    raise missing("pycocotools.mask")


def _reduce_real(instance: Any) -> tuple[Any, ...]:
    return _new_real, (type(instance).__name__,), vars(instance)


def _new_real(name: str) -> Any:
    return object.__new__(real(name, f"this pickled {name}"))
