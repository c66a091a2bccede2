"""Finds elements of XML files by their path. The parser is the standard library's Expat."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from boxeval import _core
from boxeval.data.arrays import Flags, Floats, Integers
from boxeval.data.tables import parsing
from boxeval.data.tables.arrow import view, wrap
from boxeval.errors import InputError, RowError
from boxeval.formats._io.small_files import Found, file_of, in_batches
from boxeval.formats._io.source import Source


class Documents:
    """What all of a source's files have at `paths`, which start below the element `root`.

    "a/b" is the text of each b in an a, "a/b@c" its attribute c, and "a/b@" just its place.
    """

    def __init__(self, source: Source, root: str, paths: Sequence[str], largest: int) -> None:
        full = [f"{root}@", *(f"{root}/{path}" for path in paths)]

        def read(folder: bytes, names: bytes) -> Any:
            return _core.adapters.read_xml(folder, names, largest, full)

        batches = list(in_batches(source, read, lambda raw, at: [Found.of(r, at) for r in raw]))
        self.source = source
        self._found = {}
        for path, parts in zip(["@", *paths], zip(*batches, strict=True), strict=True):
            places, texts = zip(*parts, strict=True)
            # Expat gives valid UTF-8 whatever the file's encoding.
            text = pa.concat_arrays(texts).view(pa.large_string())
            self._found[path] = Found(np.concatenate(places), text)
        self.roots = self.places("@")
        if len(self.roots) < len(source.files):
            other = np.setdiff1d(np.arange(len(source.files)), file_of(self.roots))[0]
            raise InputError(
                f"{source.file(other)}: expected {source.format.upper()} XML, "
                f"whose outermost element is <{root}>"
            )

    def places(self, path: str) -> Integers:
        return self._found[path].places

    def text(self, path: str) -> pa.Array:
        return self._found[path].text

    def file(self, place: int) -> str:
        return str(self.source.file(file_of(int(place))))

    def within(self, parents: Integers, path: str, among: Flags | None = None) -> pa.Array:
        """For each parent, the text at `path` inside it, or null. `among` picks what counts."""
        places, text = self._found[path]
        if among is not None:
            places, text = places[among], text.filter(wrap(among))
        one_each = len(places) == len(parents) and (places >= parents).all()
        if one_each and (places[:-1] < parents[1:]).all():
            return text
        if not len(places):
            return pa.nulls(len(parents), text.type)
        owners = parents_of(places, parents)
        if (twice := owners[1:] == owners[:-1]).any():
            raise RowError(path, int(owners[twice.argmax()]), f"has more than one {_tag(path)}")
        rows = np.full(len(parents), len(text))
        rows[owners] = np.arange(len(text))
        return pa.concat_arrays([text, pa.nulls(1, text.type)]).take(wrap(rows))

    def required(self, parents: Integers, path: str) -> pa.Array:
        text = parsing.without_empty(self.within(parents, path))
        if text.null_count:
            raise RowError(path, int(view(text.is_null()).argmax()), f"has no {_tag(path)}")
        return text

    def numbers(self, parents: Integers, path: str) -> Floats:
        return view(parsing.to_reals(_tag(path), self.required(parents, path)))

    def sizes(self, parents: Integers, width: str, height: str) -> Floats:
        """NaN where a size is absent or, as some tools write then, zero."""
        sides = [parsing.without_empty(self.within(parents, path)) for path in (width, height)]
        sizes = np.column_stack([view(parsing.to_reals("a size of", side)) for side in sides])
        usable = (sizes > 0) & (sizes < np.inf)
        sizes[~(usable[:, 0] & usable[:, 1])] = np.nan
        return sizes


def parents_of(places: Integers, parents: Integers) -> Integers:
    return np.searchsorted(parents, places, side="right") - 1


def _tag(path: str) -> str:
    return path.partition("@")[2] if "@" in path else f"<{path.rpartition('/')[2]}>"
