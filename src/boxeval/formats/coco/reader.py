"""COCO and LVIS JSON: annotation files, and results as a bare or wrapped list."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Flags, Floats, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.data.metadata import ImageLabels, Metadata
from boxeval.errors import InputError, RowError
from boxeval.formats._io.source import Source
from boxeval.formats.coco.columns import RECORD_KEYS, Column, Records, Texts, read_columns

_NO_IDS = np.empty(0, np.int64)


def read(source: Source) -> Boxes:
    """Reads the boxes in file order. Errors name a record by its index, as `annotations[0]`."""
    path, threads = source.file(0), source.options.threads or 0
    records, images, categories = read_columns(path, threads=threads)
    if records is None and images is None:
        raise InputError(
            f"{path}: got an object without a list of boxes, expected COCO JSON: "
            f"a list of results, or an object with one of {', '.join(map(repr, RECORD_KEYS))}"
        )
    records = records or Records(RECORD_KEYS[0], 0, {})
    try:
        return _to_boxes(
            str(path), records, images, categories, source.options.drop_invalid, threads
        )
    except RowError as error:
        key = error.column if error.column in ("images", "categories") else records.key
        raise InputError(f"{path}, {key}[{error.row}]: {error.problem}") from None


class _Listing(NamedTuple):
    """The `images` or `categories` of a file. `rows` picks one entry for each id."""

    records: Records
    ids: Ids
    rows: Integers | slice


def _to_boxes(
    path: str,
    records: Records,
    image_list: Records | None,
    category_list: Records | None,
    drop_invalid: bool,
    threads: int,
) -> Boxes:
    images, categories = _listing(image_list, threads), _listing(category_list, threads)
    columns = records.columns
    boxes = _throughout(records, "bbox").values.reshape(-1, 4)
    score = _throughout(records, "score").values if "score" in columns else None
    if images is None and "file_name" in columns and not len(columns["file_name"].missing):
        frame = _frames_with_files(records)
    else:
        frame = _ids(records, "image_id", images, threads)
    labelled = "category_id" in columns or categories is not None or not records.rows
    origin = Metadata(
        path,
        format="coco",
        image_sizes=_image_sizes(images),
        image_labels=_federation(images, categories),
    )
    return Boxes(
        boxes,
        box_format="xywh",
        frame=frame,
        label=_ids(records, "category_id", categories, threads) if labelled else None,
        score=score if records.rows or images else np.empty(0),
        crowd=_flags(columns.get("iscrowd")),
        ignore=_flags(columns.get("ignore")),
        area=_areas(columns.get("area"), boxes),
        track=_tracks(records),
        drop_invalid=drop_invalid,
        origin=origin,
    )


def _throughout(records: Records, key: str) -> Column:
    """A column that every record must have."""
    if not records.rows:
        return Column(_NO_IDS, _NO_IDS, _NO_IDS, -1, -1, None)
    column = records.columns.get(key)
    if column is None or len(column.missing):
        row = 0 if column is None else int(column.missing[0])
        raise RowError(records.key, row, f"got no {key}, expected one in every record")
    return column


def _of_one_sort(records: Records, key: str, column: Column) -> Ids:
    if column.texts is not None and column.first_integer >= 0:
        rows = column.first_integer, column.first_string
        sorts = ("a string", "an integer") if rows[0] < rows[1] else ("an integer", "a string")
        raise RowError(
            records.key,
            max(rows),
            f"got {sorts[0]} for {key} where {records.key}[{min(rows)}] has {sorts[1]}, "
            "expected integers throughout or strings throughout",
        )
    return Ids(column.values, column.texts)


def _texts(records: Records, key: str) -> Texts | None:
    """Each record's text, if all have one."""
    column = records.columns.get(key)
    if column is None or column.texts is None or len(column.missing):
        return None
    is_in_order = len(column.texts) == records.rows
    return column.texts if is_in_order else column.texts.take(column.values)


def _listing(records: Records | None, threads: int) -> _Listing | None:
    # Tools that wrap their results often leave these lists empty.
    if records is None or not records.rows:
        return None
    ids = _of_one_sort(records, "id", _throughout(records, "id"))
    names = _texts(records, "name") or _texts(records, "file_name")
    if names is None and (urls := _texts(records, "coco_url")):
        names = urls.last_parts()
    rows: Integers | slice = slice(None)
    if len(_core.unique(ids.values, threads)) < records.rows:
        rows = _without_repeats(records, ids, names)
    names = None if names is None else names.take(rows)
    return _Listing(records, Ids(_NO_IDS, ids.texts, ids.values[rows], names, complete=True), rows)


