"""torchmetrics' `MeanAveragePrecision` for boxes, on boxeval's engine."""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import torch
from torchmetrics import Metric

from boxeval import _core
from boxeval.data import arrays
from boxeval.errors import InputError, as_list, require, require_choice, warn
from boxeval.metrics import ap, mean_ap
from boxeval.metrics.interpolation import SAMPLINGS, Sampling
from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.protocols.coco import COCO, cap_warning, twelve_stats
from boxeval.metrics.summary import Stat, in_coco_order
from boxeval.pairing.statistics import PairStatistics
from boxeval.streaming.evaluators import BaseEvaluator
from boxeval.torchmetrics.batches import read_batch

_SIZES = ("small", "medium", "large")


class _InTraining(mean_ap.MeanAp):
    """An untrained model may predict only absent classes, which must not end the run."""

    def validate(self, statistics: PairStatistics) -> None:
        super().validate(statistics.unchecked())
        if problem := next(self.find_problems(statistics), None):
            warn(str(problem))


class _MeanApAt(_InTraining):
    """Samples precision at the given recalls, and takes areas in any unit, as torchmetrics does."""

    def __init__(self, protocol: Protocol, recalls: Sequence[float], **settings: Any) -> None:
        super().__init__(protocol, **settings)
        self.recalls, self.units = tuple(recalls), "any"

    def sampling(self) -> Sampling:
        return SAMPLINGS["101_point"]._replace(recalls=np.array(self.recalls))


@dataclass
class _Outcomes:
    """A second evaluator pools the classes. `ious` has a dict for each image, if it is wanted."""

    evaluators: list[BaseEvaluator[mean_ap.MeanAveragePrecision]]
    ious: list[dict[int, Any]]

    def merge(self, other: _Outcomes) -> None:
        for ours, theirs in zip(self.evaluators, other.evaluators, strict=True):
            ours.merge(theirs)
        self.ious += other.ious


