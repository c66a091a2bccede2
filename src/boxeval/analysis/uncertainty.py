"""Bootstrap intervals that allow for neighbouring frames being nearly copies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from boxeval import _core
from boxeval.analysis.alignment import align, require_same_annotations
from boxeval.analysis.bootstrap import Bootstrap, Resampling, Spread, no_narrower_than_binomial
from boxeval.analysis.results import measured
from boxeval.analysis.units import Unit, Units
from boxeval.data.arrays import Floats
from boxeval.data.ids import Ids
from boxeval.errors import InputError
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Columns, Result, Table, key_columns, to_records, to_table
from boxeval.metrics.scored import Scored
from boxeval.metrics.settings import Settings
from boxeval.pairing.join import join
from boxeval.support.threads import limited

# For each figure, 3 × rows: the estimates and both ends. With the units, and the rows' classes.
Found = tuple[dict[str, Floats], Units, Ids]


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    def __repr__(self) -> str:
        return f"{self.estimate:.4f} [{self.low:.4f}, {self.high:.4f}]"


@dataclass(frozen=True, repr=False)
class Intervals(Result):
    """Figures, or differences of figures, each with an `estimate` and its `low` and `high` ends.

    Attributes:
        figures: By name, and each is an attribute too. Counts have `precision`, `recall`, `f1` and
            `ap`, which is None without scores or annotations. mAP has `map`, and `ap50` and `ap75`
            if those are among several thresholds. Tracks have `hota`, `mota`, `idf1`, `deta` and
            `assa`. The others have `corloc` or `log_average`.
        level, resamples, seed: As given to `intervals`.
        unit, units: What was resampled, and how many of them there are.
        block: About how many frames a block has, if blocks were resampled.
        settings: The settings of the evaluation, or for a difference those of the first one.
        second_settings: For a difference, the settings of the second evaluation.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> boxes = Boxes([[0, 0, 9, 9]] * 20, frame=range(20))
        >>> found = intervals(evaluate(boxes, boxes))
        >>> found.method, [row["figure"] for row in found.rows]
        ('95% intervals from resampling 20 frames', ['precision', 'recall', 'f1'])
    """

    figures: dict[str, Interval | None]
    level: float
    unit: Unit
    units: int
    block: int | None
    resamples: int
    seed: int
    settings: Settings
    second_settings: Settings | None
    _again: Callable[[bool], Found] = field(compare=False)

    def __getattr__(self, name: str) -> Any:
        if name not in (figures := vars(self).get("figures", {})):
            raise AttributeError(
                f"these intervals have no {name!r}; they have {', '.join(figures)}"
            )
        return figures[name]

    @cached_property
    def per_class(self) -> Table:
        """One row for each class and figure, from the same resamples. It is made on first use."""
        return to_table(self._per_class())

    def _per_class(self) -> Columns:
        found, _, classes = self._again(True)
        values, index = (
            np.stack([*found.values()], axis=2).reshape(3, -1),
            np.arange(len(classes.codes)),
        )
        figure = {"figure": [*found] * len(index)}
        keys = key_columns({"label": classes}, index.repeat(len(found)))
        return keys | figure | dict(zip(Interval._fields, values, strict=True))

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One dict per figure, with its name, estimate and interval."""
        return [{"figure": name, **value._asdict()} for name, value in self._figures().items()]

    @property
    def method(self) -> str:
        """A phrase that says what was resampled."""
        size = "" if self.block is None else f" of about {self.block:,} frames"
        units = f"{self.units:,} {self.unit}{'s' * (self.units != 1)}"
        return f"{self.level * 100:g}% intervals from resampling {units}{size}"

    def _figures(self) -> dict[str, Interval]:
        return {name: value for name, value in self.figures.items() if value is not None}

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return {**public.pop("figures"), **public}

    def _flat(self) -> dict[str, Any]:
        return self._figures()

    def _class_rows(self) -> list[dict[str, Any]]:
        rows: dict[Any, dict[str, Any]] = {}
        for row in to_records(self._per_class()):
            own = rows.setdefault(row["label"], {"label": row["label"], "name": row.get("name")})
            own[row["figure"]] = {
                name: np.nan if row[name] is None else row[name] for name in Interval._fields
            }
        return [*rows.values()]

    def _shown(self) -> dict[str, Any]:
        return {self.method: self.rows, "settings": self.settings.to_dict()}

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value}" for name, value in self._figures().items())
        return f"Intervals({figures}; {self.method})"


