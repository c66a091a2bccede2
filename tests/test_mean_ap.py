import json
import math
import pickle
import sys
import tracemalloc

import numpy as np
import pytest
from scenes import (
    BACKENDS,
    RULES,
    coco_dataset,
    grid_boxes,
    pycocotools_eval,
    scene_boxes,
    write_json,
)

from boxeval import Boxes, InputError, mean_average_precision, pr_curve, read, verify

A, B = [10, 10, 20, 20], [50, 50, 20, 20]

pytestmark = pytest.mark.filterwarnings("ignore:COCO's cap")


@pytest.fixture
def from_json(tmp_path):
    def run(dataset, results, **options):
        return mean_average_precision(*map(read, write_json(tmp_path, dataset, results)), **options)

    return run


def test_coco100(data, from_json):
    dataset, results = (
        json.loads((data / "coco100" / name).read_text("utf-8"))
        for name in ("annotations.json", "predictions.json")
    )
    result = from_json(dataset, results)
    assert result.map == 0.5045806987249628
    assert result.stats.round(3).tolist() == [
        0.505,
        0.697,
        0.573,
        0.586,
        0.519,
        0.501,
        0.387,
        0.594,
        0.595,
        0.640,
        0.566,
        0.564,
    ]
    assert result.stats.tolist() == pycocotools_eval({"info": {}} | dataset, results).stats.tolist()


@pytest.mark.parametrize("seed", range(12))
def test_equals_pycocotools_bit_for_bit(instruction_set, from_json, seed):
    shape = {"images": 2, "classes": 1, "most": 150} if seed % 6 == 5 else {}
    dataset, results = coco_dataset(seed, **shape)
    theirs = pycocotools_eval(dataset, results)
    ours = from_json(dataset, results, threads=seed % 3 + 1)
    assert ours.stats.tolist() == theirs.stats.tolist()
    by_class = theirs.eval["precision"][..., 0, -1].mean(axis=(0, 1))
    np.testing.assert_allclose(
        ours.per_class["ap"], np.where(by_class < 0, np.nan, by_class), atol=1e-14
    )


@pytest.mark.parametrize(
    ("overrides", "params"),
    [
        ({"max_predictions": [1, 2, 3]}, {"maxDets": [1, 2, 3]}),
        ({"max_predictions": [100, 300, 1000]}, {"maxDets": [100, 300, 1000]}),
        ({"min_iou": np.arange(1, 21) / 20}, {"iouThrs": np.arange(1, 21) / 20}),
        (
            {"area_ranges": {"a": (0, 64), "b": (64, 800), "c": (400, 1e4)}},
            {"areaRng": [[0, 1e10], [0, 64], [64, 800], [400, 1e4]]},
        ),
    ],
)
@pytest.mark.parametrize("backend", ["native", "python"])
def test_overrides_equal_pycocotools(from_json, overrides, params, backend):
    dataset, results = coco_dataset(20, classes=2)
    theirs = pycocotools_eval(dataset, results, **params)
    expected = theirs.stats.tolist()
    if expected[0] == -1:  # pycocotools looks for a cap of 100 only.
        precision = theirs.eval["precision"][..., 0, -1]
        expected[0] = precision[precision > -1].mean()
    assert from_json(dataset, results, backend=backend, **overrides).stats.tolist() == expected


@pytest.mark.parametrize("seed", range(8))
def test_equals_lvis_bit_for_bit(tmp_path, monkeypatch, seed):
    monkeypatch.setitem(sys.modules, "cv2", object())  # Only for drawing, and it needs libGL.
    import lvis

    monkeypatch.setattr(np, "float", float, raising=False)  # lvis predates NumPy 1.24.
    rng = np.random.default_rng(seed)
    dataset, results = coco_dataset(
        seed, classes=5, **({"images": 2, "most": 250} if seed == 7 else {})
    )
    for image in dataset["images"]:
        present = {
            each["category_id"]
            for each in dataset["annotations"]
            if each["image_id"] == image["id"]
        }
        image["neg_category_ids"] = [
            k for k in range(1, 7) if k not in present and rng.random() < 0.5
        ]
        image["not_exhaustive_category_ids"] = [k for k in present if rng.random() < 0.3]
    for category in dataset["categories"]:
        category["frequency"] = "rcf"[rng.integers(3)]
    for annotation in dataset["annotations"]:
        annotation["ignore"] = int(rng.random() < 0.1)
    paths = write_json(tmp_path, dataset, results)
    theirs = lvis.LVISEval(*map(str, paths), "bbox")
    theirs.run()
    for backend in ("native", "python"):
        ours = mean_average_precision(*map(read, paths), protocol="lvis", backend=backend)
        assert ours.stats.tolist() == list(theirs.results.values())
    assert ours.stat_names[6:9] == ("APr", "APc", "APf")


