"""Makes `Boxes` from the columns of a COCO file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Flags, Floats, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.file_ids import benchmark_of
from boxeval.data.ids import Ids
from boxeval.errors import InputError, RowError
from boxeval.formats._io.source import Source
from boxeval.formats.coco.columns import RECORD_KEYS, Column, Records, Texts, read_columns

LVIS_KEYS = {"negative": "neg_category_ids", "not_exhaustive": "not_exhaustive_category_ids"}

ONE_TYPE = "expected integers in both or strings in both"

_NO_IDS = np.empty(0, np.int64)


def read(source: Source) -> Iterator[Boxes]:
    """Reads the boxes in file order. Errors name a record by its index, as `annotations[0]`."""
    path, threads = source.file(0), source.options.threads or 0
    records, images, categories = read_columns(
        path, threads=threads, encoding=source.options.encoding
    )
    if records and images is None and _has_mixed_stems(records):
        again = read_columns(
            path, threads=threads, encoding=source.options.encoding, images_as_text=True
        )
        stems = (again.annotations or records).columns["image_id"]
        ids = Ids.of(list(stems.texts or ())).take(stems.values)
        records.columns["image_id"] = stems._replace(values=ids.codes, texts=ids.categories)  # type: ignore[arg-type]
    if records is None and images is None:
        raise InputError(
            f"{path}: got an object without a list of boxes, expected COCO JSON: "
            f"a list of results, or an object with one of {', '.join(map(repr, RECORD_KEYS))}"
        )
    records = records or Records(RECORD_KEYS[0], 0, {})
    try:
        yield _to_boxes(source, records, _listing(images, threads), _listing(categories, threads))
    except RowError as error:
        key = error.column if error.column in ("images", "categories") else records.key
        raise InputError(f"{path}, {key}[{error.row}]: {error.problem}") from None


def _has_mixed_stems(records: Records) -> bool:
    """Ultralytics writes a file's stem as the id, and as a number where it is one."""
    ids = records.columns.get("image_id")
    is_mixed = ids is not None and min(ids.first_integer, ids.first_string) >= 0
    return is_mixed and "file_name" not in records.columns and "score" in records.columns


class _Listing(NamedTuple):
    """The `images` or `categories` of a file. `rows` picks one entry for each id."""

    records: Records
    ids: Ids
    rows: Integers | slice


