"""Selects the entries of `evalImgs` to accumulate, and converts them to match flags."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.coco.eval_imgs import UnbuiltEntry
from boxeval.coco.matching import Matching
from boxeval.coco.params import checked_caps
from boxeval.data.arrays import Integers
from boxeval.errors import InputError
from boxeval.metrics.ap import MatchFlags
from boxeval.metrics.matchers import AT_ONCE


class Scope(NamedTuple):
    """The indices in `evalImgs` that are accumulated, and its extent along each axis.

    Of the items in the settings given to `accumulate`, those that `evaluate` also had are kept.

    Attributes:
        listed: How many classes, area ranges and caps those settings list.
        kept: The indices there of the classes, area ranges and caps that are kept.
    """

    classes: Integers
    ranges: Integers
    images: Integers
    extent: tuple[int, int, int]
    listed: tuple[int, int, int]
    thresholds: int
    caps: list[int]
    kept: tuple[Integers, Integers, Integers]

    @classmethod
    def of(cls, params: Any, evaluated: Any) -> Scope:
        def find(wanted: Iterable[Any], present: Iterable[Any]) -> Integers:
            """Each wanted item's index among those present, or -1."""
            if (wanted := list(wanted)) == (present := list(present)):
                return np.arange(len(wanted))
            index = {item: k for k, item in enumerate(present)}
            return np.array([index.get(item, -1) for item in wanted], np.int64)

        listed, caps = evaluated.catIds if evaluated.useCats else [-1], checked_caps(params.maxDets)
        classes, images = find(params.catIds, listed), find(params.imgIds, evaluated.imgIds)
        ranges = find(map(tuple, params.areaRng), map(tuple, evaluated.areaRng))
        axes = classes, ranges, find(caps, checked_caps(evaluated.maxDets))
        kept: Any = tuple(np.flatnonzero(index >= 0) for index in axes)
        return cls(
            classes[kept[0]],
            ranges[kept[1]],
            images[images >= 0],
            (len(listed), len(evaluated.areaRng), len(evaluated.imgIds)),
            (len(classes), len(ranges), len(caps)),
            len(params.iouThrs),
            [caps[index] for index in kept[2]],
            kept,
        )

    def is_all_of(self, matching: Matching) -> bool:
        grid = matching.grid
        extent = len(grid.classes), len(grid.sizes), len(grid.images)
        same_grid = (self.extent, self.thresholds) == (extent, len(grid.thresholds))
        in_order = all(map(np.array_equal, self[:3], map(np.arange, extent)))
        return same_grid and in_order and max(self.caps, default=0) <= grid.cap


def pack(entries: Any, scope: Scope) -> list[MatchFlags]:
    """Returns one `MatchFlags` per area range and group of up to 64 thresholds."""
    entries, packed = entries if type(entries) is list else list(entries), []
    classes, ranges, images = scope.extent
    if len(entries) != classes * ranges * images:
        raise InputError(
            f"evalImgs: got {len(entries)} entries, expected one for each of {classes} "
            f"categories × {ranges} area ranges × {images} images, as in _paramsEval; if a "
            "repeated image was dropped from imgIds, drop its entries too"
        )
    for sizes in scope.ranges.tolist():
        starts = (scope.classes * ranges + sizes) * images
        for first in range(0, scope.thresholds, AT_ONCE):
            score, class_of, rank, flags, totals = _core.dropin.pack_entries(
                entries, starts, scope.images, scope.thresholds, first, UnbuiltEntry
            )
            if np.isnan(score).any():
                raise InputError("evalImgs: got NaN among dtScores, expected numbers")
            totals = totals[:, None].repeat(min(AT_ONCE, scope.thresholds - first), axis=1)
            packed.append(MatchFlags(score, class_of, rank, [flags], [totals]))
    return packed
