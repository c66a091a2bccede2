"""Plots of what happens as the score threshold moves."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from boxeval.analysis.results import class_names, matches_of
from boxeval.analysis.sweep import sweep_of
from boxeval.data.arrays import Floats, Integers
from boxeval.data.ids import Id
from boxeval.metrics.curves import find_class
from boxeval.metrics.detection import Evaluation
from boxeval.viz import style

_MOST_UNNAMED = 80


def plot_pr_curves(
    result: Evaluation,
    *,
    labels: Iterable[Id] | None = None,
    all_scores: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Plots precision against recall for each class.

    Args:
        result: What `evaluate` returned, for predictions that have scores.
        labels: The classes to draw, by id or name. By default the six with the most annotations
            are named, and the next 80 are drawn in grey.
        all_scores: Draws the curves past the result's `min_score`.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> from matplotlib.figure import Figure
        >>> boxes = Boxes([[0, 0, 9, 9]], label="cat", score=[0.9])
        >>> ax = plot_pr_curves(evaluate(boxes, boxes), ax=Figure().add_subplot())
        >>> ax.get_legend().texts[0].get_text()
        'cat (AP 1.000)'
    """
    sweep = sweep_of(result).every if all_scores else sweep_of(result).kept
    pairing = matches_of(result).pairing
    curves, names = sweep.by_class, class_names(pairing.classes)
    annotated = np.flatnonzero(~np.isnan(sweep.ap)).tolist()
    ranked = sorted(annotated, key=lambda k: -curves[k].annotations)
    named, others = ranked[: len(style.SERIES)], ranked[len(style.SERIES) :][:_MOST_UNNAMED]
    if labels is not None:
        chosen = [labels] if isinstance(labels, str | int) else labels
        named, others = [find_class(k, pairing.classes) for k in chosen], []
    ax = style.axes(ax)

    def draw(index: int, points: int, **looks: Any) -> Any:
        curve = curves[index]
        counts = curve.tp + curve.fp > 0
        recall, precision = curve.recall[counts], curve.precision[counts]
        kept = thinned(points, recall, precision)
        x, y = np.r_[0, recall[kept]][: 2 * len(kept)], np.r_[precision[:1], precision[kept]]
        return ax.plot(x, y, **looks)[0]

    label = f"{len(others)} more classes"
    faint = [draw(k, 60, color="#d0d0d0", linewidth=0.6, label=label) for k in others]
    handles = []
    for index, looks in zip(named, cycle(style.SERIES)):
        label = f"{style.literal(names[index], 18)} (AP {sweep.ap[index]:.3f})"
        handles.append(draw(index, 500, label=label, **looks))
    if result.tp and labels is None:
        point = "This evaluation" + ", all classes" * (len(curves) > 1)
        handles += ax.plot(result.recall, result.precision, "o", color=style.INK, label=point)
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02))
    ax.grid(alpha=0.25)
    style.label_axes(ax, f"Precision and recall at IoU {result.min_iou:g}", "Recall", "Precision")
    if handles:
        style.legend_below(ax, handles + faint[:1], 2)
    else:
        style.note(ax, "No annotations")
    return ax


def plot_confidence(result: Evaluation, *, ax: Axes | None = None) -> Axes:
    """Plots precision, recall and F1 at every score threshold, with the best F1 marked.

    Args:
        result: What `evaluate` returned, for predictions that have scores. Scores below its
            `min_score` are drawn too.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> from matplotlib.figure import Figure
        >>> result = evaluate(Boxes([[0, 0, 9, 9]]), Boxes([[0, 0, 9, 9]] * 2, score=[0.9, 0.4]))
        >>> plot_confidence(result, ax=Figure().add_subplot()).get_legend().texts[-1].get_text()
        'Best F1 1.000, at 0.9'
    """
    curve, ax = sweep_of(result).every.pooled, style.axes(ax)
    style.fit_ratios(ax, curve.precision, curve.recall)
    ax.grid(alpha=0.25)
    style.label_axes(ax, "Choosing a score threshold", "Lowest score kept (min_score)", "")
    if (best := curve.best_f1) is None:
        style.note(ax, "No predictions")
        return ax

    along = curve.score / (np.ptp(curve.score) or 1)
    kept = thinned(500, along, curve.precision, curve.recall)
    handles: list[Any] = []
    steps: dict[str, Any] = {"drawstyle": "steps-pre", "marker": "." if len(kept) == 1 else None}
    for name, looks in style.RATIOS.items():
        heights = getattr(curve, name)[kept]
        handles += ax.plot(curve.score[kept], heights, label=name.capitalize(), **steps, **looks)
    label = f"Best F1 {best.f1:.3f}, at {best.score:.4g}"
    handles += ax.plot(best.score, best.f1, "D", color=style.INK, label=label)
    if isinstance(used := result.settings.min_score, float) and np.isfinite(used):
        handles.append(ax.axvline(used, color=style.GREY, linestyle=":", label=f"In use: {used:g}"))
    style.legend_below(ax, handles, 2)
    return ax


def thinned(count: int, *columns: Floats) -> Integers:
    """Picks about `count` points, evenly spread along the line, with both ends of any jump."""
    if len(columns[0]) <= count:
        return np.arange(len(columns[0]))
    travelled = np.cumsum(sum(np.abs(np.diff(column, prepend=column[0])) for column in columns))
    reached = np.searchsorted(travelled, np.linspace(0, travelled[-1], count // 2))
    return np.unique(np.r_[reached, reached - 1, len(travelled) - 1].clip(0))
