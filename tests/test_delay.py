"""`delay`, and the setting `latency`."""

import json

import numpy as np
import pytest
from scenes import counts

import boxeval
from boxeval import Boxes, InputError, delay, read

BOX = [0, 0, 10, 10]


def video(frames, **columns):
    """Each box's track is the index of its frame."""
    return Boxes([BOX] * len(frames), frame=frames, track=range(len(frames)), **columns)


def shown(boxes, **options):
    found = delay(boxes, **{"like": boxes, "fps": 10} | options)
    return dict(zip(found.frame.tolist(), found.track.tolist(), strict=True))


@pytest.mark.parametrize("backend", ["native", "python"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"latency": 0.15}, [None, None, 0, 1, 1, 3]),
        ({"latency": 0}, [0, 1, 2, 3, 4, 5]),
        ({"latency": 0.02}, [None, 0, 1, 2, 3, 4]),
        ({"latency": 0.15, "workers": None}, [None, None, 0, 1, 2, 3]),
        ({"latency": 0.25, "workers": 2}, [None, None, None, 0, 1, 2]),
        ({"latency": 1e300}, [None] * 6),
        ({"latency": [0.1, 0.3, 0, 0, 0, 0.1]}, [None, 0, 0, 0, 4, 4]),
        ({"latency": [0.35, 0.1, 9, 9, 9, 9], "workers": None}, [None, None, 1, 1, 0, 0]),
    ],
)
def test_which_frame_is_shown(options, expected, backend):
    found = shown(video(range(1, 7)), backend=backend, **options)
    assert [found.get(frame) for frame in range(1, 7)] == expected


@pytest.mark.parametrize("fps", [7, 10, 25, 29.97, 30, 49, 30000 / 1001])
@pytest.mark.parametrize("kind", [float, np.float32])
def test_a_latency_of_one_frame_does_not_wobble(fps, kind):
    found = shown(video(range(20_000)), latency=kind(1 / fps), fps=fps)
    assert found == {frame: frame - 1 for frame in range(1, 20_000)}


@pytest.mark.parametrize("workers", [1, 2, 3, None])
def test_against_the_reference(workers):
    rng, boxes = np.random.default_rng(0), video(range(300))
    for latency in (*rng.integers(50, size=9) / 100, 0.4 / 3, *rng.integers(9, size=(9, 300)) / 20):
        options = {"latency": latency, "workers": workers}
        assert shown(boxes, **options) == shown(boxes, backend="python", **options)


def test_frames_without_boxes_take_their_time():
    assert shown(video([0, 1, 5]), latency=0.1) == {1: 0, 2: 1}
    assert shown(video([3]), like=video(range(6)), latency=0.1) == {4: 0}
    entries = [{"boxes": [BOX], "track": [7]}, {"boxes": []}, {"boxes": []}]
    assert shown(entries, latency=0.2) == {2: 7}


def test_a_stride_on_both_sides_is_the_rate_of_the_camera():
    found = shown(video(range(0, 100, 5)), latency=0.6)
    assert [found.get(frame) for frame in (5, 10, 15)] == [None, 0, 1]
    assert not any(frame % 5 for frame in found)


def test_images_go_by_the_numbers_in_their_names():
    names = [f"{clip}/{number}.jpg" for clip in "ab" for number in (8, 9, 10)]
    assert shown(video(names), latency=0.1) == {names[k + 1]: k for k in (0, 1, 3, 4)}


