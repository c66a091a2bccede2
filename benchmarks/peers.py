"""Other evaluators, each given its input in the form that it is fastest with."""

import contextlib
import io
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


def coco_dataset(annotations, predictions):
    """COCO's dict of annotations, and its array of results."""

    def sized(side):
        boxes = side["boxes"].astype(float)
        return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])

    crowd = annotations.get("crowd", np.zeros(len(annotations["frame"]), bool))
    columns = annotations["frame"], annotations["label"], sized(annotations), crowd.astype(int)
    records = zip(*(column.tolist() for column in columns), strict=True)
    frames, labels = (
        int(max(annotations[key].max(), predictions[key].max())) for key in ("frame", "label")
    )
    dataset = {
        "info": {},
        "images": [{"id": key, "width": 0, "height": 0} for key in range(1, frames + 1)],
        "categories": [{"id": key, "name": str(key)} for key in range(1, labels + 1)],
        "annotations": [
            {
                "id": key,
                "image_id": frame,
                "category_id": label,
                "bbox": box,
                "area": box[2] * box[3],
                "iscrowd": flag,
            }
            for key, (frame, label, box, flag) in enumerate(records, 1)
        ],
    }
    rows = np.column_stack(
        [predictions["frame"], sized(predictions), predictions["score"], predictions["label"]]
    )

    return dataset, rows


def coco_in_memory(annotations, predictions):
    """For each peer, a function from an annotation set that it has loaded already to mAP."""
    import hotcoco
    import ultrafast_pycocotools

    dataset, rows = coco_dataset(annotations, predictions)

    def runner(library):
        with contextlib.redirect_stdout(io.StringIO()):
            truth = library.COCO(dataset)

        def run():
            with contextlib.redirect_stdout(io.StringIO()):
                evaluator = library.COCOeval(truth, truth.loadRes(rows), "bbox")
                evaluator.evaluate()
                evaluator.accumulate()
                evaluator.summarize()
            return evaluator.stats[0]

        return run

    return {"ultrafast-pycocotools": runner(ultrafast_pycocotools), "hotcoco": runner(hotcoco)}
