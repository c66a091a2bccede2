from . import coco as coco, formats as formats, reference as reference
from .analysis.alarms import false_alarms as false_alarms
from .analysis.causes import error_causes as error_causes
from .analysis.checking import Check as Check, check as check
from .analysis.comparison import (
    compare as compare,
    compare_files as compare_files,
    disagreements as disagreements,
)
from .analysis.confusion import confusion_matrix as confusion_matrix
from .analysis.costs import ErrorCosts as ErrorCosts, error_costs as error_costs
from .analysis.ious import iou_distribution as iou_distribution
from .analysis.labels import label_issues as label_issues
from .analysis.results import show as show
from .analysis.slicing import slices as slices
from .analysis.thresholds import Thresholds as Thresholds, best_thresholds as best_thresholds
from .analysis.uncertainty import intervals as intervals, paired_difference as paired_difference
from .analysis.verification import (
    Mismatch as Mismatch,
    Verification as Verification,
    verify as verify,
)
from .analysis.video import (
    miss_runs as miss_runs,
    timeline as timeline,
    worst_frames as worst_frames,
)
from .data.boxes import Boxes as Boxes
from .errors import InputError as InputError, ShardError as ShardError
from .formats import ReadOptions as ReadOptions, read as read
from .geometry import (
    box_area as box_area,
    box_iou as box_iou,
    intersection_area as intersection_area,
    linear_sum_assignment as linear_sum_assignment,
    pairwise_iou as pairwise_iou,
    union_area as union_area,
)
from .matching import Match as Match, match as match
from .metrics.calibration import Calibration as Calibration, calibration as calibration
from .metrics.corloc import CorLoc as CorLoc, corloc as corloc
from .metrics.curves import (
    Curve as Curve,
    OperatingPoint as OperatingPoint,
    pr_curve as pr_curve,
)
from .metrics.delay import delay as delay
from .metrics.detection import Evaluation as Evaluation, evaluate as evaluate
from .metrics.interpolation import average_precision as average_precision
from .metrics.mean_ap import (
    MeanAveragePrecision as MeanAveragePrecision,
    mean_average_precision as mean_average_precision,
)
from .metrics.miss_rate import MissRate as MissRate, miss_rate as miss_rate
from .metrics.protocols.base import Protocol as Protocol
from .metrics.tracking.metric import evaluate_tracks as evaluate_tracks
from .metrics.tracking.result import Tracking as Tracking
from .regions import Region as Region
from .streaming.evaluators import (
    CorLocEvaluator as CorLocEvaluator,
    Evaluator as Evaluator,
    MapEvaluator as MapEvaluator,
    MissRateEvaluator as MissRateEvaluator,
    TrackEvaluator as TrackEvaluator,
)
from .streaming.files import evaluate_files as evaluate_files

__version__: str
