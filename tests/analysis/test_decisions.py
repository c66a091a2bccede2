"""Intervals, slices and gates for every metric, and the analyses of what to fix."""

import json
import pickle
from functools import partial

import numpy as np
import pytest
from analysis.scene_coverage import coverage, photos
from analysis.scenes import jumble
from scenes import counts, iou_matrix, scene_boxes

import boxeval
from boxeval import (
    Boxes,
    InputError,
    best_thresholds,
    calibration,
    error_costs,
    evaluate,
    intervals,
    label_issues,
    mean_average_precision,
    paired_difference,
    read,
    slices,
)

BOX, FAR = [0, 0, 10, 10], [50, 50, 60, 60]
COCO = [f"examples/coco/{name}.json" for name in ("annotations", "predictions")]
CLIP = ["examples/clip/gt", "examples/clip/pred"]
METRICS = {
    "f1": evaluate,
    "map": mean_average_precision,
    "hota": boxeval.evaluate_tracks,
    "corloc": boxeval.corloc,
    "log_average": boxeval.miss_rate,
    "ece": calibration,
}


@pytest.fixture(scope="module")
def coco100(data):
    return [read(data / "coco100" / f"{name}.json") for name in ("annotations", "predictions")]


@pytest.mark.parametrize("figure", METRICS)
def test_every_metric_has_intervals_differences_and_slices(figure):
    (a, p), score = map(read, CLIP), METRICS[figure]
    first, second = score(a, p[(p.score > 0.7) & (p.frame % 4 > 0)], check=False), score(a, p)
    alone, gain = (
        getattr(each, figure) for each in (intervals(second), paired_difference(first, second))
    )
    assert alone.low < alone.estimate == getattr(second, figure) < alone.high
    assert gain.low < gain.estimate == alone.estimate - getattr(first, figure) < gain.high
    assert getattr(paired_difference(second, second), figure) == (0, 0, 0)

    tags = {"morning": "day", "noon": "day", "evening": "night"}
    day, night = slices(second, by_sequence=tags, baseline="day").table.sort_by("tag").to_pylist()
    for row, is_night in ((day, False), (night, True)):
        own = (side[(side.sequence == "evening") == is_night] for side in (a, p))
        assert row[figure] == pytest.approx(getattr(score(*own), figure), abs=1e-12)
    assert (day["gap"], day["low"], day["high"]) == (0, 0, 0)
    assert night["low"] < night["gap"] == pytest.approx(night[figure] - day[figure])


def test_map_sees_the_gain_that_the_counts_miss():
    a, p = map(read, COCO)
    pairs = evaluate(a, p, rule="greedy").matches
    boxes, rows = p.boxes.copy(), pairs["prediction_row"].to_numpy()
    boxes[rows] = (boxes[rows] + a.boxes[pairs["annotation_row"].to_numpy()]) / 2
    tighter = Boxes(boxes, frame=p.frame, label=p.label, score=p.score)
    assert paired_difference(evaluate(a, p), evaluate(a, tighter)).f1.low <= 0
    found = paired_difference(mean_average_precision(a, p), mean_average_precision(a, tighter))
    assert found.map.low > 0.1
    by_class = [
        row
        for row in pickle.loads(pickle.dumps(found)).per_class.to_pylist()
        if row["figure"] == "ap"
    ]
    assert [row["name"] for row in by_class if row["low"] > 0] == ["person", "bicycle", "dog"]
    assert np.mean([row["estimate"] for row in by_class]) == pytest.approx(found.map.estimate)


def test_a_class_in_one_image_has_no_clear_change():
    a = Boxes([BOX] * 21, frame=[*range(20), 0], label=["cat"] * 20 + ["yak"], score=[1] * 21)
    found = paired_difference(mean_average_precision(a, a[:20]), mean_average_precision(a, a))
    yak = next(row for row in found.per_class.to_pylist() if row["label"] == "yak")
    assert (yak["estimate"], yak["low"], yak["high"]) == pytest.approx((1, -1, 1))


