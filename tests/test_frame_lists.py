from collections import UserDict
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import counts

import boxeval
from boxeval import Boxes, InputError, evaluate, pairwise_iou

A, B = [10, 10, 30, 30], [50, 50, 70, 70]


class Tensor:
    """Behaves as a PyTorch tensor does that needs a gradient, is bfloat16 and is on a GPU."""

    def __init__(self, values, obstacles=("gradient", "device", "bfloat16")):
        self.values = np.array(values)
        self.obstacles = set(obstacles) - (set() if self.is_floating_point() else {"bfloat16"})

    def without(self, obstacle):
        return Tensor(self.values, self.obstacles - {obstacle})

    def detach(self):
        return self.without("gradient")

    def cpu(self):
        return self.without("device")

    def float(self):
        return self.without("bfloat16")

    def is_floating_point(self):
        return self.values.dtype.kind == "f"

    def element_size(self):
        return 2 if "bfloat16" in self.obstacles else 8

    def numpy(self):
        if self.obstacles:
            raise TypeError(self.obstacles)
        return self.values


def test_tensors():
    boxes = Tensor(np.array([A, B], float))
    assert pairwise_iou(boxes, [Tensor(A)]).tolist() == [[1], [0]]
    frame = {
        "boxes": boxes,
        "scores": Tensor([0.5, 0.25]),
        "labels": Tensor([3, 4]),
        "image_id": Tensor([9]),
    }
    found = Boxes.from_frames([frame])
    assert (found.frame.tolist(), found.label.tolist(), found.score.tolist()) == (
        [9, 9],
        [3, 4],
        [0.5, 0.25],
    )


def test_real_tensors():
    torch = pytest.importorskip("torch")
    boxes = torch.tensor([A, B], dtype=torch.bfloat16, requires_grad=True)
    frame = {"boxes": boxes * 1, "labels": torch.tensor([1, 2]), "image_id": torch.tensor(4)}
    assert counts(evaluate([frame], [frame | {"scores": boxes[:, 0]}], rule="greedy")) == (2, 0, 0)
    assert pairwise_iou(boxes, list(boxes)).tolist() == [[1, 0], [0, 1]]


def test_arrays_count_from_zero_and_empty_frames_are_frames():
    boxes = Boxes.from_frames([np.array([A], "f4"), [], [A, B], np.empty((0, 4))])
    assert boxes.frame.tolist() == [0, 2, 2]
    assert evaluate(boxes, boxes).per_frame["tp"].to_pylist() == [1, 0, 2, 0]


@pytest.mark.parametrize("dtype", ["i8", "i4", "u1", "i2", "f4", bool])
def test_dicts(dtype):
    frames = [
        {
            "boxes": [A],
            "labels": np.array([1], dtype),
            "image_id": "b",
            "sequence": 4,
            "masks": object(),
        },
        {"boxes": [], "image_id": "c", "sequence": np.int32(4)},
        {
            "boxes": [B],
            "labels": [0],
            "iscrowd": np.array([1], dtype),
            "area": [7],
            "image_id": "a",
            "sequence": 5,
        },
    ]
    boxes = Boxes.from_frames(iter(frames), box_format="xywh")
    columns = {
        name: getattr(boxes, name).tolist()
        for name in ("frame", "sequence", "label", "crowd", "area")
    }
    assert columns == {
        "frame": ["b", "a"],
        "sequence": [4, 5],
        "label": [1, 0],
        "crowd": [False, True],
        "area": [900, 7],
    }


def test_dicts_and_tables_know_the_same_names():
    columns = {"class": ["cat"], "tracker_id": ["x"], "prob": [0.5], "is_group_of": [1]}
    entry = Boxes.from_frames([{"boxes": [A], "frame_id": 7, "video_id": "v", **columns}])
    table = Boxes.from_table({"xyxy": [A], "frame_id": [7], "video_id": ["v"], **columns})
    for boxes in (entry, table):
        names = "sequence", "frame", "label", "track", "score", "crowd"
        assert [getattr(boxes, name)[0] for name in names] == ["v", 7, "cat", "x", 0.5, True]


@pytest.mark.parametrize("order", [1, -1])
def test_a_usual_key_wins_and_words_for_other_things_are_passed_over(order):
    others = {"class_name": ["cat"], "frame_id": 1, "image": np.ones((2, 2)), "name": "a.jpg"}
    entry = {"boxes": [A], "labels": [3], "image_id": 9, **others}
    boxes = Boxes.from_frames([dict(list(entry.items())[::order])])
    assert (boxes.label.tolist(), boxes.frame.tolist()) == ([3], [9])


def test_a_frame_without_tracks_among_string_tracks():
    boxes = Boxes.from_frames([{"boxes": [A]}, {"boxes": [A, B], "track": ["p", "q"]}])
    assert boxes.track.tolist() == ["", "p", "q"]


def test_detections_and_results_join_by_class_name():
    corners, ones = np.array([A, B], "f4"), np.ones(2, "f4")
    names = np.array(["dog", "cat"])
    detections = SimpleNamespace(
        xyxy=corners,
        confidence=ones,
        class_id=np.array([16, 15]),
        tracker_id=np.array([1, 2]),
        data={"class_name": names},
    )
    found = SimpleNamespace(
        xyxy=Tensor(corners), conf=Tensor(ones), cls=Tensor([1.0, 0.0]), id=None
    )
    results = SimpleNamespace(boxes=found, names={0: "cat", 1: "dog"})
    for entry in (detections, results):
        assert counts(evaluate([{"boxes": corners, "labels": names}], [entry])) == (2, 0, 0)
    assert Boxes.from_frames([detections]).track.tolist() == [1, 2]


