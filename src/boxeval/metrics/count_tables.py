"""The tables of counts, for one-shot results and for streams alike.

They all follow from "cells": the counts and the sum of IoUs of each class in each unit.
"""

from __future__ import annotations

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Integers, sum_by
from boxeval.data.ids import ABSENT, Ids
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.matches import Matches
from boxeval.metrics.partial import Partial, Rows
from boxeval.metrics.results import Columns, key_columns
from boxeval.pairing.pairs import BySide, Unit

_LOW_BITS = 32


def count_cells(matches: Matches, unit: Unit, *, with_ious: bool = False) -> Partial:
    """Unless `with_ious` is set, the sum of all IoUs is put in the first cell."""
    pairing = matches.pairing
    units, cell_of = pairing.units(unit)
    count = max((len(ids.codes) for ids in units.values()), default=1)
    classes = len(pairing.classes.codes)
    cells: Integers = np.arange(count if any(pairing.each(len)) else 0)
    if classes > 1 and count == 1:
        cells, cell_of = np.arange(classes), pairing.class_of
    elif classes > 1:
        keys = [u * np.int64(classes) + k for u, k in zip(cell_of, pairing.class_of, strict=True)]
        cells = _core.unique(np.concatenate(keys), pairing.threads)
        cell_of = BySide(*(_core.positions(key, cells, pairing.threads) for key in keys))

    ious: Array = np.zeros((len(cells), 2), np.int64)
    ious[:1] = divmod(matches.iou_sum, 1 << _LOW_BITS)
    if with_ious:
        found = np.flatnonzero(matches.true_positive) if classes > 1 else slice(None)
        ious = _core.batches.iou_sums(matches.iou[found], cell_of.predictions[found], len(cells))
    unit_of, class_of = np.divmod(cells, classes) if classes > 1 else (cells, np.zeros_like(cells))
    columns = matches.count_by(cell_of, len(cells))._asdict()
    columns |= {"class": class_of.astype(np.int32), "iou_high": ious[:, 0], "iou_low": ious[:, 1]}
    return Partial.of(pairing, units, cells=Rows.of(columns, unit_of, count))


def summed_cells(partial: Partial) -> Partial:
    """Adds up the cells that have the same unit and class."""
    rows, classes = partial.tables["cells"], max(len(partial.classes.codes), 1)
    cell_of, cells = Ids(rows.unit_of() * np.int64(classes) + rows.columns["class"]).factorize()
    unit_of, class_of = np.divmod(cells.codes, classes)
    columns = {name: sum_by(cell_of, len(unit_of), column) for name, column in rows.columns.items()}
    cell_rows = Rows.of(columns | {"class": class_of.astype(np.int32)}, unit_of, len(rows.sizes))
    return partial._replace(tables={"cells": cell_rows})


def totals(partial: Partial) -> tuple[int, int, int, int]:
    """TP, FP, FN and the sum of IoUs."""
    columns = partial.tables["cells"].columns
    names = *CountColumns._fields, "iou_high", "iou_low"
    tp, fp, fn, high, low = (int(columns[name].sum()) for name in names)
    return tp, fp, fn, (high << _LOW_BITS) + low


def counts_by(partial: Partial, column: str) -> Columns:
    """The table by "label", by "sequence" or by "frame"."""
    rows, keys = partial.tables["cells"], partial.units
    if column == "label":
        keys, group = {column: partial.classes}, rows.columns["class"]
    elif column == "frame":
        keys, group = keys | {column: keys.get(column) or _absent(len(rows.sizes))}, rows.unit_of()
    else:
        sequence_of, sequences = keys.get(column, _absent(max(len(rows.sizes), 1))).factorize()
        keys, group = {column: sequences}, sequence_of[rows.unit_of()]
    counts = CountColumns(*(rows.columns[name] for name in CountColumns._fields))
    return key_columns(keys) | counts.summed(group, len(keys[column].codes)).figures()


def matched_pairs(matches: Matches) -> Rows:
    """One row per true positive. Its units are frames."""
    pairing, score = matches.pairing, matches.pairing.predictions.score
    a_rows = np.flatnonzero(matches.matched_prediction >= 0)
    p_rows: Array = matches.matched_prediction[a_rows].astype(np.int64)
    columns = {
        "class": pairing.class_of.annotations[a_rows],
        "annotation_row": a_rows,
        "prediction_row": p_rows,
        "iou": matches.iou[p_rows],
        "score": np.full(len(p_rows), np.nan if score is None else score[p_rows], np.float64),
    }
    return Rows.of(columns, pairing.frame_of.annotations[a_rows], pairing.frame_count)


def pair_columns(partial: Partial) -> Columns:
    """The table of matches, by annotation row."""
    rows = partial.tables["matches"]
    order = rows.columns["annotation_row"].argsort(kind="stable")
    columns = {name: column[order] for name, column in rows.columns.items()}
    unit_of = rows.unit_of()[order]
    keys = {name: ids.take(unit_of) for name, ids in partial.units.items()}
    keys["label"] = partial.classes.take(columns.pop("class"))
    if np.isnan(columns["score"]).all() and len(order):
        del columns["score"]
    return {name: ids for name, ids in keys.items() if not ids.is_absent} | columns


def _absent(rows: int) -> Ids:
    return Ids(np.zeros(rows, np.int64), ABSENT)
