import json

import numpy as np
import pytest
from scenes import (
    ANNOTATIONS,
    BACKENDS,
    PREDICTIONS,
    RULES,
    SCORES,
    counts,
    grid_boxes,
    scene_boxes,
)

from boxeval import Boxes, InputError, average_precision, evaluate, pr_curve, verify
from boxeval.reference.precision import area_samples


def points(curve):
    return list(zip(curve.score.tolist(), curve.tp.tolist(), curve.fp.tolist(), strict=True))


@pytest.mark.parametrize("backend", BACKENDS)
def test_true_positives_can_fall(backend):
    curve = pr_curve(
        Boxes(ANNOTATIONS), Boxes(PREDICTIONS, score=SCORES), min_iou=0.7, backend=backend
    )
    assert points(curve) == [(0.95, 1, 0), (0.85, 0, 2)]
    assert (curve.best_f1.score, curve.best_f1.f1) == (0.95, 2 / 3)


@pytest.mark.parametrize("rule", RULES)
def test_each_point_equals_evaluate(instruction_set, rule):
    shapes = [
        {},
        {"frames": 4, "labels": 1, "digits": 2},
        {"frames": 1, "sequences": 1, "sizes": (300, 900), "labels": 2},
    ]
    for seed, shape in enumerate(shapes):
        a, p = scene_boxes(seed, **shape)
        curve = pr_curve(a, p, rule=rule, min_iou=0.4)
        assert curve.score.tolist() == sorted(set(p.score.tolist()), reverse=True)
        for i, score in enumerate(curve.score):
            result = evaluate(a, p, rule=rule, min_iou=0.4, min_score=score)
            assert counts(result) == (curve.tp[i], curve.fp[i], curve.fn[i])
            assert (result.precision, result.recall, result.f1) == (
                curve.precision[i],
                curve.recall[i],
                curve.f1[i],
            )
        best = curve.best_f1
        assert (
            evaluate(a, p, rule=rule, min_iou=0.4, min_score=best.score).f1
            == best.f1
            == curve.f1.max()
        )


@pytest.mark.parametrize("rule", RULES)
def test_grids_differ_from_brute_force_only_by_ties(instruction_set, rule):
    for seed in range(3):
        sides = scene_boxes(seed, make=grid_boxes, frames=6, labels=1)
        assert verify(*sides, protocol="plain", rule=rule, min_iou=0.25).mismatches == ()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.normal(size=n),
        lambda rng, n: rng.integers(-2, 3, n) * 0.0 + rng.integers(2, size=n),
        lambda rng, n: rng.random(n, "f4") ** 40,
        lambda rng, n: rng.integers(-1, 2, n) * 0.0,
    ],
)
def test_many_scores_sort_as_numpy_sorts_them(draw, threads):
    rng = np.random.default_rng(0)
    count = 300_000
    score, hit = draw(rng, count), rng.random(count) < 0.5
    boxes = np.tile([0.0, 0, 9, 9], (count, 1))
    curve = pr_curve(
        Boxes(boxes[hit], frame=np.flatnonzero(hit)),
        Boxes(boxes, frame=np.arange(count), score=score),
        threads=threads,
    )
    distinct, place = np.unique(-score, return_inverse=True)
    np.testing.assert_array_equal(curve.score, -distinct)
    np.testing.assert_array_equal(curve.tp, np.bincount(place, hit).cumsum())
    np.testing.assert_array_equal(curve.fp, np.bincount(place, ~hit).cumsum())


def test_one_label():
    a, p = scene_boxes(3)
    assert points(pr_curve(a, p, label=1)) == points(pr_curve(a[a.label == 1], p[p.label == 1]))
    with pytest.raises(InputError, match="label: got 9"):
        pr_curve(a, p, label=9)


def test_no_predictions_and_no_scores():
    curve = pr_curve(Boxes(ANNOTATIONS), Boxes([]))
    assert (len(curve), curve.best_f1, curve.average_precision()) == (0, None, 0)
    assert json.dumps(curve.to_dict())
    with pytest.raises(InputError, match="no scores"):
        pr_curve(Boxes(ANNOTATIONS), Boxes(PREDICTIONS))


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("trapezoid", 19 / 24),
        ("all_points", 5 / 6),
        ("11_point", 28 / 33),
        ("101_point", 253 / 303),
    ],
)
def test_methods(method, expected):
    assert average_precision([1, 1 / 2, 2 / 3], [0.5, 0.5, 1], method=method) == pytest.approx(
        expected, abs=1e-15
    )
    assert average_precision([], [], method=method) == 0
    rng = np.random.default_rng(0)
    for _ in range(50):
        precision, recall = rng.integers(0, 11, (2, rng.integers(1, 12))) / 10
        plain = np.mean(area_samples(list(zip(recall, precision, strict=True)), method))
        assert average_precision(precision, recall, method=method) == pytest.approx(plain)


def test_recall_grids():
    precision, recall = np.ones(7), np.arange(1, 8) / 10
    assert average_precision(precision, recall, method="11_point") == pytest.approx(8 / 11)
    assert average_precision(precision, recall, method="101_point") == pytest.approx(70 / 101)


def test_a_step_back_in_recall():
    assert average_precision([1, 0.5], [0.5, 0.25], method="trapezoid") == 0.5 - 0.25 * 0.75
    assert average_precision([0.5, 1], [0.5, 0.25]) == 0.25 + 0.25 * 0.5


@pytest.mark.parametrize(
    ("precision", "message"),
    [([1], "shapes"), ([1, np.nan], "precision, row 1"), ([1, 50], "row 1")],
)
def test_bad_points(precision, message):
    with pytest.raises(InputError, match=message):
        average_precision(precision, [0.5, 1])
