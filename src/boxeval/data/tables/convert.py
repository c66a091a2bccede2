"""Makes `Boxes` of an Arrow table, whatever file or data frame it came from."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boxeval import _core
from boxeval.data.arrays import Reals
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata
from boxeval.data.tables import parsing
from boxeval.data.tables.arrow import ids_of, is_number, is_text, view, whole, wrap
from boxeval.data.tables.headers import FILE_NAMES, Layout, plain, recognise, undecided
from boxeval.data.tables.packing import BOXES, boxes_of, pack_table
from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import InputError, RowError
from boxeval.formats._io.chunks import Piece, placing
from boxeval.formats._io.file_ids import listed_or_used, with_known
from boxeval.formats._io.options import ReadOptions


def from_table(data: Any, options: ReadOptions) -> Boxes:
    try:
        if hasattr(data, "iloc"):
            # Only the columns in use are converted: the others may hold anything.
            named = [name for name in data.index.names if name is not None and name not in data]
            data = (data.reset_index(named) if named else data).rename(columns=str)
            layout = recognise("table", list(data.columns), options)
            table = pa.Table.from_pandas(data[layout.used()], preserve_index=False)
        else:
            table = flattened(pa.table(data))
            layout = recognise("table", table.column_names, options)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError, pa.ArrowException) as error:
        raise InputError(
            f"table: got {type(data).__name__}, expected a pandas, Polars or Arrow table "
            f"with one type in each column: {error}"
        ) from None
    return to_boxes(Piece(table, "table, row {}".format), layout, options, Metadata())


def flattened(table: pa.Table) -> pa.Table:
    """A column `bbox` of records becomes `bbox.x_min` and so on."""
    return table.flatten() if any(map(pa.types.is_struct, table.schema.types)) else table


def to_boxes(piece: Piece, layout: Layout, options: ReadOptions, origin: Metadata) -> Boxes:
    table, place = piece
    where = origin.path or "table"
    packed = BOXES in table.column_names
    table = table.select([name for name in (BOXES, *layout.used()) if name in table.column_names])
    with placing(place):
        blank = None if packed else _rows_without_box(table, layout)
        ids = {"frame": _ids(where, table, layout, "frame")}
        sizes = _image_sizes(table, layout, ids)
        if blank is not None:
            table, kept = table.filter(wrap(~blank)), np.flatnonzero(~blank)
            place = lambda row: piece.place(kept[row])  # noqa: E731
            if frames := ids["frame"]:
                ids["frame"] = replace(frames.take(kept), known=listed_or_used(frames))
    with placing(place):
        if len(layout.boxes) == 4 and not packed:
            for name in layout.boxes:
                table = _replaced(table, name, _numbers(name, table[name]))
            table = pack_table(table, layout.boxes, options.threads)
        ids |= {name: _ids(where, table, layout, name) for name in ("sequence", "label", "track")}
        score = _reals(table, layout, "score")
        if layout.has("bbleft"):  # MOTChallenge's own names.
            origin = replace(origin, score_is_flag=True)
            score = None if score is None else parsing.scores_or_none(score)
        boxes = Boxes(
            _coordinates(table, layout),
            box_format=layout.box_format,
            **ids,
            score=score,
            area=_reals(table, layout, "area"),
            crowd=_flags(table, layout, "crowd"),
            ignore=_flags(table, layout, "ignore"),
            drop_invalid=options.drop_invalid,
            normalized=options.normalized if origin.path is None else None,
            origin=replace(origin, image_sizes=sizes),
        )
    if layout.has("imageid", "labelname", "xmin") and boxes.survey.extent <= LARGEST_NORMALIZED:
        boxes.origin = replace(boxes.origin, normalized=True)  # Open Images.
    return boxes


def _replaced(table: pa.Table, name: str, column: Any) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, column)


def _present(table: pa.Table, layout: Layout, field: str) -> list[str]:
    """The field's columns, less those that are empty throughout."""
    names = [name for name in layout.fields.get(field, ()) if name in table.column_names]
    return [name for name in names if not len(table) or table[name].null_count < len(table)]