def test_lists_pair_by_position_or_by_id():
    truths = [{"boxes": [A], "image_id": 7}, {"boxes": [B], "image_id": 3}]
    assert counts(evaluate(truths, [[A], [B]])) == (2, 0, 0)
    assert counts(evaluate(truths, [{"boxes": [B], "image_id": 3}])) == (1, 0, 1)
    assert counts(evaluate(Boxes.from_frames(truths), Boxes.from_frames([[A], [B]]))) == (2, 0, 0)
    assert counts(evaluate([[A], [B]], Boxes.from_frames(truths))) == (2, 0, 0)
    assert counts(evaluate(truths, [])) == (0, 0, 2)
    assert counts(evaluate(truths + truths, [[A], [B], [A], [B]])) == (2, 0, 0)
    for annotations, predictions in ((truths, [[A]]), (Boxes.from_frames([[A], [B]]), [[A]])):
        with pytest.raises(InputError, match="2 frames of annotations and 1 of predictions"):
            evaluate(annotations, predictions)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (
            {"boxes": np.array([B, [5.0, 5, 1, 1]]), "labels": [1, 1]},
            r"frames\[1\]: boxes, row 1.*box_format",
        ),
        ({"boxes": np.ones((1, 6))}, r"frames\[1\]: boxes: got shape \(1, 6\)"),
        ({"boxes": [B], "labels": [1], "classes": [2]}, "two keys that mean label"),
        ({"boxes": [B], "category": [1], "class": [2]}, "two keys that mean label"),
        ({"labels": [1]}, r"frames\[1\]: has no 'boxes'"),
        ({"boxes": [B]}, r"frames\[1\]: has no label"),
        ({"boxes": [B], "labels": [1], "scores": np.ones(1)}, r"frames\[1\]: has the score"),
        ({"boxes": [B], "labels": np.array([1, 2])}, r"frames\[1\]: label: got shape \(2,\)"),
        ({"boxes": [B], "labels": ["x"]}, r"frames\[1\]: got strings as label"),
        ({"boxes": [B], "labels": [1], "area": np.array([np.nan])}, r"frames\[1\]: area, row 0"),
        ({"boxes": [B], "labels": [1], "iscrowd": np.array([2])}, r"frames\[1\]: crowd, row 0"),
        ({"boxes": [B], "labels": [1], "image_id": 1}, r"frames\[1\]: has the image_id"),
    ],
)
def test_the_entry_at_fault_is_named(second, message):
    with pytest.raises(InputError, match=message):
        Boxes.from_frames([{"boxes": [A], "labels": np.array([1])}, second])


@pytest.mark.parametrize("ids", [[1, 1], [1, "1"], [1, 2**63], [1, 1.5]])
def test_bad_image_ids(ids):
    with pytest.raises(InputError, match="image_id"):
        Boxes.from_frames([{"boxes": [A], "image_id": key} for key in ids])


def test_long_long_is_read_like_int64():
    frame = {"boxes": np.ones((1, 4)), "labels": np.array([7], np.longlong)}
    assert Boxes.from_frames([frame]).label.tolist() == [7]


def detr_target(**changes):
    """A 200 × 100 image that was resized. Its box is at 80, 25, 120, 75."""
    target = {"class_labels": [3], "boxes": [[0.5, 0.5, 0.2, 0.5]], "orig_size": [100, 200]}
    more = {"size": [800, 1600], "area": [128_000.0], "image_id": [7], "iscrowd": [0]}
    return {key: np.array(value) for key, value in (target | more | changes).items()}


@pytest.mark.parametrize("kind", [dict, UserDict])
@pytest.mark.parametrize(
    ("target", "box", "box_format"),
    [
        (detr_target(), [80, 25, 120, 75], "xyxy"),
        (detr_target(), [80, 25, 40, 50], "xywh"),
        (detr_target(boxes=[[80, 25, 120, 75]], area=[2000]), [80, 25, 120, 75], "xyxy"),
    ],
)
def test_detr_targets(kind, target, box, box_format):
    sides = [kind(target)], [{"boxes": [box], "labels": [3], "scores": [0.9]}]
    evaluator = boxeval.MapEvaluator(box_format=box_format)
    evaluator.update(*sides)
    for found in (
        evaluator.compute(),
        boxeval.mean_average_precision(*sides, box_format=box_format),
    ):
        assert [found.summary[name] for name in ("AP", "APm", "APl")] == pytest.approx([1, 1, -1])


def test_detr_targets_against_raw_outputs():
    raw = {"boxes": detr_target()["boxes"], "labels": [3]}
    assert boxeval.evaluate([detr_target()], [raw], box_format="cxcywh").tp == 1


def test_a_detr_target_with_a_bad_size():
    with pytest.raises(boxeval.InputError, match=r"annotations\[1\]: orig_size: got \[0, 9\]"):
        boxeval.evaluate([detr_target(), detr_target(orig_size=[0, 9])], [[], []])
