"""`evalImgs` and `ious`: results by cell. A cell is an image and a category."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.coco.matching import Matching
from boxeval.coco.tables import Record
from boxeval.data.arrays import Array, Flags, Floats, Integers


def make_entry(
    cell: tuple[Any, Any, Any, Any],
    thresholds: Floats,
    ious: Floats | None,
    annotations: tuple[list[Any], list[Any], list[bool], list[bool]],
    predictions: tuple[list[Any], list[Any], list[Any]],
) -> tuple[Record, list[int]]:
    """Returns an entry of `evalImgs`, and the order in which it lists the annotations.

    Args:
        cell: The image, category, area range and cap.
        annotations: Their ids, areas, ignore flags and crowd flags.
        predictions: Their ids, areas and scores, with the highest score first.
    """
    image, category, sizes, cap = cell
    ids, areas, scores = predictions
    order, matches, annotation_matches, annotation_ignored, ignored = _core.dropin.match_cell(
        ious, thresholds, sizes[0], sizes[1], *annotations, ids, areas
    )
    entry = {
        "image_id": image,
        "category_id": category,
        "aRng": sizes,
        "maxDet": cap,
        "dtIds": ids,
        "gtIds": [annotations[0][index] for index in order],
        "dtMatches": matches,
        "gtMatches": annotation_matches,
        "dtScores": scores,
        "gtIgnore": annotation_ignored,
        "dtIgnore": ignored,
    }
    return entry, order


class EvalImgsStore(NamedTuple):
    """The boxes of one `evaluate`, cell by cell. The core reads the first six fields by position.

    Attributes:
        flags, counted: Indexed by area range, and then by prediction or by annotation.
        cells: The cells that have a box, in rising order. Each is class × images + image.
    """

    thresholds: Floats
    prediction_starts: Integers
    annotation_starts: Integers
    score: Floats
    flags: Array
    counted: Flags
    cells: Integers
    images: Array
    classes: Array
    sizes: Floats
    cap: int
    prediction_boxes: Floats
    prediction_areas: Floats
    prediction_ids: Array
    annotation_boxes: Floats
    annotation_areas: Floats
    annotation_ids: Array
    crowd: Flags

    @classmethod
    def of(cls, matching: Matching) -> EvalImgsStore:
        grid, rank = matching.grid, matching.rank
        a_cell, p_cell = (
            side.label * len(grid.images) + side.image
            for side in (matching.annotations, matching.predictions)
        )
        cells = _core.unique(np.concatenate([a_cell, p_cell]), 0)
        a_rows = a_cell.argsort(kind="stable")
        p_rows = (_core.positions(p_cell, cells, 0) * np.int64(len(rank)) + rank).argsort()
        p_rows = p_rows[rank[p_rows] < grid.cap]
        bounds = np.append(cells, len(grid.classes) * len(grid.images))

        width, flags, counted = len(grid.thresholds), [], []
        for chosen, (bits, counts) in zip(matching.passes, matching.found, strict=True):
            shifts = np.arange(0, len(chosen[0]), width, dtype=np.uint64)[:, None]
            flags.append(bits.take(p_rows, axis=0) >> shifts[..., None] & np.uint64(2**width - 1))
            counted.append((counts[a_rows] >> shifts) & np.uint64(1) != 0)
        a, p = matching.annotations.table, matching.predictions.table
        assert p.score is not None
        return cls(
            grid.thresholds,
            p_cell[p_rows].searchsorted(bounds),
            a_cell[a_rows].searchsorted(bounds),
            p.score[p_rows],
            np.concatenate(flags),
            np.concatenate(counted),
            cells,
            grid.images,
            grid.classes,
            grid.sizes,
            grid.cap,
            p.boxes.take(p_rows, axis=0),
            p.areas()[p_rows],
            p.record_ids()[p_rows],
            a.boxes.take(a_rows, axis=0),
            a.areas()[a_rows],
            a.record_ids()[a_rows],
            np.zeros(len(a_rows), np.bool_) if a.crowd is None else a.crowd[a_rows],
        )

    def entries(self) -> list[Record | None]:
        """`evalImgs`: by class, area range and image, with None for a cell without boxes."""
        images, ranges = len(self.images), len(self.sizes)
        entries: list[Record | None] = [None] * (len(self.classes) * ranges * images)
        label, image = np.divmod(self.cells, images)
        slots = (label * ranges + np.arange(ranges)[:, None]) * images + image
        # The garbage collector stops tracking a plain tuple of arrays.
        _core.dropin.insert_entries(entries, slots, UnbuiltEntry, tuple(self))
        return entries

    def ious(self) -> dict[tuple[Any, Any], Any]:
        """A matrix for each cell with boxes on both sides, and [] for the others."""
        classes = list(self.classes)
        ious: dict[tuple[Any, Any], Any] = {
            (image, label): [] for image in self.images for label in classes
        }
        ious.update(self.matrices())
        return ious

    def matrices(self) -> dict[tuple[Any, Any], Floats]:
        both = (np.diff(self.prediction_starts) > 0) & (np.diff(self.annotation_starts) > 0)
        cells = np.flatnonzero(both).tolist()
        return {self._key(cell): self._matrix(*self._rows(cell)) for cell in cells}

    def entry(self, index: int) -> Record:
        sizes, cell = divmod(index, len(self.cells))
        a, p = self._rows(cell)
        crowd = self.crowd[a].tolist()
        annotations = self.annotation_ids[a].tolist(), self.annotation_areas[a].tolist()
        predictions = self.prediction_ids[p].tolist(), self.prediction_areas[p].tolist()
        return make_entry(
            (*self._key(cell), self.sizes[sizes].tolist(), self.cap),
            self.thresholds,
            self._matrix(a, p) if crowd else None,
            (*annotations, crowd, crowd),
            (*predictions, self.score[p].tolist()),
        )[0]

    def _key(self, cell: int) -> tuple[Any, Any]:
        label, image = divmod(self.cells.item(cell), len(self.images))
        return self.images[image], self.classes[label]

    def _rows(self, cell: int) -> tuple[slice, slice]:
        a, p = self.annotation_starts.item, self.prediction_starts.item
        return slice(a(cell), a(cell + 1)), slice(p(cell), p(cell + 1))

    def _matrix(self, a: slice, p: slice) -> Floats:
        boxes = self.prediction_boxes[p], self.annotation_boxes[a]
        return _core.dropin.cell_ious(*boxes, self.crowd[a])


class Entry(dict[str, Any]):
    """An entry that has been built: a dict like any other."""

    __slots__ = ()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return dict, (dict(self),)


class UnbuiltEntry(dict[str, Any]):
    """Holds a store and an index into it, and turns into an `Entry` on any use as a dict.

    Distributed evaluators pickle half a million entries and assign them back without reading one.
    Building their arrays, and above all pickling those, would take many times longer than the
    evaluation.
    """

    __slots__ = ()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _unbuilt, (*dict.values(self),)


def _unbuilt(store: tuple[Any, ...], index: int) -> UnbuiltEntry:
    return _core.dropin.unbuilt_entry(UnbuiltEntry, store, index)


def _built_first(name: str) -> Callable[..., Any]:
    def method(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        for entry in (self, *arguments):
            held = dict(dict.items(entry)) if type(entry) is UnbuiltEntry else {}
            if "store" in held and "index" in held:
                _core.dropin.track(entry)
                dict.update(entry, EvalImgsStore._make(held["store"]).entry(held["index"]))
                entry.__class__ = Entry
                for key in ("store", "index"):
                    entry.pop(key, None)
        return getattr(dict, name)(self, *arguments, **keywords)

    return method


for _name in (
    *("__contains__", "__delitem__", "__getitem__", "__setitem__", "__iter__", "__reversed__"),
    *("__eq__", "__ne__", "__or__", "__ror__", "__ior__", "__len__", "__repr__", "clear", "copy"),
    *("get", "items", "keys", "pop", "popitem", "setdefault", "update", "values"),
):
    setattr(UnbuiltEntry, _name, _built_first(_name))
