"""`frame_offset` and `label_offset`, which mean the same when reading and when scoring."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np

from boxeval.data.arrays import Integers
from boxeval.data.boxes import Boxes
from boxeval.data.id_columns import INT64
from boxeval.data.ids import Ids
from boxeval.errors import InputError, preview, require

# "coco" turns the ids of COCO's 80 classes, which have gaps, into the numbers 0 to 79.
LabelOffset: TypeAlias = int | Literal["coco"]
COCO_IDS = [k for k in range(1, 91) if k not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]


def checked_offsets(frame_offset: Any, label_offset: Any) -> dict[str, Any]:
    offsets = {"frame_offset": frame_offset, "label_offset": label_offset}
    for name, value in offsets.items():
        if isinstance(value, Integral) and not isinstance(value, bool) and abs(int(value)) < 2**63:
            offsets[name] = int(value)
        elif value is not None:
            require((name, str(value)) == ("label_offset", "coco"), name, value, "a whole number")
    return offsets


def with_offsets(boxes: Boxes, frame_offset: int | None, label_offset: LabelOffset | None) -> Boxes:
    """Any offset, 0 too, also settles that the numbers are right."""
    if frame_offset is not None:
        step, videos = int(frame_offset), boxes._metadata.videos
        later = {k: v._replace(first=v.first + step, last=v.last + step) for k, v in videos.items()}
        boxes, (frames, sequences) = _shifted(boxes, "frame", step), boxes._metadata.entry_ids
        if step and frames and not frames.is_text:
            frames = Ids(frames.codes + step).with_details()
        boxes = boxes._with_facts(
            frames_are_settled=True, base_is_open=False, videos=later, entry_ids=(frames, sequences)
        )
    if label_offset is not None:
        boxes = _shifted(boxes, "label", label_offset)._with_facts(
            labels_are_settled=True, class_base_is_open=False, classes_count_from_zero=False
        )
    return boxes


def moved(ids: Integers, offset: LabelOffset) -> Integers:
    """Under "coco", an id that is not COCO's becomes -1."""
    if offset != "coco":
        return ids + offset
    table = np.full(COCO_IDS[-1] + 2, -1)
    table[COCO_IDS] = range(len(COCO_IDS))
    return table.take(ids, mode="clip")


def unknown_class_base(location: object) -> InputError:
    return InputError(
        f"{location}: got no class 0, so the classes may count from 1, as in Ultralytics' "
        "predictions.json, while the others count from 0. Set label_offset=-1 if so, and "
        "otherwise label_offset=0"
    )


def _shifted(boxes: Boxes, column: str, offset: LabelOffset) -> Boxes:
    ids, source = boxes._ids(column), boxes._metadata.path or "the predictions"
    if not offset or (not len(boxes) and (ids is None or ids.is_text)):
        return boxes
    if ids is None or ids.is_text:
        raise InputError(f"{column}_offset: got no {column} numbers in {source}")
    used = ids.unique()
    if offset == "coco" and (strays := set(used.tolist()).difference(COCO_IDS)):
        raise InputError(f"label_offset: got class {preview(strays)}, which is not among COCO's 80")
    for end in used[[0, -1]].tolist() if len(used) and offset != "coco" else ():
        if end + int(offset) not in INT64:
            raise InputError(f"{column}_offset: gives {column} {end + int(offset)}, past 64 bits")
    listed = None if ids.listed is None else moved(ids.listed, offset)
    # An image's name would still join it to the same image, whatever its new number.
    details = {k: v for k, v in ids.details.items() if (column, k) != ("frame", "names")}
    ids = Ids(moved(ids.codes, offset), None, listed, details, ids.complete)
    return boxes._with(**{column: ids})
