"""Steps that change a pairing before it is matched. Protocols may add their own."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from boxeval.pairing.pairs import Pairing

if TYPE_CHECKING:
    from boxeval.regions import Region


def filter_predictions(pairing: Pairing, min_score: float | None, region: Region | None) -> Pairing:
    """Marks the predictions that `min_score` or `region` takes out. They keep their rows."""
    filtered = None
    if min_score is not None:
        filtered = pairing.scores("min_score") < np.float64(min_score)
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