def test_a_class_in_three_images_has_no_clear_change():
    a = Boxes(
        [BOX] * 23, frame=[*range(20), 0, 1, 2], label=["cat"] * 20 + ["yak"] * 3, score=[1] * 23
    )
    found = paired_difference(mean_average_precision(a, a[:22]), mean_average_precision(a, a))
    assert (
        found.per_class.filter(found.per_class["label"].to_numpy() == "yak")["low"][0].as_py() < 0
    )


def test_intervals_of_map_allow_for_its_bias_on_rare_classes():
    """Without the allowance, about half of these hold the truth."""
    shares = coverage(partial(photos, classes=80), 1500, 40_000, ["map"], trials=15, resamples=100)
    assert min(shares.values()) >= 0.8


def test_an_evaluator_gives_the_same_intervals():
    (a, p), evaluator = jumble(0), boxeval.MapEvaluator(check=False)
    for frame in range(40):
        evaluator.update(a[a.frame == frame], p[p.frame == frame])
    whole = mean_average_precision(a, p, check=False)
    assert intervals(evaluator.compute()).rows == intervals(whole).rows
    assert paired_difference(evaluator.compute(), whole).map == (0, 0, 0)
    for other in (mean_average_precision(a[1:], p, check=False), evaluate(a, p, check=False)):
        with pytest.raises(InputError, match="first and second"):
            paired_difference(evaluator.compute(), other)


def test_what_cannot_be_cut_or_named():
    tracks = boxeval.evaluate_tracks(*map(read, CLIP))
    for call, message in (
        (lambda: intervals(tracks, unit="frame"), "tracks cannot be cut"),
        (lambda: slices(tracks, by_frame=str), "tracks cannot be cut"),
        (lambda: slices(tracks, by_sequence=str, baseline="dawn"), "one of the tags"),
        (lambda: slices(tracks, by_sequence=str, baseline="noon", figure="map"), "'hota'"),
        (lambda: intervals(boxeval.pr_curve(*map(read, COCO))), "got Curve"),
    ):
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("command", "paths", "passes", "fails"),
    [
        ("map", COCO, "map=0.35", "AP50=0.7"),
        ("map", COCO, "ap/dog=0.1", "ap/dog=0.9"),
        ("evaluate", COCO, "recall=0.7", "F1=0.9"),
        ("track", CLIP, "hota=0.1", "IDF1=0.99"),
        ("corloc", COCO, "corloc=0.5", "corloc=0.99"),
        ("miss-rate", COCO, "log_average=0.1", "log_average=0.9"),
        ("compare", COCO, "f1=0.1", "f1=0.9"),
    ],
)
def test_gates(run, command, paths, passes, fails):
    run(command, *paths, "--fail-under", passes, "--fail-over", fails)
    assert json.loads(
        run(command, *paths, "--json", "--fail-under", passes, "--fail-under", fails, status=1)
    )
    run(command, *paths, "--fail-over", passes, status=1)
    assert "got 'mpa', expected one of" in run(command, *paths, "--fail-under", "mpa=0", status=2)
    for bad in ("0.5", "f1=nan", "f1=high"):
        assert "NAME=VALUE" in run(command, *paths, "--fail-under", bad, status=2)


def test_an_undefined_figure_fails_its_gate(run):
    run("map", *COCO, "--area-ranges", "huge=1e8:1e9", "--fail-under", "AP_huge=-5", status=1)


@pytest.mark.parametrize("choice", [[], ["--protocol", "coco"], ["--metric", "miss_rate"]])
def test_fail_if_worse(run, tmp_path, choice):
    read(COCO[1])[::3].write(third := tmp_path / "third.parquet")
    run("compare", *COCO, third, *choice, "--fail-if-worse", status=1)
    run("compare", COCO[0], third, COCO[1], *choice, "--fail-if-worse")
    run("compare", *COCO, COCO[1], *choice, "--fail-if-worse")
    assert "--between" in run("compare", *COCO, *choice, "--fail-if-worse", status=2)
    assert "--figure" in run(
        "compare", *COCO, third, *choice, "--fail-if-worse", "--figure", "x", status=2
    )


def test_class_tables_can_be_sorted(run):
    expected = mean_average_precision(*map(read, COCO)).per_class.sort_by("ap")["name"].to_pylist()
    assert [
        line.split()[1] for line in run("map", *COCO, "--sort", "AP").splitlines()[-3:]
    ] == expected
    assert "--sort: got 'x'" in run("evaluate", *COCO, "--sort", "x", status=2)


