from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from boxeval.data.arrays import Flags, Floats, Indices, Integers

_T = TypeVar("_T")

# Returns image ids, category ids, ids, boxes, areas, scores, crowd and ignore flags, and the rows
# of the results that cannot be rebuilt from those. What a role has no use for is empty.
def read_records(
    records: list[Any], role: Literal["annotations", "predictions", "results"], /
) -> tuple[list[Any], list[Any], list[Any], Floats, Floats, Floats, Flags, Flags, list[int]]: ...

# With a memo, `copy.deepcopy`. With None, only dicts, lists and arrays are copied.
def copy_nested(original: _T, memo: dict[int, Any] | None, /) -> _T: ...
def cell_ious(predictions: Floats, annotations: Floats, crowd: Flags, /) -> Floats: ...

# Returns the order of the annotations, then dtMatches, gtMatches, gtIgnore and dtIgnore.
def match_cell(
    ious: Floats | None,
    thresholds: Floats,
    smallest: float,
    largest: float,
    annotation_ids: list[Any],
    annotation_areas: Sequence[float],
    ignore: Sequence[bool],
    crowd: Sequence[bool],
    prediction_ids: list[Any],
    prediction_areas: Sequence[float],
    /,
) -> tuple[list[int], Floats, Floats, Integers, Flags]: ...

# Unbuilt entries are hidden from the garbage collector until they are given to `track`.
def unbuilt_entry(unbuilt_type: type[_T], store: tuple[Any, ...], index: int, /) -> _T: ...
def track(entry: dict[str, Any], /) -> None: ...
def insert_entries(
    entries: list[Any], slots: Integers, unbuilt_type: type, store: tuple[Any, ...], /
) -> None: ...

# Returns each prediction's score, class, rank and match flags, and each class's number of
# annotations.
def pack_entries(
    entries: list[Any],
    class_starts: Integers,
    images: Integers,
    thresholds: int,
    first_threshold: int,
    unbuilt_type: type,
    /,
) -> tuple[Floats, Indices, Indices, NDArray[np.uint64], Integers]: ...
