"""What a `COCO` holds until its dicts are first used: columns, and the means to build the dicts.

A source never changes and it refers to nothing that a caller can change, not even a file.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.coco.files import Text
from boxeval.coco.tables import Record, Table, table_of_file, whole_columns
from boxeval.data.arrays import Array, Integers
from boxeval.data.ids import Ids, Vocabulary
from boxeval.errors import InputError
from boxeval.formats.coco.columns import CocoColumns
from boxeval.support.caching import Immutable

DICTS = ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs")


@dataclass(frozen=True, eq=False)
class Source(Immutable):
    table: Table

    def build(self) -> Record:
        """Returns a new `dataset`."""
        raise NotImplementedError

    def rows_of(self, images: Iterable[Any]) -> Table:
        """Returns the records of a few images. The time does not depend on the other images."""
        code_of, order, starts = self._by_image
        found = [image for image in images if image in code_of]
        parts = [order[starts[code] : starts[code + 1]] for code in map(code_of.__getitem__, found)]
        return self.table.take(np.concatenate([order[:0], *parts]))._replace(
            image=Ids(np.arange(len(found)).repeat([len(part) for part in parts]), found)
        )

    @cached_property
    def _by_image(self) -> tuple[dict[Any, int], Integers, list[int]]:
        codes, ids = self.table.image.codes, self.table.image.categories or ()
        starts = [0, *np.bincount(codes, minlength=len(ids)).cumsum().tolist()]
        return Vocabulary.of(ids), codes.argsort(kind="stable"), starts


@dataclass(frozen=True, eq=False)
class AnnotationFile(Source):
    text: Text
    image_ids: dict[Any, None]
    category_ids: list[Any]

    @classmethod
    def of(cls, columns: CocoColumns, text: Text) -> AnnotationFile | None:
        table = table_of_file(text.path, columns.annotations, "annotations")
        images, categories = (whole_columns(each, "id") for each in columns[1:])
        if table is None or images is None or categories is None:
            return None
        image_ids = dict.fromkeys(images[0].ids.tolist())
        return cls(table, text, image_ids, categories[0].ids.tolist())

    def build(self) -> Record:
        dataset: Record = self.text.parse()
        return dataset

    @cached_property
    def header(self) -> Record:
        return header_of(self.build())


def header_of(dataset: Record) -> Record:
    """What results copy from their annotations. As in pycocotools, the image dicts are shared."""
    return {
        "info": _core.dropin.copy_nested(dataset.get("info", {}), None),
        "images": list(dataset.get("images", ())),
        "categories": _core.dropin.copy_nested(dataset.get("categories", []), None),
    }


@dataclass(frozen=True, eq=False)
class Results(Source):
    """What `loadRes` has loaded.

    Attributes:
        records: Returns new dicts of the results as they were given.
    """

    annotations: AnnotationFile | Record
    records: Callable[[], list[Record]]

    def build(self) -> Record:
        if isinstance(self.annotations, AnnotationFile):
            header = _core.dropin.copy_nested(self.annotations.header, None)
        else:
            header = header_of(self.annotations)
        return header | {"annotations": completed(self.records())}


def scored_from(results: Results, min_score: float) -> Results:
    assert results.table.score is not None
    rows = np.flatnonzero(~(results.table.score < min_score))
    table = results.table.take(rows)._replace(ids=np.arange(1, len(rows) + 1))
    return Results(table, results.annotations, partial(_some, results.records, rows))


def _some(records: Callable[[], list[Record]], rows: Integers) -> list[Record]:
    return list(map(records().__getitem__, rows.tolist()))


def records_of_table(table: Table, unusual: dict[int, Record]) -> list[Record]:
    assert table.score is not None
    columns = table.image.tolist(), table.category.tolist(), table.boxes.tolist()
    records = [
        {"image_id": image, "category_id": category, "bbox": box, "score": score}
        for image, category, box, score in zip(*columns, table.score.tolist(), strict=True)
    ]
    for row, record in unusual.items():
        records[row] = copy_of(record)
    return records


def records_of_array(data: Array) -> list[Record]:
    return [
        {"image_id": int(image), "bbox": box, "score": score, "category_id": int(category)}
        for image, *box, score, category in data
    ]


def copy_of(record: Any) -> Record:
    return _core.dropin.copy_nested(record if type(record) is dict else dict(record), None)


def as_scalar(value: Any) -> Any:
    """An array or tensor of one element stands for that element."""
    is_array = hasattr(value, "item") and not isinstance(value, np.generic)
    return value.item() if is_array and math.prod(value.shape) == 1 else value


def as_number(value: Any) -> Any:
    return float(value) if isinstance(value, str) else as_scalar(value)


def completed(results: list[Record]) -> list[Record]:
    """Adds the keys that `loadRes` sets on every box. It changes the dicts, so pass copies."""
    for number, record in enumerate(results, 1):
        try:
            x, y, width, height = box = record["bbox"][:4]
            if str in map(type, box):
                x, y, width, height = record["bbox"] = list(map(as_number, box))
            record["image_id"] = as_scalar(record["image_id"])
            right, bottom, area = x + width, y + height, width * height
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"results[{number - 1}]: got bbox {record.get('bbox')!r}, "
                "expected four numbers: [x, y, width, height]"
            ) from None
        if "segmentation" not in record:
            record["segmentation"] = [[x, y, x, bottom, right, bottom, right, y]]
        record["area"], record["id"], record["iscrowd"] = area, number, 0
    return results


def untouched(coco: Any) -> Source | None:
    """Returns the source of a `COCO` that has none of its dicts yet, and otherwise None."""
    state = getattr(coco, "__dict__", {})
    return state.get("_source") if state.keys().isdisjoint(DICTS) else None
