from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from boxeval.data.arrays import Flags, Floats, Indices, Integers, Reals
from boxeval.data.boxes import Side

from . import (
    analysis as analysis,
    batches as batches,
    checks as checks,
    coco_json as coco_json,
    dropin as dropin,
    latency as latency,
    readers as readers,
    tracking as tracking,
)

_Match = TypeVar("_Match")

LARGEST_COORDINATE: float

def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def select_instruction_set(name: str, /) -> None: ...
def available_threads() -> int: ...
def limit_threads(threads: int, /) -> int: ...

# Columns. Here and below, `threads` of 0 means all that are available.
def box_statistics(boxes: Reals, box_format: str, /) -> tuple[bool, float, int, bool, int]: ...
def invalid_boxes(boxes: Reals, box_format: str, /) -> Flags: ...
def corners(boxes: Reals, box_format: str, /) -> Floats: ...
def areas(boxes: Reals, box_format: str, /) -> Floats: ...
def all_finite(values: Reals, /) -> bool: ...
def unique(values: Integers, threads: int, /) -> Integers: ...
def positions(values: Integers, among: Integers, threads: int, /) -> Indices: ...
def plain_array(values: list[Any] | tuple[Any, ...], /) -> NDArray[Any] | None: ...
def factorize(objects: list[Any], codes: dict[Any, int], /) -> Integers: ...
def factorize_strings(strings: list[Any], /) -> tuple[Integers, list[str]] | None: ...
def factorize_records(
    data: NDArray[np.uint8], record_size: int, /
) -> tuple[Integers, Integers]: ...

# One frame. None means that the arguments need converting, or are at fault.
def pairwise_iou(
    annotations: Any, predictions: Any, box_format: Any, metric: Any, zero_division: Any, /
) -> Floats | None: ...
def linear_sum_assignment(costs: Any, maximize: Any, /) -> tuple[Integers, Integers] | None: ...
def match(
    result: type[_Match],
    annotations: Any,
    predictions: Any,
    scores: Any,
    rule: Any,
    min_iou: Any,
    box_format: Any,
    backend: Any,
    /,
) -> _Match | None: ...

# Whole data sets.
FALSE_POSITIVE: int
IGNORED: int
FILTERED: int
IOU_FRACTION_BITS: int

class Frames:
    shared: int
    sequence: Integers
    frame: Integers
    annotation_starts: Indices
    annotation_order: Indices
    prediction_starts: Indices
    prediction_order: Indices
    def __len__(self) -> int: ...

def pair_frames(
    annotation_sequence: Integers | None,
    annotation_frame: Integers | None,
    annotations: int,
    prediction_sequence: Integers | None,
    prediction_frame: Integers | None,
    predictions: int,
    threads: int,
    /,
) -> Frames: ...
def match_frames(
    frames: Frames,
    annotations: Side,
    predictions: Side,
    rule: str,
    min_iou: float,
    with_steps: bool,
    threads: int,
    /,
) -> tuple[Indices, int, int, int, int, NDArray[np.int16] | None]: ...
def matched_ious(
    annotations: Side, predictions: Side, matched_annotation: Indices, threads: int, /
) -> Floats: ...
def count_groups(
    matched_annotation: Indices,
    of_prediction: Indices,
    flagged: Flags,
    of_annotation: Indices,
    groups: int,
    threads: int,
    /,
) -> tuple[Integers, Integers, Integers]: ...
def find_steps(
    frames: Frames, annotations: Side, predictions: Side, rule: str, min_iou: float, threads: int, /
) -> NDArray[np.int16]: ...
def add_up_steps(
    score: Reals,
    steps: NDArray[np.int16],
    class_of: Indices | None,
    classes: int,
    threads: int,
    /,
) -> tuple[Floats, Integers, Integers, Indices]: ...

# The protocols of mAP.
class GreedyRules:
    def __init__(
        self,
        min_iou: Floats,
        smallest: Floats,
        largest: Floats,
        variant: tuple[bool, bool, bool, float],
        /,
    ) -> None: ...

class Ranking:
    rows: Indices
    starts: Indices

def rank_in_frames(
    frames: Frames, annotations: Side, predictions: Side, threads: int, /
) -> Indices: ...
def find_repeats(
    frames: Frames, annotations: Side, predictions: Side, threads: int, /
) -> Flags: ...
def match_greedily(
    frames: Frames,
    annotations: Side,
    predictions: Side,
    rules: GreedyRules,
    threads: int,
    /,
) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]: ...
def rank_by_class(
    score: Reals, class_of: Indices, classes: int, tie_order: Indices | None, threads: int, /
) -> Ranking: ...
def count_annotations(
    counts: NDArray[np.uint64], class_of: Indices, classes: int, settings: int, /
) -> Integers: ...
def mean_ratios_at(
    ranking: Ranking,
    flags: NDArray[np.uint64],
    score: Reals,
    classes: Integers,
    annotations: Integers,
    scores: Floats,
    threads: int,
    /,
) -> Floats: ...
def sample_precision(
    ranking: Ranking,
    flags: NDArray[np.uint64],
    score: Reals | None,
    rank: Indices | None,
    classes: Integers,
    annotations: Integers,
    settings: int,
    caps: Integers,
    sampled_caps: Integers,
    recalls: Floats,
    guard: float,
    threads: int,
    /,
) -> tuple[Integers, Floats, Floats]: ...
