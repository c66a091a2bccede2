from typing import Any

from boxeval._core import Frames
from boxeval.data.arrays import Floats, Integers
from boxeval.data.boxes import Side

# Returns None and the tables of videos, tracks and runs that cpp/tracking/tracking.hpp describes.
# If an id is twice in a frame, it returns only that side and the two rows.
def evaluate(
    frames: Frames,
    annotations: Side,
    predictions: Side,
    annotation_ids: Integers,
    prediction_ids: Integers,
    min_iou: float,
    alphas: Floats,
    threads: int,
    /,
) -> tuple[Any, ...]: ...
