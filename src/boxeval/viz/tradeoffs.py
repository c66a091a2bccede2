"""Plots of the miss rate, of calibration, and of a figure against latency."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from boxeval.errors import InputError, require_choice
from boxeval.metrics.calibration import Calibration
from boxeval.metrics.miss_rate import REFERENCE_FPPI, MissRate
from boxeval.metrics.results import Table
from boxeval.viz import style
from boxeval.viz.curves import thinned

_SETTINGS = ("name", "protocol", "rule", "min_iou", "region", "margin", "min_score")
_TITLES = {
    "map": "mAP",
    "hota": "HOTA",
    "f1": "F1",
    "corloc": "CorLoc",
    "log_average": "Log-average miss rate",
    "ece": "Calibration error",
}


def plot_miss_rate(results: MissRate | Mapping[str, MissRate], *, ax: Axes | None = None) -> Axes:
    """Plots the miss rate against false positives per image, both on logarithmic scales.

    Args:
        results: What `miss_rate` returned, or several such results by name.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, miss_rate
        >>> from matplotlib.figure import Figure
        >>> box = [[0, 0, 9, 9]]
        >>> sides = Boxes(box * 2, frame=[1, 2]), Boxes(box, frame=1, score=[1])
        >>> ax = plot_miss_rate({"mine": miss_rate(*sides)}, ax=Figure().add_subplot())
        >>> ax.get_legend().texts[0].get_text()
        '50.0% mine'
    """
    named = results if isinstance(results, Mapping) else {"log-average": results}
    for result in named.values():
        _require_result(result, MissRate, "miss_rate")
    ax, (left, right), lowest, handles = style.axes(ax), (1e-3, 10), 0.1, []
    for (name, result), looks in zip(named.items(), cycle(style.SERIES)):
        # A rate of zero has no place on these scales, so the line runs off the edge there.
        x = np.r_[left / 2, result.fppi, right * 2].clip(left / 2, right * 2)
        y = np.r_[1, result.miss_rate, result.miss_rate[-1:].min(initial=1)].clip(1e-4)
        kept, lowest = thinned(600, np.log(x), np.log(y)), min(lowest, y.min())
        label = f"{result.log_average:.1%} {style.literal(name)}"
        handles += ax.plot(x[kept], y[kept], drawstyle="steps-post", label=label, **looks)
    ax.axvspan(*REFERENCE_FPPI[[0, -1]], color="#f0f0f0", linewidth=0, zorder=0)
    ax.set(xscale="log", yscale="log", xlim=(left, right), ylim=(max(lowest * 0.8, 0.005), 1.05))
    ticks = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1]
    ax.set_yticks([tick for tick in ticks if tick >= ax.get_ylim()[0]])
    for axis in (ax.xaxis, ax.yaxis):
        axis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    ax.grid(alpha=0.25)
    style.label_axes(ax, "Misses against false alarms", "False positives per image", "Miss rate")
    style.legend_below(ax, handles, 2)
    return ax


def plot_calibration(result: Calibration, *, ax: Axes | None = None) -> Axes:
    """Plots each bin's precision against its mean score. Below the diagonal, scores are too high.

    Args:
        result: What `calibration` returned.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, calibration
        >>> from matplotlib.figure import Figure
        >>> result = calibration(Boxes([[0, 0, 9, 9]]), Boxes([[0, 0, 9, 8]], score=[0.75]))
        >>> plot_calibration(result, ax=Figure().add_subplot()).get_title("left")
        'Calibration error 0.250'
    """
    _require_result(result, Calibration, "calibration")
    ax, used = style.axes(ax), result._columns["predictions"] > 0
    x, y, counts = (
        result._columns[name][used] for name in ("mean_score", "precision", "predictions")
    )
    handles = ax.plot([0, 1], [0, 1], color=style.GREY, linestyle=":", label="Perfect")
    handles += ax.plot(x, y, "o-", color=style.BLUE, label="Bins, with their predictions")
    for *point, count in zip(x, y, counts, strict=True):
        at: Any = point
        ax.annotate(f"{count:,}", at, (0, 6), textcoords="offset points", ha="center", fontsize=8)
    ax.set(xlim=(-0.04, 1.04), ylim=(-0.03, 1.08))
    ax.grid(alpha=0.25)
    title = f"Calibration error {result.ece:.3f}" if used.any() else "Calibration: no predictions"
    style.label_axes(ax, title, "Mean score", "Precision")
    style.legend_below(ax, handles, 2)
    return ax


def plot_latency(table: Table, *, figure: str | None = None, ax: Axes | None = None) -> Axes:
    """Plots a figure against latency, with a line or a point for each detector.

    Args:
        table: What `compare` returned for `latencies`, or for a `latency` of each detector.
        figure: One of its columns. The default is the metric's main figure.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, compare
        >>> from matplotlib.figure import Figure
        >>> boxes = Boxes([[0, 0, 9, 9]] * 4, frame=range(4))
        >>> table = compare(boxes, {"mine": boxes}, latencies=[0, 0.2], fps=10)
        >>> plot_latency(table, figure="recall", ax=Figure().add_subplot()).lines[0].get_ydata()
        array([1. , 0.5])
    """
    if "latency" not in (columns := getattr(table, "column_names", ())):
        raise InputError("table: expected what `compare` returns with `latencies` or a `latency`")
    figure = figure or next((name for name in _TITLES if name in columns), "")
    require_choice("figure", figure, [name for name in columns if name not in _SETTINGS])
    varied = [name for name in _SETTINGS[1:] if name in columns and len(table[name].unique()) > 1]
    lines: dict[str, list[tuple[float, float]]] = {}
    for row in table.to_pylist():
        name = ", ".join([row["name"], *(f"{key} {row[key]}" for key in varied)])
        lines.setdefault(name, []).append((1000 * row["latency"], row[figure]))
    ax, handles = style.axes(ax), []
    for (name, points), looks, marker in zip(lines.items(), cycle(style.SERIES), cycle("os^Dv")):
        x, y = np.array(sorted(points), float).T
        handles += ax.plot(x, y, marker=marker, label=style.literal(name, 40), **looks)
    ax.grid(alpha=0.25)
    style.label_axes(ax, "Accuracy when live", "Latency, ms", _TITLES.get(figure, figure))
    style.legend_below(ax, handles, 2)
    return ax


def _require_result(result: object, kind: type, function: str) -> None:
    if not isinstance(result, kind):
        raise InputError(f"result: got {type(result).__name__}, expected what `{function}` returns")
