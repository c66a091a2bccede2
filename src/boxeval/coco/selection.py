"""Takes from a `COCO` the records that the settings ask for."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from boxeval.coco.original import is_stock
from boxeval.coco.params import Grid
from boxeval.coco.sources import as_scalar, untouched
from boxeval.coco.tables import Record, Role, Table, table_of_records
from boxeval.data.arrays import Integers
from boxeval.data.boxes import Side
from boxeval.data.ids import Vocabulary
from boxeval.errors import InputError, RowError

NAMES = {"annotations": "cocoGt", "predictions": "cocoDt"}


class Chosen(NamedTuple):
    """One side's records, with the indices of their images and classes in the grid.

    Attributes:
        met: The category ids that were seen, including those whose records were then left out.
    """

    table: Table
    image: Integers
    label: Integers
    met: list[Any]

    def side(self) -> Side:
        table = self.table
        return Side(table.boxes, "xywh", table.score, table.area, self.label, None, table.crowd)


def choose(coco: Any, role: Role, grid: Grid, *, all_categories: bool) -> Chosen:
    """Selects one side's records.

    `all_categories` says that the grid has every listed category, so few records will be left out.
    """
    images = Vocabulary.of(grid.images.tolist())
    categories = Vocabulary.of(grid.categories.tolist())
    source = untouched(coco) if is_stock(coco, "getAnnIds", "loadAnns") else None
    # Results can serve as annotations, and the reverse, but only as dicts.
    if source is None or (source.table.score is None) != (role == "annotations"):
        records = records_of(coco, role, grid, by_category=grid.by_category and not all_categories)
        table = _table(records, role)
    elif 8 * len(images) < len(source.table.image.categories or ()):
        table = source.rows_of(images)
    else:
        table = source.table
    image, label = images.encode(table.image), categories.encode(table.category)
    met = list(table.category.categories or ())
    if len(image) and (not grid.by_category or min(image.min(), label.min()) < 0):
        rows = np.flatnonzero((image >= 0) & (label >= 0))
        if not grid.by_category:
            # pycocotools pools an image's records category by category, which decides its ties.
            rows = rows[label[rows].argsort(kind="stable")]
            label = np.zeros_like(label)
        table, image, label = table.take(rows), image[rows], label[rows]
    return Chosen(table, image, label, met)


def _table(records: list[Record], role: Role) -> Table:
    try:
        return table_of_records(records, role)[0]
    except RowError as error:
        record = records[error.row]
        raise InputError(
            f"{NAMES[role]}, annotation (id {record.get('id')!r}, image "
            f"{record.get('image_id')!r}): {error.problem}"
        ) from None


def records_in(coco: Any, images: list[Any], categories: list[Any]) -> Iterable[Record]:
    """An empty list stands for all."""
    records: Iterable[Record] = (
        [record for image in images for record in coco.imgToAnns.get(image, ())]
        if images
        else coco.dataset.get("annotations", ())
    )
    wanted = set(map(as_scalar, categories))
    return (
        (each for each in records if as_scalar(each["category_id"]) in wanted)
        if wanted
        else records
    )


def records_of(coco: Any, role: Role, grid: Grid, *, by_category: bool) -> list[Record]:
    """Returns the dicts of the grid's images, image by image.

    With `by_category`, it returns only those of the grid's categories.
    """
    if not is_stock(coco, "getAnnIds", "loadAnns"):
        filters = {"catIds": list(grid.categories)} if grid.by_category else {}
        return list(coco.loadAnns(coco.getAnnIds(imgIds=list(grid.images), **filters)))
    by_image, by_id = coco.imgToAnns, coco.anns
    records = [record for image in grid.images.tolist() for record in by_image.get(image, ())]
    try:
        if by_category:
            wanted = set(grid.categories.tolist())
            records = [record for record in records if record["category_id"] in wanted]
        indexed = [by_id[record["id"]] for record in records]
    except KeyError as error:
        raise InputError(
            f"{NAMES[role]}: got an annotation for which {error} is missing from it or from "
            "`anns`; call createIndex() after changing ids or removing annotations"
        ) from None
    if all(map(operator.is_, records, indexed)):
        return records
    return _reconciled(records, indexed, by_image)


def _reconciled(
    records: list[Record], indexed: list[Record], by_image: Mapping[Any, list[Record]]
) -> list[Record]:
    """Chooses between a record and a different record that `anns` has under the same id.

    If the id is only repeated, the record itself is used. If the caller put the other record into
    `anns`, that one is used instead.
    """
    images = {other.get("image_id") for other in indexed}
    listed = {id(record) for image in images for record in by_image.get(image, ())}
    return [
        record if id(other) in listed else other
        for record, other in zip(records, indexed, strict=True)
    ]
