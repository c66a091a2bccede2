from boxeval._core import Frames
from boxeval.data.arrays import Indices, Integers
from boxeval.data.boxes import Side

def clearly_fits(
    frames: Frames, annotations: Side, predictions: Side, are_numbered: bool, is_all: bool, /
) -> bool: ...

# Returns the sequences, and N × 2 × 4: each side's first frame, last frame, frames and step.
def find_spans(frames: Frames, /) -> tuple[Integers, Integers]: ...

# Returns the indices of the drawn frames, and the priorities of their two sides in turn.
def draw_frames(
    sequence: Integers | None, frame: Integers, limit: int, /
) -> tuple[Indices, Integers]: ...
