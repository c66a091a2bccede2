"""Evaluation of one image and category at a time, for callers that call or override the steps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.coco.coco import area_of
from boxeval.coco.eval_imgs import make_entry
from boxeval.coco.params import Grid
from boxeval.coco.selection import records_of
from boxeval.coco.sources import as_scalar
from boxeval.coco.tables import Record, Role
from boxeval.data.arrays import Floats
from boxeval.errors import InputError

Cells: TypeAlias = dict[tuple[Any, Any], list[Record]]

_SCORE = itemgetter("score")


def prepared(coco: Any, role: Role, grid: Grid, iou_type: str) -> Cells:
    """Groups the records by cell. A record that pycocotools would change is copied."""
    cells: Cells = defaultdict(list)
    for record in records_of(coco, role, grid, by_category=grid.by_category):
        if iou_type == "segm":
            record = {**record, "segmentation": coco.annToRLE(record)}
        if role == "annotations":
            crowd = record.get("iscrowd") or 0
            ignore = (iou_type == "keypoints" and record["num_keypoints"] == 0) or crowd
            record = {**record, "area": area_of(record), "iscrowd": crowd, "ignore": ignore}
        elif type(record.get("area")) not in (int, float):
            record = {**record, "area": area_of(record)}
        cells[as_scalar(record["image_id"]), as_scalar(record["category_id"])].append(record)
    return cells


def in_cell(cells: Cells, params: Any, image: Any, category: Any) -> list[Record]:
    if params.useCats:
        return cells.get((image, category), [])
    return [record for each in params.catIds for record in cells.get((image, each), ())]


def best_first(predictions: list[Record], cap: int) -> list[Record]:
    return sorted(predictions, key=_SCORE, reverse=True)[:cap]


def box_ious(annotations: list[Record], predictions: list[Record]) -> Floats:
    def boxes(records: list[Record]) -> Floats:
        return np.array([record["bbox"] for record in records], np.float64)

    crowd = np.array([bool(record.get("iscrowd")) for record in annotations])
    return _core.dropin.cell_ious(boxes(predictions), boxes(annotations), crowd)


def matched(
    cell: tuple[Any, Any, Any, Any],
    thresholds: Any,
    ious: Mapping[tuple[Any, Any], Any],
    annotations: list[Record],
    predictions: list[Record],
) -> Record:
    """Returns the entry of `evalImgs` for one cell, using the given IoUs."""
    given, matrix = ious[cell[:2]], None
    if len(given) and annotations and predictions:
        matrix = np.asarray(given, np.float64)
        if matrix.ndim != 2 or len(matrix) < len(predictions) or len(matrix.T) < len(annotations):
            raise InputError(
                f"ious[{cell[0]}, {cell[1]}]: got the shape {matrix.shape}, expected "
                f"({len(predictions)}, {len(annotations)}): predictions by annotations"
            )
        matrix = np.ascontiguousarray(matrix[: len(predictions), : len(annotations)])
    entry, order = make_entry(
        cell,
        np.ascontiguousarray(thresholds, np.float64),
        matrix,
        (
            [record["id"] for record in annotations],
            [record["area"] for record in annotations],
            [bool(record.get("ignore")) for record in annotations],
            [bool(record.get("iscrowd")) for record in annotations],
        ),
        (
            [record["id"] for record in predictions],
            [record["area"] for record in predictions],
            [record["score"] for record in predictions],
        ),
    )
    for index, ignored in zip(order, entry["gtIgnore"].tolist(), strict=True):
        annotations[index]["_ignore"] = ignored
    return entry
