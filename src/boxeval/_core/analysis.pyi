import numpy as np
from numpy.typing import NDArray

from boxeval._core import Frames
from boxeval.data.arrays import Flags, Floats, Positions, Reals
from boxeval.pairing.pairs import Side
from boxeval.regions.region import Anchors

def project(anchors: Anchors, /) -> Floats: ...
def contains(anchors: Anchors, polygon: Floats, margin: float, /) -> Flags: ...

# Each annotation's cause, each prediction's, and the annotation that each prediction mistook.
def find_causes(
    frames: Frames,
    annotations: Side,
    predictions: Side,
    matched_annotation: Positions,
    missed: Flags,
    min_iou: float,
    poor_iou: float,
    threads: int,
    /,
) -> tuple[NDArray[np.uint8], NDArray[np.uint8], Positions]: ...

# Each side is the class and the unit of its rows.
def resample_mean_ap(
    annotations: tuple[Positions, Positions],
    predictions: tuple[Positions, Positions],
    score: Reals,
    steps: NDArray[np.int16],
    levels: Floats,
    level_starts: Positions,
    draws: NDArray[np.float32],
    threads: int,
    /,
) -> Floats: ...
