"""Each call pattern gives pycocotools' figures."""

import copy
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from coco.patterns import (
    by_evaluate,
    distributed,
    in_batches,
    indexed,
    plain,
    run,
    step_by_step,
)
from coco.scenes import OURS, THEIRS, agree, assert_same, assert_same_figures, save, scene

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def files(tmp_path):
    return save(tmp_path, *scene(1, images=30))


def results_in(path):
    return json.loads(Path(path).read_text("utf-8"))


def as_array(results, dtype):
    rows = [[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in results]
    return np.array(rows, dtype)


@pytest.mark.parametrize(
    "given",
    [
        str,
        results_in,
        lambda path: as_array(results_in(path), np.float64),
        lambda path: as_array(results_in(path), np.float32),
        lambda path: [
            r | {"bbox": list(np.float32(r["bbox"])), "image_id": np.int64(r["image_id"])}
            for r in results_in(path)
        ],
    ],
    ids=["path", "list", "float64", "float32", "numpy scalars"],
)
def test_plain(files, given):
    ours = agree(lambda library: plain(library, files[0], given(files[1])))
    assert 0 < ours.stats[0] < 1
    expected = THEIRS.COCO(files[0]).loadRes(given(files[1]))
    assert ours.cocoDt.dataset == expected.dataset


def test_published_sample(data):
    paths = [str(data / "coco100" / name) for name in ("annotations.json", "predictions.json")]
    ours = agree(lambda library: plain(library, *paths))
    assert ours.stats[0] == 0.5045806987249628


def test_prints_the_same_summary_and_nothing_else(files, capsys):
    theirs = plain(THEIRS, *files)
    capsys.readouterr()
    theirs.summarize()
    expected = capsys.readouterr().out
    plain(OURS, *files)
    assert capsys.readouterr().out == expected


@pytest.mark.parametrize("step", [by_evaluate, step_by_step], ids=["torchvision", "DETR"])
@pytest.mark.parametrize("touched", [False, True])
@pytest.mark.parametrize("size", [1, 4])
def test_distributed(files, step, touched, size):
    def pattern(library):
        truth = library.COCO(files[0])
        image_ids = list(truth.imgs) if touched else truth.getImgIds()
        batches = in_batches(image_ids, results_in(files[1]), size)
        batches[2] = batches[2][0], []
        # A sampler pads the last rank with images that another has had.
        return distributed(library, truth, batches + copy.deepcopy(batches[:1]), step)

    ours = agree(pattern)
    assert 0 < ours.stats[0] < 1
    assert_same(ours.evalImgs, pattern(THEIRS).evalImgs)


@pytest.mark.parametrize("use_categories", [1, 0])
def test_mmdetection(files, use_categories):
    def pattern(library):
        class Wrapper(library.COCO):
            def __init__(self, annotation_file=None):
                super().__init__(annotation_file=annotation_file)
                self.by_image = self.imgToAnns

            def category_ids(self, names):
                return self.getCatIds(names, [], [])

        truth = Wrapper(files[0])
        names = [category["name"] for category in truth.loadCats(truth.getCatIds()[:2])]
        return run(
            library.COCOeval(truth, truth.loadRes(files[1]), "bbox"),
            catIds=truth.category_ids(names),
            imgIds=truth.getImgIds()[3:],
            maxDets=[100, 300, 1000],
            iouThrs=np.array([0.3, 0.5, 0.75]),
            useCats=use_categories,
        )

    assert 0 < agree(pattern).stats[0] < 1


def test_torchmetrics():
    dataset, results = scene(2)
    records = [r | {"id": i, "area": 0, "iscrowd": 0} for i, r in enumerate(results, 1)]

    def runs(library):
        truth, found = (
            indexed(library, dataset),
            indexed(library, dataset | {"annotations": records}),
        )
        for record in (*truth.dataset["annotations"], *found.dataset["annotations"]):
            record["area"] = record["bbox"][2] * record["bbox"][3]
        evaluator = run(library.COCOeval(truth, found, iouType="bbox"))
        yield evaluator
        for label in truth.getCatIds():
            yield run(evaluator, catIds=[label])

    for ours, theirs in zip(runs(OURS), runs(THEIRS), strict=True):
        assert_same_figures(ours, theirs)
        assert_same(ours.ious, theirs.ious)


def halved(base):
    class Halved(base):
        def computeIoU(self, imgId, catId):
            ious = super().computeIoU(imgId, catId)
            return ious * 0.5 + 0.3 if len(ious) else ious

    return Halved


def without_even_images(base):
    class Odd(base):
        def evaluateImg(self, imgId, catId, aRng, maxDet):
            return super().evaluateImg(imgId, catId, aRng, maxDet) if imgId % 2 else None

    return Odd


def with_counted_crowds(base):
    class Counted(base):
        def _prepare(self):
            super()._prepare()
            for records in self._gts.values():
                for record in records:
                    record["ignore"] = record["id"] % 5 == 0

    return Counted


@pytest.mark.parametrize("subclass", [halved, without_even_images, with_counted_crowds])
def test_subclasses_are_obeyed(files, subclass):
    def pattern(library):
        truth = library.COCO(files[0])
        return run(subclass(library.COCOeval)(truth, truth.loadRes(files[1]), "bbox"))

    assert agree(pattern).stats[0] != plain(OURS, *files).stats[0]


def test_pycocotools_own_steps_work_in_a_subclass(files):
    class Borrowing(OURS.COCOeval):
        computeIoU = THEIRS.COCOeval.computeIoU
        evaluateImg = THEIRS.COCOeval.evaluateImg
        accumulate = THEIRS.COCOeval.accumulate

    truth = OURS.COCO(files[0])
    ours = run(Borrowing(truth, truth.loadRes(files[1]), "bbox"))
    assert_same_figures(ours, plain(THEIRS, *files))


@pytest.mark.parametrize("on_instance", [False, True])
def test_patched_methods_are_obeyed(files, monkeypatch, on_instance):
    truth = OURS.COCO(files[0])
    evaluator = OURS.COCOeval(truth, truth.loadRes(files[1]), "bbox")
    monkeypatch.setattr(evaluator if on_instance else OURS.COCOeval, "computeIoU", lambda *_: [])
    assert run(evaluator).stats[0] == 0


def test_a_subclass_of_coco_chooses_the_annotations(files):
    def pattern(library):
        class NoCrowds(library.COCO):
            def getAnnIds(self, imgIds=(), catIds=()):
                return super().getAnnIds(imgIds, catIds, iscrowd=0)

        truth = NoCrowds(files[0])
        return run(library.COCOeval(truth, truth.loadRes(files[1]), "bbox"))

    assert agree(pattern).stats[0] != plain(OURS, *files).stats[0]


def test_rotated_boxes_reach_a_subclass(tmp_path):
    dataset, results = scene(3)
    for record in dataset["annotations"] + results:
        record["bbox"].append(30)
    paths = save(tmp_path, dataset, results)

    def pattern(library):
        class Rotated(library.COCOeval):
            def computeIoU(self, imgId, catId):
                return np.full((len(self._dts[imgId, catId]), len(self._gts[imgId, catId])), 0.6)

        truth = library.COCO(paths[0])
        return run(Rotated(truth, truth.loadRes(paths[1]), "bbox"))

    assert agree(pattern).stats[1] > 0


@pytest.mark.parametrize("holder", [OURS, THEIRS], ids=["our COCO", "their COCO"])
def test_the_libraries_mix(files, holder):
    truth, other = holder.COCO(files[0]), THEIRS if holder is OURS else OURS
    mixed = run(other.COCOeval(truth, other.COCO.loadRes(truth, files[1]), "bbox"))
    assert_same_figures(mixed, plain(THEIRS, *files))


def test_an_annotation_file_with_scores_serves_as_predictions(tmp_path):
    dataset, _ = scene(4)
    for number, record in enumerate(dataset["annotations"]):
        record["score"] = number % 3 / 3
    path, _ = save(tmp_path, dataset, [])
    agree(lambda library: run(library.COCOeval(library.COCO(path), library.COCO(path), "bbox")))


def lower_in_place(evaluator):
    for matrix in evaluator.ious.values():
        if len(matrix):
            matrix *= 0.8


@pytest.mark.parametrize(
    "edit",
    [
        lower_in_place,
        lambda evaluator: setattr(evaluator, "_dts", defaultdict(list)),
        lambda evaluator: [
            each.update(ignore=1) for cell in evaluator._gts.values() for each in cell
        ],
        lambda evaluator: evaluator.params.iouThrs.__imul__(0.5),
        lambda evaluator: evaluator.params.maxDets.__setitem__(slice(None), [1, 1, 1]),
        lambda evaluator: evaluator.params.areaRng[1].__setitem__(1, 2000),
        lambda evaluator: None,
    ],
)
def test_edits_between_the_steps_take_effect(edit):
    def entries(library):
        dataset, results = scene(2)
        truth = indexed(library, dataset)
        evaluator = library.COCOeval(truth, truth.loadRes(results), "bbox")
        evaluator._prepare()
        p = evaluator.params
        cells = [(image, label) for image in p.imgIds for label in p.catIds]
        evaluator.ious = {cell: evaluator.computeIoU(*cell) for cell in cells}
        edit(evaluator)
        asked = [(*cell, sizes, p.maxDets[-1]) for cell in cells for sizes in p.areaRng]
        for entry in filter(None, (evaluator.evaluateImg(*each) for each in asked[::2])):
            entry.clear()
        evaluator = copy.deepcopy(evaluator)
        return [evaluator.evaluateImg(*each) for each in asked]

    assert_same(entries(OURS), entries(THEIRS))
