"""The protocols of Ultralytics, Open Images and ImageNet, CorLoc and the miss rate."""

import json
import pickle

import numpy as np
import pytest
from scenes import grid_boxes, iou_matrix, real_boxes, scene_boxes

import boxeval
from boxeval import Boxes, InputError, corloc, mean_average_precision, miss_rate
from boxeval.formats import read_pair

BOX, FAR = [0, 0, 10, 10], [50, 50, 60, 60]
BACKENDS = pytest.mark.parametrize("backend", ["native", "python"])


@pytest.fixture(scope="module")
def real(data):
    voc = data / "voc100"
    own = boxeval.ReadOptions(names=voc / "voc.names", box_format="xyxy", score_column="second")
    return {
        "coco100": read_pair(data / "coco100/annotations.json", data / "coco100/predictions.json"),
        "voc100": read_pair(voc / "gts/pascalvoc_format", voc / "dets/abs_xyx2y2", None, own),
    }


def published(name, expected):
    """Tied scores make coco100's figures depend on the sort in the fifth decimal place."""
    return pytest.approx(expected, abs=1e-4 if name == "coco100" else 1e-9)


@BACKENDS
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("coco100", [0.500945, 0.695021, 0.813545, 0.771684]),
        ("voc100", [0.345567375, 0.595407335, 0.609158988, 0.852869769]),
    ],
)
def test_the_four_figures_of_ultralytics(real, name, expected, backend):
    summary = mean_average_precision(*real[name], protocol="ultralytics", backend=backend).summary
    found = [summary[key] for key in ("AP", "AP50", "precision", "recall")]
    assert found[1:] == published(name, expected[1:])
    assert found[0] == pytest.approx(expected[0], abs=3e-4)
    # Its sort leaves the order of ties to chance. This is its figure if they keep their order.
    assert found[0] == pytest.approx({"coco100": 0.501215696676}.get(name, expected[0]), abs=1e-9)


@BACKENDS
@pytest.mark.parametrize(
    ("name", "unverified", "verified", "ilsvrc"),
    [("coco100", 0.768246, 0.695464, 0.695489), ("voc100", 0.726263963, 0.610912907, 0.611373105)],
)
def test_published_openimages_and_ilsvrc(real, name, unverified, verified, ilsvrc, backend):
    a, _ = sides = real[name]
    frames, classes = (
        list((named or dict.fromkeys(ids.tolist())).keys())
        for named, ids in ((a.frame_names, a.frame), (a.label_names, a.label))
    )
    every = {
        "ImageID": [frame for frame in frames for _ in classes],
        "LabelName": classes * len(frames),
        "Confidence": [0] * len(frames) * len(classes),
    }
    found = [
        mean_average_precision(*sides, protocol=protocol, backend=backend, **own).map
        for protocol, own in (
            ("openimages", {}),
            ("openimages", {"image_labels": every}),
            ("ilsvrc", {}),
        )
    ]
    assert found == published(name, [unverified, verified, ilsvrc])


@BACKENDS
@pytest.mark.parametrize(
    ("name", "share", "average"),
    [("coco100", 0.860613533, 0.256527360), ("voc100", 0.776832656, 0.765520768)],
)
def test_published_corloc_and_miss_rate(real, name, share, average, backend):
    assert corloc(*real[name], backend=backend).corloc == pytest.approx(share, abs=1e-9)
    found = miss_rate(*real[name], label="person", backend=backend)
    assert (found.log_average, found.frames) == (pytest.approx(average, abs=1e-9), 100)


