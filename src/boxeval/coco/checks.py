"""Finds input that would make the figures meaningless or surprising."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.coco.matching import Matching
from boxeval.coco.results import image_ids
from boxeval.coco.sources import untouched
from boxeval.coco.tables import Table
from boxeval.data.arrays import BoxStatistics
from boxeval.errors import InputError
from boxeval.metrics.protocols.coco import USUAL_CAP, cap_warning
from boxeval.pairing.listings import likely_offset
from boxeval.pairing.statistics import SideStatistics


def find_problems(
    matching: Matching, coco_gt: Any, coco_dt: Any, listed: Collection[Any], *, check_units: bool
) -> Iterator[tuple[str, str]]:
    """Raises for errors, and yields the kind and text of each warning.

    Args:
        listed: The annotations' category ids.
    """
    grid, a, p = matching.grid, matching.annotations, matching.predictions
    statistics = {}
    for name, coco, chosen in (("cocoGt", coco_gt, a), ("cocoDt", coco_dt, p)):
        table = chosen.table
        if not len(table.boxes):
            source = untouched(coco)
            images = source.table.image.categories if source else getattr(coco, "imgToAnns", ())
            _require_same_type("image", name, images or (), "params.imgIds", grid.images)
            _require_same_type("category", name, chosen.met, "params.catIds", grid.categories)
        found = BoxStatistics.of(table.boxes, "xywh")
        _require_numbers(name, table, boxes_too=not found.valid)
        if not found.valid:
            negative = (table.boxes[:, 2:] < 0).any(axis=1)
            text = (
                f"{table.describe(name, int(negative.argmax()))}: got a negative width or height, "
                f"{negative.sum()} such boxes in all; as in pycocotools, they overlap nothing"
            )
            yield f"negative in {name}", text
        statistics[name] = SideStatistics.of(table.boxes, found)

    if a.table.ignore is not None and a.table.ignore.any():
        unused = a.table.ignore if a.table.crowd is None else a.table.ignore & ~a.table.crowd
        if unused.any():
            text = (
                f"{a.table.describe('cocoGt', int(unused.argmax()))}: as in pycocotools, the "
                "`ignore` flag has no effect; set iscrowd, or use boxeval.mean_average_precision"
            )
            yield "ignore", text
    if strays := set(p.met).difference(listed, grid.categories.tolist()):
        yield "categories", _about_strays(strays, p.met, listed)
    cut = int(np.count_nonzero(matching.rank >= grid.cap)) if grid.cap == USUAL_CAP else 0
    if cut:
        yield "cap", cap_warning(cut, "params.maxDets raises it")

    for name, other in (("cocoGt", "cocoDt"), ("cocoDt", "cocoGt")) if check_units else ():
        if statistics[name].is_normalized_against(statistics[other]):
            text = (
                f"the boxes of {name} look normalised (no coordinate is above "
                f"{statistics[name].extent:g}) and those of {other} are in pixels; scale them. "
                "If they are right as they are, set COCOeval.check_units = False."
            )
            # A few images or one class are not enough evidence, so a subset only gets a warning.
            has_all_images = set(grid.images.tolist()).issuperset(image_ids(coco_gt))
            if has_all_images and set(grid.categories.tolist()).issuperset(listed):
                raise InputError(text)
            yield "units", text


def _require_numbers(name: str, table: Table, *, boxes_too: bool) -> None:
    def refuse(key: str, values: Any, faulty: Any, expected: str) -> None:
        if faulty.any():
            row = int(faulty.argmax())
            raise InputError(
                f"{table.describe(name, row)}: got {key} {values[row].tolist()}, "
                f"expected {expected}"
            )

    if boxes_too:
        is_number = np.abs(table.boxes) <= _core.LARGEST_COORDINATE / 2
        refuse("bbox", table.boxes, ~is_number.all(axis=1), "finite numbers")
    for key, values in (("score", table.score), ("area", table.area)):
        if values is not None and not _core.all_finite(values):
            refuse(key, values, np.isnan(values), "a number")


def _require_same_type(what: str, name: str, ids: Iterable[Any], other: str, wanted: Any) -> None:
    first = next(iter(ids), None)
    if first is not None and len(wanted) and isinstance(first, str) != isinstance(wanted[0], str):
        raise InputError(
            f"{name} has {what} ids such as {first!r} and {other} has such as "
            f"{wanted[:1].tolist()[0]!r}; expected integers in both or strings in both"
        )


def _about_strays(strays: set[Any], predicted: list[Any], listed: Collection[Any]) -> str:
    shown = ", ".join(sorted(map(str, strays))[:4]) + (" and more" if len(strays) > 4 else "")
    text = (
        f"cocoDt has class {shown}, which the categories of cocoGt do not list; "
        "as in pycocotools, those predictions are left out"
    )
    if offset := likely_offset(predicted, listed):
        return f"{text}. Its classes are probably off by one: add an offset of {offset:+d}"
    return text