@pytest.mark.filterwarnings("ignore:no threshold")
@pytest.mark.parametrize(
    ("required", "merit"),
    [
        ({}, "f1"),
        ({"min_precision": 0.6}, "recall"),
        ({"min_recall": 0.3}, "precision"),
        ({"min_precision": 0.5, "min_recall": 0.2}, "f1"),
    ],
)
def test_thresholds_by_brute_force(required, merit):
    a, p = scene_boxes(2, sizes=(150, 200), digits=2)
    p = p._with(score=p.score.astype(np.float32))
    found, tried = best_thresholds(a, p, **required), {label: [] for label in range(3)}
    for score in np.unique(p.score)[::-1].tolist():
        for row in evaluate(a, p, min_score=score).per_class.to_pylist():
            if row["tp"] and all(row[name[4:]] >= least for name, least in required.items()):
                tried[row["label"]].append((row[merit], score))
    assert any(tried.values())
    assert dict(found) == {k: max(own)[1] if own else np.inf for k, own in tried.items()}
    applied = evaluate(a, p, min_score=found).per_class
    assert applied.equals(found.per_class.select(applied.column_names))


def test_a_requirement_that_cannot_be_met():
    a, p = (
        Boxes([BOX, [20, 0, 30, 9]], label="cat"),
        Boxes([FAR, BOX], label="cat", score=[0.9, 0.5]),
    )
    for required, score in (({"min_precision": 0.9}, np.inf), ({"min_recall": 0.9}, 0.5)):
        with pytest.warns(UserWarning, match="for class 'cat'"):
            found = best_thresholds(a, p, **required)
        assert (found["cat"], found.per_class["met"].to_pylist()) == (score, [False])


def test_min_score_by_class(run):
    a, p = map(read, COCO)
    expected = counts(evaluate(a, p[p.score >= np.array([0, 0.3, 0, 0.6])[p.label]]))
    for own in ({"person": 0.3, "dog": 0.6}, {1: 0.3, "3": 0.6}, {1: 0.3, 2: 0, 3: 0.6, "yak": 1}):
        evaluator = boxeval.Evaluator(min_score=own)
        for frame in range(1, 41):
            evaluator.update(a[a.frame == frame], p[p.frame == frame])
        assert counts(evaluate(a, p, min_score=own)) == counts(evaluator.compute()) == expected
    assert (
        json.loads(run("evaluate", *COCO, "--min-score", "person=0.3,dog=0.6", "--json"))["tp"]
        == expected[0]
    )
    with pytest.raises(InputError, match="a threshold for 'dgo', which is no class"):
        evaluate(a, p, min_score={"dgo": 0.5})
    with pytest.raises(InputError, match="disregarded"):
        evaluate(a, p, min_score={"dog": 0.5}, class_agnostic=True)
    assert repr(best_thresholds(a, p)["dog"]) in run("thresholds", *COCO)


