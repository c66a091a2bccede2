"""Small inputs on which evaluators go wrong, through every way into and through the drop-in."""

import codecs
import json
import math
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from coco.patterns import configure, distributed, finish, in_batches, indexed, plain, run
from coco.scenes import OURS, THEIRS, save

from boxeval import InputError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

A, B = [10, 10, 20, 20], [50, 50, 20, 20]


def truth_of(*annotations, images=(1,), classes=(1,)):
    usual = {"image_id": images[0], "category_id": classes[0], "iscrowd": 0}
    records = [each if isinstance(each, dict) else {"bbox": each} for each in annotations]
    return {
        "info": {},
        "images": [{"id": image, "width": 100, "height": 100} for image in images],
        "categories": [{"id": label} for label in classes],
        "annotations": [
            usual | {"id": number, "area": record["bbox"][2] * record["bbox"][3]} | record
            for number, record in enumerate(records, 1)
        ],
    }


def found(bbox, **fields):
    return {"image_id": 1, "category_id": 1, "bbox": bbox, "score": 0.9} | fields


class CellByCell(OURS.COCOeval):
    def evaluateImg(self, *arguments):
        return super().evaluateImg(*arguments)


@pytest.fixture(params=["files", "dicts", "entries read", "cell by cell"])
def evaluate(request, tmp_path):
    def evaluated(dataset, results, **settings):
        if request.param == "files":
            return plain(OURS, *save(tmp_path, dataset, results), **settings)
        truth = indexed(OURS, dataset)
        kind = CellByCell if request.param == "cell by cell" else OURS.COCOeval
        evaluator = configure(kind(truth, truth.loadRes(results), "bbox"), **settings)
        evaluator.evaluate()
        if request.param == "entries read":
            evaluator.evalImgs = [entry and dict(entry) for entry in evaluator.evalImgs]
        return finish(evaluator)

    return evaluated


def row_of(count):
    return [[30 * place, 0, 20, 20] for place in range(count)]


RIGHT_RESULTS = {
    "annotation id 0": (truth_of({"bbox": A, "id": 0}), [found(A)], 1),
    "annotation id -1": (truth_of({"bbox": A, "id": -1}, B), [found(A), found(A)], 51 / 101),
    "annotation id in words": (truth_of({"bbox": A, "id": "first"}), [found(A)], 1),
    "repeated annotation ids": (
        truth_of(A, {"bbox": B, "id": 1, "image_id": 2}, images=(1, 2)),
        [found(A), found(B, image_id=2)],
        1,
    ),
    "repeated in one image": (truth_of(A, {"bbox": B, "id": 1}), [found(A), found(B)], 1),
    "no predictions": (truth_of(A), [], 0),
    "no annotations": (truth_of(), [found(A)], -1),
    "string ids": (truth_of(A, images=("a1",)), [found(A, image_id="a1")], 1),
    "string classes": (truth_of(A, classes=("cat",)), [found(A, category_id="cat")], 1),
    "007 is not 7": (truth_of(A, images=("007", "7")), [found(A, image_id="7")], 0),
    "ids beyond floats": (
        truth_of(A, images=(2**62, 2**62 + 1)),
        [found(A, image_id=2**62 + 1)],
        0,
    ),
    "ids beyond int64": (truth_of(A, images=(2**63 + 1, 2**63, -1)), [found(A, image_id=2**63)], 0),
    "hit, then a tied miss": (truth_of(A), [found(A), found(B)], 1),
    "miss, then a tied hit": (truth_of(A), [found(B), found(A)], 0.5),
    "class with no annotations": (
        truth_of(A, classes=(1, 2)),
        [found(A), found(B, category_id=2)],
        1,
    ),
    "half found": (truth_of(A, B), [found(A)], 51 / 101),
    "recall grid": (truth_of(*row_of(10)), [found(box) for box in row_of(7)], 70 / 101),
    "score before overlap": (truth_of(A), [found(A, score=0.3), found([10, 10, 20, 12])], 0.65),
}


@pytest.mark.parametrize(("dataset", "results", "ap"), RIGHT_RESULTS.values(), ids=RIGHT_RESULTS)
def test_right_result(evaluate, dataset, results, ap):
    assert evaluate(dataset, results).stats[0] == pytest.approx(ap)


def test_a_match_with_id_0_is_positive_and_rounds_to_the_id(evaluate):
    matches = evaluate(truth_of({"bbox": A, "id": 0}), [found(A)]).evalImgs[0]["dtMatches"]
    assert (matches > 0).all()
    assert (matches.astype(int) == 0).all()


@pytest.mark.parametrize("caps", [[1, 10, 300], [300]])
def test_another_cap(evaluate, caps, capsys):
    stats = evaluate(truth_of(A), [found(A)], maxDets=caps, iouThrs=[0.5, 0.75]).stats
    assert stats == pytest.approx([1, 1, 1, 1, -1, -1, 1, 1, 1, 1, -1, -1])
    assert "maxDets=300 ] = 1.000" in capsys.readouterr().out.splitlines()[0]


