"""What Open Images says besides its boxes: verified labels of images, and a tree of classes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from boxeval.data.arrays import Integers
from boxeval.data.file_ids import image_stem, unpadded, without_suffix
from boxeval.data.ids import Ids


@dataclass(frozen=True)
class Hierarchy:
    """The parents of every class. A class may have several, and none is its own ancestor."""

    source: str = field(compare=False)
    parents: Mapping[str, Sequence[str]] = field(hash=False, repr=False)

    @cached_property
    def _children(self) -> Mapping[str, Sequence[str]]:
        children = defaultdict(list)
        for name, parents in self.parents.items():
            for parent in parents:
                children[parent].append(name)
        return children

    def relatives(self, name: str, *, upwards: bool) -> list[str]:
        """A class's ancestors, or else its descendants."""
        steps, found, waiting = self.parents if upwards else self._children, {name: None}, [name]
        while waiting:
            new = [other for other in steps.get(waiting.pop(), ()) if other not in found]
            found |= dict.fromkeys(new)
            waiting += new
        return list(found)[1:]

    def __str__(self) -> str:
        return self.source


@dataclass(frozen=True)
class ImageLabels:
    """The classes that were verified as present or absent in each image.

    Attributes:
        digest: Stands for the content, so that evaluators can tell if they have the same.
        images: Each image's number, by its `image_key`.
        starts: Image k has the labels [starts[k], starts[k + 1]).
        codes: For each label, twice its index in `classes`, plus one if the class is present.
    """

    digest: int
    source: str = field(compare=False)
    images: Mapping[str, int] = field(compare=False, repr=False)
    classes: Sequence[str] = field(compare=False, repr=False)
    starts: Integers = field(compare=False, repr=False)
    codes: Integers = field(compare=False, repr=False)

    def of(self, frames: Ids) -> tuple[Integers, Integers]:
        """The labels of these frames: each one's row in `frames`, and its code."""
        keys = spelt_as(frames, self.images, are_images=True)
        number = np.array([self.images.get(key, -1) for key in keys], np.int64)
        sizes = np.where(number < 0, 0, self.starts[number + 1] - self.starts[number])
        rows = np.repeat(np.arange(len(keys)), sizes)
        return rows, self.codes[
            np.arange(len(rows)) + (self.starts[number + 1] - np.cumsum(sizes))[rows]
        ]

    def __str__(self) -> str:
        return self.source


def image_key(name: str) -> str:
    return unpadded(without_suffix(name))


def spelt_as(ids: Ids, known: Container[str], *, are_images: bool = False) -> list[str]:
    """The ids in the first spelling that a file knows any of: their names, or they themselves."""
    texts = list(map(str, ids.tolist()))
    for words in [[name or "" for name in ids.detail("names")]] * (ids.names is not None) + [texts]:
        for spell in (without_suffix, image_stem) if are_images else (str,):
            spelt = [unpadded(spell(word)) for word in words] if are_images else words
            if any(word in known for word in spelt):
                return spelt
    return texts
