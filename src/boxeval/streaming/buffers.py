"""Joins chunks of boxes, each of which numbers its string ids in its own way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import BoxStatistics, Floats, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.errors import IdTypeError, InputError

_ID_COLUMNS = ("sequence_ids", "frame_ids", "label_ids")


def concatenate(chunks: Sequence[Boxes]) -> Boxes:
    """The rows of one source's chunks, in order, without their tracks."""
    parts = [chunk for chunk in chunks if len(chunk)] or chunks[:1]
    first = parts[0]
    if len(parts) == 1:
        return first

    def require_throughout(name: str) -> None:
        if any(getattr(part, name) is None for part in parts):
            raise InputError(
                f"{first.origin.path}: only some rows have a {name.removesuffix('_ids')}"
            )

    defaults: dict[str, Any] = {
        "crowd": lambda part: np.zeros(len(part), np.bool_),
        "ignore": lambda part: np.zeros(len(part), np.bool_),
        "area": Boxes.box_areas,
        **({"score": lambda part: np.full(len(part), -1.0)} if first.origin.score_is_flag else {}),
    }
    columns: dict[str, Any] = {"track_ids": None}
    for name in ("coordinates", "score", "area", "crowd", "ignore", *_ID_COLUMNS):
        given = [getattr(part, name) for part in parts]
        if all(column is None for column in given):
            continue
        if name not in defaults:
            require_throughout(name)
        if name in _ID_COLUMNS:
            columns[name], listed = _joined_ids(name.removesuffix("_ids"), given, first)
            if name == "frame_ids" and listed is not None:
                columns["origin"] = replace(first.origin, image_sizes=_joined_sizes(parts, listed))
        else:
            columns[name] = np.concatenate(
                [
                    defaults[name](part) if column is None else column
                    for part, column in zip(parts, given, strict=True)
                ]
            )
    survey = BoxStatistics(
        max(part.survey.extent for part in parts), sum(part.survey.pixel_like for part in parts)
    )
    return first.replaced(**columns, survey=survey)


def _joined_ids(what: str, parts: list[Ids], source: Boxes) -> tuple[Ids, Integers | None]:
    """With, if the lists had to be joined, the places of the new list in all the old ones."""
    first = parts[0]
    if len({part.texts is None for part in parts}) > 1:
        raise IdTypeError(what, f"{source.origin.path}: has both strings and integers as {what}")
    if first.texts is not None and any(part.texts != first.texts for part in parts):
        codes, texts = _core.factorize([text for part in parts for text in part.texts or ()])
        tables = np.split(codes, np.cumsum([len(part.texts or ()) for part in parts[:-1]]))
        parts = [
            replace(
                part,
                values=table[part.values],
                texts=texts,
                known=None if part.known is None else table[part.known],
            )
            for part, table in zip(parts, tables, strict=True)
        ]
        first = parts[0]
    joined = replace(first, values=np.concatenate([part.values for part in parts]))
    lists = [part.known for part in parts if part.known is not None]
    if not lists or all(part.known is first.known for part in parts):
        return joined, None
    known, places = np.unique(np.concatenate(lists), return_index=True)
    names = None
    if all(part.names is not None for part in parts):
        every = [name for part in parts for name in part.names or ()]
        names = [every[place] for place in places.tolist()]
    return replace(joined, known=known, names=names), places


def _joined_sizes(parts: Sequence[Boxes], places: Integers) -> Floats | None:
    if all(part.origin.image_sizes is None for part in parts):
        return None
    tables = [
        np.full((len(part.frame_ids.known), 2), np.nan)
        if part.origin.image_sizes is None
        else part.origin.image_sizes
        for part in parts
        if part.frame_ids is not None and part.frame_ids.known is not None
    ]
    return np.concatenate(tables)[places]
