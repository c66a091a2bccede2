"""Open Images' tree of classes: JSON objects with a `LabelName` and a list of `Subcategory`."""

from __future__ import annotations

import graphlib
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from boxeval.data.taxonomy import Hierarchy
from boxeval.errors import InputError, require
from boxeval.formats._io.discovery import require_file, system_errors
from boxeval.formats._io.opening import read_bytes

_LARGEST = 1 << 24


@system_errors()
def read_hierarchy(given: Any) -> Hierarchy:
    """Takes a path, or the JSON's content. The root is no class, and `Part` is not a kind."""
    require(
        isinstance(given, str | PathLike | Mapping), "hierarchy", given, "a JSON file or a dict"
    )
    source, root = "the given dict", given
    if not isinstance(given, Mapping):
        source = str(given)
        try:
            root = json.loads(read_bytes(require_file(Path(given)), None, _LARGEST))
        except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
            raise InputError(f"hierarchy: {source} is not valid JSON: {error}") from None
    parents: dict[str, dict[str, None]] = {}
    waiting: list[tuple[Any, str | None]] = [(root, None)]
    seen: set[int] = set()  # A dict that was built in Python may contain itself.
    for node, parent in waiting:
        name, children = _parts(
            node, source, "the root" if node is root else f"a child of {parent or 'the root'!r}"
        )
        if node is not root or seen:
            parents.setdefault(name, {}).update({} if parent is None else {parent: None})
        if id(node) not in seen:
            waiting += [(child, name if seen else None) for child in children]
        seen.add(id(node))
    if not parents:
        raise InputError(f"hierarchy: {source} has no Subcategory below its root")
    top = str(root["LabelName"])
    # The root is above every class, so it too closes a cycle if it comes again.
    graph = {name: [*own] or [top] for name, own in parents.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        cycle = " > ".join(map(repr, error.args[1]))
        raise InputError(f"hierarchy: {source} has a cycle: {cycle:.300}") from None
    return Hierarchy(source, {name: tuple(own) for name, own in parents.items()})


def _parts(node: Any, source: str, place: str) -> tuple[str, list[Any]]:
    if not (isinstance(node, Mapping) and type(node.get("LabelName")) in (str, int)):
        got = f"the keys {list(node)!r}" if isinstance(node, Mapping) else type(node).__name__
        raise InputError(
            f"hierarchy: in {source}, {place} has {got:.100}, expected an object with a LabelName"
        )
    name, children = str(node["LabelName"]), node.get("Subcategory", [])
    misspelt = [
        key for key in node if str(key).lower().startswith("subcat") and key != "Subcategory"
    ]
    if misspelt or not isinstance(children, list | tuple):
        got = repr(misspelt[0]) if misspelt else type(children).__name__
        raise InputError(f"hierarchy: in {source}, {name!r} has {got}, expected a list Subcategory")
    return name, list(children)
