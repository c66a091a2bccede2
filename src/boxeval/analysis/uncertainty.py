"""Bootstrap intervals that allow for neighbouring frames being nearly copies."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from boxeval.analysis.alignment import align, counts_on
from boxeval.analysis.footage import is_video
from boxeval.analysis.results import add_up, matches_of
from boxeval.analysis.sweep import has_scores, sweep_of
from boxeval.analysis.units import Unit, Units, choose_units
from boxeval.data.arrays import Floats, Integers, Positions
from boxeval.errors import InputError, require_count, require_number
from boxeval.metrics.counts import CountColumns
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.display import Displayed
from boxeval.metrics.settings import Settings
from boxeval.metrics.tables import json_number
from boxeval.pairing.pairs import Pairing

FEWEST_RESAMPLES, MOST_RESAMPLES = 100, 50_000


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    def __repr__(self) -> str:
        return f"{self.estimate:.4f} [{self.low:.4f}, {self.high:.4f}]"


@dataclass(frozen=True, repr=False)
class Intervals(Displayed):
    """Figures, or differences of figures, each with its interval.

    Attributes:
        ap: The mean over classes of all-points AP under the result's settings. None without
            scores or annotations.
        unit, units: What was resampled, and how many of them there are.
        block: About how many frames a block has, if blocks were resampled.
        second_settings: For a difference, those of the second result.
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

    def figures(self) -> dict[str, Interval]:
        named = {"precision": self.precision, "recall": self.recall, "f1": self.f1, "ap": self.ap}
        return {name: interval for name, interval in named.items() if interval is not None}

    def rows(self) -> list[dict[str, Any]]:
        return [{"figure": name, **value._asdict()} for name, value in self.figures().items()]

    def describe(self) -> str:
        size = "" if self.block is None else f" of about {self.block:,} frames"
        units = f"{self.units:,} {self.unit}{'s' * (self.units != 1)}"
        return f"{self.level * 100:g}% intervals from resampling {units}{size}"

    def to_dict(self) -> dict[str, Any]:
        second = self.second_settings
        return vars(self) | {
            "settings": self.settings.to_dict(),
            "second_settings": None if second is None else second.to_dict(),
            **{
                name: dict(zip(Interval._fields, map(json_number, interval), strict=True))
                for name, interval in self.figures().items()
            },
        }

    def _shown(self) -> dict[str, Any]:
        return {self.describe(): self.rows(), "settings": self.settings.to_dict()}

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value}" for name, value in self.figures().items())
        return f"Intervals({figures}; {self.describe()})"


def intervals(
    result: Evaluation,
    *,
    level: float = 0.95,
    unit: Unit = "auto",
    block: int | None = None,
    resamples: int = 1000,
    seed: int = 0,
) -> Intervals:
    """Precision, recall, F1 and AP, with the range that more footage of this kind would allow.

    Args:
        unit: What is drawn whole. "auto" takes sequences if there are ten or more, else long
            blocks of a video's frames, or single frames of what shows no sign of being video.
        block: Frames in a block, in place of the default of a sixth to a fiftieth of them all.
    """
    outcomes = matches_of(result)
    counts = outcomes.frame_counts
    bootstrap = _Bootstrap(outcomes.pairing, [counts], result, level, unit, block, resamples, seed)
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
    """`second` minus `first`, on the same annotations. Keywords are as for `intervals`.

    Both meet the same resamples, so footage that is hard for both does not widen the interval.
    """
    outcomes = matches_of(first), matches_of(second)
    both = align(*outcomes)
    counts, index = counts_on(both, *outcomes), both.frame_index
    bootstrap = _Bootstrap(both, list(counts), first, level, unit, block, resamples, seed)
    before = bootstrap.figures(first, counts[0], index.of_annotation)
    after = bootstrap.figures(second, counts[1], index.of_prediction)
    found = {
        name: bootstrap.interval(after[name][0] - estimate, after[name][1] - resampled, -1.0)
        for name, (estimate, resampled) in before.items()
        if name in after
    }
    return bootstrap.result(found, first.settings, second.settings)