def test_dense_image(evaluate):
    dataset, results = truth_of(*row_of(150)), [found(box) for box in row_of(150)]
    with pytest.warns(UserWarning, match="cut 50 of them"):
        assert evaluate(dataset, results).stats[0] == pytest.approx(67 / 101)
    assert evaluate(dataset, results, maxDets=[1, 10, 10**12]).stats[0] == pytest.approx(1)


def test_keys_left_out(evaluate):
    dataset = truth_of(A, [0, 0, 50, 50])
    del dataset["info"], dataset["annotations"][0]["area"], dataset["annotations"][0]["iscrowd"]
    stats = evaluate(dataset, [found(A)]).stats
    assert stats[3:6] == pytest.approx([1, 0, -1])


@pytest.mark.parametrize(
    ("dataset", "results", "warning"),
    [
        (truth_of(A, {"bbox": B, "ignore": 1}), [found(A)], r"id 2.*`ignore` flag has no effect"),
        (truth_of(A, [70, 50, -20, 20]), [found(A)], "id 2.*negative width"),
        (truth_of(A, {"bbox": [70, 50, -20, 20], "area": 9}), [found(A)], "id 2.*negative width"),
        (truth_of(A), [found([30, 30, -20, -20]), found(A)], "id 1.*negative width"),
        (
            truth_of(A, {"bbox": B, "category_id": 2}, classes=(1, 2)),
            [found(A, category_id=0), found(B)],
            r"class 0.*off by one.*\+1",
        ),
    ],
)
def test_gives_pycocotools_figure_and_warns(evaluate, tmp_path, dataset, results, warning):
    with pytest.warns(UserWarning, match=warning) as caught:
        ours = evaluate(dataset, results)
    assert len(caught) == 1
    assert ours.stats.tolist() == plain(THEIRS, *save(tmp_path, dataset, results)).stats.tolist()


@pytest.mark.parametrize(
    ("dataset", "results", "message"),
    [
        (truth_of(A), [found(A, image_id="1")], r"\[0\]: got image_id '1'.*they have 1,"),
        (truth_of(A), [found(A, category_id="1")], "such as '1'.*such as 1;"),
        (truth_of(A), [found(A), found(A, image_id=5)], r"\[1\]: got image_id 5.*another data set"),
        (
            truth_of(A),
            [found(A), found([math.nan] * 4)],
            r"\[1\] \(id 2, image 1\): got bbox \[nan",
        ),
        (truth_of(A), [found(A), found([0, 0, math.inf, 1])], r"\[1\].*got bbox.*inf"),
        (truth_of(A), [found(A, score=math.nan)], r"\[0\].*got score nan"),
        (truth_of(A, [math.nan] * 4), [found(A)], "id 2, image 1.*got bbox"),
        (truth_of({"bbox": A, "area": math.nan}), [found(A)], "id 1.*got area nan"),
        (truth_of(A), [found(A), found(A, score=None)], "id 2.*got no score"),
        (truth_of(A), [found(A), found(A, score="high")], "id 2.*got score 'high'"),
        (truth_of(A), [found(A), found([1, 2, 3])], r"\[1\]: got bbox \[1, 2, 3\]"),
        (truth_of(A), [found(A), 5], r"\[1\]: got 5, expected a dict"),
        (truth_of(A), [{"image_id": 1, "category_id": 1}], r"\[0\]: got no bbox"),
        (truth_of(A), [found([0.1, 0.1, 0.2, 0.2])], "cocoDt look normalised"),
        (truth_of([0.1, 0.1, 0.2, 0.2]), [found(A)], "cocoGt look normalised"),
    ],
)
def test_refused(evaluate, dataset, results, message):
    with pytest.raises(InputError, match=message):
        evaluate(dataset, results)


@pytest.mark.parametrize(
    "setting", [{"iouThrs": []}, {"areaRng": [1, 2]}, {"maxDets": [-1]}, {"recThrs": "all"}]
)
def test_bad_settings_are_named(evaluate, setting):
    with pytest.raises(InputError, match=f"params.{next(iter(setting))}: got"):
        evaluate(truth_of(A), [found(A)], **setting)


def test_an_unknown_image_is_still_an_assertion_error():
    with pytest.raises(AssertionError, match="image_id 5"):
        indexed(OURS, truth_of(A)).loadRes([found(A, image_id=5)])


def test_id_types_differ_between_assigned_data_sets():
    other = truth_of({"bbox": A, "score": 0.9}, images=("1",))
    with pytest.raises(InputError, match=r"such as '1'.*such as 1;"):
        run(OURS.COCOeval(indexed(OURS, truth_of(A)), indexed(OURS, other), "bbox"))


