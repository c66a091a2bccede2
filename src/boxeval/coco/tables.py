"""COCO's records as columns, from a file, a list of dicts or an array."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Flags, Floats, Integers
from boxeval.data.ids import Ids
from boxeval.errors import InputError
from boxeval.formats.coco.columns import Column, Records

Record: TypeAlias = dict[str, Any]
Role: TypeAlias = Literal["annotations", "predictions", "results"]


def ids_of(key: str, objects: list[Any]) -> Ids:
    """pycocotools takes ids of any type, so they are all held as categories."""
    try:
        return Ids.of(objects)
    except TypeError as error:
        raise InputError(f"{key}: got an {error}, expected integers or strings") from None


def _as_categories(ids: Ids) -> Ids:
    codes, used = ids.factorize()
    return Ids(codes.astype(np.int64), used.tolist())


class Table(NamedTuple):
    """Records whose values are not checked yet.

    Attributes:
        area: None where it is each box's width times its height.
        ids: None where the records are numbered from 1.
        location: The name of their list in messages, if the rows can be traced back to that list.
        rows: Their indices in that list, if they are only a part of it.
    """

    image: Ids
    category: Ids
    boxes: Floats
    area: Floats | None = None
    score: Floats | None = None
    crowd: Flags | None = None
    ignore: Flags | None = None
    ids: Array | None = None
    location: str | None = None
    rows: Integers | None = None

    def take(self, rows: Integers) -> Table:
        def taken(column: Any) -> Any:
            return None if column is None else column.take(rows, axis=0)

        keys = self.image.take(rows), self.category.take(rows)
        indices = rows if self.rows is None else self.rows[rows]
        return Table._make((*keys, *map(taken, self[2:-2]), self.location, indices))

    def areas(self) -> Floats:
        return self.boxes[:, 2] * self.boxes[:, 3] if self.area is None else self.area

    def record_ids(self) -> Array:
        if self.ids is not None:
            return self.ids
        return np.arange(1, len(self.boxes) + 1) if self.rows is None else self.rows + 1

    def describe(self, side: str, row: int) -> str:
        record_id = self.record_ids()[row : row + 1].tolist()[0]
        known_by = f"id {record_id!r}, image {self.image.at(row)!r}"
        if self.location is None:
            return f"{side}, annotation ({known_by})"
        return f"{self.location}[{row if self.rows is None else self.rows[row]}] ({known_by})"


def table_of_records(records: list[Any], role: Role) -> tuple[Table, list[int]]:
    """Also returns the rows of the results that hold more than the table does.

    Raises:
        RowError: A record lacks a key, or has a value of the wrong type.
    """
    images, categories, ids, boxes, area, score, crowd, ignore, unusual = _core.dropin.read_records(
        records, role
    )
    record_ids = None if role == "results" else np.fromiter(ids, object, len(ids))
    keys = ids_of("image_id", images), ids_of("category_id", categories)
    table = Table(*keys, boxes, area, ids=record_ids)
    if role == "annotations":
        return table._replace(crowd=crowd, ignore=ignore), unusual
    return table._replace(score=score), unusual


def table_of_array(data: Array) -> Table:
    """Makes a table from rows of image id, x, y, width, height, score and category id."""
    return Table(
        _as_categories(Ids(data[:, 0].astype(np.int64))),
        _as_categories(Ids(data[:, 6].astype(np.int64))),
        data[:, 1:5].astype(np.float64, order="C"),
        (data[:, 3] * data[:, 4]).astype(np.float64),
        data[:, 5].astype(np.float64),
        location="results",
    )


def whole_columns(records: Records | None, *keys: str) -> list[Column] | None:
    """Returns these keys' columns, if every record has them and each has values of one type."""
    if records is None or not records.columns.keys() >= set(keys):
        return None
    columns = [records.columns[key] for key in keys]
    return columns if all(column.is_whole for column in columns) else None


def table_of_file(path: object, records: Records | None, role: Role) -> Table | None:
    """Returns None if the records are too irregular to be held as columns."""
    key, own = ("records", "score") if role == "results" else ("annotations", "id")
    columns = whole_columns(records, "image_id", "category_id", "bbox", own)
    if records is None or columns is None or records.key != key:
        return None
    image, category, boxes, last = columns
    keys = _as_categories(image.ids), _as_categories(category.ids)
    table = Table(*keys, boxes.values, location=f"{path}, {key}")
    if role == "results":
        return table._replace(score=last.values)
    area, crowd, ignore = (records.columns.get(name) for name in ("area", "iscrowd", "ignore"))
    return table._replace(
        area=None if area is None else area.filled(table.take(area.missing).areas()),
        crowd=None if crowd is None else crowd.values,
        ignore=None if ignore is None else ignore.values,
        ids=last.ids.decode(),
    )
