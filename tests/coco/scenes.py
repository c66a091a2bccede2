"""Seeded data, and comparisons with pycocotools."""

import json
from types import SimpleNamespace

import numpy as np
import pycocotools.coco
import pycocotools.cocoeval
import pycocotools.mask

import boxeval.coco

OURS = boxeval.coco
THEIRS = SimpleNamespace(COCO=pycocotools.coco.COCO, COCOeval=pycocotools.cocoeval.COCOeval)


def scene(seed, images=12, classes=3, most=7):
    """An annotation file's dict and results. Coarse grids make IoUs, scores and sizes tie."""
    rng = np.random.default_rng(seed)
    image_ids = rng.choice(500, images, replace=False).tolist()
    labels = rng.choice(40, classes, replace=False).tolist()
    unit = rng.choice([16.0, 16.0, 9.37])

    def box():
        return (unit * np.r_[rng.integers(0, 4, 2), rng.integers(0, 9, 2)]).tolist()

    def result(image, label, bbox):
        score = rng.integers(1, 6).item() / 5 if rng.random() < 0.7 else rng.random()
        return {"image_id": image, "category_id": label, "bbox": bbox, "score": score}

    annotations, results = [], [result(image_ids[0], labels[0], box())]
    for image in image_ids:
        for _ in range(rng.integers(0, most)):
            bbox, label = box(), rng.choice(labels).item()
            annotations.append(
                {
                    "id": 7 * len(annotations) + 3,
                    "image_id": image,
                    "category_id": label,
                    "bbox": bbox,
                    "area": bbox[2] * bbox[3] * rng.choice([1, 1, 0.6]).item(),
                    "iscrowd": int(rng.random() < 0.15),
                }
            )
            for _ in range(rng.integers(0, 4)):
                near = np.abs(bbox + rng.choice([0, 0, 0, 4, -unit], 4)).tolist()
                results.append(result(image, label, near))
        if rng.random() < 0.6:
            results += [result(image, rng.choice(labels).item(), box()) for _ in range(most)]
    rng.shuffle(annotations)
    rng.shuffle(results)
    dataset = {
        "info": {"seed": seed},
        "images": [{"id": image, "width": 200, "height": 200} for image in image_ids],
        "annotations": annotations,
        "categories": [
            {"id": label, "name": f"class {label}", "supercategory": f"group {label % 2}"}
            for label in labels
        ],
    }
    return dataset, results


def scene_of(iou_type, *given):
    """Annotations with outlines and keypoints, and results with only that which is evaluated."""
    dataset, results = given or scene(31)
    along = np.linspace(0, 1, 17)
    for record in dataset["annotations"] + results:
        x, y, width, height = record["bbox"]
        record["segmentation"] = [[x, y, x + width, y, x, y + height]]
        points = np.column_stack([x + along * width, y + along * height, np.full(17, 2)])
        record["keypoints"], record["num_keypoints"] = points.ravel().tolist(), 17 * (x > 0)
    for result in results:
        result["segmentation"] = pycocotools.mask.frPyObjects(result["segmentation"], 200, 200)[0]
    keys = "image_id", "category_id", "score", {"segm": "segmentation"}.get(iou_type, iou_type)
    return dataset, [{key: result[key] for key in keys} for result in results]


def save(folder, dataset, results):
    paths = folder / "annotations.json", folder / "results.json"
    for path, content in zip(paths, (dataset, results), strict=True):
        path.write_text(json.dumps(content))
    return tuple(map(str, paths))


def assert_same(ours, theirs):
    """Equal through dicts and lists, and for arrays, in dtype, shape and every bit."""
    if isinstance(theirs, dict):
        assert isinstance(ours, dict)
        assert list(ours) == list(theirs)
        for key, value in theirs.items():
            assert_same(ours[key], value)
    elif isinstance(theirs, np.ndarray):
        assert ours.shape == theirs.shape
        assert ours.dtype == theirs.dtype or not theirs.size
        assert ours.tobytes() == theirs.tobytes()
    elif isinstance(theirs, list):
        assert isinstance(ours, list)
        for mine, other in zip(ours, theirs, strict=True):
            assert_same(mine, other)
    else:
        assert ours == theirs


def assert_same_figures(ours, theirs):
    assert_same(ours.stats, theirs.stats)
    assert list(ours.eval) == list(theirs.eval)
    for key in ("counts", "precision", "recall", "scores"):
        assert_same(ours.eval[key], theirs.eval[key])


def agree(pattern):
    """Runs pattern(library) on both libraries, compares the evaluators and gives ours."""
    ours, theirs = pattern(OURS), pattern(THEIRS)
    assert_same_figures(ours, theirs)
    return ours
