import json
import pickle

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
    real_boxes,
    scene,
    scene_boxes,
)

from boxeval import (
    Boxes,
    InputError,
    evaluate,
    match,
    mean_average_precision,
    pr_curve,
    read,
    verify,
)

A, B = [10, 10, 30, 30], [50, 50, 70, 70]


@pytest.mark.parametrize("make", [grid_boxes, real_boxes])
@pytest.mark.parametrize("rule", RULES)
def test_against_the_references(instruction_set, rule, make):
    shapes = [
        {},
        {"frames": 3, "labels": 1},
        {"frames": 1, "sequences": 1, "sizes": (70, 300)},
        {"sizes": (0, 9)},
        {"sizes": (9, 0)},
    ]
    for seed, shape in enumerate(shapes):
        sides = scene_boxes(seed, make=make, **shape)
        for backend, min_score in (("scipy", None), ("python", 0.3)):
            result = verify(
                *sides, rule=rule, min_iou=0.3, min_score=min_score, backend=backend, sample=None
            )
            assert result.mismatches == ()


@pytest.mark.parametrize("rule", RULES)
def test_threads_order_and_batching_change_nothing(instruction_set, rule):
    a, p = scene_boxes(
        0, make=grid_boxes, frames=4000, sizes=(140_000, 150_000), labels=1, flags=False
    )
    one = evaluate(a, p, rule=rule, threads=1)
    several = evaluate(a, p, rule=rule, threads=5)
    assert one == several
    assert one.matches.equals(several.matches)
    assert one == evaluate(
        *(side[np.lexsort((side.frame, side.sequence))] for side in (a, p)), rule=rule
    )
    assert one == evaluate(
        *(side[np.lexsort((-side.frame, -side.sequence))] for side in (a, p)), rule=rule
    )
    for frame in range(20):
        a_rows, p_rows = (
            np.flatnonzero((side.frame == frame) & (side.sequence == 1)) for side in (a, p)
        )
        alone = match(a.boxes[a_rows], p.boxes[p_rows], p.score[p_rows], rule=rule)
        assert (
            one._source.matched_annotation[p_rows[alone.prediction_indices]].tolist()
            == a_rows[alone.annotation_indices].tolist()
        )


@pytest.mark.parametrize("backend", BACKENDS)
def test_tables(backend):
    annotations = Boxes(
        [A, B, A, A], frame=[2, 2, 1, 2], sequence=list("yyyx"), label=["cat", "dog", "cat", "cat"]
    )
    predictions = Boxes(
        [B, [10, 10, 30, 25], A],
        frame=[2, 2, 7],
        sequence="y",
        label=["dog", "cat", "cat"],
        score=[0.5, 0.25, 1],
    )
    result = evaluate(annotations, predictions, backend=backend)
    assert (*counts(result), result.mean_iou) == (2, 1, 2, 0.875)

    def rows(table, *names):
        return [tuple(row.values()) for row in table.select([*names, "tp", "fp", "fn"]).to_pylist()]

    assert rows(result.per_class, "label") == [("cat", 1, 1, 2), ("dog", 1, 0, 0)]
    assert rows(result.per_sequence, "sequence") == [("x", 0, 0, 1), ("y", 2, 1, 1)]
    assert rows(result.per_frame, "sequence", "frame") == [
        ("x", 2, 0, 0, 1),
        ("y", 1, 0, 0, 1),
        ("y", 2, 2, 0, 0),
        ("y", 7, 0, 1, 0),
    ]
    assert result.matches.select(["annotation_row", "prediction_row", "iou"]).to_pydict() == {
        "annotation_row": [0, 1],
        "prediction_row": [1, 0],
        "iou": [0.75, 1.0],
    }
    assert json.loads(json.dumps(result.to_dict()))["per_class"][1]["f1"] == 1
    assert pickle.loads(pickle.dumps(result)).per_frame["tp"].to_pylist() == [0, 0, 2, 0]


def test_nothing_on_either_side():
    result = evaluate(Boxes([], sequence=[], frame=[]), Boxes([]), rule="greedy", min_score=0.5)
    assert (*counts(result), result.f1, result.mean_iou) == (0, 0, 0, 0, 0)
    assert [len(table) for table in (result.per_frame, result.per_sequence, result.matches)] == [
        0,
        0,
        0,
    ]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("rule", RULES)
