"""Turns lists, arrays and tensors into the checked, contiguous columns that the core reads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeGuard

import numpy as np

from boxeval import _core
from boxeval.errors import InputError, RowError, require_choice

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Reals: TypeAlias = "NDArray[np.floating[Any]]"
Floats: TypeAlias = "NDArray[np.float64]"
Integers: TypeAlias = "NDArray[np.int64]"
Indices: TypeAlias = "NDArray[np.int32]"
Flags: TypeAlias = "NDArray[np.bool_]"
BoxFormat: TypeAlias = Literal["xyxy", "xywh", "cxcywh"]

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
BOX_FORMAT_REMEDY = (
    "set box_format='xyxy' (two corners), box_format='xywh' (top left corner and size) or "
    "box_format='cxcywh' (centre and size)"
)
DROP_REMEDY = "; drop_invalid=True leaves such boxes out"
MOST_ROWS = 2**31 - 2
FLOAT_DTYPE, ID_DTYPE = np.dtype(np.float64), np.dtype(np.int64)


class BoxStatistics(NamedTuple):
    """What one pass over some boxes finds.

    Attributes:
        extent: The largest absolute coordinate.
        pixel_like: How many boxes reach far enough to be in pixels.
    """

    valid: bool
    extent: float
    pixel_like: int
    may_have_padding: bool = False
    checksum: int = 0

    @classmethod
    def of(cls, boxes: Reals, box_format: str) -> BoxStatistics:
        return cls._make(_core.box_statistics(boxes, box_format))


def to_numpy(name: str, values: Any) -> Array:
    """Any array-like as a plain array, without a copy where NumPy can share its memory."""
    if type(values) is np.ndarray:
        return values
    if type(values) in (list, tuple) and (plain := _core.plain_array(values)) is not None:
        return plain
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        # NumPy has no bfloat16 or float8, and float32 holds those exactly.
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()
        values = values.numpy()
    elif isinstance(values, np.ndarray) and hasattr(values, "mask"):
        if values.mask.any():
            raise RowError(name, int(values.mask.nonzero()[0][0]), "is masked, expected a value")
    elif isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [to_numpy(name, value) for value in values]
    try:
        return np.asarray(values)
    except ValueError as error:
        problem = "got rows of different lengths, expected a regular array"
        raise InputError(f"{name}: {problem}") from error


def read_only(array: Array) -> Array:
    """A view that cannot be written through. The caller's own array stays as it is."""
    view = array.view()
    view.setflags(write=False)
    return view


def contiguous(array: Array, dtype: type[np.generic]) -> Array:
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.aligned else array.copy()


def is_ready(values: Any, dtype: np.dtype[Any]) -> TypeGuard[Array]:
    """Whether the core can read it as it is. Small inputs gain from skipping the conversion."""
    return type(values) is np.ndarray and values.dtype is dtype and values.flags.carray


def real_array(name: str, values: Any) -> Reals:
    if is_ready(values, FLOAT_DTYPE):
        return values
    array = to_numpy(name, values)
    if array.dtype.kind == "O" and array.ndim and array.size:
        for row, item in enumerate(array.reshape(len(array), -1)):
            if not all(hasattr(value, "__float__") for value in item):
                raise RowError(name, row, f"got {item.tolist()!r}, expected numbers")
    if array.dtype.kind not in "fiubO" or (array.dtype.kind == "O" and not array.ndim):
        raise InputError(
            f"{name}: got {type(values).__name__} of {array.dtype}, expected real numbers"
        )
    return contiguous(array, np.float32 if array.dtype == np.float32 else np.float64)


def own_format(boxes: Any) -> Any:
    """The box format that torchvision's `BoundingBoxes` state, or None."""
    name = getattr(getattr(boxes, "format", None), "name", None)
    return name and name.lower()


