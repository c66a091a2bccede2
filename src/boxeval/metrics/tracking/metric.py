"""`evaluate_tracks`: HOTA, CLEAR and Identity over many sequences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError, require, require_known
from boxeval.metrics.base import OPTIONS, Metric
from boxeval.metrics.matches import find_matches
from boxeval.metrics.partial import Partial, Rows, take
from boxeval.metrics.resampling import Draws, Figure, Tallies, tally
from boxeval.metrics.results import to_records
from boxeval.metrics.settings import Settings
from boxeval.metrics.tracking.figures import figures, summed
from boxeval.metrics.tracking.result import Tracking, total_of
from boxeval.metrics.tracking.track_ids import (
    IDS_REMEDY,
    require_annotated_ids,
    track_ids,
    without_id,
)
from boxeval.metrics.tracking.videos import measure_videos
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.ordering import in_time_order
from boxeval.pairing.pairs import Pairing, Unit, flagged
from boxeval.pairing.preparation import in_tie_order

# With their lowest values.
_WITH_INTERVALS = {"HOTA": 0.0, "MOTA": -np.inf, "IDF1": 0.0, "DetA": 0.0, "AssA": 0.0}


class Tracks(Metric[Tracking]):
    """The metric behind `evaluate_tracks` and `TrackEvaluator`."""

    unit = "sequence"

    def __init__(self, *, rule: str = "gated", **settings: Any) -> None:
        require(rule == "gated", "rule", rule, "'gated', which the tracking metrics are defined by")
        require_known(settings, (*Settings.__match_args__, *OPTIONS))
        super().__init__(rule=rule, **settings)

    def orders_by_name(self, annotations: Boxes) -> bool:
        """The ids of images need not follow time, but the numbers of a video's frames do."""
        return not annotations._metadata.base_is_open

    def pair(self, annotations: BoxesLike, predictions: BoxesLike, **applied: Any) -> Pairing:
        return _with_id_marks(super().pair(annotations, predictions, **applied))

    def prepare(self, pairing: Pairing) -> Pairing:
        """Filters out whatever takes no part, so that no other flag is left to look at."""
        pairing = in_time_order(super().prepare(_with_id_marks(pairing)))
        a, p = pairing.annotations._columns, pairing.predictions._columns
        if "unconfirmed" in p:
            pairing = pairing.with_columns(
                {}, {"filtered": p["unconfirmed"] | p.get("filtered", False)}
            )
        if not ("ignore" in a or "crowd" in a) or not (flags := flagged(pairing.annotations)).any():
            return pairing
        if (flags & ~a.get("filtered", np.False_)).any():
            matched = in_tie_order(
                pairing, lambda own: find_matches(own, self.settings).matched_annotation
            )
            pairing = pairing.with_columns({}, {"filtered": matched < _core.FALSE_POSITIVE})
        return pairing.with_columns({"filtered": flags}, {})

    def measure(self, pairing: Pairing, unit: Unit) -> Partial:
        require_annotated_ids(pairing)
        reference = None
        if self.settings.backend != "native":
            from boxeval.reference.backends import BACKENDS

            reference = BACKENDS[self.settings.backend]
        partial = measure_videos(pairing, self.settings.min_iou, reference)
        # Only the total is of use, so the first sequence gets it all.
        first = np.arange(partial.unit_count) == 0
        lacking = np.count_nonzero(pairing.predictions._columns.get("unconfirmed", False))
        counts = {"lacking": first * lacking, "given": first * (len(pairing.predictions) - lacking)}
        partial.tables["ids"] = Rows(counts, np.ones(len(first), np.int8))
        return partial

    def finish(self, partial: Partial) -> Tracking:
        tables = dict(partial.tables)
        lacking, given = (int(each.sum()) for each in tables.pop("ids").columns.values())
        if lacking and not given:
            raise InputError(f"predictions: got no track ids; {IDS_REMEDY}")
        partial = partial._replace(tables={name: _by_video(rows) for name, rows in tables.items()})
        return Tracking(_summary(partial), lacking, self.settings, partial, self)

    def finish_parts(self, partial: Partial, group_of: Array, groups: int) -> Iterator[Tracking]:
        for part in partial.split(group_of, groups):
            yield Tracking(_summary(part), 0, self.settings, part, self)

    def tallies(self, partial: Partial) -> Tallies:
        rows = partial.tables["videos"]
        annotations, tp, predictions = (rows.columns[k] for k in ("GT_Dets", "CLR_TP", "Dets"))
        return Tallies(*(tally(rows, count) for count in (annotations, tp, predictions - tp)))

    def resample(self, result: Tracking, tallies: Tallies, draws: Draws) -> dict[str, Figure]:
        videos = result._partial.tables["videos"]
        class_of, group_of = videos.columns["class"], draws.group_of[videos.unit_of()]
        resampled = []
        for k in range(1 if draws.classes is None else draws.classes):
            own = (class_of == k) | (draws.classes is None)
            sums = summed(
                {n: c[own] for n, c in videos.columns.items()}, group_of[own], len(draws.times)
            )
            found = figures({name: draws.times.T @ column for name, column in sums.items()})
            resampled.append(
                {n: np.where(found["GT_Dets"], found[n], np.nan) for n in _WITH_INTERVALS}
            )
        estimates = result.summary if draws.classes is None else result._figures_by("label")
        shape = len(resampled), draws.times.shape[1]
        return {
            name.lower(): Figure(
                estimates[name], np.reshape([each[name] for each in resampled], shape), 0, lowest
            )
            for name, lowest in _WITH_INTERVALS.items()
        }


