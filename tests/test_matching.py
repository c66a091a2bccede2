import dataclasses
import pickle

import numpy as np
import pytest
import scipy.optimize
from scenes import (
    ANNOTATIONS,
    BACKENDS,
    PREDICTIONS,
    RULES,
    SCORES,
    best_assignments,
    counts,
    grid_boxes,
    iou_matrix,
    real_boxes,
)

from boxeval import InputError, _core, match


def pairs_of(result):
    return list(
        zip(result.annotation_indices.tolist(), result.prediction_indices.tolist(), strict=True)
    )


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("min_iou", "rule", "expected", "pairs"),
    [
        (0.5, "hungarian", (2, 0, 0), [(0, 1), (1, 0)]),
        (0.5, "gated", (2, 0, 0), [(0, 1), (1, 0)]),
        (0.5, "greedy", (1, 1, 1), [(0, 0)]),
        (0.6, "hungarian", (1, 1, 1), [(0, 1)]),
        (0.6, "gated", (1, 1, 1), [(0, 0)]),
        (0.6, "greedy", (1, 1, 1), [(0, 0)]),
        (0.7, "hungarian", (0, 2, 2), []),
        (0.7, "gated", (1, 1, 1), [(0, 0)]),
        (0.7, "greedy", (1, 1, 1), [(0, 0)]),
    ],
)
def test_worked_example(backend, min_iou, rule, expected, pairs):
    result = match(ANNOTATIONS, PREDICTIONS, SCORES, rule=rule, min_iou=min_iou, backend=backend)
    assert (counts(result), pairs_of(result)) == (expected, pairs)
    assert sorted([*result.prediction_indices, *result.unmatched_predictions]) == [0, 1]
    assert sorted([*result.annotation_indices, *result.unmatched_annotations]) == [0, 1]
    assert result.precision == result.recall == result.f1 == expected[0] / 2


@pytest.mark.parametrize("backend", BACKENDS)
def test_threshold_after_assignment(backend):
    a, p = [[0, 0, 10, 1], [3, 0, 13, 1]], [[0, 0, 10, 1], [-3, 0, 7, 1]]
    assert iou_matrix(a, p).round(2).tolist() == [[1, 0.54], [0.54, 0.25]]
    assert match(a, p, backend=backend).tp == 1
    assert match(a, p, rule="gated", backend=backend).tp == 2


@pytest.mark.parametrize("backend", BACKENDS)
def test_gated_is_not_the_most_matches(backend):
    a, p = [[0, 0, 10, 1], [5, 0, 15, 1]], [[0, 0, 10, 1], [-5, 0, 5, 1]]
    assert pairs_of(match(a, p, rule="gated", min_iou=0.3, backend=backend)) == [(0, 0)]


@pytest.mark.parametrize("backend", BACKENDS)
def test_greedy_ties(backend):
    box = [0, 0, 2, 2]
    assert pairs_of(match([box] * 3, [box] * 2, [0.5, 0.5], rule="greedy", backend=backend)) == [
        (1, 1),
        (2, 0),
    ]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("rule", RULES)
def test_edges_of_the_threshold(backend, rule):
    def tp(a, p, **options):
        return match(a, p, [1] * len(p), rule=rule, backend=backend, **options).tp

    assert tp([[0, 0, 2, 1]], [[0, 0, 1, 1]], min_iou=0.5) == 1
    assert tp([[0.7, 0.7, 0.1, 0.1]], [[0.7, 0.7, 0.1, 0.1]], min_iou=1, box_format="xywh") == 1
    assert tp([[1, 1, 1, 1]], [[1, 1, 1, 1]], min_iou=1e-9) == 0
    assert tp([], [[0, 0, 1, 1]]) == tp([[0, 0, 1, 1]], []) == 0


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("rule", ["hungarian", "gated"])
def test_against_brute_force(instruction_set, backend, rule):
    rng = np.random.default_rng(0)
    for _ in range(300 if backend == "native" else 40):
        a, p = (grid_boxes(rng, size, span=2) for size in rng.integers(0, 6, 2))
        min_iou, ious = rng.choice([0.1, 0.25, 0.5]), iou_matrix(a, p)
        weights = ious * (ious >= min_iou) if rule == "gated" else ious
        allowed = [
            sorted(pair for pair in pairs if ious[pair] >= min_iou)
            for pairs in best_assignments(weights)
        ]
        result = match(a, p, rule=rule, min_iou=min_iou, backend=backend)
        assert pairs_of(result) in allowed
        assert result.ious.tolist() == [ious[pair] for pair in pairs_of(result)]


