"""`Tracking`: the figures of a tracker, and the tables that show where it fails."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from boxeval.data.arrays import Array
from boxeval.data.ids import Ids
from boxeval.metrics.partial import Partial
from boxeval.metrics.results import Columns, Table, key_columns, to_records, to_table
from boxeval.metrics.scored import Scored
from boxeval.metrics.settings import Settings
from boxeval.metrics.tracking.events import find_events
from boxeval.metrics.tracking.figures import by_alpha, figures, summed
from boxeval.metrics.tracking.videos import ALPHAS


@dataclass(frozen=True, repr=False)
class Tracking(Scored):
    """What `evaluate_tracks` returns. Ratios are fractions, and tables are built on first use.

    Attributes:
        summary: Every figure by TrackEval's name, over all sequences and classes.
        unconfirmed: How many predictions were left out because they have no track id.
        settings: The keywords that can change the result.

    Example:
        >>> from boxeval import Boxes, evaluate_tracks
        >>> sides = (Boxes([[0, 0, 9, 9]] * 2, frame=[1, 2], track=k) for k in ([1, 1], [7, 8]))
        >>> evaluate_tracks(*sides).events.select(["frame", "event"]).to_pylist()
        [{'frame': 2, 'event': 'switch'}]
    """

    summary: dict[str, Any]
    unconfirmed: int
    settings: Settings
    _partial: Partial = field(compare=False)
    _metric: Any = field(compare=False)
    _main = "hota"

    @property
    def hota(self) -> float:
        """The geometric mean of detection and association accuracy, averaged over the alphas."""
        return float(self.summary["HOTA"])

    @property
    def mota(self) -> float:
        """One less the misses, false positives and switches per annotation."""
        return float(self.summary["MOTA"])

    @property
    def idf1(self) -> float:
        """The F1 score if each annotated track has only one right id."""
        return float(self.summary["IDF1"])

    @cached_property
    def class_mean(self) -> dict[str, float]:
        """The ratios of `summary` as means over the classes that have annotations."""
        columns = figures(self._sums("label"))
        annotated = columns["GT_Dets"] > 0
        ratios = {name: each for name, each in columns.items() if each.dtype.kind == "f"}
        return {
            k: float(v[annotated].mean()) if annotated.any() else np.nan for k, v in ratios.items()
        }

    @cached_property
    def per_sequence(self) -> Table:
        """The figures of `summary` for each sequence."""
        return to_table(self._figures_by("sequence"))

    @cached_property
    def per_class(self) -> Table:
        """The figures of `summary` for each label."""
        return to_table(self._figures_by("label"))

    @cached_property
    def per_alpha(self) -> Table:
        """HOTA and its parts at each of its 19 IoU thresholds."""
        return to_table(self._per_alpha())

    @cached_property
    def per_track(self) -> Table:
        """For each annotated track, its frames, CLEAR's counts, and the id that IDF1 gives it."""
        rows = self._partial.tables["tracks"]
        own = {name: column for name, column in rows.columns.items() if name != "class"}
        table = to_table(key_columns(self._partial.keys_of(rows)) | own)
        index = np.ma.array(np.arange(len(table)), mask=own["idtp"] == 0)
        place = table.column_names.index("identity")
        return table.set_column(place, "identity", table["identity"].take(index))

    @cached_property
    def events(self) -> Table:
        """One row for each switch, fragmentation and transfer."""
        return to_table(find_events(self._partial))

    def _keys(self, column: str) -> Ids:
        return (
            self._partial.classes
            if column == "label"
            else self._partial.units.get(column, Ids.absent(1))
        )

    def _sums(self, column: str) -> dict[str, Array]:
        rows = self._partial.tables["videos"]
        group_of = rows.columns["class"] if column == "label" else rows.unit_of()
        return summed(rows.columns, group_of, len(self._keys(column).codes))

    def _figures_by(self, column: str) -> Columns:
        return key_columns({column: self._keys(column)}) | figures(self._sums(column))

    def _row(self) -> dict[str, Any]:
        others = {name: self.summary[name] for name in ("DetA", "AssA", "IDSW", "CLR_FP", "CLR_FN")}
        return {"hota": self.hota, "mota": self.mota, "idf1": self.idf1} | others

    def _per_alpha(self) -> Columns:
        columns = by_alpha(total_of(self._partial))
        return {"alpha": ALPHAS.round(2)} | {name: each[0] for name, each in columns.items()}

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | {
            "class_mean": self.class_mean,
            "per_sequence": to_records(self._figures_by("sequence")),
            "per_class": to_records(self._figures_by("label")),
            "per_alpha": to_records(self._per_alpha()),
        }

    def __repr__(self) -> str:
        ratios = f"hota={self.hota:.4f}, mota={self.mota:.4f}, idf1={self.idf1:.4f}"
        return f"Tracking({ratios}, switches={self.summary['IDSW']}, {self.settings})"


def total_of(partial: Partial) -> dict[str, Array]:
    videos = partial.tables["videos"].columns
    return summed(videos, np.zeros(len(videos["class"]), np.intp), 1)
