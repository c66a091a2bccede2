"""Makes `Boxes` from an Arrow table, whatever file or data frame it came from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boxeval.data.arrays import BoxFormat
from boxeval.data.arrow import is_number, is_text, view, whole, wrap
from boxeval.data.boxes import Boxes
from boxeval.data.id_columns import from_arrow
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata
from boxeval.data.schema import COLUMNS, UNREAD
from boxeval.data.tables import parsing
from boxeval.data.tables.headers import Layout, is_index, recognise, undecided
from boxeval.data.tables.packing import BOXES, boxes_of, pack_table
from boxeval.data.tables.submissions import one_row_per_box
from boxeval.data.units import LARGEST_NORMALIZED, has_image_sizes, image_sizes
from boxeval.errors import InputError, RowError, locating

_INDEX = "__index_level_0__"


class Chunk(NamedTuple):
    """Some rows, and a function that tells an error message where a row came from."""

    table: pa.Table
    locate: Callable[[int], str]


def from_table(
    data: Any,
    columns: Mapping[str, Any] | None,
    box_format: BoxFormat | None,
    normalized: bool | None,
    drop_invalid: bool,
) -> Boxes:
    try:
        if hasattr(data, "iloc"):
            table, layout = _from_pandas(data, columns, box_format)
        else:
            table = _without_views(flattened(pa.table(data)))
            layout = recognise("table", table.column_names, columns, box_format)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError, pa.ArrowException) as error:
        raise InputError(
            f"table: got {type(data).__name__}, expected a pandas, Polars or Arrow table "
            f"with one type in each column: {error}"
        ) from None
    chunk = Chunk(table, "table, row {}".format)
    facts = Metadata(normalized=normalized, box_format_is_settled=box_format is not None)
    return to_boxes(chunk, layout, facts, drop_invalid, None)


def _from_pandas(
    data: Any, columns: Mapping[str, Any] | None, box_format: BoxFormat | None
) -> tuple[pa.Table, Layout]:
    """Only the columns in use are converted, because the others may hold anything."""
    named = [name for name in data.index.names if name is not None and name not in data]
    if data.index.names == [None] and not hasattr(data.index, "step"):
        data, named = data.rename_axis(_INDEX), [_INDEX]
    data = (data.reset_index(named) if named else data).rename(columns=str)
    layout = recognise("table", list(data.columns), columns, box_format)
    table = pa.Table.from_pandas(data[layout.without(layout.unread).used()], preserve_index=False)
    for name in layout.unread:
        with suppress(TypeError, ValueError, OverflowError, pa.ArrowException):
            if data[name].dtype.kind != "f":
                table = table.append_column(name, pa.array(data[name]))
    return table, layout


def _without_views(table: pa.Table) -> pa.Table:
    """Polars gives its strings as views, which few of Arrow's functions take."""
    for index, field in enumerate(table.schema):
        if is_text(field.type) and "string_view" in str(field.type):
            chunks = [
                c.dictionary.cast(pa.large_string()).take(c.indices)
                if hasattr(c, "indices")
                else c.cast(pa.large_string())
                for c in table[index].chunks
            ]
            table = table.set_column(index, field.name, pa.chunked_array(chunks, pa.large_string()))
    return table


def could_be_key(kind: pa.DataType) -> bool:
    return is_text(kind) or bool(pa.types.is_integer(kind))


def flattened(table: pa.Table) -> pa.Table:
    """A column `bbox` of records becomes `bbox.x_min` and so on."""
    return table.flatten() if any(map(pa.types.is_struct, table.schema.types)) else table


def to_boxes(
    chunk: Chunk, layout: Layout, metadata: Metadata, drop_invalid: bool, threads: int | None
) -> Boxes:
    is_open_images = layout.has("imageid", "labelname", "xmin")
    if layout.has("predictionstring"):
        with locating(by_image := chunk.locate):
            table, layout, image_of = one_row_per_box(chunk.table, layout)
        chunk, is_open_images = Chunk(table, lambda row: by_image(image_of(row))), True
    table, locate = chunk
    location, packed = metadata.path or "table", BOXES in table.column_names
    table = table.select([name for name in (BOXES, *layout.used()) if name in table.column_names])
    with locating(locate):
        frames = _with_sizes(_ids(location, table, layout, "frame"), table, layout)
    if not packed and (blank := _rows_without_box(table, layout)) is not None:
        table, kept = table.filter(wrap(~blank)), np.flatnonzero(~blank)
        frames = frames and frames.with_details().take(kept)
        locate = lambda row: chunk.locate(kept[row])  # noqa: E731

    with locating(locate):
        if len(layout.boxes) == 4 and not packed:
            for name in layout.boxes:
                table = table.set_column(
                    table.column_names.index(name), name, _numbers(name, table[name])
                )
            table = pack_table(table, layout.boxes, threads)
        columns = {
            name: _ids(location, table, layout, name)
            if column.kind == "id"
            else _values(table, layout, name)
            for name, column in COLUMNS.items()
            if name != "frame"
        }
        if layout.has("bbleft"):  # MOTChallenge's own names.
            metadata = metadata._replace(score_is_flag=True)
            columns["score"] = parsing.scores_or_none(columns["score"])
        is_named = "label" in layout.fields and layout.holds_names("label")
        metadata = metadata._replace(
            base_is_open=layout.counts_frames(), ids_from_text=metadata.ids_from_text or is_named
        )
        columns |= {"frame": frames, "drop_invalid": drop_invalid, "_metadata": metadata}
        boxes = Boxes(
            _coordinates(table, layout),
            box_format=layout.box_format,
            _unread=dict(_unread(table, layout)),
            **columns,
        )
    if layout.has("width", "height") and "image_width" in layout.fields and _are_box_sizes(boxes):
        boxes = boxes._with(frame=boxes._columns["frame"].with_details(sizes=None))
    if is_open_images and boxes._statistics.extent <= LARGEST_NORMALIZED:
        return boxes._with_facts(normalized=True)
    return boxes