@pytest.mark.parametrize("protocol", ["coco", "voc07", "voc12", "plain"])
@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {
            "min_iou": [0.2, 0.5],
            "max_predictions": 2,
            "area_ranges": {"tiny": (0, 4)},
            "method": "trapezoid",
        },
        {"method": "101_point"},
    ],
)
def test_against_the_reference(protocol, overrides):
    sides = scene_boxes(4, make=grid_boxes, frames=5)
    result = verify(*sides, protocol=protocol, rule="greedy", backend="python", **overrides)
    assert (result.mismatches, result.ties) == ((), 0)


@pytest.mark.parametrize("rule", RULES)
def test_plain_is_the_area_under_each_exact_curve(rule):
    sides = scene_boxes(5)
    result = mean_average_precision(*sides, protocol="plain", rule=rule)
    curves = [pr_curve(*sides, rule=rule, label=label) for label in range(3)]
    areas = [curve.average_precision() for curve in curves]
    assert result.per_class["ap"].to_pylist() == areas
    assert result.map == pytest.approx(np.mean(areas))
    assert result.weighted_map == pytest.approx(
        np.average(areas, weights=[curve.annotations for curve in curves])
    )
    assert pickle.loads(pickle.dumps(result)).curve(1).to_dict() == curves[1].to_dict()


def test_protocol_curves_carry_their_scores(from_json):
    dataset, results = coco_dataset(1)
    ours, theirs = from_json(dataset, results), pycocotools_eval(dataset, results).eval
    curve = ours.curve("c2", min_iou=0.75, area="medium")
    assert curve.average_precision("101_point") == pytest.approx(
        theirs["precision"][5, :, 1, 2, 2].mean()
    )
    assert curve.score[np.searchsorted(curve.recall, 0.01)] == theirs["scores"][5, 1, 1, 2, 2]
    assert ours.curve(2).tp.tolist() == ours.curve("c2", min_iou=0.5).tp.tolist()


def case(annotations, predictions, images=(1,), classes=(1,)):
    def records(rows):
        return [
            {"image_id": images[0], "category_id": 1}
            | (row if isinstance(row, dict) else {"bbox": row})
            for row in rows
        ]

    dataset = {
        "images": [{"id": image, "width": 100, "height": 100} for image in images],
        "categories": [{"id": label, "name": f"c{label}"} for label in classes],
        "annotations": [{"id": i + 1} | row for i, row in enumerate(records(annotations))],
    }
    return dataset, [{"score": 0.9} | row for row in records(predictions)]


DENSE = [[30 * i, 0, 20, 20] for i in range(150)]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("inputs", "options", "expected"),
    [
        pytest.param(case([{"bbox": A, "id": 0}], [A]), {}, 1, id="annotation id 0"),
        pytest.param(
            case([A, {"bbox": B, "id": 1, "image_id": 2}], [A, {"bbox": B, "image_id": 2}], (1, 2)),
            {},
            1,
            id="repeated ids",
        ),
        pytest.param(case([A], [A]), {"max_predictions": [1, 10, 300]}, 1, id="other caps"),
        pytest.param(case([A], [A]), {"max_predictions": [300]}, 1, id="one cap"),
        pytest.param(case(DENSE, DENSE), {"min_iou": 0.5}, 67 / 101, id="dense"),
        pytest.param(
            case(DENSE, DENSE), {"min_iou": 0.5, "max_predictions": None}, 1, id="dense without cap"
        ),
        pytest.param(case([A], []), {}, 0, id="no predictions"),
        pytest.param(case([A], [A], ("a1",)), {}, 1, id="string id"),
        pytest.param(
            case([A], [{"bbox": A, "image_id": "7"}], ("007", "7")), {}, 0, id="strings kept apart"
        ),
        pytest.param(case([A, {"bbox": B, "ignore": 1}], [A]), {}, 1, id="ignore"),
        pytest.param(case([A], [A, B]), {}, 1, id="tie, hit first"),
        pytest.param(case([A], [B, A]), {}, 0.5, id="tie, miss first"),
        pytest.param(
            case([A], [A, {"bbox": B, "category_id": 2}], classes=(1, 2)),
            {},
            1,
            id="class without annotations",
        ),
        pytest.param(case([A, B], [A]), {}, 51 / 101, id="half, coco"),
        pytest.param(case([A, B], [A]), {"protocol": "voc12"}, 0.5, id="half, voc12"),
        pytest.param(case([A, B], [A]), {"protocol": "voc07"}, 6 / 11, id="half, voc07"),
        pytest.param(case(DENSE[:10], DENSE[:7]), {}, 70 / 101, id="recall grid"),
        pytest.param(
            case([A], [{"bbox": A, "score": 0.3}, [10, 10, 20, 12]]),
            {},
            0.65,
            id="score before overlap",
        ),
        pytest.param(
            case([[1, 1, 9, 9]], [[1, 1, 9, 4]]), {"protocol": "voc12"}, 1, id="voc pixels"
        ),
        pytest.param(
            case([[1, 1, 9, 9]], [[1, 1, 9, 4]]),
            {"protocol": "voc12", "min_iou": 0.501},
            0,
            id="voc pixels, no more",
        ),
        pytest.param(
            case([A, [11, 10, 20, 20]], [A, A]),
            {"protocol": "voc12"},
            0.5,
            id="voc takes only its best",
        ),
        pytest.param(
            case([A, {"bbox": B, "ignore": 1}], [B, B, A]),
            {"protocol": "voc12"},
            1,
            id="difficult absorbs any number",
        ),
    ],
)
def test_hard_cases(from_json, inputs, options, expected, backend):
    assert from_json(*inputs, backend=backend, **options).map == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (case([A], [{"bbox": A, "image_id": "1"}]), r"1 \(int\).*'1' \(str\)"),
        (case([A], [A, [math.nan] * 4]), "results.json.*1"),
        (case([A], [{"bbox": A, "score": math.nan}]), "results.json.*0"),
        (case([A], [A, [70, 50, -20, 20]]), "results.json.*1.*drop_invalid"),
        (case([A], [{"bbox": A, "category_id": 0}, B], classes=(1, 2)), r"class 0.*offset of \+1"),
        (case([A], [[0.1, 0.1, 0.2, 0.2]]), "normalised"),
    ],
)
def test_hard_errors(from_json, inputs, message):
    with pytest.raises(InputError, match=message):
        from_json(*inputs)


