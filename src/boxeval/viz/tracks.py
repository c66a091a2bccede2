"""Pictures of where a tracker fails."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from boxeval.analysis.results import class_names
from boxeval.data.arrays import Array, Floats
from boxeval.data.ids import Id, Ids
from boxeval.errors import InputError, require, require_count
from boxeval.metrics.tracking.result import Tracking
from boxeval.metrics.tracking.videos import EVENTS
from boxeval.viz import style

_COLOURS = [look["color"] for look in style.SERIES]
_MOST_NAMED_RUNS = 150


def plot_hota(result: Tracking, *, ax: Axes | None = None) -> Axes:
    """Plots HOTA and its parts against the IoU threshold alpha.

    Args:
        result: What `evaluate_tracks` returned.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, evaluate_tracks
        >>> from matplotlib.figure import Figure
        >>> result = evaluate_tracks(*[Boxes([[0, 0, 9, 9]], track=1)] * 2)
        >>> len(plot_hota(result, ax=Figure().add_subplot()).lines)
        4
    """
    columns, ax = _checked(result)._per_alpha(), style.axes(ax)
    looks: dict[str, Any] = {"HOTA": {"color": style.INK, "linewidth": 2.4}}
    looks |= dict(zip(("DetA", "AssA", "LocA"), style.SERIES, strict=False))
    handles = [
        ax.plot(
            columns["alpha"], columns[name], label=f"{name} {result.summary[name]:.3f}", **look
        )[0]
        for name, look in looks.items()
    ]
    ax.set(xlim=(0, 1), ylim=(-0.02, 1.02))
    style.label_axes(ax, "HOTA against alpha", "Alpha, the least IoU of a true pair", "")
    style.legend_below(ax, handles, 4)
    return ax


def plot_tracks(
    result: Tracking, *, sequence: Id | None = None, most_tracks: int = 30, ax: Axes | None = None
) -> Axes:
    """Draws a line for each annotated track, coloured by the predicted id that follows it.

    Args:
        result: What `evaluate_tracks` returned.
        sequence: The sequence's id. The default is the one with the most switches.
        most_tracks: Of more tracks than this, those with the most switches are drawn.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, evaluate_tracks
        >>> from matplotlib.figure import Figure
        >>> sides = (Boxes([[0, 0, 9, 9]] * 2, frame=[1, 2], track=k) for k in ([1, 1], [7, 8]))
        >>> ax = plot_tracks(evaluate_tracks(*sides), ax=Figure().add_subplot())
        >>> [text.get_text() for text in ax.texts]
        ['7', '8']
    """
    partial, most = _checked(result)._partial, require_count("most_tracks", most_tracks)
    sequences = result._keys("sequence").tolist()
    if sequence is None and sequences:
        sequence = sequences[int(result._sums("sequence")["IDSW"].argmax())]
    require(
        sequence is None or sequence in sequences, "sequence", sequence, "one that the result has"
    )
    own = partial.take(np.array([each == sequence for each in sequences], np.bool_))
    tracks, runs = own.tables["tracks"].columns, own.tables["runs"].columns
    shown = np.sort(np.lexsort((-tracks["fragmentations"], -tracks["switches"]))[:most])
    ax = style.axes(ax, (11, 2 + 0.22 * len(shown)))

    keys = [
        list(zip(t["class"].tolist(), t["annotation"].tolist(), strict=True))
        for t in (tracks, runs)
    ]
    line_of = {keys[0][row]: line for line, row in enumerate(shown)}
    line = np.array([line_of.get(key, -1) for key in keys[1]], np.intp)
    kept = np.flatnonzero(line >= 0)
    whole, spans = (
        _segments(tracks, shown, np.arange(len(shown))),
        _segments(runs, kept, line[kept]),
    )
    ids = runs["prediction"].take(kept)
    ax.add_collection(LineCollection(list(whole), colors=style.GREY, linewidths=1))
    colours = _colours(line[kept], ids)
    ax.add_collection(LineCollection(list(spans), colors=colours, linewidths=10, capstyle="butt"))
    at_switch = spans[runs["start"][kept] & EVENTS["switch"] != 0, 0]
    switch: dict[str, Any] = {
        "marker": "|",
        "markersize": 14,
        "markeredgewidth": 1.6,
        "color": style.INK,
        "linestyle": "",
    }
    handles = [
        Line2D([], [], color=style.BLUE, linewidth=8, label="Followed by this id"),
        Line2D([], [], color=style.GREY, linewidth=1, label="Missed or absent"),
        *ax.plot(*at_switch.T, label="Switch", **switch),
    ]
    _name_runs(ax, spans, ids.tolist(), np.ptp(whole[..., 0]) if len(whole) else 0)

    names = [style.literal(keys[0][row][1], 14) for row in shown]
    if len(partial.classes.codes) > 1:
        pairs = zip(class_names(partial.classes.take(tracks["class"][shown])), names, strict=True)
        names = [f"{style.literal(label, 14)} {track}" for label, track in pairs]
    ax.autoscale_view()
    ax.set(ylim=(max(len(shown), 1) - 0.3, -0.7))
    ax.set_yticks(range(len(shown)), names, fontsize=8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    title = "Tracks" if sequence is None else f"Tracks of {style.literal(sequence, 32)}"
    if len(shown) < len(keys[0]):
        title += f": the {len(shown)} with the most switches, of {len(keys[0]):,}"
    style.label_axes(ax, title, "Frame", "Annotated track")
    style.legend_below(ax, handles, 3)
    return ax


def _checked(result: Tracking) -> Tracking:
    if not isinstance(result, Tracking):
        got = type(result).__name__
        raise InputError(f"result: got {got}, expected what `evaluate_tracks` returns")
    return result


def _segments(columns: dict[str, Any], rows: Array, line: Array) -> Floats:
    """N × 2 ends × (frame, line)."""
    ends = np.c_[columns["first_frame"][rows] - 0.5, columns["last_frame"][rows] + 0.5]
    return np.stack([ends, np.c_[line, line]], axis=2)


def _colours(line: Array, ids: Ids) -> list[str]:
    """Each id keeps one colour, if possible not that of an id which it replaces."""
    neighbours: dict[int, set[int]] = {code: set() for code in ids.codes.tolist()}
    order = line.argsort(kind="stable")
    codes, is_next = ids.codes[order], np.diff(line[order]) == 0
    for first, second in np.c_[codes[:-1], codes[1:]][is_next].tolist():
        neighbours[first].add(second)
        neighbours[second].add(first)
    colour_of: dict[int, str] = {}
    for turn, (code, others) in enumerate(neighbours.items()):
        taken = {colour_of.get(other) for other in others}
        in_turn = [_COLOURS[(turn + k) % len(_COLOURS)] for k in range(len(_COLOURS))]
        colour_of[code] = min(in_turn, key=taken.__contains__)
    return [colour_of[code] for code in ids.codes.tolist()]


def _name_runs(ax: Axes, spans: Floats, ids: list[Id], width: float) -> None:
    """Writes the id into the longest runs, where it fits."""
    lengths = spans[:, 1, 0] - spans[:, 0, 0]
    for run in np.sort(np.argsort(-lengths, kind="stable")[:_MOST_NAMED_RUNS]):
        if lengths[run] > width * 0.007 * (len(name := style.literal(ids[run], 10)) + 1):
            x, y = spans[run].mean(axis=0)
            ax.text(
                x, y, name, ha="center", va="center_baseline", fontsize=7, color="w", weight="bold"
            )
