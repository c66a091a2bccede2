"""What the checks need to know about a pairing. Batches add up, so a stream is checked whole."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, BoxStatistics, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids
from boxeval.data.metadata import PLAIN, PLAIN_IN_FORMAT, Metadata
from boxeval.data.schema import UNREAD
from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.pairing.coverage import FIRST, LAST, STEP, Coverage, mentioned_frames
from boxeval.pairing.listings import Unlisted, find_unlisted, position_problems
from boxeval.pairing.pairs import Pairing, flagged
from boxeval.pairing.sample import FEWEST_BOXES, Sample

T = TypeVar("T")
_FLAGS = [(k, name) for k, name in enumerate(Metadata._fields) if Metadata()[k] is False]
# Above this many boxes, all are searched for a far shift only if the sides' ends differ.
_SEARCHED_WHOLE = 1 << 18


class SideStatistics(NamedTuple):
    """What one side's boxes add up to.

    Attributes:
        facts: What holds for any batch: the box format, the true fields of the metadata, and what
            `_side_facts` adds.
    """

    boxes: int = 0
    pixel_like: int = 0
    extent: float = 0.0
    facts: frozenset[str] = frozenset()
    labels: frozenset[Any] = frozenset()

    @classmethod
    def of(
        cls, coordinates: Array, found: BoxStatistics, facts: Sequence[str] = (), labels: Any = ()
    ) -> SideStatistics:
        if found.extent <= LARGEST_NORMALIZED and (coordinates % 1).any():
            facts = *facts, "fractional"
        return cls(
            len(coordinates), found.pixel_like, found.extent, frozenset(facts), frozenset(labels)
        )

    def plus(self, other: SideStatistics) -> SideStatistics:
        return SideStatistics(
            self.boxes + other.boxes,
            self.pixel_like + other.pixel_like,
            max(self.extent, other.extent),
            self.facts | other.facts,
            self.labels | other.labels,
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
        facts: What holds for any batch. `_pair_facts` lists them.
        listed_labels: The classes that the annotations list.
        unmet_frames: The ids of up to two frames in which both sides have boxes but no label
            meets. A frame without an id has None, and differs from every other.
        unlisted: By column, the predicted ids that a complete list of the annotations lacks.
        problems: What is wrong with a batch, whatever the others hold.
        splits: The lists of the data set that hold every predicted image and not every annotated
            one. None if the annotations have no such lists.
        first_names: If frames are known by name and none meet, the first of each side.
        coverage, sample: None where they are known to show nothing.
        whole: Returns a sample of every frame, if the boxes are at hand. Unless it is told that
            they are needed, it may return None instead.
    """

    annotations: SideStatistics = SideStatistics()
    predictions: SideStatistics = SideStatistics()
    facts: frozenset[str] = frozenset()
    listed_labels: frozenset[Any] = frozenset()
    unmet_frames: tuple[Any, ...] = ()
    one_sided: Mapping[str, tuple[str, frozenset[Id]]] = {}
    unlisted: Mapping[str, Unlisted] = {}
    problems: tuple[str, ...] = ()
    splits: frozenset[str] | None = None
    first_names: tuple[Any, ...] = ()
    coverage: Coverage | None = None
    sample: Sample | None = None
    whole: Callable[[bool], Sample | None] | None = None

    @property
    def look_normalized(self) -> bool:
        return self.annotations.looks_normalized or self.predictions.looks_normalized

    def unchecked(self) -> PairStatistics:
        """What is refused even with `check=False`, because it cannot be scored at all."""
        return PairStatistics(one_sided=self.one_sided)

    def plus(self, other: PairStatistics) -> PairStatistics:
        """Adds all but the coverage, which is quicker to add up for many batches at once."""
        one_sided = dict(self.one_sided)
        for column, (side, ids) in other.one_sided.items():
            one_sided[column] = (side, ids | one_sided.get(column, (side, ids))[1])
        new = [key for key in other.unmet_frames if key is None or key not in self.unmet_frames]
        return PairStatistics(
            self.annotations.plus(other.annotations),
            self.predictions.plus(other.predictions),
            facts := self.facts | other.facts,
            self.listed_labels | other.listed_labels,
            (*self.unmet_frames, *new)[:2],
            one_sided,
            {**other.unlisted, **self.unlisted},
            self.problems or other.problems,
            _added(frozenset.intersection, self.splits, other.splits),
            self.first_names or other.first_names,
            None,
            None if "clearly_fits" in facts else _added(Sample.plus, self.sample, other.sample),
        )


