"""`Boxes`: one side of an evaluation, as columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.arrays import Array, BoxFormat, BoxStatistics, Flags, Floats, Integers, Reals
from boxeval.data.id_columns import id_column
from boxeval.data.ids import Id, Ids, concatenate_columns
from boxeval.data.metadata import Metadata
from boxeval.data.relabelling import relabelled
from boxeval.data.schema import COLUMNS, Role
from boxeval.errors import IdTypeError, InputError, require_choice, require_known

READERS: dict[str, Any] = {"id": id_column, "real": arrays.real_column, "flag": arrays.flag_column}
_NO_METADATA = Metadata()


class Side(NamedTuple):
    """One side as the core reads it, by position.

    Attributes:
        ignore: A prediction with this flag is no false positive when it is left over.
        filtered: These rows take no part.
        whole_pixels: Each box also covers its last row and column of pixels.
    """

    coordinates: Reals
    box_format: str
    score: Reals | None = None
    area: Reals | None = None
    label: Integers | None = None
    ignore: Flags | None = None
    crowd: Flags | None = None
    filtered: Flags | None = None
    whole_pixels: bool = False


class Boxes:
    """Annotations or predictions: one row per box, in any order.

    Contiguous float64 and float32 arrays, and int64 ids, are borrowed and not copied. Do not
    change them while the boxes, or results made from them, are in use.

    Args:
        boxes: N × 4 numbers, as a list, an array or a tensor.
        box_format: "xyxy" (two corners), "xywh" (top left corner and size) or "cxcywh" (centre
            and size).
        normalized: Says that coordinates are shares of the image (True) or are not (False).
        drop_invalid: Leaves out boxes that are inside out or not finite, instead of raising.
        **columns: Any of the following, with one value per box. Each is also an attribute, which
            is None if the column was not given.

            - `sequence`, `frame`, `label`, `track`: 64-bit integers or strings. A single value
              stands for all rows. Boxes match only within one sequence, frame and label.
            - `score`: A prediction's confidence.
            - `crowd`, `ignore`: Flags of annotations that are never misses.
            - `area`: The size that area ranges go by, where it is not the box's own.

    Example:
        >>> boxes = Boxes([[0, 0, 4, 3], [1, 1, 5, 4]], frame=[1, 2], label="player")
        >>> boxes[boxes.frame == 2].boxes.tolist()
        [[1.0, 1.0, 5.0, 4.0]]
    """

    # For type checkers. The properties themselves are made from the schema, below.
    sequence: Array | None
    frame: Array | None
    label: Array | None
    track: Array | None
    score: Reals | None
    area: Reals | None
    crowd: Flags | None
    ignore: Flags | None

    def __init__(
        self,
        boxes: Any,
        *,
        box_format: BoxFormat = "xyxy",
        normalized: bool | None = None,
        drop_invalid: bool = False,
        _metadata: Metadata = _NO_METADATA,
        **columns: Any,
    ) -> None:
        require_choice("box_format", box_format, arrays.BOX_FORMATS)
        require_known(columns, COLUMNS, "column")
        self._coordinates: Reals = arrays.read_only(arrays.box_array("boxes", boxes))
        self._box_format = box_format
        if normalized is not None:
            _metadata = _metadata._replace(normalized=normalized)
        self._metadata = _metadata
        rows, invalid = len(self._coordinates), None
        if drop_invalid and not _core.box_statistics(self._coordinates, box_format)[0]:
            invalid = _core.invalid_boxes(self._coordinates, box_format)

        self._columns: dict[str, Any] = {}
        for name, values in columns.items():
            kind = COLUMNS[name].kind
            if values is None:
                continue
            if invalid is not None and kind == "real":
                arrays.check_length(name, values := arrays.real_array(name, values), rows)
                values = np.where(invalid, 0, values)  # A row that is left out cannot be at fault.
            column = READERS[kind](name, values, rows)
            self._columns[name] = column if kind == "id" else arrays.read_only(column)
        if invalid is not None:
            vars(self).update(vars(self[~invalid]))
        remedy = "; drop_invalid leaves such boxes out"
        self._statistics = arrays.check_boxes("boxes", self._coordinates, box_format, remedy=remedy)

    @staticmethod
    def from_table(
        table: Any,
        *,
        columns: Mapping[str, Any] | None = None,
        box_format: BoxFormat | None = None,
        normalized: bool | None = None,
        drop_invalid: bool = False,
    ) -> Boxes:
        """Makes boxes from a table with one row per box.

        Args:
            table: A pandas, Polars or Arrow table, or a dict of columns.
            columns: {field: column name}, for columns whose names are not recognised.
            box_format: Needed where the names leave the layout open, as `bbox` and x, y, w, h do.
            normalized, drop_invalid: As for `Boxes`.

        Returns:
            The boxes, in the table's order.

        Example:
            >>> table = {"image": ["a"], "x": [10], "y": [10], "w": [20], "h": [5]}
            >>> Boxes.from_table(table, box_format="xywh").boxes.tolist()
            [[10.0, 10.0, 30.0, 15.0]]
        """
        from boxeval.data.tables.convert import from_table

        return from_table(table, columns, box_format, normalized, drop_invalid)

    @staticmethod
    def from_frames(frames: Iterable[Any], *, box_format: BoxFormat = "xyxy") -> Boxes:
        """Makes boxes from a list with one entry per frame.

        Args:
            frames: Each entry is an N × 4 array or tensor; a dict of `boxes` and any of `labels`,
                `scores`, `iscrowd`, `ignore`, `area`, `track`, `image_id` and `sequence`;
                supervision's `Detections`; or Ultralytics' `Results`.
            box_format: As for `Boxes`.

        Returns:
            The boxes of all frames. Frames without an `image_id` count from 0.

        Example:
            >>> Boxes.from_frames([[[0, 0, 4, 3]], [], [[1, 1, 5, 4]]]).frame.tolist()
            [0, 2]
        """
        from boxeval.data.frames import from_frames

        return from_frames(frames, box_format)

    def write(
        self,
        path: str | PathLike[str],
        *,
        format: str | None = None,
        role: Role | None = None,
        like: Boxes | None = None,
    ) -> None:
        """Saves the boxes as Parquet, which loses nothing, or as COCO JSON.

        Args:
            path: The file. An old file is replaced only once the new one is complete.
            format: "parquet" or "coco", where the name's ending does not say.
            role: For COCO, "annotations" or "predictions". By default, boxes with scores are
                predictions.
            like: For COCO predictions, the annotations whose image and class ids they are to use.

        Example:
            >>> import boxeval
            >>> Boxes([[0, 0, 4, 3]], label="player").write("boxes.parquet")
            >>> boxeval.read("boxes.parquet")
            <Boxes: 1 rows with label>
        """
        from boxeval.formats._io.writing import write

        write(self, path, format, role, like)

    def relabel(self, mapping: Mapping[Any, Id]) -> Boxes:
        """Renames or merges labels.

        Args:
            mapping: {old label: new label}. Other labels stay. Where labels have both ids and
                names, either may be used, and a change of name alone keeps the id.

        Returns:
            The same boxes with the new labels.

        Example:
            >>> Boxes([[0, 0, 4, 3]], label="person").relabel({"person": "player"}).label.tolist()
            ['player']
        """
        if not isinstance(mapping, Mapping):
            raise InputError(f"relabel: got {type(mapping).__name__}, expected a dict")
        if (labels := self._ids("label")) is None:
            raise InputError("relabel: these boxes have no labels")
        # LVIS's lists of absent classes do not hold for renamed or merged classes.
        return self._with(label=relabelled(labels, mapping))._with_facts(
            image_labels=None, classes_count_from_zero=False, class_base_is_open=False
        )

    @cached_property
    def boxes(self) -> Reals:
        """N × 4 corners: x_min, y_min, x_max, y_max."""
        if self._box_format == "xyxy":
            return self._coordinates
        return arrays.read_only(_core.corners(self._coordinates, self._box_format))

    @property
    def label_names(self) -> dict[Id, str] | None:
        """The name of each label, where the source has both ids and names."""
        return self._columns["label"].named() if "label" in self._columns else None

    @property
    def frame_names(self) -> dict[Id, str] | None:
        """The image file of each frame, where the source has both ids and names."""
        return self._columns["frame"].named() if "frame" in self._columns else None

    def __len__(self) -> int:
        return len(self._coordinates)

    def __getitem__(self, rows: Any) -> Boxes:
        """The rows picked by a mask, a slice, or one or more row numbers."""
        if not isinstance(rows, slice):
            rows = np.atleast_1d(arrays.to_numpy("rows", rows))
            if rows.dtype == np.bool_:
                arrays.check_length("mask", rows, len(self))
                rows = np.flatnonzero(rows)
            elif rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
                found = f"{rows.dtype} {rows.shape}"
                raise InputError(f"rows: got {found}, expected a mask or row numbers")
            rows = rows.astype(np.intp, copy=False)

        def take(column: Any) -> Any:
            if isinstance(column, Ids):
                return column.take(rows)
            return arrays.read_only(np.ascontiguousarray(column[rows]))

        columns = {name: take(column) for name, column in self._columns.items()}
        return self._with(take(self._coordinates), **columns)

    def __repr__(self) -> str:
        held = ", ".join(name for name in COLUMNS if name in self._columns)
        return f"<Boxes: {len(self):,} rows{' with ' if held else ''}{held}>"

    def _ids(self, name: str) -> Ids | None:
        return self._columns.get(name)

    def _or_default(self, name: str) -> Any:
        """A column, or the schema's default for each row."""
        kind, default = COLUMNS[name].kind, COLUMNS[name].default
        if name in self._columns or default is None:
            return self._columns.get(name)
        if callable(default):
            return default(self._coordinates, self._box_format)
        return Ids(np.full(len(self), default)) if kind == "id" else np.full(len(self), default)

    def _sizes(self) -> Floats:
        """What area ranges go by: `area` where it is given, and else each box's own."""
        return np.asarray(self._or_default("area"), np.float64)

    def _describe(self, side: str) -> str:
        """How a message refers to these boxes."""
        return side if self._metadata.path is None else f"{side} in {self._metadata.path}"

    def _with(
        self,
        coordinates: Reals | None = None,
        statistics: BoxStatistics | None = None,
        /,
        **columns: Any,
    ) -> Boxes:
        """A copy with other coordinates or columns, already checked. None removes a column."""
        twin = object.__new__(Boxes)
        twin.__dict__ = self.__dict__.copy()
        twin._columns = {k: v for k, v in (self._columns | columns).items() if v is not None}
        if coordinates is not None:
            vars(twin).pop("boxes", None)
            twin._coordinates = coordinates
            twin._statistics = statistics or BoxStatistics(
                *_core.box_statistics(coordinates, self._box_format)[1:]
            )
        return twin

    def _with_facts(self, **facts: Any) -> Boxes:
        twin = self._with()
        twin._metadata = self._metadata._replace(**facts)
        return twin


