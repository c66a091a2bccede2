"""Refuses annotations and predictions that cannot be meant for each other.

The statistics of several batches add up, so that a stream is validated as a whole.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids
from boxeval.data.schema import ROLES
from boxeval.data.units import LARGEST_NORMALIZED, SIZES_REMEDY
from boxeval.errors import InputError, preview
from boxeval.pairing.pairs import Pairing

_OVERRIDE = "If the input is right as it is, set check=False."
_UNITS_REMEDY = f"scale them, or for files set normalized=True and {SIZES_REMEDY}"
_EVERY_FRAME: Any = slice(None)
_FACTS = ("base_is_open", "class_base_is_open", "classes_count_from_zero")


class SideStatistics(NamedTuple):
    """What one side's boxes add up to.

    Attributes:
        facts: What holds for any batch: "fractional" coordinates, "units_stated", "scored",
            "real_scores", and the facts of the metadata that `_FACTS` names.
    """

    boxes: int = 0
    pixel_like: int = 0
    extent: float = 0.0
    facts: frozenset[str] = frozenset()
    labels: frozenset[Any] = frozenset()
    sequences: frozenset[Id] = frozenset()
    first_frame: Id | None = None

    @classmethod
    def of_boxes(
        cls, coordinates: Array, extent: float, pixel_like: int, *facts: str, **ids: Any
    ) -> SideStatistics:
        if extent <= LARGEST_NORMALIZED and (coordinates % 1).any():
            facts = *facts, "fractional"
        return cls(len(coordinates), pixel_like, extent, frozenset(facts), **ids)

    def plus(self, other: SideStatistics) -> SideStatistics:
        firsts = [frame for frame in (self.first_frame, other.first_frame) if frame is not None]
        return SideStatistics(
            self.boxes + other.boxes,
            self.pixel_like + other.pixel_like,
            max(self.extent, other.extent),
            self.facts | other.facts,
            self.labels | other.labels,
            self.sequences | other.sequences,
            min(firsts, key=lambda frame: (isinstance(frame, str), frame), default=None),
        )

    @property
    def looks_normalized(self) -> bool:
        is_small = self.extent <= LARGEST_NORMALIZED
        return is_small and "fractional" in self.facts and "units_stated" not in self.facts

    def is_normalized_against(self, other: SideStatistics) -> bool:
        return self.looks_normalized and 0 < other.boxes <= 2 * other.pixel_like


class PairStatistics(NamedTuple):
    """What both sides add up to.

    Attributes:
        frames_meet: A frame has boxes on both sides, or one side lists a frame of the other.
        labels_meet: The annotations have or list a predicted label.
        unmet_frames: The ids of up to two frames in which both sides have boxes but no label
            meets. A frame without an id has None, and differs from every other.
    """

    annotations: SideStatistics = SideStatistics()
    predictions: SideStatistics = SideStatistics()
    frames_meet: bool = False
    labels_meet: bool = False
    unmet_frames: tuple[Any, ...] = ()
    one_sided: Mapping[str, tuple[str, frozenset[Id]]] = {}

    @property
    def look_normalized(self) -> bool:
        return self.annotations.looks_normalized or self.predictions.looks_normalized

    def plus(self, other: PairStatistics) -> PairStatistics:
        one_sided = dict(self.one_sided)
        for column, (side, ids) in other.one_sided.items():
            one_sided[column] = (side, ids | one_sided.get(column, (side, ids))[1])
        new = [key for key in other.unmet_frames if key is None or key not in self.unmet_frames]
        return PairStatistics(
            self.annotations.plus(other.annotations),
            self.predictions.plus(other.predictions),
            self.frames_meet or other.frames_meet,
            self.labels_meet or other.labels_meet,
            (*self.unmet_frames, *new)[:2],
            one_sided,
        )


def pair_statistics(pairing: Pairing, *, check: bool) -> PairStatistics:
    """Sums up a batch. A prediction that the annotations' own lists rule out is refused here."""
    if not check:
        return PairStatistics(one_sided=pairing.one_sided)
    a, p, frames = pairing.annotations, pairing.predictions, pairing.frames
    in_a = in_p = _EVERY_FRAME
    if frames.shared < len(frames):
        starts = frames.annotation_starts, frames.prediction_starts
        in_a, in_p = (s[1:] > s[:-1] for s in starts)
    a_labels, p_labels = pairing.labels_used
    if a._metadata.frames_are_positions or p._metadata.frames_are_positions:
        _require_positions_to_fit(a, p)
    if (images := a._ids("frame")) and images.complete:
        _require_listed("image", a, images, frames.frame[in_p])
    if (classes := a._ids("label")) and classes.complete:
        _require_listed("class", a, classes, p_labels)
        _require_class_zero(classes, p)
    sides = _side_statistics(a, frames, in_a, a_labels), _side_statistics(p, frames, in_p, p_labels)
    labels_meet = bool(sides[0].labels & sides[1].labels) or _lists_any(a, "label", p_labels)
    frames_meet = (
        frames.shared > 0
        or _lists_any(a, "frame", frames.frame[in_p])
        or _lists_any(p, "frame", frames.frame[in_a])
    )
    unmet = () if labels_meet or not sides[0].labels else _two_shared_frames(pairing)
    return PairStatistics(*sides, frames_meet, labels_meet, unmet, pairing.one_sided)