# Stands for plain arrays that clearly fit, so that small inputs pay next to nothing for checks.
NOTHING_TO_FIND = PairStatistics()


def _added(add: Callable[[T, T], T], *parts: T | None) -> T | None:
    present = [part for part in parts if part is not None]
    return reduce(add, present) if present else None


def batch_statistics(pairing: Pairing) -> PairStatistics:
    """All but the coverage and the sample."""
    a, p = pairing.annotations, pairing.predictions
    sides = tuple(map(_side_statistics, (a, p), pairing.labels_used))
    classes = a._ids("label")
    listed = frozenset(
        classes.tolist(classes.listed) if classes and classes.listed is not None else ()
    )
    labels_meet = not (
        sides[1].labels.isdisjoint(sides[0].labels) and sides[1].labels.isdisjoint(listed)
    )
    return PairStatistics(
        sides[0],
        sides[1],
        frozenset(_pair_facts(pairing, labels_meet)),
        listed,
        () if labels_meet or not sides[0].labels else _two_shared_frames(pairing),
        pairing.one_sided,
        find_unlisted(pairing),
        tuple(position_problems(a, p)),
        _splits(pairing),
        () if pairing.frames.shared else _first_names(pairing),
    )


def clearly_fits(pairing: Pairing, *, is_all: bool = False) -> bool:
    """Whether a glance at a few frames rules out every rival reading."""
    can_move = "frame" in pairing.movable
    return _core.checks.clearly_fits(pairing.frames, *pairing.sides(), can_move, is_all)


def whole_statistics(pairing: Pairing) -> PairStatistics:
    """For all the data at once. It leaves out what a first look shows to be of no use."""
    is_plain, frames = _are_plain(pairing), pairing.frames
    fits, is_covered = clearly_fits(pairing, is_all=is_plain), frames.shared == len(frames)
    if is_plain and fits and (is_covered or not _has_stride(frames)):
        return NOTHING_TO_FIND
    statistics, coverage = batch_statistics(pairing), None if is_covered else Coverage.of(pairing)
    if fits or (is_plain and len(pairing.predictions) < FEWEST_BOXES):
        return statistics._replace(coverage=coverage) if coverage else statistics
    whole = partial(_whole_sample, pairing, coverage)
    return statistics._replace(coverage=coverage, sample=Sample.of(pairing), whole=whole)


def _has_stride(frames: _core.Frames) -> bool:
    steps: list[int] = _core.checks.find_spans(frames)[1][:, 0, STEP].tolist()
    return max(steps) > 1


def _are_plain(pairing: Pairing) -> bool:
    """Whether the sides are arrays in pixels that say nothing else for a check to look at."""
    a, p = pairing.annotations, pairing.predictions
    return (
        (a._metadata is PLAIN or a._metadata is PLAIN_IN_FORMAT)
        and (p._metadata is PLAIN or p._metadata is PLAIN_IN_FORMAT)
        and min(a._statistics.extent, p._statistics.extent) > LARGEST_NORMALIZED
        and not (pairing.one_sided or "score" in a._columns)
        and not _may_be_misspelt(pairing)
    )


def _may_be_misspelt(pairing: Pairing) -> bool:
    """Whether the predictions may use a name that the annotations do not."""
    columns, frames = pairing.annotations._columns, pairing.frames
    if "sequence" in columns and columns["sequence"].is_text and frames.shared < len(frames):
        return True
    if "label" not in columns or columns["label"].categories is None:
        return False
    annotated, predicted = pairing.labels_used
    return not set(annotated.tolist()).issuperset(predicted.tolist())


def _whole_sample(pairing: Pairing, coverage: Coverage | None, is_needed: bool) -> Sample | None:
    ends = coverage.shared_spans()[:, :, [FIRST, LAST]] if coverage else np.zeros((0, 2, 2))
    ends_differ = (np.abs(ends[:, 0] - ends[:, 1]) > 1).any()
    is_small = sum(pairing.each(len)) <= _SEARCHED_WHOLE
    return Sample.whole(pairing) if is_needed or is_small or ends_differ else None


def _side_statistics(boxes: Boxes, used: Integers) -> SideStatistics:
    labels = ids.tolist(used) if (ids := boxes._ids("label")) else ()
    return SideStatistics.of(boxes._coordinates, boxes._statistics, _side_facts(boxes), labels)


