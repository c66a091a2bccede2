"""The rival readings in which one side has another box format."""

from __future__ import annotations

from collections.abc import Iterator

from boxeval.data.arrays import BOX_FORMATS, from_corners
from boxeval.data.schema import ROLES
from boxeval.errors import InputError
from boxeval.pairing.rivals.fit import (
    Fit,
    Reading,
    figures,
    fit,
    is_overwhelming,
)
from boxeval.pairing.sample import FEWEST_BOXES
from boxeval.pairing.statistics import PairStatistics


def format_rivals(
    statistics: PairStatistics, sides: list[Reading], as_read: Fit
) -> Iterator[InputError]:
    found = []
    for side, facts in enumerate((statistics.annotations.facts, statistics.predictions.facts)):
        used, *others = sorted(BOX_FORMATS, key=lambda name: name not in facts)
        if (
            facts.intersection(others)
            or "box_format_is_settled" in facts
            or sides[1].size < FEWEST_BOXES
        ):
            continue
        numbers = from_corners(sides[side].boxes, used)
        for other in others:
            sizes = numbers[:, 2:] - numbers[:, :2] if other == "xyxy" else numbers[:, 2:]
            if (sizes >= 0).all():
                rivals = list(sides)
                rivals[side] = sides[side]._replace(boxes=numbers, box_format=other)
                if is_overwhelming(as_read, rival := fit(*rivals), 4):
                    # Misreading both sides alike fits as well as reading both rightly. But sizes
                    # are seldom all valid as corners, and predictions are more often at fault.
                    likelihood = other == "xyxy", rival.total * (1.25 if side else 1)
                    found.append((likelihood, side, other, used, rival.iou))
    if found:
        _, side, other, used, iou = max(found, key=lambda each: each[:2])
        yield InputError(
            f"the {ROLES[side]} look like {other!r} boxes, but were read as {used!r}: "
            f"{figures(as_read.iou, iou)}. Read the {ROLES[side]} with box_format={other!r}, or "
            f"the {ROLES[side]} with box_format={used!r} if that is right"
        )
