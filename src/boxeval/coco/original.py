"""The link to the real packages, which do the work on masks and keypoints."""

from __future__ import annotations

import sys
from importlib import import_module
from typing import Any

PYCOCOTOOLS, FASTER = "pycocotools", "faster_coco_eval"

# The module that defines each class of each package.
HOMES = {
    (PYCOCOTOOLS, "COCO"): "pycocotools.coco",
    (PYCOCOTOOLS, "COCOeval"): "pycocotools.cocoeval",
    (PYCOCOTOOLS, "Params"): "pycocotools.cocoeval",
    (FASTER, "COCO"): "faster_coco_eval.core.coco",
    (FASTER, "COCOeval"): "faster_coco_eval.core.faster_eval_api",
    (FASTER, "COCOeval_faster"): "faster_coco_eval.core.faster_eval_api",
}

# While the drop-in is installed: the class that each name had before, or None if it had none.
displaced: dict[tuple[str, str], Any] = {}


def missing(purpose: str, package: str = PYCOCOTOOLS) -> ModuleNotFoundError:
    name = package.replace("_", "-")
    cause = "init_as_pycocotools() has hidden" if is_hidden(package) else "is not installed"
    return ModuleNotFoundError(
        f"{purpose} needs the real {name}, which {cause}. boxeval.coco evaluates "
        f"boxes (iouType='bbox') and leaves masks and keypoints to it: pip install {name}",
        name=package,
    )


def is_hidden(package: str) -> bool:
    """Whether another package has been put under its name."""
    return getattr(sys.modules.get(package), "__name__", package) != package


def real(name: str, purpose: str, *packages: str) -> Any:
    """Returns the class of the first package that is there. Its methods work on our instances."""
    for package in packages or [PYCOCOTOOLS]:
        if (key := (package, name)) in displaced:
            if displaced[key] is not None:
                return displaced[key]
        elif not is_hidden(package):
            try:
                return getattr(import_module(HOMES[key]), name)
            except ModuleNotFoundError:
                continue
    raise missing(purpose, *packages[:1])


def is_stock(instance: object, *methods: str) -> bool:
    """Whether no subclass or patch has replaced these methods, so that they may be bypassed."""
    for name in methods:
        # Unlike `__module__`, a function's globals are not copied to its wrappers.
        home = getattr(getattr(instance, name), "__globals__", {})
        is_ours = home.get("__package__") == __package__
        if not is_ours and home.get("__name__") != HOMES[PYCOCOTOOLS, "COCO"]:
            return False
    return True
