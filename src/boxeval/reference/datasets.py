"""Runs the reference over a whole data set, with the same arrays in and out as the core."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Floats
from boxeval.errors import InputError
from boxeval.pairing.pairs import Pairing
from boxeval.reference import protocols
from boxeval.reference.backends import BACKENDS
from boxeval.reference.geometry import Box, to_boxes
from boxeval.reference.precision import area_samples, log_average_miss_rate, ratios_at_best_f1, walk
from boxeval.reference.rules import count_boxes

# The codes of sequence, frame and label; 0 for a missing column.
Key = tuple[int, ...]
MOST_PAIRS = 10_000_000


def group_boxes(
    pairing: Pairing, *, with_filtered: bool = False
) -> dict[Key, tuple[list[Box], list[Box]]]:
    """The annotations and predictions that can match each other, in input order."""
    groups: dict[Key, tuple[list[Box], list[Box]]] = defaultdict(lambda: ([], []))
    for side, source in enumerate((pairing.annotations, pairing.predictions)):

        def values(name: str, default: object, source: Any = source) -> Any:
            column = source._columns.get(name)
            values = getattr(column, "codes", column)
            return [default] * len(source) if values is None else values.tolist()

        keys = zip(values("sequence", 0), values("frame", 0), values("label", 0), strict=True)
        boxes = to_boxes(source._coordinates.tolist(), source._box_format, values("score", 0.0))
        flags = (values(name, False) for name in ("ignore", "crowd", "filtered"))
        for key, box, size, ignore, crowd, filtered in zip(
            keys, boxes, values("area", None), *flags, strict=True
        ):
            if with_filtered or not filtered:
                groups[key][side].append(box._replace(size=size, ignore=ignore, crowd=crowd))
    for truths, predictions in groups.values():
        if len(truths) * len(predictions) > MOST_PAIRS:
            raise InputError(
                f"backend: got a frame with {len(truths):,} annotations and "
                f"{len(predictions):,} predictions of one class, but the reference backends try "
                f"every pair and take at most {MOST_PAIRS:,}; leave that frame out"
            )
    return dict(sorted(groups.items()))


def match_frames(
    pairing: Pairing, rule: str, min_iou: float, backend: str
) -> tuple[Array, Floats, int]:
    """Returns each prediction's matched annotation and IoU, and the number of misses."""
    matched = np.full(len(pairing.predictions), _core.FILTERED, np.int32)
    iou, misses = np.zeros(len(matched)), 0
    for truths, predictions in group_boxes(pairing).values():
        result = count_boxes(truths, predictions, rule, min_iou, BACKENDS[backend])
        matched[[box.row for box in predictions]] = _core.IGNORED
        matched[[box.row for box in result.false_positives]] = _core.FALSE_POSITIVE
        for annotation, prediction, overlap in result.pairs:
            matched[prediction.row], iou[prediction.row] = annotation.row, overlap
        misses += len(result.misses)
    return matched, iou, misses


def find_steps(pairing: Pairing, rule: str, min_iou: float, backend: str) -> Array:
    steps = np.zeros((len(pairing.predictions), 2), np.int16)
    for boxes in group_boxes(pairing).values():
        for row, step in protocols.exact(*boxes, min_iou, rule, BACKENDS[backend]).items():
            steps[row] = step
    return steps


def ranks(pairing: Pairing, by_class: bool) -> Array:
    rivals: dict[Key, list[Box]] = defaultdict(list)
    for key, (_, predictions) in group_boxes(pairing, with_filtered=True).items():
        rivals[key if by_class else key[:2]] += predictions
    rank = np.zeros(len(pairing.predictions), np.int32)
    for boxes in rivals.values():
        rank[[box.row for box in protocols.by_falling_score(boxes)]] = range(len(boxes))
    return rank


def matcher(name: str) -> Callable[..., tuple[Array, Array]]:
    """Returns the reference version of the core's matcher with this name."""

    def match(
        pairing: Pairing, chosen: Floats, settings: Any, whole_pixels: bool
    ) -> tuple[Array, Array]:
        flags: Array = np.zeros(
            (len(pairing.predictions), 2), np.int16 if name == "exact" else np.uint64
        )
        counted = np.zeros(len(pairing.annotations), np.uint64)
        for group in group_boxes(pairing).values():
            sides = [
                list(map(protocols.with_last_pixel, side)) if whole_pixels else side
                for side in group
            ]
            for bit, (min_iou, *sizes) in enumerate(chosen.T.tolist()):
                a, p = (protocols.within(sizes[0], sizes[1], side) for side in sides)
                steps = protocols.MATCHERS[name](
                    a, p, min_iou, settings.rule, BACKENDS[settings.backend]
                )
                for row, step in steps.items():
                    flags[row] += np.array([change << bit for change in step], flags.dtype)
                for box in a:
                    counted[box.row] += protocols.counts(box, name == "group_of") << bit
        return flags, counted

    return match