def _side_facts(boxes: Boxes) -> list[str]:
    metadata, score = boxes._metadata, boxes._columns.get("score")
    facts = [name for index, name in _FLAGS if metadata[index]]
    if len(boxes._coordinates):
        facts.append(boxes._box_format)
    if metadata.normalized is False and metadata.path is None:
        facts.append("units_stated")
    if metadata.normalized and len(boxes):
        facts.append("normalized")
    if metadata.score_is_flag:
        facts.append("scored")
    elif score is not None and len(score):
        # A column of ones is a way to save annotations, not a sign of a detector.
        is_real = score.item(0) != 1 or (score != 1).any()
        facts += ["scored", "real_scores"] if is_real else ["scored"]
    if metadata.class_base_is_open and (frames := boxes._ids("frame")) and frames.names:
        facts.append("names_its_images")
    if (numbers := boxes._columns.get("mot_class")) is not None:
        # MOTChallenge has 13 classes, and marks all but its pedestrians with 0.
        other, is_marked = numbers != 1, flagged(boxes) & (numbers <= 13)
        facts += ["marks_other_classes"] * bool((other & is_marked).any())
        facts += ["counts_other_classes"] * bool((other & ~is_marked).any())
    return facts


def _pair_facts(pairing: Pairing, labels_meet: bool) -> Iterator[str]:
    a, p, frames = pairing.annotations, pairing.predictions, pairing.frames
    if labels_meet:
        yield "labels_meet"
    if (
        frames.shared > 0
        or _lists_frames(a, pairing.present(1))
        or _lists_frames(p, pairing.present(0))
    ):
        yield "frames_meet"
    if pairing.is_numbered:
        yield "is_video"
    if p._metadata.frames_are_entries:
        yield "lists_predicted_frames"
    entries = a._metadata.entry_ids
    may_differ = entries[0] is not None and entries is not p._metadata.entry_ids
    if may_differ and frames.shared < len(frames) and not mentioned_frames(pairing)[0].all():
        yield "lacks_entries"
    for column in pairing.movable:
        yield f"{column}s_can_move"
    for name in a._columns:
        if name.startswith(UNREAD):
            yield from _unread_facts(pairing, name)


def _unread_facts(pairing: Pairing, name: str) -> Iterator[str]:
    """A column could be a key if the sides share a value, and boxes that can match differ in it."""
    a, p = pairing.each(lambda boxes: boxes._columns[name].codes)
    if np.isin(_core.unique(a, 0), _core.unique(p, 0)).any():
        yield f"{name} meets"
    classes = np.int64(len(pairing.classes.codes))
    cell = np.concatenate(pairing.frame_of) * classes + np.concatenate(pairing.class_of)
    cell_of, cells = Ids(cell).factorize()
    values, one = np.concatenate([a, p]), np.empty(len(cells.codes), np.int64)
    one[cell_of] = values
    if (one[cell_of] != values).any():
        yield f"{name} varies"


def _splits(pairing: Pairing) -> frozenset[str] | None:
    frames = pairing.annotations._ids("frame")
    if frames is None or "splits" not in frames.details or not len(pairing.predictions):
        return None
    predicted = {*frames.with_codes(pairing.present(1)).detail("splits")}
    inside, every = (
        set.intersection(*(set((lists or "").split("/")) for lists in images))
        for images in (predicted, {*frames.details["splits"]})
    )
    return frozenset(inside - every - {""})


def _first_names(pairing: Pairing) -> tuple[Any, ...]:
    ids = pairing.annotations._ids("frame")
    if ids is None or not ids.is_text or not all(pairing.each(len)):
        return ()
    return tuple(ids.id_of(pairing.present(side).min()) for side in (0, 1))


def _two_shared_frames(pairing: Pairing) -> tuple[Any, ...]:
    (a_sizes, _), (p_sizes, _) = pairing.frame_rows
    shared, has_ids = np.flatnonzero(np.minimum(a_sizes, p_sizes))[:2], pairing.has_frame_ids
    return tuple(
        [ids.at(k) for ids in pairing.frame_keys.values()] if has_ids else None for k in shared
    )


def _lists_frames(boxes: Boxes, codes: Integers) -> bool:
    return (ids := boxes._ids("frame")) is not None and bool((ids.listing_index(codes) >= 0).any())
