"""The protocols' steps before matching, box by box."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from boxeval.reference.geometry import Box


def first_of_each(annotations: Sequence[Box]) -> list[Box]:
    """Ultralytics: of one frame and class, the boxes that are neither flagged nor repeated."""
    kept: list[Box] = []
    for box in annotations:
        if not (box.ignore or box.crowd or any(box[:4] == other[:4] for other in kept)):
            kept.append(box)
    return kept


def is_ancestor(elder: str, name: str, parents: Mapping[str, Collection[str]]) -> bool:
    found, waiting = set[str](), [name]
    while waiting:
        new = set(parents.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return elder in found


def is_verified(
    name: str, labels: Collection[tuple[str, bool]], parents: Mapping[str, Collection[str]]
) -> bool:
    """Open Images: whether an image's labels, each present or absent, say anything of a class."""
    return any(
        label == name
        or (is_ancestor(name, label, parents) if is_present else is_ancestor(label, name, parents))
        for label, is_present in labels
    )