def _to_boxes(
    source: Source, records: Records, images: _Listing | None, categories: _Listing | None
) -> Boxes:
    columns, threads = records.columns, source.options.threads or 0
    boxes = _throughout(records, "bbox").values.reshape(-1, 4)
    # Annotations that were corrected by hand keep the scores of those that were not.
    is_corrected = (
        images
        and "score" in columns
        and len(columns["score"].missing)
        and source.options.role != "predictions"
    )
    score = (
        _throughout(records, "score").values if "score" in columns and not is_corrected else None
    )
    if images is None and "file_name" in columns and not len(columns["file_name"].missing):
        frame = _frames_with_files(records)
    else:
        frame = _ids(records, "image_id", images, threads)
    labelled = "category_id" in columns or categories is not None or not records.rows
    found = source.boxes(
        boxes,
        frame=frame,
        label=_ids(records, "category_id", categories, threads) if labelled else None,
        score=score if records.rows or images else np.empty(0),
        crowd=_flags(columns.get("iscrowd")),
        ignore=_flags(columns.get("ignore")),
        area=_areas(columns.get("area"), boxes),
        track=_tracks(records),
    )
    image_labels = _image_labels(images, categories)
    # MOT17 that was saved as COCO JSON has its sequences' names in the images' ids.
    ids = frame.categories if images and found.ignore is not None and frame.categories else ()
    benchmark = benchmark_of({name.partition("/")[0] for name in ids})
    is_open = categories is None
    return found._with_facts(
        image_labels=image_labels, class_base_is_open=is_open, benchmark=benchmark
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


def _of_one_type(records: Records, key: str, column: Column) -> Ids:
    if column.texts is not None and column.first_integer >= 0:
        rows = column.first_integer, column.first_string
        sorts = ("a string", "an integer") if rows[0] < rows[1] else ("an integer", "a string")
        raise RowError(
            records.key,
            max(rows),
            f"got {sorts[0]} for {key} where {records.key}[{min(rows)}] has {sorts[1]}, "
            "expected integers throughout or strings throughout",
        )
    return column.ids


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
    ids = _of_one_type(records, "id", _throughout(records, "id"))
    names = _texts(records, "name") or _texts(records, "file_name")
    if names is None and (urls := _texts(records, "coco_url")):
        names = urls.last_parts()
    rows: Integers | slice = slice(None)
    if len(_core.unique(ids.codes, threads)) < records.rows:
        rows = _without_repeats(records, ids, names)
    listed = Ids(_NO_IDS, ids.categories, ids.codes[rows], complete=True)
    details: dict[str, Any] = {
        "names": names and names.take(rows),
        "sizes": _image_sizes(records, rows),
    }
    if groups := records.columns.get("frequency"):
        details["frequency"] = [
            groups.texts[code] if groups.texts and code >= 0 else ""
            for code in groups.filled(-1)[rows]
        ]
    return _Listing(records, listed.with_details(**details), rows)


def _without_repeats(records: Records, ids: Ids, names: Texts | None) -> Integers:
    """Keeps the last entry of each id, as pycocotools does, unless their names differ."""
    _, from_end, group = np.unique(ids.codes[::-1], return_index=True, return_inverse=True)
    last = (records.rows - 1 - from_end)[group[::-1]]
    is_last = last == np.arange(records.rows)
    for row in np.flatnonzero(~is_last).tolist():
        if names is not None and names[row] != names[last[row]]:
            raise RowError(
                records.key,
                int(last[row]),
                f"got id {ids.at(row)!r} for {names[last[row]]!r}, which "
                f"{records.key}[{row}] gives to {names[row]!r}; expected an id for each",
            )
    return np.flatnonzero(is_last)


def _ids(records: Records, key: str, listing: _Listing | None, threads: int) -> Ids:
    ids = _of_one_type(records, key, _throughout(records, key))
    if listing is None:
        return ids
    listed, key_of_list = listing.ids, listing.records.key
    if records.rows and ids.is_text != listed.is_text:
        example = listed.tolist(listed.listed)[0]
        problem = f"but {key_of_list} has ids such as {example!r}; {ONE_TYPE}"
        raise RowError(records.key, 0, f"got {key} {ids.at(0)!r}, {problem}")
    if listed.listing_index(_core.unique(ids.codes, threads)).min(initial=0) < 0:
        row = int(listed.listing_index(ids.codes).argmin())
        problem = f"got {key} {ids.at(row)!r}, expected an id that the file lists in {key_of_list}"
        raise RowError(records.key, row, problem)
    return listed.with_codes(ids.codes)


def _frames_with_files(records: Records) -> Ids:
    """Ultralytics names each record's file, and derives `image_id` from the file's stem."""
    files = _of_one_type(records, "file_name", records.columns["file_name"])
    ids = records.columns.get("image_id")
    if (names := files.categories) is None:
        return _ids(records, "image_id", None, 0)
    if ids is not None and ids.is_whole:
        id_of_file = np.empty(len(names), np.int64)
        id_of_file[files.codes] = ids.values
        one_each = len(_core.unique(id_of_file, 0)) == len(id_of_file)
        if one_each and np.array_equal(id_of_file[files.codes], ids.values):
            return Ids(ids.values, ids.texts, id_of_file, {"names": names})
    # Such ids mix integers with strings, and give 007.jpg and 7.jpg the same one.
    return Ids(files.codes, names, np.arange(len(names)), {"names": names})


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
    ids = _of_one_type(records, "track_id", column)
    if ids.categories is None or not len(column.missing):
        return ids.with_codes(column.filled(-1))
    texts = list(dict.fromkeys([*ids.categories, ""]))
    return Ids(column.filled(texts.index("")), texts)


def _image_sizes(images: Records, rows: Integers | slice) -> Floats | None:
    if not {"width", "height"} <= images.columns.keys():
        return None
    sizes = np.column_stack([images.columns[k].filled(np.nan)[rows] for k in ("width", "height")])
    sizes[~(sizes > 0) | np.isinf(sizes)] = np.nan  # Converters write 0 or -1 for "unknown".
    return sizes


def _image_labels(
    images: _Listing | None, categories: _Listing | None
) -> dict[str, Integers] | None:
    if not (images and categories and images.records.columns.keys() & LVIS_KEYS.values()):
        return None
    records = images.records

    def pairs(key: str) -> Integers:
        column = records.columns.get(key)
        if column is None or not len(column.values):
            return np.empty((0, 2), np.int64)
        if _of_one_type(records, key, column).is_text != categories.ids.is_text:
            problem = f"got {key} of another type than the ids of categories, expected the same"
            raise RowError(records.key, int(column.owners[0]), problem)
        image = np.full(records.rows, -1)
        image[images.rows] = np.arange(len(image[images.rows]))
        found = np.column_stack([image[column.owners], categories.ids.listing_index(column.values)])
        # Subsets of LVIS keep the full lists, though they drop categories.
        return found[(found >= 0).all(axis=1)]

    return {name: pairs(key) for name, key in LVIS_KEYS.items()}
