"""The options that mean the same in every format: offsets, class names and image sizes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids
from boxeval.data.offsets import unknown_class_base, with_offsets
from boxeval.data.units import LARGEST_NORMALIZED, has_image_sizes, in_pixels
from boxeval.errors import InputError
from boxeval.formats._io.images import Images, ImageSizes, images_for
from boxeval.formats._io.names import names_for
from boxeval.formats._io.source import Source


def adjusted(source: Source, chunks: Iterable[Boxes]) -> Iterator[Boxes]:
    options, names, images = source.options, names_for(source), images_for(source)
    for boxes in chunks:
        if options.frame_offset is not None or options.label_offset is not None:
            boxes = with_offsets(boxes, options.frame_offset, options.label_offset)
        if names:
            boxes = _named(source, boxes, *names)
        if options.normalized is not None:
            boxes = _declared(source, boxes, options.normalized)
        yield _sized(source, boxes._with_facts(images=images) if images else boxes, images)


def _named(source: Source, boxes: Boxes, location: str, names: dict[Id, str]) -> Boxes:
    ids, shared = boxes._ids("label"), source.options.names is None or "names" in source.shared
    by_text = any(isinstance(key, str) for key in names)
    if ids is None or (len(boxes) and by_text != ids.is_text):
        if shared or not len(boxes) or (ids is not None and not by_text):
            return boxes
        raise InputError(f"`names`: {source.path} has no class ids of the kind that {location} has")
    if ids.names is not None and shared:
        return boxes
    if boxes._metadata.class_base_is_open and 0 in names and len(boxes) and ids.codes.min() > 0:
        if not (ids.codes.max() not in names and names.keys() >= {*(ids.unique() - 1).tolist()}):
            raise unknown_class_base(source.path)
        ids, boxes = Ids(ids.codes - 1), boxes._with_facts(label_offset=-1)
    ids = ids if len(boxes) else Ids(ids.codes)
    ids = ids.listing(list(names), complete=True, names=list(names.values()))
    if (index := ids.listing_index()).min(initial=0) < 0:
        row, frames = index.argmin(), boxes._ids("frame")
        frame = f", frame {frames.at(row)!r}" if frames else ""
        raise InputError(
            f"{source.path}{frame}: got class {ids.at(row)!r}, which is not among the {len(names)} "
            f"in {location}; give the right `names`, or a label_offset"
        )
    facts = dict.fromkeys(("class_base_is_open", "classes_from_mot"), False)
    return boxes._with(label=ids)._with_facts(image_labels=None, **facts)


def _declared(source: Source, boxes: Boxes, normalized: bool) -> Boxes:
    is_wrong = normalized and (extent := boxes._statistics.extent) > LARGEST_NORMALIZED
    if "normalized" in source.shared and (is_wrong or boxes._metadata.normalized is not None):
        return boxes
    if is_wrong:
        raise InputError(
            f"{source.path}: has coordinates up to {extent:g}, "
            "expected shares of the image from 0 to 1 under normalized=True"
        )
    return boxes._with_facts(normalized=normalized)


def _sized(source: Source, boxes: Boxes, images: Images | None) -> Boxes:
    size, frames = source.options.image_size, boxes._ids("frame")
    if frames is None and size is not None and boxes._metadata.normalized:
        # Sizes are kept by frame, so boxes without a frame are scaled at once.
        framed = _sized(source, boxes._with(frame=Ids(np.zeros(len(boxes), np.int64))), None)
        return in_pixels(str(source.path), framed)._with(frame=None)
    if frames is None or has_image_sizes(boxes) or (size is None and images is None):
        return boxes
    frames = frames.with_details()
    if images is not None and size is None:
        if not images.has_any():
            return boxes
        sizes: Any = ImageSizes(
            images, frames.names or list(map(str, frames.tolist(frames.listed)))
        )
    else:
        sizes = np.tile(np.array(size, np.float64), (len(frames.unique()), 1))
    return boxes._with(frame=frames.with_details(sizes=sizes))
