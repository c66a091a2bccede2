"""Scores each video, which is one sequence and class, and makes tables of what was found."""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Integers, sum_by
from boxeval.data.ids import Ids
from boxeval.metrics.partial import Partial, Rows
from boxeval.metrics.tracking.track_ids import repeated_id, track_ids
from boxeval.pairing.pairs import BySide, Pairing

ALPHAS = np.arange(0.05, 0.99, 0.05)
# The bits that say how a run of matches began.
EVENTS = {"switch": 1, "fragmentation": 2, "transfer": 4}


def measure_videos(pairing: Pairing, min_iou: float, reference: Any = None) -> Partial:
    """Returns the tables "videos", "tracks" and "runs". `reference` is one of its backends."""
    ids = pairing.each(track_ids)
    codes = BySide(ids.annotations.codes, ids.predictions.codes)
    has_sequences = pairing.annotations._ids("sequence") is not None
    sequences = _core.unique(pairing.frames.sequence, 0) if has_sequences else np.zeros(1, np.int64)
    unit_of, class_of, found = _in_core(pairing, codes, sequences, min_iou)
    if reference is not None:  # The core has run all the same, because it finds repeated ids.
        from boxeval.reference.videos import frames_by_video, score_videos

        videos = frames_by_video(pairing, codes, reference)
        keys = np.array(list(videos), np.int64).reshape(-1, 2).T
        unit_of, class_of = (
            sequences.searchsorted(keys[0]),
            pairing.classes.codes.searchsorted(keys[1]),
        )
        found = score_videos(list(videos.values()), min_iou, ALPHAS, reference)

    tables = {
        name: Rows.of(
            columns | {"class": class_of[video].astype(np.int32)}, unit_of[video], len(sequences)
        )
        for name, (video, columns) in _named(ids, *found).items()
    }
    units = {"sequence": pairing.ids("sequence", sequences)} if has_sequences else {}
    return Partial.of(pairing, units, **tables)


def _in_core(
    pairing: Pairing, ids: BySide[Integers], sequences: Integers, min_iou: float
) -> tuple[Array, Array, list[Array]]:
    """Returns each video's sequence and class as indices, and the core's tables."""
    frames, classes, threads = pairing.frames, max(len(pairing.classes.codes), 1), pairing.threads
    keys = np.arange(len(sequences) if len(frames) else 0)
    if classes > 1:
        columns: list[Any] = []
        sides = pairing.annotations, pairing.predictions
        for boxes, unit_of, class_of in zip(
            sides, pairing.units("sequence")[1], pairing.class_of, strict=True
        ):
            frame = boxes._ids("frame")
            columns += unit_of * np.int64(classes) + class_of, frame and frame.codes, len(boxes)
        frames = _core.pair_frames(*columns, threads)  # type: ignore[call-arg]
        keys = _core.unique(frames.sequence, threads)
    twins, *found = _core.tracking.evaluate(
        frames, *pairing.sides(), *ids, min_iou, ALPHAS, threads
    )
    if twins:
        raise repeated_id(pairing, twins[0], twins[1])
    return keys // classes, keys % classes, found


def _named(
    ids: BySide[Ids], totals: Array, tracks: Array, runs: Array
) -> dict[str, tuple[Array, dict[str, Any]]]:
    """For each table, its rows' videos and its columns."""
    video, annotation, first, last, boxes, identity, idtp = np.ascontiguousarray(tracks.T)
    track, prediction, run_first, run_last, run_matches, start = np.ascontiguousarray(runs.T)
    matches = sum_by(track, len(tracks), run_matches)
    switches, fragmentations = (
        np.bincount(track[start & EVENTS[kind] != 0], minlength=len(tracks))
        for kind in ("switch", "fragmentation")
    )
    by_track = {
        "GT_Dets": boxes,
        "GT_IDs": np.ones(len(tracks)),
        "CLR_TP": matches,
        "IDSW": switches,
        "Frag": fragmentations,
        "MT": 5 * matches > 4 * boxes,
        "ML": 5 * matches < boxes,
        "IDTP": idtp,
    }
    by_video = {name: sum_by(video, len(totals), column) for name, column in by_track.items()}
    by_video |= {"Dets": totals[:, 0].astype(np.int64), "IDs": totals[:, 1].astype(np.int64)}
    no_id = 0 if ids.predictions.is_text else -1
    track_columns = {
        "annotation": ids.annotations.with_codes(annotation),
        "first_frame": first,
        "last_frame": last,
        "boxes": boxes,
        "matches": matches,
        "switches": switches,
        "fragmentations": fragmentations,
        "identity": ids.predictions.with_codes(np.where(idtp > 0, identity, no_id)),
        "idtp": idtp,
    }
    run_columns = {
        "annotation": ids.annotations.with_codes(annotation[track]),
        "prediction": ids.predictions.with_codes(prediction),
        "first_frame": run_first,
        "last_frame": run_last,
        "matches": run_matches,
        "start": start,
    }
    return {
        "videos": (np.arange(len(totals)), by_video | {"iou": totals[:, 2], "hota": totals[:, 3:]}),
        "tracks": (video, track_columns),
        "runs": (video[track], run_columns),
    }
