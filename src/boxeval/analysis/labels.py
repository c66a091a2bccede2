"""`label_issues`: the annotations that are probably wrong, and those that are probably lacking."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxeval.analysis.causes import POOR_IOU, find_causes, nearest
from boxeval.analysis.results import box_columns, class_names, matches_of
from boxeval.data.arrays import Array
from boxeval.data.boxes import Boxes
from boxeval.data.units import image_sizes
from boxeval.metrics.detection import Counts
from boxeval.metrics.results import Columns, Table, key_columns, to_table
from boxeval.metrics.settings import Settings
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing, flagged
from boxeval.support.threads import limited

KINDS = ("duplicate", "degenerate", "outside_image", "wrong_class", "missing")
CONFIDENT = 0.5
# Two objects of one class hardly ever overlap this much.
_SAME_OBJECT = 0.9
# Corners are rounded, and some formats count pixels from 1.
_PIXEL, _SHARE_OF_IMAGE = 1.01, 0.005


class _Issues(NamedTuple):
    """The issues of one kind. A row of -1 means that there is no such box."""

    kind: str
    suspicion: Any
    annotation: Any = -1
    prediction: Any = -1
    twin: Any = -1


def label_issues(
    annotations: BoxesLike,
    predictions: BoxesLike | None = None,
    *,
    min_score: Any = CONFIDENT,
    **settings: Any,
) -> Table:
    """Lists the labels to look at again. Nothing is changed.

    An annotation is a "duplicate" if it overlaps an earlier one of its class by an IoU of 0.9,
    "degenerate" without area, and "outside_image" if it reaches past the image's edge. It has the
    "wrong_class" if a confident prediction of another class finds it, and none of its own. A label
    is "missing" where a confident prediction fits no annotation, and is near none of its class.

    Args:
        annotations, predictions: As for `evaluate`. The last two kinds need scored predictions.
        min_score: From which score a prediction is confident.
        **settings: The other keywords of `evaluate`.

    Returns:
        An Arrow table, most suspect first. `suspicion` is the IoU, the share that is outside, the
        score, or 1. Each row has its `kind`, frame, class and box, and the input rows involved.

    Example:
        >>> table = label_issues(Boxes([[0, 0, 9, 9]] * 2))
        >>> table.select(["kind", "annotation_row", "duplicate_of"]).to_pylist()
        [{'kind': 'duplicate', 'annotation_row': 1, 'duplicate_of': 0}]
    """
    metric = Counts(**{"rule": "greedy", "min_score": min_score} | settings)
    with limited(metric.threads):
        if predictions is None:
            return to_table(find_issues(metric.pair(annotations, Boxes([])), metric.settings))
        pairing = metric.checked_pairing(annotations, predictions)
        pairing.scores("finding wrong and missing labels")
        return to_table(find_issues(pairing, metric.settings))


def find_issues(pairing: Pairing, settings: Settings) -> Columns:
    found = [*_in_annotations(pairing)]
    if pairing.has_scores and len(pairing.predictions):
        found += _by_predictions(pairing, settings)
    kind, suspicion, a_row, p_row, twin = (
        np.concatenate(column)
        for column in zip(*(np.broadcast_arrays(*each) for each in found), strict=True)
    )
    order = np.argsort(-suspicion, kind="stable")
    a_row, p_row, twin = a_row[order], p_row[order], twin[order]

    def either(of_annotations: Array, of_predictions: Array) -> Array:
        values = np.empty(
            (len(order), *of_annotations.shape[1:]), np.result_type(of_annotations, of_predictions)
        )
        values[a_row >= 0] = of_annotations[a_row[a_row >= 0]]
        values[a_row < 0] = of_predictions[p_row[a_row < 0]]
        return values

    def where_given(rows: Array, value: Any) -> list[Any]:
        values = iter(value(rows[rows >= 0]).tolist())
        return [next(values) if row >= 0 else None for row in rows.tolist()]

    names = np.array(class_names(pairing.classes), object)
    columns = {"kind": kind[order].tolist(), "suspicion": suspicion[order]}
    columns |= key_columns(pairing.frame_keys, either(*pairing.frame_of))
    columns |= box_columns(
        pairing, either(*pairing.class_of), either(*pairing.each(lambda b: b.boxes))
    )
    return columns | {
        "annotation_row": where_given(a_row, lambda rows: pairing.input_rows(0, rows)),
        "duplicate_of": where_given(twin, lambda rows: pairing.input_rows(0, rows)),
        "prediction_row": where_given(p_row, lambda rows: pairing.input_rows(1, rows)),
        "predicted": where_given(p_row, lambda rows: names[pairing.class_of.predictions[rows]]),
    }


def _in_annotations(pairing: Pairing) -> Iterator[_Issues]:
    boxes = pairing.annotations
    counted = boxes._with(filtered=flagged(boxes))
    (twin, iou), _ = nearest(replace(pairing, predictions=counted), _SAME_OBJECT, only_earlier=True)
    yield _Issues("duplicate", iou[rows := np.flatnonzero(twin >= 0)], rows, twin=twin[rows])

    left, top, right, bottom = boxes.boxes.T
    yield _Issues("degenerate", 1.0, np.flatnonzero((right <= left) | (bottom <= top)))

    is_normalized = boxes._metadata.normalized
    if is_normalized is None:
        is_normalized = boxes._statistics.pixel_like == 0 and boxes._statistics.extent < 2
    # Where an image's size is unknown, only its left and top edges are.
    size: Any = np.ones((1, 2)) if is_normalized else image_sizes(boxes, pairing.predictions)
    margin = _SHARE_OF_IMAGE if is_normalized else _PIXEL
    is_outside = (
        (left < -margin)
        | (top < -margin)
        | (right > size[:, 0] + margin)
        | (bottom > size[:, 1] + margin)
    )
    own = boxes.boxes[rows := np.flatnonzero(is_outside)].reshape(-1, 2, 2).astype(np.float64)
    inside = np.fmin(own.clip(0), np.broadcast_to(size, (len(boxes), 2))[rows, None])
    areas = [np.diff(each, axis=1).prod(axis=(1, 2)) for each in (inside, own)]
    yield _Issues("outside_image", 1 - areas[0] / np.where(areas[1] > 0, areas[1], 1), rows)


def _by_predictions(pairing: Pairing, settings: Settings) -> Iterator[_Issues]:
    result = Counts(**vars(settings)).score(pairing)
    matches, mistaken_for = matches_of(result), find_causes(result, POOR_IOU).mistaken_for
    score, rows = pairing.scores("").astype(np.float64), np.flatnonzero(mistaken_for >= 0)
    yield _Issues("wrong_class", score[rows], mistaken_for[rows], rows)
    (same, _), (_, other_iou) = nearest(matches.pairing, min(POOR_IOU, settings.min_iou))
    rows = np.flatnonzero(matches.false_positive & (same < 0) & (other_iou < settings.min_iou))
    yield _Issues("missing", score[rows], prediction=rows)
