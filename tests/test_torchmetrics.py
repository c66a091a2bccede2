"""`boxeval.torchmetrics`, against torchmetrics' own metric."""

import os
import pickle
import subprocess
import sys

import pytest

import boxeval

torchmetrics = pytest.importorskip("torchmetrics")

import torch  # noqa: E402
import torch_scenes  # noqa: E402
from torch_scenes import images  # noqa: E402

from boxeval.torchmetrics import MeanAveragePrecision  # noqa: E402


@pytest.fixture
def original(monkeypatch):
    return torch_scenes.original(monkeypatch)


def computed(metric, preds, target, size=5):
    for first in range(0, len(preds), size):
        metric.update(preds[first : first + size], target[first : first + size])
    return metric.compute()


def assert_same(ours, theirs):
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-7)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"box_format": "xywh", "class_metrics": True},
        {"box_format": "cxcywh", "extended_summary": True},
        {"average": "micro", "class_metrics": True},
        {"iou_thresholds": [0.3, 0.75], "rec_thresholds": [0.1, 0.5, 0.9]},
        {"max_detection_thresholds": [100, 2, 300], "class_metrics": True},
        {"max_detection_thresholds": [1, 2, 3], "backend": "faster_coco_eval"},
    ],
)
@pytest.mark.filterwarnings("ignore:.*(cap of 3|more than 3)")
def test_it_gives_the_originals_figures(original, seed, options):
    data = images(seed, box_format=options.get("box_format", "xyxy"))
    ours, theirs = (computed(each(**options), *data) for each in (MeanAveragePrecision, original))
    assert_same(ours, theirs)
    assert 0 < ours["map"] < 1


def test_positional_arguments(original):
    arguments = "xywh", ("bbox",), [0.5], [0.0, 1.0], [1, 10, 100], True, False, "macro"
    data = images(4, box_format="xywh")
    assert_same(*(computed(each(*arguments), *data) for each in (MeanAveragePrecision, original)))


@pytest.mark.filterwarnings("ignore:The ``compute`` method")
@pytest.mark.parametrize("empty", [(), ("preds",), ("target",), ("preds", "target")])
def test_empty_sides(original, empty):
    nothing = {key: torch.tensor([]) for key in ("boxes", "scores")}
    nothing["labels"] = torch.tensor([], dtype=torch.int64)
    sides = zip(("preds", "target"), images(1), strict=True)
    data = (
        [[nothing] * 12 if name in empty else side for name, side in sides] if empty else ([], [])
    )
    ours, theirs = (computed(each(), *data) for each in (MeanAveragePrecision, original))
    assert_same({key: ours[key] for key in theirs}, theirs)


def test_forward_scores_the_batch_and_keeps_it(original):
    (preds, target), ours, theirs = images(2, 30), MeanAveragePrecision(), original()
    for k in range(30):
        batch = preds[k : k + 1], target[k : k + 1]
        assert_same(ours(*batch), theirs(*batch))
    assert_same(ours.compute(), theirs.compute())
    ours.reset()
    assert_same(computed(ours, *images(3)), computed(original(), *images(3)))


def test_in_a_collection():
    choices = {"loose": {"iou_thresholds": [0.3]}, "usual": {}, "voc": {"protocol": "voc12"}}
    metrics = {name: MeanAveragePrecision(**options) for name, options in choices.items()}
    found = computed(torchmetrics.MetricCollection(metrics).clone(prefix="val/"), *images(1))
    for name, metric in metrics.items():
        assert found[f"val/{name}_map"] == computed(metric, *images(1))["map"]
    assert len({found[f"val/{name}_map"].item() for name in choices}) == 3


@pytest.mark.parametrize("protocol", ["coco", "voc07", "ultralytics"])
def test_protocols(protocol):
    preds, target = images(1)
    target = [{key: each[key] for key in ("boxes", "labels")} for each in target]
    found = computed(MeanAveragePrecision(protocol=protocol, class_metrics=True), preds, target)
    result = boxeval.mean_average_precision(target, preds, protocol=protocol)
    assert found["map"] == pytest.approx(result.map)
    assert found["map_50"] >= found["map"]
    assert found["map_per_class"][0] == pytest.approx(result.per_class["ap"][0].as_py())
    assert [found[name.lower()] for name in result.summary] == pytest.approx(result.stats.tolist())


def test_copies_and_merges():
    (preds, target), first, second = images(1), MeanAveragePrecision(), MeanAveragePrecision()
    first.update(preds[:4], target[:4])
    second.update(preds[4:], target[4:])
    first.merge_state(pickle.loads(pickle.dumps(second)).half().to("cpu"))
    assert_same(first.compute(), computed(MeanAveragePrecision(), preds, target))


def test_a_box_inside_out_is_a_false_positive():
    box = {"boxes": torch.tensor([[0.0, 0, 9, 9]]), "labels": torch.tensor([1])}
    boxes = torch.tensor([[9.0, 9, 0, 0], [0, 0, 9, 9]])
    preds = {"boxes": boxes, "labels": torch.tensor([1, 1]), "scores": torch.tensor([0.9, 0.8])}
    with pytest.warns(UserWarning, match="negative width"):
        assert MeanAveragePrecision()([preds], [box])["map"] == 0.5
    assert boxes[0].tolist() == [9, 9, 0, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda preds: preds.pop(), "preds: got 11 images, but target has 12"),
        (lambda preds: preds[2].pop("scores"), r"preds\[2\]: has no 'scores'"),
        (lambda preds: preds[1].update(scores=torch.ones(99)), r"predictions\[1\]: score"),
        (lambda preds: preds[1].update(boxes=torch.ones(2, 5)), "boxes that are not one row per"),
    ],
)
def test_bad_batches_leave_no_trace(change, message):
    (preds, target), metric = images(1), MeanAveragePrecision()
    change(preds)
    with pytest.raises(boxeval.InputError, match=message):
        metric.update(preds, target)
    assert_same(computed(metric, *images(2)), computed(MeanAveragePrecision(), *images(2)))


def test_an_untrained_model_gets_a_warning_and_a_figure():
    preds, target = images(1, 60)
    preds = [each | {"labels": each["labels"] * 0 + 77} for each in preds]
    with pytest.warns(UserWarning, match="no label in common"):
        assert computed(MeanAveragePrecision(), preds, target)["map"] == 0


def test_masks_are_refused():
    with pytest.raises(ValueError, match="masks need torchmetrics"):
        MeanAveragePrecision(iou_type="segm")


def test_two_ranks(original, tmp_path):
    command, env = (
        [sys.executable, torch_scenes.__file__],
        os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
    )
    ranks = [subprocess.Popen([*command, rank, tmp_path], env=env) for rank in "01"]
    assert [rank.wait(120) for rank in ranks] == [0, 0]
    expected = computed(original(class_metrics=True), *images(1))
    for rank in "01":
        assert_same(torch.load(tmp_path / f"{rank}.pt"), [expected] * 4)


def test_detr_targets():
    preds, target = images(1)
    target = [{key: each[key] for key in ("boxes", "labels")} for each in target]
    labels = [
        {
            "class_labels": each["labels"],
            "boxes": each["boxes"] / torch.tensor([512, 256, 512, 256]),
            "orig_size": torch.tensor([256, 512]),
            "area": torch.ones(len(each["labels"])),
        }
        for each in images(1, box_format="cxcywh")[1]
    ]
    assert_same(*(computed(MeanAveragePrecision(), preds, each) for each in (labels, target)))


def test_nothing_else_loads_torch():
    code = "import sys, boxeval.coco; from boxeval import *; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
