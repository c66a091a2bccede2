"""The summary figures of a protocol, such as COCO's twelve."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxeval.metrics.ap import PrecisionRecallTable
from boxeval.metrics.protocols.base import NO_CAP, Protocol


class Stat(NamedTuple):
    """A mean over classes and thresholds, or over those given."""

    name: str
    is_recall: bool
    cap: int
    area: int = 0
    min_iou: float | None = None
    frequency: str | None = None


def list_stats(protocol: Protocol) -> list[Stat]:
    """In the order of pycocotools, or of the lvis package."""
    cap = protocol.detail_cap
    is_coco = protocol.matching == "coco"
    short = {"small": "s", "medium": "m", "large": "l"}
    sizes = [
        (a, short.get(name, f"_{name}")) for a, (name, _, _) in enumerate(protocol.area_ranges)
    ][1:]
    # COCO always has three recalls, however many caps there are.
    recall_caps = (
        (protocol.caps + protocol.caps[-1:] * 2)[:3]
        if is_coco and not protocol.federated
        else protocol.caps
    )
    return [
        Stat("AP", False, protocol.main_cap),
        *(
            Stat(f"AP{100 * min_iou:.0f}", False, cap, min_iou=min_iou)
            for min_iou in (0.5, 0.75)
            if is_coco or (len(protocol.min_iou) > 1 and places_of(min_iou, protocol))
        ),
        *(Stat(f"AP{name}", False, cap, area) for area, name in sizes),
        *(
            Stat(f"AP{group}", False, cap, frequency=group)
            for group in ("rcf" if protocol.federated else "")
        ),
        *(Stat("AR" if each == NO_CAP else f"AR{each}", True, each) for each in recall_caps),
        *(Stat(f"AR{name}", True, cap, area) for area, name in sizes),
    ]


def places_of(min_iou: float, protocol: Protocol) -> list[int]:
    return [t for t, value in enumerate(protocol.min_iou) if math.isclose(value, min_iou)]


def compute_stat(
    stat: Stat, scores: PrecisionRecallTable, protocol: Protocol, frequency: Sequence[str | None]
) -> float:
    """-1 where no class has annotations. `frequency` is by scored class."""
    included = scores.annotations[:, stat.area, 0] > 0
    if stat.frequency is not None:
        included &= np.array([group == stat.frequency for group in frequency], np.bool_)
    if stat.is_recall:
        found = scores.tp[stat.cap][included, stat.area] / scores.annotations[included, stat.area]
        values = found[..., None]
    else:
        values = scores.precision[stat.cap][:, stat.area]
    if stat.min_iou is not None:
        values = values[:, places_of(stat.min_iou, protocol)]
    if not stat.is_recall and not included.all():
        values = values[included]
    # The last bit depends on the order of the sum: thresholds, then recalls, then classes.
    return float(values.transpose(1, 2, 0).ravel().mean()) if values.size else -1.0
