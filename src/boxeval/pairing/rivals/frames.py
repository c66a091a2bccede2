"""The rival reading in which the predictions' frame numbers are shifted."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from boxeval.errors import InputError, Misaligned
from boxeval.pairing.coverage import FIRST, FRAMES, LAST
from boxeval.pairing.rivals.fit import (
    Fit,
    Reading,
    comparable,
    figures,
    fit,
    is_overwhelming,
    z_score,
)
from boxeval.pairing.rivals.shifts import best_nearby_shift, far_shifts, moves_with_objects
from boxeval.pairing.sample import EVERYTHING, FEWEST_BOXES, Sample
from boxeval.pairing.statistics import PairStatistics


def frame_rivals(
    statistics: PairStatistics, a: Reading, p: Reading, as_read: Fit, is_poor: bool
) -> Iterator[InputError]:
    assert statistics.sample is not None
    is_whole, found = statistics.sample.limit == EVERYTHING, []
    moved, least_z = _shift_of_ends(statistics)

    def whole_sample(is_needed: bool) -> Sample | None:
        return statistics.sample if is_whole else statistics.whole and statistics.whole(is_needed)

    tried = {1: a, -1: a}
    if abs(moved) > 1 and (whole := whole_sample(True)):
        tried[moved] = Reading.of(whole.annotations)
    for shift, annotated in tried.items():
        rival = fit(annotated, p.later(shift))
        gain, both = rival.total - as_read.total, (as_read.iou > 0) & (rival.iou > 0)
        is_by_ends = (
            shift == moved and gain > 0 and z_score((rival.iou - as_read.iou)[both]) >= least_z
        )
        is_by_base = abs(shift) == 1 and _bases_differ(statistics, shift) and gain >= 0.5 * is_whole
        if is_by_ends or (is_by_base and rival.found) or is_overwhelming(as_read, rival, 4):
            found.append((gain, shift, as_read.iou, rival.iou))
        elif abs(shift) == 1 and (evidence := moves_with_objects(a, p, as_read, rival)):
            found.append((gain, shift, *evidence))
    if not (found or (is_poor and "is_video" in statistics.facts)):
        return

    whole = whole_sample(bool(found))
    every = [Reading.of(side) for side in whole[:2]] if whole else []
    if whole and (far := list(_far_rivals(statistics, *every, is_shifted=bool(found)))):
        yield far[0]
    elif found:
        _, shift, before, after = max(found, key=lambda each: each[0])
        sides = (every[0], p) if whole else (a, p)
        if (best := best_nearby_shift(*sides, shift, is_whole=bool(whole))) != shift:
            before, after = as_read.iou, fit(sides[0], p.later(best)).iou
        yield Misaligned(
            f"the frames do not line up: with {best:+d} added to the predictions' frame numbers, "
            f"{figures(before, after)}. Set frame_offset={best}, or frame_offset=0 if they are "
            "right as they are"
        )
    elif not whole and _covers_other_footage(statistics):
        yield Misaligned(
            "next to nothing matches, and the predictions cover other frames than the annotations, "
            "so their numbers may start elsewhere. `boxeval check` looks for the frame_offset; "
            "set frame_offset=0 if they are right as they are"
        )


def _far_rivals(
    statistics: PairStatistics, a: Reading, p: Reading, *, is_shifted: bool
) -> Iterator[InputError]:
    """With `is_shifted`, it is known that some shift is needed."""
    found = []
    for sequence, shift, own in far_shifts(a, p):
        as_read, nearly, rival = (fit(a, own.later(k)) for k in (0, shift - np.sign(shift), shift))
        overlap = comparable(a, own.later(shift))
        if abs(shift) < 2 or 2 * rival.found < overlap or not is_overwhelming(as_read, rival, 2):
            continue
        # Boxes that are all to one side also fit at some distance, where their objects get to.
        is_peak = is_overwhelming(nearly, rival, 2) or moves_with_objects(a, own, nearly, rival)
        if is_shifted or is_peak or overlap >= max(comparable(a, own), 3 * FEWEST_BOXES):
            found.append((sequence, shift, figures(as_read.iou, rival.iou)))
    if len({shift for _, shift, _ in found}) > 1:
        names = statistics.coverage.names() if statistics.coverage else {}
        each = ", ".join(f"{shift:+d} for {names.get(key, key)!r}" for key, shift, _ in found)
        yield Misaligned(
            f"the frames do not line up, and each sequence needs its own offset ({each}): "
            f"{found[0][2]}. Number the predictions' frames as the annotations do, and set "
            "scope='shared' if they cover only a part"
        )
    elif found:
        _, shift, rise = found[0]
        yield Misaligned(
            f"the frames do not line up: with {shift:+d} added to the predictions' frame numbers, "
            f"{rise}. Set frame_offset={shift}, with scope='shared' if the predictions are for "
            "a clip of the annotated video; or frame_offset=0 if they are right as they are"
        )


def _bases_differ(statistics: PairStatistics, shift: int) -> bool:
    """Whether one side counts a video's frames from 0 and the other from 1, as this shift needs."""
    sides = statistics.annotations.facts, statistics.predictions.facts
    if statistics.coverage is None or "base_is_open" not in sides[0] & sides[1]:
        return False
    if not len(spans := statistics.coverage.shared_spans()):
        return False
    firsts, (low, high) = spans[:, :, FIRST].min(axis=0).tolist(), (1, 0) if shift > 0 else (0, 1)
    ends_agree = 2 * np.count_nonzero(spans[:, 0, LAST] - spans[:, 1, LAST] == shift) >= len(spans)
    # Predictions may simply lack frame 0, so their not having it is weak evidence.
    is_from_zero = "frames_count_from_zero" in sides[low] or (shift > 0 and firsts[1] == 0)
    is_from_one = "frames_count_from_one" in sides[high] and firsts[high] > 0
    starts_differ = (firsts[low], firsts[high]) == (0, 1)
    return bool((is_from_zero and is_from_one) or (starts_differ and ends_agree))