def test_sequences_are_apart_and_rows_may_come_in_any_order():
    boxes = video([1, 2, 3] * 2, sequence=list("aaabbb"), score=np.arange(6) / 8)[
        [4, 0, 5, 2, 1, 3]
    ]
    found = delay(boxes, like=boxes, latency={"a": 0.1, "b": [0.2, 9, 9]}, fps=10)
    rows = zip(found.sequence, found.frame, found.track, found.score * 8, strict=True)
    assert list(rows) == [("a", 2, 0, 0), ("a", 3, 1, 1), ("b", 3, 3, 3)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"latency": -0.1}, "latency: got -0.1, expected a time in seconds, zero or more"),
        ({"latency": np.nan}, "latency: got nan"),
        ({"latency": [0, -1, 0]}, "latency, frame 1: got -1.0"),
        ({"latency": [0, 0]}, "one for each of the 3 frames"),
        ({"latency": {"b": 1}}, "got none for sequence None"),
        ({"latency": "slow"}, "expected real numbers"),
        ({"fps": 0}, "fps: got 0"),
        ({"fps": None}, "needs the frame rate"),
        ({"workers": 0}, "workers: got 0"),
        ({"min_iou": 0.5}, "unknown setting 'min_iou'"),
        ({"like": video([0, 10**12])}, "span 1,000,000,000,001 frames"),
        ({"like": Boxes([BOX])}, "without frames"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        shown(video([0, 1, 2]), **{"latency": 0.1} | options)


@pytest.fixture(scope="module")
def basketball(data):
    return data / "basketball/gt", data / "basketball/pred"


@pytest.mark.parametrize(
    ("latency", "expected"), [(0, 0.592014925), (0.02, 0.508346549), (0.05, 0.299194227)]
)
def test_published_figures(basketball, run, latency, expected):
    (a, p), options = map(read, basketball), {"latency": latency, "fps": 30, "frame_offset": 1}
    flags = "--latency", latency, "--fps", 30, "--frame-offset", 1, "--json"
    found = [
        boxeval.mean_average_precision(a, delay(p, like=a, **options)).map,
        boxeval.mean_average_precision(a, p, **options).map,
        boxeval.evaluate_files(*basketball, protocol="coco", chunk_rows=2000, **options).map,
        json.loads(run("map", *basketball, *flags))["map"],
    ]
    assert found == [pytest.approx(expected, abs=1e-9)] * 4


def test_a_shift_is_refused_before_the_delay_hides_it(basketball, run):
    with pytest.raises(InputError, match="frame_offset=1"):
        delay(read(basketball[1]), like=read(basketball[0]), latency=0.05, fps=30)
    assert "--frame-offset 1" in run("evaluate", *basketball, "--latency", 1, "--fps", 30, status=2)


def test_every_metric_and_way_in(basketball):
    a, p = read(basketball[0]), read(basketball[1], frame_offset=1)
    options = {"latency": 0.05, "fps": 30, "workers": 2}
    late, files = delay(p, like=a, **options), options | {"frame_offset": 1, "chunk_rows": 2000}
    result, evaluator = boxeval.evaluate(a, p, **options), boxeval.Evaluator()
    for name in set(a.sequence):
        evaluator.update(a[a.sequence == name], late[late.sequence == name])
    others = evaluator.compute(), boxeval.evaluate_files(*basketball, **files)
    assert {counts(each) for each in others} == {counts(result)}
    pairs = result.matches
    assert (p.frame[pairs["prediction_row"].to_numpy()] + 2 == pairs["frame"].to_numpy()).all()
    tracked = boxeval.evaluate_files(*basketball, tracks=True, **files)
    assert tracked.summary == boxeval.evaluate_tracks(a, late).summary
    assert boxeval.verify(a, p, sample=100, **options).ok
    with pytest.raises(InputError, match="what `delay` returns"):
        boxeval.Evaluator(**options)


def test_verify_notices_another_schedule(monkeypatch):
    sound, boxes = boxeval._core.latency.shown_frames, video(range(6))
    monkeypatch.setattr(boxeval._core.latency, "shown_frames", lambda *a: sound(*a[:4], 0, 0))
    assert not boxeval.verify(boxes, boxes, latency=0.15, fps=10).ok


def test_the_scope_does_not_excuse_a_late_start_or_hide_frames_between():
    boxes = video(range(60))
    assert boxeval.evaluate(boxes, boxes, latency=0.2, fps=10, scope="shared").fn == 2
    late = boxeval.evaluate(boxes[::5], boxes, latency=0.1, fps=10, scope="annotated")
    assert late.matches["prediction_row"].to_pylist() == list(range(4, 55, 5))


def test_a_fast_rough_model_beats_a_slow_exact_one(run, tmp_path):
    corner = np.arange(40.0)[:, None] * [2, 0, 2, 0]
    a, rough = (
        Boxes(corner + box, frame=range(40), track=1, score=[1] * 40)
        for box in (BOX, [0, 0, 10, 9])
    )
    sets, latency = {"rough": rough, "exact": a}, {"rough": 0.05, "exact": 0.3}
    for choice, figure in (({}, "f1"), ({"protocol": "coco"}, "map"), ({"tracks": True}, "hota")):
        rows = boxeval.compare(a, sets, latency=latency, fps=10, **choice).to_pylist()
        assert [row["latency"] for row in rows] == [0.05, 0.3]
        assert rows[0][figure] > rows[1][figure]
    for name, boxes in sets.items():
        boxes.write(tmp_path / f"{name}.parquet")
    paths = [tmp_path / f"{name}.parquet" for name in ("exact", "rough", "exact")]
    printed = run("compare", *paths, "--latency", 0.05, "--latency", 0.3, "--fps", 10, "--json")
    assert json.loads(printed)["difference"]["f1"]["estimate"] < 0
    with pytest.raises(InputError, match="got none for 'exact'"):
        boxeval.compare(a, sets, latency={"rough": 0.05}, fps=10)
