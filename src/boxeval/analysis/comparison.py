"""Detectors and settings side by side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from boxeval.analysis.alignment import align
from boxeval.analysis.results import Listing, matches_of
from boxeval.analysis.uncertainty import Intervals, paired_difference
from boxeval.errors import InputError, as_list, require, require_count, require_known
from boxeval.formats import read_pair
from boxeval.formats._io.options import Location, take_reading
from boxeval.metrics.base import OPTIONS
from boxeval.metrics.detection import Counts, Evaluation
from boxeval.metrics.results import Result, Table, key_columns
from boxeval.metrics.settings import Settings
from boxeval.pairing.inputs import BoxesLike


def compare(
    annotations: BoxesLike, predictions: Mapping[str, BoxesLike] | BoxesLike, **settings: Any
) -> Table:
    """Counts each set of predictions under each combination of settings.

    Args:
        annotations: As for `evaluate`.
        predictions: One set, or a dict of sets by name.
        **settings: `region`, `class_agnostic`, `threads`, `backend` and `check`, as for `evaluate`.
            These take one value or several:

            - `rules`, `min_ious`: The matching rules and thresholds to try.
            - `min_scores`: Score thresholds to try.
            - `margins`: Margins to try instead of the region's own.

    Returns:
        An Arrow table with one row per combination. Each filter appears off and on. Where it is
        off, `min_score` or `margin` is null.

    Example:
        >>> from boxeval import Boxes
        >>> sides = Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 6]])
        >>> compare(*sides, min_ious=[0.5, 0.75])["tp"].to_pylist()
        [1, 0]
    """
    sets = predictions if isinstance(predictions, Mapping) else {"predictions": predictions}
    require(sets, "predictions", sets, "a set of predictions by name")
    return _compare([(name, (annotations, p)) for name, p in sets.items()], _grid(**settings))[0]


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """What `compare_files` returns. Without two rows to compare, all but `table` are None.

    Attributes:
        table: What `compare` returns, with a column `row` that counts from 1.
        between: The numbers of the two rows.
        difference: Their `paired_difference`, the second minus the first.
        disagreements: The frames in which they differ.

    Example:
        >>> found = compare_files("examples/clip/gt", ["examples/clip/pred"])
        >>> found.table["row"].to_pylist(), found.difference
        ([1], None)
    """

    table: Table
    between: tuple[int, ...] | None = None
    difference: Intervals | None = None
    disagreements: Listing | None = None

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        content = {"rows": public.pop("table").to_pylist()}
        if (frames := self.disagreements) is None:
            return content
        return content | public | {"frames_that_differ": len(frames), "disagreements": frames.rows}


def compare_files(
    annotation_path: Location,
    prediction_paths: Sequence[Location],
    *,
    between: Sequence[int] | None = None,
    seed: int = 0,
    **settings: Any,
) -> Comparison:
    """Reads and compares detectors and settings, and tests the difference between two of them.

    Args:
        annotation_path: A file or folder.
        prediction_paths: One or more files or folders.
        between: Two row numbers, from 1. If there are only two rows, they are the default.
        seed: As for `paired_difference`.
        **settings: The keywords of `read_pair` and of `compare`.

    Returns:
        The table of `compare`, and for the two rows their difference and `disagreements`.

    Example:
        >>> found = compare_files("examples/clip/gt", ["examples/clip/pred"], min_scores=0.4)
        >>> found.between, found.difference.precision.estimate > 0
        ((1, 2), True)
    """
    reading, paths = take_reading(settings), list(map(Path, as_list(prediction_paths)))
    require(paths, "prediction_paths", prediction_paths, "one path or several")
    count = len(grid := _grid(**settings)) * len(paths)
    between = tuple(between or ((1, 2) if count == 2 else ()))
    is_right = len(between) in (0, 2) and all(require_count("between", k) <= count for k in between)
    require(is_right, "between", between, f"two row numbers from 1 to {count}")
    names = [path.name for path in paths]
    if len(set(names)) < len(names) or not all(names):
        names = list(map(str, paths))
    sides = (read_pair(annotation_path, path, **reading) for path in paths)
    table, chosen = _compare(zip(names, sides, strict=True), grid, between)
    table = table.add_column(0, "row", [range(1, count + 1)])
    if not between:
        return Comparison(table)
    two = [chosen[number] for number in between]
    return Comparison(table, between, paired_difference(*two, seed=seed), disagreements(*two))


def _grid(min_scores: Any = (), margins: Any = (), **settings: Any) -> list[Counts]:
    """Every combination, with each filter first off and then on. The last has all filters on."""
    rules = as_list(settings.pop("rules", "hungarian"))
    ious = as_list(settings.pop("min_ious", 0.5))
    require(rules and ious, "rules and min_ious", [], "at least one of each")
    require_known(settings, {*Settings.__match_args__, *OPTIONS} - {"rule", "min_iou", "min_score"})
    margins = [margin for margin in as_list(margins) if margin is not None]
    scores = [score for score in as_list(min_scores) if score is not None]
    if (region := Counts(**settings).settings.region) is None and margins:
        raise InputError("margins: got no region, which a margin needs")
    regions = [] if region is None else [region.with_margin(m) for m in margins] or [region]
    return [
        Counts(**settings | {"min_iou": iou, "rule": rule, "region": area, "min_score": score})
        for iou, rule, area, score in product(ious, rules, [None, *regions], [None, *scores])
    ]


def _compare(
    sets: Iterable[tuple[str, Sequence[BoxesLike]]], grid: list[Counts], keep: Sequence[int] = ()
) -> tuple[Table, dict[int, Evaluation]]:
    """Also returns the results of the rows whose numbers are in `keep`."""
    import pyarrow as pa

    rows, kept, filters = [], {}, grid[-1].settings
    for name, sides in sets:
        try:
            pairing = grid[-1].checked_pairing(*sides)
            for result in (metric.score(pairing) for metric in grid):
                region = result.settings.region
                row = {"name": str(name), "rule": result.rule, "min_iou": result.min_iou}
                if filters.region is not None:
                    row |= {"region": bool(region), "margin": region and region.margin}
                if filters.min_score is not None:
                    row["min_score"] = result.settings.min_score
                rows.append(row | {"predictions": result.tp + result.fp} | result._figures())
                if len(rows) in keep:
                    kept[len(rows)] = result
        except InputError as error:
            raise InputError(f"comparing {name!r}: {error}") from None
    return pa.Table.from_pylist(rows), kept


def disagreements(first: Evaluation, second: Evaluation) -> Listing:
    """Lists the frames in which two results find different annotations or differ in FP count.

    Args:
        first, second: What `evaluate` returned for the same annotations.

    Returns:
        One row per frame, with the largest change first. `gained` counts the annotations that only
        `second` finds, and `lost` those that only `first` finds.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> sides = Boxes([[0, 0, 10, 10]], frame=7), Boxes([[0, 0, 10, 6]], frame=7)
        >>> (row,) = disagreements(evaluate(*sides), evaluate(*sides, min_iou=0.75)).rows
        >>> row["frame"], row["gained"], row["lost"]
        (7, 0, 1)
    """
    one, other = matches_of(first), matches_of(second)
    both, (before, after) = align(one, other)
    only_first = (one.matched_prediction >= 0) & (other.matched_prediction < 0)
    lost_in = both.frame_of.annotations[one.pairing.frame_of.annotations[only_first]]
    lost = np.bincount(lost_in, minlength=both.frame_count)
    gained = after.tp - before.tp + lost
    change = gained + lost + np.abs(after.fp - before.fp)
    frames = np.argsort(-change, kind="stable")[: np.count_nonzero(change)]

    columns = key_columns(both.frame_keys, frames)
    columns |= {"gained": gained[frames], "lost": lost[frames]}
    for name, counts in (("first", before), ("second", after)):
        columns |= {f"{kind}_{name}": column[frames] for kind, column in counts._asdict().items()}
    options = {"second_settings": second.settings.to_dict()}
    return Listing("Frames that differ", columns, first.settings, options)