class _Bootstrap:
    level: float
    resamples: int
    seed: int
    units: Units
    draws: Integers  # Heaps × resamples: how often each was drawn.
    effective: float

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
        if not 0 < require_number("level", level) < 1:
            raise InputError(f"level: got {level!r}, expected a share such as 0.95")
        if not FEWEST_RESAMPLES <= require_count("resamples", resamples) <= MOST_RESAMPLES:
            raise InputError(
                f"resamples: got {resamples}, expected {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}"
            )
        if not isinstance(seed, Integral) or seed < 0:
            raise InputError(f"seed: got {seed!r}, expected a whole number of zero or more")
        self.level, self.resamples, self.seed = float(level), int(resamples), int(seed)
        rng = np.random.default_rng(seed)
        video = is_video(matches_of(result).pairing)
        self.units = choose_units(frames, counts, video, unit, block, rng)

        heaps = max(self.units.heaps, 1)
        drawn = rng.integers(heaps, size=(heaps, resamples)) * resamples + np.arange(resamples)
        self.draws = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        # Kish's effective number: one long sequence among short ones is little more than one.
        sizes = np.bincount(self.units.heap_of, sum(map(sum, counts)), heaps)
        self.effective = float(sizes.sum() ** 2 / max(sizes @ sizes, 1))

    def figures(
        self, result: Evaluation, counts: CountColumns, places: Positions | slice
    ) -> dict[str, tuple[float, Floats]]:
        """Each figure and its resampled values. `places` has the units' frame for each of its."""
        by_heap = add_up(counts, self.units.heap_of, len(self.draws))
        tp, fp, fn = np.array(by_heap, np.float64) @ self.draws
        with np.errstate(invalid="ignore"):
            figures = {
                "precision": (result.precision, tp / (tp + fp)),
                "recall": (result.recall, tp / (tp + fn)),
                "f1": (result.f1, 2 * tp / (2 * tp + fp + fn)),
            }
        if has_scores(result) and result.tp + result.fn:
            sweep, heap_of = sweep_of(result), self.units.heap_of[places]
            resampled = sweep.resample(
                heap_of[matches_of(result).pairing.frame_index.of_annotation],
                heap_of[sweep.prediction_frame],
                self.draws.astype(np.float32),
            )
            figures["ap"] = sweep.mean_ap, resampled
        return figures

    def interval(self, estimate: float, resampled: Floats, lowest: float) -> Interval:
        """The resamples' spread about their median, laid around the estimate."""
        from scipy.special import stdtrit

        resampled = resampled[~np.isnan(resampled)]
        if self.effective <= 1 or not len(resampled):
            return Interval(estimate, lowest, 1.0)
        # With few units, percentiles fall short as the normal does of Student's t.
        upper, units = (1 + self.level) / 2, max(self.effective, 2)
        widening = np.sqrt(units / (units - 1)) * stdtrit(units - 1, upper)
        widening /= NormalDist().inv_cdf(upper)
        ends = np.quantile(resampled, [1 - upper, upper]) - np.median(resampled)
        return Interval(estimate, *np.clip(estimate + widening * ends, lowest, 1.0).tolist())

    def result(self, found: dict[str, Interval], *settings: Settings) -> Intervals:
        units = self.units
        return Intervals(
            found["precision"],
            found["recall"],
            found["f1"],
            found.get("ap"),
            self.level,
            units.kind,
            units.count,
            units.block,
            self.resamples,
            self.seed,
            *settings,
        )


def _no_narrower_than_binomial(
    name: str, interval: Interval, result: Evaluation, level: float
) -> Interval:
    """Resampling cannot produce errors that never happened, so few errors make it too sure.

    Wilson's interval, which takes every box as independent, is a floor on the uncertainty.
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
