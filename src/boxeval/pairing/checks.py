"""Refuses annotations and predictions that cannot be meant for each other.

The evidence of several batches adds up, so that a stream is judged as a whole.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids
from boxeval.data.units import LARGEST_NORMALIZED, SIZES_REMEDY
from boxeval.errors import InputError
from boxeval.pairing.pairs import Pairing

_OVERRIDE = "If the input is right as it is, set check=False."
_UNITS_REMEDY = f"scale them, or for files set normalized=True and {SIZES_REMEDY}. {_OVERRIDE}"


@dataclass(frozen=True)
class SideStatistics:
    """What one side's boxes add up to."""

    boxes: int = 0
    pixel_like: int = 0
    extent: float = 0.0
    fractional: bool = False
    units_stated: bool = False
    scored: bool = False
    has_real_scores: bool = False
    base_is_open: bool = False
    first_frame: Id | None = None
    labels: frozenset[Id] = frozenset()
    sequences: frozenset[Id] = frozenset()

    def __add__(self, other: SideStatistics) -> SideStatistics:
        firsts = [frame for frame in (self.first_frame, other.first_frame) if frame is not None]
        return SideStatistics(
            self.boxes + other.boxes,
            self.pixel_like + other.pixel_like,
            max(self.extent, other.extent),
            self.fractional or other.fractional,
            self.units_stated or other.units_stated,
            self.scored or other.scored,
            self.has_real_scores or other.has_real_scores,
            self.base_is_open or other.base_is_open,
            min(firsts, key=_sort_key, default=None),
            self.labels | other.labels,
            self.sequences | other.sequences,
        )

    @property
    def looks_normalized(self) -> bool:
        return self.extent <= LARGEST_NORMALIZED and self.fractional and not self.units_stated


@dataclass(frozen=True)
class PairStatistics:
    annotations: SideStatistics = SideStatistics()
    predictions: SideStatistics = SideStatistics()
    shared_frames: int = 0
    frames_meet: bool = False
    labels_listed: bool = False
    one_sided: dict[str, tuple[str, frozenset[Id]]] = field(default_factory=dict)

    def __add__(self, other: PairStatistics) -> PairStatistics:
        one_sided = dict(self.one_sided)
        for what, (side, ids) in other.one_sided.items():
            one_sided[what] = (side, ids | one_sided.get(what, (side, ids))[1])
        return PairStatistics(
            self.annotations + other.annotations,
            self.predictions + other.predictions,
            self.shared_frames + other.shared_frames,
            self.frames_meet or other.frames_meet,
            self.labels_listed or other.labels_listed,
            one_sided,
        )


def pair_statistics(pairing: Pairing, *, check: bool) -> PairStatistics:
    """Sums up a batch. A prediction that the annotations' own lists rule out is refused here."""
    if not check:
        return PairStatistics(one_sided=pairing.one_sided)
    a, p, frames = pairing.annotations, pairing.predictions, pairing.frames
    a_frames, p_frames = (
        np.diff(starts) > 0 if frames.shared < len(frames) else slice(None)
        for starts in (frames.annotation_starts, frames.prediction_starts)
    )
    _require_positions_to_fit(a, p)
    _require_listed("image", a, a.frame_ids, frames.frame[p_frames])
    _require_listed("class", a, a.label_ids, pairing.labels_used[1])
    _require_class_base(a, p)
    return PairStatistics(
        _census(a, frames, a_frames, pairing.labels_used[0]),
        _census(p, frames, p_frames, pairing.labels_used[1]),
        frames.shared,
        frames.shared > 0
        or _lists_any(a.frame_ids, frames.frame[p_frames])
        or _lists_any(p.frame_ids, frames.frame[a_frames]),
        _lists_any(a.label_ids, pairing.labels_used[1]),
        pairing.one_sided,
    )


def validate(evidence: PairStatistics) -> None:
    """Raises for the likeliest cause, if the sides of a whole data set do not fit."""
    for what, (side, ids) in evidence.one_sided.items():
        if len(ids) > 1:
            remedy = (
                "set class_agnostic=True or label both"
                if what == "label"
                else f"give both their `{what}`"
            )
            raise InputError(
                f"only the {side} have a {what} column, and it holds {_some(ids)}; {remedy}"
            )
    a, p = evidence.annotations, evidence.predictions
    if not (a.boxes and p.boxes):
        return
    if a.has_real_scores and not p.scored:
        raise InputError(
            "the annotations have scores and the predictions have none, so the arguments are "
            f"probably swapped: annotations come first. {_OVERRIDE}"
        )
    if a.sequences and a.sequences.isdisjoint(p.sequences):
        raise InputError(
            f"no sequence in common: annotations have {_some(a.sequences)} and predictions have "
            f"{_some(p.sequences)}; name the files or sequences alike. {_OVERRIDE}"
        )
    if a.base_is_open and p.base_is_open and {a.first_frame, p.first_frame} == {0, 1}:
        offset = 1 if p.first_frame == 0 else -1
        raise InputError(
            f"annotations count frames from {a.first_frame} and predictions from {p.first_frame}; "
            f"read the predictions with frame_offset={offset} (--frame-offset {offset}) to line "
            "them up, or with frame_offset=0 if they do already"
        )
    if not evidence.frames_meet:
        raise InputError(
            f"no frame in common: annotations start at {a.first_frame!r} and predictions at "
            f"{p.first_frame!r}; check the ids or image names, or shift with frame_offset. "
            f"{_OVERRIDE}"
        )
    # In a single frame, every label may simply be wrong.
    if (
        a.labels
        and a.labels.isdisjoint(p.labels)
        and evidence.shared_frames > 1
        and not evidence.labels_listed
    ):
        raise InputError(
            f"no label in common: annotations have {_some(a.labels)} and predictions have "
            f"{_some(p.labels)}; map them with relabel or names, or set class_agnostic=True. "
            f"{_OVERRIDE}"
        )
    for name, small, large in (("annotations", a, p), ("predictions", p, a)):
        if small.looks_normalized and 2 * large.pixel_like >= large.boxes:
            raise InputError(
                f"the {name} look normalised (no coordinate is above {small.extent:g}) and the "
                f"other side is in pixels; {_UNITS_REMEDY}"
            )


