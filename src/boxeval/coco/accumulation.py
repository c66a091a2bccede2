"""`accumulate`: from verdicts, or from entries of `evalImgs`, to precision and recall."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.arrays import Floats, Integers, Positions
from boxeval.coco.entries import UnbuiltEntry
from boxeval.coco.matching import AT_ONCE, Matching
from boxeval.coco.params import checked_caps, numbers
from boxeval.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Scope(NamedTuple):
    """The places in `evalImgs` that are accumulated, and its extent along each axis.

    As in pycocotools, a place comes from the list in the settings given to `accumulate`, for each
    item that `evaluate` also had.
    """

    classes: Integers
    ranges: Integers
    images: Integers
    extent: tuple[int, int, int]
    thresholds: int
    caps: list[int]

    @classmethod
    def of(cls, params: Any, evaluated: Any) -> Scope:
        def places(wanted: Iterable[Any], present: Iterable[Any]) -> Integers:
            known = set(present)
            return np.flatnonzero([item in known for item in wanted])

        classes = evaluated.catIds if evaluated.useCats else [-1]
        return cls(
            places(params.catIds, classes),
            places(map(tuple, params.areaRng), map(tuple, evaluated.areaRng)),
            places(params.imgIds, evaluated.imgIds),
            (len(classes), len(evaluated.areaRng), len(evaluated.imgIds)),
            len(params.iouThrs),
            [cap for cap in checked_caps(params.maxDets) if cap in checked_caps(evaluated.maxDets)],
        )

    def is_all_of(self, matching: Matching) -> bool:
        grid = matching.grid
        extent = len(grid.classes), len(grid.sizes), len(grid.images)
        return (
            self.extent == extent
            and self.thresholds == len(grid.thresholds)
            and max(self.caps, default=0) <= grid.cap
            and all(
                np.array_equal(places, np.arange(size))
                for places, size in zip(self[:3], extent, strict=True)
            )
        )


class Pass(NamedTuple):
    """Up to 64 settings, by size range and then threshold. `annotations` is by class and setting."""

    ranking: _core.Ranking
    verdicts: NDArray[np.uint64]
    score: Floats
    rank: Positions
    annotations: Integers


def passes_of_matching(matching: Matching) -> Iterator[Pass]:
    classes, score = len(matching.grid.classes), matching.predictions.table.score
    assert score is not None
    a_class, p_class = (
        side.label.astype(np.int32) for side in (matching.annotations, matching.predictions)
    )
    ranking = _core.rank_by_class(score, p_class, classes, matching.frames, 0)
    for ranges, verdicts, counted in matching.claims:
        settings = ranges * len(matching.grid.thresholds)
        annotations = _core.count_annotations(counted, a_class, classes, settings)
        yield Pass(ranking, verdicts, score, matching.rank, annotations)


def passes_of_entries(entries: Any, scope: Scope) -> Iterator[Pass]:
    entries = entries if type(entries) is list else list(entries)
    classes, ranges, images = scope.extent
    for sizes in scope.ranges.tolist():
        starts = (scope.classes * ranges + sizes) * images
        if len(starts) and len(scope.images) and starts[-1] + scope.images[-1] >= len(entries):
            raise InputError(
                f"evalImgs: got {len(entries)} entries, expected one for each of {classes} "
                f"categories × {ranges} area ranges × {images} images, as in _paramsEval"
            )
        for first in range(0, scope.thresholds, AT_ONCE):
            score, class_of, rank, verdicts, annotations = _core.dropin.pack_entries(
                entries, starts, scope.images, scope.thresholds, first, UnbuiltEntry
            )
            if np.isnan(score).any():
                raise InputError("evalImgs: got NaN among dtScores, expected numbers")
            ranking = _core.rank_by_class(score, class_of, len(starts), None, 0)
            settings = min(AT_ONCE, scope.thresholds - first)
            yield Pass(ranking, verdicts, score, rank, annotations[:, None].repeat(settings, 1))


class Accumulation(NamedTuple):
    """`eval`'s arrays with their axes in its order, but only for the classes in `scored`."""

    params: Any
    date: str
    classes: int
    scored: Integers
    precision: Floats
    recall: Floats
    scores: Floats

    def to_dict(self) -> dict[str, Any]:
        def for_all_classes(values: Floats) -> Floats:
            whole = np.full((*values.shape[:-3], self.classes, *values.shape[-2:]), -1.0)
            whole[..., self.scored, :, :] = values
            return whole

        precision = for_all_classes(self.precision)
        return {
            "params": self.params,
            "counts": list(precision.shape),
            "date": self.date,
            "precision": precision,
            "recall": for_all_classes(self.recall),
            "scores": for_all_classes(self.scores),
        }


def accumulate(passes: list[Pass], scope: Scope, params: Any) -> Accumulation:
    wanted = numbers("recThrs", params.recThrs, "a list of numbers")
    recalls, caps = np.sort(wanted), np.array(scope.caps, np.int64)
    scored = np.flatnonzero(sum(each.annotations.any(axis=1) for each in passes))
    parts = []
    for ranking, verdicts, score, rank, annotations in passes:
        counts = annotations[scored]
        tp, precision, scores = _core.sample_precision(
            ranking, verdicts, score, rank, scored, counts, counts.shape[1], caps, caps, recalls, 0
        )
        counts = counts[..., None]
        recall = np.where(counts > 0, tp / np.maximum(counts, 1), -1.0)
        parts.append((precision, recall[..., None], scores))

    def joined(which: int, points: int) -> Floats:
        """From class, setting, cap and point to threshold, point, class, size range and cap."""
        pieces = [part[which] for part in parts] or [np.empty(0)]
        values = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, axis=1)
        values = values.reshape(len(scored), len(scope.ranges), scope.thresholds, len(caps), points)
        absent = len(params.areaRng) - len(scope.ranges), len(params.maxDets) - len(caps)
        if any(absent):
            padding = (0, 0), (0, absent[0]), (0, 0), (0, absent[1]), (0, 0)
            values = np.pad(values, padding, constant_values=-1)
        return values.transpose(2, 4, 0, 1, 3)

    precision, recall, scores = joined(0, len(recalls)), joined(1, 1), joined(2, len(recalls))
    if not np.array_equal(wanted, recalls):
        # pycocotools goes through the recalls as listed, and stops at one that is not reached.
        stopped = (np.maximum.accumulate(wanted)[:, None, None, None] > recall) & (recall >= 0)
        places = recalls.searchsorted(wanted)
        precision, scores = (np.where(stopped, 0, each[:, places]) for each in (precision, scores))
    date = datetime.now().isoformat(" ", "seconds")
    return Accumulation(params, date, len(params.catIds), scored, precision, recall[:, 0], scores)
