"""`Boxes`: one side of an evaluation, as columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.data import arrays, borrowing
from boxeval.data.arrays import Array, BoxFormat, BoxStatistics, Flags, Floats, Integers, Reals
from boxeval.data.borrowing import Loan
from boxeval.data.id_columns import id_column
from boxeval.data.ids import Id, Ids
from boxeval.data.metadata import PLAIN, PLAIN_IN_FORMAT, Metadata, Video
from boxeval.data.relabelling import relabelled
from boxeval.data.schema import COLUMNS, Role
from boxeval.errors import InputError, require_choice, require_known

READERS: dict[str, Any] = {"id": id_column, "real": arrays.real_column, "flag": arrays.flag_column}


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

    Arrays of up to 1 MiB are copied. Larger ones are borrowed, and it is an error to reuse one
    while the boxes, or results made from them, are in use. Padding is left out: boxes of -1, and
    boxes of 0 with a negative class.

    Args:
        boxes: N × 4 numbers, as a list, an array or a tensor.
        box_format: "xyxy" (two corners), "xywh" (top left corner and size) or "cxcywh" (centre
            and size). The default is the format that torchvision's `BoundingBoxes` state, and
            otherwise "xyxy".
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

    _loans: Sequence[Loan] = ()

    def __init__(
        self,
        boxes: Any,
        *,
        box_format: BoxFormat | None = None,
        normalized: bool | None = None,
        drop_invalid: bool = False,
        _metadata: Metadata | None = None,
        _unread: Mapping[str, Ids] = {},
        **columns: Any,
    ) -> None:
        if _metadata is None:
            _metadata = PLAIN if box_format is None else PLAIN_IN_FORMAT
        if normalized is not None:
            _metadata = _metadata._replace(normalized=normalized)
        self._metadata = _metadata
        self._box_format = "xyxy" if box_format is None else box_format
        if type(boxes) is not np.ndarray:
            self._box_format = arrays.own_format(boxes) or self._box_format
        if self._box_format != "xyxy":
            require_choice("box_format", self._box_format, arrays.BOX_FORMATS)
        require_known(columns, COLUMNS, "column")
        self._coordinates: Reals = arrays.box_array("boxes", boxes, self._box_format)
        self._statistics = found = BoxStatistics.of(self._coordinates, self._box_format)

        rows, unfit = len(self._coordinates), None
        if found.may_have_padding or not found.valid:
            label = columns.get("label")
            columns["label"] = label = label if label is None else id_column("label", label, rows)
            unfit = unfit_rows(
                self._coordinates,
                self._box_format,
                label,
                drop_invalid,
                _metadata.frames_are_entries,
            )
        self._columns: dict[str, Any] = {**_unread}
        for name, values in columns.items():
            kind = COLUMNS[name].kind
            if values is None:
                continue
            if unfit is not None and kind == "real":
                arrays.check_length(name, values := arrays.real_array(name, values), rows)
                values = np.where(unfit, 0, values)  # A row that is left out cannot be at fault.
            self._columns[name] = READERS[kind](name, values, rows)
        if unfit is not None:
            vars(self).update(vars(self[~unfit]))
        else:
            self._protect(is_callers=_metadata.path is None and not _metadata.frames_are_entries)

    def _protect(self, *, is_callers: bool) -> None:
        """Makes the arrays read-only, and safe from a caller who still holds them."""
        columns = self._columns
        loans: list[Loan] = []
        keep = borrowing.keep if is_callers else lambda _, array, __: arrays.read_only(array)
        self._coordinates = keep("boxes", self._coordinates, loans)
        if loans:
            loans[0] = loans[0]._replace(checksum=(self._box_format, self._statistics.checksum))
        for name, column in columns.items():
            if type(column) is not Ids:
                columns[name] = keep(name, column, loans)
            elif is_callers and column.categories is None:
                columns[name] = column.with_codes(keep(name, column.codes, loans))
        self._loans = loans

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
    def from_frames(
        frames: Iterable[Any], *, box_format: BoxFormat | None = None, drop_invalid: bool = False
    ) -> Boxes:
        """Makes boxes from a list with one entry per frame.

        Args:
            frames: Each entry is an N × 4 array or tensor; a dict of `boxes` and any of `labels`,
                `scores`, `iscrowd`, `ignore`, `area`, `track`, `image_id` and `sequence`;
                supervision's `Detections`; or Ultralytics' `Results`.
            box_format, drop_invalid: As for `Boxes`.

        Returns:
            The boxes of all frames. Frames without an `image_id` count from 0, unless the other
            side knows their images by the paths that the entries have.

        Example:
            >>> Boxes.from_frames([[[0, 0, 4, 3]], [], [[1, 1, 5, 4]]]).frame.tolist()
            [0, 2]
        """
        from boxeval.data.frames import ListOptions, from_frames

        boxes = from_frames(frames, ListOptions(box_format or "xyxy", drop_invalid))
        return boxes._with_facts(box_format_is_settled=box_format is not None)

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
            image_labels=None,
            classes_count_from_zero=False,
            class_base_is_open=False,
            classes_from_mot=False,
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

    @property
    def videos(self) -> dict[str | None, Video]:
        """The frames, frame rate and size of each sequence, where the source states them."""
        return dict(self._metadata.videos)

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
        picked = self._with(take(self._coordinates), **columns)
        if self._loans:
            borrowing.require_unchanged(self._loans)
            picked._loans = ()
            if isinstance(rows, slice):  # A slice still shares the caller's memory.
                picked._protect(is_callers=True)
        return picked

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
        twin._columns = own = self._columns | columns
        for name, column in columns.items():
            if column is None:
                del own[name]
        if coordinates is not None:
            vars(twin).pop("boxes", None)
            twin._coordinates = coordinates
            twin._statistics = statistics or BoxStatistics.of(coordinates, self._box_format)
        return twin

    def _with_facts(self, **facts: Any) -> Boxes:
        twin = self._with()
        twin._metadata = self._metadata._replace(**facts)
        return twin


def unfit_rows(
    coordinates: Reals, box_format: str, label: Ids | None, drop_invalid: bool, in_list: bool = True
) -> Flags | None:
    """The rows to leave out, if any. Without `drop_invalid`, an invalid box is an error."""
    unfit = arrays.padding(
        coordinates, None if label is None or label.is_text else label.codes, in_list=in_list
    )
    if drop_invalid:
        unfit |= _core.invalid_boxes(coordinates, box_format)
    else:
        others = np.where(unfit[:, None], 0, coordinates)
        arrays.check_boxes("boxes", others, box_format, remedy=arrays.DROP_REMEDY)
    return unfit if unfit.any() else None


def _attribute(name: str) -> property:
    def get(boxes: Boxes) -> Any:
        column = boxes._columns.get(name)
        return column.decode() if type(column) is Ids else column

    return property(get, doc=f"Each box's {name}.")


for _name in COLUMNS:
    setattr(Boxes, _name, _attribute(_name))
