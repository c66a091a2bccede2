"""The tables of counts, for one-shot results and for streams alike.

They all follow from "cells": the counts of each class in each unit.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import MOST_ROWS, Array, Indices, Integers, sum_by
from boxeval.data.ids import Ids
from boxeval.data.schema import KEY_COLUMNS
from boxeval.metrics.ap import MatchFlags, resampled_ap
from boxeval.metrics.counts import CountColumns, ratio
from boxeval.metrics.curves import ExactCurves
from boxeval.metrics.matches import Matches
from boxeval.metrics.partial import Partial, Rows
from boxeval.metrics.resampling import Draws, Figure, Tallies, ratio_or_nan
from boxeval.metrics.results import Columns, key_columns
from boxeval.pairing.pairs import BySide, Pairing, Unit

_LOW_BITS = 32


def count_cells(matches: Matches, unit: Unit, *, with_ious: bool = False) -> Partial:
    """Also sums each unit's IoUs. Without `with_ious`, the first unit gets them all."""
    pairing = matches.pairing
    units, unit_of_row = pairing.units(unit)
    count = max((len(ids.codes) for ids in units.values()), default=1)
    if (classes := len(pairing.classes.codes)) <= 1:
        unit_of: Array = np.arange(count if any(pairing.each(len)) else 0)
        counts = matches.count_by(unit_of_row, len(unit_of))
        class_of = np.zeros(len(unit_of), np.int32)
    else:
        cells, cell_of = _cells_of(pairing, unit_of_row, count, classes)
        counts = matches.count_by(cell_of, len(cells))
        used = np.flatnonzero((counts.tp | counts.fp | counts.fn) != 0)
        cells, counts = cells[used], CountColumns(*(column[used] for column in counts))
        unit_of = cells // classes  # `divmod` is several times slower.
        class_of = (cells - unit_of * classes).astype(np.int32)
    table = Rows.of(counts._asdict() | {"class": class_of}, unit_of, count)
    if with_ious:
        sums = _core.batches.iou_sums(matches.iou, unit_of_row.predictions, count)
    else:
        sums = np.zeros((count, 2), np.uint64)
        sums[:1] = divmod(matches.iou_sum, 1 << _LOW_BITS)
    return Partial.of(pairing, units, cells=table, ious=_iou_rows(*sums.view(np.int64).T))


def _iou_rows(high: Array, low: Array) -> Rows:
    """One row per unit."""
    return Rows({"high": high, "low": low}, np.ones(len(high), np.int8))


def _cells_of(
    pairing: Pairing, unit_of: BySide[Indices], units: int, classes: int
) -> tuple[Integers, BySide[Indices]]:
    """Returns cells as `unit * classes + class`, and each row's index among them."""
    if units == 1:
        return np.arange(classes), pairing.class_of
    sides = zip(unit_of, pairing.class_of, strict=True)
    if units * classes <= min(2 * sum(pairing.each(len)), MOST_ROWS):  # Few enough to list all.
        return np.arange(units * classes), BySide(*(u * classes + k for u, k in sides))
    keys = [u * np.int64(classes) + k for u, k in sides]
    cells = _core.unique(np.concatenate(keys), pairing.threads)
    return cells, BySide(*(_core.positions(key, cells, pairing.threads) for key in keys))


def summed_cells(partial: Partial) -> Partial:
    """Adds up the cells that have the same unit and class."""
    rows, classes = partial.tables["cells"], max(len(partial.classes.codes), 1)
    cell_of, cells = Ids(rows.unit_of() * np.int64(classes) + rows.columns["class"]).factorize()
    unit_of, class_of = np.divmod(cells.codes, classes)
    columns = {name: sum_by(cell_of, len(unit_of), column) for name, column in rows.columns.items()}
    cell_rows = Rows.of(columns | {"class": class_of.astype(np.int32)}, unit_of, len(rows.sizes))
    ious = partial.tables["ious"]
    sums = (sum_by(ious.unit_of(), len(ious.sizes), half) for half in ious.columns.values())
    return partial._replace(tables={"cells": cell_rows, "ious": _iou_rows(*sums)})


