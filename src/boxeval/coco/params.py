"""The settings of a `COCOeval`."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from boxeval.coco.lazy import QuicklyCopied
from boxeval.coco.original import real
from boxeval.data.arrays import Array, Floats
from boxeval.errors import InputError, as_list, require_choice
from boxeval.metrics.interpolation import COCO_RECALLS
from boxeval.metrics.protocols.base import NO_CAP
from boxeval.metrics.protocols.coco import COCO

IOU_TYPES = ("bbox", "segm", "keypoints")


class Params(QuicklyCopied):
    """What to evaluate, under pycocotools' names and with its defaults.

    Args:
        iouType: "bbox", "segm" or "keypoints". The last needs pycocotools.

    Attributes:
        imgIds, catIds: The images and categories to evaluate.
        iouThrs: The IoU thresholds.
        recThrs: The recalls at which precision is sampled.
        maxDets: The caps on the number of predictions per image and category.
        areaRng, areaRngLbl: The area ranges, each as [smallest, largest], and their names.
        useCats: 0 matches across categories.

    Example:
        >>> Params("bbox").areaRngLbl
        ['all', 'small', 'medium', 'large']
    """

    imgIds: Any
    catIds: Any
    iouThrs: Any
    recThrs: Any
    maxDets: Any
    areaRng: Any
    areaRngLbl: Any
    useCats: Any

    def __init__(self, iouType: str = "segm") -> None:
        require_choice("iouType", iouType, IOU_TYPES)
        if iouType == "keypoints":
            self.setKpParams()
        else:
            self.setDetParams()
        self.iouType = iouType
        self.useSegm: int | None = None

    def setDetParams(self) -> None:
        """Restores the defaults for boxes and masks, and empties `imgIds` and `catIds`.

        Example:
            >>> params = Params("bbox")
            >>> params.maxDets = [300]
            >>> params.setDetParams()
            >>> params.maxDets
            [1, 10, 100]
        """
        self.imgIds, self.catIds = [], []
        self.iouThrs = np.array(COCO.min_iou)
        self.recThrs = np.array(COCO_RECALLS)
        self.maxDets = list(COCO.max_predictions)
        self.areaRng = [[sizes.smallest, sizes.largest] for sizes in COCO.area_ranges]
        self.areaRngLbl = [sizes.name for sizes in COCO.area_ranges]
        self.useCats = 1

    def setKpParams(self) -> None:
        """Sets the defaults for keypoints, and empties `imgIds` and `catIds`. Needs pycocotools.

        Example:
            >>> params = Params()
            >>> params.setKpParams()
            >>> params.maxDets
            [20]
        """
        real("Params", "iouType='keypoints'").setKpParams(self)


class Grid(NamedTuple):
    """A private, checked copy of the settings that one `evaluate` ran under."""

    images: Array
    categories: Array
    by_category: bool
    thresholds: Floats
    sizes: Floats
    cap: int

    @classmethod
    def of(cls, params: Any) -> Grid:
        sizes = numbers("areaRng", params.areaRng, "pairs of [smallest, largest]", (2,))
        ids = id_array(params.imgIds), id_array(params.catIds)
        thresholds = numbers("iouThrs", params.iouThrs, "a list of numbers")
        return cls(*ids, bool(params.useCats), thresholds, sizes, checked_caps(params.maxDets)[-1])

    @property
    def classes(self) -> Array:
        """The category ids in the results, or only -1 if categories are pooled."""
        return self.categories if self.by_category else np.array([-1], object)


def id_array(ids: Iterable[Any]) -> Array:
    ids = list(ids)
    array = np.array(ids)
    # NumPy would change the ids if their types are mixed, or if some do not fit into 64 bits.
    is_exact = array.dtype.kind in "iu" or array.tolist() == ids
    return array.ravel() if is_exact else np.fromiter(ids, object, len(ids))


def unique_ids(name: str, ids: Any) -> list[Any]:
    """Returns the unique ids in rising order, as NumPy scalars, which is what pycocotools does."""
    given = id_array(as_list(ids))
    ordered = in_order(name, set(values := given.tolist()))
    return list(given if ordered == values else id_array(ordered))


def in_order(name: str, ids: Iterable[Any]) -> list[Any]:
    try:
        return sorted(ids)
    except TypeError as error:
        raise InputError(
            f"{name}: got ids that cannot be sorted ({error}), "
            "expected integers throughout or strings throughout"
        ) from None


def numbers(name: str, values: Any, expected: str, shape: tuple[int, ...] = ()) -> Floats:
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if not array.ndim or not array.size or array.shape[1:] != shape or np.isnan(array).any():
        raise InputError(f"params.{name}: got {values!r}, expected {expected}")
    return array


def checked_caps(caps: Any) -> list[int]:
    if not len(caps) or not all(isinstance(cap, Integral) and int(cap) >= 0 for cap in caps):
        raise InputError(f"params.maxDets: got {caps!r}, expected a list of whole numbers")
    return [min(int(cap), NO_CAP) for cap in caps]
