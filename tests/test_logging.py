"""Flat dicts for loggers, and class names for evaluators."""

import pytest

import boxeval

ANNOTATIONS = [{"boxes": [[0, 0, 20, 20], [50, 50, 70, 70]], "labels": [0, 1], "track": [1, 2]}]
PREDICTIONS = [{"boxes": [[0, 0, 20, 20]], "labels": [0], "scores": [0.9], "track": [1]}]


@pytest.mark.parametrize(
    ("kind", "figure", "by_class"),
    [
        (boxeval.Evaluator, "recall", "recall"),
        (boxeval.MapEvaluator, "map", "ap"),
        (boxeval.CorLocEvaluator, "corloc", "corloc"),
        (boxeval.TrackEvaluator, "MOTA", "MOTA"),
    ],
)
@pytest.mark.parametrize("names", [["cat", "dog"], {1: "dog", 0: "cat"}])
def test_entries_by_class_name(kind, figure, by_class, names):
    evaluator = kind(names=names)
    evaluator.update(ANNOTATIONS, PREDICTIONS)
    flat = evaluator.compute().to_flat_dict("val/", per_class=True)
    assert {type(value) for value in flat.values()} <= {int, float}
    found = [flat[f"val/{key}"] for key in (figure, f"{by_class}/cat", f"{by_class}/dog")]
    assert found == pytest.approx([0.5, 1, 0])
    assert evaluator.compute().to_flat_dict().keys() < {key[4:] for key in flat}


@pytest.mark.parametrize(
    "function",
    [
        boxeval.evaluate,
        boxeval.mean_average_precision,
        boxeval.evaluate_tracks,
        boxeval.miss_rate,
        boxeval.calibration,
        boxeval.error_costs,
        boxeval.best_thresholds,
        lambda *sides: boxeval.intervals(boxeval.evaluate(*sides)),
    ],
)
def test_every_result_has_plain_numbers(function):
    flat = function(ANNOTATIONS, PREDICTIONS).to_flat_dict(per_class=True)
    assert {type(value) for value in flat.values()} in ({float}, {int, float})
    assert {type(key) for key in flat} == {str}