def _attribute(name: str) -> property:
    def get(boxes: Boxes) -> Any:
        column = boxes._columns.get(name)
        return column.decode() if type(column) is Ids else column

    return property(get, doc=f"Each box's {name}.")


for _name in COLUMNS:
    setattr(Boxes, _name, _attribute(_name))


def concatenate(chunks: Sequence[Boxes]) -> Boxes:
    """The rows of one source's chunks, in order, with every column that any chunk has."""
    parts = [chunk for chunk in chunks if len(chunk)] or chunks[:1]
    first, columns = parts[0], {}
    if len(parts) == 1:
        return first
    for name in {name: None for part in parts for name in part._columns}:
        values = [part._or_default(name) for part in parts]
        if name == "score" and first._metadata.score_is_flag:  # In MOT text, -1 means no score.
            values = [np.full(len(p), -1.0) if p.score is None else p.score for p in parts]
        if any(each is None for each in values):
            raise InputError(f"{first._metadata.path}: only some rows have a {name}")
        try:
            columns[name] = concatenate_columns(name, values)
        except IdTypeError as error:
            raise IdTypeError(name, f"{first._metadata.path}: {error}") from None
    extents, pixel_like = zip(*(part._statistics for part in parts), strict=True)
    coordinates = np.concatenate([part._coordinates for part in parts])
    return first._with(coordinates, BoxStatistics(max(extents), sum(pixel_like)), **columns)
