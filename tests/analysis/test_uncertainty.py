import numpy as np
import pytest
from analysis.scenes import jumble, scripted
from analysis.simulation import Scenario, coverage, film, truth
from scipy import stats

from boxeval import (
    Boxes,
    InputError,
    Region,
    evaluate,
    intervals,
    mean_average_precision,
    paired_difference,
)
from boxeval.analysis.sweep import resample_mean_ap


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


@pytest.mark.parametrize("rule", ["gated", "greedy"])
def test_a_resampled_ap_is_that_of_the_repeated_frames(rule):
    sides = jumble(3)
    region = Region([[0, 0], [15, 0], [15, 20], [0, 20]])
    settings = {"rule": rule, "min_iou": 0.3, "min_score": 0.2, "region": region}
    result = evaluate(*sides, **settings)
    draws = np.random.default_rng(0).poisson(1, (40, 5))
    found = resample_mean_ap(result, np.arange(40, dtype=np.int32), draws)

    def repeated(boxes, times):
        rows = np.repeat(np.arange(len(boxes)), times[boxes.frame])
        copy = np.arange(len(rows)) - np.searchsorted(rows, rows)
        return boxes[rows]._with(sequence=Boxes(boxes.boxes[rows], sequence=copy)._ids("sequence"))

    def plain_ap(annotations, predictions):
        return mean_average_precision(annotations, predictions, protocol="plain", **settings).map

    expected = [plain_ap(*(repeated(side, times) for side in sides)) for times in draws.T]
    assert found == pytest.approx(expected, abs=1e-6)
    assert intervals(result).ap.estimate == pytest.approx(plain_ap(*sides))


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
