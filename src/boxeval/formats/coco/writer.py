"""Writes COCO JSON: an annotation file, or a list of results."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boxeval import _core
from boxeval.data.boxes import Boxes
from boxeval.data.id_columns import id_column
from boxeval.data.ids import Id, Ids
from boxeval.data.offsets import with_offsets
from boxeval.data.schema import Role
from boxeval.data.units import has_image_sizes, image_sizes, in_pixels
from boxeval.errors import InputError
from boxeval.formats.coco.reader import LVIS_KEYS
from boxeval.pairing.checks import find_problems, settled_label_offset
from boxeval.pairing.lineup import as_annotations, pair
from boxeval.pairing.statistics import whole_statistics
from boxeval.support.progress import Report

_BATCH_ROWS = 1 << 16


def write(
    boxes: Boxes, file: BinaryIO, report: Report, role: Role | None, like: Boxes | None
) -> None:
    if like is not None and role == "annotations":
        raise InputError("like: is only for predictions saved as COCO JSON")
    role = role or ("predictions" if like is not None else _role_of(boxes))
    boxes = _with_image_ids(boxes)
    if like is not None:
        boxes = _with_ids_of(_with_class_ids(_with_image_ids(like)), boxes)
    elif boxes._metadata.normalized:
        boxes = in_pixels(boxes._describe("boxes"), boxes)
    boxes = _with_class_ids(boxes)
    frames, labels = boxes._columns["frame"], boxes._columns["label"]

    columns = {"image_id": frames.decode(), "category_id": labels.codes, "bbox": _with_sizes(boxes)}
    lists: dict[str, Any] = {}
    if role == "annotations":
        columns = {"id": np.arange(1, len(boxes) + 1)} | columns | _of_annotations(boxes)
        lists = {"info": {}, "images": _images(boxes), "categories": _categories(labels)}
    else:
        if boxes.score is not None:
            columns["score"] = boxes.score
        if frames.names is not None and not frames.is_text:
            columns["file_name"] = np.array(frames.detail("names"), dtype=object)
        # A bare list would leave the class numbers open to being matched with other classes.
        if labels.names is not None:
            lists = {"categories": _categories(labels)}
    if boxes.track is not None:
        columns["track_id"] = boxes.track

    file.write(f'{json.dumps(lists)[:-1]}, "annotations": ['.encode() if lists else b"[")
    for start in range(0, len(boxes), _BATCH_ROWS):
        text = _records(
            {key: column[start : start + _BATCH_ROWS] for key, column in columns.items()}
        )
        file.write(text[0 if start else len(b", ") :])
        report(start / len(boxes))
    file.write(b"]}\n" if lists else b"]\n")


def _records(columns: dict[str, Any]) -> bytes:
    """One JSON object per row, each after a comma. Arrow spells numbers as briefly as is exact."""
    parts: list[Any] = []
    for key, column in columns.items():
        parts.append(f'{", " if parts else ", {"}"{key}": ')
        if column.dtype == object:
            ids = Ids.of(column.tolist())
            parts.append(pa.array(map(json.dumps, ids.categories or ())).take(ids.codes))
            continue
        numbers = column.astype(np.float64) if column.dtype.kind == "f" else column
        cells = [pa.array(values).cast(pa.string()) for values in np.atleast_2d(numbers.T)]
        parts += (
            cells if column.ndim == 1 else ["[", pc.binary_join_element_wise(*cells, ", "), "]"]
        )
    records = pc.binary_join_element_wise(*parts, "}", "")
    return bytes(records.buffers()[2][: pc.sum(pc.binary_length(records)).as_py()])


def _role_of(boxes: Boxes) -> Role:
    if boxes.score is None:
        return "annotations"
    if boxes._metadata.score_is_flag and len(boxes) and np.isin(boxes.score, (-1, 0, 1)).all():
        raise InputError(
            f"{boxes._describe('boxes')}: MOT's seventh column has only 0 and 1, which can be "
            "flags or scores; set role='annotations' or role='predictions'"
        )
    return "predictions"


def _with_image_ids(boxes: Boxes) -> Boxes:
    """COCO has no sequences, so frame 7 of clip becomes the image "clip/000007"."""
    frames = boxes._ids("frame") or id_column("frame", 1, len(boxes))
    sequences = boxes._ids("sequence")
    if sequences is None:
        boxes = boxes._with(frame=frames)
        if boxes._metadata.videos and has_image_sizes(boxes) and len(boxes):
            frames = frames.with_details()
            size = image_sizes(boxes[:1])[:1]
            boxes = boxes._with(
                frame=frames.with_details(sizes=size.repeat(len(frames.unique()), 0))
            )
        return boxes
    pairs = np.column_stack([sequences.codes, frames.codes])
    codes, firsts = _core.factorize_records(pairs.reshape(-1).view(np.uint8), 16)
    frames = frames.take(firsts)
    names = [
        f"{_sortable(sequence)}/{_sortable(frame)}"
        for sequence, frame in zip(sequences.take(firsts).tolist(), frames.tolist(), strict=True)
    ]
    sizes = image_sizes(boxes[firsts]) if has_image_sizes(boxes) else None
    images = Ids(codes, names).with_details(sizes=sizes)
    return boxes._with(sequence=None, frame=images)._with_facts(
        image_labels=None, base_is_open=False, files_are_sequences=False, videos={}
    )


def _sortable(key: Id) -> str:
    """Spells numbers so that they sort as text, since the order of images decides tied scores."""
    if isinstance(key, str):
        return key
    return f"-{10**19 + key}" if key < 0 else f"{'~' * (len(str(key)) - 6)}{key:06}"


def _with_class_ids(boxes: Boxes) -> Boxes:
    """Class ids are numbers in COCO. Names are numbered from 1, in sorted order."""
    labels = boxes._ids("label") or id_column("label", 1, len(boxes))
    if not labels.is_text:
        return boxes._with(label=labels)
    classes = labels.with_codes(labels.unique())
    named = zip(classes.tolist(), classes.detail("names"), strict=True)
    names = [name or key for key, name in named]
    order = sorted(range(len(names)), key=names.__getitem__)
    numbers = _core.positions(labels.codes, classes.codes[order], 0).astype(np.int64) + 1
    labels = Ids(numbers).listing(range(1, len(names) + 1), names=sorted(names))
    return boxes._with(label=labels)._with_facts(image_labels=None)


def _with_ids_of(annotations: Boxes, predictions: Boxes) -> Boxes:
    own = {
        name: replace(annotations._columns[name].with_details(), complete=True)
        for name in ("frame", "label")
    }
    pairing = pair(annotations._with(**own), predictions, units="pixels")
    statistics = whole_statistics(pairing)
    if settled := settled_label_offset(statistics, may_ask=True):
        return _with_ids_of(annotations, with_offsets(predictions, None, **settled))
    for problem in find_problems(statistics):
        raise problem
    for name, ids in own.items():
        index = pairing.ids(name, pairing.predictions._columns[name].codes).listing_index()
        own[name] = Ids(ids.listed[index], ids.categories)
    return pairing.predictions._with(**own)


def _with_sizes(boxes: Boxes) -> Any:
    coordinates = boxes._coordinates.astype(np.float64)
    if boxes._box_format == "xyxy":
        coordinates[:, 2:] -= coordinates[:, :2]
    elif boxes._box_format == "cxcywh":
        coordinates[:, :2] = boxes.boxes[:, :2]
    return coordinates


def _of_annotations(boxes: Boxes) -> dict[str, Any]:
    ignore = as_annotations(boxes)._or_default("ignore").astype(np.uint8)
    columns = {"area": boxes._sizes(), "iscrowd": boxes._or_default("crowd").astype(np.uint8)}
    return columns | ({"ignore": ignore} if ignore.any() else {})


def _entries(ids: Ids, **keys: Any) -> dict[int, dict[str, Any]]:
    """A record for each id, by code. `keys` says which detail goes under which key."""
    every = ids.with_codes(ids.unique())
    columns = {"id": every.tolist()} | {key: every.detail(name) for key, name in keys.items()}
    return {
        code: {key: value for key, value in zip(columns, row, strict=True) if value is not None}
        for code, *row in zip(every.codes.tolist(), *columns.values(), strict=True)
    }


def _categories(labels: Ids) -> list[dict[str, Any]]:
    return list(_entries(labels, name="names", frequency="frequency").values())


def _images(boxes: Boxes) -> list[dict[str, Any]]:
    frames, labels = boxes._columns["frame"], boxes._columns["label"]
    images = _entries(frames, file_name="names")
    for image in images.values() if frames.is_text else ():
        image.setdefault("file_name", image["id"])
    for index, size in enumerate(np.asarray(frames.details.get("sizes", ())).tolist()):
        if size[0] > 0 and size[1] > 0:
            width, height = (int(side) if side.is_integer() else side for side in size)
            images[frames.listed[index]].update(width=width, height=height)
    for name, pairs in (boxes._metadata.image_labels or {}).items():
        for image in images.values():
            image[LVIS_KEYS[name]] = []
        for frame, label in pairs.tolist():
            images[frames.listed[frame]][LVIS_KEYS[name]].append(int(labels.listed[label]))
    return list(images.values())
