"""Tries other readings of the sides on a sample, and refuses if one is clearly the right one.

docs/checks.md lists the evidence that each rival needs, and why.
"""

from __future__ import annotations

from collections.abc import Iterator

from boxeval.errors import InputError
from boxeval.pairing.rivals.box_formats import format_rivals
from boxeval.pairing.rivals.classes import class_rivals
from boxeval.pairing.rivals.fit import Reading, comparable, fit
from boxeval.pairing.rivals.frames import frame_rivals
from boxeval.pairing.sample import FEWEST_BOXES, Sample
from boxeval.pairing.statistics import PairStatistics


def find_rivals(statistics: PairStatistics, sample: Sample) -> Iterator[InputError]:
    a, p = Reading.of(sample.annotations), Reading.of(sample.predictions)
    as_read = fit(a, p)
    is_poor = 2 * as_read.found < max(comparable(a, p), FEWEST_BOXES)
    if "frames_can_move" in statistics.facts:
        yield from frame_rivals(statistics, a, p, as_read, is_poor)
    if is_poor and min(a.size, p.size) > 1:
        if "labels_can_move" in statistics.facts:
            yield from class_rivals(statistics, a, p, as_read)
        yield from format_rivals(statistics, [a, p], as_read)
