"""The switches, fragmentations and transfers, which are the ways in which a run can begin."""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval.data.arrays import Array
from boxeval.data.ids import Ids
from boxeval.metrics.partial import Partial, take
from boxeval.metrics.results import Columns, key_columns
from boxeval.metrics.tracking.videos import EVENTS


def find_events(partial: Partial) -> Columns:
    """By sequence, class and frame."""
    rows = partial.tables["runs"]
    runs, unit_of = rows.columns, rows.unit_of()

    def preceding(side: str) -> Array:
        """For each run, the one before it of the same id, if there is one."""
        order = np.lexsort((runs[side].codes, runs["class"], unit_of))
        earlier = np.empty_like(order)
        earlier[order] = np.roll(order, 1)
        return earlier

    run, kind = np.nonzero(runs["start"][:, None] & np.array(list(EVENTS.values())))
    is_transfer = kind == list(EVENTS).index("transfer")
    before = np.where(is_transfer, preceding("prediction")[run], preceding("annotation")[run])

    def column(name: str, of: Array) -> Any:
        return take(runs[name], of)

    return key_columns(partial.keys_of(rows), run) | {
        "frame": column("first_frame", run),
        "event": Ids(kind.astype(np.int64), list(EVENTS)),
        "annotation": column("annotation", run),
        "prediction": column("prediction", run),
        "previous_frame": column("last_frame", before),
        "previous_annotation": column("annotation", before),
        "previous_prediction": column("prediction", before),
        "gap": column("first_frame", run) - column("last_frame", before) - 1,
        "matches_before": column("matches", before),
        "matches_after": column("matches", run),
    }
