"""A second implementation in plain loops, written to be read. It shares no logic with the core.

`backend="python"` runs this code. `backend="scipy"` runs the same rules, with NumPy for the IoU
matrix and SciPy for the assignment.
"""

from boxeval.reference.assignment import best_assignment
from boxeval.reference.geometry import Box, ioa, iou, to_boxes
from boxeval.reference.rules import count_boxes, match_boxes

__all__ = ["Box", "best_assignment", "count_boxes", "ioa", "iou", "match_boxes", "to_boxes"]
