"""The link to the real pycocotools, which does the work on masks and keypoints."""

from __future__ import annotations

from importlib import import_module
from typing import Any

MODULE_OF = {
    "COCO": "pycocotools.coco",
    "COCOeval": "pycocotools.cocoeval",
    "Params": "pycocotools.cocoeval",
}

# While the drop-in is installed: the class that each name had before, or None if it had none.
displaced: dict[str, Any] = {}


def missing(purpose: str) -> ModuleNotFoundError:
    return ModuleNotFoundError(
        f"{purpose} needs the real pycocotools, which is not installed. boxeval.coco evaluates "
        "boxes (iouType='bbox') and leaves masks and keypoints to it: pip install pycocotools",
        name="pycocotools",
    )


def real(name: str, purpose: str) -> Any:
    """Returns pycocotools' own class, whose methods work on our instances as well."""
    try:
        found = displaced[name] if displaced else getattr(import_module(MODULE_OF[name]), name)
    except ModuleNotFoundError as error:
        raise missing(purpose) from error
    if found is None:
        raise missing(purpose)
    return found


def is_stock(instance: object, *methods: str) -> bool:
    """Whether no subclass or patch has replaced these methods, so that they may be bypassed."""
    for name in methods:
        # Unlike `__module__`, a function's globals are not copied to its wrappers.
        home = getattr(getattr(instance, name), "__globals__", {})
        if home.get("__package__") != __package__ and home.get("__name__") != MODULE_OF["COCO"]:
            return False
    return True
