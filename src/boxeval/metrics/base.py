"""What is to be computed, as one value that can be sent to a worker."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import require_known
from boxeval.metrics.protocols.base import OVERRIDES, PROTOCOLS, Protocol, make_protocol
from boxeval.metrics.settings import Settings, thread_count
from boxeval.pairing.checks import PairStatistics, not_pixels, pair_statistics, validate
from boxeval.pairing.inputs import BoxesLike, as_boxes
from boxeval.pairing.pairs import Pairing, pair


@dataclass(frozen=True)
class Task:
    """The counts of `evaluate`, or with a protocol the figures of `mean_average_precision`."""

    settings: Settings
    protocol: Protocol | None = None
    threads: int = field(default=0, compare=False)
    check: bool = field(default=True, compare=False)

    @classmethod
    def of(cls, protocol: str | Protocol | None, keywords: Mapping[str, Any]) -> Task:
        """From the keywords of either function."""
        given = dict(keywords)
        threads, check = thread_count(given.pop("threads", None)), bool(given.pop("check", True))
        known = {each.name for each in fields(Settings)} | set(
            () if protocol is None else OVERRIDES
        )
        require_known(given, known)
        if protocol is None:
            return cls(Settings(**given), None, threads, check)
        chosen = make_protocol(
            protocol, {name: given.pop(name) for name in OVERRIDES if name in given}
        )
        return cls(Settings(chosen.rule, chosen.min_iou[0], **given), chosen, threads, check)

    def pair(self, annotations: BoxesLike, predictions: BoxesLike) -> Pairing:
        protocol = self.protocol
        return pair(
            *as_boxes(annotations, predictions),
            class_agnostic=self.settings.class_agnostic,
            threads=self.threads,
            pixels_needed=self.settings.region is not None
            or (protocol is not None and protocol.counts_pixels),
            frames_by_name=protocol is not None and protocol.matching == "voc",
        )

    def validate(self, evidence: PairStatistics) -> None:
        validate(evidence)
        if not (evidence.annotations.looks_normalized or evidence.predictions.looks_normalized):
            return
        protocol, region = self.protocol, self.settings.region
        if protocol is not None and protocol.matching == "voc":
            raise not_pixels(f"{protocol.name} adds a pixel to every width and height")
        if region is not None and (
            region.homography is not None or region.polygon.max() > LARGEST_NORMALIZED
        ):
            raise not_pixels("the region is in pixels")
        # AP itself does not depend on the unit, and pycocotools gives these same figures.
        if protocol is not None and protocol.area_ranges[1:2] == PROTOCOLS["coco"].area_ranges[1:2]:
            warnings.warn(
                "the boxes look normalised, so all count as small; scale them or set area_ranges",
                stacklevel=4,
            )

    def checked_pairing(self, annotations: BoxesLike, predictions: BoxesLike) -> Pairing:
        pairing = self.pair(annotations, predictions)
        self.validate(pair_statistics(pairing, check=self.check))
        return pairing
