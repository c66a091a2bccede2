"""Detectors and settings side by side."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval.analysis.alignment import align, counts_on
from boxeval.analysis.results import Listing, matches_of
from boxeval.errors import InputError, as_list
from boxeval.metrics.base import Task
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.matches import find_matches, frame_columns
from boxeval.metrics.settings import Backend, Rule, Settings, thread_count
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing

if TYPE_CHECKING:
    import pyarrow as pa

    from boxeval.regions import Region


def compare(
    annotations: BoxesLike,
    predictions: Mapping[str, BoxesLike] | BoxesLike,
    *,
    rules: Rule | Iterable[Rule] = "hungarian",
    min_ious: float | Iterable[float] = 0.5,
    min_scores: float | Iterable[float] = (),
    region: Region | None = None,
    margins: float | Iterable[float] = (),
    class_agnostic: bool = False,
    threads: int | None = None,
    backend: Backend = "native",
    check: bool = True,
) -> pa.Table:
    """A row of counts for each set of predictions under each combination of settings.

    Filters are shown before and after: the rows without one have null for `min_score` or `margin`.

    Args:
        predictions: One set, or a dict of them by name.
        min_scores: Score thresholds to try.
        region, margins: A region, and margins to try in place of its own.
        The rest are as for `evaluate`.
    """
    import pyarrow as pa

    base = Settings(class_agnostic=class_agnostic, backend=backend)
    grid = settings_grid(base, rules, min_ious, min_scores, region, margins)
    sets = predictions if isinstance(predictions, Mapping) else {"predictions": predictions}
    if not sets:
        raise InputError("predictions: got an empty dict, expected a set of predictions by name")
    task, rows = Task(grid[-1], None, thread_count(threads), check), []
    for name, boxes in sets.items():
        try:
            pairing = task.checked_pairing(annotations, boxes)
            rows += [row_of(str(name), result, grid) for result in evaluations(pairing, grid)]
        except InputError as error:
            raise InputError(f"comparing {name!r}: {error}") from None
    return pa.Table.from_pylist(rows)


def settings_grid(
    base: Settings, rules: Any, min_ious: Any, min_scores: Any, region: Region | None, margins: Any
) -> list[Settings]:
    """Every combination, each filter first off and then on. The last has all filters on."""
    replace(base, region=region)  # Checks it.
    margins = [margin for margin in as_list(margins) if margin is not None]
    if margins and region is None:
        raise InputError("margins: got no region, which a margin needs")
    regions = [] if region is None else [region.with_margin(m) for m in margins] or [region]
    scores = [score for score in as_list(min_scores) if score is not None]
    grid = [
        replace(base, rule=rule, min_iou=min_iou, region=region, min_score=min_score)
        for min_iou, rule, region, min_score in product(
            as_list(min_ious), as_list(rules), [None, *regions], [None, *scores]
        )
    ]
    if not grid:
        raise InputError("rules and min_ious: got an empty list, expected at least one of each")
    return grid


def evaluations(pairing: Pairing, grid: Iterable[Settings]) -> Iterator[Evaluation]:
    return (Evaluation.of(find_matches(pairing, settings), settings) for settings in grid)


def row_of(name: str, result: Evaluation, grid: Sequence[Settings]) -> dict[str, Any]:
    """A filter has a column if any of the grid's settings uses it."""
    settings = result.settings
    row: dict[str, Any] = {"name": name, "rule": settings.rule, "min_iou": settings.min_iou}
    if any(other.region is not None for other in grid):
        row["region"] = settings.region is not None
        row["margin"] = None if settings.region is None else settings.region.margin
    if any(other.min_score is not None for other in grid):
        row["min_score"] = settings.min_score
    return row | {"predictions": result.tp + result.fp} | result.figures()


def disagreements(first: Evaluation, second: Evaluation) -> Listing:
    """The frames in which two results find different annotations or differ in false positives.

    `gained` counts the annotations that only `second` finds, and `lost` those that only `first`
    does. The frames with the largest change come first.
    """
    one, other = matches_of(first), matches_of(second)
    both = align(one, other)
    before, after = counts_on(both, one, other)
    index = both.frame_index
    only_first = (one.matched_prediction >= 0) & (other.matched_prediction < 0)
    lost_in = index.of_annotation[one.pairing.frame_index.of_annotation[only_first]]
    lost = np.bincount(lost_in, minlength=len(index.frame))
    gained = after.tp - before.tp + lost
    change = gained + lost + np.abs(after.fp - before.fp)
    places = np.argsort(-change, kind="stable")[: np.count_nonzero(change)]

    columns = frame_columns(both, places) | {"gained": gained[places], "lost": lost[places]}
    for name, counts in (("first", before), ("second", after)):
        columns |= {f"{kind}_{name}": column[places] for kind, column in counts._asdict().items()}
    options = {"second_settings": second.settings.to_dict()}
    return Listing("Frames that differ", columns, first.settings, options)
