"""Other evaluators, each given its input in the form that it is fastest with."""

import itertools

import numpy as np
import scipy.optimize
from cython_bbox import bbox_overlaps

_KEYS = {"boxes": "boxes", "label": "labels", "score": "scores", "crowd": "iscrowd"}


def per_image(annotations, predictions):
    """Both sides as lists of dicts, one an image. The rows must be in frame order."""
    frames = np.arange(1, max(annotations["frame"].max(), predictions["frame"].max()) + 2)

    def split(side):
        columns = {key: side[name] for name, key in _KEYS.items() if name in side}
        if "iscrowd" in columns and not columns["iscrowd"].any():
            del columns["iscrowd"]
        starts = np.searchsorted(side["frame"], frames).tolist()
        return [
            {key: column[a:b] for key, column in columns.items()}
            for a, b in itertools.pairwise(starts)
        ]

    return split(annotations), split(predictions)


def batches(truths, guesses, size):
    return [(truths[i : i + size], guesses[i : i + size]) for i in range(0, len(truths), size)]


def detection_metrics(batched, **options):
    """ultrafast-pycocotools' counts at IoU 0.5, which are greedy."""
    from ultrafast_pycocotools.metrics import DetectionMetrics

    metric = DetectionMetrics(iou_thrs=0.5, batch_results=False, **options)
    for truths, guesses in batched:
        metric.update(guesses, truths)
    return int(np.sum(metric.compute()["micro"]["tp"]))


def scipy_match(annotations, predictions):
    """The usual recipe. cython_bbox adds a pixel to each side, so its counts differ a little."""
    ious = bbox_overlaps(annotations, predictions)
    rows, columns = scipy.optimize.linear_sum_assignment(ious, maximize=True)
    kept = ious[rows, columns] >= 0.5
    return rows[kept], columns[kept]


def scipy_loop(truths, guesses):
    return sum(
        len(scipy_match(a["boxes"], p["boxes"])[0]) for a, p in zip(truths, guesses, strict=True)
    )


# For each, the imports and a script from the paths A and P to the 12 stats.
_COCO_SCRIPT = """
truth = COCO(A)
evaluator = COCOeval(truth, truth.{load}(P), "bbox")
evaluator.evaluate(); evaluator.accumulate(); evaluator.summarize()
result = list(map(float, evaluator.stats))
"""
FILES_TO_STATS = {
    "boxeval": (
        "from boxeval import mean_average_precision, read",
        "result = mean_average_precision(read(A), read(P)).stats.tolist()",
    ),
    "ultrafast-pycocotools": (
        "from ultrafast_pycocotools import COCO, COCOeval",
        _COCO_SCRIPT.format(load="loadRes"),
    ),
    "hotcoco": ("from hotcoco import COCO, COCOeval", _COCO_SCRIPT.format(load="load_res")),
    "vernier": (
        "import os; from pathlib import Path; from vernier.instance import Evaluator",
        "sides, threads = (Path(A).read_bytes(), Path(P).read_bytes()), os.sched_getaffinity(0)\n"
        "result = list(Evaluator().evaluate(*sides, num_threads=len(threads)).stats)",
    ),
}
