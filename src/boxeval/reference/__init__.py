"""boxeval again in plain loops, written to be read. It shares no logic with the core.

`backend="python"` runs this code. `backend="scipy"` runs the same rules, with NumPy for the IoU
matrix and SciPy for the assignment.
"""

from boxeval.reference.assignment import best_assignment
from boxeval.reference.backends import PYTHON, Backend, backend_named
from boxeval.reference.geometry import Box, ioa, iou, to_boxes
from boxeval.reference.grouping import group_boxes
from boxeval.reference.rules import Judgement, Pair, judge_boxes, match_boxes

__all__ = [
    "PYTHON",
    "Backend",
    "Box",
    "Judgement",
    "Pair",
    "backend_named",
    "best_assignment",
    "group_boxes",
    "ioa",
    "iou",
    "judge_boxes",
    "match_boxes",
    "to_boxes",
]