class MeanAveragePrecision(Metric):
    """Replaces `torchmetrics.detection.MeanAveragePrecision` for boxes.

    It matches as batches arrive and keeps a few bytes per box, on the CPU.

    Args:
        box_format: "xyxy", "xywh" or "cxcywh".
        iou_type: Only "bbox".
        iou_thresholds, rec_thresholds: The defaults are COCO's in float32, as in torchmetrics.
        max_detection_thresholds: Three caps. The default is [1, 10, 100].
        class_metrics: Fills `map_per_class` and `mar_100_per_class`.
        extended_summary: Adds `ious`, `precision`, `recall` and `scores`.
        average: "macro", or "micro" to match across classes.
        backend: With "faster_coco_eval", `map` is under the largest cap even if 100 is among them.
        protocol: As for `mean_average_precision`. Its figures are added under their own names in
            lower case. None gives the figures of torchmetrics.
        check: Whether to warn if the two sides do not seem to line up.
        **kwargs: Those of every torchmetrics `Metric`.

    Example:
        >>> MeanAveragePrecision(box_format="xywh", protocol="voc12").higher_is_better
        True
    """

    is_differentiable, higher_is_better, full_state_update = False, True, True
    plot_lower_bound, plot_upper_bound = 0.0, 1.0
    warn_on_many_detections = True

    def __init__(
        self,
        box_format: str = "xyxy",
        iou_type: str | tuple[str, ...] = "bbox",
        iou_thresholds: list[float] | None = None,
        rec_thresholds: list[float] | None = None,
        max_detection_thresholds: list[int] | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: str = "macro",
        backend: str = "pycocotools",
        *,
        protocol: str | Protocol | None = None,
        check: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        require(
            as_list(iou_type) == ["bbox"], "iou_type", iou_type, "'bbox'; masks need torchmetrics"
        )
        require_choice("average", average, ("macro", "micro"))
        require_choice("backend", backend, ("pycocotools", "faster_coco_eval"))
        caps = sorted(max_detection_thresholds or COCO.max_predictions)
        require(len(caps) == 3, "max_detection_thresholds", caps, "three caps")
        given = {"min_iou": iou_thresholds, "max_predictions": max_detection_thresholds}
        settings: Any = {name: value for name, value in given.items() if value}
        settings |= {"box_format": box_format, "check": check}
        recalls = rec_thresholds or torch.linspace(0, 1, 101, dtype=torch.float32).tolist()
        require(recalls == sorted(recalls), "rec_thresholds", recalls, "rising numbers")
        if protocol is None:
            usual = torch.linspace(0.5, 0.95, 10, dtype=torch.float32).tolist()
            own = replace(COCO, name="torchmetrics", min_iou=tuple(usual))
            self._metric: mean_ap.MeanAp = _MeanApAt(own, recalls, **settings)
        elif rec_thresholds or extended_summary:
            raise InputError("protocol: does not go with rec_thresholds or extended_summary")
        else:
            self._metric = _InTraining(protocol, **settings)
        self.box_format, self.iou_type, self.average = box_format, ("bbox",), average
        self.iou_thresholds, self.rec_thresholds = list(self._metric.protocol.min_iou), recalls
        self.max_detection_thresholds, self.backend, self.protocol = caps, backend, protocol
        self.class_metrics, self.extended_summary = class_metrics, extended_summary
        self.reset()

    def update(
        self, preds: Sequence[Mapping[str, Any]], target: Sequence[Mapping[str, Any]]
    ) -> None:
        """Adds a batch of images.

        Args:
            preds: For each image, a dict of `boxes`, `scores` and `labels`.
            target: For each image, a dict of `boxes` and `labels`, and optionally `iscrowd` and
                `area`. Or the targets of a Hugging Face image processor.

        Example:
            >>> image = {"boxes": torch.tensor([[0.0, 0, 9, 9]]), "labels": torch.tensor([1])}
            >>> MeanAveragePrecision().update([image | {"scores": torch.tensor([0.9])}], [image])
        """
        sides = read_batch(list(target), list(preds), self.box_format)
        for pools, evaluator in enumerate(self._outcomes.evaluators):
            if pools:
                sides = [[one | {"labels": one["labels"] * 0} for one in side] for side in sides]
            evaluator.update(*sides)
        if self.extended_summary:
            self._outcomes.ious += map(self._ious, *sides)

    def compute(self) -> dict[str, Any]:
        """Scores all images so far, on all ranks.

        Returns:
            Tensors under torchmetrics' keys, such as `map`, `map_50` and `mar_100`. A figure is -1
            where it is undefined.

        Example:
            >>> image = {"boxes": torch.tensor([[0.0, 0, 9, 9]]), "labels": torch.tensor([1])}
            >>> metric = MeanAveragePrecision()
            >>> metric.update([image | {"scores": torch.tensor([0.9])}], [image])
            >>> metric.compute()["map"]
            tensor(1.)
        """
        results = [evaluator.compute() for evaluator in self._outcomes.evaluators]
        by_class, result, caps = results[0], results[-1], self.max_detection_thresholds
        if result.cut and self.warn_on_many_detections and self.protocol is None:
            warn(cap_warning(result.cut, "max_detection_thresholds raises it", caps[-1]))
        keys = ["map", "map_50", "map_75", *(f"map_{size}" for size in _SIZES)]
        keys += [f"mar_{each}" for each in (*caps, *_SIZES)]
        stats = self._stats(result.protocol)
        figures: dict[str, Any] = dict(zip(keys, map(result._table.mean, stats), strict=True))
        classes = _classes(by_class)
        recall = stats[0]._replace(is_recall=True, cap=result.protocol._caps[-1])
        for key, stat in (("map", stats[0]), (f"mar_{caps[-1]}", recall)):
            values = np.full(len(classes) if self.class_metrics else 1, -1.0)
            if self.class_metrics and len(classes):
                found = np.nan_to_num(by_class._table.by_class(stat), nan=-1)
                values[ap.annotated_classes([by_class._flags])] = found
            figures[f"{key}_per_class"] = values
        if self.protocol is not None:
            figures |= {name.lower(): value for name, value in result.summary.items()}
        tensors = {key: torch.tensor(value, dtype=torch.float32) for key, value in figures.items()}
        more = self._extended(result) if self.extended_summary else {}
        return tensors | more | {"classes": torch.tensor(classes, dtype=torch.int32)}

    def reset(self) -> None:
        """Forgets every image.

        Example:
            >>> MeanAveragePrecision().reset()
        """
        super().reset()
        # A new object, because `forward` holds on to the old one and puts it back.
        count = 2 if self.average == "micro" else 1
        self._outcomes = _Outcomes([BaseEvaluator(self._metric) for _ in range(count)], [])

    def merge_state(self, incoming_state: Any) -> None:
        """Adds the images of another metric.

        Args:
            incoming_state: A `MeanAveragePrecision` with the same arguments.

        Example:
            >>> MeanAveragePrecision().merge_state(MeanAveragePrecision())
        """
        self._outcomes.merge(incoming_state._outcomes)
        self._update_count += incoming_state._update_count
        self._computed = None

    def persistent(self, mode: bool = False) -> None:
        """The outcomes are not tensors, so a `state_dict` cannot hold them.

        Args:
            mode: Must be false.

        Example:
            >>> MeanAveragePrecision().persistent(False)
        """
        require(not mode, "mode", mode, "False; pickle the metric to save it")

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        """Plots figures, as every torchmetrics `Metric` does.

        Args:
            val: One result of `compute`, or a list of them. The default is the current one.
            ax: The matplotlib axes to draw on.

        Returns:
            The figure and the axes.

        Example:
            >>> figure, axes = MeanAveragePrecision().plot({"map": torch.tensor(0.5)})
        """
        return self._plot(val, ax)

    def _copy_state_dict(self) -> dict[str, Any]:
        return {"_outcomes": self._outcomes}

    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        """One exchange, so the ranks need not have had the same number of batches."""
        own = torch.frombuffer(bytearray(pickle.dumps(self._outcomes)), dtype=torch.uint8)
        gathered = dist_sync_fn(own.to(self.device), group=process_group or self.process_group)
        self._outcomes, *others = (pickle.loads(each.cpu().numpy()) for each in gathered)
        for other in others:
            self._outcomes.merge(other)

    def _stats(self, protocol: Protocol) -> list[Stat]:
        main, *stats = twelve_stats(COCO, self.max_detection_thresholds)
        if self.protocol is not None:
            main = protocol._stats[0]
            stats = [each if each.is_recall else each._replace(cap=main.cap) for each in stats]
        elif self.backend == "faster_coco_eval":
            main = main._replace(cap=protocol._caps[-1])
        return [main, *stats]

    def _ious(self, target: dict[str, Any], predicted: dict[str, Any]) -> dict[int, Any]:
        boxes = [
            arrays.from_corners(_core.corners(each["boxes"].astype(float), self.box_format), "xywh")
            for each in (predicted, target)
        ]
        crowd = target.get("iscrowd", np.zeros(len(boxes[1]))) != 0
        order, found = np.argsort(-predicted["scores"], kind="stable"), {}
        for label in np.intersect1d(target["labels"], predicted["labels"]).tolist():
            rows = order[predicted["labels"][order] == label][: self.max_detection_thresholds[-1]]
            own = target["labels"] == label
            found[label] = _core.dropin.cell_ious(boxes[0][rows], boxes[1][own], crowd[own])
        return found

    def _extended(self, result: mean_ap.MeanAveragePrecision) -> dict[str, Any]:
        classes, ious, protocol = _classes(result), self._outcomes.ious, result.protocol
        found: dict[str, Any] = {"ious": {cell: [] for cell in product(range(len(ious)), classes)}}
        for image, own in enumerate(ious):
            found["ious"] |= {(image, k): torch.tensor(each).float() for k, each in own.items()}
        flags, caps, sampling = [result._flags], list(protocol._caps), self._metric.sampling()
        assert sampling is not None
        tables = ap.sample_precision(flags, caps, caps, sampling, with_scores=True)
        for key, table in zip(("recall", "precision", "scores"), tables, strict=True):
            whole = np.full((len(classes), *table.shape[1:]), -1.0)
            whole[ap.annotated_classes(flags)] = table
            whole = in_coco_order(whole, len(protocol.area_ranges), len(protocol.min_iou))
            found[key] = torch.tensor(whole[:, 0] if key == "recall" else whole)
        return found


def _classes(result: mean_ap.MeanAveragePrecision) -> list[Any]:
    classes = result._partial.classes
    return [] if classes.is_absent else classes.tolist()
