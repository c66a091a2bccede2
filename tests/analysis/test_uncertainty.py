import numpy as np
import pytest
from analysis.scenes import jumble, scripted
from analysis.simulation import Scenario, coverage, film, truth
from scenes import scene
from scipy import stats

from boxeval import (
    Boxes,
    InputError,
    Region,
    corloc,
    evaluate,
    evaluate_tracks,
    intervals,
    mean_average_precision,
    miss_rate,
    paired_difference,
)
from boxeval.metrics.resampling import Draws


@pytest.fixture(scope="module")
def true_values():
    return truth(classes=1)


@pytest.mark.parametrize("scenario", [Scenario(1, 1500, 15), Scenario(20, 60, 15, 0.3)])
def test_intervals_cover_the_truth_on_video(scenario, true_values):
    assert min(coverage(scenario, 300, true_values).values()) >= 0.9


def test_resampling_single_frames_of_video_would_not(true_values):
    assert max(coverage(Scenario(1, 500, 15, unit="frame"), 40, true_values).values()) < 0.7


@pytest.mark.parametrize(
    ("scenario", "unit", "units"),
    [
        (Scenario(10, 20, 5), "sequence", 10),
        (Scenario(3, 200, 0), "block", 6),
        (Scenario(1, 600, 5), "block", 6),
        (Scenario(1, 40_000, 5), "block", 20),
        (Scenario(1, 1500, 0), "frame", 1500),
    ],
)
def test_what_is_resampled(scenario, unit, units):
    found = intervals(film(scenario, np.random.default_rng(0))[0])
    assert (found.unit, found.units) == (unit, units)


@pytest.mark.parametrize("frames", [400, 4000])
def test_independent_images_agree_with_scipy(frames):
    rng = np.random.default_rng(0)
    found_in = rng.random(frames) < 0.7
    boxes = Boxes(
        np.tile([[0, 0, 9, 9], [20, 0, 29, 9]], (frames, 1)), frame=np.arange(2 * frames) // 2
    )
    ours = intervals(evaluate(boxes, boxes[found_in.repeat(2)]), resamples=4000).recall
    low, high = stats.bootstrap(
        [found_in * 1.0], np.mean, n_resamples=2000, method="percentile"
    ).confidence_interval
    assert (ours.low, ours.high) == pytest.approx((low, high), abs=0.1 * (high - low))


REGION = Region([[0, 0], [15, 0], [15, 20], [0, 20]])


@pytest.mark.parametrize(
    ("function", "settings", "tolerance"),
    [
        (evaluate, {"rule": "gated", "min_iou": 0.3, "min_score": 0.2, "region": REGION}, 1e-6),
        (evaluate, {"rule": "greedy", "min_iou": 0.3}, 1e-6),
        (mean_average_precision, {"method": "all_points", "max_predictions": 2}, 1e-6),
        (mean_average_precision, {"protocol": "voc07", "min_iou": np.linspace(0.1, 0.7, 70)}, 1e-6),
        (mean_average_precision, {"protocol": "openimages"}, 1e-6),
        (mean_average_precision, {"protocol": "plain", "min_iou": [0.3, 0.5]}, 1e-6),
        # A few of COCO's 101 recalls are not quite hundredths, as those of the resamples are.
        (mean_average_precision, {"protocol": "coco"}, 2e-3),
        (mean_average_precision, {"protocol": "ultralytics"}, 2e-3),
        (corloc, {"min_iou": 0.3}, 1e-12),
        (miss_rate, {"label": 1}, 1e-12),
        (evaluate_tracks, {}, 1e-12),
    ],
)
@pytest.mark.filterwarnings("ignore:.*cap")
def test_a_resample_equals_scoring_the_repeated_footage(function, settings, tolerance):
    a, p = scene(3, frames=4, sequences=12, sizes=(200, 400), digits=9)
    for side in (a, p):
        order = np.lexsort([side["frame"], side["sequence"]])
        cell = (side["sequence"] * 4 + side["frame"])[order]
        side["track"] = np.empty(len(order), int)
        side["track"][order] = np.arange(len(order)) - np.searchsorted(cell, cell)
    times = np.random.default_rng(0).poisson(1, (12, 4))
    result = function(Boxes(**a), Boxes(**p), check=False, **settings)
    metric, partial = result._measured()
    draws = Draws(partial.units["sequence"].codes.astype(np.int32), times * 1.0)

    def repeated(side, counts):
        rows = np.repeat(np.arange(len(side["boxes"])), counts[side["sequence"]])
        copy = np.arange(len(rows)) - np.searchsorted(rows, rows)
        return Boxes(
            **{k: v[rows] for k, v in side.items()}
            | {"sequence": side["sequence"][rows] + 12 * copy}
        )

    for k, counts in enumerate(times.T):
        again = function(repeated(a, counts), repeated(p, counts), check=False, **settings)
        found, expected = (
            metric.resample(result, metric.tallies(partial), draws),
            intervals(again, resamples=100),
        )
        assert {name: each.resampled[0, k] for name, each in found.items()} == pytest.approx(
            {row["figure"]: row["estimate"] for row in expected.rows}, abs=tolerance
        )
        if function is not miss_rate:
            found = metric.resample(result, metric.tallies(partial), draws._replace(classes=3))
            by_class = np.transpose([each.resampled[:, k] for each in found.values()]).ravel()
            assert by_class == pytest.approx(
                expected.per_class["estimate"].to_pylist(), abs=3 * tolerance
            )


def test_seeded():
    result = evaluate(*jumble(0))
    assert intervals(result, seed=3) == intervals(result, seed=3)
    assert intervals(result, seed=3).ap != intervals(result, seed=4).ap


def test_pairing_cancels_what_is_shared():
    first, second = film(Scenario(20, 100, 10, 0.5), np.random.default_rng(0))
    gain, alone = paired_difference(first, second).recall, intervals(first).recall
    assert gain.estimate == second.recall - first.recall
    assert 0 < gain.low < gain.high < gain.low + (alone.high - alone.low) / 2
    assert paired_difference(first, first).ap == (0, 0, 0)


def test_little_evidence_gives_wide_intervals():
    assert intervals(scripted(a="o x")).recall == (0.5, 0, 1)
    perfect = intervals(scripted(a="o" * 30))
    wilson = stats.binomtest(30, 30).proportion_ci(method="wilson")
    assert perfect.recall == pytest.approx((1, wilson.low, 1))
    assert perfect.ap is None


@pytest.mark.parametrize(
    "options",
    [
        {"level": 95},
        {"unit": "clip"},
        {"unit": "sequence"},
        {"block": 0},
        {"seed": -1},
        {"resamples": 5},
    ],
)
def test_bad_options(options):
    with pytest.raises(InputError, match=next(iter(options))):
        intervals(evaluate(*jumble(0)), **options)
