"""Fast, exact evaluation of object detectors on images and video."""

from importlib import import_module
from typing import TYPE_CHECKING

from boxeval.boxes import Boxes
from boxeval.errors import InputError

if TYPE_CHECKING:
    from boxeval.analysis.alarms import false_alarms as false_alarms
    from boxeval.analysis.causes import error_causes as error_causes
    from boxeval.analysis.comparison import compare as compare, disagreements as disagreements
    from boxeval.analysis.confusion import confusion_matrix as confusion_matrix
    from boxeval.analysis.ious import iou_distribution as iou_distribution
    from boxeval.analysis.results import show as show
    from boxeval.analysis.slicing import slices as slices
    from boxeval.analysis.uncertainty import intervals as intervals, paired_difference as paired_difference
    from boxeval.analysis.video import miss_runs as miss_runs, timeline as timeline, worst_frames as worst_frames
    from boxeval.formats import read as read
    from boxeval.geometry import (
        box_area as box_area,
        box_iou as box_iou,
        intersection_area as intersection_area,
        linear_sum_assignment as linear_sum_assignment,
        pairwise_iou as pairwise_iou,
        union_area as union_area,
    )
    from boxeval.matching import Match as Match, match as match
    from boxeval.evaluation import Evaluation as Evaluation, evaluate as evaluate
    from boxeval.curves import (
        Curve as Curve,
        average_precision as average_precision,
        pr_curve as pr_curve,
    )
    from boxeval.mean_ap import (
        MeanAveragePrecision as MeanAveragePrecision,
        mean_average_precision as mean_average_precision,
    )
    from boxeval.protocols import Protocol as Protocol
    from boxeval.regions import Region as Region
    from boxeval.verification import Verification as Verification, verify as verify

# Loaded on first use, so that a program pays only for the parts that it calls.
_LAZY = {
    "false_alarms": "analysis.alarms",
    "error_causes": "analysis.causes",
    "compare": "analysis.comparison",
    "disagreements": "analysis.comparison",
    "confusion_matrix": "analysis.confusion",
    "iou_distribution": "analysis.ious",
    "show": "analysis.results",
    "slices": "analysis.slicing",
    "intervals": "analysis.uncertainty",
    "paired_difference": "analysis.uncertainty",
    "miss_runs": "analysis.video",
    "timeline": "analysis.video",
    "worst_frames": "analysis.video",
    "Curve": "curves",
    "average_precision": "curves",
    "pr_curve": "curves",
    "Evaluation": "evaluation",
    "evaluate": "evaluation",
    "read": "formats",
    "box_area": "geometry",
    "box_iou": "geometry",
    "intersection_area": "geometry",
    "linear_sum_assignment": "geometry",
    "pairwise_iou": "geometry",
    "union_area": "geometry",
    "Match": "matching",
    "match": "matching",
    "MeanAveragePrecision": "mean_ap",
    "mean_average_precision": "mean_ap",
    "Protocol": "protocols",
    "Region": "regions",
    "Evaluator": "streaming.accumulators",
    "MapEvaluator": "streaming.accumulators",
    "ShardError": "streaming.files",
    "evaluate_files": "streaming.files",
    "Verification": "verification",
    "verify": "verification",
}

__all__ = ["Boxes", "InputError"]
__all__ += list(_LAZY)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module 'boxeval' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"boxeval.{_LAZY[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LAZY})