def not_pixels(reason: str) -> InputError:
    return InputError(f"the boxes look normalised, but {reason}; {_UNITS_REMEDY}")


def likely_offset(predicted: Iterable[Any], listed: Iterable[Any]) -> int | None:
    """The shift by one, if any, that brings all predicted classes into the list."""
    labels, known = list(predicted), set(listed)
    if not all(isinstance(label, Integral) for label in labels):
        return None
    return next(
        (step for step in (1, -1) if known.issuperset(int(label) + step for label in labels)), None
    )


def _census(
    boxes: Boxes, frames: _core.Frames, present: np.ndarray | slice, labels: Integers
) -> SideStatistics:
    def ids_of(ids: Ids | None, values: Integers) -> frozenset[Id]:
        return frozenset(() if ids is None else ids.decode(values).tolist())

    extent, score = boxes.survey.extent, boxes.score
    numbers = frames.frame[present]
    sequences = frames.sequence[present] if len(frames.sequence) else frames.sequence
    first = None
    if boxes.frame_ids is not None and len(numbers):
        first = boxes.frame_ids.id_of(numbers.min() if len(sequences) else numbers[0])
    return SideStatistics(
        len(boxes),
        boxes.survey.pixel_like,
        extent,
        extent <= LARGEST_NORMALIZED and bool((boxes.coordinates % 1).any()),
        boxes.origin.normalized is False and boxes.origin.path is None,
        (score is not None and len(score) > 0) or boxes.origin.score_is_flag,
        # A column of ones is a way to save annotations, not a sign of a detector.
        score is not None
        and not boxes.origin.score_is_flag
        and len(score) > 0
        and bool(score[0] != 1 or (score != 1).any()),
        boxes.origin.base_is_open,
        first,
        ids_of(boxes.label_ids, labels),
        ids_of(boxes.sequence_ids, _core.unique(sequences, 0) if len(sequences) else sequences),
    )


def _lists_any(ids: Ids | None, values: Integers) -> bool:
    return (
        ids is not None
        and ids.known is not None
        and bool((_core.positions(values, ids.known, 0) >= 0).any())
    )


def _require_positions_to_fit(annotations: Boxes, predictions: Boxes) -> None:
    """Frames that are numbered by their place in a list must not meet real ids by accident."""
    sides = annotations, predictions
    lengths = [listed_frames(boxes) for boxes in sides]
    if not any(lengths):
        return
    if all(lengths) and lengths[0] != lengths[1]:
        raise unequal_lengths(*lengths)
    for name, length, other in zip(
        ("annotations", "predictions"), lengths, sides[::-1], strict=True
    ):
        ids = other.frame_ids
        if all(lengths) or not length or ids is None or not len(values := ids.unique()):
            continue
        if values[0] < 0 or values[-1] >= length or (other.origin.base_is_open and values[0] > 0):
            raise InputError(
                f"the {name} are a list without ids, whose frames count from 0 to {length - 1}, "
                f"but the other side has frames {values[0]} to {values[-1]}; give each entry its "
                f"image_id. {_OVERRIDE}"
            )


def listed_frames(boxes: Boxes) -> int:
    """How many frames are numbered by their place in a list; 0 for any other source."""
    ids = boxes.frame_ids
    return (
        len(ids.known) if boxes.origin.format == "frames" and ids and ids.known is not None else 0
    )


def _require_class_base(annotations: Boxes, predictions: Boxes) -> None:
    ours, theirs = annotations.label_ids, predictions.label_ids
    if not (predictions.origin.classes_count_from_zero and ours and theirs and len(predictions)):
        return
    by_number = theirs.texts is None and theirs.names is None
    if by_number and ours.complete and ours.known is not None and 0 not in ours.known:
        raise InputError(
            f"the classes of {predictions.describe('predictions')} count from 0, but the "
            "annotations list no class 0; give their names, or label_offset (0 if they do agree)"
        )


def unequal_lengths(annotations: int, predictions: int) -> InputError:
    return InputError(
        f"got {annotations} frames of annotations and {predictions} of predictions; frames without "
        "ids pair by position, so both lists need an entry for every frame"
    )


def _require_listed(what: str, annotations: Boxes, ids: Ids | None, predicted: Integers) -> None:
    if ids is None or ids.known is None or not ids.complete:
        return
    unlisted = predicted[_core.positions(predicted, ids.known, 0) < 0]
    if not len(unlisted):
        return
    cause = "they may be for another data set or split"
    if what == "class":
        cause = "map them with relabel or names"
        if offset := likely_offset(ids.decode(predicted), ids.decode(ids.known)):
            cause = f"they look off by one: try an offset of {offset:+d} (label_offset)"
    got, listed = (_some(ids.decode(values).tolist()) for values in (unlisted, ids.known))
    raise InputError(
        f"predictions have {what} {got}, which {annotations.describe('annotations')} do not list "
        f"(they list {listed}); {cause}. {_OVERRIDE}"
    )


def _sort_key(key: Id) -> tuple[bool, Id]:
    return isinstance(key, str), key


def _some(ids: Collection[Id]) -> str:
    shown = ", ".join(map(repr, sorted(ids, key=_sort_key)[:4])) or "none"
    return shown if len(ids) <= 4 else f"{shown} and {len(ids) - 4:,} more"
