"""Looks for the shift of frame numbers under which a video's boxes fit best."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from boxeval.data.arrays import Floats, Integers
from boxeval.pairing.rivals.fit import (
    BEYOND_DOUBT,
    Fit,
    Reading,
    comparable,
    fit,
    z_score,
)
from boxeval.pairing.sample import FEWEST_BOXES

_DIRECTIONS = 16
# A better fit says something only if it is that of a working detector, and is better by a margin.
_LEAST_FOUND, _LEAST_GAIN = 0.6, 0.003
# The share of the gain that may come from one direction, and the z-score that the groups need.
_MOST_ONE_WAY, _LEAST_VOTES = 0.7, 3.5
# The search for a far shift: in how many sequences, with how many frames and boxes, and how far
# past the shifts that line up the two sides' ends.
_SEQUENCES, _PROBES, _PROBE_BOXES, _BEYOND = 3, 6, 8, 64
_MOST_SEARCHED_BOXES, _MOST_CHECKED_FRAMES = 1 << 20, 256


def moves_with_objects(
    a: Reading, p: Reading, as_read: Fit, rival: Fit
) -> tuple[Floats, Floats] | None:
    """If the shift fits better whichever way objects move, returns the IoUs before and after it.

    A detector whose boxes are always a little to the right also fits the next frame better, but
    only for objects that move right. And one object's errors last for many frames. So the boxes
    are grouped by direction and speed, and each group has one vote.
    """
    if rival.found < _LEAST_FOUND * comparable(a, p):
        return None
    both = (as_read.iou > 0) & (rival.iou > 0)
    before, after = as_read.iou[both], rival.iou[both]
    motion = a.boxes[rival.annotation[both]] - a.boxes[as_read.annotation[both]]
    if 4 * len(before) < as_read.found:  # Few frames are annotated, so follow the predictions.
        found = np.full((2, a.size), -1)
        for rows, each in zip(found, (as_read, rival), strict=True):
            rows[each.annotation[each.iou > 0]] = np.flatnonzero(each.iou)
        first, second = found[:, (found >= 0).all(axis=0)]
        before, after, motion = (
            as_read.iou[first],
            rival.iou[second],
            p.boxes[second] - p.boxes[first],
        )
    elif rival.total <= (1 + _LEAST_GAIN) * as_read.total:
        return None
    gains, (x, y) = after - before, (motion[:, :2] + motion[:, 2:]).T
    along = np.abs(gains @ np.exp(1j * np.arctan2(y, x)))
    if z_score(gains) < BEYOND_DOUBT or along > _MOST_ONE_WAY * gains.sum():
        return None
    direction = np.round(np.arctan2(y, x) / (2 * np.pi) * _DIRECTIONS) % _DIRECTIONS
    group = np.unique(np.frexp(np.hypot(x, y))[1] * _DIRECTIONS + direction, return_inverse=True)[1]
    spread = np.sqrt(np.bincount(group, gains**2))
    votes = (np.bincount(group, gains) / np.maximum(spread, 1e-12)).clip(-2, 2)
    return (before, after) if z_score(votes) >= _LEAST_VOTES else None


def best_nearby_shift(a: Reading, p: Reading, shift: int, *, is_whole: bool) -> int:
    """Goes on past this shift while the fit improves."""

    def merit(shift: int) -> float:
        # In a sample, a larger shift takes more predictions to frames that are not there.
        boxes = 1 if is_whole else max(comparable(a, p.later(shift)), FEWEST_BOXES)
        return fit(a, p.later(shift)).total / boxes

    step, best = 1 if shift > 0 else -1, merit(shift)
    while (further := merit(shift + step)) > best:
        shift, best = shift + step, further
    return shift


def far_shifts(a: Reading, p: Reading) -> Iterator[tuple[int, int, Reading]]:
    """For the largest sequences, yields the likeliest shift, and predictions to check it on.

    A few frames of predictions are tried against every annotated frame, and vote.
    """
    sequences, counts = np.unique(p.sequence, return_counts=True)
    for sequence in sequences[np.argsort(-counts, kind="stable")[:_SEQUENCES]].tolist():
        own, annotated = p.take(p.sequence == sequence), a.take(a.sequence == sequence)
        frames = np.unique(own.frame)
        if not annotated.size or len(frames) < _PROBES:
            continue
        ends = [int(end(annotated.frame)) - int(end(frames)) for end in (np.min, np.max)]
        shifts, votes = [], []
        for frame in _spread(frames, _PROBES).tolist():
            is_near = annotated.frame >= frame + min(ends) - _BEYOND
            is_near &= annotated.frame <= frame + max(ends) + _BEYOND
            near = annotated.take(np.flatnonzero(is_near)[:_MOST_SEARCHED_BOXES])
            targets, rows = np.unique(near.frame), np.flatnonzero(own.frame == frame)
            rows = rows[np.argsort(-own.score[rows], kind="stable")[:_PROBE_BOXES]]
            tried = own.take(np.tile(rows, len(targets)))._replace(frame=targets.repeat(len(rows)))
            shifts.append(targets - frame)
            votes.append(fit(near, tried).iou.reshape(-1, len(rows)).sum(axis=1))
        candidates, index = np.unique(np.concatenate(shifts), return_inverse=True)
        if (totals := np.bincount(index, np.concatenate(votes))).any():
            checked = own.take(np.isin(own.frame, _spread(frames, _MOST_CHECKED_FRAMES)))
            guess = int(candidates[totals.argmax()])
            nearby = {
                k: fit(annotated, checked.later(k)).total for k in range(guess - 2, guess + 3)
            }
            yield sequence, max(nearby, key=nearby.__getitem__), checked


def _spread(frames: Integers, most: int) -> Integers:
    return frames[:: -(-len(frames) // most)]
