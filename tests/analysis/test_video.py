import json

import numpy as np
import pytest
from analysis.scenes import column, scripted

from boxeval import (
    Boxes,
    InputError,
    evaluate,
    false_alarms,
    intervals,
    miss_runs,
    read,
    slices,
    timeline,
    worst_frames,
)


def test_worst_frames_can_keep_apart():
    result = scripted(a="xxxoox .!!... .!....", b="xo !.")
    worst = worst_frames(result, 3)
    assert [(r["sequence"], r["frame"], r["errors"]) for r in worst.rows] == [
        ("a", 2, 3),
        ("a", 3, 2),
        ("b", 1, 2),
    ]
    assert column(worst_frames(result, apart=4), "frame") == [2, 1, 6]
    assert column(worst_frames(result, apart=5), "frame") == [2, 1]
    assert repr(worst).splitlines()[2].split() == ["a", "2", "3", "0", "2", "1"]


def test_timeline_keeps_empty_windows():
    found = timeline(scripted(a="ox...!o", b=".oo"), window=2)
    assert column(found, "sequence") == ["a", "a", "a", "a", "b"]
    assert column(found, "first_frame") == [1, 3, 5, 7, 2]
    assert column(found, "frames") == [2, 2, 2, 1, 2]
    assert [row["precision"] for row in found.rows] == [1, None, 0, 1, 1]
    assert [row["recall"] for row in found.rows] == [0.5, None, None, 1, 1]


def test_huge_frame_numbers_cost_nothing():
    boxes = Boxes([[0, 0, 10, 10]] * 2, frame=[-(2**63), 2**63 - 1])
    result = evaluate(boxes, boxes)
    assert sum(column(timeline(result), "tp")) == 2
    assert false_alarms(result).frames == 2**64
    with pytest.raises(InputError, match="limit"):
        timeline(result, window=1)


@pytest.mark.parametrize("step", [1, 5])
def test_miss_runs(step):
    result = scripted(step=step, a="xxoxxxo ooooooo xx.xxox", b="xxxx")
    found = miss_runs(result, fps=10)
    names = ("sequence", "track", "longest_run", "first_frame", "last_frame", "runs", "misses")
    assert [tuple(row[name] for name in names) for row in found.rows] == [
        ("b", 1, 4, 1, 1 + 3 * step, 1, 4),
        ("a", 1, 3, 1 + 3 * step, 1 + 5 * step, 2, 5),
        ("a", 3, 2, 1, 1 + step, 3, 5),
    ]
    assert column(found, "seconds")[0] == 0.4 * step


def test_runs_end_at_empty_frames_and_need_tracks():
    assert column(miss_runs(scripted(a="oxx...xx")), "longest_run") == [2]
    assert len(miss_runs(scripted(a="oo"))) == 0
    for track in (None, -1, ""):
        with pytest.raises(InputError, match="no track ids"):
            miss_runs(evaluate(Boxes([[0, 0, 9, 9]], track=track), Boxes([])))


@pytest.mark.parametrize(("track", "none"), [(4, -1), ("ball", "")])
def test_boxes_on_no_track_make_no_run(track, none):
    boxes = Boxes([[0, 0, 9, 9]] * 3, frame=[1, 2, 3], track=[none, none, track])
    assert column(miss_runs(evaluate(boxes, Boxes([]))), "track") == [track]


def test_options_from_numpy_are_saved_as_json():
    result, two = scripted(a="oox!"), np.int64(2)
    assert json.loads(json.dumps(timeline(result, window=two).to_dict()))["window"] == 2
    assert json.loads(json.dumps(intervals(result, block=two).to_dict()))["block"] == 2


def test_false_alarms_count_empty_frames():
    result = scripted(a="o!.....o .!......", b="!o")
    found = false_alarms(result, fps=25)
    assert (found.fp, found.frames, found.frames_with_alarms) == (3, 10, 2)
    assert (found.per_frame, found.per_hour) == pytest.approx((0.3, 27_000))
    assert found.per_sequence["per_frame"].to_pylist() == [0.25, 0.5]
    assert false_alarms(result, frames=30).per_frame == 0.1
    told = false_alarms(result, frames={"a": 20, "b": 10, "empty": 30})
    assert (told.per_frame, told.per_sequence["per_frame"].to_pylist()) == (0.05, [0.1, 0.1])
    for options in ({"frames": 4}, {"frames": {"a": 9}}, {"fps": 0}):
        with pytest.raises(InputError, match=next(iter(options))):
            false_alarms(result, **options)


def test_listed_images_are_counted_not_spanned(tmp_path):
    box = {"image_id": 5, "category_id": 1, "bbox": [10, 10, 20, 20]}
    images = [{"id": number, "file_name": f"{number}.jpg"} for number in (5, 70, 9000)]
    dataset = {"images": images, "annotations": [box], "categories": [{"id": 1, "name": "a"}]}
    (tmp_path / "a.json").write_text(json.dumps(dataset))
    result = evaluate(read(tmp_path / "a.json"), Boxes([[0, 0, 9, 9]], frame=9000), check=False)
    assert false_alarms(result).frames == 3
    assert column(timeline(result), "first_frame") == [5, 70, 9000]
    assert column(slices(result, by_frame={"5.jpg": "day"}), "fn") == [1, 0]


def test_slices():
    result = scripted(a="oox", b="x!", c="o")

    def counts(**tags):
        return {r["tag"]: (r["tp"], r["fp"], r["fn"]) for r in slices(result, **tags).rows}

    by_light = {"day": (3, 0, 1), None: (0, 1, 1)}
    assert counts(by_sequence={"a": "day", "c": "day", "unused": "night"}) == by_light
    assert counts(by_sequence=["day", np.nan, "day"]) == by_light
    assert counts(by_frame=lambda key: key[1] == 1) == {True: (2, 0, 1), False: (1, 1, 1)}
    assert counts(by_frame={("b", "2"): "glare"}) == {None: (3, 0, 2), "glare": (0, 1, 0)}
    assert counts(by_frame=np.arange(6) // 3) == {0: (2, 0, 1), 1: (1, 1, 1)}
    for tags in ({}, {"by_frame": {1: "day"}}, {"by_sequence": ["day"]}, {"by_sequence": "day"}):
        with pytest.raises(InputError, match="expected"):
            slices(result, **tags)
