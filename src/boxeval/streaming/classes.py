"""The classes that a stream has met."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from boxeval.errors import InputError
from boxeval.ids import Id, Ids
from boxeval.mean_ap import Classes


def labels_of(classes: Classes) -> list[Id | None]:
    return [None] if classes.ids is None else list(classes.ids.decode(classes.values).tolist())


def numbered(what: str, keys: Collection[Id | None]) -> tuple[Ids | None, dict[Id | None, int]]:
    """The ids in rising order, and the place of each.

    A batch without the column has the id None. It joins the only other id, if there is one.
    """
    given = sorted(key for key in keys if key is not None)
    if None in keys and len(given) > 1:
        raise InputError(f"some batches have no {what} column, and the others have several {what}s")
    places: dict[Id | None, int] = {None: 0} | {key: place for place, key in enumerate(given)}
    if not given:
        return None, places
    if isinstance(given[0], str):
        return Ids(np.arange(len(given)), list(map(str, given))), places
    return Ids(np.array(given, np.int64)), places


@dataclass(frozen=True)
class ClassBook:
    """Each label with its name, and its frequency under LVIS, where those are known."""

    names: dict[Id | None, str | None] = field(default_factory=dict)
    frequency: dict[Id | None, str] = field(default_factory=dict)

    @classmethod
    def of(cls, classes: Classes) -> ClassBook:
        labels = labels_of(classes)
        names = [None] if classes.ids is None else classes.ids.names_of(classes.values)
        groups = zip(labels, map(classes.frequency.get, classes.values.tolist()), strict=False)
        return cls(
            dict(zip(labels, names, strict=True)),
            {label: group for label, group in groups if group},
        )

    def __add__(self, other: ClassBook) -> ClassBook:
        named = {label: name for label, name in self.names.items() if name is not None}
        return ClassBook(self.names | other.names | named, self.frequency | other.frequency)

    def classes(self) -> tuple[Classes, dict[Id | None, int]]:
        """With each label's place among them."""
        ids, places = numbered("label", self.names)
        if ids is None:
            return Classes(np.zeros(1, np.int64), None), places
        values = ids.values
        named = {
            values[places[label]]: name for label, name in self.names.items() if name is not None
        }
        if named:
            ids = Ids(values, ids.texts, np.array(list(named), np.int64), list(named.values()))
        return Classes(
            values,
            ids,
            {int(values[places[label]]): group for label, group in self.frequency.items()},
        ), places