def _without_repeats(records: Records, ids: Ids, names: Texts | None) -> Integers:
    """The last entry of each id stands, as in pycocotools, unless the entries are of two things."""
    _, from_end, group = np.unique(ids.values[::-1], return_index=True, return_inverse=True)
    last = (records.rows - 1 - from_end)[group[::-1]]
    is_last = last == np.arange(records.rows)
    for row in np.flatnonzero(~is_last).tolist():
        if names is not None and names[row] != names[last[row]]:
            raise RowError(
                records.key,
                int(last[row]),
                f"got id {ids.id_of(ids.values[row])!r} for {names[last[row]]!r}, which "
                f"{records.key}[{row}] gives to {names[row]!r}; expected an id for each",
            )
    return np.flatnonzero(is_last)


def _ids(records: Records, key: str, listing: _Listing | None, threads: int) -> Ids:
    ids = _of_one_sort(records, key, _throughout(records, key))
    if listing is None:
        return ids
    listed, known = listing.ids, listing.ids.known
    assert known is not None
    if records.rows and (ids.texts is None) != (listed.texts is None):
        raise RowError(
            records.key,
            0,
            f"got {key} {ids.id_of(ids.values[0])!r}, but {listing.records.key} has ids such as "
            f"{listed.id_of(known[0])!r}; expected integers in both or strings in both",
        )
    if (_core.positions(_core.unique(ids.values, threads), known, threads) < 0).any():
        row = int(_core.positions(ids.values, known, threads).argmin())
        raise RowError(
            records.key,
            row,
            f"got {key} {ids.id_of(ids.values[row])!r}, "
            f"expected an id that the file lists in {listing.records.key}",
        )
    return replace(listed, values=ids.values)


def _frames_with_files(records: Records) -> Ids:
    """Ultralytics names each record's file, and derives `image_id` from the file's stem."""
    files = _of_one_sort(records, "file_name", records.columns["file_name"])
    ids = records.columns.get("image_id")
    if not isinstance(files.texts, Texts):
        return _ids(records, "image_id", None, 0)
    if ids is not None and ids.is_whole:
        id_of_file = np.empty(len(files.texts), np.int64)
        id_of_file[files.values] = ids.values
        one_each = len(_core.unique(id_of_file, 0)) == len(id_of_file)
        if one_each and np.array_equal(id_of_file[files.values], ids.values):
            return Ids(ids.values, ids.texts, id_of_file, files.texts)
    # Such ids mix integers with strings, and give 007.jpg and 7.jpg the same one.
    return replace(files, known=np.arange(len(files.texts)), names=files.texts)


def _flags(column: Column | None) -> Flags | None:
    return column.values if column is not None and column.values.any() else None


def _areas(column: Column | None, boxes: Floats) -> Floats | None:
    if column is None:
        return None
    # A box that is not finite is reported, or dropped, as a box and not for its area.
    return column.filled(np.nan_to_num(_core.areas(boxes[column.missing], "xywh")))


def _tracks(records: Records) -> Ids | None:
    """A box outside any track has the track -1, as in MOT files, or "" among strings."""
    column = records.columns.get("track_id")
    if column is None:
        return None
    ids = _of_one_sort(records, "track_id", column)
    if ids.texts is None or not len(column.missing):
        return replace(ids, values=column.filled(-1))
    texts = list(dict.fromkeys([*ids.texts, ""]))
    return Ids(column.filled(texts.index("")), texts)


def _image_sizes(images: _Listing | None) -> Floats | None:
    if images is None or not {"width", "height"} <= images.records.columns.keys():
        return None
    sides = [images.records.columns[key].filled(np.nan) for key in ("width", "height")]
    sizes = np.column_stack(sides)[images.rows]
    sizes[~(sizes > 0) | np.isinf(sizes)] = np.nan  # Converters write 0 or -1 for "unknown".
    return sizes


def _federation(images: _Listing | None, categories: _Listing | None) -> ImageLabels | None:
    keys = ("neg_category_ids", "not_exhaustive_category_ids")
    if images is None or categories is None or not images.records.columns.keys() & keys:
        return None
    records = images.records

    def pairs(key: str) -> Integers:
        column = records.columns.get(key)
        if column is None or not len(column.values):
            return np.empty((0, 2), np.int64)
        if (_of_one_sort(records, key, column).texts is None) != (categories.ids.texts is None):
            problem = f"got {key} of another type than the ids of categories, expected the same"
            raise RowError(records.key, int(column.owners[0]), problem)
        stands = np.zeros(records.rows, np.bool_)
        stands[images.rows] = True
        frames = records.columns["id"].values[column.owners]
        # Subsets of LVIS keep the full lists, though they drop categories.
        listed = np.isin(column.values, categories.records.columns["id"].values)
        return np.column_stack([frames, column.values])[stands[column.owners] & listed]

    frequency = np.full(categories.records.rows, "", object)
    if (column := categories.records.columns.get("frequency")) and column.texts:
        frequency[:] = list(column.texts.take(column.values))
        frequency[column.missing] = ""
    return ImageLabels(pairs(keys[0]), pairs(keys[1]), frequency[categories.rows].tolist())
