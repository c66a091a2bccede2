"""`evaluate`: true positives, false positives and misses over many frames."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from boxeval.data.arrays import Array, BoxFormat
from boxeval.data.borrowing import require_unchanged
from boxeval.data.offsets import LabelOffset
from boxeval.errors import InputError
from boxeval.metrics import count_tables
from boxeval.metrics.base import Metric
from boxeval.metrics.counts import Counted
from boxeval.metrics.curves import ExactCurves, OperatingPoint, find_steps
from boxeval.metrics.matches import IOU_UNIT, Matches, find_matches
from boxeval.metrics.partial import Partial, Rows
from boxeval.metrics.resampling import Draws, Figure, Tallies, tally
from boxeval.metrics.results import Columns, Table, key_columns, to_records, to_table
from boxeval.metrics.scored import Scored
from boxeval.metrics.settings import Backend, Rule, Settings
from boxeval.pairing.benchmarks import Benchmark
from boxeval.pairing.coverage import Scope
from boxeval.pairing.inputs import BoxesLike
from boxeval.pairing.pairs import Pairing, Unit
from boxeval.support.threads import limited

if TYPE_CHECKING:
    from boxeval.regions import Region


@dataclass(frozen=True, repr=False)
class Evaluation(Counted, Scored):
    """What `evaluate` returns: counts and ratios, with tables that are built on first use.

    Attributes:
        tp, fp, fn: True positives, false positives and misses.
        mean_iou: The mean IoU of the true positives.
        settings: The keywords that can change the result.

    Example:
        >>> from boxeval import Boxes
        >>> result = evaluate(Boxes([[0, 0, 10, 10]], label="cat"), Boxes([], label=[]))
        >>> result.per_class.select(["label", "fn"]).to_pylist()
        [{'label': 'cat', 'fn': 1}]
    """

    tp: int
    fp: int
    fn: int
    mean_iou: float
    settings: Settings
    # A one-shot result keeps the boxes. A stream keeps only what its tables need.
    _source: Matches | Partial = field(compare=False)
    _metric: Counts = field(compare=False)
    _curves: ExactCurves | None = field(compare=False)
    _main = "f1"

    @property
    def rule(self) -> Rule:
        """The matching rule."""
        return self.settings.rule

    @property
    def min_iou(self) -> float:
        """The least IoU of an accepted pair."""
        return self.settings.min_iou

    @property
    def streamed(self) -> bool:
        """Whether this came from a stream. Then it has no boxes for the analyses to use."""
        return isinstance(self._source, Partial)

    @cached_property
    def ap(self) -> float | None:
        """The `map` of `protocol="plain"` under these settings, if `ap` was asked for."""
        with self._reading():
            return None if self._curves is None else self._curves.mean_ap

    @cached_property
    def best_f1(self) -> OperatingPoint | None:
        """The score threshold with the highest F1 over all classes, if `ap` was asked for."""
        with self._reading():
            return None if self._curves is None else self._curves.pooled.best_f1

    @cached_property
    def per_class(self) -> Table:
        """Counts and ratios for each label, with its AP if that was asked for."""
        return to_table(self._counts_by("label"))

    @cached_property
    def per_sequence(self) -> Table:
        """Counts and ratios for each sequence."""
        return to_table(self._counts_by("sequence"))

    @cached_property
    def per_frame(self) -> Table | None:
        """Counts and ratios for each frame. None if a stream was not asked to keep them."""
        is_kept = not self.streamed or self._metric.keep_per_frame
        return to_table(self._counts_by("frame")) if is_kept else None

    @cached_property
    def matches(self) -> Table | None:
        """The accepted pairs, with their input rows and IoUs. None as for `per_frame`."""
        is_kept = not self.streamed or self._metric.keep_matches
        with self._reading():
            return to_table(count_tables.pair_columns(self._source)) if is_kept else None

    @cached_property
    def _cells(self) -> Partial:
        if isinstance(source := self._source, Partial):
            return source
        return count_tables.count_cells(source, "sequence")

    def _counts_by(self, column: str) -> Columns:
        with self._reading():
            if column == "frame" and isinstance(self._source, Matches):
                frames = key_columns(self._source.pairing.frame_keys)
                return frames | self._source.frame_counts.figures()
            with_ap = {"ap": self._curves.ap} if column == "label" and self._curves else {}
            return count_tables.counts_by(self._cells, column) | with_ap

    def _row(self) -> dict[str, Any]:
        return {"predictions": self.tp + self.fp} | self._figures()

    def _measured(self) -> tuple[Counts, Partial]:
        if isinstance(self._source, Partial) and "frame" not in self._source.units:
            raise InputError(
                "result: got a streamed result, which has added its frames up; set "
                "keep_per_frame=True, or use the result of `evaluate`"
            )
        return self._metric, self._by_frame

    @cached_property
    def _by_frame(self) -> Partial:
        """With the steps of the curves, if there are scores."""
        if isinstance(matches := self._source, Partial):
            return matches
        with self._reading():
            if matches.steps is None and matches.pairing.has_scores:
                matches = replace(matches, steps=find_steps(matches.pairing, self.settings))
            return _with_steps(count_tables.count_cells(matches, "frame"), matches)

    def _reading(self) -> AbstractContextManager[None]:
        """For work that goes back to the boxes, which the caller may have changed since."""
        if isinstance(self._source, Matches):
            require_unchanged(self._source.pairing.loans)
        return limited(self._metric.threads)

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        tables = {"per_class": "label", "per_sequence": "sequence"}
        content = self._figures() | public
        content |= {name: to_records(self._counts_by(column)) for name, column in tables.items()}
        return content | ({"ap": self.ap, "best_f1": self.best_f1} if self._curves else {})

    def __repr__(self) -> str:
        return f"Evaluation({self._describe()}, mean_iou={self.mean_iou:.4f}, {self.settings})"


class Counts(Metric[Evaluation]):
    """The metric behind `evaluate` and `Evaluator`."""

    def __init__(
        self,
        *,
        ap: bool | None = False,
        keep_per_frame: bool = False,
        keep_matches: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.ap, self.keep_per_frame, self.keep_matches = ap, keep_per_frame, keep_matches
        self.additive = not (ap or keep_per_frame or keep_matches)

    def score(self, pairing: Pairing) -> Evaluation:
        """Keeps the matches, so that tables and analyses cost nothing until they are used."""
        with_ap = pairing.has_scores if self.ap is None else self.ap
        metric = self.applying(pairing.applied)
        found = find_matches(self.prepare(pairing), self.settings, with_steps=with_ap)
        steps = found.steps
        curves = None if steps is None else ExactCurves.of(found.pairing, metric.settings, steps)
        result = metric._result((found.tp, found.fp, found.fn, found.iou_sum), found, curves)
        vars(result)["_pairing"] = pairing
        return result

    def measure(self, pairing: Pairing, unit: Unit) -> Partial:
        matches = find_matches(pairing, self.settings, with_steps=bool(self.ap))
        partial = count_tables.count_cells(matches, unit, with_ious=unit == "frame")
        if self.keep_matches:
            partial.tables["matches"] = count_tables.matched_pairs(matches)
        return _with_steps(partial, matches)

    def reduce(self, partial: Partial) -> Partial:
        return count_tables.summed_cells(partial)

    def finish(self, partial: Partial) -> Evaluation:
        curves = None
        if "steps" in partial.tables:
            annotations = count_tables.counts_by(partial, "label")["annotations"]
            score, steps, class_of = partial.tables["steps"].columns.values()
            curves = ExactCurves(score, steps, class_of, annotations, self.settings, self.threads)
        return self._result(count_tables.totals(partial), partial, curves)

    def figures_by(self, partial: Partial, group_of: Array, groups: int) -> Columns:
        return count_tables.counts_in(partial, group_of[partial.tables["cells"].unit_of()], groups)

    def tallies(self, partial: Partial) -> Tallies:
        tp, fp, fn = ((cells := partial.tables["cells"]).columns[k] for k in ("tp", "fp", "fn"))
        return Tallies(tally(cells, tp + fn), tally(cells, tp), tally(cells, fp))

    def resample(self, result: Evaluation, tallies: Tallies, draws: Draws) -> dict[str, Figure]:
        partial = result._by_frame
        return count_tables.resampled(partial, self.finish(partial)._curves, tallies, draws)

    def _result(
        self, totals: tuple[int, ...], source: Matches | Partial, curves: ExactCurves | None
    ) -> Evaluation:
        tp, fp, fn, iou_sum = totals
        mean_iou = iou_sum / (max(tp, 1) * IOU_UNIT)
        return Evaluation(tp, fp, fn, mean_iou, self.settings, source, self, curves)

    def __str__(self) -> str:
        extras = [f"{k}=True" for k in ("ap", "keep_per_frame", "keep_matches") if getattr(self, k)]
        return ", ".join([str(self.settings), *extras])


def _with_steps(partial: Partial, matches: Matches) -> Partial:
    if matches.steps is not None:
        pairing = matches.pairing
        score, class_of = pairing.predictions.score, pairing.kept_classes()
        columns = {"score": score, "steps": matches.steps, "class": class_of}
        partial.tables["steps"] = Rows(columns, *pairing.frame_rows.predictions)
    return partial


def evaluate(
    annotations: BoxesLike,
    predictions: BoxesLike,
    *,
    rule: Rule = "hungarian",
    min_iou: float = 0.5,
    min_score: float | Mapping[Any, float] | None = None,
    region: Region | None = None,
    class_agnostic: bool = False,
    ap: bool | None = False,
    threads: int | None = None,
    backend: Backend = "native",
    check: bool = True,
    benchmark: Benchmark | None = None,
    scope: Scope | None = None,
    frame_offset: int | None = None,
    label_offset: LabelOffset | None = None,
    latency: float | None = None,
    fps: float | None = None,
    workers: int | None = 1,
    box_format: BoxFormat = "xyxy",
    drop_invalid: bool = False,
) -> Evaluation:
    """Matches every frame, and counts true positives, false positives and misses.

    Args:
        annotations, predictions: `Boxes`, or lists as `Boxes.from_frames` takes them.
        rule, min_iou: As for `match`.
        min_score: Keeps the predictions with `score >= min_score`. It may be a dict by class, such
            as `best_thresholds` returns; a class that it lacks keeps them all.
        region: Keeps the predictions whose anchor is inside it.
        class_agnostic: Matches across labels.
        ap: Also finds plain AP and the best-F1 threshold, in the same pass. None does so if the
            predictions have scores and are in memory.
        threads: None uses every CPU that the process may run on.
        backend: "native" is the C++ core. "scipy" and "python" are the slow references.
        check: Refuses sides that would give a wrong figure.
        benchmark: Removes what "mot15", "mot17", "mot20" or "kitti" does not score. By default it
            follows from the files where that is certain; "none" turns that off.
        scope: What to score if the sides cover different footage: "all", only what is
            "annotated", or only what is "shared". By default, a clear difference is an error.
        frame_offset, label_offset: Added to the predictions' frame and class numbers. Any value,
            0 too, says that they are then right.
        latency, fps, workers: Scores what a live system would be showing, as for `delay`.
        box_format, drop_invalid: As for `Boxes`, for boxes that come in lists.

    Returns:
        The counts and ratios, with tables by class, sequence and frame.

    Example:
        >>> from boxeval import Boxes
        >>> annotations = Boxes([[0, 0, 10, 10], [0, 0, 10, 10]], frame=[1, 2])
        >>> evaluate(annotations, Boxes([[1, 0, 10, 10]], frame=[1])).recall
        0.5
    """
    return Counts(
        rule=rule,
        min_iou=min_iou,
        min_score=min_score,
        region=region,
        class_agnostic=class_agnostic,
        ap=ap,
        threads=threads,
        backend=backend,
        check=check,
        benchmark=benchmark,
        scope=scope,
        frame_offset=frame_offset,
        label_offset=label_offset,
        latency=latency,
        fps=fps,
        workers=workers,
        box_format=box_format,
        drop_invalid=drop_invalid,
    )(annotations, predictions)