def test_flagged_annotations(backend, rule):
    def run(annotations, predictions, **flags):
        scored = Boxes(predictions, score=np.linspace(1, 0.5, len(predictions)))
        return counts(evaluate(Boxes(annotations, **flags), scored, rule=rule, backend=backend))

    inside = [12, 12, 14, 14]
    assert run([A, B], [A], ignore=[0, 1]) == (1, 0, 0)
    assert run([A], [A, A, inside], ignore=[1]) == (0, 1, 0)
    assert run([A], [A, inside, B], crowd=[1]) == (0, 1, 0)
    assert run([A, [10, 10, 30, 25]], [A], ignore=[1, 0]) == (1, 0, 0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_min_score_keeps_equal_scores_of_any_precision(dtype):
    score = np.array([0.9, 0.7], dtype)
    entries = [{"boxes": [A, B], "scores": score}]
    for sides in ((Boxes([A, B]), Boxes([A, B], score=score)), ([[A, B]], entries)):
        assert [evaluate(*sides, min_score=k).tp for k in (0.7, 0.701, 0.9, 0.901)] == [2, 1, 1, 0]
    assert evaluate(Boxes([A]), Boxes([A], score=[0.5]), min_score=np.nextafter(0.5, 1)).tp == 0


def test_huge_and_sparse_ids():
    ids = [2**63 - 1, -(2**63), 2**53, 2**53 + 1]
    annotations = Boxes([A] * 4, frame=ids, label=ids, sequence=ids)
    result = evaluate(annotations, annotations[:3])
    assert counts(result) == (3, 0, 1)
    assert (
        result.per_frame["frame"].to_pylist()
        == result.per_class["label"].to_pylist()
        == sorted(ids)
    )


def test_strings_and_float32_give_the_same_counts():
    a, p = scene(1, make=grid_boxes)

    def converted(side):
        names = {name: [f"id {value:03}" for value in side[name]] for name in ("frame", "label")}
        return Boxes(
            **side
            | names
            | {"sequence": side["sequence"].astype(str), "boxes": side["boxes"].astype("f4")}
        )

    assert evaluate(converted(a), converted(p)) == evaluate(Boxes(**a), Boxes(**p))


def test_class_agnostic():
    sides = Boxes([A], label=["cat"]), Boxes([A], label=["dog"])
    assert counts(evaluate(*sides)) == (0, 1, 1)
    assert counts(evaluate(*sides, class_agnostic=True)) == (1, 0, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "greedy"}, "no scores"),
        ({"min_score": 0.5}, "no scores"),
        ({"threads": 0}, "threads"),
        ({"region": "court.json"}, "Region"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(Boxes([A]), Boxes([A]), **options)


@pytest.fixture(scope="module")
def basketball(data):
    return read(data / "basketball/gt"), read(data / "basketball/pred", frame_offset=1)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, (44068, 19490, 1136)),
        ({"rule": "gated"}, (44069, 19489, 1135)),
        ({"rule": "greedy"}, (44060, 19498, 1144)),
        ({"min_iou": 0.75}, (40169, 23389, 5035)),
        ({"min_iou": 0.75, "rule": "gated"}, (40170, 23388, 5034)),
        ({"min_iou": 0.75, "rule": "greedy"}, (40170, 23388, 5034)),
        ({"min_score": 0.5}, (43878, 19274, 1326)),
    ],
)
def test_basketball(basketball, settings, expected):
    assert counts(evaluate(*basketball, **settings)) == expected


def test_basketball_without_the_shift(data, basketball):
    with pytest.raises(InputError, match="frame_offset=1"):
        evaluate(basketball[0], read(data / "basketball/pred"))
    assert counts(evaluate(basketball[0], read(data / "basketball/pred", frame_offset=0))) == (
        43578,
        19980,
        1626,
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("TUD-Campus/test.txt", (209, 13, 150)),
        ("TUD-Campus/det.txt", (264, 57, 95)),
        ("TUD-Stadtmitte/test.txt", (704, 45, 452)),
        ("TUD-Stadtmitte/det.txt", (891, 60, 265)),
    ],
)
def test_tud(data, name, expected):
    path = data / "tud" / name
    assert counts(evaluate(read(path.with_name("gt.txt")), read(path))) == expected


@pytest.mark.parametrize("backend", ["native", "python"])
@pytest.mark.parametrize("rule", RULES)
def test_ap_comes_with_the_same_counts(rule, backend):
    sides = scene_boxes(2, make=grid_boxes, frames=4)
    settings = {"rule": rule, "min_iou": 0.3, "min_score": 0.2, "backend": backend}
    result = evaluate(*sides, ap=True, **settings)
    plain = mean_average_precision(*sides, protocol="plain", **settings)
    assert result == evaluate(*sides, **settings)
    assert result.ap == pytest.approx(plain.map, abs=1e-15)
    assert result.per_class["ap"].to_pylist() == pytest.approx(plain.per_class["ap"].to_pylist())
    assert result.best_f1 == pr_curve(*sides, **settings).best_f1


def test_ap_is_optional():
    scored, unscored = Boxes(PREDICTIONS, score=SCORES), Boxes(PREDICTIONS)
    found = [evaluate(Boxes(ANNOTATIONS), p, ap=None).ap for p in (scored, unscored)]
    assert (found, evaluate(Boxes(ANNOTATIONS), scored).ap) == ([1.0, None], None)
    with pytest.raises(InputError, match="got no scores"):
        evaluate(Boxes(ANNOTATIONS), unscored, ap=True)