def _shift_of_ends(statistics: PairStatistics) -> tuple[int, float]:
    """The shift that lines up both ends of most sequences, or 0, and the z-score that it needs."""
    if statistics.coverage is None or not len(spans := statistics.coverage.shared_spans()):
        return 0, math.inf
    first, last = (spans[:, 0, [FIRST, LAST]] - spans[:, 1, [FIRST, LAST]]).T
    lengths = spans[:, :, LAST].astype(np.float64) - spans[:, :, FIRST]
    is_dense = (spans[:, :, FRAMES] >= np.maximum(FEWEST_BOXES, 0.9 * lengths)).all(axis=1)
    shift = int(np.sort(first)[len(first) // 2])
    is_moved = is_dense & (first == shift) & (last == shift)
    if 2 * np.count_nonzero(is_moved) < len(spans):
        return 0, math.inf
    # A tracker that starts a frame late and lingers for one also moves both ends, but not to 0.
    return shift, 1.0 if shift > 0 and not spans[is_moved, 1, FIRST].any() else 3.0


def _covers_other_footage(statistics: PairStatistics) -> bool:
    """Whether predictions fill a span that starts or ends well inside the annotated one."""
    if statistics.coverage is None:
        return False
    a, p = statistics.coverage.shared_spans().astype(np.float64).transpose(1, 2, 0)
    is_dense = p[FRAMES] >= np.maximum(FEWEST_BOXES, 0.9 * (p[LAST] - p[FIRST]))
    lacking = np.maximum(p[FIRST] - a[FIRST], a[LAST] - p[LAST])
    is_moved = (a[FIRST] - p[FIRST] == a[LAST] - p[LAST]) & (lacking > 1)
    return bool((is_dense & (is_moved | (lacking > (a[LAST] - a[FIRST]) / 10))).any())
