"""The layer for faster-coco-eval, against the real package."""

import copy
import pickle
import subprocess
import sys
from types import SimpleNamespace

import faster_coco_eval
import numpy as np
import pytest
from coco.patterns import configure, in_batches, like_dfine
from coco.scenes import OURS, save, scene, scene_of

REAL = SimpleNamespace(COCO=faster_coco_eval.COCO, COCOeval_faster=faster_coco_eval.COCOeval_faster)


def federated_scene(seed):
    (dataset, results), rng = scene(seed, images=20, classes=6), np.random.default_rng(seed)
    labels = [each["id"] for each in dataset["categories"]]
    for image in dataset["images"]:
        image["neg_category_ids"] = rng.choice(labels, 2).tolist()
        image["not_exhaustive_category_ids"] = rng.choice(labels, rng.integers(3)).tolist()
    for category in dataset["categories"]:
        category["frequency"] = rng.choice(list("rcf")).item()
    return dataset, results


def scored(library, data, iou_type="bbox", params=(), **options):
    dataset, results = copy.deepcopy(data)
    truth, lines = library.COCO(dataset), []
    evaluator = library.COCOeval_faster(
        truth, truth.loadRes(results), iou_type, print_function=lines.append, **options
    )
    configure(evaluator, **dict(params)).run()
    evaluator.lines = [line for line in lines if "@[" in line]
    return evaluator


def assert_agree(ours, theirs):
    """The real package leaves out the tiny term in the denominator of precision."""
    assert list(ours.stats_as_dict) == list(theirs.stats_as_dict)
    assert ours.stats_as_dict == pytest.approx(theirs.stats_as_dict, abs=1e-12)
    for mine, other in [
        (ours.stats, theirs.stats),
        *((ours.eval[key], theirs.eval[key]) for key in ("precision", "recall", "counts")),
    ]:
        np.testing.assert_allclose(mine, other, rtol=0, atol=1e-12, strict=True)
    assert 0 < ours.stats[0] < 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"separate_eval": True},
        {"ranges": {"tiny": [0, 900], "other": [900, 1e10]}},
        {"params": {"maxDets": [300, 2, 100]}},
        {"params": {"maxDets": [3], "iouThrs": np.array([0.3, 0.5])}},
        {"params": {"useCats": 0}},
        {"lvis_style": True},
        {"lvis_style": True, "params": {"maxDets": [2]}},
        {"lvis_style": True, "params": {"iouThrs": np.linspace(0.2, 0.9, 70)}},
    ],
)
def test_figures_and_lines(seed, options):
    ours, theirs = (scored(each, federated_scene(seed), **options) for each in (OURS, REAL))
    assert_agree(ours, theirs)
    assert ours.lines == theirs.lines


def test_files_and_results_without_accumulate(tmp_path):
    paths, found = save(tmp_path, *scene(5)), []
    for library in (OURS, REAL):
        truth = library.COCO(paths[0])
        evaluator = library.COCOeval_faster(truth, truth.loadRes(paths[1], min_score=0.4), "bbox")
        evaluator.evaluate()
        evaluator.summarize()
        found.append(evaluator)
    assert_agree(*found)
    assert found[0].cocoDt.anns == found[1].cocoDt.anns
    assert found[0].params.img_ids == found[1].params.img_ids


@pytest.mark.parametrize("lvis_style", [False, True])
@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
@pytest.mark.usefixtures("either_way")
def test_batches_on_two_ranks(iou_type, lvis_style):
    def pattern(library):
        dataset, results = federated_scene(2)
        if iou_type == "segm":
            dataset, results = scene_of("segm", dataset, results)
        truth = library.COCO(dataset)
        batches = in_batches(truth.getImgIds(), results, 3)
        return like_dfine(library, truth, batches, iou_type, lvis_style=lvis_style)

    ours = pattern(OURS)
    OURS.uninstall()
    assert_agree(ours, pattern(REAL))


def test_a_samplers_padding_counts_once():
    dataset, results = scene(3)
    dataset["images"].append({"id": 999})
    truth = OURS.COCO(dataset)
    batches = in_batches(truth.getImgIds(), results, 1)
    plain = like_dfine(OURS, truth, batches)
    padded = like_dfine(OURS, truth, [*batches, batches[-1], batches[1], batches[3]])
    assert padded.stats.tolist() == plain.stats.tolist()


def test_the_cap_under_lvis_style():
    dataset, results = federated_scene(1)
    found = dataset["annotations"][0]
    many = [found | {"bbox": [900, 900, 5, 5], "score": 1.0} for _ in range(100)]
    with pytest.warns(UserWarning, match="cap of 100 predictions"):
        ours = scored(OURS, (dataset, results + many), lvis_style=True)
    assert_agree(ours, scored(REAL, (dataset, results + many), lvis_style=True))


