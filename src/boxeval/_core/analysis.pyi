import numpy as np
from numpy.typing import NDArray

from boxeval._core import Frames
from boxeval.data.arrays import Flags, Floats, Indices, Reals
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
    missed: Flags,
    min_iou: float,
    poor_iou: float,
    threads: int,
    /,
) -> tuple[NDArray[np.uint8], NDArray[np.uint8], Indices]: ...

# Each side is the class and the unit of its rows.
def resample_mean_ap(
    annotations: tuple[Indices, Indices],
    predictions: tuple[Indices, Indices],
    score: Reals,
    steps: NDArray[np.int16],
    levels: Floats,
    level_starts: Indices,
    draws: NDArray[np.float32],
    threads: int,
    /,
) -> Floats: ...