def _unread(table: pa.Table, layout: Layout) -> Iterator[tuple[str, Ids]]:
    for name in (name for name in layout.unread if name in table.column_names):
        if could_be_key(table[name].type) and not table[name].null_count:
            with suppress(RowError):
                yield f"{UNREAD}{name}", from_arrow(name, table[name])


def _are_box_sizes(boxes: Boxes) -> bool:
    """Whether what was taken for the sizes of the images is unknown, or mostly the boxes' own."""
    if not (len(boxes) and has_image_sizes(boxes)):
        return False
    some = boxes[:: len(boxes) // 1000 + 1]
    own = some.boxes[:, 2:] - some.boxes[:, :2]
    rounding = 1.01 if own.max() > LARGEST_NORMALIZED else 0.01
    is_image = (np.abs(image_sizes(some) - own) > rounding).any(axis=1)
    return bool(2 * is_image.sum() < len(some))


def _present(table: pa.Table, layout: Layout, field: str) -> list[str]:
    """The field's columns, without those that are empty throughout."""
    names = [name for name in layout.fields.get(field, ()) if name in table.column_names]
    return [name for name in names if not len(table) or table[name].null_count < len(table)]


def _values(table: pa.Table, layout: Layout, field: str) -> Any:
    """A field of real numbers or of flags, or None."""
    for name in _present(table, layout, field):
        column = table[name]
        if field not in COLUMNS or COLUMNS[field].kind == "real":
            column = _numbers(name, column)
        elif column.type != pa.bool_() or column.null_count:
            column = parsing.to_flags(name, whole(column).cast(pa.large_string()))
        return view(column)
    return None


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


def _ids(location: str, table: pa.Table, layout: Layout, field: str) -> Any:
    names = _present(table, layout, field)
    if not names and field in ("frame", "sequence"):
        names = list(layout.fields.get(field, ())[:1])
    columns, default = [table[name] for name in names], COLUMNS[field].default
    # Trackers leave the id out for a box that is on no track yet.
    if default is not None and columns and is_number(columns[0].type) and columns[0].null_count:
        columns[0] = pc.coalesce(columns[0], wrap(np.full(len(table), default)))
    is_unnamed = field == "frame" and names and is_index(names[0])
    if is_unnamed and columns[0].null_count == len(table):  # A spreadsheet's empty first column.
        return None
    if is_unnamed and not is_text(columns[0].type):
        if pa.types.is_integer(columns[0].type) and len(columns[0].unique()) < len(table):
            raise InputError(
                f"{location}: has no frame column, but its index has repeated numbers. Name the "
                "index 'frame' if they are frames, and otherwise set columns={'frame': None}"
            )
        return None
    found = [from_arrow(field, column) for column in columns]
    if field in ("frame", "label") and len(found) == 1 and layout.holds_names(field):
        return found[0].as_strings()  # A file or class called 7 is not the one whose id is 7.
    if len(found) < 2 or not len(table):
        return found[0] if found else None
    # Two columns are an id and a name, if they go together in every row.
    numbers, texts = sorted(found, key=lambda ids: ids.is_text)
    if texts.is_text and not numbers.is_text:
        rows, used = numbers.factorize()
        codes = np.empty_like(used.codes)
        codes[rows] = texts.codes
        if (codes[rows] == texts.codes).all() and len(set(codes.tolist())) == len(codes):
            return numbers.with_details(names=texts.tolist(codes))
    raise undecided(location, field, names)


def _with_sizes(frames: Ids | None, table: pa.Table, layout: Layout) -> Ids | None:
    width, height = (_values(table, layout, f"image_{side}") for side in ("width", "height"))
    if width is None or height is None or frames is None:
        return frames
    frames = frames.with_details()
    index, given = frames.listing_index(), np.column_stack([width, height])
    sizes = np.full((len(frames.unique()), 2), np.nan)
    sizes[index] = given
    # Sequences can share frame numbers but not sizes. The size of such a frame stays unknown.
    sizes[index[(sizes[index] != given).any(axis=1) | (given <= 0).any(axis=1)]] = np.nan
    return frames.with_details(sizes=sizes)
