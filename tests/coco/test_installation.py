"""`install`, and the hand-over of masks and keypoints."""

import copy
import pickle
import subprocess
import sys

import pycocotools.coco
import pycocotools.cocoeval
import pycocotools.mask
import pytest
from coco.patterns import by_evaluate, distributed, in_batches, indexed, run, step_by_step
from coco.scenes import OURS, THEIRS, agree, assert_same, assert_same_figures, save, scene, scene_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def classes():
    return pycocotools.coco.COCO, pycocotools.cocoeval.COCOeval, pycocotools.cocoeval.Params


def test_is_explicit_and_reversible():
    before, earlier = classes(), indexed(THEIRS, scene(1)[0])
    assert {each.__module__ for each in before} == {"pycocotools.coco", "pycocotools.cocoeval"}
    try:
        OURS.install()
        OURS.install()
        assert classes() == (OURS.COCO, OURS.COCOeval, OURS.Params)
        twin = pickle.loads(pickle.dumps(earlier))
        assert (type(twin), vars(twin)) == (THEIRS.COCO, vars(earlier))
    finally:
        OURS.uninstall()
    OURS.uninstall()
    assert classes() == before


def test_pycocotools_pickles_load_as_ours():
    dataset = scene(1)[0]
    saved = pickle.dumps(indexed(THEIRS, dataset))
    OURS.install()
    try:
        loaded = pickle.loads(saved)
    finally:
        OURS.uninstall()
    assert type(loaded) is OURS.COCO
    assert loaded.getImgIds() == [image["id"] for image in dataset["images"]]


@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
@pytest.mark.usefixtures("either_way")
def test_masks_and_keypoints(iou_type):
    dataset, results = scene_of(iou_type)
    given, truth = copy.deepcopy(results), indexed(OURS, dataset)
    ours = run(OURS.COCOeval(truth, truth.loadRes(given), iou_type))
    assert (truth.dataset, given) == (dataset, results)
    mask = truth.annToMask(dataset["annotations"][0])

    OURS.uninstall()
    truth = indexed(THEIRS, dataset)
    assert_same(mask, truth.annToMask(dataset["annotations"][0]))
    assert_same_figures(ours, run(THEIRS.COCOeval(truth, truth.loadRes(results), iou_type)))
    assert 0 < ours.stats[0] < 1


@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
@pytest.mark.parametrize("step", [by_evaluate, step_by_step])
def test_masks_and_keypoints_in_batches(iou_type, step):
    def pattern(library):
        dataset, results = scene_of(iou_type)
        truth = indexed(library, dataset)
        batches = in_batches(truth.getImgIds(), results, 3)
        return distributed(library, truth, batches, step, iou_type=iou_type)

    agree(pattern)


def test_the_default_type_can_be_changed_later():
    def pattern(library):
        dataset, results = scene(1)
        truth = indexed(library, dataset)
        return run(library.COCOeval(truth, truth.loadRes(results)), useSegm=0)

    assert agree(pattern).params.iouType == "bbox"


WITHOUT_PYCOCOTOOLS = """
import importlib.util, sys
sys.modules["pycocotools"] = sys.modules["faster_coco_eval"] = None
import boxeval.coco

def refuses(call):
    try:
        call()
    except ImportError as error:
        return "needs the real pycocotools" in str(error)

assert refuses(lambda: boxeval.coco.Params("keypoints"))
boxeval.coco.install()
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from pycocotools import mask
assert importlib.util.find_spec("pycocotools")

truth = COCO(sys.argv[1])
evaluator = COCOeval(truth, truth.loadRes(sys.argv[2]))
assert refuses(evaluator.evaluate)
assert refuses(lambda: mask.encode(None))
assert refuses(lambda: truth.loadRes([{"image_id": truth.getImgIds()[0], "keypoints": []}]))
evaluator.params.iouType = "bbox"
evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
boxeval.coco.uninstall()
assert [(n, m) for n, m in sys.modules.items() if "pycocotools" in n] == [("pycocotools", None)]
"""


def test_without_pycocotools(tmp_path):
    command = [sys.executable, "-c", WITHOUT_PYCOCOTOOLS, *save(tmp_path, *scene(1))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 12