def count_annotations(
    counted: Sequence[Array], class_of: Array, classes: int, passes: Sequence[Floats]
) -> list[Array]:
    totals = [np.zeros((classes, len(chosen[0])), np.int64) for chosen in passes]
    for table, bits in zip(totals, counted, strict=True):
        for k, row in zip(class_of.tolist(), bits.tolist(), strict=True):
            table[k] += [row >> bit & 1 for bit in range(len(table[k]))]
    return totals


def _ranked_by_class(found: Any) -> dict[int, list[int]]:
    score, class_of = found.score.tolist(), found.class_of.tolist()
    ranked: dict[int, list[int]] = defaultdict(list)
    rows = range(len(score)) if found.tie_order is None else found.tie_order.tolist()
    for row in sorted(rows, key=lambda row: -score[row]):
        ranked[class_of[row]].append(row)
    return ranked


def at_best_f1(found: Any) -> dict[str, float]:
    """Ultralytics' precision and recall. `found` is a `MatchFlags`."""
    score, flags, ranked = found.score.tolist(), found.flags[0].tolist(), _ranked_by_class(found)
    classes = []
    for k, total in enumerate(found.annotations[0][:, 0].tolist()):
        steps = [(score[row], flags[row][0] & 1, flags[row][1] & 1) for row in ranked[k]]
        steps = [step for step in steps if any(step[1:])]
        if total:
            classes.append(([step[0] for step in steps], walk(steps, total, "", False)[1]))
    recall, precision = ratios_at_best_f1(classes) if classes else (-1.0, -1.0)
    return {"precision": precision, "recall": recall}


def log_average(tp: Array, fp: Array, annotations: int, images: int) -> float:
    counts = list(zip(tp.tolist(), fp.tolist(), strict=True))
    return log_average_miss_rate(counts, annotations, images)


def count_localized(annotations: Any, predictions: Any, classes: int) -> Array:
    """For CorLoc, each class's images and those where its best prediction is true."""
    counts, a, p = np.zeros((2, classes), np.int64), annotations.columns, predictions.columns
    held = zip(annotations.unit_of(), a["class"], a["counted 0"], strict=True)
    for _, k in {(frame, k) for frame, k, is_counted in held if is_counted}:
        counts[0, k] += 1
    for k, rank, (is_true, _) in zip(p["class"], p["rank"], p["flags 0"], strict=True):
        counts[1, k] += bool(is_true and rank == 0)
    return counts


def precision_and_recall(
    found: Any, caps: Sequence[int], sampled: Sequence[int], method: str, exact: bool
) -> list[Floats]:
    """The reference version of the second stage of mAP. `found` is a `MatchFlags`."""
    score, ranked = found.score.tolist(), _ranked_by_class(found)
    rank = [0] * len(score) if found.rank is None else found.rank.tolist()
    counts = np.hstack(found.annotations)
    classes = [k for k in range(len(counts)) if counts[k].any()]
    passes = zip(map(np.ndarray.tolist, found.flags), found.annotations, strict=True)
    settings = [(flags, bit) for flags, totals in passes for bit in range(totals.shape[1])]
    recall = np.full((len(classes), len(settings), len(caps), 1), -1.0)
    precision = np.full((*recall.shape[:2], len(sampled), len(area_samples([], method))), -1.0)
    for index, setting, c in np.ndindex(recall.shape[:3]):
        (flags, bit), k = settings[setting], classes[index]
        steps = [(score[row], *flags[row]) for row in ranked[k] if rank[row] < caps[c]]
        if not exact:
            steps = [(value, tp >> bit & 1, fp >> bit & 1) for value, tp, fp in steps]
        if annotations := int(counts[k, setting]):
            tp, points = walk(steps, annotations, method, exact)
            recall[index, setting, c] = tp / annotations
            if caps[c] in sampled:
                precision[index, setting, sampled.index(caps[c])] = area_samples(points, method)
    return [recall, precision]
