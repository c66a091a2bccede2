"""Normalised coordinates, and the way from them to pixels."""

from __future__ import annotations

import numpy as np

from boxeval.data import arrays
from boxeval.data.arrays import Floats
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.errors import InputError

# Detectors' normalised boxes often reach a little over the image's edge.
LARGEST_NORMALIZED = 1.5

SIZES_REMEDY = "give the image sizes (`images` or `image_size` when reading)"


def has_image_sizes(boxes: Boxes) -> bool:
    is_listed = (frames := boxes._ids("frame")) is not None and "sizes" in frames.details
    return is_listed or any(video.width for video in boxes._metadata.videos.values())


def image_sizes(boxes: Boxes, *others: Boxes) -> Floats:
    """Each row's image size, as it or the others know it, or NaN. All must encode ids alike."""
    sizes, frames = np.full((len(boxes), 2), np.nan), boxes._ids("frame")
    for source in filter(has_image_sizes, (boxes, *others)):
        if source._metadata.videos:
            sequence_of, ids = (boxes._ids("sequence") or Ids.absent(len(boxes))).factorize()
            videos = map(source._metadata.video, ids.tolist())
            stated = [(v.width, v.height) if v else (None, None) for v in videos]
            sizes = np.where(sizes > 0, sizes, np.array(stated, float).reshape(-1, 2)[sequence_of])
        if frames and (listing := source._ids("frame")) and "sizes" in listing.details:
            index = listing.listing_index(frames.codes)
            fills = (index >= 0) & ~(sizes > 0).all(axis=1)
            sizes[fills] = np.asarray(listing.details["sizes"])[index[fills]]
    return sizes


def in_pixels(side: str, boxes: Boxes, *others: Boxes) -> Boxes:
    """Scales boxes by their `image_sizes`."""
    sizes, frames = image_sizes(boxes, *others), boxes._ids("frame")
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
