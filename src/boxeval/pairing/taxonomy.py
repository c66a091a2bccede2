"""Applies verified image labels and a tree of classes to a pairing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Integers
from boxeval.data.id_columns import id_column
from boxeval.data.ids import concatenate_ids
from boxeval.data.taxonomy import spelt_as
from boxeval.pairing.join import join
from boxeval.pairing.pairs import Pairing


@dataclass(frozen=True)
class Taxonomy:
    """Holds an `ImageLabels` and a `Hierarchy`. Either may be None."""

    image_labels: Any = None
    hierarchy: Any = None

    def class_keys(self, pairing: Pairing) -> list[str]:
        """The classes, as the files spell them."""
        known = {*(self.hierarchy.parents if self.hierarchy else ())}
        return spelt_as(
            pairing.classes, known.union(self.image_labels.classes if self.image_labels else ())
        )

    def verified_cells(self, pairing: Pairing) -> tuple[Array, Array]:
        """The frames and classes that the image labels speak of."""
        frame, code = self.image_labels.of(pairing.frame_keys["frame"])
        if pairing.classes.is_absent:
            return frame, np.zeros_like(frame)
        index = {name: k for k, name in enumerate(self.class_keys(pairing))}
        used = _core.unique(code, 0)

        def meant(name: str, is_present: bool) -> list[int]:
            # Where there is a dog there is an animal, and without an animal there is no dog.
            kin = self.hierarchy.relatives(name, upwards=is_present) if self.hierarchy else ()
            return [index[each] for each in (name, *kin) if each in index]

        lists = [meant(self.image_labels.classes[k // 2], k % 2) for k in used.tolist()]
        rows, at = _repeated(_core.positions(code, used, 0), lists)
        return frame[rows], np.array([k for each in lists for k in each], np.int64)[at]

    def with_ancestors(self, pairing: Pairing) -> Pairing:
        """Repeats each annotation for the ancestors of its class."""
        classes = pairing.classes
        if self.hierarchy is None or classes.is_absent:
            return pairing
        names, ids = self.class_keys(pairing), classes.tolist()
        id_of = dict(zip(names, ids, strict=True))
        # Annotations that list or number their classes have no others.
        is_open = classes.is_text and not classes.complete and names == ids
        lists = [
            [
                key,
                *(
                    id_of.get(elder, elder)
                    for elder in self.hierarchy.relatives(name, upwards=True)
                    if is_open or elder in id_of
                ),
            ]
            for key, name in zip(ids, names, strict=True)
        ]
        if not any(each[1:] for each in lists):
            return pairing
        every = [key for each in lists for key in each]
        table = concatenate_ids(
            "label", [classes.take(slice(0)), id_column("label", every, len(every))]
        )
        rows, at = _repeated(pairing.class_of.annotations, lists)
        a, p = join("label", table.take(at), pairing.predictions._columns["label"])
        sides = pairing.annotations[rows]._with(label=a), pairing.predictions._with(label=p)
        return replace(pairing, annotations=sides[0], predictions=sides[1], extra_classes=None)


def _repeated(list_of: Array, lists: Sequence[Sequence[Any]]) -> tuple[Integers, Integers]:
    """Each row once for each entry of its list, with that entry's index in all the lists."""
    lengths = np.array(list(map(len, lists)), np.int64)
    sizes = lengths[list_of]
    rows = np.repeat(np.arange(len(list_of)), sizes)
    return rows, np.arange(len(rows)) + (np.cumsum(lengths)[list_of] - np.cumsum(sizes))[rows]
