import numpy as np
from numpy.typing import NDArray

from boxeval._core import Frames, Ranking
from boxeval.data.arrays import Array, Flags, Floats, Indices, Integers, Reals
from boxeval.data.boxes import Side
from boxeval.regions.region import Anchors

def project(anchors: Anchors, /) -> Floats: ...
def contains(anchors: Anchors, polygon: Floats, margin: float, /) -> Flags: ...

# Each annotation's cause, each prediction's, and the annotation that each prediction mistook.
def find_causes(
    frames: Frames,
    annotations: Side,
    predictions: Side,
    matched_annotation: Indices,
    filtered_by: NDArray[np.uint8] | None,
    missed: Flags,
    min_iou: float,
    poor_iou: float,
    threads: int,
    /,
) -> tuple[NDArray[np.uint8], NDArray[np.uint8], Indices]: ...

# Both results are 2 × predictions: in the prediction's own class, and in the others.
def find_nearest(
    frames: Frames,
    annotations: Side,
    predictions: Side,
    min_iou: float,
    only_earlier: bool,
    threads: int,
    /,
) -> tuple[Indices, Floats]: ...

# `flags` are bits or steps. `grid` is the number of steps in recall, whether they end trapezoids,
# and whether precision is its envelope. The result's axes are class, setting and resample.
def resample_ap(
    ranking: Ranking,
    score: Reals,
    flags: Array,
    settings: int,
    rank: Indices | None,
    cap: int,
    group_of: Indices,
    classes: Integers,
    annotations: NDArray[np.float32],
    draws: NDArray[np.float32],
    grid: tuple[int, bool, bool],
    threads: int,
    /,
) -> NDArray[np.float32]: ...