def test_units_are_not_refused_on_a_batch_or_when_settled(evaluate, monkeypatch):
    dataset, results = truth_of(A, images=(1, 2)), [found([0.1, 0.1, 0.2, 0.2])]
    with pytest.warns(UserWarning, match="look normalised"):
        assert evaluate(dataset, results, imgIds=[1]).stats[0] == 0
    monkeypatch.setattr(OURS.COCOeval, "check_units", False)
    assert evaluate(dataset, results).stats[0] == 0


def test_image_in_two_shards_counts_once_and_warnings_come_once():
    dataset = truth_of(A, {"bbox": B, "image_id": 2}, images=(1, 2, 3))
    results = [found(A), found(B, image_id=2), found(B, category_id=9)]
    batches = in_batches([1], results, 1) + in_batches([1, 2, 3], results, 2)
    with pytest.warns(UserWarning, match="class 9") as caught:
        assert distributed(OURS, indexed(OURS, dataset), batches).stats[0] == pytest.approx(1)
    assert len(caught) == 1


def test_sparse_classes_take_memory_by_the_boxes(tmp_path):
    paths = save(tmp_path, truth_of(A, images=range(1, 21), classes=range(1, 10_001)), [found(A)])
    tracemalloc.start()
    try:
        assert plain(OURS, *paths).stats[0] == pytest.approx(1)
        assert tracemalloc.get_traced_memory()[1] < 16e6
    finally:
        tracemalloc.stop()


def test_saved_on_windows(tmp_path):
    paths = tmp_path / "A.JSON", tmp_path / "R.JSON"
    for path, content in zip(paths, (truth_of(A), [found(A)]), strict=True):
        text = json.dumps(content, indent=1).replace("\n", "\r\n\r\n")
        path.write_bytes(codecs.BOM_UTF8 + text.encode())
    evaluator = plain(OURS, *paths)
    assert evaluator.stats[0] == pytest.approx(1)
    assert evaluator.cocoGt.dataset == truth_of(A)


@pytest.mark.parametrize("which", [0, 1])
def test_cut_short(tmp_path, which):
    paths = save(tmp_path, truth_of(A), [found(A)])
    path = Path(paths[which])
    path.write_text(path.read_text("utf-8")[:-20])
    with pytest.raises(InputError, match=rf"{path.name}.*line 1 column \d+"):
        plain(OURS, *paths)


@pytest.mark.parametrize(
    ("results", "message"),
    [
        (np.zeros((2, 6)), r"shape \(2, 6\), expected an N×7"),
        (np.array([[1, *A, 0.9, 1], [np.nan, *A, 0.9, 1]]), r"results\[1\]"),
        ({"annotations": []}, "got a dict, expected a path"),
    ],
)
def test_other_results_are_refused(results, message):
    with pytest.raises(InputError, match=message):
        indexed(OURS, truth_of(A)).loadRes(results)


def test_steps_out_of_order():
    evaluator = OURS.COCOeval(indexed(OURS, truth_of(A)), iouType="bbox")
    with pytest.raises(InputError, match="cocoDt: got None"):
        evaluator.evaluate()
    with pytest.raises(RuntimeError, match=r"needs evaluate\(\)"):
        evaluator.accumulate()
    with pytest.raises(RuntimeError, match=r"needs accumulate\(\)"):
        evaluator.summarize()


def test_thresholds_that_rounding_has_moved(evaluate):
    stats = evaluate(truth_of(A), [found(A)], iouThrs=np.arange(0.5, 1, 0.05)).stats
    assert stats[2] == pytest.approx(1)


def test_one_name_selects_one_category():
    names = [{"id": 1, "name": "car"}, {"id": 2, "name": "carrot"}]
    assert indexed(OURS, {"categories": names}).getCatIds(catNms="carrot") == [2]


def test_entries_of_a_repeated_image_do_not_fit(evaluate):
    evaluator = evaluate(truth_of(A), [found(A)])
    evaluator.evalImgs = evaluator.evalImgs * 2
    with pytest.raises(InputError, match="repeated image"):
        evaluator.accumulate()


@pytest.mark.parametrize("by_cell", [False, True])
@pytest.mark.parametrize("wrap", [np.array, lambda value: np.array([value]), "tensor"])
def test_numbers_as_strings_and_as_arrays_of_one_element(wrap, by_cell):
    wrap = pytest.importorskip("torch").tensor if wrap == "tensor" else wrap
    record = {"image_id": wrap(1), "category_id": 1, "bbox": ["10", "10", "20.0", 20]}
    dataset = {"images": [{"id": wrap(1)}], "categories": [{"id": 1}]}
    truth = indexed(OURS, dataset | {"annotations": [record | {"id": 1, "area": wrap(400.0)}]})
    results = truth.loadRes([record | {"score": 0.9}])
    evaluator = OURS.COCOeval(truth, results, "bbox")
    evaluator.params.iouThrs = [0.0, 0.5] if by_cell else [0.5]
    evaluator.evaluate()
    assert finish(evaluator).stats[[0, 3]] == pytest.approx(1)
    assert results.dataset["annotations"][0]["area"] == 400
