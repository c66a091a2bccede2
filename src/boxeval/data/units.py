"""Brings normalised coordinates to pixels where an evaluation needs that."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError

# Detectors' normalised boxes often spill a little over the image's edge.
LARGEST_NORMALIZED = 1.5

SIZES_REMEDY = "give the image sizes (`images` or `image_size` when reading)"


def in_pixels(side: str, boxes: Boxes, *sources: Boxes) -> Boxes:
    """Scales `boxes` by the image sizes that the sources know. All share one frame numbering."""
    sizes = np.full((len(boxes), 2), np.nan)
    for source in sources:
        known, listed = source.origin.image_sizes, source.frame_ids
        if (
            known is None
            or not len(known)
            or listed is None
            or listed.known is None
            or boxes.frame_ids is None
        ):
            continue
        places = _core.positions(boxes.frame_ids.values, listed.known, 0)
        fills = (places >= 0) & ~(sizes > 0).all(axis=1)
        sizes[fills] = known[places[fills]]
    unknown = ~(sizes > 0).all(axis=1)
    if unknown.any():
        frames = boxes.frame_ids
        image = (
            "their image"
            if frames is None
            else f"image {frames.id_of(frames.values[unknown.argmax()])!r}"
        )
        raise InputError(
            f"{side}: coordinates are normalised but pixels are needed, and the size of {image} "
            f"is not known; {SIZES_REMEDY}"
        )
    coordinates = boxes.coordinates * np.tile(sizes, 2)
    return boxes.replaced(
        coordinates=coordinates,
        area=None if boxes.area is None else boxes.area * sizes.prod(axis=1),
        survey=arrays.check_boxes(side, coordinates, boxes.box_format),
        origin=replace(boxes.origin, normalized=False),
    )


def common_units(
    annotations: Boxes, predictions: Boxes, *, pixels_needed: bool
) -> tuple[Boxes, Boxes]:
    """Scales a side that says it is normalised, if the other is not or a rule counts pixels."""
    if not (annotations.origin.normalized or predictions.origin.normalized):
        return annotations, predictions

    def is_normalized(boxes: Boxes) -> bool:
        stated = boxes.origin.normalized
        if stated is None and boxes.origin.image_sizes is None:
            return boxes.survey.pixel_like == 0
        return bool(stated)

    a_normalized, p_normalized = is_normalized(annotations), is_normalized(predictions)
    if a_normalized and p_normalized and not pixels_needed:
        return annotations, predictions
    if not pixels_needed and not (len(annotations) and len(predictions)):
        return annotations, predictions
    return (
        in_pixels("annotations", annotations, annotations, predictions)
        if a_normalized
        else annotations,
        in_pixels("predictions", predictions, predictions, annotations)
        if p_normalized
        else predictions,
    )
