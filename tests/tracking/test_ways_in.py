"""Tracks from every kind of input, and the errors for those that cannot be scored."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from tracked import as_boxes, videos

from boxeval import (
    Boxes,
    InputError,
    Region,
    TrackEvaluator,
    check,
    evaluate_files,
    evaluate_tracks,
    read,
)
from boxeval.formats import convert

A, B = [0, 0, 10, 10], [50, 0, 60, 10]
CLIP = "examples/clip/gt", "examples/clip/pred"


def assert_same(result, expected):
    assert result == expected
    for name in ("per_sequence", "per_class", "per_alpha", "per_track", "events"):
        assert getattr(result, name).equals(getattr(expected, name)), name


@pytest.fixture(params=[int, "id {}".format], ids=["integers", "strings"])
def tables(request):
    a, p = videos(0, on_grid=True)
    p.loc[p.track > 1000, "track"] = -1
    p = p[(p.sequence != "clip1") | (p.label == 0)]
    names = (
        side.track.map(lambda k: type(request.param(k))(k) if k < 0 else request.param(k))
        for side in (a, p)
    )
    return [side.assign(track=track) for side, track in zip((a, p), names, strict=True)]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("by_sequence", [True, False])
@pytest.mark.parametrize("on_pool", [True, False])
def test_streamed_files(tmp_path, tables, suffix, by_sequence, on_pool):
    paths = [tmp_path / f"{side}.{suffix}" for side in "ap"]
    for table, path in zip(tables, paths, strict=True):
        table = table.sort_values("sequence" if by_sequence else "frame")
        getattr(table, f"to_{suffix}")(path, index=False)
    expected = evaluate_tracks(*map(read, paths), min_score=0.2)
    with ThreadPoolExecutor(2) as pool:
        options = {"executor": pool if on_pool else None, "chunk_rows": 50, "min_score": 0.2}
        assert_same(evaluate_files(*paths, tracks=True, **options), expected)
    assert expected.unconfirmed > 0


def test_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        found = evaluate_files(*CLIP, tracks=True, executor=client)
    assert_same(found, evaluate_tracks(*map(read, CLIP)))


def test_evaluators_take_frames_in_any_order_and_merge(tables):
    evaluators = [TrackEvaluator(min_score=0.2) for _ in range(2)]
    for k, frame in enumerate([*np.random.default_rng(0).permutation(25) + 1, 3]):
        evaluators[k % 2].update(*as_boxes(table[table.frame == frame] for table in tables))
    merged = evaluators[0].merge(pickle.loads(pickle.dumps(evaluators[1])))
    assert_same(merged.compute(), evaluate_tracks(*as_boxes(tables), min_score=0.2))


def test_an_evaluator_prepares_as_the_benchmark_does(data):
    for name in ("mot17", "kitti"):
        sides, evaluator = [read(data / name / side) for side in ("gt", "pred")], TrackEvaluator()
        for sequence in set(sides[0].sequence):
            evaluator.update(*(side[side.sequence == sequence] for side in sides))
        assert_same(evaluator.compute(), evaluate_tracks(*sides))


def test_a_frame_that_comes_again_with_other_ids():
    evaluator, truth = TrackEvaluator(), Boxes([A], frame=1, track=1)
    evaluator.update(truth, Boxes([A], frame=1, track=5))
    with pytest.raises(InputError, match="reset"):
        evaluator.update(truth, Boxes([A], frame=1, track=6))


def supervision(ids):
    boxes = np.array([A] * len(ids), np.float32).reshape(-1, 4)
    tracks = np.array(ids) if any(ids) else None
    return SimpleNamespace(
        xyxy=boxes,
        confidence=np.ones(len(ids)),
        class_id=np.zeros(len(ids), int),
        tracker_id=tracks,
    )


def ultralytics(ids):
    own = supervision(ids)
    boxes = SimpleNamespace(
        xyxy=own.xyxy,
        conf=own.confidence,
        cls=own.class_id * 1.0,
        id=None if own.tracker_id is None else own.tracker_id * 1.0,
    )
    return SimpleNamespace(boxes=boxes, names={0: "car"}, path="clip.mp4", orig_shape=(99, 99))


@pytest.mark.parametrize("entry", [supervision, ultralytics])
def test_a_live_pipeline(entry):
    found = [entry(ids) for ids in ([None], [4], [4], [], [9])]
    truth, evaluator = [{"boxes": [A], "labels": [0], "track": [1]}] * 5, TrackEvaluator()
    for frame in zip(truth, found, strict=True):
        evaluator.update(*([side] for side in frame))
    for result in (evaluator.compute(), evaluate_tracks(truth, found)):
        assert (result.summary["CLR_TP"], result.summary["IDSW"], result.unconfirmed) == (3, 1, 1)


def test_a_tracker_without_scores_that_starts_late():
    evaluator = TrackEvaluator()
    for ids in ([], [4], [4]):
        evaluator.update([{"boxes": [A], "track": [1]}], [{"boxes": [A] * len(ids), "track": ids}])
    assert evaluator.compute().idf1 == 0.8


def test_coco_files_keep_their_videos_apart(tmp_path):
    convert(CLIP[0], a := tmp_path / "a.json", role="annotations")
    convert(CLIP[1], p := tmp_path / "p.json", like=a)
    found, expected = evaluate_files(a, p, tracks=True), evaluate_files(*CLIP, tracks=True)
    assert found.summary == pytest.approx(expected.summary)
    assert found.events.drop("label").equals(expected.events)


def test_label_files_go_by_their_numbers(save):
    for frame in range(1, 13):
        a = save(f"a/clip_{frame}.txt", "0 0.5 0.5 0.2 0.2 1 3\n").parent
        p = save(f"p/clip_{frame}.txt", f"0 0.5 0.5 0.2 0.2 0.9 {7 + (frame > 9)}\n").parent
    assert evaluate_files(a, p, tracks=True).events["frame"].to_pylist() == [10]


def test_frame_numbers_count_for_more_than_names(save):
    rows = "frame,file_name,track,x1,y1,x2,y2\n1,b.jpg,1,0,0,9,9\n2,a.jpg,{},0,0,9,9\n"
    paths = (save(f"{track}.csv", rows.format(track)) for track in (1, 2))
    assert evaluate_files(*paths, tracks=True).events["frame"].to_pylist() == [2]


def test_a_table_with_the_names_of_motchallenge(save):
    path = save("a.csv", "frame,id,bb_left,bb_top,bb_width,bb_height\n1,4,0,0,9,9\n")
    assert read(path).track.tolist() == [4]


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (["dawn", "noon"], "some have no number"),
        (["10-00-58", "10-00-59", "10-01-00", "10-01-01"], "which belong to one video"),
        (["7a", "7b"], "the same number"),
    ],
)
def test_names_that_show_no_order(frames, cause):
    boxes = Boxes([A] * len(frames), frame=frames, track=1)
    with pytest.raises(InputError, match=cause):
        evaluate_tracks(boxes, boxes)


@pytest.mark.parametrize(
    ("ours", "theirs", "message"),
    [
        ([1, 2], [5, 5], "predictions: got the track id 5 twice in frame 7 of sequence 'clip'"),
        (["x", "x"], [5, 6], "annotations: got the track id 'x' twice in frame 7"),
        ([1, 2], None, "predictions: got no track ids"),
        ([1, 2], [-1, -1], "predictions: got no track ids"),
        (None, [5, 6], "annotations: got no track ids"),
        ([1, -1], [5, 6], "annotations: got no track id in frame 7 of sequence 'clip'"),
    ],
)
def test_missing_and_repeated_ids(ours, theirs, message):
    sides = [Boxes([A, B], frame=7, sequence="clip", track=ids) for ids in (ours, theirs)]
    evaluator = TrackEvaluator()
    evaluator.update(*sides)
    for score in (evaluator.compute, lambda: evaluate_tracks(*sides, backend="python")):
        with pytest.raises(InputError, match=message):
            score()
    assert message in check(*sides, tracks=True).findings[0]


def test_a_sequence_without_its_file(save):
    for name in ("a/first", "a/second", "p/first"):
        folder = save(f"{name}.txt", "1,1,0,0,9,9,1\n").parents[1]
    with pytest.raises(InputError, match="no file for 1 of the 2 sequences: 'second'"):
        evaluate_files(folder / "a", folder / "p", tracks=True)
    found = (
        evaluate_files(folder / "a", folder / "p", tracks=True, scope=k) for k in ("all", "shared")
    )
    assert [result.mota for result in found] == [0.5, 1]


def test_filters_are_as_if_the_rows_were_not_there():
    a, p = map(read, CLIP)
    court = Region.load("examples/clip/court.json")
    filtered = evaluate_tracks(a, p, region=court, min_score=0.6)
    assert filtered.summary == evaluate_tracks(a, p[court.contains(p) & (p.score >= 0.6)]).summary


def test_ids_mean_nothing_outside_their_class():
    a = Boxes([A, A], frame=[1, 2], label="car", track=1)
    p = Boxes([A, A], frame=[1, 2], label=["car", "van"], track=1)
    result = evaluate_tracks(a, p)
    assert (result.idf1, result.class_mean["IDF1"]) == (0.5, 2 / 3)
    assert evaluate_tracks(a, p, class_agnostic=True).idf1 == 1


def test_no_boxes_at_all():
    for result in (evaluate_tracks(Boxes([]), Boxes([])), TrackEvaluator().compute()):
        assert (result.hota, result.mota, len(result.events), len(result.per_track)) == (0, 0, 0, 0)
        json.dumps(result.to_dict(), allow_nan=False)


def test_events_and_tracks():
    """Id 7 follows object 1, and then object 2. Object 1 is missed twice, and gets id 8."""
    a = Boxes([A, B] * 5, frame=np.repeat(range(1, 6), 2), track=[1, 2] * 5)
    p = Boxes([A, A, B, B, B, A], frame=[1, 2, 3, 4, 5, 5], track=[7, 7, 7, 7, 7, 8])
    result = evaluate_tracks(a, p)
    assert [tuple(row.values()) for row in result.events.to_pylist()] == [
        (3, "transfer", 2, 7, 2, 1, 7, 0, 2, 3),
        (5, "switch", 1, 8, 2, 1, 7, 2, 2, 1),
        (5, "fragmentation", 1, 8, 2, 1, 7, 2, 2, 1),
    ]
    rows = [tuple(row.values()) for row in result.per_track.to_pylist()]
    assert rows == [(1, 1, 5, 5, 3, 1, 1, 8, 1), (2, 1, 5, 5, 3, 0, 0, 7, 3)]
    assert evaluate_tracks(a, p[:2]).per_track["identity"].to_pylist() == [7, None]


def test_the_commands(run):
    result = evaluate_tracks(*map(read, CLIP), min_score=0.4)
    assert json.loads(run("track", *CLIP, "--min-score", 0.4, "--json")) == result.to_dict()
    lines = run("track", *CLIP, "--min-score", 0.4).splitlines()
    assert lines[-1].split()[:2] == ["combined", f"{result.hota:.4f}"]
    assert run("verify", *CLIP, "--tracks").startswith("ok: 300 frames")
    assert "Nothing is wrong" in run("check", *CLIP, "--tracks")