@BACKENDS
@pytest.mark.parametrize(
    ("protocol", "annotations", "predictions", "expected"),
    [
        ("ultralytics", Boxes([BOX]), [BOX], 0.995),
        ("ultralytics", Boxes([BOX, FAR]), [BOX], 0.495),
        ("ultralytics", Boxes([BOX, BOX]), [BOX], 0.995),
        ("ultralytics", Boxes([BOX, BOX], label=["a", "b"])[:1], [], 0),
        # A crowd is not there at all, so the prediction on it is false.
        ("ultralytics", Boxes([BOX, FAR], crowd=[0, 1]), [FAR, BOX], 0.4975),
        ("ultralytics", Boxes([BOX, BOX], ignore=[1, 0]), [BOX], 0.995),
        ("ilsvrc", Boxes([[1, 1, 10, 10]]), [[6, 1, 15, 10]], 1),
        ("ilsvrc", Boxes([[1, 1, 100, 100]]), [[51, 1, 150, 100]], 0),
        ("ilsvrc", Boxes([BOX, FAR], crowd=[0, 1]), [BOX], 0.5),
        # It overlaps the large box more, but fits only the small one.
        ("ilsvrc", Boxes([[1, 1, 30, 30], [1, 1, 10, 10]]), [[1, 1, 19, 19]], 0.5),
        ("openimages", Boxes([[0, 0, 99, 99]], crowd=[1]), [BOX, FAR], 1),
        ("openimages", Boxes([[0, 0, 99, 99], FAR], crowd=[1, 0]), [FAR], 0.5),
        ("openimages", Boxes([[0, 0, 99, 99], FAR], crowd=[1, 0]), [FAR, FAR], 1),
        ("openimages", Boxes([BOX, [0, 0, 10, 9]]), [BOX, BOX], 0.5),
        ("openimages", Boxes([BOX, FAR], ignore=[0, 1]), [BOX], 0.5),
    ],
)
def test_small_cases(protocol, annotations, predictions, expected, backend):
    scored = Boxes(predictions, score=np.linspace(0.9, 0.5, len(predictions)))
    found = mean_average_precision(annotations, scored, protocol=protocol, backend=backend)
    assert found.map == pytest.approx(expected, abs=1e-12)
    assert found.curve().average_precision(found.protocol.method) == pytest.approx(
        found.per_class.to_pylist()[0].get("ap50", found.map)
    )


CHOICES = [
    {"protocol": "ultralytics"},
    {"protocol": "openimages"},
    {"protocol": "ilsvrc"},
    {"protocol": "openimages", "min_iou": [0.3, 0.7], "area_ranges": {"tiny": (0, 9)}},
    {"protocol": "ilsvrc", "min_iou": [0.05, 0.3, 0.7], "max_predictions": 2},
    {"metric": "corloc"},
    {"metric": "miss_rate"},
    {"metric": "miss_rate", "label": 1, "min_iou": 0.3},
]


