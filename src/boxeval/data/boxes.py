"""`Boxes`: one side of an evaluation, as columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval import _core
from boxeval.data import arrays
from boxeval.data.arrays import BoxFormat, Flags, Floats, Reals
from boxeval.data.ids import Id, Ids, id_column
from boxeval.data.metadata import Metadata
from boxeval.errors import InputError, require_choice

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from boxeval.formats._io.options import Columns, Location, Role

_UNKNOWN_ORIGIN = Metadata()


class Boxes:
    """Annotations or predictions: one row a box, in any order.

    Contiguous float64 and float32 arrays, and int64 ids, are borrowed and not copied, so they
    should not be changed while the boxes or results made from them are in use.

    Args:
        boxes: N × 4 numbers, laid out as `box_format` says.
        frame, sequence, label, track: 64-bit integers or strings; one value stands for all rows.
            Boxes match only within one sequence, frame and label.
        score: A prediction's confidence.
        crowd, ignore: Flags of annotations that are never misses.
        area: The size that size ranges go by, where it is not the box's own.
        normalized: Says that coordinates are shares of the image (True) or are not (False).
        drop_invalid: Leaves out boxes that are inside out or not finite, instead of raising.

    Example:
        >>> len(Boxes([[0, 0, 4, 3], [1, 1, 5, 4]], frame=[1, 2], label="player"))
        2
    """

    def __init__(
        self,
        boxes: Any,
        *,
        frame: Any = None,
        sequence: Any = None,
        label: Any = None,
        score: Any = None,
        crowd: Any = None,
        ignore: Any = None,
        area: Any = None,
        track: Any = None,
        box_format: BoxFormat = "xyxy",
        normalized: bool | None = None,
        drop_invalid: bool = False,
        origin: Metadata = _UNKNOWN_ORIGIN,
    ) -> None:
        require_choice("box_format", box_format, arrays.BOX_FORMATS)
        self.coordinates: Reals = arrays.read_only(arrays.box_array("boxes", boxes))
        self.box_format = box_format
        self.origin = origin if normalized is None else replace(origin, normalized=normalized)
        rows = len(self.coordinates)

        invalid = None
        if drop_invalid and not _core.box_statistics(self.coordinates, box_format)[0]:
            invalid = _core.invalid_boxes(self.coordinates, box_format)

        def column(read: Any, name: str, values: Any) -> Any:
            if invalid is not None and read is arrays.real_column and values is not None:
                arrays.check_length(name, values := arrays.real_array(name, values), rows)
                values = np.where(invalid, 0, values)  # A row that is left out cannot be at fault.
            return None if values is None else arrays.read_only(read(name, values, rows))

        def ids(name: str, values: Any) -> Ids | None:
            return None if values is None else id_column(name, values, rows)

        self.frame_ids = ids("frame", frame)
        self.sequence_ids = ids("sequence", sequence)
        self.label_ids = ids("label", label)
        self.track_ids = ids("track", track)
        self.score: Reals | None = column(arrays.real_column, "score", score)
        self.area: Reals | None = column(arrays.real_column, "area", area)
        self.crowd: Flags | None = column(arrays.flag_column, "crowd", crowd)
        self.ignore: Flags | None = column(arrays.flag_column, "ignore", ignore)

        if invalid is not None:
            self._keep(~invalid)
        self.survey = arrays.check_boxes(
            "boxes", self.coordinates, box_format, remedy="; drop_invalid leaves such boxes out"
        )

    @classmethod
    def from_table(
        cls,
        table: Any,
        *,
        columns: Columns | None = None,
        box_format: BoxFormat | None = None,
        normalized: bool | None = None,
        drop_invalid: bool = False,
    ) -> Boxes:
        """Boxes from a pandas, Polars or Arrow table, or a dict of columns, with a row a box.

        Args:
            columns: {field: column name} for the columns whose names are not recognised.
            box_format: Needed where the names leave the layout open, as `bbox` and x, y, w, h do.
        """
        from boxeval.data.tables import convert as tables
        from boxeval.formats import ReadOptions

        options = ReadOptions(
            columns=columns, box_format=box_format, normalized=normalized, drop_invalid=drop_invalid
        )
        return tables.from_table(table, options)

    def write(
        self,
        path: Location,
        *,
        format: str | None = None,
        role: Role | None = None,
        like: Boxes | None = None,
    ) -> None:
        """Saves Parquet, which loses nothing, or COCO JSON. An old file is replaced atomically.

        Args:
            format: "parquet" or "coco", where the name's ending does not say.
            role: For COCO, "annotations" or "predictions"; by default, boxes with scores are
                predictions.
            like: For COCO predictions, the annotations whose image and class ids they are to use.
        """
        from boxeval.formats._io.atomic import write

        write(self, path, format, role, like)

    @staticmethod
    def from_frames(frames: Iterable[Any], *, box_format: BoxFormat = "xyxy") -> Boxes:
        """Boxes from a list with an entry a frame. Frames without an `image_id` count from 0.

        An entry is an N × 4 array or tensor; a dict of `boxes` and any of `labels`, `scores`,
        `iscrowd`, `ignore`, `area`, `track`, `image_id` and `sequence`; supervision's `Detections`;
        or Ultralytics' `Results`.
        """
        from boxeval.data.frames import from_frames

        return from_frames(frames, box_format)

    @cached_property
    def boxes(self) -> Reals:
        """N × 4 corners: x_min, y_min, x_max, y_max."""
        if self.box_format == "xyxy":
            return self.coordinates
        return arrays.read_only(_core.corners(self.coordinates, self.box_format))

    def box_areas(self) -> Floats:
        return _core.areas(self.coordinates, self.box_format)

    def sizes(self) -> Floats:
        """What size ranges go by: `area` where it is given, else each box's own."""
        return self.box_areas() if self.area is None else self.area.astype(np.float64, copy=False)

    @property
    def frame(self) -> NDArray[Any] | None:
        return None if self.frame_ids is None else self.frame_ids.decode()

    @property
    def sequence(self) -> NDArray[Any] | None:
        return None if self.sequence_ids is None else self.sequence_ids.decode()

    @property
    def label(self) -> NDArray[Any] | None:
        return None if self.label_ids is None else self.label_ids.decode()

    @property
    def track(self) -> NDArray[Any] | None:
        return None if self.track_ids is None else self.track_ids.decode()

    @property
    def label_names(self) -> dict[Id, str] | None:
        """The name of each label, where the source has both ids and names."""
        return None if self.label_ids is None else self.label_ids.named()

    @property
    def frame_names(self) -> dict[Id, str] | None:
        """The image file of each frame, where the source has both ids and names."""
        return None if self.frame_ids is None else self.frame_ids.named()

    def __len__(self) -> int:
        return len(self.coordinates)

    def __getitem__(self, rows: Any) -> Boxes:
        """The rows picked by a mask, a slice, or one or more row numbers."""
        if not isinstance(rows, slice):
            rows = np.atleast_1d(arrays.to_numpy("rows", rows))
            if rows.dtype == np.bool_:
                arrays.check_length("mask", rows, len(self))
            elif rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
                raise InputError(
                    f"rows: got {rows.dtype} {rows.shape}, expected a mask or row numbers"
                )
            rows = (
                np.flatnonzero(rows) if rows.dtype == np.bool_ else rows.astype(np.intp, copy=False)
            )
        picked = self.replaced()
        picked._keep(rows)
        picked.survey = arrays.BoxStatistics(
            *_core.box_statistics(picked.coordinates, self.box_format)[1:]
        )
        return picked

    def relabel(self, mapping: Mapping[Any, Id]) -> Boxes:
        """The same boxes with labels renamed or merged. Labels that `mapping` lacks stay.

        Where labels have both ids and names, `mapping` may use either, and a mere change of name
        keeps the id.
        """
        if not isinstance(mapping, Mapping):
            raise InputError(f"relabel: got {type(mapping).__name__}, expected a dict")
        if self.label_ids is None:
            raise InputError("relabel: these boxes have no labels")
        # LVIS's lists of absent classes do not hold for renamed or merged ones.
        origin = replace(self.origin, image_labels=None, classes_count_from_zero=False)
        return self.replaced(label_ids=self.label_ids.renamed(mapping), origin=origin)

    def describe(self, side: str) -> str:
        """How a message refers to these boxes."""
        return side if self.origin.path is None else f"{side} in {self.origin.path}"

    def replaced(self, **attributes: Any) -> Boxes:
        """A shallow copy with some attributes set to values that are already checked."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **attributes)
        vars(twin).pop("boxes", None)
        return twin

    def _keep(self, rows: Any) -> None:
        for name, column in list(vars(self).items()):
            if isinstance(column, Ids):
                setattr(self, name, column.take(rows))
            elif isinstance(column, np.ndarray):
                setattr(self, name, arrays.read_only(np.ascontiguousarray(column[rows])))

    def __repr__(self) -> str:
        names = (
            "sequence_ids",
            "frame_ids",
            "label_ids",
            "score",
            "crowd",
            "ignore",
            "area",
            "track_ids",
        )
        held = [name.removesuffix("_ids") for name in names if getattr(self, name) is not None]
        return f"<Boxes: {len(self):,} rows{' with ' if held else ''}{', '.join(held)}>"
