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
from boxeval.data.ids import Ids, id_column
from boxeval.data.units import in_pixels
from boxeval.errors import InputError
from boxeval.formats._io.file_ids import listed_or_used
from boxeval.formats._io.options import Role
from boxeval.pairing.checks import pair_statistics, validate
from boxeval.pairing.pairs import as_annotations, pair
from boxeval.support.progress import Report

_BATCH_ROWS = 1 << 16


def write_coco(
    boxes: Boxes, file: BinaryIO, role: Role | None, like: Boxes | None, report: Report
) -> None:
    role = role or ("predictions" if like is not None else _role_of(boxes))
    boxes = _with_image_ids(boxes)
    if like is not None:
        boxes = _with_ids_of(_with_class_ids(_with_image_ids(like)), boxes)
    elif boxes.origin.normalized:
        boxes = in_pixels(boxes.describe("boxes"), boxes, boxes)
    boxes = _with_class_ids(boxes)
    frames, labels = boxes.frame_ids, boxes.label_ids
    assert frames is not None
    assert labels is not None

    columns: dict[str, Any] = {"image_id": frames.decode(), "category_id": labels.values}
    columns["bbox"] = _with_sizes(boxes)
    lists: dict[str, Any] = {}
    if role == "annotations":
        columns = {"id": np.arange(1, len(boxes) + 1)} | columns | _of_annotations(boxes)
        lists = {"info": {}, "images": _images(boxes, frames), "categories": _categories(boxes)}
    else:
        if boxes.score is not None:
            columns["score"] = boxes.score
        if frames.names is not None and frames.texts is None:
            columns["file_name"] = np.array(frames.names_of(frames.values), dtype=object)
        # A bare list would leave the class numbers open to being matched with other classes.
        if labels.names is not None:
            lists = {"categories": _categories(boxes)}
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
    """A JSON object a row, each after a comma. Arrow spells numbers as briefly as is exact."""
    parts: list[Any] = []
    for key, column in columns.items():
        parts.append(f'{", " if parts else ", {"}"{key}": ')
        if column.dtype == object:
            codes, distinct = _core.factorize(column.tolist())
            parts.append(pa.array(map(json.dumps, distinct)).take(codes))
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
    if boxes.origin.score_is_flag and len(boxes) and np.isin(boxes.score, (-1, 0, 1)).all():
        raise InputError(
            f"{boxes.describe('boxes')}: MOT's seventh column has only 0 and 1, which can be flags "
            "or scores; set role to 'annotations' or 'predictions'"
        )
    return "predictions"


def _with_image_ids(boxes: Boxes) -> Boxes:
    """COCO has no sequences, so frame 7 of clip becomes the image "clip/000007"."""
    frames, sequences = boxes.frame_ids or id_column("frame", 1, len(boxes)), boxes.sequence_ids
    if sequences is None:
        return boxes.replaced(frame_ids=frames)
    pairs = np.column_stack([sequences.values, frames.values])
    codes, firsts = _core.factorize_records(pairs.reshape(-1).view(np.uint8), 16)
    texts = [
        f"{sequence}/{frame:06}" if isinstance(frame, int) else f"{sequence}/{frame}"
        for sequence, frame in zip(
            sequences.decode(pairs[firsts, 0]).tolist(),
            frames.decode(pairs[firsts, 1]).tolist(),
            strict=True,
        )
    ]
    sizes = boxes.origin.image_sizes
    if sizes is not None and frames.known is not None:
        sizes = sizes[_core.positions(frames.values[firsts], frames.known, 0)]
    return boxes.replaced(
        sequence_ids=None,
        frame_ids=Ids(codes, texts, np.arange(len(texts))),
        origin=replace(boxes.origin, image_sizes=sizes, image_labels=None, base_is_open=False),
    )


def _with_class_ids(boxes: Boxes) -> Boxes:
    """Class ids are numbers in COCO. Names are numbered from 1, in sorted order."""
    labels = boxes.label_ids or id_column("label", 1, len(boxes))
    if labels.texts is None:
        return boxes.replaced(label_ids=labels)
    values = labels.unique()
    names = [
        name or labels.id_of(v) for v, name in zip(values, labels.names_of(values), strict=True)
    ]
    order = sorted(range(len(names)), key=names.__getitem__)
    numbers = _core.positions(labels.values, values[order], 0).astype(np.int64) + 1
    listed = Ids(numbers, None, np.arange(1, len(names) + 1), [str(names[i]) for i in order])
    return boxes.replaced(label_ids=listed, origin=replace(boxes.origin, image_labels=None))


def _with_ids_of(annotations: Boxes, predictions: Boxes) -> Boxes:
    listed = {
        column: replace(ids, known=listed_or_used(ids), complete=True)
        for column in ("frame_ids", "label_ids")
        if (ids := getattr(annotations, column))
    }
    pairing = pair(annotations.replaced(**listed), predictions, pixels_needed=True)
    validate(pair_statistics(pairing, check=True))
    columns = {}
    for column, own in listed.items():
        joined, predicted = (getattr(s, column) for s in (pairing.annotations, pairing.predictions))
        places = _core.positions(predicted.values, joined.known, 0)
        columns[column] = Ids(own.known[places], own.texts)
    return pairing.predictions.replaced(**columns)


def _with_sizes(boxes: Boxes) -> Any:
    coordinates = boxes.coordinates.astype(np.float64)
    if boxes.box_format == "xyxy":
        coordinates[:, 2:] -= coordinates[:, :2]
    elif boxes.box_format == "cxcywh":
        coordinates[:, :2] = boxes.boxes[:, :2]
    return coordinates


def _of_annotations(boxes: Boxes) -> dict[str, Any]:
    none = np.zeros(len(boxes), np.bool_)
    ignore = as_annotations(boxes).ignore
    return {
        "area": boxes.sizes(),
        "iscrowd": (none if boxes.crowd is None else boxes.crowd).astype(np.uint8),
    } | ({} if ignore is None or not ignore.any() else {"ignore": ignore.astype(np.uint8)})


def _images(boxes: Boxes, frames: Ids) -> list[dict[str, Any]]:
    values = frames.unique()
    images: dict[int, dict[str, Any]] = {}
    for value, name in zip(values.tolist(), frames.names_of(values), strict=True):
        key = frames.id_of(value)
        name = name or (key if isinstance(key, str) else None)
        images[value] = {"id": key} | ({"file_name": name} if name else {})
    sizes, image_labels = boxes.origin.image_sizes, boxes.origin.image_labels
    if sizes is not None and frames.known is not None:
        for value, size in zip(frames.known.tolist(), sizes.tolist(), strict=True):
            if size[0] > 0 and size[1] > 0:
                width, height = (int(side) if side.is_integer() else side for side in size)
                images[value].update(width=width, height=height)
    if image_labels is not None:
        for key, pairs in (
            ("neg_category_ids", image_labels.negative),
            ("not_exhaustive_category_ids", image_labels.not_exhaustive),
        ):
            for image in images.values():
                image[key] = []
            for frame, label in pairs.tolist():
                images[frame][key].append(label)
    return list(images.values())


def _categories(boxes: Boxes) -> list[dict[str, Any]]:
    labels, image_labels = boxes.label_ids, boxes.origin.image_labels
    assert labels is not None
    values = labels.unique()
    categories = {
        value: {"id": value} | ({} if name is None else {"name": name})
        for value, name in zip(values.tolist(), labels.names_of(values), strict=True)
    }
    if image_labels is not None and labels.known is not None:
        for value, frequency in zip(labels.known.tolist(), image_labels.frequency, strict=True):
            categories[value]["frequency"] = frequency
    return list(categories.values())
