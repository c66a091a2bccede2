"""Where in the footage the errors are."""

from __future__ import annotations

import math

import numpy as np

from boxeval.analysis.footage import Footage, checked_fps
from boxeval.analysis.results import Listing, add_up, matches_of
from boxeval.data.arrays import Flags
from boxeval.data.ids import Ids
from boxeval.errors import InputError, require_count
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.matches import frame_columns
from boxeval.metrics.tables import Columns, key_columns

_USUAL_WINDOWS = 100
_MOST_WINDOWS = 10_000_000


def worst_frames(result: Evaluation, count: int = 10, *, apart: int = 1) -> Listing:
    """The frames with the most errors (FP + FN), the earliest of equals first.

    Args:
        apart: The least distance between two listed frames of a sequence. Neighbouring frames
            are nearly copies, so a second's worth or more gives a more varied list.
    """
    outcomes = matches_of(result)
    count, apart = require_count("count", count), require_count("apart", apart)
    counts, footage = outcomes.frame_counts, Footage.of(outcomes.pairing)
    errors = counts.fp + counts.fn
    order = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
    too_near = np.zeros(len(errors), np.bool_)
    chosen: list[int] = []
    for place in order:
        if too_near[place]:
            continue
        chosen.append(place)
        if len(chosen) == count:
            break
        start, end = footage.starts[footage.sequence_of[place] :][:2]
        bounds = footage.offset[place] + np.array([1.0 - apart, apart])
        too_near[slice(*start + np.searchsorted(footage.offset[start:end], bounds))] = True

    places = np.array(chosen, np.intp)
    columns = frame_columns(outcomes.pairing, places) | {"errors": errors[places]}
    columns |= {name: column[places] for name, column in counts._asdict().items()}
    return Listing("Worst frames", columns, result.settings, {"apart": apart})


def timeline(result: Evaluation, *, window: int | None = None) -> Listing:
    """Counts and ratios over consecutive windows of each sequence, empty ones included.

    Precision is NaN in a window without predictions, and recall in one without annotations.

    Args:
        window: Frames in each. The default cuts the whole footage into about 100.
    """
    outcomes = matches_of(result)
    pairing, footage = outcomes.pairing, Footage.of(outcomes.pairing)
    lengths = footage.lengths
    if window is None:
        window = max(1, math.ceil(lengths.sum() / _USUAL_WINDOWS))
    window = require_count("window", window)
    per_sequence = np.ceil(lengths / float(window))
    if per_sequence.sum() > max(_MOST_WINDOWS, len(footage.offset)):
        raise InputError(
            f"window: got {window}, which makes {per_sequence.sum():,.0f} windows; "
            f"the limit is {_MOST_WINDOWS:,}"
        )
    windows = per_sequence.astype(np.int64)
    before = np.cumsum(windows) - windows
    sequence = np.repeat(np.arange(len(footage)), windows)
    within = np.minimum(footage.offset // window, windows[footage.sequence_of] - 1)
    window_of = before[footage.sequence_of] + within.astype(np.int64)
    counts = add_up(outcomes.frame_counts, window_of, len(sequence))

    offset = (np.arange(len(sequence)) - before[sequence]) * float(window)
    frames = np.minimum(window, lengths[sequence] - offset).astype(np.int64)
    firsts = footage.starts[sequence]
    if footage.numbered:
        columns = frame_columns(pairing, firsts, "first_frame")
        moved = pairing.frame_index.frame[firsts] + offset.astype(np.uint64).view(np.int64)
        columns["first_frame"] = moved
    else:
        columns = frame_columns(pairing, firsts + offset.astype(np.int64), "first_frame")
    columns |= {"frames": frames} | counts.figures()
    for ratio, total in (("precision", "predictions"), ("recall", "annotations")):
        columns[ratio][columns[total] == 0] = np.nan
    columns["f1"][sum(counts) == 0] = np.nan
    return Listing("Timeline", columns, result.settings, {"window": window})


def miss_runs(result: Evaluation, *, fps: float | None = None) -> Listing:
    """For each annotated track that was ever missed, its longest run of misses; longest first.

    A run ends where the track is found, is flagged, or is not annotated.

    Args:
        fps: Frame numbers a second, which adds a column of `seconds`.
    """
    outcomes, fps = matches_of(result), checked_fps(fps)
    pairing, boxes = outcomes.pairing, outcomes.pairing.annotations
    if boxes.track_ids is None or not has_tracks(result):
        raise InputError(f"{boxes.describe('annotations')}: got no track ids, which runs need")
    footage, tracks = Footage.of(pairing), boxes.track_ids.values
    rows = np.flatnonzero(outcomes.missed & _on_a_track(boxes.track_ids))
    place = pairing.frame_index.of_annotation[rows]
    # Some data sets number the tracks of each class from 1.
    keys = np.array([footage.sequence_of[place], pairing.class_of(boxes)[rows], tracks[rows]])
    order = np.lexsort([place, *keys[::-1]])
    rows, place, keys = rows[order], place[order], keys[:, order]

    # Footage may be annotated on every fifth frame only.
    gaps = np.diff(footage.offset)
    step = gaps[gaps > 0].min() if (gaps > 0).any() else 1.0
    starts_track = np.r_[True, (np.diff(keys) != 0).any(axis=0)][: len(rows)]
    starts_run = starts_track | (np.diff(footage.offset[place], prepend=0) > step)
    first = np.flatnonzero(starts_run)
    length = np.diff(first, append=len(rows))
    track_of_run = np.cumsum(starts_track)[first] - 1
    runs = np.bincount(track_of_run)
    longest = np.lexsort([-length, track_of_run])[np.cumsum(runs) - runs]
    ranking = np.argsort(-length[longest], kind="stable")
    misses = np.diff(np.flatnonzero(starts_track), append=len(rows))

    first, length = first[longest[ranking]], length[longest[ranking]]
    columns: Columns = {}
    for name in ("sequence", "label", "track"):
        ids = getattr(boxes, f"{name}_ids")
        if ids is not None and (name != "label" or len(pairing.classes) > 1):
            columns |= key_columns(name, ids, ids.values[rows[first]])
    columns["longest_run"] = length
    if fps is not None:
        columns["seconds"] = length * step / fps
    for name, ends in (("first_frame", first), ("last_frame", first + length - 1)):
        columns[name] = frame_columns(pairing, place[ends])["frame"]
    columns |= {"runs": runs[ranking], "misses": misses[ranking]}
    return Listing("Longest runs of misses", columns, result.settings, {"fps": fps})


def has_tracks(result: Evaluation) -> bool:
    ids = matches_of(result).pairing.annotations.track_ids
    return ids is not None and bool(_on_a_track(ids).any())


def _on_a_track(ids: Ids) -> Flags:
    """A box that belongs to no track has -1, as in MOT text, or "" among strings."""
    tracked: Flags = ids.values != (ids.texts.index("") if ids.texts and "" in ids.texts else -1)
    return tracked
