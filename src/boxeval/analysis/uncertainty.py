"""Bootstrap intervals that allow for neighbouring frames being nearly copies."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from boxeval.analysis.alignment import align
from boxeval.analysis.footage import is_video
from boxeval.analysis.results import matches_of
from boxeval.analysis.sweep import has_scores, resample_mean_ap, sweep_of
from boxeval.analysis.units import Unit, choose_units
from boxeval.data.arrays import Floats, Indices
from boxeval.errors import require, require_count, require_number
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Result
from boxeval.metrics.settings import Settings
from boxeval.pairing.pairs import Pairing

FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 50_000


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
        precision, recall, f1: The ratios over all classes.
        ap: The mean over classes of all-points AP under the result's settings. None without
            scores or annotations.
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

    precision: Interval
    recall: Interval
    f1: Interval
    ap: Interval | None
    level: float
    unit: Unit
    units: int
    block: int | None
    resamples: int
    seed: int
    settings: Settings
    second_settings: Settings | None = None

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
        return {name: value for name, value in vars(self).items() if isinstance(value, Interval)}

    def _shown(self) -> dict[str, Any]:
        return {self.method: self.rows, "settings": self.settings.to_dict()}

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value}" for name, value in self._figures().items())
        return f"Intervals({figures}; {self.method})"


def intervals(
    result: Evaluation,
    *,
    level: float = 0.95,
    unit: Unit = "auto",
    block: int | None = None,
    resamples: int = 1000,
    seed: int = 0,
) -> Intervals:
    """Estimates how far precision, recall, F1 and AP could differ on more footage of this kind.

    Args:
        result: What `evaluate` returned.
        level: The confidence level.
        unit: What is resampled as a whole: a "sequence", a "block" of frames or a "frame". "auto"
            takes sequences if there are ten or more. Otherwise it takes long blocks, or single
            frames if the data shows no sign of being video.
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
    matches = matches_of(result)
    counts = matches.frame_counts
    bootstrap = _Bootstrap(matches.pairing, [counts], result, level, unit, block, resamples, seed)
    found = {
        name: _no_narrower_than_binomial(name, bootstrap.interval(*figure, 0.0), result, level)
        for name, figure in bootstrap.figures(result, counts, slice(None)).items()
    }
    return bootstrap.result(found, result.settings)


def paired_difference(
    first: Evaluation,
    second: Evaluation,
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
        first, second: What `evaluate` returned for the same annotations.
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
    both, counts = align(matches_of(first), matches_of(second))
    bootstrap = _Bootstrap(both, counts, first, level, unit, block, resamples, seed)
    before, after = map(bootstrap.figures, (first, second), counts, both.frame_of)
    found = {
        name: bootstrap.interval(after[name][0] - estimate, after[name][1] - resampled, -1.0)
        for name, (estimate, resampled) in before.items()
        if name in after
    }
    return bootstrap.result(found, first.settings, second.settings)


class _Bootstrap:
    def __init__(
        self,
        frames: Pairing,
        counts: list[CountColumns],
        result: Evaluation,
        level: float,
        unit: Unit,
        block: int | None,
        resamples: int,
        seed: int,
    ) -> None:
        require(0 < require_number("level", level) < 1, "level", level, "a share such as 0.95")
        self.level, self.resamples = float(level), require_count("resamples", resamples)
        is_in_range = FEWEST_RESAMPLES <= resamples <= MOST_RESAMPLES
        require(is_in_range, "resamples", resamples, f"{FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}")
        self.seed = require_count("seed", seed, 0)
        rng = np.random.default_rng(seed)
        video = is_video(matches_of(result).pairing)
        self.units = choose_units(frames, counts, video, unit, block, rng)

        groups = max(self.units.groups, 1)
        drawn = rng.integers(groups, size=(groups, resamples)) * resamples + np.arange(resamples)
        # Groups × resamples: how often each group was drawn.
        self.draws = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        # Kish's effective sample size. One long sequence among short ones counts as about one unit.
        sizes = np.bincount(self.units.group_of, sum(map(sum, counts)), groups)
        self.effective = float(sizes.sum() ** 2 / max(sizes @ sizes, 1))

    def figures(
        self, result: Evaluation, counts: CountColumns, frames: Indices | slice
    ) -> dict[str, tuple[float, Floats]]:
        """Returns each figure and its resampled values.

        `frames` holds the index of each of the result's frames in `units.group_of`.
        """
        by_group = counts.summed(self.units.group_of, len(self.draws))
        tp, fp, fn = np.array(by_group, np.float64) @ self.draws
        with np.errstate(invalid="ignore"):
            figures = {
                "precision": (result.precision, tp / (tp + fp)),
                "recall": (result.recall, tp / (tp + fn)),
                "f1": (result.f1, 2 * tp / (2 * tp + fp + fn)),
            }
        if has_scores(result) and result.tp + result.fn:
            resampled = resample_mean_ap(result, self.units.group_of[frames], self.draws)
            figures["ap"] = sweep_of(result).kept.mean_ap, resampled
        return figures

    def interval(self, estimate: float, resampled: Floats, lowest: float) -> Interval:
        """Measures the resamples' spread around their median, and applies it to the estimate."""
        from scipy.special import stdtrit

        resampled = resampled[~np.isnan(resampled)]
        if self.effective <= 1 or not len(resampled):
            return Interval(estimate, lowest, 1.0)
        # With few units the percentiles are too close together, so they are widened by the ratio
        # of Student's t to the normal distribution.
        upper, units = (1 + self.level) / 2, max(self.effective, 2)
        widening = np.sqrt(units / (units - 1)) * stdtrit(units - 1, upper)
        widening /= NormalDist().inv_cdf(upper)
        ends = np.quantile(resampled, [1 - upper, upper]) - np.median(resampled)
        return Interval(estimate, *np.clip(estimate + widening * ends, lowest, 1.0).tolist())

    def result(self, found: dict[str, Interval], *settings: Settings) -> Intervals:
        figures = [found.get(name) for name in ("precision", "recall", "f1", "ap")]
        fields: Any = *figures, self.level, self.units.kind, self.units.count, self.units.block
        fields += self.resamples, self.seed, *settings
        return Intervals(*fields)


def _no_narrower_than_binomial(
    name: str, interval: Interval, result: Evaluation, level: float
) -> Interval:
    """Widens the interval to at least Wilson's, which treats every box as independent.

    Resampling cannot produce errors that never happened, so with few errors it is too confident.
    """
    tp, fp, fn = result.tp, result.fp, result.fn
    trials = {"precision": tp + fp, "f1": tp + fp + fn}.get(name, tp + fn)
    if not trials:
        return interval
    share = tp / trials if name == "f1" else interval.estimate
    spread = NormalDist().inv_cdf((1 + level) / 2) ** 2 / trials
    half = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    ends = np.clip((share + spread / 2 + np.array([-half, half])) / (1 + spread), 0, 1)
    low, high = (2 * ends / (1 + ends) if name == "f1" else ends).tolist()
    return Interval(interval.estimate, min(interval.low, low), max(interval.high, high))