def test_published_costs_and_calibration(coco100):
    found = error_costs(*coco100)
    assert [found.counts[kind] for kind in ("class", "location", "duplicate", "missed")] == [
        83,
        1,
        1,
        97,
    ]
    assert found.ap == pytest.approx(mean_average_precision(*coco100).summary["AP50"])
    assert calibration(*coco100).ece == pytest.approx(0.393599455, abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_a_cost_is_the_gain_from_mending_the_boxes_themselves(seed):
    a, p = jumble(seed, flags=False)
    p = p._with(score=np.random.default_rng(seed).random(len(p)))
    result = evaluate(a, p, rule="greedy")._source
    near, same = (
        iou_matrix(a.boxes, p.boxes) * (a.frame[:, None] == p.frame),
        a.label[:, None] == p.label,
    )
    own, other, errors, mended = near * same, near * ~same, {}, {}
    for row in sorted(np.flatnonzero(result.false_positive), key=lambda row: -p.score[row]):
        best, best_other = own[:, row].max(), other[:, row].max()
        tests = {
            "location": 0.1 <= best <= 0.5,
            "class": best_other >= 0.5,
            "duplicate": best >= 0.5,
            "both": best_other > 0.1,
        }
        errors[row] = kind = next(
            (kind for kind, applies in tests.items() if applies), "background"
        )
        target = (own if kind == "location" else other)[:, row].argmax()
        if kind in ("location", "class") and result.missed[target]:
            mended.setdefault(target, row)

    def ap(rows, targets, annotations=a):
        """True predictions are put on their annotations, and false ones far away."""
        boxes = np.where(targets[:, None] >= 0, a.boxes[targets], 999)
        labels = np.where(targets >= 0, a.label[targets], p.label)
        scored = Boxes(boxes, frame=p.frame, label=labels, score=p.score)[rows]
        return mean_average_precision(annotations, scored, min_iou=1, check=False).map

    matched, every = result.matched_annotation, np.arange(len(p))
    unfound = result.missed & ~np.isin(np.arange(len(a)), list(mended))
    expected = {"missed": ap(every, matched, a[~unfound])}
    for kind in ("class", "location", "both", "duplicate", "background"):
        targets = matched.copy()
        for target, row in mended.items():
            targets[row] = target if errors[row] == kind else -1
        expected[kind] = ap(
            [row for row in every if errors.get(row) != kind or targets[row] >= 0], targets
        )
    found = error_costs(a, p)
    assert found.costs == pytest.approx(
        {k: max(v - ap(every, matched), 0) for k, v in expected.items()}
    )
    assert found.counts == {k: [*errors.values()].count(k) for k in expected} | {
        "missed": unfound.sum()
    }
    assert error_costs(a, p, backend="python").costs == found.costs


def test_costs_of_empty_sides():
    assert error_costs(Boxes([BOX]), Boxes([])).costs["missed"] == 1
    assert np.isnan(error_costs(Boxes([]), Boxes([BOX], score=[1])).ap)


def test_label_issues(run, save):
    rows = [
        ("cat", *BOX),
        ("cat", 0, 0, 10, 9.5),
        ("dog", *BOX),
        ("cat", 5, 5, 5, 9),
        ("cat", 90, 0, 110, 10),
        ("cat", *FAR),
    ]
    text = "".join(f"a.jpg,100,100,{','.join(map(str, row))}\n" for row in rows)
    a = save("a.csv", f"image,width,height,label,x1,y1,x2,y2\n{text}")
    p = save(
        "p.csv",
        "image,label,score,x1,y1,x2,y2\na.jpg,dog,0.8,50,50,60,60\na.jpg,dog,0.7,70,70,80,80\na.jpg,dog,0.2,20,70,30,80\n",
    )
    found = label_issues(read(a), read(p)).select(
        ["kind", "suspicion", "annotation_row", "prediction_row", "label"]
    )
    assert [tuple(row.values()) for row in found.to_pylist()] == [
        ("degenerate", 1, 3, None, "cat"),
        ("duplicate", 0.95, 1, None, "cat"),
        ("wrong_class", 0.8, 5, 0, "cat"),
        ("missing", 0.7, None, 1, "dog"),
        ("outside_image", 0.5, 4, None, "cat"),
    ]
    assert label_issues(read(a))["kind"].to_pylist() == ["degenerate", "duplicate", "outside_image"]
    assert len(label_issues(Boxes([BOX, FAR]))) == len(label_issues(Boxes([]))) == 0
    assert label_issues([[BOX, BOX], [BOX]])["frame"].to_pylist() == [0]
    assert "wrong_class" in run("check", a, p)
    assert json.loads(run("check", a, "--json"))["label_issues"]["counts"]["duplicate"] == 1


def test_calibration():
    a = Boxes([BOX, FAR], crowd=[0, 1])
    p = Boxes([BOX, BOX, BOX, FAR], score=np.float32([1, 0.9, 0.7, 0.3]))
    found = calibration(a, p)
    assert found.table["predictions"].to_pylist() == [0] * 7 + [1, 0, 2]
    assert found.ece == pytest.approx((0.9 + 0.7) / 3)
    assert boxeval.verify(a, p, metric="calibration").ok
    with pytest.raises(InputError, match="needs probabilities"):
        calibration(a, Boxes([BOX], score=[80]))
