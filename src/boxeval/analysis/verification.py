"""`verify`: the core against a reference backend, on the user's own data."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from boxeval import _core, reference
from boxeval.data.ids import Id
from boxeval.errors import InputError, require_choice, require_count
from boxeval.metrics.base import Task
from boxeval.metrics.display import Displayed
from boxeval.metrics.matchers import MatchFlags
from boxeval.metrics.matches import Matches, find_matches
from boxeval.metrics.mean_ap import mean_ap_of
from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.settings import Backend, Settings
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing
from boxeval.reference import Box
from boxeval.reference.curves import by_falling_score
from boxeval.reference.grouping import Key
from boxeval.reference.protocols import within
from boxeval.reference.rules import is_ignored
from boxeval.reference.ties import TOLERANCE, could_be_accepted, has_tie

TIE = "tie"
# The group in which the backends differ, or None for the totals; and what differs, or TIE.
Finding = tuple[Key | None, str]


@dataclass(frozen=True)
class Mismatch:
    """A disagreement, with the corners of the boxes concerned and the predictions' scores."""

    problem: str
    sequence: Id | None = None
    frame: Id | None = None
    label: Id | None = None
    annotations: tuple[tuple[float, ...], ...] = ()
    predictions: tuple[tuple[float, ...], ...] = ()
    scores: tuple[float, ...] = ()


@dataclass(frozen=True, repr=False)
class Verification(Displayed):
    """`ties` counts the frames in which the two chose different assignments of the same total."""

    frames_checked: int
    ties: int
    mismatches: tuple[Mismatch, ...]
    settings: Settings
    protocol: Protocol | None

    @property
    def ok(self) -> bool:
        return not self.mismatches

    def to_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "frames_checked": self.frames_checked,
            "ties": self.ties,
            "mismatches": [asdict(mismatch) for mismatch in self.mismatches],
            "settings": self.settings.to_dict(),
            "protocol": None if self.protocol is None else self.protocol.to_dict(),
        }

    def __repr__(self) -> str:
        return (
            f"Verification(ok={self.ok}, frames_checked={self.frames_checked}, ties={self.ties}, "
            f"mismatches={len(self.mismatches)}, {self.settings.describe()})"
        )


def verify(
    annotations: BoxesLike,
    predictions: BoxesLike,
    *,
    backend: Backend = "scipy",
    sample: int | None = 10_000,
    seed: int = 0,
    protocol: str | Protocol | None = None,
    **settings: Any,
) -> Verification:
    """Runs frames through the core and through "scipy" or "python", and compares.

    Args:
        sample: How many frames to draw; None takes all.
        protocol: Checks that protocol's verdicts and mAP, instead of `evaluate`'s matches.
        **settings: Those of `evaluate`, or with a protocol those of `mean_average_precision`.
    """
    require_choice("backend", backend, ("scipy", "python"))
    sample = None if sample is None else require_count("sample", sample)
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed: got {seed!r}, expected a whole number of 0 or more")
    task = Task.of(protocol, settings | {"backend": backend})
    theirs, chosen = task.settings, task.protocol
    pairing = task.checked_pairing(annotations, predictions)

    index = pairing.frame_index
    frames = len(index.frame)
    if sample is not None and sample < frames:
        drawn = np.zeros(frames, np.bool_)
        drawn[np.random.default_rng(seed).choice(frames, sample, replace=False)] = True
        pairing, frames = (
            pairing.subset(drawn[index.of_annotation], drawn[index.of_prediction]),
            sample,
        )
    findings = list(
        _compare_matches(pairing, theirs)
        if chosen is None
        else _compare_ap(pairing, chosen, theirs)
    )
    ties = {key[:2] for key, problem in findings if key is not None and problem == TIE}
    faults = [finding for finding in findings if finding[1] != TIE]
    return Verification(frames, len(ties), _mismatches(faults, pairing), theirs, chosen)


def _compare_matches(pairing: Pairing, settings: Settings) -> Iterator[Finding]:
    ours, theirs = (
        find_matches(pairing, replace(settings, backend="native")),
        find_matches(pairing, settings),
    )
    recount = (int(mask.sum()) for mask in (ours.true_positive, ours.false_positive, ours.missed))
    if (ours.tp, ours.fp, ours.fn) != tuple(recount):
        yield None, "the core's totals differ from its own matches"
    differs = (ours.matched_annotation != theirs.matched_annotation) | (ours.iou != theirs.iou)
    if not differs.any():
        if ours.iou_sum != theirs.iou_sum:
            yield None, "the sums of the matched IoUs differ"
        return
    for key, (truths, predictions) in reference.group_boxes(
        pairing.annotations, pairing.predictions
    ).items():
        rows = [box.row for box in predictions]
        if differs[rows].any():
            kept = [
                box for box in predictions if theirs.matched_annotation[box.row] != _core.FILTERED
            ]
            same_kept = len(kept) == np.count_nonzero(
                ours.matched_annotation[rows] != _core.FILTERED
            )
            tied = same_kept and settings.rule != "greedy" and _is_tie(ours, truths, kept, settings)
            found = [
                (each.matched_annotation[rows].tolist(), each.iou[rows].tolist())
                for each in (ours, theirs)
            ]
            yield key, TIE if tied else _difference("partners and IoUs", *found)


