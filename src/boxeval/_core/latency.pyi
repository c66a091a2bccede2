import numpy as np
from numpy.typing import NDArray

from boxeval.data.arrays import Floats, Indices, Integers

# `latency` is one number or one per frame, and `fps` one per sequence.
# `workers` of 0 means any number.
def shown_frames(
    sequence_starts: Integers,
    latency: Floats,
    is_per_frame: bool,
    fps: Floats,
    workers: int,
    threads: int,
    /,
) -> Indices: ...

# Run k starts at row `source[k]`, and fills the rows from `target[k]` to `target[k + 1]`.
def copy_runs(
    rows: NDArray[np.uint8], row_size: int, source: Integers, target: Integers, threads: int, /
) -> NDArray[np.uint8]: ...
