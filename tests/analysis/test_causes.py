import json

import numpy as np
import pytest
from analysis.scenes import jumble

import boxeval
from boxeval import Boxes, InputError, confusion_matrix, error_causes, evaluate, pairwise_iou


def causes_by_definition(annotations, predictions, result, poor_iou):
    matched_annotation, least = result._source.matched_annotation, result.min_iou
    near = pairwise_iou(annotations.boxes, predictions.boxes)
    near *= annotations.frame[:, None] == predictions.frame
    near[annotations.ignore | annotations.crowd] = 0
    near[:, predictions.score < result.settings.min_score] = 0
    same = annotations.label[:, None] == predictions.label
    matched = np.isin(np.arange(len(annotations)), matched_annotation)[:, None]
    fits, poor = near >= least, near >= poor_iou

    def first_that_applies(tests, axis, otherwise):
        return np.select([test.any(axis) for test in tests.values()], list(tests), otherwise)

    of_predictions = {
        "assignment": fits & same & ~matched,
        "duplicate": fits & same,
        "wrong_class": fits,
        "poor_fit": poor,
    }
    of_annotations = {"assignment": fits & same, "misclassified": fits, "poor_fit": poor}
    missed = ~(matched[:, 0] | annotations.ignore | annotations.crowd)
    return (
        first_that_applies(of_predictions, 0, "background")[matched_annotation == -1].tolist(),
        first_that_applies(of_annotations, 1, "unseen")[missed].tolist(),
    )


@pytest.mark.parametrize("rule", ["hungarian", "gated", "greedy"])
@pytest.mark.parametrize(("frames", "crowding", "poor_iou"), [(150, 8, 0.1), (2, 300, 0.3)])
def test_causes_follow_their_definitions(rule, frames, crowding, poor_iou):
    sides = jumble(1, frames, crowding)
    result = evaluate(*sides, rule=rule, min_iou=0.4, min_score=0.1)
    found = error_causes(result, poor_iou=poor_iou)
    fp, fn = causes_by_definition(*sides, result, poor_iou)
    assert found.per_false_positive["cause"].to_pylist() == fp
    assert found.per_miss["cause"].to_pylist() == fn
    assert len(set(fp)) >= 4
    assert len(set(fn)) >= 3
    assert found.false_positives == {cause: fp.count(cause) for cause in found.false_positives}
    assert (sum(found.false_positives.values()), sum(found.misses.values())) == (
        result.fp,
        result.fn,
    )
    for causes, counts in zip(
        found.per_class.to_pylist(), result.per_class.to_pylist(), strict=True
    ):
        for kind in ("fp", "fn"):
            assert sum(n for name, n in causes.items() if name.startswith(kind)) == counts[kind]


def test_hungarian_can_lose_a_good_pair():
    sides = Boxes([[2, 1, 6, 4], [4, 1, 8, 4]]), Boxes([[2, 1, 7, 4], [1, 1, 5, 4]])
    result = evaluate(*sides, min_iou=0.7)
    found = error_causes(result)
    assert found.per_false_positive["cause"].to_pylist() == ["assignment", "poor_fit"]
    assert found.misses == {"assignment": 1, "misclassified": 0, "poor_fit": 1, "unseen": 0}
    assert confusion_matrix(result).matrix.tolist() == [[0, 2], [2, 0]]


def test_confusions_are_one_to_one():
    here, there = [0, 0, 10, 10], [50, 0, 60, 10]
    annotations = Boxes([here, there], label=["cat", "fox"])
    predictions = Boxes([[1, 0, 10, 10], here, there, there], label=["dog", "fox", "fox", "cat"])
    found = confusion_matrix(evaluate(annotations, predictions))
    assert found.labels == ("cat", "dog", "fox", "background")
    assert found.matrix.tolist() == [[0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 1, 0], [1, 1, 0, 0]]


@pytest.mark.parametrize("seed", range(4))
def test_confusion_matrix_adds_up(seed):
    result = evaluate(*jumble(seed), min_iou=0.3)
    matrix, counts = confusion_matrix(result).matrix, result.per_class.to_pydict()
    assert matrix.diagonal().tolist() == [*counts["tp"], 0]
    assert matrix.sum(axis=1)[:-1].tolist() == counts["annotations"]
    assert matrix.sum(axis=0)[:-1].tolist() == counts["predictions"]
    assert matrix[0, 1] > 0


def test_threads_change_nothing():
    sides = jumble(0, frames=5000)
    one, two = (evaluate(*sides, threads=threads) for threads in (1, 2))
    for analysis in (error_causes, confusion_matrix, boxeval.intervals):
        assert analysis(one).to_dict() == analysis(two).to_dict()


def test_iou_distribution():
    result = evaluate(*jumble(0), min_iou=0.25)
    ious, found = result.matches["iou"].to_numpy(), boxeval.iou_distribution(result, bins=6)
    assert found.counts.tolist() == np.histogram(ious, 6, (0.25, 1))[0].tolist()
    assert (found.mean, found.median) == pytest.approx((ious.mean(), np.median(ious)))
    same = Boxes([[0.1, 0.1, 10.7, 10.3]])
    assert boxeval.iou_distribution(evaluate(same, same, min_iou=1)).counts[-1] == 1


ANALYSES = [
    error_causes,
    confusion_matrix,
    boxeval.iou_distribution,
    boxeval.worst_frames,
    boxeval.timeline,
    boxeval.false_alarms,
    boxeval.intervals,
    lambda result: boxeval.slices(result, by_frame=str),
    lambda result: boxeval.disagreements(result, result),
    lambda result: boxeval.paired_difference(result, result),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("counts", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_names_stay_text_and_empty_sides_work(analysis, counts):
    name = "<b>[red]\x1b[2J"
    box = Boxes([[0, 0, 10, 10]], frame=name, label=name, score=[0.5])
    found = analysis(evaluate(box[: counts[0]]._with(score=None), box[: counts[1]]))
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["settings"]["min_iou"] == 0.5
    assert "<table" in found._repr_html_()
    assert "<b>" not in found._repr_html_()
    assert "\x1b" not in repr(found)


@pytest.mark.parametrize("analysis", ANALYSES)
def test_streamed_results_are_refused(analysis):
    evaluator = boxeval.Evaluator()
    evaluator.update(*jumble(0))
    with pytest.raises(InputError, match="streamed"):
        analysis(evaluator.compute())