def validate(statistics: PairStatistics) -> None:
    """Raises for the likeliest cause, if the sides of a whole data set do not fit."""
    for column, (side, ids) in statistics.one_sided.items():
        if len(ids) > 1:
            remedies = {"label": "set class_agnostic=True or label both"}
            remedy = remedies.get(column, f"give both their `{column}`")
            problem = f"only the {side} have a {column} column, and it holds {preview(ids)}"
            raise InputError(f"{problem}; {remedy}")
    a, p = statistics.annotations, statistics.predictions
    if not (a.boxes and p.boxes):
        return
    if "real_scores" in a.facts and "scored" not in p.facts:
        raise _unfit(
            "the annotations have scores and the predictions have none, so the arguments are "
            "probably swapped: annotations come first"
        )
    if a.sequences and a.sequences.isdisjoint(p.sequences):
        raise _unfit(
            f"no sequence in common: annotations have {preview(a.sequences)} and predictions have "
            f"{preview(p.sequences)}; name the files or sequences alike"
        )
    if "base_is_open" in a.facts & p.facts and {a.first_frame, p.first_frame} == {0, 1}:
        offset = 1 if p.first_frame == 0 else -1
        raise InputError(
            f"annotations count frames from {a.first_frame} and predictions from {p.first_frame}; "
            f"read the predictions with frame_offset={offset} (--frame-offset {offset}) to line "
            "them up, or with frame_offset=0 if they do already"
        )
    if "classes_count_from_zero" in a.facts and "class_base_is_open" in p.facts:
        require_class_base("predictions", p.labels)
    if not statistics.frames_meet:
        raise _unfit(
            f"no frame in common: annotations start at {a.first_frame!r} and predictions at "
            f"{p.first_frame!r}; check the ids or image names, or shift with frame_offset"
        )
    # In a single frame, every label may simply be wrong.
    if statistics.unmet_frames[1:] and not statistics.labels_meet and a.labels.isdisjoint(p.labels):
        raise _unfit(
            f"no label in common: annotations have {preview(a.labels)} and predictions have "
            f"{preview(p.labels)}; map them with relabel or names, or set class_agnostic=True"
        )
    for name, small, large in (("annotations", a, p), ("predictions", p, a)):
        if small.is_normalized_against(large):
            raise _unfit(
                f"the {name} look normalised (no coordinate is above {small.extent:g}) and the "
                f"other side is in pixels; {_UNITS_REMEDY}"
            )


def not_pixels(reason: str) -> InputError:
    return _unfit(f"the boxes look normalised, but {reason}; {_UNITS_REMEDY}")


def unequal_lengths(annotations: int, predictions: int) -> InputError:
    return InputError(
        f"got {annotations} frames of annotations and {predictions} of predictions; frames without "
        "ids pair by position, so both lists need an entry for every frame"
    )


def require_class_base(location: object, labels: Iterable[Any]) -> None:
    """For class numbers of unknown base that meet classes numbered from 0."""
    if min((label for label in labels if isinstance(label, int)), default=0) > 0:
        raise InputError(
            f"{location}: got no class 0, so the classes may count from 1, as in Ultralytics' "
            "predictions.json, while the others count from 0. Set label_offset to -1 if so, or to 0"
        )


def likely_offset(predicted: Iterable[Any], listed: Iterable[Any]) -> int | None:
    """The shift by one, if there is one, that brings all predicted classes into the list."""
    labels, known = list(predicted), set(listed)
    steps = (1, -1) if all(isinstance(label, Integral) for label in labels) else ()
    return next((step for step in steps if known.issuperset(k + step for k in labels)), None)