def box_array(name: str, boxes: Any, box_format: str) -> Reals:
    """An N × 4 float array in that box format. Its values are not checked yet."""
    array = real_array(name, boxes)
    if array.shape == (0,):
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise InputError(f"{name}: got shape {array.shape}, expected (N, 4): four numbers per box")
    if len(array) > MOST_ROWS:
        raise InputError(
            f"{name}: got {len(array):,} boxes, the limit is {MOST_ROWS:,}; "
            "use Evaluator or evaluate_files for more"
        )
    if array is boxes or (stated := own_format(boxes)) in (None, box_format):
        return array
    require_choice(f"{name}.format", stated, BOX_FORMATS)
    return from_corners(_core.corners(array, stated), box_format)


def from_corners(corners: Reals, box_format: str) -> Reals:
    low, high = corners[:, :2], corners[:, 2:]
    if box_format == "xyxy":
        return corners
    return np.hstack([low if box_format == "xywh" else (low + high) / 2, high - low])


def padding(boxes: Reals, labels: Any, *, in_list: bool) -> Flags:
    """The rows that only fill a batch to one length: boxes of -1, or of 0 with a negative class.

    Outside a list of frames, a lone box of -1 is a point like any other, unless its class says so.
    """
    minus_ones: Flags = (boxes == -1).all(axis=1)
    marked = (minus_ones | ~boxes.any(axis=1)) & (False if labels is None else labels < 0)
    return marked | (minus_ones & (in_list or np.count_nonzero(minus_ones) > 1))


def check_boxes(name: str, boxes: Reals, box_format: str, *, remedy: str = "") -> None:
    """Raises for the first box that is not finite or is inside out."""
    require_choice("box_format", box_format, BOX_FORMATS)
    if _core.box_statistics(boxes, box_format)[0]:
        return
    row = int(_core.invalid_boxes(boxes, box_format).argmax())
    box = boxes[row].tolist()
    if not np.isfinite(box).all():
        expected = "finite numbers"
    elif box_format == "xyxy" and (box[2] < box[0] or box[3] < box[1]):
        expected = (
            "x_min <= x_max and y_min <= y_max; if these are widths and heights, "
            "set box_format='xywh' or box_format='cxcywh'"
        )
    elif box_format != "xyxy" and min(box[2:]) < 0:
        expected = f"a width and height of zero or more in the box format {box_format!r}"
    else:
        expected = f"coordinates within ±{_core.LARGEST_COORDINATE:g}"
    raise RowError(name, row, f"got box {box}, expected {expected}{remedy}")


def check_length(name: str, column: Array, rows: int) -> None:
    if column.shape != (rows,):
        raise InputError(f"{name}: got shape {column.shape}, expected ({rows},): one value per box")


def real_column(name: str, values: Any, rows: int) -> Reals:
    """One finite float per row."""
    column = real_array(name, values)
    check_length(name, column, rows)
    if not _core.all_finite(column):
        row = int(np.isfinite(column).argmin())
        raise RowError(name, row, f"got {name} {column[row]}, expected a finite number")
    return column


def flag_column(name: str, values: Any, rows: int) -> Flags:
    """One true or false per row. It may be given as 1 or 0."""
    column = to_numpy(name, values)
    check_length(name, column, rows)
    if column.dtype != np.bool_ and (wrong := (column != 0) & (column != 1)).any():
        row = int(wrong.argmax())
        raise RowError(name, row, f"got {name} {column.item(row)!r}, expected true, false, 1 or 0")
    return contiguous(column, np.bool_)


def group_of(sizes: Array, order: Indices | None = None) -> Indices:
    """Each row's group, given the size of each group and the rows in group order."""
    groups = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    if order is not None:
        groups[order] = groups.copy()
    return groups


def sum_by(group: Array, groups: int, values: Array) -> Array:
    """The exact sum of each group's integers."""
    sums = np.zeros(groups, np.int64)
    np.add.at(sums, group, values.astype(np.int64, copy=False))
    return sums
