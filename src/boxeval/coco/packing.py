"""Which entries of `evalImgs` are accumulated, and those entries as verdicts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.coco.eval_imgs import UnbuiltEntry
from boxeval.coco.matching import AT_ONCE, Matching
from boxeval.coco.params import checked_caps
from boxeval.data.arrays import Floats, Integers, Positions
from boxeval.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Scope(NamedTuple):
    """The places in `evalImgs` that are accumulated, and its extent along each axis.

    As in pycocotools, a place comes from the list in the settings given to `accumulate`, for each
    item that `evaluate` also had.

    Attributes:
        listed: How many classes, size ranges and caps those settings list.
    """

    classes: Integers
    ranges: Integers
    images: Integers
    extent: tuple[int, int, int]
    listed: tuple[int, int, int]
    thresholds: int
    caps: list[int]

    @classmethod
    def of(cls, params: Any, evaluated: Any) -> Scope:
        def places(wanted: Iterable[Any], present: Iterable[Any]) -> Integers:
            known = set(present)
            return np.flatnonzero([item in known for item in wanted])

        classes = evaluated.catIds if evaluated.useCats else [-1]
        return cls(
            places(params.catIds, classes),
            places(map(tuple, params.areaRng), map(tuple, evaluated.areaRng)),
            places(params.imgIds, evaluated.imgIds),
            (len(classes), len(evaluated.areaRng), len(evaluated.imgIds)),
            (len(params.catIds), len(params.areaRng), len(params.maxDets)),
            len(params.iouThrs),
            [cap for cap in checked_caps(params.maxDets) if cap in checked_caps(evaluated.maxDets)],
        )

    def is_all_of(self, matching: Matching) -> bool:
        grid = matching.grid
        extent = len(grid.classes), len(grid.sizes), len(grid.images)
        return (
            self.extent == extent
            and self.thresholds == len(grid.thresholds)
            and max(self.caps, default=0) <= grid.cap
            and all(
                np.array_equal(places, np.arange(size))
                for places, size in zip(self[:3], extent, strict=True)
            )
        )


class Packed(NamedTuple):
    """One size range of `evalImgs` under up to 64 thresholds. `annotations` is by class."""

    score: Floats
    class_of: Positions
    rank: Positions
    verdicts: NDArray[np.uint64]
    annotations: Integers
    thresholds: int


def pack(entries: Any, scope: Scope) -> list[Packed]:
    entries, packed = entries if type(entries) is list else list(entries), []
    classes, ranges, images = scope.extent
    for sizes in scope.ranges.tolist():
        starts = (scope.classes * ranges + sizes) * images
        if len(starts) and len(scope.images) and starts[-1] + scope.images[-1] >= len(entries):
            raise InputError(
                f"evalImgs: got {len(entries)} entries, expected one for each of {classes} "
                f"categories × {ranges} area ranges × {images} images, as in _paramsEval"
            )
        for first in range(0, scope.thresholds, AT_ONCE):
            columns = _core.dropin.pack_entries(
                entries, starts, scope.images, scope.thresholds, first, UnbuiltEntry
            )
            if np.isnan(columns[0]).any():
                raise InputError("evalImgs: got NaN among dtScores, expected numbers")
            packed.append(Packed(*columns, min(AT_ONCE, scope.thresholds - first)))
    return packed