def totals(partial: Partial) -> tuple[int, int, int, int]:
    """TP, FP, FN and the sum of IoUs."""
    columns = partial.tables["cells"].columns | partial.tables["ious"].columns
    tp, fp, fn, high, low = (int(columns[name].sum()) for name in ("tp", "fp", "fn", "high", "low"))
    return tp, fp, fn, (high << _LOW_BITS) + low


def counts_by(partial: Partial, column: str) -> Columns:
    """The table by "label", by "sequence" or by "frame"."""
    rows, keys = partial.tables["cells"], partial.units
    if column == "label":
        keys, group = {column: partial.classes}, rows.columns["class"]
    elif column == "frame":
        keys, group = (
            keys | {column: keys.get(column) or Ids.absent(len(rows.sizes))},
            rows.unit_of(),
        )
    else:
        sequence_of, sequences = keys.get(column, Ids.absent(max(len(rows.sizes), 1))).factorize()
        keys, group = {column: sequences}, sequence_of[rows.unit_of()]
    return key_columns(keys) | counts_in(partial, group, len(keys[column].codes))


def counts_in(partial: Partial, group_of_cell: Array, groups: int) -> Columns:
    counts = CountColumns(*map(partial.tables["cells"].columns.__getitem__, CountColumns._fields))
    return counts.summed(group_of_cell, groups).figures()


def resampled(
    partial: Partial, curves: ExactCurves | None, tallies: Tallies, draws: Draws
) -> dict[str, Figure]:
    (annotations, drawn), (tp, tps), (fp, fps) = map(draws.sums, tallies)
    figures = {
        "precision": Figure(ratio(tp, tp + fp), ratio_or_nan(tps, tps + fps), tp + fp),
        "recall": Figure(ratio(tp, annotations), ratio_or_nan(tps, drawn), annotations),
        "f1": Figure(
            ratio(2 * tp, annotations + tp + fp),
            ratio_or_nan(2 * tps, drawn + tps + fps),
            annotations + fp,
        ),
    }
    if curves is not None and annotations.any():
        rows = curves.score, curves.class_of, None, [curves.steps], [curves.annotations[:, None]]
        flags = MatchFlags(*rows, threads=curves.threads)
        (ap,) = resampled_ap(flags, partial.tables["steps"], tallies.annotations, draws)
        figures["ap"] = Figure(
            curves.mean_ap if draws.classes is None else curves.ap, ap, annotations
        )
    return figures


def matched_pairs(matches: Matches) -> Rows:
    """One row per true positive, for a stream to keep. Its units are frames."""
    pairing, (rows, columns) = matches.pairing, _pairs(matches)
    columns["class"] = pairing.class_of.annotations[rows]
    return Rows.of(columns, pairing.frame_of.annotations[rows], pairing.frame_count)


def pair_columns(source: Matches | Partial) -> Columns:
    """The table of matches, by annotation row."""
    if isinstance(source, Matches):
        (rows, columns), annotations = _pairs(source), source.pairing.annotations
        keys = {name: ids.take(rows) for name in KEY_COLUMNS if (ids := annotations._ids(name))}
    else:
        table = source.tables["matches"]
        order = table.columns["annotation_row"].argsort(kind="stable")
        columns = {name: column[order] for name, column in table.columns.items() if name != "class"}
        keys = {name: ids.take(order) for name, ids in source.keys_of(table).items()}
    if len(columns["score"]) and np.isnan(columns["score"]).all():
        del columns["score"]
    return keys | columns


def _pairs(matches: Matches) -> tuple[Integers, dict[str, Any]]:
    """Also returns the annotations' rows in the pairing."""
    pairing, score = matches.pairing, matches.pairing.predictions.score
    a_rows = np.flatnonzero(matches.matched_prediction >= 0)
    p_rows = matches.matched_prediction[a_rows].astype(np.int64)
    scores = np.full(len(p_rows), np.nan) if score is None else score[p_rows]
    return a_rows, {
        "annotation_row": pairing.input_rows(0, a_rows),
        "prediction_row": pairing.input_rows(1, p_rows),
        "iou": matches.iou[p_rows],
        "score": scores.astype(np.float64, copy=False),
    }
