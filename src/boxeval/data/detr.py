"""The targets that Hugging Face's image processors make for DETR and its relatives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from boxeval.data import arrays
from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import InputError


def are_targets(entries: list[Any], box_format: str) -> bool:
    """A caller who names the format "cxcywh" has described the boxes as they are."""
    if not entries or not (type(first := entries[0]) is dict or isinstance(first, Mapping)):
        return False
    return "class_labels" in first and "orig_size" in first and box_format != "cxcywh"


def in_pixels(target: Mapping[str, Any], box_format: str) -> Mapping[str, Any]:
    """Scales normalised centres and sizes to the original image, as the post-processing does."""
    boxes = arrays.box_array("boxes", target.get("boxes", ()), "cxcywh").astype(np.float64)
    if boxes.max(initial=0) > LARGEST_NORMALIZED or "boxes" not in target:
        return target
    size = arrays.to_numpy("orig_size", target.get("orig_size", ())).ravel()
    if size.shape != (2,) or size.dtype.kind not in "iuf" or not (size > 0).all():
        raise InputError(f"orig_size: got {size.tolist()}, expected the image's height and width")
    centres, halves = boxes[:, :2], boxes[:, 2:] / 2
    corners = np.hstack([centres - halves, centres + halves]) * np.tile(size[::-1], 2)
    # Its `area` is in the pixels of the resized image.
    return {**target, "boxes": arrays.from_corners(corners, box_format), "area": None}