def intervals(
    result: Scored,
    *,
    level: float = 0.95,
    unit: Unit = "auto",
    block: int | None = None,
    resamples: int = 1000,
    seed: int = 0,
) -> Intervals:
    """Estimates how far a result's figures could differ on more footage of this kind.

    Args:
        result: What `evaluate`, `mean_average_precision`, `evaluate_tracks`, `corloc` or
            `miss_rate` returned, or their evaluators.
        level: The confidence level.
        unit: What is resampled as a whole: a "sequence", a "block" of frames or a "frame". "auto"
            takes sequences if there are ten or more. Otherwise it takes long blocks, or single
            frames if the data shows no sign of being video. Tracks always go by sequence.
        block: Frames per block. The default is between a sixth and a fiftieth of all frames.
        resamples: The number of bootstrap resamples, from 100 to 50,000.
        seed: Seeds the resampling.

    Returns:
        Each figure with its interval.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> boxes = Boxes([[0, 0, 9, 9]] * 20, frame=range(20))
        >>> intervals(evaluate(boxes, boxes)).recall
        1.0000 [0.8389, 1.0000]
    """
    return _intervals(_alone, [result], Resampling(level, unit, block, resamples, seed))


def paired_difference(
    first: Scored,
    second: Scored,
    *,
    level: float = 0.95,
    unit: Unit = "auto",
    block: int | None = None,
    resamples: int = 1000,
    seed: int = 0,
) -> Intervals:
    """Estimates `second` minus `first`, with intervals.

    Both results use the same resamples, so footage that is hard for both does not widen the
    interval.

    Args:
        first, second: Two results of one metric for the same annotations, as for `intervals`.
        level, unit, block, resamples, seed: As for `intervals`.

    Returns:
        The difference in each figure, with its interval.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> boxes = Boxes([[0, 0, 9, 9]] * 20, frame=range(20))
        >>> found = paired_difference(evaluate(boxes, boxes[::2]), evaluate(boxes, boxes)).recall
        >>> found.estimate, found.low > 0
        (0.5, True)
    """
    return _intervals(_paired, [first, second], Resampling(level, unit, block, resamples, seed))


def _intervals(find: Callable[..., Found], results: list[Scored], options: Resampling) -> Intervals:
    again = partial(find, *results, options := options.checked())
    found, units, _ = again(False)
    figures: Any = {name: Interval(*values[:, 0].tolist()) for name, values in found.items()}
    if isinstance(results[0], Evaluation):
        figures.setdefault("ap", None)
    settings: Any = [*(result.settings for result in results), None][:2]
    method: Any = (
        options.level,
        units.kind,
        units.count,
        units.block,
        options.resamples,
        options.seed,
    )
    fields: Any = figures, *method, *settings, again
    return Intervals(*fields)


def _alone(result: Scored, options: Resampling, by_class: bool) -> Found:
    metric, tables = measured(result)
    with limited(metric.threads):
        bootstrap = Bootstrap.of(result, options, np.random.default_rng(options.seed))
        figures, units = bootstrap.figures(0, by_class)
    found = {}
    for name, figure in figures.items():
        spread = Spread.of(figure, units)
        ends = no_narrower_than_binomial(name, figure, spread.ends(options.level), options.level)
        found[name] = np.vstack([spread.estimate, ends])
    return found, bootstrap.units, tables.classes


def _paired(first: Scored, second: Scored, options: Resampling, by_class: bool) -> Found:
    (metric, one), (_, other) = measured(first), measured(second)
    if type(first) is not type(second):
        kinds = " and ".join(type(result).__name__ for result in (first, second))
        raise InputError(f"first and second: got {kinds}, expected results of one metric")
    with limited(metric.threads):
        both, rng = align(one, other), np.random.default_rng(options.seed)
        bootstrap = Bootstrap(
            both, [*zip((first, second), both.frame_of, strict=True)], options, rng
        )
        require_same_annotations(first, second, bootstrap.annotations)
        (before, units), (after, other_units) = (bootstrap.figures(k, by_class) for k in (0, 1))
    classes, rows = one.classes, [slice(None), slice(None)]
    if by_class and not (classes.is_absent and other.classes.is_absent):
        classes, rows = _common_classes(classes, other.classes)
    found = {}
    for name in (name for name in before if name in after):
        spreads = Spread.of(before[name], units), Spread.of(after[name], other_units)
        gap = spreads[1].take(rows[1]).minus(spreads[0].take(rows[0]))
        found[name] = np.vstack([gap.estimate, gap.ends(options.level)])
    return found, bootstrap.units, classes


def _common_classes(first: Ids, second: Ids) -> tuple[Ids, list[Any]]:
    """Also returns their rows in each."""
    if first.is_absent or second.is_absent:
        raise InputError("per_class: only one of the results has classes")
    ours, theirs = join("label", first, second)
    index = _core.positions(ours.codes, theirs.codes, 1)
    return first.take(rows := np.flatnonzero(index >= 0)), [rows, index[rows]]
