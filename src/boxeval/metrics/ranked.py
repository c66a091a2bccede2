"""`Ranked`: the metrics that match by a protocol, and then go through the predictions by score."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from boxeval import _core
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError
from boxeval.metrics import ap
from boxeval.metrics.base import Metric, R
from boxeval.metrics.matchers import MATCHERS
from boxeval.metrics.partial import Partial, Rows
from boxeval.metrics.protocols.base import Preparation, Protocol
from boxeval.metrics.resampling import Tallies, tally
from boxeval.pairing.checks import not_pixels
from boxeval.pairing.pairs import Pairing, Unit
from boxeval.pairing.preparation import without_filtered
from boxeval.pairing.statistics import PairStatistics


class Ranked(Metric[R]):
    """Measures each box's match flags. A subclass defines `finish`.

    Attributes:
        purpose: What an error says that scores are needed for.
    """

    purpose = "average precision"

    def __init__(self, protocol: Protocol, **settings: Any) -> None:
        self.protocol = protocol
        super().__init__(rule=protocol.rule, min_iou=protocol.min_iou[0], **settings)

    def orders_by_name(self, annotations: Boxes) -> bool:
        return self.protocol.ties == "frame_name"

    def facts(self, pairing: Pairing) -> Iterator[str]:
        yield from super().facts(pairing)
        if isinstance(preparation := self.protocol.preparation, Preparation):
            yield from preparation.facts(pairing)

    def find_problems(self, statistics: PairStatistics) -> Iterator[InputError]:
        yield from super().find_problems(statistics)
        if statistics.look_normalized and self.protocol.pixel_offset:
            yield not_pixels(f"{self.protocol.name} adds a pixel to every width and height")
        if isinstance(preparation := self.protocol.preparation, Preparation):
            yield from preparation.find_problems(statistics.facts)

    def prepare(self, pairing: Pairing) -> Pairing:
        """The user's filters come before the caps. What a protocol filters still uses them up."""
        pairing, preparation = without_filtered(super().prepare(pairing)), self.protocol.preparation
        if isinstance(preparation, Preparation) and self.reference():
            return preparation.by_reference(pairing)
        return preparation(pairing) if preparation else pairing

    def measure(self, pairing: Pairing, unit: Unit) -> Partial:
        protocol, reference = self.protocol, self.reference()
        annotations = {"class": pairing.class_of.annotations}
        score = pairing.scores(self.purpose)
        predictions = {"score": score, "class": pairing.kept_classes()}
        if protocol.max_predictions:
            predictions["rank"] = rank = self._ranks(pairing)
            # Predictions match in order of score, so the caps can wait. This only saves work.
            busiest = pairing.frame_rows.predictions[0].max(initial=0)
            if not reference and busiest > 2 * protocol._caps[-1]:
                filtered = (rank >= protocol._caps[-1]) | (predictions["class"] < 0)
                pairing = pairing.with_columns({}, {"filtered": filtered})
        name = protocol.matcher
        match = reference.matcher(name) if reference else MATCHERS[name].match
        for number, chosen in enumerate(protocol._passes):
            found = match(pairing, chosen, self.settings, bool(protocol.pixel_offset))
            predictions[f"flags {number}"], annotations[f"counted {number}"] = found
        a_rows, p_rows = pairing.frame_rows
        a, p = Rows(annotations, *a_rows), Rows(predictions, *p_rows)
        return Partial.of(pairing, pairing.frame_keys, annotations=a, predictions=p)

    def match_flags(self, partial: Partial) -> ap.MatchFlags:
        a, (p, _, tie_order) = partial.tables["annotations"].columns, partial.tables["predictions"]
        passes = self.protocol._passes
        counted = [a[f"counted {number}"] for number in range(len(passes))]
        totals = (self.reference() or ap).count_annotations(
            counted, a["class"], len(partial.classes.codes), passes
        )
        bits = [p[f"flags {number}"] for number in range(len(passes))]
        return ap.MatchFlags(
            p["score"], p["class"], p.get("rank"), bits, totals, tie_order, self.threads
        )

    def tallies(self, partial: Partial) -> Tallies:
        """Under the first setting."""
        a, p = partial.tables["annotations"], partial.tables["predictions"]
        flags = p.columns["flags 0"]
        tp, fp = (flags if MATCHERS[self.protocol.matcher].is_exact else flags & 1 != 0).T
        return Tallies(tally(a, a.columns["counted 0"] & 1 != 0), tally(p, tp), tally(p, fp))

    def reference(self) -> Any:
        """The module that stands in for the core, if one is asked for."""
        if self.settings.backend == "native":
            return None
        from boxeval.reference import datasets

        return datasets

    def _ranks(self, pairing: Pairing) -> Any:
        by_class = self.protocol.cap_per == "class"
        if reference := self.reference():
            return reference.ranks(pairing, by_class)
        a, p = (
            side._replace(label=side.label if by_class else None, filtered=None)
            for side in pairing.sides(scored=True)
        )
        return _core.rank_in_frames(pairing.frames, a, p, pairing.threads)
