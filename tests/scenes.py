"""Seeded random inputs, and oracles that share nothing with the library."""

import contextlib
import copy
import io
import itertools
import json

import numpy as np

from boxeval import Boxes

RULES = ("hungarian", "gated", "greedy")
BACKENDS = ("native", "scipy", "python")

# The two-by-two frame on which the rules part ways. Its IoUs are [[0.8, 0.6], [0.5, 1/7]].
ANNOTATIONS = [[2, 1, 6, 4], [4, 1, 8, 4]]
PREDICTIONS = [[2, 1, 7, 4], [1, 1, 5, 4]]
SCORES = [0.95, 0.85]


def counts(result):
    return result.tp, result.fp, result.fn


def grid_boxes(rng, count, span=6):
    """Small integers, so ties, duplicates and boxes without area are common."""
    corner = rng.integers(-2, span, (count, 2))
    return np.hstack([corner, corner + rng.integers(0, 5, (count, 2))]).astype(float)


def real_boxes(rng, count, span=30):
    corner = rng.random((count, 2)) * span
    return np.hstack([corner, corner + rng.uniform(8, 20, (count, 2))])


def scene(
    seed,
    *,
    make=real_boxes,
    frames=30,
    sizes=(120, 160),
    labels=3,
    sequences=2,
    flags=True,
    digits=1,
):
    """Shuffled annotations and predictions, as keywords for Boxes."""
    rng = np.random.default_rng(seed)
    a, p = (
        {
            "boxes": make(rng, size),
            "frame": rng.integers(frames, size=size),
            "sequence": rng.integers(sequences, size=size),
            "label": rng.integers(labels, size=size),
        }
        for size in sizes
    )
    if sizes[0]:
        copies = rng.random(sizes[1]) < 0.6
        source = rng.integers(sizes[0], size=copies.sum())
        for name in a:
            p[name][copies] = a[name][source]
        shift = (
            rng.integers(-1, 2, (copies.sum(), 2))
            if make is grid_boxes
            else rng.normal(0, 2, (copies.sum(), 2))
        )
        p["boxes"][copies] += np.tile(shift, 2)
    p["score"] = rng.random(sizes[1]).round(digits)
    if flags:
        a["crowd"], a["ignore"] = rng.random((2, sizes[0])) < 0.08
    return a, p


def scene_boxes(seed, **options):
    a, p = scene(seed, **options)
    return Boxes(**a), Boxes(**p)


def iou_matrix(a, p):
    a, p = np.asarray(a, float).reshape(-1, 1, 4), np.asarray(p, float).reshape(1, -1, 4)
    shared = (
        (np.minimum(a[..., 2:], p[..., 2:]) - np.maximum(a[..., :2], p[..., :2])).clip(0).prod(-1)
    )
    union = ((a[..., 2:] - a[..., :2]).prod(-1) + (p[..., 2:] - p[..., :2]).prod(-1)) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)


def best_assignments(weights):
    """By brute force: every one-to-one assignment within 1e-9 of the best total."""
    rows, columns = weights.shape
    if rows > columns:
        return [[(r, c) for c, r in pairs] for pairs in best_assignments(weights.T)]
    choices = [list(enumerate(chosen)) for chosen in itertools.permutations(range(columns), rows)]
    totals = np.array([sum(weights[pair] for pair in pairs) for pairs in choices])
    return [
        pairs for pairs, total in zip(choices, totals, strict=True) if total >= totals.max() - 1e-9
    ]


def coco_dataset(seed, *, images=12, classes=4, most=8):
    """Annotations and results full of edge cases: crowds, tied scores, IoUs exactly on a
    threshold, areas on a range's edge, and empty images."""
    rng = np.random.default_rng(seed)
    image_ids = rng.permutation(10 * images)[:images].tolist()
    annotations, results = [], []

    def box():
        size = rng.choice([0, 8, 20, 32, 32, 40, 96, 96, 120], 2)
        fraction = rng.random(4).round(2) if rng.random() < 0.4 else 0
        return (np.r_[rng.integers(0, 4, 2) * 8, size] + fraction).tolist()

    for image in image_ids:
        for _ in range(rng.integers(most)):
            bbox, label = box(), int(rng.integers(1, classes + 1))
            area = float(rng.choice([bbox[2] * bbox[3], bbox[2] * bbox[3], 1024, 9216]))
            record = {"image_id": image, "category_id": label, "bbox": bbox}
            annotations.append(
                record
                | {"id": len(annotations) + 1, "area": area, "iscrowd": int(rng.random() < 0.15)}
            )
            for _ in range(rng.integers(4)):
                narrower = [*bbox[:2], bbox[2] * int(rng.integers(8, 21)) / 20, bbox[3]]
                results.append(record | {"bbox": narrower})
        for _ in range(rng.integers(2 * most) * (rng.random() < 0.8)):
            results.append(
                {"image_id": image, "category_id": int(rng.integers(1, classes + 2)), "bbox": box()}
            )
    results = [
        results[i] | {"score": round(rng.random(), 1)} for i in rng.permutation(len(results))
    ]
    dataset = {
        "info": {},
        "images": [{"id": image, "width": 200, "height": 200} for image in image_ids],
        "categories": [{"id": label, "name": f"c{label}"} for label in range(1, classes + 2)],
        "annotations": annotations,
    }
    return dataset, results


def write_json(folder, dataset, results):
    paths = folder / "annotations.json", folder / "results.json"
    for path, content in zip(paths, (dataset, results), strict=True):
        path.write_text(json.dumps(content))
    return paths


def pycocotools_eval(dataset, results, **params):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = copy.deepcopy(dataset)
        truth.createIndex()
        evaluator = COCOeval(truth, truth.loadRes(copy.deepcopy(results)), "bbox")
        vars(evaluator.params).update(params)
        evaluator.evaluate()
        evaluator.accumulate()
        evaluator.summarize()
    return evaluator


def image_sizes(boxes):
    return np.asarray(boxes._ids("frame").details["sizes"])


def listed(boxes, column):
    """The ids that the source lists."""
    return boxes._ids(column).tolist(boxes._ids(column).listed)
