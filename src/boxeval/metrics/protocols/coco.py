"""COCO, with the quirks of pycocotools. Other protocols borrow its way of listing `stats`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from boxeval.metrics.protocols.base import NO_CAP, AreaRange, Protocol
from boxeval.metrics.summary import Stat, indices_of

USUAL_CAP = 100

_SHORT = {"small": "s", "medium": "m", "large": "l"}


def list_stats(
    protocol: Protocol,
    caps: Sequence[int],
    recall_caps: Sequence[int],
    thresholds: Sequence[float] = (0.5, 0.75),
    groups: str = "",
) -> list[Stat]:
    """In pycocotools' order. It uses a cap of 100 for `map`, and the third cap for the rest."""
    cap = caps[:3][-1]
    sizes = {name: _SHORT.get(name, f"_{name}") for name, _, _ in protocol.area_ranges[1:]}
    return [
        Stat("AP", False, USUAL_CAP if USUAL_CAP in caps else caps[-1]),
        *(Stat(f"AP{100 * min_iou:.0f}", False, cap, min_iou=min_iou) for min_iou in thresholds),
        *(Stat(f"AP{short}", False, cap, area) for area, short in sizes.items()),
        *(Stat(f"AP{group}", False, cap, frequency=group) for group in groups),
        *(Stat("AR" if each == NO_CAP else f"AR{each}", True, each) for each in recall_caps),
        *(Stat(f"AR{short}", True, cap, area) for area, short in sizes.items()),
    ]


def twelve_stats(protocol: Protocol, caps: Sequence[int] = ()) -> list[Stat]:
    """COCO always has three recalls, however many caps there are."""
    caps = caps or protocol._caps
    return list_stats(protocol, caps, [*caps, caps[-1], caps[-1]][:3])


def defined_stats(protocol: Protocol) -> list[Stat]:
    """AP50 and AP75 only if they are among several thresholds, and one recall per cap."""
    among = protocol.min_iou if protocol.min_iou[1:] else ()
    return list_stats(
        protocol, protocol._caps, protocol._caps, [t for t in (0.5, 0.75) if indices_of(t, among)]
    )


def cap_warning(cut: int, remedy: str, cap: int = USUAL_CAP) -> str:
    """Few users know of the default cap, which lowers AP in crowded images."""
    return f"COCO's cap of {cap} predictions for each image and class cut {cut} of them; {remedy}"


COCO = Protocol(
    "coco",
    "best_free",
    "101_point",
    min_iou=tuple(np.linspace(0.5, 0.95, 10).tolist()),
    max_predictions=(1, 10, USUAL_CAP),
    area_ranges=(
        AreaRange("all", 0.0, 1e10),
        AreaRange("small", 0.0, 32.0**2),
        AreaRange("medium", 32.0**2, 96.0**2),
        AreaRange("large", 96.0**2, 1e10),
    ),
    summary=twelve_stats,
)
PROTOCOLS = [COCO]