@pytest.mark.parametrize("iou_type", ["segm", "keypoints", "boundary", "bbox"])
@pytest.mark.usefixtures("either_way")
def test_what_the_real_package_does(iou_type):
    data = scene(31) if iou_type == "bbox" else scene_of(iou_type.replace("boundary", "segm"))
    ours = scored(OURS, data, iou_type, extra_calc=iou_type == "bbox")
    assert isinstance(ours, OURS.COCOeval_faster)
    assert pickle.loads(pickle.dumps(ours)).stats_as_dict == ours.stats_as_dict
    OURS.uninstall()
    assert_agree(ours, scored(REAL, data, iou_type, extra_calc=iou_type == "bbox"))


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_a_subclass_keeps_its_methods(iou_type):
    class Doubling(OURS.COCOeval_faster):
        def summarize(self):
            super().summarize()
            self.doubled = 2 * self.stats[0]

    data = scene_of("segm") if iou_type == "segm" else scene(1)
    ours = scored(SimpleNamespace(COCO=OURS.COCO, COCOeval_faster=Doubling), data, iou_type)
    assert ours.doubled == pytest.approx(2 * scored(REAL, data, iou_type).stats[0])


@pytest.mark.usefixtures("either_way")
def test_figures_from_the_matches():
    ours = scored(OURS, scene(1))
    found = ours.extended_metrics, ours.compute_mIoU(), ours.compute_mAUC()
    OURS.uninstall()
    theirs = scored(REAL, scene(1))
    assert found == (theirs.extended_metrics, theirs.compute_mIoU(), theirs.compute_mAUC())


def test_queries():
    dataset = scene(1)[0]
    ours, theirs = (library.COCO(dataset, use_deepcopy=True) for library in (OURS, REAL))
    image, label = (dataset["annotations"][0][key] for key in ("image_id", "category_id"))
    for query in [
        lambda coco: coco.get_ann_ids(img_ids=[image], area_rng=[0, 1e4]),
        lambda coco: coco.get_cat_ids(cat_names=[f"class {label}"]),
        lambda coco: coco.load_imgs(ids=coco.get_img_ids(cat_ids=[label])),
        lambda coco: coco.getAnns([image], [label]),
        lambda coco: (coco.img_ann_map, coco.cat_img_map),
        dict,
    ]:
        assert query(ours) == query(theirs)
    assert ours.dataset["images"][0] is not dataset["images"][0]


def test_install_is_reversible():
    def served():
        core = faster_coco_eval.core
        homes = faster_coco_eval, core, core.faster_eval_api
        return {faster_coco_eval.COCO, core.coco.COCO, *(each.COCOeval_faster for each in homes)}

    earlier = scored(REAL, scene(1))
    OURS.install()
    try:
        assert served() == {OURS.COCO, OURS.COCOeval_faster}
        assert pickle.loads(pickle.dumps(earlier)).stats_as_dict == earlier.stats_as_dict
    finally:
        OURS.uninstall()
    assert served() == {REAL.COCO, REAL.COCOeval_faster}


SCRIPT = """
import sys
sys.modules.update(dict.fromkeys({absent}))
import boxeval.coco
{first}
{second}
import faster_coco_eval
from faster_coco_eval.core import mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
assert COCO is faster_coco_eval.COCO is boxeval.coco.COCO
assert issubclass(COCOeval, boxeval.coco.COCOeval)
truth = COCO(sys.argv[1])
evaluator = COCOeval(truth, truth.loadRes(sys.argv[2]), "bbox")
evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
if len({absent}) < 2:
    square = dict(image_id=truth.getImgIds()[0], segmentation=[[0, 0, 4, 0, 4, 4, 0, 4]])
    assert mask.area(truth.annToRLE(square)) == 16
boxeval.coco.uninstall()
modules = [m for name, m in sys.modules.items() if name.startswith(("pycoco", "faster_coco"))]
assert all(getattr(each, "COCO", None) is not COCO for each in modules)
"""
STEPS = "boxeval.coco.install()", "import faster_coco_eval; faster_coco_eval.init_as_pycocotools()"


@pytest.mark.parametrize(
    ("steps", "absent"),
    [
        (STEPS, []),
        (STEPS[::-1], []),
        (STEPS, ["pycocotools"]),
        (STEPS[::-1], ["pycocotools"]),
        (STEPS, ["faster_coco_eval"]),
        (STEPS, ["pycocotools", "faster_coco_eval"]),
    ],
)
def test_init_as_pycocotools(tmp_path, steps, absent):
    script = SCRIPT.format(absent=absent, first=steps[0], second=steps[1])
    command = [sys.executable, "-c", script, *save(tmp_path, *scene(1))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) >= 12
