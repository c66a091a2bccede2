"""Detectors and settings side by side."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np

from boxeval.analysis.alignment import align, require_same_annotations
from boxeval.analysis.results import Listing, matches_of
from boxeval.analysis.uncertainty import Intervals, paired_difference
from boxeval.errors import (
    InputError,
    as_list,
    is_several,
    require,
    require_choice,
    require_count,
)
from boxeval.formats import read_pair
from boxeval.formats._io.options import Location, take_reading
from boxeval.metrics.base import Metric
from boxeval.metrics.choice import metric_for
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.mean_ap import MeanAp
from boxeval.metrics.results import Result, Table, key_columns
from boxeval.metrics.scored import Scored
from boxeval.pairing.inputs import BoxesLike


def compare(
    annotations: BoxesLike, predictions: Mapping[str, BoxesLike] | BoxesLike, **settings: Any
) -> Table:
    """Scores each set of predictions under each combination of settings.

    Args:
        annotations: As for `evaluate`.
        predictions: One set, or a dict of sets by name.
        **settings: The metric's keywords. It is the counts of `evaluate`, unless `protocol`,
            `tracks=True` or `metric` chooses another, as for `evaluate_files`. `latency` may be a
            dict with one for each set. These take one value or several:

            - `rules`, `min_ious`: The matching rules and thresholds to try.
            - `min_scores`: Score thresholds to try.
            - `margins`: Margins to try instead of the region's own.
            - `latencies`: Latencies to try with every set, which `viz.plot_latency` draws.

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
    named = [(name, (annotations, own)) for name, own in sets.items()]
    return _compare(named, _grids(list(sets), **settings))[0]


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """What `compare_files` returns. Without two rows to compare, all but `table` are None.

    Attributes:
        table: What `compare` returns, with a column `row` that counts from 1.
        between: The numbers of the two rows.
        difference: Their `paired_difference`, the second minus the first.
        disagreements: For the counts, the frames in which they differ.

    Example:
        >>> found = compare_files("examples/clip/gt", ["examples/clip/pred"])
        >>> found.table["row"].to_pylist(), found.difference
        ([1], None)
    """

    table: Table
    between: tuple[int, ...] | None = None
    difference: Intervals | None = None
    disagreements: Listing | None = None
    _first: Scored | None = None

    def is_worse(self, figure: str | None = None) -> bool:
        """Whether the second row is worse than the first, beyond what the interval allows.

        Args:
            figure: A name in `difference`. The default is `f1`, `map`, `hota`, `corloc` or
                `log_average`.

        Returns:
            True if the whole interval lies below zero, or for a miss rate above it.

        Example:
            >>> paths = "examples/clip/gt", ["examples/clip/pred"]
            >>> compare_files(*paths, min_scores=0.9).is_worse("recall")
            True
        """
        if self.difference is None or self._first is None:
            raise InputError(
                f"between: got none, expected two of the {len(self.table)} rows to test"
            )
        figures, name = self.difference._figures(), figure or self._first._main
        require_choice("figure", name := name.lower(), figures)
        estimate, low, high = figures[name]
        require(not np.isnan(estimate), name, estimate, "a figure; are there no annotations?")
        return low > 0 if self._first._lower_is_better else high < 0

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        content = {"rows": public.pop("table").to_pylist()}
        if self.difference is None:
            return content
        del public["disagreements"]
        if (frames := self.disagreements) is None:
            return content | public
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
        **settings: The keywords of `read_pair` and of `compare`. `latency` may be a list with
            one for each path.

    Returns:
        The table of `compare`, and for the two rows their difference and `disagreements`.

    Example:
        >>> found = compare_files("examples/clip/gt", ["examples/clip/pred"], min_scores=0.4)
        >>> found.between, found.difference.precision.estimate > 0
        ((1, 2), True)
    """
    reading, paths = take_reading(settings), list(map(Path, as_list(prediction_paths)))
    require(paths, "prediction_paths", prediction_paths, "one path or several")
    names = [path.name for path in paths]
    if len(set(names)) < len(names) or not all(names):
        names = list(map(str, paths))
    count = sum(map(len, grids := _grids(names, **settings)))
    between = tuple(between or ((1, 2) if count == 2 else ()))
    is_right = len(between) in (0, 2) and all(require_count("between", k) <= count for k in between)
    require(is_right, "between", between, f"two row numbers from 1 to {count}")
    sides = (read_pair(annotation_path, path, **reading) for path in paths)
    table, chosen = _compare(zip(names, sides, strict=True), grids, between)
    table = table.add_column(0, "row", [range(1, count + 1)])
    if not between:
        return Comparison(table)
    first, second = (chosen[number] for number in between)
    frames = disagreements(first, second) if isinstance(first, Evaluation) else None
    return Comparison(table, between, paired_difference(first, second, seed=seed), frames, first)


def _grids(
    names: list[Any], latency: Any = None, latencies: Any = None, **settings: Any
) -> list[list[Metric[Any]]]:
    """The metrics for each set of predictions."""
    require(latency is None or latencies is None, "latency", latency, "none beside `latencies`")
    if isinstance(latency, Mapping):
        if lacking := [name for name in names if name not in latency]:
            raise InputError(f"latency: got none for {lacking[0]!r}, expected one for each set")
        latency = [latency[name] for name in names]
    own = as_list(latency) if is_several(latency) else [latency] * len(names)
    require(len(own) == len(names), "latency", latency, f"one, or one for each of the {len(names)}")
    require(latencies is None or as_list(latencies), "latencies", latencies, "at least one")
    grid = _grid(**settings, latency=own[0] if latencies is None else 0.0)
    tried = [[each] if latencies is None else as_list(latencies) for each in own]
    return [[m.applying({"latency": time}) for time in times for m in grid] for times in tried]


def _grid(min_scores: Any = (), margins: Any = (), **settings: Any) -> list[Metric[Any]]:
    """Every combination, with each filter first off and then on. The last has all filters on."""
    choices = []
    for several, name in (("min_ious", "min_iou"), ("rules", "rule")):
        values = as_list(settings.pop(several)) if several in settings else None
        require(values != [], several, values, "at least one")
        choices.append([{name: value} for value in values] if values else [{}])
    margins = [margin for margin in as_list(margins) if margin is not None]
    scores = [min_scores] if isinstance(min_scores, Mapping) else as_list(min_scores)
    usual = metric_for(**settings)
    if (region := usual.settings.region) is None and margins:
        raise InputError("margins: got no region, which a margin needs")
    regions = [] if region is None else [region.with_margin(m) for m in margins] or [region]
    choices.append([{"region": area} for area in (None, *regions)])
    choices.append([{}, *({"min_score": score} for score in scores if score is not None)])
    if isinstance(usual, MeanAp):  # Its files are read only once.
        settings |= usual.protocol._options
    return [metric_for(**ChainMap(*changes, settings)) for changes in product(*choices)]


def _compare(
    sets: Iterable[tuple[str, Sequence[BoxesLike]]],
    grids: list[list[Metric[Any]]],
    keep: Sequence[int] = (),
) -> tuple[Table, dict[int, Any]]:
    """Also returns the results of the rows whose numbers are in `keep`."""
    import pyarrow as pa

    rows, kept = [], {}
    for (name, sides), grid in zip(sets, grids, strict=True):
        try:
            checked = grid[-1].checked(*sides)
            for _, metrics in groupby(grid, lambda metric: metric.settings.latency):
                pairing = None
                for metric in metrics:
                    pairing = pairing or metric.select(*checked)
                    result = metric.score(pairing)
                    rows.append(
                        {"name": str(name)} | _settings_of(metric, grid[-1]) | result._row()
                    )
                    if len(rows) in keep:
                        kept[len(rows)] = result
        except InputError as error:
            raise InputError(f"comparing {name!r}: {error}") from None
    return pa.Table.from_pylist(rows), kept


def _settings_of(metric: Metric[Any], last: Metric[Any]) -> dict[str, Any]:
    """The columns that tell a row from the others. `last` has every filter on."""
    used, filters = metric.settings, last.settings
    row: dict[str, Any] = {"rule": used.rule, "min_iou": used.min_iou}
    if isinstance(metric, MeanAp):
        row = {"protocol": metric.protocol.name} | ({} if metric.protocol.min_iou[1:] else row)
    if filters.region is not None:
        row |= {"region": bool(used.region), "margin": used.region and used.region.margin}
    if filters.min_score is not None:
        is_number = isinstance(filters.min_score, float) or used.min_score is None
        row["min_score"] = used.min_score if is_number else str(used.min_score)
    return row if filters.latency is None else row | {"latency": used.latency}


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
    require_same_annotations(first, second)
    both = align(one.pairing, other.pairing)
    sides = zip((one, other), both.frame_of, strict=True)
    before, after = (own.frame_counts.summed(index, both.frame_count) for own, index in sides)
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
