"""The test on the boxes refuses shifted real data, and never an honest detector."""

import json

import numpy as np
import pytest
from checks import honest
from scenes import counts

from boxeval import Boxes, Evaluator, InputError, check, evaluate, evaluate_files, read
from boxeval.formats import read_pair


@pytest.mark.parametrize("first", range(0, 5000, 1000))
def test_honest_detectors_are_never_refused(first):
    assert [error for seed in range(first, first + 1000) if (error := honest.refusal(seed))] == []


def test_those_detectors_would_be_refused_if_they_were_shifted():
    refused = 0
    for seed in range(0, 2000, len(honest.KINDS)):
        _, a, p = honest.case(seed)
        try:
            evaluate(Boxes(**a), Boxes(**p | {"frame": p["frame"] - 1}))
        except InputError as error:
            refused += "frame_offset=1," in str(error)
    assert refused > 30


def bare(boxes, shift=0, rows=slice(None)):
    """Without anything that the format says about itself."""
    boxes = boxes[rows]
    return Boxes(boxes.boxes, sequence=boxes.sequence, frame=boxes.frame + shift)


@pytest.fixture
def basketball(data):
    return read_pair(data / "basketball/gt", data / "basketball/pred", frame_offset=1)


@pytest.mark.parametrize("shift", [1, -1, 2, 3, -10, 40])
@pytest.mark.parametrize("name", ["basketball", "mot17"])
def test_shifted_real_data_is_refused(data, name, shift):
    a, p = read_pair(data / name / "gt", data / name / "pred", frame_offset=int(name != "mot17"))
    assert evaluate(bare(a), bare(p)).tp > 20_000
    # Cut to the same frames, only the boxes can tell.
    for low, high in ((-99, 9999), (45, 140)):
        sides = (
            bare(side, k, (side.frame + k >= low) & (side.frame + k <= high))
            for side, k in ((a, 0), (p, shift))
        )
        if low < 0 or abs(shift) < 10:
            with pytest.raises(InputError, match=rf"rises from \d+.*frame_offset={-shift},"):
                evaluate(*sides)


def test_every_clip_alone_is_refused_without_its_offset(data, basketball):
    a, p = basketball
    for clip in set(a.sequence):
        with pytest.raises(InputError, match="frame_offset=1,"):
            evaluate(bare(a, 0, a.sequence == clip), bare(p, -1, p.sequence == clip))


@pytest.mark.parametrize("clip", ["TUD-Campus", "TUD-Stadtmitte"])
@pytest.mark.parametrize("name", ["det.txt", "test.txt"])
def test_a_short_slow_clip_counted_from_zero(data, clip, name):
    a, p = read_pair(data / "tud" / clip / "gt.txt", data / "tud" / clip / name)
    with pytest.raises(InputError, match="frame_offset=1,"):
        evaluate(a, p._with(frame=bare(p, -1)._ids("frame")))


def test_a_clip_of_a_game(basketball, tmp_path):
    a, p = basketball
    clip = a.sequence[0]
    a, p = bare(a, 0, a.sequence == clip), bare(p, -117, (p.sequence == clip) & (p.frame >= 117))
    evaluator = Evaluator()
    evaluator.update(a, p)
    for side, name in ((a, "a"), (p, "p")):
        side.write(tmp_path / f"{name}.parquet")
    paths = tmp_path / "a.parquet", tmp_path / "p.parquet"
    for score in (lambda: evaluate(a, p), evaluator.compute, lambda: evaluate_files(*paths)):
        with pytest.raises(InputError, match="frame_offset=117, with scope='shared'"):
            score()
    assert evaluate(a, p, frame_offset=117, scope="shared").recall > 0.9


def test_halves_of_sequences_that_were_numbered_anew(data):
    a, p = read_pair(data / "mot17/gt", data / "mot17/pred")
    start = 100 * np.unique(a.sequence, return_inverse=True)[1] + 100
    with pytest.raises(InputError, match=r"each sequence needs its own offset \(\+\d00 for 'MOT17"):
        evaluate(bare(a, start), bare(p))


