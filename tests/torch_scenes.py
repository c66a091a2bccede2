"""Batches of tensors, and torchmetrics' own metric to compare with."""

import sys
from types import SimpleNamespace

import numpy as np
import torch
import torchmetrics.detection.mean_ap as theirs

import boxeval.torchmetrics


def _box_convert(boxes, in_fmt, out_fmt):
    first, second = boxes[:, :2], boxes[:, 2:]
    halves = {"xyxy": (first, second - first), "cxcywh": (first - second / 2, second)}
    return torch.cat(halves.get(in_fmt, (first, second)), dim=1)


def original(monkeypatch):
    """It needs torchvision for one conversion of boxes, which is not worth installing it for."""
    if not theirs._TORCHVISION_AVAILABLE:
        monkeypatch.setitem(sys.modules, "torchvision", SimpleNamespace())
        monkeypatch.setitem(
            sys.modules, "torchvision.ops", SimpleNamespace(box_convert=_box_convert)
        )
        monkeypatch.setattr(theirs, "_TORCHVISION_AVAILABLE", True)
    return theirs.MeanAveragePrecision


def images(seed, count=12, box_format="xyxy"):
    """Predictions and targets. A coarse grid puts IoUs and recalls exactly on thresholds."""
    rng, preds, target = np.random.default_rng(seed), [], []

    def tensors(corner, size, **columns):
        first = corner + size / 2 if box_format == "cxcywh" else corner
        boxes = np.c_[first, corner + size if box_format == "xyxy" else size]
        found = {name: torch.tensor(values) for name, values in columns.items()}
        return found | {"boxes": torch.tensor(boxes, dtype=torch.float32)}

    for _ in range(count):
        n = rng.integers(7)
        corner, size = 8.0 * rng.integers(9, size=(n, 2)), 20.0 * rng.integers(1, 7, (n, 2))
        labels, area = rng.choice([0, 3, 7], n), size.prod(axis=1) * rng.choice([0, 0.5, 1], n)
        target.append(
            tensors(corner, size, labels=labels, iscrowd=(rng.random(n) < 0.1) * 1, area=area)
        )
        rows = rng.integers(max(n, 1), size=rng.integers(3 * n + 1))
        labels = np.where(rng.random(len(rows)) < 0.1, 5, labels[rows])
        moved = corner[rows] + 4 * rng.integers(2, size=(len(rows), 2))
        size = size[rows] * rng.choice([1, 1, 0.6], (len(rows), 2)).round(1)
        scores = rng.random(len(rows), np.float32)
        preds.append(tensors(moved, size.round(), labels=labels, scores=scores))
    return preds, target


def on_a_rank(rank, folder):
    """The second rank has fewer batches, and in the second epoch none."""
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    metric, found = boxeval.torchmetrics.MeanAveragePrecision(class_metrics=True), []
    for shares in ([range(8), range(8, 12)], [range(12), []]):
        preds, target = images(1)
        for k in shares[rank]:
            metric.update(preds[k : k + 1], target[k : k + 1])
        found.append(metric.compute())
        metric._computed = None
        found.append(metric.compute())
        metric.reset()
    torch.save(found, f"{folder}/{rank}.pt")
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    on_a_rank(int(sys.argv[1]), sys.argv[2])
