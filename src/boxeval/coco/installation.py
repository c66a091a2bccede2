"""Makes the drop-in available under the real packages' module names, and undoes that."""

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
from boxeval.coco.faster import COCOeval_faster, PrintingCOCOeval
from boxeval.coco.original import FASTER, HOMES, PYCOCOTOOLS, displaced, is_hidden, missing, real
from boxeval.coco.params import Params

_OURS = {
    (PYCOCOTOOLS, "COCO"): COCO,
    (PYCOCOTOOLS, "COCOeval"): COCOeval,
    (PYCOCOTOOLS, "Params"): Params,
    (FASTER, "COCO"): COCO,
    (FASTER, "COCOeval"): PrintingCOCOeval,
    (FASTER, "COCOeval_faster"): COCOeval_faster,
}
_MASK_FUNCTIONS = ("area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox")

_undo = ExitStack()


def install() -> None:
    """Puts boxeval's classes into `pycocotools` and `faster_coco_eval` for this process.

    Names bound by an earlier `from pycocotools.coco import COCO` keep the real class, which works
    together with boxeval's. A package that is not installed still becomes importable.
    `init_as_pycocotools()` may come before or after. A second call changes nothing.

    Example:
        >>> install()
        >>> from pycocotools.cocoeval import COCOeval
        >>> COCOeval.__module__
        'boxeval.coco.cocoeval'
        >>> uninstall()
    """
    if displaced:
        return
    for package, add in ((PYCOCOTOOLS, _add_pycocotools), (FASTER, _add_faster)):
        if sys.modules.get(package) is None and find_spec(package) is None:
            add()
    homes = {key: import_module(HOMES[key]) for key in _OURS if not is_hidden(key[0])}
    _undo.callback(displaced.clear)
    for (package, name), home in homes.items():
        theirs = displaced[package, name] = getattr(home, name, None)
        is_exported = package == FASTER and name != "COCOeval"
        for module in (home, *map(import_module, [FASTER, f"{FASTER}.core"] * is_exported)):
            setattr(module, name, _OURS[package, name])
            _undo.callback(setattr, module, name, theirs)
        if theirs is not None:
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


def _add_module(name: str, module: Any = None) -> Any:
    def remove() -> None:
        if sys.modules.get(name) is module:
            del sys.modules[name]

    if name in sys.modules:  # The entry is None, which is how a process blocks an import.
        _undo.callback(sys.modules.setdefault, name, sys.modules[name])
    module = module or module_from_spec(ModuleSpec(name, None, is_package=True))
    sys.modules[name] = module
    _undo.callback(remove)
    parent, _, own = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], own, module)
    return module


def _add_pycocotools() -> None:
    _, coco, cocoeval, mask = (
        _add_module(f"{PYCOCOTOOLS}{name}") for name in ("", ".coco", ".cocoeval", ".mask")
    )
    # Evaluators import the mask functions even if they never use a mask.
    for name in _MASK_FUNCTIONS:
        setattr(mask, name, _refuse_masks)
    coco.maskUtils = cocoeval.maskUtils = mask


def _add_faster() -> None:
    package, _, package.coco, package.cocoeval = (
        _add_module(f"{FASTER}{name}")
        for name in ("", ".core", ".core.coco", ".core.faster_eval_api")
    )
    package.mask = _add_module(f"{FASTER}.core.mask", import_module("pycocotools.mask"))
    package.init_as_pycocotools = install


def _refuse_masks(*_arguments: Any, **_keywords: Any) -> NoReturn:
    raise missing("pycocotools.mask")


def _reduce_real(instance: Any) -> tuple[Any, ...]:
    package = type(instance).__module__.partition(".")[0]
    return _new_real, (type(instance).__name__, package), vars(instance)


def _new_real(name: str, package: str = PYCOCOTOOLS) -> Any:
    return object.__new__(real(name, f"this pickled {name}", package))
