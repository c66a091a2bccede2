"""Draws the resamples for any metric, and turns resampled figures into intervals."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from boxeval.analysis.units import Unit, choose_units
from boxeval.data.arrays import Floats, Indices
from boxeval.errors import require, require_count, require_number
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.resampling import Draws, Figure, Tallies
from boxeval.metrics.scored import Scored
from boxeval.pairing.pairs import Framed

FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 50_000
# A resample is as uncertain as half of the data. A bias that shrinks with the root of the size
# grows by √2 - 1 of itself there, and that growth is all that the resamples show.
_BIAS_PER_SHIFT = 1 / (2**0.5 - 1)


class Resampling(NamedTuple):
    """The keywords of `intervals`."""

    level: float = 0.95
    unit: Unit = "auto"
    block: int | None = None
    resamples: int = 1000
    seed: int = 0

    def checked(self) -> Resampling:
        level, resamples = require_number("level", self.level), self.resamples
        require(0 < level < 1, "level", self.level, "a share such as 0.95")
        is_in_range = FEWEST_RESAMPLES <= require_count("resamples", resamples) <= MOST_RESAMPLES
        require(is_in_range, "resamples", resamples, f"{FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}")
        seed = require_count("seed", self.seed, 0)
        return self._replace(level=level, resamples=int(resamples), seed=seed)


class Spread(NamedTuple):
    """A figure with the errors that it may have. Each array has one row, or one per class.

    Attributes:
        errors: Rows × resamples. NaN where a resample has no figure.
        units: How many independent units it rests on.
    """

    estimate: Floats
    errors: Floats
    units: Floats
    bounds: tuple[float, float]
    is_biased: bool

    @classmethod
    def of(cls, figure: Figure, units: Floats) -> Spread:
        estimate, bounds = np.atleast_1d(figure.estimate), (figure.lowest, 1.0)
        return cls(estimate, figure.resampled, units, bounds, figure.is_biased)

    def take(self, rows: Any) -> Spread:
        return Spread(self.estimate[rows], self.errors[rows], self.units[rows], *self[3:])

    def minus(self, other: Spread) -> Spread:
        width = self.bounds[1] - self.bounds[0]
        units = np.minimum(self.units, other.units)
        gaps = self.estimate - other.estimate, self.errors - other.errors
        return Spread(*gaps, units, (-width, width), self.is_biased or other.is_biased)

    def ends(self, level: float) -> Floats:
        """Measures the resamples' spread around their median, and applies it to the estimate."""
        from scipy.special import stdtrit

        # With few units the percentiles are too close together, so they are widened by the ratio
        # of Student's t to the normal distribution.
        upper, units = (1 + level) / 2, np.maximum(self.units, 2)
        widening = np.sqrt(units / (units - 1)) * stdtrit(units - 1, upper)
        with warnings.catch_warnings(action="ignore"):  # About rows that are all NaN.
            found = np.nanquantile(self.errors, [1 - upper, 0.5, upper], axis=1).reshape(3, -1)
            least = np.nanstd(self.errors, axis=1) * widening
        ends = self.estimate + (found[::2] - found[1]) * widening / NormalDist().inv_cdf(upper)
        if self.is_biased:
            # A rare class has so few distinct resamples that a percentile can be the median.
            ends = np.array(
                [np.fmin(ends[0], self.estimate - least), np.fmax(ends[1], self.estimate + least)]
            )
            bias = (found[1] - self.estimate) * _BIAS_PER_SHIFT
            ends -= [np.maximum(bias, 0), np.minimum(bias, 0)]
        is_open = ((self.units <= 1) | np.isnan(found[1])) & ~np.isnan(self.estimate)
        return np.where(is_open, np.array(self.bounds)[:, None], ends.clip(*self.bounds))


class Bootstrap:
    """One set of resamples of some footage, for the results that were scored on it."""

    def __init__(
        self,
        footage: Framed,
        results: Sequence[tuple[Scored, Indices]],
        options: Resampling,
        rng: np.random.Generator,
    ) -> None:
        """Each result comes with the index of each of its units among those of the footage."""
        self._measured = [(result, *result._measured(), own) for result, own in results]
        self._tallies: list[Tallies] = [m.tallies(part) for _, m, part, _ in self._measured]
        counts = [
            _by_unit(tallies, own, footage.frame_count)
            for tallies, (_, own) in zip(self._tallies, results, strict=True)
        ]
        _, metric, partial, _ = self._measured[0]
        choice = options.unit, options.block
        self.units = choose_units(
            footage, counts, metric.unit, partial.timing.is_video, *choice, rng
        )
        groups, resamples = max(self.units.groups, 1), options.resamples
        drawn = rng.integers(groups, size=(groups, resamples)) * resamples + np.arange(resamples)
        self._times = (
            np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
        )
        self._sizes = np.bincount(self.units.group_of, sum(map(sum, counts)), groups)[None]
        self.annotations = [each.tp + each.fn for each in counts]

    @classmethod
    def of(cls, result: Scored, options: Resampling, rng: np.random.Generator) -> Bootstrap:
        _, partial = result._measured()
        return cls(partial, [(result, np.arange(partial.unit_count, dtype=np.int32))], options, rng)

    def figures(self, index: int, by_class: bool) -> tuple[dict[str, Figure], Floats]:
        """One result's resampled figures, and how many units each row of them rests on."""
        result, metric, partial, own = self._measured[index]
        classes = len(partial.classes.codes) if by_class else None
        draws, tallies = Draws(self.units.group_of[own], self._times, classes), self._tallies[index]
        sizes = draws.by_group(tallies.annotations) if by_class else self._sizes
        # Kish's effective sample size. One long sequence among short ones counts as about one unit.
        units = sizes.sum(axis=1) ** 2 / np.maximum((sizes * sizes).sum(axis=1), 1)
        return metric.resample(result, tallies, draws), units


def _by_unit(tallies: Tallies, index: Indices, units: int) -> CountColumns:
    annotations, tp, fp = (
        np.bincount(index[rows.unit_of()], rows.columns["count"], units) for rows in tallies
    )
    columns: Any = tp, fp, annotations - tp
    return CountColumns(*columns)


def no_narrower_than_binomial(name: str, figure: Figure, ends: Floats, level: float) -> Floats:
    """Widens the intervals to at least Wilson's, which treats every box as independent.

    Resampling cannot produce errors that never happened, so with few errors it is too confident.
    """
    if not np.any(figure.trials):
        return ends
    share = figure.estimate / (2 - figure.estimate) if name == "f1" else figure.estimate
    spread = NormalDist().inv_cdf((1 + level) / 2) ** 2 / np.maximum(figure.trials, 1e-9)
    half = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    wilson = np.clip((share + spread / 2 + np.array([[-1], [1]]) * half) / (1 + spread), 0, 1)
    low, high = 2 * wilson / (1 + wilson) if name == "f1" else wilson
    return np.array([np.minimum(ends[0], low), np.maximum(ends[1], high)])
