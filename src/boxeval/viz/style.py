"""Colours from Okabe and Ito's palette. Each also has its own line style, marker or word."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from boxeval.support.text import printable

BLUE, VERMILION, PURPLE, GREEN = "#0072B2", "#D55E00", "#CC79A7", "#009E73"
ORANGE, SKY, INK, GREY = "#E69F00", "#56B4E9", "#222222", "#8a8a8a"

SERIES: list[dict[str, Any]] = [
    {"color": BLUE, "linestyle": "-"},
    {"color": VERMILION, "linestyle": "--"},
    {"color": GREEN, "linestyle": "-."},
    {"color": PURPLE, "linestyle": (0, (1, 1))},
    {"color": ORANGE, "linestyle": (0, (8, 2))},
    {"color": SKY, "linestyle": (0, (4, 1, 1, 1, 1, 1))},
]
RATIOS = {"precision": SERIES[0], "recall": SERIES[1], "f1": {**SERIES[2], "color": INK}}


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.6)) -> Axes:
    """The caller's axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="compressed").add_subplot()


def label_axes(ax: Axes, title: str, x: str, y: str) -> None:
    ax.set(xlabel=x, ylabel=y, axisbelow=True)
    ax.set_title(title, loc="left", fontweight="bold", fontsize=11)
    ax.spines[["top", "right"]].set_visible(False)


def fit_ratios(ax: Axes, *columns: Any) -> None:
    """Starts the y axis at the lowest value, rounded down to 0.1, so good results show detail."""
    lowest = min(np.nanmin(column, initial=0.9) for column in columns)
    bottom = np.floor(lowest * 10) / 10
    ax.set_ylim(bottom - (1 - bottom) / 50, 1 + (1 - bottom) / 50)


def legend_below(ax: Axes, handles: list[Any], columns: int, gap: float = 3.4) -> None:
    """Puts the legend below the axes, where it hides no data. `gap` is in lines of text."""
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=gap * 1.2,
        ncols=columns,
        frameon=False,
        fontsize=9,
        handlelength=2.6,
        columnspacing=1.2,
    )


def literal(name: object, longest: int = 24) -> str:
    """Shortens and escapes a name, so that Matplotlib neither hides it nor reads it as maths."""
    text = printable(str(name))
    if len(text) > longest:
        text = f"{text[: longest // 2 - 1]}…{text[-longest // 2 :]}"
    # Legends skip labels that start with an underscore.
    return " " * text.startswith("_") + text.replace("$", r"\$")


def note(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=GREY)