def frames_by_position(boxes: Boxes) -> int:
    """How many frames are numbered by their position in a list; 0 for any other source."""
    ids = boxes._ids("frame") if boxes._metadata.frames_are_positions else None
    return 0 if ids is None or ids.listed is None else len(ids.listed)


def _unfit(message: str) -> InputError:
    return InputError(f"{message}. {_OVERRIDE}")


def _side_statistics(
    boxes: Boxes, frames: _core.Frames, present: Any, labels: Integers
) -> SideStatistics:
    metadata, score, get = boxes._metadata, boxes.score, boxes._columns.get
    numbers, sequences = frames.frame[present], frames.sequence
    ids: dict[str, Any] = {}
    if column := get("label"):
        ids["labels"] = frozenset(column.tolist(labels))
    if column := get("sequence"):
        ids["sequences"] = frozenset(column.tolist(_core.unique(sequences[present], 0)))
    if (column := get("frame")) and len(numbers):
        ids["first_frame"] = column.id_of(numbers.min() if len(sequences) else numbers.item(0))
    facts = [name for name in _FACTS if getattr(metadata, name)]
    if metadata.normalized is False and metadata.path is None:
        facts.append("units_stated")
    if metadata.score_is_flag:
        facts.append("scored")
    elif score is not None and len(score):
        # A column of ones is a way to save annotations, not a sign of a detector.
        is_real = score.item(0) != 1 or (score != 1).any()
        facts += ["scored", "real_scores"] if is_real else ["scored"]
    return SideStatistics.of_boxes(boxes._coordinates, *boxes._statistics, *facts, **ids)


def _two_shared_frames(pairing: Pairing) -> tuple[Any, ...]:
    (a_sizes, _), (p_sizes, _) = pairing.frame_rows
    shared, has_ids = np.flatnonzero(np.minimum(a_sizes, p_sizes))[:2], pairing.has_frame_ids
    return tuple(
        [ids.at(k) for ids in pairing.frame_keys.values()] if has_ids else None for k in shared
    )


def _lists_any(boxes: Boxes, column: str, codes: Integers) -> bool:
    return (ids := boxes._ids(column)) is not None and bool((ids.listing_index(codes) >= 0).any())


def _require_positions_to_fit(a: Boxes, p: Boxes) -> None:
    """Frames that are numbered by their position in a list must not meet real ids by accident."""
    lengths = frames_by_position(a), frames_by_position(p)
    if all(lengths) and lengths[0] != lengths[1]:
        raise unequal_lengths(*lengths)
    for name, length, other in zip(ROLES, lengths, (p, a), strict=True):
        ids = other._ids("frame")
        if not length or all(lengths) or ids is None or not len(codes := ids.unique()):
            continue
        if codes[0] < 0 or codes[-1] >= length or (other._metadata.base_is_open and codes[0] > 0):
            raise _unfit(
                f"the {name} are a list without ids, whose frames count from 0 to {length - 1}, "
                f"but the other side has frames {codes[0]} to {codes[-1]}; give each entry its "
                "image_id"
            )


def _require_class_zero(classes: Ids, p: Boxes) -> None:
    if not (p._metadata.classes_count_from_zero and (predicted := p._ids("label")) and len(p)):
        return
    by_number = not predicted.is_text and predicted.names is None
    if by_number and classes.listed is not None and 0 not in classes.listed:
        raise InputError(
            f"the classes of {p._describe('predictions')} count from 0, but the annotations list "
            "no class 0; give their names, or label_offset (0 if they do agree)"
        )


def _require_listed(noun: str, annotations: Boxes, ids: Ids, predicted: Integers) -> None:
    if not len(unlisted := predicted[ids.listing_index(predicted) < 0]):
        return
    cause, listed = "they may be for another data set or split", ids.tolist(ids.listed)
    if noun == "class":
        cause = "map them with relabel or names"
        if offset := likely_offset(ids.tolist(predicted), listed):
            cause = f"they look off by one: try an offset of {offset:+d} (label_offset)"
    raise _unfit(
        f"predictions have {noun} {preview(ids.tolist(unlisted))}, which "
        f"{annotations._describe('annotations')} do not list (they list {preview(listed)}); {cause}"
    )