# Both sides of each vector width, of the index's threshold and of its tile size; tall and wide.
SHAPES = [(n, m) for n in (1, 3, 4, 5, 8, 9, 17) for m in (1, 2, 7, 8, 9, 16)] + [
    (45, 45), (46, 46), (8, 700), (700, 8), (9, 300), (300, 9), (255, 256), (257, 257), (600, 900),
]  # fmt: skip


@pytest.mark.parametrize("span", [5, 60, 400])
@pytest.mark.parametrize("rule", RULES)
def test_against_scipy(instruction_set, rule, span):
    rng = np.random.default_rng(1)
    for rows, columns in SHAPES:
        a, p, scores = (
            real_boxes(rng, rows, span),
            real_boxes(rng, columns, span),
            rng.random(columns).round(2),
        )
        ours, theirs = (
            match(a, p, scores, rule=rule, min_iou=0.3, backend=name)
            for name in ("native", "scipy")
        )
        if rule == "greedy" or pairs_of(ours) == pairs_of(theirs):
            assert (pairs_of(ours), ours.ious.tolist()) == (pairs_of(theirs), theirs.ious.tolist())
        else:  # Boxes inside others tie even here.
            assert ours.ious.sum() == pytest.approx(theirs.ious.sum(), abs=1e-9)


@pytest.mark.parametrize("span", [2, 12, 60])
def test_large_grids_full_of_ties_reach_the_best_total(instruction_set, span):
    rng = np.random.default_rng(2)
    for rows, columns in SHAPES:
        a, p = grid_boxes(rng, rows, span), grid_boxes(rng, columns, span)
        ious = iou_matrix(a, p)
        for rule, min_iou in (("hungarian", 1e-9), ("gated", 0.25)):
            weights = ious * (ious >= min_iou)
            result = match(a, p, rule=rule, min_iou=min_iou)
            assert len(set(result.prediction_indices)) == result.tp
            best = weights[scipy.optimize.linear_sum_assignment(weights, True)].sum()
            assert weights[
                result.annotation_indices, result.prediction_indices
            ].sum() == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("rule", RULES)
def test_ties_fall_alike_on_every_instruction_set(instruction_set, rule):
    rng = np.random.default_rng(3)
    frames = [
        (grid_boxes(rng, n, span), grid_boxes(rng, m, span), rng.integers(0, 3, m))
        for n, m in SHAPES
        for span in (2, 30)
    ]
    here = [match(*frame, rule=rule, min_iou=0.2) for frame in frames]
    _core.select_instruction_set("baseline")
    assert here == [match(*frame, rule=rule, min_iou=0.2) for frame in frames]


def test_result_is_a_frozen_record():
    result = match(np.array(ANNOTATIONS, float), np.array(PREDICTIONS, float), min_iou=0.6)
    assert pickle.loads(pickle.dumps(result)) == result
    assert result.to_dict()["ious"] == [0.6]
    assert "tp=1, fp=1, fn=1" in repr(result)
    assert (result.rule, result.min_iou, result.backend) == ("hungarian", 0.6, "native")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.rule = "gated"
    empty = match([], [])
    assert (empty.precision, empty.recall, empty.f1) == (0.0, 0.0, 0.0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "best"}, "rule: got 'best'"),
        ({"backend": "gpu"}, "backend: got 'gpu'"),
        ({"min_iou": 0.0}, "0 < min_iou <= 1"),
        ({"min_iou": 50}, "0 < min_iou <= 1"),
        ({"min_iou": float("nan")}, "min_iou"),
        ({"rule": "greedy"}, "scores: got None"),
        ({"scores": [0.5]}, r"scores: got shape \(1,\)"),
        ({"scores": np.array([0.5, np.nan])}, "scores, row 1"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        match(ANNOTATIONS, PREDICTIONS, **options)