def test_basketball_with_every_fifth_frame_annotated(basketball):
    a, p = basketball
    a = a[a.frame % 5 == 1]
    with pytest.raises(InputError, match=r"one frame in 5.*scope='annotated'"):
        evaluate(a, p)
    assert counts(evaluate(a, p, scope="annotated")) == (8907, 3949, 243)
    with pytest.raises(InputError, match="frame_offset=1,"):
        evaluate(bare(a), bare(p, -1), scope="annotated")


@pytest.mark.parametrize("side", ["gt", "pred"])
def test_basketball_with_half_a_folder_missing(data, tmp_path, side):
    for file in sorted((data / "basketball" / side).iterdir())[:21]:
        (tmp_path / file.name).write_bytes(file.read_bytes())
    paths = [tmp_path if name == side else data / "basketball" / name for name in ("gt", "pred")]
    for score in (evaluate_files, lambda *at, **k: evaluate(*map(read, at), **k)):
        with pytest.raises(InputError, match=r"no file for 21 of the 42.*scope='shared'"):
            score(*paths, frame_offset=1)
        assert counts(score(*paths, frame_offset=1, scope="shared")) == (21676, 11686, 656)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda k: k | {"label": k["label"] - 1}, "label_offset=1,"),
        (lambda k: k | {"box_format": None}, "look like 'xywh'|expected x_min"),
    ],
)
def test_misread_real_images(data, change, message):
    a, p = read_pair(data / "coco100/annotations.json", data / "coco100/predictions.json")
    columns = {"frame": p.frame, "label": p.label, "score": p.score, "box_format": "xywh"}
    with pytest.raises(InputError, match=message):
        evaluate(
            Boxes(a.boxes, frame=a.frame, label=a.label), Boxes(p._coordinates, **change(columns))
        )


def rows(frames, x=lambda frame: 10, tail="1"):
    return "".join(f"{frame},1,{x(frame)},10,20,20,{tail}\n" for frame in frames)


@pytest.mark.parametrize("speed", [0, 1, 30])
def test_a_detector_that_lacks_frame_zero(save, speed):
    a, p = (save(f"{k}.txt", rows(range(k, 20), lambda frame: speed * frame)) for k in (0, 1))
    assert counts(evaluate(read(a), read(p))) == (19, 0, 1)


def test_a_still_scene_counted_from_zero_and_from_one(save):
    with pytest.raises(InputError, match="frame_offset=1,"):
        evaluate(read(save("a.txt", rows(range(1, 6)))), read(save("p.txt", rows(range(5)))))


@pytest.mark.parametrize("seed", range(200))
def test_the_shortcut_for_plain_arrays_changes_no_verdict(seed):
    rng = np.random.default_rng(seed)
    frames, objects = rng.integers(1, (30, 8))
    corner = 100.0 * np.arange(objects)[:, None] + rng.normal(0, 4, (frames, objects, 2)).cumsum(0)
    boxes = np.concatenate([corner, corner + 30], axis=2).reshape(-1, 4)
    frame, label = np.repeat(range(frames), objects), np.tile(range(objects), frames)
    kept, (late, higher) = frame % rng.choice([1, 1, 3]) == 0, rng.choice([0, 0, 1], 2)
    a = Boxes(boxes[kept], frame=frame[kept], label=label[kept])
    p = Boxes(boxes + rng.normal(0, 1, (len(boxes), 1)), frame=frame + late, label=label + higher)
    stated = (side._with_facts(format="arrays") for side in (a, p))
    assert check(a, p).findings == check(*stated).findings


@pytest.mark.parametrize("name", ["mot17", "kitti"])
def test_benchmarks_keep_the_boxes_that_trackeval_keeps(data, name):
    expected = json.loads((data / "tracking_expected.json").read_text("utf-8"))
    rows = [row for key, row in expected.items() if key.startswith(name)]
    tp, fp, fn = (sum(row[f"CLR_{count}"] for row in rows) for count in ("TP", "FP", "FN"))
    result = evaluate_files(data / name / "gt", data / name / "pred")
    assert (result.tp + result.fp, result.tp + result.fn) == (tp + fp, tp + fn)
