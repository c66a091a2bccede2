"""`verify`: the core against a reference backend, on the user's own data."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.analysis.track_verification import compare_tracks
from boxeval.data.ids import Id
from boxeval.data.schema import KEY_COLUMNS
from boxeval.errors import require_choice, require_count
from boxeval.metrics.base import Metric
from boxeval.metrics.choice import metric_for
from boxeval.metrics.matches import Matches, find_matches
from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.ranked import Ranked
from boxeval.metrics.results import Result
from boxeval.metrics.settings import Backend, Settings
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing
from boxeval.reference import Box, iou
from boxeval.reference.backends import BACKENDS
from boxeval.reference.datasets import Key, group_boxes
from boxeval.reference.protocols import by_falling_score, with_last_pixel, within
from boxeval.reference.rules import is_ignored
from boxeval.reference.ties import TOLERANCE, could_be_accepted, has_tie

TIE = "tie"
# The group in which the backends differ (None for the totals), and what differs (or TIE).
Finding = tuple[Key | None, str]


@dataclass(frozen=True)
class Mismatch(Result):
    """A disagreement between the core and the reference.

    Attributes:
        problem: A sentence that says what differs.
        sequence, frame, label: Where it differs. All are None if the totals differ.
        annotations, predictions: The corners of the boxes in that frame and class.
        scores: The scores of those predictions.

    Example:
        >>> Mismatch("the matches differ", frame=7).to_dict()["frame"]
        7
    """

    problem: str
    sequence: Id | None = None
    frame: Id | None = None
    label: Id | None = None
    annotations: tuple[tuple[float, ...], ...] = ()
    predictions: tuple[tuple[float, ...], ...] = ()
    scores: tuple[float, ...] = ()


@dataclass(frozen=True, repr=False)
class Verification(Result):
    """What `verify` returns.

    Attributes:
        frames_checked: The number of frames that were compared.
        ties: The number of frames in which the backends chose different assignments with the same
            total IoU. These are not mismatches. With tracks, it counts sequences and classes.
        mismatches: Every other difference.
        settings: The settings used. Their `backend` is the reference.
        protocol: The protocol that was checked, or None.

    Example:
        >>> from boxeval import Boxes
        >>> found = verify(Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 8]]))
        >>> found.frames_checked, found.ties, found.mismatches
        (1, 0, ())
    """

    frames_checked: int
    ties: int
    mismatches: tuple[Mismatch, ...]
    settings: Settings
    protocol: Protocol | None

    @property
    def ok(self) -> bool:
        """Whether there are no mismatches."""
        return not self.mismatches

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return {"ok": self.ok} | public

    def __repr__(self) -> str:
        return (
            f"Verification(ok={self.ok}, frames_checked={self.frames_checked}, ties={self.ties}, "
            f"mismatches={len(self.mismatches)}, {self.settings})"
        )


def verify(
    annotations: BoxesLike,
    predictions: BoxesLike,
    *,
    backend: Backend = "scipy",
    sample: int | None = 10_000,
    seed: int = 0,
    protocol: str | Protocol | None = None,
    tracks: bool = False,
    **settings: Any,
) -> Verification:
    """Runs frames through the core and through a reference backend, and compares the results.

    Args:
        annotations, predictions: As for `evaluate`.
        backend: The reference, "scipy" or "python".
        sample: How many frames to pick at random. None takes all.
        seed: Seeds the sample.
        protocol: Checks this protocol's match flags and mAP, instead of the matches of `evaluate`.
        tracks: Checks the figures of `evaluate_tracks` instead, on consecutive frames.
        **settings: The keywords of `evaluate`, or with a protocol of `mean_average_precision`.
            `metric` is as for `evaluate_files`. A `latency` is checked too.

    Returns:
        The number of frames checked, with any ties and mismatches.

    Example:
        >>> from boxeval import Boxes
        >>> verify(Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 8]]), backend="python").ok
        True
    """
    require_choice("backend", backend, ("scipy", "python"))
    sample = None if sample is None else require_count("sample", sample)
    rng = np.random.default_rng(require_count("seed", seed, 0))
    metric = metric_for(protocol, tracks=tracks, backend=backend, **settings)
    pairing = metric.checked_pairing(annotations, predictions)
    metric = metric.applying(pairing.applied)
    late = _compare_delays(pairing, metric, annotations, predictions)
    if sample is not None and sample < (frames := pairing.frame_count):
        drawn, start = (
            np.zeros(frames, np.bool_),
            rng.integers(frames - sample + 1) if tracks else 0,
        )
        drawn[
            slice(start, start + sample) if tracks else rng.choice(frames, sample, replace=False)
        ] = True
        pairing = pairing.subset(*(drawn[frame_of] for frame_of in pairing.frame_of))
    else:
        sample = pairing.frame_count
    if tracks:
        tied, differences = compare_tracks(metric.prepare(pairing), metric)
        faults = tuple(Mismatch(problem, key[0], None, key[1]) for key, problem in differences)
        return Verification(sample, tied, late + faults, metric.settings, None)
    given, pairing = pairing, metric.prepare(pairing)
    if isinstance(metric, Ranked):
        findings = list(_compare_flags(_native(metric).prepare(given), pairing, metric))
    else:
        findings = list(_compare_matches(pairing, metric.settings))
    ties = {key[:2] for key, problem in findings if key is not None and problem == TIE}
    faults = late + _mismatches([finding for finding in findings if finding[1] != TIE], pairing)
    return Verification(sample, len(ties), faults, metric.settings, vars(metric).get("protocol"))


def _native(metric: Metric[Any]) -> Any:
    return metric.applying({"backend": "native"})


def _compare_delays(theirs: Pairing, metric: Metric[Any], *sides: Any) -> tuple[Mismatch, ...]:
    if metric.settings.latency is None:
        return ()
    ours = _native(metric).checked_pairing(*sides)
    rows, frames = zip(
        *((p.predictions._columns["row"], p.predictions.frame) for p in (ours, theirs)), strict=True
    )
    if np.array_equal(*rows) and np.array_equal(*frames):
        return ()
    return (Mismatch("the core and the reference show different frames under the latency"),)


def _compare_matches(pairing: Pairing, settings: Settings) -> Iterator[Finding]:
    ours = find_matches(pairing, replace(settings, backend="native"))
    theirs = find_matches(pairing, settings)
    recount = (int(mask.sum()) for mask in (ours.true_positive, ours.false_positive, ours.missed))
    if (ours.tp, ours.fp, ours.fn) != tuple(recount):
        yield None, "the core's totals differ from its own matches"
    differs = (ours.matched_annotation != theirs.matched_annotation) | (ours.iou != theirs.iou)
    if not differs.any() and ours.iou_sum != theirs.iou_sum:
        yield None, "the sums of the matched IoUs differ"
    for key, (a, p) in (group_boxes(pairing, with_filtered=True) if differs.any() else {}).items():
        if differs[rows := [box.row for box in p]].any():
            found = [
                (m.matched_annotation[rows].tolist(), m.iou[rows].tolist()) for m in (ours, theirs)
            ]
            kept = [box for box in p if theirs.matched_annotation[box.row] != _core.FILTERED]
            same_kept = len(kept) == len(rows) - found[0][0].count(_core.FILTERED)
            tied = same_kept and settings.rule != "greedy" and _is_tie(ours, a, kept, settings)
            yield key, TIE if tied else _difference("matches and IoUs", *found)


def _difference(what: str, ours: object, theirs: object) -> str:
    return f"the core's {what} are {ours}, the reference's {theirs}"


def _is_tie(
    ours: Matches, annotations: list[Box], predictions: list[Box], settings: Settings
) -> bool:
    counted = [box for box in annotations if not (box.ignore or box.crowd)]
    index_of, pairs = {box.row: index for index, box in enumerate(counted)}, []
    for index, box in enumerate(predictions):
        matched = int(ours.matched_annotation[box.row])
        ignored = is_ignored(box, annotations, settings.min_iou)
        if matched in index_of and ours.iou[box.row] == iou(counted[index_of[matched]], box):
            pairs.append((index_of[matched], index))
        elif matched != (_core.IGNORED if ignored else _core.FALSE_POSITIVE):
            return False
    rule = settings.rule, settings.min_iou, BACKENDS[settings.backend]
    return could_be_accepted(pairs, counted, predictions, *rule)


def _compare_flags(native: Pairing, pairing: Pairing, metric: Ranked[Any]) -> Iterator[Finding]:
    """Each backend has prepared its own pairing."""
    protocol, metrics = metric.protocol, (_native(metric), metric)
    parts = [
        each.measure(own, "frame") for each, own in zip(metrics, (native, pairing), strict=True)
    ]
    ours, theirs = map(metric.match_flags, parts)
    counts, rank = theirs.class_of >= 0, theirs.rank
    if not np.array_equal(ours.class_of >= 0, counts):
        yield None, "the core and the reference leave out different predictions"
    if rank is not None:
        counts &= rank < protocol._caps[-1]
    passes = list(zip(ours.flags, theirs.flags, protocol._passes, strict=True))
    differs = [counts & (one != other).any(axis=1) for one, other, _ in passes]
    with warnings.catch_warnings(action="ignore"):
        stats = [each.finish(part)._row() for each, part in zip(metrics, parts, strict=True)]
    values = [list(each.values()) for each in stats]
    if not (np.any(differs) or np.allclose(values[0], values[1], 0, TOLERANCE, equal_nan=True)):
        yield None, _difference("stats", *stats)
    for key, group in (group_boxes(pairing) if np.any(differs) else {}).items():
        rows = [box.row for box in by_falling_score(group[1])]
        for (one, other, chosen), wrong in zip(passes, differs, strict=True):
            if wrong[rows].any():
                gaps = np.cumsum(one[rows] - other[rows], axis=0).any(axis=1)
                tied = protocol.rule != "greedy" and _steps_are_tied(gaps, group, chosen, metric)
                found = one[rows].tolist(), other[rows].tolist()
                yield key, TIE if tied else _difference("match flags", *found)


def _steps_are_tied(
    gaps: Any, group: tuple[list[Box], ...], chosen: Any, metric: Ranked[Any]
) -> bool:
    """Whether the running counts differ only where the best assignment is not unique."""
    (min_iou, smallest, largest), protocol = chosen[:, 0].tolist(), metric.protocol
    a, p = (list(map(with_last_pixel, side)) if protocol.pixel_offset else side for side in group)
    counted = [box for box in within(smallest, largest, a) if not (box.ignore or box.crowd)]
    ranked, rule = by_falling_score(p), (protocol.rule, min_iou, BACKENDS[metric.settings.backend])
    return all(has_tie(counted, ranked[: last + 1], *rule) for last in np.flatnonzero(gaps))


def _mismatches(faults: list[Finding], pairing: Pairing) -> tuple[Mismatch, ...]:
    groups = group_boxes(pairing, with_filtered=True) if faults else {}

    def describe(key: Key | None, problem: str) -> Mismatch:
        if key is None:
            return Mismatch(problem)
        ids = (pairing.ids(name, np.array(key)).at(k) for k, name in enumerate(KEY_COLUMNS))
        corners = (tuple(box[:4] for box in side) for side in groups[key])
        fields: Any = *ids, *corners, tuple(box.score for box in groups[key][1])
        return Mismatch(problem, *fields)

    return tuple(describe(*fault) for fault in faults)
