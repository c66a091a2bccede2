"""`loadRes`: takes a snapshot of results, in columns where they are boxes."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from boxeval.coco.files import File
from boxeval.coco.original import FASTER, PYCOCOTOOLS, is_stock, real
from boxeval.coco.sources import (
    AnnotationFile,
    Results,
    completed,
    copy_of,
    header_of,
    records_of_array,
    records_of_table,
    untouched,
)
from boxeval.coco.tables import Record, ids_of, table_of_array, table_of_file, table_of_records
from boxeval.data.arrays import Array
from boxeval.data.ids import Ids
from boxeval.errors import InputError, RowError


class UnknownImageError(InputError, AssertionError):
    """pycocotools asserts that results are for known images, and callers catch that."""


def load_results(coco: Any, results: Any) -> Results | Record:
    """Returns a source, or a `dataset` if the results do not fit into columns."""
    source = untouched(coco)
    annotations = source if isinstance(source, AnnotationFile) else header_of(coco.dataset)
    location, loaded = "results", None
    if isinstance(results, (str, os.PathLike)):
        file = File(results)
        location, loaded = f"{file.path}, records", _of_file(file, annotations)
        if loaded is None and not isinstance(results := file.text.parse(), list):
            raise InputError(f"{file.path}: got a {type(results).__name__}, expected a list")
    elif isinstance(results, np.ndarray):
        if is_stock(coco, "loadNumpyAnnotations") and results.dtype.kind in "fiu":
            data = checked_array(results).copy()
            loaded = Results(table_of_array(data), annotations, partial(records_of_array, data))
        else:
            results = coco.loadNumpyAnnotations(results)
    elif not isinstance(results, list):
        raise InputError(
            f"results: got a {type(results).__name__}, expected a path, a list or an N×7 array"
        )

    if loaded is None:
        try:
            table, rows = table_of_records(results, "results")
        except RowError as error:
            return _irregular(coco, results, location, error)
        unusual = {row: copy_of(results[row]) for row in rows}
        table = table._replace(location=location)
        loaded = Results(table, annotations, partial(records_of_table, table, unusual))
    _require_known(coco, loaded.table.image, location)
    return loaded


def _of_file(file: File, annotations: AnnotationFile | Record) -> Results | None:
    columns = file.columns(annotations=False)
    records = None if columns is None else columns.annotations
    if records is None or (table := table_of_file(file.path, records, "results")) is None:
        return None
    # The text is not kept where the columns hold everything: no record has a fifth key, and the
    # boxes were not written as integers.
    first = table.boxes[:1000]
    if len(records.columns) == 4 and not records.has_more and (first != first.round()).any():
        loaded = Results(table, annotations, partial(records_of_table, table, {}))
    else:
        loaded = Results(table, annotations, file.text.parse)
    return loaded if file.is_unchanged() else None


def checked_array(data: Any) -> Array:
    if isinstance(data, np.ndarray) and data.shape == (0,):
        data = data.reshape(0, 7)
    if not isinstance(data, np.ndarray) or data.ndim != 2 or data.shape[1] != 7:
        raise InputError(
            f"results: got {type(data).__name__} of shape {np.shape(data)}, expected an N×7 "
            "array of image id, x, y, width, height, score and category id"
        )
    if data.dtype.kind == "f":
        is_id = (np.abs(data[:, ::6]) < np.float64(2.0**63)).all(axis=1)
        if not is_id.all():
            row = is_id.argmin()
            raise InputError(
                f"results[{row}]: got the image and category ids {data[row, ::6].tolist()}, "
                "expected whole numbers"
            )
    return np.asarray(data)


def _irregular(coco: Any, results: list[Any], location: str, error: RowError) -> Record:
    """Loads masks, keypoints, captions, or boxes that only a subclass can evaluate."""
    if not all(isinstance(each, Mapping) and "image_id" in each for each in results):
        raise InputError(f"{location}[{error.row}]: {error.problem}")
    records = [copy_of(each) for each in results]
    _require_known(coco, ids_of("image_id", [each["image_id"] for each in records]), location)
    if np.size(records[0].get("bbox", ())):
        return header_of(coco.dataset) | {"annotations": completed(records)}
    if records[0].keys().isdisjoint(("segmentation", "keypoints", "caption")):
        raise InputError(f"{location}[{error.row}]: {error.problem}")
    original = real("COCO", "loading results without boxes", PYCOCOTOOLS, FASTER)
    dataset: Record = original.loadRes(coco, records).dataset
    return dataset


def image_ids(coco: Any) -> Collection[Any]:
    """Returns the ids of `getImgIds()` in a container with fast look-up."""
    if not is_stock(coco, "getImgIds"):
        return dict.fromkeys(coco.getImgIds())
    source = untouched(coco)
    return source.image_ids if isinstance(source, AnnotationFile) else coco.imgs


def _require_known(coco: Any, images: Ids, location: str) -> None:
    known = image_ids(coco)
    unknown = [code for code, image in enumerate(images.categories or ()) if image not in known]
    if unknown:
        row = int(np.isin(images.codes, unknown).argmax())
        image = images.at(row)
        raise UnknownImageError(
            f"{location}[{row}]: got image_id {image!r}, which the annotations do not list; "
            f"{_likely_cause(image, known)}"
        )


def _likely_cause(image: Any, known: Iterable[Any]) -> str:
    for listed in known:
        if str(listed) == str(image):
            return f"they have {listed!r}, and ids must be integers in both or strings in both"
    return "the results may be for another data set or split"
