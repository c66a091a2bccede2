"""How training code calls pycocotools. A pattern takes a library and gives its evaluator."""

import copy
import pickle
from collections import defaultdict

import numpy as np


def configure(evaluator, **settings):
    for name, value in settings.items():
        setattr(evaluator.params, name, copy.deepcopy(value))
    return evaluator


def finish(evaluator):
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator


def run(evaluator, **settings):
    configure(evaluator, **settings).evaluate()
    return finish(evaluator)


def indexed(library, dataset):
    coco = library.COCO()
    coco.dataset = copy.deepcopy(dataset)
    coco.createIndex()
    return coco


def plain(library, annotations, results, **settings):
    truth = library.COCO(annotations)
    return run(library.COCOeval(truth, truth.loadRes(results), "bbox"), **settings)


def in_batches(image_ids, results, size):
    """Pairs of image ids and their results."""
    by_image = defaultdict(list)
    for result in results:
        by_image[result["image_id"]].append(result)
    groups = (image_ids[first : first + size] for first in range(0, len(image_ids), size))
    return [(ids, [result for image in ids for result in by_image[image]]) for ids in groups]


def by_evaluate(evaluator):
    evaluator.evaluate()
    return evaluator.evalImgs


def step_by_step(evaluator):
    """DETR does the work of `evaluate` itself."""
    params = evaluator.params
    params.imgIds, params.catIds = list(np.unique(params.imgIds)), list(np.unique(params.catIds))
    evaluator._prepare()
    overlaps = evaluator.computeOks if params.iouType == "keypoints" else evaluator.computeIoU
    cells = [(image, label) for image in params.imgIds for label in params.catIds]
    evaluator.ious = {cell: overlaps(*cell) for cell in cells}
    return [
        evaluator.evaluateImg(image, label, sizes, max(params.maxDets))
        for label in params.catIds
        for sizes in params.areaRng
        for image in params.imgIds
    ]


def distributed(library, truth, batches, step=by_evaluate, *, iou_type="bbox", pickled=True):
    """torchvision's evaluator, or with `step_by_step` DETR's, on two ranks."""
    truth = copy.deepcopy(truth)
    evaluator = library.COCOeval(truth, iouType=iou_type)
    seen, gathered = [], []
    for share in (batches[::2], batches[1::2]):
        blocks = []
        for image_ids, results in share:
            evaluator.cocoDt = library.COCO.loadRes(truth, results) if results else library.COCO()
            evaluator.params.imgIds = list(image_ids)
            entries, params = step(evaluator), evaluator.params
            blocks.append(np.asarray(entries).reshape(-1, len(params.areaRng), len(params.imgIds)))
            seen += params.imgIds
        block = np.concatenate(blocks, axis=2)
        gathered.append(pickle.loads(pickle.dumps(block)) if pickled else block)
    image_ids, first = np.unique(seen, return_index=True)
    evaluator.evalImgs = list(np.concatenate(gathered, axis=2)[..., first].flatten())
    evaluator.params.imgIds = list(image_ids)
    evaluator._paramsEval = copy.deepcopy(evaluator.params)
    return finish(evaluator)


def like_dfine(library, truth, batches, iou_type="bbox", *, pickled=True, **options):
    """On two ranks. It keeps the entries in the order of arrival, those of repeated images too."""
    truth, seen, gathered = copy.deepcopy(truth), [], []
    evaluator = library.COCOeval_faster(truth, iouType=iou_type, separate_eval=True, **options)
    params = evaluator.params
    for share in (batches[::2], batches[1::2]):
        blocks = []
        for image_ids, results in share:
            evaluator.cocoDt = library.COCO.loadRes(truth, results) if results else library.COCO()
            params.imgIds = list(image_ids)
            evaluator.evaluate()
            shape = len(params.catIds), len(params.areaRng), len(params.imgIds)
            blocks.append(np.array(evaluator._evalImgs_cpp).reshape(shape))
            seen += image_ids
        gathered += pickle.loads(pickle.dumps(blocks)) if pickled else blocks
    evaluator._evalImgs_cpp = np.concatenate(gathered, axis=2).ravel().tolist()
    params.imgIds = np.unique(seen).tolist()
    evaluator._paramsEval = copy.deepcopy(params)
    return finish(evaluator)
