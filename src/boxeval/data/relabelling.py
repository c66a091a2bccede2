"""Renames and merges labels."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.id_columns import id_column
from boxeval.data.ids import Id, Ids
from boxeval.errors import InputError


def relabelled(labels: Ids, mapping: Mapping[Any, Id]) -> Ids:
    """Replaces the ids, or the names, that `mapping` has. Several labels may become one."""
    old = labels.with_codes(labels.unique())
    ids, names = old.tolist(), old.detail("names")
    to_text = any(isinstance(target, str) for target in mapping.values())
    new = [
        mapping.get(name, mapping.get(key, name if to_text and name is not None else key))
        for key, name in zip(ids, names, strict=True)
    ]
    if len({isinstance(key, str) for key in new}) > 1:
        left = next((key for key, after in zip(ids, new, strict=True) if key == after), None)
        remedy = "use one type" if left is None else f"map label {left!r} as well"
        raise InputError(f"relabel: the result mixes strings and integers; {remedy}")

    table = id_column("relabel", new, len(new))
    rows = table.take(_core.positions(labels.codes, old.codes, 0))
    if labels.listed is None:
        return rows
    listed = _core.positions(labels.listed, old.codes, 0).tolist()
    if to_text and labels.names is not None and len(set(new)) == len(new):
        return labels.with_details(names=[str(new[index]) for index in listed])
    # When classes merge, the one that keeps its id also keeps its name.
    listed.sort(key=lambda index: new[index] != ids[index])
    codes, first = np.unique(table.codes[listed], return_index=True)
    keeps_names = not to_text and labels.names is not None
    details = {"names": [names[listed[i]] for i in first]} if keeps_names else {}
    return Ids(rows.codes, rows.categories, codes, details, labels.complete)