def _rows_without_box(table: pa.Table, layout: Layout) -> Any:
    """A row with neither a box nor a label lists an image that has no objects."""
    names = [*layout.boxes, *layout.fields.get("label", ())]
    if "label" not in layout.fields or not all(table[name].null_count for name in names):
        return None
    return np.logical_and.reduce([view(table[name].is_null()) for name in names])


def _numbers(name: str, column: Any) -> Any:
    if is_number(column.type):
        return column
    if is_text(column.type):
        return parsing.to_reals(name, parsing.trimmed(whole(column).cast(pa.large_string())))
    if pa.types.is_decimal(column.type) or column.type == pa.null():
        return column.cast(pa.float64())
    raise RowError(name, 0, f"got {name} of type {column.type}, expected a number")


def _reals(table: pa.Table, layout: Layout, field: str) -> Reals | None:
    names = _present(table, layout, field)
    return view(_numbers(names[0], table[names[0]])) if names else None


def _flags(table: pa.Table, layout: Layout, field: str) -> Any:
    for name in _present(table, layout, field):
        column = whole(table[name])
        if column.type != pa.bool_() or column.null_count:
            column = parsing.to_flags(name, column.cast(pa.large_string()))
        return view(column)
    return None


def _coordinates(table: pa.Table, layout: Layout) -> Any:
    if BOXES in table.column_names:
        return boxes_of(table[BOXES])
    (name,) = layout.boxes
    column = whole(table[name])
    if not len(column):
        return []
    if is_text(column.type):  # As pandas saves a column of lists: "[1, 2, 3, 4]".
        inner = pc.utf8_trim(column.cast(pa.large_string()), "[]() ")
        column = pc.split_pattern_regex(inner, r"\s*,\s*|\s+")
    if not hasattr(column, "value_lengths"):
        raise RowError(name, 0, f"got {name} of type {column.type}, expected four numbers")
    wrong = view(column.value_lengths()) != 4
    if wrong.any():
        row = int(wrong.argmax())
        raise RowError(name, row, f"got {name} {column[row].as_py()!r:.80}, expected four numbers")
    try:
        return view(_numbers(name, column.flatten())).reshape(-1, 4)
    except RowError as error:
        raise RowError(name, error.row // 4, error.problem) from None


def _ids(where: str, table: pa.Table, layout: Layout, field: str) -> Ids | None:
    names = _present(table, layout, field)
    if not names and field in ("frame", "sequence"):
        names = list(layout.fields.get(field, ())[:1])
    if field == "track" and names and is_number(table[names[0]].type):
        # Trackers leave it out for a box that is on no track yet.
        track = table[names[0]]
        if track.null_count:
            table = _replaced(table, names[0], pc.coalesce(track, wrap(np.full(len(track), -1))))
    found = [ids_of(field, table[name]) for name in names]
    if field == "frame" and len(found) == 1 and plain(names[0]) in FILE_NAMES.split():
        return found[0].as_strings()  # A file called 7 is not the image whose id is 7.
    if len(found) < 2 or not len(table):
        return found[0] if found else None
    # An id and a name, if they go together throughout.
    numbers, texts = sorted(found, key=lambda ids: ids.texts is not None)
    if numbers.texts is None and texts.texts is not None:
        known = _core.unique(numbers.values, 0)
        positions = _core.positions(numbers.values, known, 0)
        codes = np.empty_like(known)
        codes[positions] = texts.values
        if (codes[positions] == texts.values).all() and len(set(codes.tolist())) == len(known):
            return with_known(numbers, known.tolist(), texts.decode(codes).tolist())
    raise undecided(where, field, names)


def _image_sizes(table: pa.Table, layout: Layout, ids: dict[str, Ids | None]) -> Any:
    """Also lists the frames in `ids`, since sizes go by that list."""
    width, height = (_reals(table, layout, f"image_{side}") for side in ("width", "height"))
    frames = ids["frame"]
    if width is None or height is None or frames is None:
        return None
    known = listed_or_used(frames)
    positions = _core.positions(frames.values, known, 0)
    given = np.column_stack([width, height])
    sizes = np.full((len(known), 2), np.nan)
    sizes[positions] = given
    # Sequences can share frame numbers but not sizes. Such a frame's size stays unknown.
    sizes[positions[(sizes[positions] != given).any(axis=1) | (given <= 0).any(axis=1)]] = np.nan
    ids["frame"] = replace(frames, known=known)
    return sizes
