"""The Open Images challenge: an image is scored only on the classes that were verified in it."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import dataclass

import numpy as np

from boxeval import _core
from boxeval.data.taxonomy import Hierarchy, ImageLabels
from boxeval.errors import InputError
from boxeval.metrics.protocols.base import Preparation, Protocol
from boxeval.pairing.pairs import Pairing
from boxeval.pairing.taxonomy import Taxonomy


@dataclass(frozen=True)
class VerifiedOnly(Taxonomy, Preparation):
    """Repeats the annotations for their ancestors, and filters out what was not verified."""

    def __post_init__(self) -> None:
        if not isinstance(self.image_labels, ImageLabels | None):
            from boxeval.formats.image_labels import read_image_labels

            vars(self)["image_labels"] = read_image_labels(self.image_labels)
        if not isinstance(self.hierarchy, Hierarchy | None):
            from boxeval.formats.hierarchy import read_hierarchy

            vars(self)["hierarchy"] = read_hierarchy(self.hierarchy)

    def __call__(self, pairing: Pairing) -> Pairing:
        pairing = self.with_ancestors(pairing.with_columns({"ignore": None}, {}))
        classes = np.int64(len(pairing.classes.codes))
        known, predicted = (
            frame_of * classes + class_of
            for frame_of, class_of in zip(pairing.frame_of, pairing.class_of, strict=True)
        )
        if self.image_labels is not None:
            frame, class_of = self.verified_cells(pairing)
            known = np.concatenate([known, frame * classes + class_of])
        unknown = _core.positions(predicted, known, pairing.threads) < 0
        return pairing.with_columns({}, {"filtered": unknown})

    def by_reference(self, pairing: Pairing) -> Pairing:
        from boxeval.reference.preparations import is_verified

        pairing = self.with_ancestors(pairing.with_columns({"ignore": None}, {}))
        names, parents = self.class_keys(pairing), self.hierarchy.parents if self.hierarchy else {}
        said: list[set[tuple[str, bool]]] = [set() for _ in range(pairing.frame_count)]
        if labels := self.image_labels:
            for frame, code in zip(*labels.of(pairing.frame_keys["frame"]), strict=True):
                said[frame].add((labels.classes[code // 2], bool(code % 2)))
        annotated, predicted = (
            list(zip(*side, strict=True))
            for side in zip(pairing.frame_of, pairing.class_of, strict=True)
        )
        known = set(annotated) | {
            (frame, k)
            for frame, k in set(predicted)
            if (
                said[frame]
                if pairing.classes.is_absent
                else is_verified(names[k], said[frame], parents)
            )
        }
        return pairing.with_columns(
            {}, {"filtered": np.array([c not in known for c in predicted], bool)}
        )

    def facts(self, pairing: Pairing) -> Iterator[str]:
        if not (self.image_labels or self.hierarchy) or not len(pairing.annotations):
            return
        yield "is_annotated"
        names, has_classes = self.class_keys(pairing), not pairing.classes.is_absent
        if self.image_labels and len(self.verified_cells(pairing)[0]):
            yield "image_labels_meet"
        if self.hierarchy and not (has_classes and self.hierarchy.parents.keys().isdisjoint(names)):
            yield from ("hierarchy_meets", "labels_meet")
            whole = self.with_ancestors(pairing)
            if copies := len(whole.annotations) - len(pairing.annotations):
                repeats = _core.find_repeats(whole.frames, *whole.sides(), whole.threads)
                yield "has_ancestors" if repeats.sum() >= copies else "lacks_ancestors"

    def find_problems(self, facts: Set[str]) -> Iterator[InputError]:
        if "is_annotated" not in facts:
            return
        if self.image_labels and "image_labels_meet" not in facts:
            yield InputError(
                f"image_labels: {self.image_labels} has no label for any image and class of these "
                f"boxes; it starts with {next(iter(self.image_labels.images), None)!r}. Is it for "
                "another split, or are they named in another way?"
            )
        if self.hierarchy and "hierarchy_meets" not in facts:
            yield InputError(
                f"hierarchy: {self.hierarchy} has none of the boxes' classes; it has names such as "
                f"{next(iter(self.hierarchy.parents))!r}"
            )
        if "has_ancestors" in facts and "lacks_ancestors" not in facts:
            yield InputError(
                "hierarchy: the annotations are repeated for their ancestors already, so those "
                "would count twice; leave it out, or use the files that are not expanded"
            )


PROTOCOLS = [Protocol("openimages", "group_of", "all_points", preparation=VerifiedOnly())]
