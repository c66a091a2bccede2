"""The part of `verify` that compares the tracking metrics of the core and of a reference."""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval.metrics.base import Metric
from boxeval.metrics.partial import Partial
from boxeval.metrics.tracking.track_ids import require_annotated_ids, track_ids
from boxeval.metrics.tracking.videos import ALPHAS, measure_videos
from boxeval.pairing.pairs import Pairing
from boxeval.reference.assignment import Matrix
from boxeval.reference.backends import BACKENDS, Backend
from boxeval.reference.ties import TOLERANCE, is_tied
from boxeval.reference.tracking import Frame, clear, hota
from boxeval.reference.videos import frames_by_video

# The codes of a sequence and a class.
Video = tuple[int, int]
_CLEAR_SUMS = {"CLR_TP", "IDSW", "Frag", "MT", "ML", "iou"}


def compare_tracks(pairing: Pairing, metric: Metric[Any]) -> tuple[int, list[tuple[Any, str]]]:
    """Returns how many videos differ only by ties, and the others' ids with what differs."""
    require_annotated_ids(pairing)
    min_iou, backend = metric.settings.min_iou, BACKENDS[metric.settings.backend]
    ours, theirs = (_by_video(measure_videos(pairing, min_iou, each)) for each in (None, backend))
    ties, differences, videos = 0, [], dict[Video, list[Frame]]()
    for key, own in ours.items():
        other = theirs.get(key, dict.fromkeys(own, 0))
        names = {n for n in own if not np.allclose(own[n], other[n], rtol=TOLERANCE, atol=0)}
        if not names:
            continue
        if not videos:
            ids = pairing.each(lambda boxes: track_ids(boxes).codes)
            videos = frames_by_video(pairing, ids, backend)
        if names := names - _moved_by_ties(videos.get(key, []), min_iou, backend):
            found = [{name: each[name] for name in sorted(names)} for each in (own, other)]
            place = [
                pairing.ids(n, np.array(key)).at(k) for k, n in enumerate(("sequence", "label"))
            ]
            differences.append((place, "the core's sums are {}, the reference's {}".format(*found)))
        ties += not names
    return ties, differences


def _by_video(partial: Partial) -> dict[Video, dict[str, Any]]:
    rows, sequences = partial.tables["videos"], partial.units.get("sequence")
    columns = {name: column.tolist() for name, column in rows.columns.items()}
    return {
        (
            int(sequences.codes[unit]) if sequences else 0,
            int(partial.classes.codes[columns["class"][k]]),
        ): {name: column[k] for name, column in columns.items() if name != "class"}
        for k, unit in enumerate(rows.unit_of())
    }


def _moved_by_ties(frames: list[Frame], min_iou: float, backend: Backend) -> set[str]:
    """The sums that depend on a choice among equally good matchings."""
    tied: list[bool] = []

    def assign(weights: Matrix) -> list[tuple[int, int]]:
        # Many of HOTA's weights are tiny, so only rounding is allowed for.
        rounding = 1e-14 * sum(map(max, weights))
        tied.append(any(tied[-1:]) or is_tied(weights, backend, rounding, 1e4 * rounding))
        return backend.assign(weights)

    clear(frames, min_iou, assign)
    moved = set(_CLEAR_SUMS) if any(tied) else set()
    tied.clear()
    hota(frames, ALPHAS.tolist(), assign)
    return moved | {"hota"} if any(tied) else moved
