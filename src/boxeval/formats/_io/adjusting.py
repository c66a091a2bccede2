"""The options that mean the same in every format: offsets, class names and image sizes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from boxeval import _core
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids
from boxeval.data.units import LARGEST_NORMALIZED, in_pixels
from boxeval.errors import InputError
from boxeval.formats._io.file_ids import listed_or_used, with_known
from boxeval.formats._io.images import images_for, sizes_of
from boxeval.formats._io.names import names_for
from boxeval.formats._io.source import Source

_INT64 = np.iinfo(np.int64)


class Adjustment:
    """Made once for a source, and applied to all its boxes or to each chunk."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._names = names_for(source)
        self._images = images_for(source)

    def __call__(self, boxes: Boxes) -> Boxes:
        options = self._source.options
        if options.frame_offset is not None:
            boxes = self._shifted(boxes, "frame", options.frame_offset)
            boxes = boxes.replaced(origin=replace(boxes.origin, base_is_open=False))
        if options.label_offset is not None:
            boxes = self._shifted(boxes, "label", options.label_offset)
        if self._names:
            boxes = self._named(boxes, *self._names)
        if options.normalized is not None:
            boxes = self._declared(boxes, options.normalized)
        return self._sized(boxes)

    def _shifted(self, boxes: Boxes, field: str, offset: int) -> Boxes:
        ids: Ids | None = getattr(boxes, f"{field}_ids")
        if not offset or (not len(boxes) and (ids is None or ids.texts is not None)):
            return boxes
        if ids is None or ids.texts is not None:
            raise InputError(f"{field}_offset: {self._source.path} has no {field} numbers")
        for values in (ids.values, ids.known):
            if values is not None and len(values):
                end = int(values.max() if offset > 0 else values.min()) + int(offset)
                if not _INT64.min <= end <= _INT64.max:
                    raise InputError(f"{field}_offset: gives {field} {end}, past 64 bits")
        known = None if ids.known is None else ids.known + offset
        # An image's name would join it to its old matched_annotation, whatever its new number.
        names = ids.names if field == "label" else None
        ids = Ids(ids.values + offset, None, known, names, ids.complete)
        origin = replace(boxes.origin, image_labels=None)
        return boxes.replaced(origin=origin, **{f"{field}_ids": ids})

    def _named(self, boxes: Boxes, where: str, names: dict[Id, str]) -> Boxes:
        source, ids = self._source, boxes.label_ids
        shared = source.options.names is None or "names" in source.options.shared
        by_text = any(isinstance(key, str) for key in names)
        if ids is None or (len(boxes) and by_text != (ids.texts is not None)):
            if shared or not len(boxes) or (ids is not None and not by_text):
                return boxes
            raise InputError(f"names: {source.path} has no class ids of the kind that {where} has")
        if ids.names is not None and shared:
            return boxes
        if source.format == "coco" and ids.known is None and 0 in names:
            require_class_base(boxes, source)
        if not len(boxes):
            ids = Ids(ids.values)
        ids = with_known(ids, list(names), list(names.values()), complete=True)
        assert ids.known is not None
        if (lacking := _core.positions(ids.values, ids.known, 0) < 0).any():
            row = int(lacking.argmax())
            frames = boxes.frame_ids
            frame = f", frame {frames.id_of(frames.values[row])!r}" if frames else ""
            raise InputError(
                f"{source.path}{frame}: got class {ids.id_of(ids.values[row])!r}, which is not "
                f"among the {len(names)} in {where}; are these the right names, or is label_offset "
                "needed?"
            )
        return boxes.replaced(label_ids=ids, origin=replace(boxes.origin, image_labels=None))

    def _declared(self, boxes: Boxes, normalized: bool) -> Boxes:
        in_pixels = boxes.survey.extent > LARGEST_NORMALIZED
        if "normalized" in self._source.options.shared:
            if boxes.origin.normalized is not None or (normalized and in_pixels):
                return boxes
        elif normalized and in_pixels:
            raise InputError(
                f"{self._source.path}: has coordinates up to {boxes.survey.extent:g}, "
                "expected shares of the image from 0 to 1 under normalized=True"
            )
        return boxes.replaced(origin=replace(boxes.origin, normalized=normalized))

    def _sized(self, boxes: Boxes) -> Boxes:
        size, frames = self._source.options.image_size, boxes.frame_ids
        if frames is None and size is not None and boxes.origin.normalized:
            # Sizes are kept by frame, so boxes without one are scaled at once.
            framed = self._sized(boxes.replaced(frame_ids=Ids(np.zeros(len(boxes), np.int64))))
            pixels = in_pixels(str(self._source.path), framed, framed)
            return pixels.replaced(frame_ids=None, origin=replace(pixels.origin, image_sizes=None))
        if frames is None or (size is None and self._images is None):
            return boxes
        if boxes.origin.image_sizes is not None:
            return boxes
        known = listed_or_used(frames)
        if size is not None:
            sizes = np.tile(np.array(size, dtype=np.float64), (len(known), 1))
            origin = replace(boxes.origin, image_sizes=sizes)
        else:
            assert self._images is not None
            names = frames.names or list(map(str, frames.decode(known).tolist()))
            origin = replace(boxes.origin, image_sizes=partial(sizes_of, self._images, names))
        return boxes.replaced(frame_ids=replace(frames, known=known), origin=origin)


def require_class_base(predictions: Boxes, source: Source) -> None:
    """For COCO results that meet classes numbered from 0."""
    ids = predictions.label_ids
    if ids is None or ids.texts is not None or ids.names is not None or not len(predictions):
        return
    if source.options.label_offset is None and ids.values.min() > 0:
        raise InputError(
            f"{source.path}: has no class 0, so its classes may count from 1, as in Ultralytics' "
            "predictions.json, while the others count from 0. Set label_offset to -1 if so, or to 0"
        )
