"""Steps that change a pairing before it is matched. Protocols may add their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from boxeval.data.arrays import Indices
from boxeval.pairing.pairs import Pairing
from boxeval.pairing.thresholds import ByClass, are_below

if TYPE_CHECKING:
    from boxeval.regions import Region


def filter_predictions(
    pairing: Pairing, min_score: float | ByClass | None, region: Region | None
) -> Pairing:
    """Marks the predictions that `min_score` or `region` takes out. They keep their rows."""
    filtered = pairing.predictions._columns.get("removed")
    if min_score is not None:
        low = are_below(pairing, min_score)
        filtered = low if filtered is None else filtered | low
    if region is not None:
        outside = ~region.contains(pairing.predictions, threads=pairing.threads or None)
        filtered = outside if filtered is None else filtered | outside
    if filtered is pairing.predictions._columns.get("filtered"):
        return pairing
    return pairing.with_columns({}, {"filtered": filtered})


def without_filtered(pairing: Pairing) -> Pairing:
    if (filtered := pairing.predictions._columns.get("filtered")) is None:
        return pairing
    return pairing.with_columns({}, {"filtered": None}).subset(None, ~filtered)


def without_flags(pairing: Pairing) -> Pairing:
    """Makes flagged annotations count like any other."""
    return pairing.with_columns({"ignore": None, "crowd": None}, {})


def in_tie_order(pairing: Pairing, match: Callable[[Pairing], Indices]) -> Indices:
    """Each prediction's annotation. If there is a column "tie_order", it decides ties, not rows."""
    if "tie_order" not in pairing.annotations._columns:
        return match(pairing)
    a_rows, p_rows = pairing.each(lambda boxes: boxes._columns["tie_order"].argsort(kind="stable"))
    found = match(pairing.subset(a_rows, p_rows)).copy()
    found[found >= 0] = a_rows[found[found >= 0]]
    matched = np.empty_like(found)
    matched[p_rows] = found
    return matched
