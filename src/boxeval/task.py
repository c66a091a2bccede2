"""What is to be computed, as one value that can be sent to a worker."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from boxeval.checks import Evidence, gather_evidence, judge, judge_pixels
from boxeval.errors import InputError
from boxeval.inputs import BoxesLike, as_boxes
from boxeval.pairing import Pairing, pair
from boxeval.protocols import OVERRIDES, Protocol, make_protocol
from boxeval.settings import Settings, thread_count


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
        if unknown := given.keys() - known:
            raise InputError(
                f"got the unknown setting {min(unknown)!r}, "
                f"expected one of {', '.join(sorted(known))}"
            )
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

    def judge(self, evidence: Evidence) -> None:
        judge(evidence)
        if self.protocol is not None and self.protocol.matching == "voc":
            judge_pixels(evidence, self.protocol.name)

    def checked_pairing(self, annotations: BoxesLike, predictions: BoxesLike) -> Pairing:
        pairing = self.pair(annotations, predictions)
        self.judge(gather_evidence(pairing, check=self.check))
        return pairing
