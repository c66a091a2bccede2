"""Answers `computeIoU` and `evaluateImg` from one matching of the whole batch.

DETR's evaluator calls them for every image, category and area range: two million times on COCO.
"""

from __future__ import annotations

from typing import Any

from boxeval.coco.eval_imgs import EvalImgsStore
from boxeval.coco.matching import Matching

UNKNOWN: Any = ...  # Unlike a new object, it is still itself after pickling.


class Answers:
    """Each method gives `UNKNOWN` if it is asked about anything but what was matched."""

    def __init__(self, matching: Matching) -> None:
        store, grid = EvalImgsStore.of(matching), matching.grid
        self._entries, self._ious = store.entries(), store.matrices()
        self._cap, self._thresholds = grid.cap, grid.thresholds.tobytes()
        images, ranges = len(grid.images), len(grid.sizes)
        self._image = {image: k for k, image in enumerate(grid.images)}
        self._class = {label: k * ranges * images for k, label in enumerate(grid.classes)}
        self._range = {tuple(sizes): k * images for k, sizes in enumerate(grid.sizes.tolist())}

    def ious(self, image: Any, label: Any, p: Any) -> Any:
        if p.maxDets[-1] != self._cap or image not in self._image or label not in self._class:
            return UNKNOWN
        found = self._ious.get((image, label))
        return [] if found is None else found.copy()

    def entry(self, image: Any, label: Any, sizes: Any, cap: int, p: Any, ious: Any) -> Any:
        try:
            slot = self._class[label] + self._range[sizes[0], sizes[1]] + self._image[image]
            if (entry := self._entries[slot]) is None:
                return None
            if cap != self._cap or p.iouThrs.tobytes() != self._thresholds:
                return UNKNOWN
            own = self._ious.get(cell := (image, label))
            if own is not None and ious[cell].tobytes() != own.tobytes():
                return UNKNOWN
        except (KeyError, AttributeError):
            return UNKNOWN
        self._entries[slot] = UNKNOWN  # The caller may change it.
        return entry
