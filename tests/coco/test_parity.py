"""Seeded scenes under seeded settings: every array equals pycocotools' bit for bit."""

import copy
from functools import partial

import numpy as np
import pytest
from coco.patterns import configure, finish, indexed
from coco.scenes import OURS, THEIRS, assert_same, assert_same_figures, save, scene


def draw_settings(rng, dataset):
    images, labels = ([each["id"] for each in dataset[key]] for key in ("images", "categories"))
    choices = {
        "imgIds": [images[:1], [*images[2:], images[3], 999]],
        "catIds": [labels[::-1], labels[:1], [*labels, 77], labels + labels[:1]],
        "useCats": [0],
        "maxDets": [[1, 2, 100], [100, 3, 0], [2, 3, 4, 100], [100, 100, 100]],
        "iouThrs": [
            np.array([0.5]),
            np.array([0.75, 0.25, 1.0]),
            np.array([0.0, 0.5]),
            np.linspace(0.05, 1, 20),
            np.linspace(0.01, 1, 70),
        ],
        "recThrs": [np.linspace(0, 1, 11), np.array([0.2, 0, 0.7, 0.1, 0.1])],
        "areaRng": [[[0, 1e10], [0, 256], [256, 4096], [5000, 6000]]],
    }
    return {
        name: values[rng.integers(len(values))]
        for name, values in choices.items()
        if rng.random() < 0.35
    }


@pytest.mark.parametrize("seed", range(120))
def test_parity(seed, tmp_path):
    rng = np.random.default_rng(seed)
    dataset, results = scene(seed, images=9, classes=1 + seed % 3, most=30 if seed % 20 == 0 else 6)
    settings, paths = draw_settings(rng, dataset), save(tmp_path, dataset, results)

    def evaluated(library):
        truth = library.COCO(paths[0]) if seed % 2 else indexed(library, dataset)
        found = truth.loadRes(paths[1] if seed % 4 < 2 else copy.deepcopy(results))
        evaluator = configure(library.COCOeval(truth, found, "bbox"), **settings)
        evaluator.evaluate()
        return evaluator

    theirs, untouched, unread, read = map(evaluated, (THEIRS, OURS, OURS, OURS))
    assert len(unread.evalImgs) == len(theirs.evalImgs)
    assert_same(read.evalImgs, theirs.evalImgs)
    assert_same(read.ious, theirs.ious)
    finish(theirs)
    # pycocotools has no AP50 or AP75 if rounding has moved that threshold; see test_cases.py.
    for index, wanted in ((1, 0.5), (2, 0.75)):
        if wanted not in theirs.params.iouThrs and np.isclose(theirs.params.iouThrs, wanted).any():
            theirs.stats[index] = finish(evaluated(OURS)).stats[index]
    for ours in (untouched, unread, read):
        assert_same_figures(finish(ours), theirs)
        assert_same(
            vars(ours.params), {name: vars(theirs.params)[name] for name in vars(ours.params)}
        )


def test_every_instruction_set(instruction_set):
    dataset, results = scene(7, images=3, classes=1, most=90)
    evaluators = []
    for library in (OURS, THEIRS):
        truth = indexed(library, dataset)
        evaluator = library.COCOeval(truth, truth.loadRes(copy.deepcopy(results)), "bbox")
        configure(evaluator, maxDets=[1, 100, 300], iouThrs=np.array([0.5, 0.8])).evaluate()
        evaluators.append(finish(evaluator))
    assert_same_figures(*evaluators)
    assert_same(*(evaluator.ious for evaluator in evaluators))


@pytest.mark.parametrize(
    "change",
    [
        lambda p: setattr(p, "catIds", p.catIds[1:]),
        lambda p: setattr(p, "catIds", [-999, *p.catIds[:2]]),
        lambda p: setattr(p, "imgIds", p.imgIds[2:7]),
        lambda p: setattr(p, "maxDets", [10, 100, 100]),
        lambda p: setattr(p, "areaRng", [p.areaRng[0], *p.areaRng[:0:-1]]),
        lambda p: setattr(p, "imgIds", []),
    ],
)
def test_settings_narrowed_before_accumulate_give_what_they_would_have_from_the_start(change):
    dataset, results = scene(5)
    evaluators = []
    for library in (OURS, THEIRS):
        truth = indexed(library, dataset)
        evaluator = library.COCOeval(truth, truth.loadRes(copy.deepcopy(results)), "bbox")
        steps = [evaluator.evaluate, partial(change, evaluator.params)]
        for step in steps if library is OURS else steps[::-1]:
            step()
        evaluators.append(finish(evaluator))
    assert_same_figures(*evaluators)


def test_what_was_not_evaluated_has_no_figures_and_moves_nothing():
    dataset, results = scene(5)
    truth = indexed(OURS, dataset)
    whole, changed = (OURS.COCOeval(truth, truth.loadRes(results), "bbox") for _ in range(2))
    whole.evaluate()
    changed.evaluate()
    changed.params.maxDets[1], changed.params.areaRng[1] = 5, [1, 2]
    expected = finish(whole).eval["precision"].copy()
    expected[..., 1] = expected[..., 1, :] = -1
    assert_same(finish(changed).eval["precision"], expected)


@pytest.mark.parametrize("name", ["imgIds", "catIds"])
def test_nothing_selected(name):
    dataset, results = scene(5)
    evaluators = []
    for library in (OURS, THEIRS):
        truth = indexed(library, dataset)
        evaluator = library.COCOeval(truth, truth.loadRes(copy.deepcopy(results)), "bbox")
        configure(evaluator, **{name: []}).evaluate()
        evaluators.append(finish(evaluator))
    assert_same_figures(*evaluators)
    assert evaluators[0].evalImgs == []