@pytest.mark.parametrize("make", [grid_boxes, real_boxes])
@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_against_the_reference(choice, make):
    for seed in range(4):
        sides = scene_boxes(seed, make=make, frames=(3, 12)[seed % 2], digits=1 + seed // 2)
        found = boxeval.verify(*sides, backend="python", check=False, **choice)
        assert (found.mismatches, found.ties) == ((), 0)


@pytest.mark.parametrize(
    ("choice", "function"),
    [
        ({"protocol": "ultralytics"}, "find_repeats"),
        ({"protocol": "ultralytics"}, "mean_ratios_at"),
        ({"metric": "corloc"}, "rank_in_frames"),
    ],
)
def test_verify_notices_a_fault_in_the_core(monkeypatch, choice, function):
    sound = getattr(boxeval._core, function)
    monkeypatch.setattr(boxeval._core, function, lambda *a: np.zeros_like(sound(*a)))
    a, p = scene_boxes(0, frames=3)
    assert not boxeval.verify(a[[*range(len(a)), *range(30)]], p, check=False, **choice).ok


@pytest.mark.parametrize("choice", CHOICES, ids=str)
def test_streams_give_the_same(tmp_path, choice):
    a, p = scene_boxes(5, frames=20)
    options = {"check": False} | {k: v for k, v in choice.items() if k != "metric"}
    function, evaluator = {
        None: (mean_average_precision, boxeval.MapEvaluator),
        "corloc": (corloc, boxeval.CorLocEvaluator),
        "miss_rate": (miss_rate, boxeval.MissRateEvaluator),
    }[choice.get("metric")]
    expected, halves = function(a, p, **options).to_dict(), [evaluator(**options) for _ in "ab"]
    for frame in range(20):
        halves[frame % 2].update(a[a.frame == frame], p[p.frame == frame])
    assert halves[0].merge(pickle.loads(pickle.dumps(halves[1]))).compute().to_dict() == expected
    paths = tmp_path / "a.parquet", tmp_path / "p.parquet"
    for boxes, path in zip((a, p), paths, strict=True):
        boxes.write(path)
    assert (
        boxeval.evaluate_files(*paths, chunk_rows=30, check=False, **choice).to_dict() == expected
    )


def test_corloc_by_brute_force():
    a, p = scene_boxes(1, frames=15, sequences=1, digits=6)
    shares = []
    for label in range(3):
        found = []
        for frame in np.unique(a.frame[a.label == label]):
            own_a, own_p = (s[(s.frame == frame) & (s.label == label)] for s in (a, p))
            best = own_p.boxes[np.argsort(-own_p.score)[:1]]
            found.append((iou_matrix(own_a.boxes, best) >= 0.4).any())
        shares.append(np.mean(found))
    result = corloc(a, p, min_iou=0.4)
    assert result.per_class["corloc"].to_pylist() == shares
    assert result.corloc == np.mean(shares)


@BACKENDS
def test_the_log_average(backend):
    annotations = [[BOX]] * 4 + [[]] * 6
    boxes, scores = [BOX, FAR, BOX, FAR, BOX], [0.9, 0.8, 0.7, 0.6, 0.5]
    frames = [0, 5, 1, 6, 2]
    predictions = [{"boxes": [], "scores": []} for _ in range(10)]
    for frame, box, score in zip(frames, boxes, scores, strict=True):
        predictions[frame] = {"boxes": [box], "scores": [score]}
    found = miss_rate(annotations, predictions, backend=backend)
    assert found.log_average == pytest.approx(0.475214249038985, abs=1e-15)
    assert found.fppi.tolist() == [0, 0.1, 0.1, 0.2, 0.2]
    assert found.miss_rate.tolist() == [0.75, 0.75, 0.5, 0.5, 0.25]
    assert found.score.tolist() == scores
    sides = Boxes([BOX] * 4, frame=range(4)), Boxes(boxes, frame=frames, score=scores)
    assert miss_rate(*sides, frames=10).log_average == pytest.approx(found.log_average)
    assert miss_rate(annotations, [{"boxes": []}] * 10, backend=backend).log_average == 1
    assert np.isnan(miss_rate([[]] * 10, predictions, backend=backend).log_average)
    with pytest.raises(InputError, match="frames: got 3, expected at least the 6"):
        miss_rate(*sides, frames=3)


def test_a_video_has_frames_without_boxes_and_images_have_not():
    sides = [{"boxes": [BOX] * 2, "frame": [1, 100]}, {"boxes": [FAR], "frame": [1], "score": [1]}]
    assert miss_rate(*(Boxes(**side) for side in sides)).frames == 2
    assert miss_rate(*(Boxes(**side, sequence="a") for side in sides)).frames == 100


def test_the_commands(run, data):
    paths = data / "coco100/annotations.json", data / "coco100/predictions.json"
    assert json.loads(run("corloc", *paths, "--json"))["corloc"] == pytest.approx(0.860613533)
    assert "0.8606" in run("corloc", *paths)
    for label in ("person", "1"):
        assert "0.2565" in run("miss-rate", *paths, "--label", label)
    assert "precision" in run("map", *paths, "--protocol", "ultralytics")
    assert run("verify", *paths, "--metric", "miss_rate").startswith("ok")
