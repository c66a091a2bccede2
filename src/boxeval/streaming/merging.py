"""Joins the partial results of several batches into one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import MOST_ROWS, Indices, Integers, group_of, sum_by
from boxeval.data.ids import Ids, concatenate_columns, concatenate_ids
from boxeval.errors import IdTypeError, InputError
from boxeval.metrics.partial import Partial, Rows
from boxeval.pairing.join import join
from boxeval.pairing.pairs import Keys, Timing

_ROW_NUMBERS = ("annotation_row", "prediction_row")


def merge_classes(first: Ids, second: Ids) -> Ids:
    """The classes of two batches together: by id while the ids agree, and else by name."""
    if first.is_absent or second.is_absent:
        return second if first.is_absent else first
    try:
        return concatenate_ids("label", join("label", first, second)).factorize()[1]
    except InputError:
        examples = f"{first.at(0)!r} and {second.at(0)!r}"
        raise IdTypeError(
            "label", f"label: the batches have both {examples}, which cannot be joined"
        ) from None


def concatenate(parts: Sequence[Partial], classes: Ids) -> Partial:
    """Joins parts whose rows are in unit order. `classes` is what theirs merge into."""
    before = np.cumsum([(0, 0), *(part.input_rows for part in parts)], axis=0)
    units, unit_of = _merged_units(parts)
    class_maps = [_class_map(part, classes) for part in parts]

    def joined(table: str, name: str) -> Any:
        columns = []
        for part, class_map, offsets in zip(parts, class_maps, before, strict=False):
            if (column := part.tables[table].columns.get(name)) is None:
                if part.tables[table].sizes.any():
                    raise InputError(f"only some batches have a {name}")
            elif name in _ROW_NUMBERS:
                columns.append(column + offsets[_ROW_NUMBERS.index(name)])
            else:
                columns.append(
                    class_map.take(column) if name == "class" and class_map is not None else column
                )
        return concatenate_columns(name, columns)

    is_sorted, count = (unit_of[1:] >= unit_of[:-1]).all(), int(unit_of.max(initial=-1)) + 1
    tables = {}
    for table in parts[0].tables:
        sizes = np.concatenate([part.tables[table].sizes for part in parts], dtype=np.int64)
        if sizes.sum() > MOST_ROWS:
            raise InputError(
                f"AP ranks at most {MOST_ROWS:,} boxes; raise min_score, or evaluate in parts"
            )
        order = None if is_sorted else _sorted(None, np.repeat(unit_of, sizes))[1]
        filled = [part for part in parts if part.tables[table].sizes.any()] or parts
        columns = {name: None for part in filled for name in part.tables[table].columns}
        sizes = sum_by(unit_of, count, sizes)
        tables[table] = Rows({name: joined(table, name) for name in columns}, sizes, order)
    return Partial(classes, units, tables, tuple(before[-1].tolist()), 0, _timing(parts))


def _timing(parts: Sequence[Partial]) -> Timing:
    own = [part.timing for part in parts if part.unit_count] or [Timing()]
    is_video, numbered, videos, is_cut = zip(*own, strict=True)
    stated = {k: v for each in {id(v): v for v in videos}.values() for k, v in each.items()}
    return Timing(any(is_video), all(numbered), stated, any(is_cut))


def _class_map(part: Partial, classes: Ids) -> Indices | None:
    """Each of the part's classes among all, and a last entry that keeps -1. None for no change."""
    if part.classes.is_absent:
        _require_only_one("label", classes, [part])
        return None
    every, own = join("label", classes, part.classes)
    index = _core.positions(own.codes, every.codes, 1)
    return None if (index == np.arange(len(index))).all() else np.append(index, np.int32(-1))


def _merged_units(parts: Sequence[Partial]) -> tuple[Keys, Integers]:
    """The distinct units in rising order, and the index among them of each part's units."""
    frames, offset = [], 0
    for part in parts:  # Frames without ids are numbered as they arrive.
        ids = part.units.get("frame")
        frames.append(Ids(ids.codes + np.int64(offset)) if ids and part.positions else ids)
        offset += part.positions
    sequences = [part.units.get("sequence") for part in parts]
    keys = {
        "sequence": _joined_keys("sequence", sequences, parts),
        "frame": _joined_keys("frame", frames, parts),
    }
    count = sum(part.unit_count for part in parts)
    sequence, frame = (
        np.zeros(count, np.int64) if ids is None else ids.codes for ids in keys.values()
    )
    found, order = _sorted(sequence, frame)
    units = {name: ids.with_codes(getattr(found, name)) for name, ids in keys.items() if ids}
    return units, group_of(np.diff(found.annotation_starts), order).astype(np.int64)


def _joined_keys(column: str, keys: list[Ids | None], parts: Sequence[Partial]) -> Ids | None:
    """A part that lacks the column takes the only id of the others."""
    own = {k: ids for k, ids in enumerate(keys) if ids and len(ids.codes) and not ids.is_absent}
    if 0 < len(own) < len(parts):
        only = concatenate_ids(column, list(own.values())).factorize()[1]
        _require_only_one(
            column, only, [p for k, p in enumerate(parts) if k not in own and p.unit_count]
        )
        own = {
            k: own.get(k) or only.take(np.zeros(part.unit_count, int))
            for k, part in enumerate(parts)
        }
    return concatenate_ids(column, list(own.values())) if own else None


def _require_only_one(column: str, ids: Ids, lacking: list[Partial]) -> None:
    if len(ids.codes) > 1 and any(any(part.input_rows) for part in lacking):
        raise InputError(
            f"some batches have no {column} column, and the others have several {column}s"
        )


def _sorted(sequence: Integers | None, frame: Integers) -> tuple[_core.Frames, Indices | None]:
    """The distinct keys, and the rows in a stable order of their keys if they are not in it."""
    found = _core.pair_frames(
        sequence, frame, len(frame), None if sequence is None else sequence[:0], frame[:0], 0, 0
    )
    return found, found.annotation_order if len(found.annotation_order) else None
