"""Normalised coordinates, and the way from them to pixels."""

from __future__ import annotations

import numpy as np

from boxeval.data import arrays
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError

# Detectors' normalised boxes often reach a little over the image's edge.
LARGEST_NORMALIZED = 1.5

SIZES_REMEDY = "give the image sizes (`images` or `image_size` when reading)"


def has_image_sizes(boxes: Boxes) -> bool:
    return (frames := boxes._ids("frame")) is not None and "sizes" in frames.details


def in_pixels(side: str, boxes: Boxes, *others: Boxes) -> Boxes:
    """Scales boxes by the image sizes that they or the others know. All encode frames alike."""
    sizes, frames = np.full((len(boxes), 2), np.nan), boxes._ids("frame")
    for source in filter(has_image_sizes, (boxes, *others) if frames else ()):
        listing = source._columns["frame"]
        index = listing.listing_index(boxes._columns["frame"].codes)
        fills = (index >= 0) & ~(sizes > 0).all(axis=1)
        sizes[fills] = np.asarray(listing.details["sizes"])[index[fills]]
    if not (known := (sizes > 0).all(axis=1)).all():
        image = "their image" if frames is None else f"image {frames.at(known.argmin())!r}"
        raise InputError(
            f"{side}: coordinates are normalised but pixels are needed, and the size of {image} "
            f"is not known; {SIZES_REMEDY}"
        )
    coordinates = boxes._coordinates * np.tile(sizes, 2)
    arrays.check_boxes(side, coordinates, boxes._box_format)
    area = None if boxes.area is None else boxes.area * sizes.prod(axis=1)
    return boxes._with(coordinates, area=area)._with_facts(normalized=False)
