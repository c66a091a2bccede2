"""The classes that a stream has met."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from boxeval.data.ids import Id, Ids
from boxeval.errors import IdTypeError, InputError
from boxeval.metrics.mean_ap import Classes

# A class's id and name. Batches may be joined by either, so both are kept.
Label: TypeAlias = tuple[Id | None, str | None]

NO_LABEL: Label = None, None


def labels_of(classes: Classes) -> list[Label]:
    if classes.ids is None:
        return [NO_LABEL]
    ids, names = classes.ids.decode(classes.values).tolist(), classes.ids.names_of(classes.values)
    return list(zip(ids, names, strict=True))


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
class LabelVocabulary:
    """Each label, with its frequency under LVIS or else None."""

    labels: dict[Label, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, classes: Classes) -> LabelVocabulary:
        groups = map(classes.frequency.get, classes.values.tolist())
        return cls(dict(zip(labels_of(classes), groups, strict=False)))

    def __add__(self, other: LabelVocabulary) -> LabelVocabulary:
        """Raises if the labels do not go together."""
        if other.labels.items() <= self.labels.items():
            return self
        book = LabelVocabulary(other.labels | self.labels)
        book.classes()
        return book

    def classes(self) -> tuple[Classes, dict[Label, int]]:
        """With each label's place among them."""
        key_of = self._keys()
        ids, place_of = numbered("label", set(key_of.values()))
        places = {label: place_of[key] for label, key in key_of.items()} | {NO_LABEL: 0}
        if ids is None:
            return Classes(np.zeros(1, np.int64), None), places
        values = ids.values.tolist()
        named = {
            values[places[label]]: label[1]
            for label, key in key_of.items()
            if label[1] is not None and key == label[0]
        }
        if named:
            ids = replace(ids, known=np.array(list(named), np.int64), names=list(named.values()))
        frequency = {values[places[label]]: group for label, group in self.labels.items() if group}
        return Classes(ids.values, ids, frequency), places

    def _keys(self) -> dict[Label, Id | None]:
        """Ids, while they have one type and one name each; otherwise names."""
        given = [label for label in self.labels if label != NO_LABEL]
        named = [key for key, name in given if name is not None]
        if len({type(key) for key, _ in given}) <= 1 and len(set(named)) == len(named):
            return {label: label[0] for label in self.labels}
        if nameless := [key for key, name in given if name is None and not isinstance(key, str)]:
            raise IdTypeError(
                "label",
                f"label: some batches have strings, and others integers such as {nameless[0]}",
            )
        return {label: label[0] if label[1] is None else label[1] for label in self.labels}
