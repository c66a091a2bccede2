import json

import numpy as np
import pytest
from analysis.scenes import jumble
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import boxeval
from boxeval import Boxes, InputError, confusion_matrix, error_causes, evaluate, pairwise_iou


def most_matches(fits):
    return int((maximum_bipartite_matching(csr_array(fits)) >= 0).sum())


@pytest.mark.parametrize("rule", ["hungarian", "gated", "greedy"])
@pytest.mark.parametrize(("frames", "crowding", "poor_iou"), [(150, 8, 0.1), (2, 300, 0.3)])
def test_causes_follow_their_definitions(rule, frames, crowding, poor_iou):
    a, p = jumble(1, frames, crowding)
    region = boxeval.Region(
        [[0, 0], [3 * crowding**0.5 + 5, 0], [3 * crowding**0.5 + 5, 99], [0, 99]]
    )
    result = evaluate(a, p, rule=rule, min_iou=0.4, min_score=0.2, region=region)
    found, matched = error_causes(result, poor_iou=poor_iou), result._source.matched_annotation
    fp, fn = (table["cause"].to_pylist() for table in (found.per_false_positive, found.per_miss))
    near = (
        pairwise_iou(a.boxes, p.boxes)
        * (a.frame[:, None] == p.frame)
        * ~(a.ignore | a.crowd)[:, None]
    )
    same, inside, kept = a.label[:, None] == p.label, region.contains(p), matched != -3

    # The confusions are those of the matrix.
    matrix, mistaken_for = confusion_matrix(result).matrix[:-1, :-1], found._codes.mistaken_for
    assert fp.count("wrong_class") == fn.count("misclassified") == matrix.sum() - matrix.trace() > 0
    # The next causes take as many misses as a perfect matching would gain without each.
    free = (
        (near >= 0.4)
        & same
        & (mistaken_for < 0)
        & ~np.isin(np.arange(len(a)), mistaken_for)[:, None]
    )
    gains = np.diff(
        [result.tp, *(most_matches(free & own) for own in (kept, inside, True))]
    ).tolist()
    assert [fn.count(cause) for cause in ("assignment", "low_score", "outside_region")] == gains
    assert min(gains[1:]) > 0
    assert fp.count("assignment") <= gains[0]
    # The others have the first cause that one box shows.
    fits, poor = (near >= 0.4) & kept, (near >= poor_iou) & kept
    for causes, rows, tests, axis, otherwise in (
        (
            fp,
            matched == -1,
            {"duplicate": fits & same, "extra_class": fits, "poor_fit": poor},
            0,
            "background",
        ),
        (fn, result._source.missed, {"merged": fits, "poor_fit": poor}, 1, "unseen"),
    ):
        expected = np.select([test.any(axis) for test in tests.values()], list(tests), otherwise)[
            rows
        ]
        is_simple = np.isin(causes, [*tests, otherwise])
        assert np.array(causes)[is_simple].tolist() == expected[is_simple].tolist()
        assert set(causes) >= set(tests)
    table = found.per_false_positive.to_pydict()
    own = p[table["prediction_row"]]
    assert [table[k] for k in ("label", "score", "x_max")] == [
        each.tolist() for each in (own.label, own.score, own.boxes[:, 2])
    ]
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
    assert found.per_miss["cause"].to_pylist() == ["assignment", "poor_fit"]
    assert confusion_matrix(result).matrix.tolist() == [[0, 2], [2, 0]]


def test_one_prediction_on_two_players_is_not_blamed_on_the_assignment(data):
    sides = boxeval.formats.read_pair(
        data / "basketball/gt", data / "basketball/pred", frame_offset=1
    )
    misses = error_causes(evaluate(*sides)).misses
    assert misses["assignment"] <= 8 < 700 < misses["merged"]
    court = boxeval.Region.load(data / "basketball/court.json").with_margin(0)
    assert error_causes(evaluate(*sides, region=court)).misses["outside_region"] == pytest.approx(
        2565 - 1136, abs=8
    )
    assert error_causes(evaluate(*sides, min_score=0.5)).misses["low_score"] == pytest.approx(
        1326 - 1136, abs=8
    )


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
    evaluator.update([[[0, 0, 9, 9]]], [[[0, 0, 9, 9]]])
    with pytest.raises(InputError, match="streamed"):
        analysis(evaluator.compute())