def _difference(what: str, ours: object, theirs: object) -> str:
    return f"the core's {what} are {ours}, the reference's {theirs}"


def _is_tie(
    ours: Matches, annotations: list[Box], predictions: list[Box], settings: Settings
) -> bool:
    counted = [box for box in annotations if not (box.ignore or box.crowd)]
    place_of = {box.row: place for place, box in enumerate(counted)}
    pairs = []
    for place, box in enumerate(predictions):
        matched_annotation = int(ours.matched_annotation[box.row])
        left_over = (
            _core.IGNORED
            if is_ignored(box, annotations, settings.min_iou)
            else _core.FALSE_POSITIVE
        )
        if matched_annotation in place_of and ours.iou[box.row] == reference.iou(
            counted[place_of[matched_annotation]], box
        ):
            pairs.append((place_of[matched_annotation], place))
        elif matched_annotation != left_over:
            return False
    backend = reference.backend_named(settings.backend)
    return could_be_accepted(pairs, counted, predictions, settings.rule, settings.min_iou, backend)


def _compare_ap(pairing: Pairing, protocol: Protocol, settings: Settings) -> Iterator[Finding]:
    pairing = pairing.filtered(settings)
    settings = replace(settings, min_score=None, region=None)
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = (
            mean_ap_of(pairing, protocol, replace(settings, backend=name))
            for name in ("native", settings.backend)
        )
    first, second = ours.scores.curves.verdicts, theirs.scores.curves.verdicts
    judged = second.prediction_class >= 0
    if second.rank is not None:
        judged &= second.rank < protocol.caps[-1]
    differs = [
        judged & (one != other).any(axis=1)
        for one, other in zip(first.judged, second.judged, strict=True)
    ]
    if not np.any(differs):
        if not np.allclose(ours.stats, theirs.stats, rtol=0, atol=TOLERANCE):
            yield None, _difference("stats", ours.stats.tolist(), theirs.stats.tolist())
        return
    for key, (truths, predictions) in reference.group_boxes(
        pairing.annotations, pairing.predictions
    ).items():
        rows = [box.row for box in predictions]
        for number in (number for number, wrong in enumerate(differs) if wrong[rows].any()):
            tied = protocol.rule != "greedy" and _steps_are_tied(
                first, second, number, truths, predictions, protocol, settings
            )
            found = [each.judged[number][rows].tolist() for each in (first, second)]
            yield key, TIE if tied else _difference("verdicts", *found)


def _steps_are_tied(
    ours: MatchFlags,
    theirs: MatchFlags,
    number: int,
    annotations: list[Box],
    predictions: list[Box],
    protocol: Protocol,
    settings: Settings,
) -> bool:
    """Whether the running counts differ only where the best assignment is not unique."""
    ((sizes, min_iou),) = protocol.passes()[number]
    counted = [box for box in within(sizes, annotations) if not (box.ignore or box.crowd)]
    ranked = by_falling_score(predictions)
    rows = [box.row for box in ranked]
    gaps = np.cumsum(ours.judged[number][rows] - theirs.judged[number][rows], axis=0).any(axis=1)
    backend = reference.backend_named(settings.backend)
    return all(
        has_tie(counted, ranked[: last + 1], protocol.rule, min_iou, backend)
        for last in np.flatnonzero(gaps)
    )


def _mismatches(faults: list[Finding], pairing: Pairing) -> tuple[Mismatch, ...]:
    truths = pairing.annotations
    groups = reference.group_boxes(truths, pairing.predictions) if faults else {}

    def describe(key: Key | None, problem: str) -> Mismatch:
        if key is None:
            return Mismatch(problem)
        columns = truths.sequence_ids, truths.frame_ids, truths.label_ids
        sequence, frame, label = (
            None if ids is None else ids.id_of(value)
            for ids, value in zip(columns, key, strict=True)
        )
        annotations, predictions = (tuple(box[:4] for box in side) for side in groups[key])
        return Mismatch(
            problem,
            sequence,
            frame,
            label,
            annotations,
            predictions,
            tuple(box.score for box in groups[key][1]),
        )

    return tuple(describe(*fault) for fault in faults)
