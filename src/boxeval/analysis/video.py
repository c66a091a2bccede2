"""Where in the footage the errors are."""

from __future__ import annotations

import math

import numpy as np

from boxeval.analysis.results import Listing, matches_of
from boxeval.data.arrays import Flags
from boxeval.data.ids import Ids, Vocabulary
from boxeval.errors import InputError, require_count
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import key_columns
from boxeval.pairing.footage import Footage

_USUAL_WINDOWS = 100
_MOST_WINDOWS = 10_000_000


def worst_frames(result: Evaluation, count: int = 10, *, apart: int = 1) -> Listing:
    """Lists the frames with the most errors (FP + FN).

    Args:
        result: What `evaluate` returned.
        count: The most frames to list. Frames without errors are never listed.
        apart: The least distance between two listed frames of a sequence. Neighbouring frames
            are nearly copies, so one second of frames or more makes the list more varied.

    Returns:
        One row per frame, worst first. Frames with equally many errors are in frame order.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> result = evaluate(Boxes([]), Boxes([[0, 0, 9, 9]] * 3, frame=[1, 2, 2]))
        >>> worst_frames(result, 1).rows
        [{'frame': 2, 'errors': 2, 'tp': 0, 'fp': 2, 'fn': 0}]
    """
    matches = matches_of(result)
    count, apart = require_count("count", count), require_count("apart", apart)
    counts, footage = matches.frame_counts, Footage.of(matches.pairing)
    errors = counts.fp + counts.fn
    order = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
    too_near = np.zeros(len(errors), np.bool_)
    chosen: list[int] = []
    for frame in order:
        if too_near[frame]:
            continue
        chosen.append(frame)
        if len(chosen) == count:
            break
        start, end = footage.starts[footage.sequence_of[frame] :][:2]
        bounds = footage.offset[frame] + np.array([1.0 - apart, apart])
        too_near[slice(*start + np.searchsorted(footage.offset[start:end], bounds))] = True

    frames = np.array(chosen, np.intp)
    columns = key_columns(matches.pairing.frame_keys, frames) | {"errors": errors[frames]}
    columns |= {name: column[frames] for name, column in counts._asdict().items()}
    return Listing("Worst frames", columns, result.settings, {"apart": apart})


def timeline(result: Evaluation, *, window: int | None = None) -> Listing:
    """Computes counts and ratios over consecutive windows of each sequence.

    Args:
        result: What `evaluate` returned.
        window: Frames per window. By default, the whole footage is cut into about 100 windows.

    Returns:
        One row per window, including empty windows. Precision is NaN in a window without
        predictions, and recall is NaN in a window without annotations.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> annotations = Boxes([[0, 0, 9, 9]] * 4, frame=[1, 2, 3, 4])
        >>> found = timeline(evaluate(annotations, annotations[:3]), window=2)
        >>> [(row["first_frame"], row["recall"]) for row in found.rows]
        [(1, 1.0), (3, 0.5)]
    """
    matches = matches_of(result)
    pairing, footage = matches.pairing, Footage.of(matches.pairing)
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
    counts = matches.frame_counts.summed(window_of, len(sequence))

    offset = (np.arange(len(sequence)) - before[sequence]) * float(window)
    frames = np.minimum(window, lengths[sequence] - offset).astype(np.int64)
    firsts = footage.starts[sequence]
    rows = firsts if footage.numbered else firsts + offset.astype(np.int64)
    keys = key_columns(pairing.frame_keys, rows)
    if footage.numbered:
        keys["frame"] = keys["frame"].codes + offset.astype(np.uint64).view(np.int64)
    columns = {"first_frame" if name == "frame" else name: cells for name, cells in keys.items()}
    columns |= {"frames": frames} | counts.figures()
    for ratio, total in (("precision", "predictions"), ("recall", "annotations")):
        columns[ratio][columns[total] == 0] = np.nan
    columns["f1"][sum(counts) == 0] = np.nan
    return Listing("Timeline", columns, result.settings, {"window": window})


def miss_runs(result: Evaluation, *, fps: float | None = None) -> Listing:
    """Finds the longest run of consecutive misses of each annotated track.

    A run ends where the track is found, is flagged `ignore` or `crowd`, or is not annotated.

    Args:
        result: What `evaluate` returned, for annotations that have track ids.
        fps: Frame numbers per second. This adds a column of `seconds`.

    Returns:
        One row per track that was ever missed, with the longest run first.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> annotations = Boxes([[0, 0, 9, 9]] * 4, frame=[1, 2, 3, 4], track=7)
        >>> (row,) = miss_runs(evaluate(annotations, annotations[0])).rows
        >>> row["track"], row["longest_run"], row["first_frame"]
        (7, 3, 2)
    """
    matches = matches_of(result)
    pairing, boxes = matches.pairing, matches.pairing.annotations
    if not has_tracks(result):
        raise InputError(f"{boxes._describe('annotations')}: got no track ids, which runs need")
    footage, tracks = Footage.of(pairing), boxes._columns["track"].codes
    rows = np.flatnonzero(matches.missed & _on_a_track(boxes._columns["track"]))
    frame = pairing.frame_of.annotations[rows]
    # Some data sets number the tracks of each class from 1.
    keys = np.array([footage.sequence_of[frame], pairing.class_of.annotations[rows], tracks[rows]])
    order = np.lexsort([frame, *keys[::-1]])
    rows, frame, keys = rows[order], frame[order], keys[:, order]

    # Footage may be annotated on every fifth frame only.
    gaps = np.diff(footage.offset)
    step = gaps[gaps > 0].min() if (gaps > 0).any() else 1.0
    starts_track = np.r_[True, (np.diff(keys) != 0).any(axis=0)][: len(rows)]
    starts_run = starts_track | (np.diff(footage.offset[frame], prepend=0) > step)
    first = np.flatnonzero(starts_run)
    length = np.diff(first, append=len(rows))
    track_of_run = np.cumsum(starts_track)[first] - 1
    runs = np.bincount(track_of_run)
    longest = np.lexsort([-length, track_of_run])[np.cumsum(runs) - runs]
    ranking = np.argsort(-length[longest], kind="stable")
    misses = np.diff(np.flatnonzero(starts_track), append=len(rows))

    first, length = first[longest[ranking]], length[longest[ranking]]
    shown = ("sequence", "label" if len(pairing.classes.codes) > 1 else "", "track")
    columns = key_columns({name: ids for name in shown if (ids := boxes._ids(name))}, rows[first])
    columns["longest_run"] = length
    if (rates := footage.fps(fps)) is not None:
        columns["seconds"] = length * step / rates[footage.sequence_of[frame[first]]]
    for name, ends in (("first_frame", first), ("last_frame", first + length - 1)):
        columns[name] = pairing.frame_keys["frame"].take(frame[ends])
    columns |= {"runs": runs[ranking], "misses": misses[ranking]}
    return Listing("Longest runs of misses", columns, result.settings, {"fps": fps})


def has_tracks(result: Evaluation) -> bool:
    ids = matches_of(result).pairing.annotations._ids("track")
    return ids is not None and bool(_on_a_track(ids).any())


def _on_a_track(ids: Ids) -> Flags:
    """A box without a track has the id -1, as in MOT text, or "" if the ids are strings."""
    tracked: Flags = ids.codes != Vocabulary.of(ids.categories or ()).get("", -1)
    return tracked