def _summary(partial: Partial) -> dict[str, Any]:
    return to_records(figures(total_of(partial)))[0]


def _with_id_marks(pairing: Pairing) -> Pairing:
    """Marks the predictions that are on no track yet, and lets ids decide ties in preparation."""
    if "tie_order" in pairing.annotations._columns:
        return pairing
    a, p = pairing.each(lambda boxes: {"tie_order": track_ids(boxes).codes})
    return pairing.with_columns(a, p | {"unconfirmed": without_id(pairing.predictions)})


def _by_video(rows: Rows) -> Rows:
    """In one order however they were batched, so that their sums have the same bits."""
    video = rows.unit_of().astype(np.int64) << 32 | rows.columns["class"]
    if (video[1:] >= video[:-1]).all():
        return Rows(rows.columns, rows.sizes)
    order = video.argsort(kind="stable")
    return Rows({name: take(column, order) for name, column in rows.columns.items()}, rows.sizes)


def evaluate_tracks(annotations: BoxesLike, predictions: BoxesLike, **settings: Any) -> Tracking:
    """Scores a tracker by HOTA, CLEAR and Identity, as TrackEval does.

    Args:
        annotations, predictions: As for `evaluate`, with a `track` id for each box. An id means
            nothing outside its sequence and class. Predictions whose id is -1 are left out.
        **settings: `benchmark`, `min_score`, `region`, `class_agnostic`, `scope`, `frame_offset`,
            `label_offset`, `threads`, `backend`, `check`, `box_format` and `drop_invalid`, as for
            `evaluate`. `min_iou` is the threshold of CLEAR and Identity, and 0.5 by default.

    Returns:
        The figures, with tables by sequence, class, alpha and track, and a list of events.

    Example:
        >>> from boxeval import Boxes
        >>> annotations = Boxes([[0, 0, 9, 9]] * 4, frame=[1, 2, 3, 4], track=1)
        >>> predictions = Boxes([[0, 0, 9, 9]] * 4, frame=[1, 2, 3, 4], track=[7, 7, 7, 8])
        >>> result = evaluate_tracks(annotations, predictions)
        >>> result.mota, result.idf1, result.summary["IDSW"]
        (0.75, 0.75, 1)
    """
    return Tracks(**settings)(annotations, predictions)
