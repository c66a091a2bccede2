"""Joins the chunks of one source into one `Boxes`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from boxeval.data.arrays import BoxStatistics
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids, concatenate_columns
from boxeval.data.schema import UNREAD
from boxeval.errors import IdTypeError, InputError


def concatenate(chunks: Sequence[Boxes]) -> Boxes:
    """The rows of one source's chunks, in order, with every column that any chunk has."""
    parts = [chunk for chunk in chunks if len(chunk)] or chunks[:1]
    first, columns = parts[0], {}
    if len(parts) == 1:
        return first
    for name in {name: None for part in parts for name in part._columns}:
        if name.startswith(UNREAD):
            columns[name] = _concatenate_unread(name, [part._ids(name) for part in parts])
            continue
        values = [part._or_default(name) for part in parts]
        if name == "score" and first._metadata.score_is_flag:  # In MOT text, -1 means no score.
            values = [np.full(len(p), -1.0) if p.score is None else p.score for p in parts]
        if any(each is None for each in values):
            raise InputError(f"{first._metadata.path}: only some rows have a {name}")
        try:
            columns[name] = concatenate_columns(name, values)
        except IdTypeError as error:
            raise IdTypeError(name, f"{first._metadata.path}: {error}") from None
    extent = max(part._statistics.extent for part in parts)
    statistics = BoxStatistics(True, extent, sum(part._statistics.pixel_like for part in parts))
    return first._with(np.concatenate([part._coordinates for part in parts]), statistics, **columns)


def _concatenate_unread(name: str, parts: list[Ids | None]) -> Ids | None:
    """A column that changes its type, or that has gaps, is no key."""
    whole = [ids for ids in parts if ids]
    is_key = len(whole) == len(parts) and len({ids.is_text for ids in whole}) == 1
    return concatenate_columns(name, whole) if is_key else None