def test_a_stated_area_sizes_an_annotation_and_not_a_result(from_json):
    pseudo_label = {"bbox": A, "area": 5000, "score": 1}
    stray = {"bbox": B, "area": 5000, "score": 1}
    summary = from_json(*case([pseudo_label], [stray, A])).summary
    assert (summary["APs"], summary["APm"]) == (-1, pytest.approx(1))


def test_the_cap_warns(from_json):
    with pytest.warns(UserWarning, match="cut 50 "):
        assert from_json(*case(DENSE, DENSE)).cut == 50


def test_class_without_annotations_has_no_ap(from_json):
    result = from_json(*case([A], [A, {"bbox": B, "category_id": 2}], classes=(1, 2)))
    assert math.isnan(result.per_class["ap"][1].as_py())
    assert result.summary["APl"] == -1
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["per_class"][1]["ap"] is None
    nothing = from_json(*case([], [A]))
    assert math.isnan(nothing.map)
    assert nothing.stats.tolist() == [-1] * 12


def test_memory_follows_boxes_not_classes(tmp_path):
    sides = [
        read(path) for path in write_json(tmp_path, *case([A], [A], range(1, 21), range(1, 10_001)))
    ]
    tracemalloc.start()
    result = mean_average_precision(*sides)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.map == pytest.approx(1)
    assert peak < 16e6


def test_voc_ties_go_by_image_name(from_json):
    dataset, results = case([A], [A, {"bbox": B, "image_id": 2}], (1, 2))
    dataset["images"][0]["file_name"], dataset["images"][1]["file_name"] = "b.jpg", "a.jpg"
    assert from_json(dataset, results, protocol="voc12").map == 0.5
    assert from_json(dataset, results).map == pytest.approx(1)


@pytest.mark.parametrize(
    ("folder", "sides", "box_format", "options", "expected"),
    [
        (
            "voc-sample",
            ("groundtruths", "detections"),
            "xywh",
            {"protocol": "voc12", "min_iou": 0.3},
            0.2456866804,
        ),
        (
            "voc-sample",
            ("groundtruths", "detections"),
            "xywh",
            {"protocol": "voc07", "min_iou": 0.3},
            0.2683982683,
        ),
        ("voc85", ("ground-truth", "detection-results"), "xyxy", {"protocol": "voc12"}, 0.310477),
    ],
)
@pytest.mark.parametrize("backend", ["native", "python"])
def test_published_voc_figures(data, folder, sides, box_format, options, expected, backend):
    boxes = [read(data / folder / side, format="text", box_format=box_format) for side in sides]
    assert mean_average_precision(*boxes, backend=backend, **options).map == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protocol": "kitti"}, "protocol: got 'kitti'"),
        ({"protocol": "lvis"}, "needs an LVIS file"),
        ({"rule": "gated"}, "protocol='plain'"),
        ({"max_dets": 5}, "unknown setting 'max_dets'"),
        ({"min_iou": []}, "min_iou"),
        ({"max_predictions": 0}, "max_predictions"),
        ({"area_ranges": {"x": (5, 1)}}, "smallest, largest"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        mean_average_precision(Boxes([A]), Boxes([A], score=[1]), **options)
