"""Plots of the confusion matrix, the timeline and the matched IoUs."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import EngFormatter, MaxNLocator, StrMethodFormatter

from boxeval.analysis.confusion import confusion_matrix
from boxeval.analysis.ious import iou_distribution
from boxeval.analysis.video import timeline
from boxeval.data.arrays import Floats, Integers
from boxeval.errors import require_count
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Columns
from boxeval.viz import style

_MOST_SEQUENCE_NAMES, _MOST_STEPS = 60, 2_000
_SHADES = LinearSegmentedColormap.from_list("shares", [style.VERMILION, "white", style.BLUE])


def plot_confusion(result: Evaluation, *, most_classes: int = 12, ax: Axes | None = None) -> Axes:
    """Plots the confusion matrix.

    A cell is shaded by its share of the class's annotations. In the background row, it is shaded by
    its share of the class's predictions.

    Args:
        result: What `evaluate` returned.
        most_classes: The most classes to show. Those with the most errors are shown, and the rest
            are merged.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> from matplotlib.figure import Figure
        >>> boxes = Boxes([[0, 0, 9, 9]], label="cat")
        >>> ax = plot_confusion(evaluate(boxes, boxes), ax=Figure().add_subplot())
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['cat', 'background']
    """
    found, most = confusion_matrix(result), require_count("most_classes", most_classes)
    background, wrong = len(found.labels) - 1, found._count * (found._row != found._column)
    errors = sum(np.bincount(side, wrong, background + 1) for side in (found._row, found._column))
    used = np.setdiff1d(np.r_[found._row, found._column], background)
    shown = np.sort(used[np.argsort(-np.asarray(errors)[used], kind="stable")[:most]])
    labels = [style.literal(found.labels[index], 16) for index in shown]
    labels += [f"{len(used) - most} others"] * (len(used) > most) + [found.labels[-1]]
    size = len(labels)
    index = np.full(background + 1, size - 2)
    index[shown], index[background] = np.arange(len(shown)), size - 1
    matrix = np.zeros((size, size), np.int64)
    np.add.at(matrix, (index[found._row], index[found._column]), found._count)

    ax = style.axes(ax, (6.4, 5.4))
    share = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    share[-1] = matrix[-1] / np.maximum(matrix.sum(axis=0), 1)
    edges = np.arange(size + 1) - 0.5
    signed = np.where(np.eye(size), share, -share)
    if len(used) > most:
        signed[-2, -2] = 0  # Among the merged classes, right and wrong are mixed.
    ax.pcolormesh(
        edges, edges, signed, cmap=_SHADES, vmin=-1, vmax=1, edgecolor="#e4e4e4", linewidth=0.5
    )
    ax.set_ylim(size - 0.5, -0.5)
    crowded, short = size > 6, EngFormatter(places=0, sep="")
    for (row, column), count in np.ndenumerate(matrix):
        if count or row == column == size - 1:
            number = short(int(count)) if crowded and count > 9_999 else f"{count:,}"
            text = number if count else "n/a"
            colour = "white" if signed[row, column] > 0.7 else style.INK
            looks = {"color": colour, "fontsize": 7 if crowded else 10}
            ax.text(column, row, text, looks, ha="center", va="center", in_layout=False)
    ax.set_yticks(range(size), labels, fontsize=9)
    ax.set_xticks(range(size), labels, fontsize=9)
    if size > 4:
        ax.set_xticklabels(labels, rotation=40, ha="right", rotation_mode="anchor")
    style.label_axes(ax, "Confusion matrix", "Predicted as", "Annotated as")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    return ax


def plot_timeline(result: Evaluation, *, window: int | None = None, ax: Axes | None = None) -> Axes:
    """Plots precision and recall over time, one sequence after another.

    Args:
        result: What `evaluate` returned.
        window: As for `timeline`.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> from matplotlib.figure import Figure
        >>> boxes = Boxes([[0, 0, 9, 9]] * 4, frame=[1, 2, 3, 4])
        >>> ax = plot_timeline(evaluate(boxes, boxes), window=2, ax=Figure().add_subplot())
        >>> ax.get_title("left")
        'Over time, in windows of 2 frames'
    """
    found, ax = timeline(result, window=window), style.axes(ax, (11, 3.8))
    columns, sequences = found._columns, found._columns.get("sequence")
    edges = np.r_[0, np.cumsum(columns["frames"], dtype=np.float64)]
    window = found.options["window"]
    detail = ", frame by frame" if window == 1 else f", in windows of {window:,} frames"
    style.label_axes(ax, "Over time" + detail * (len(edges) <= _MOST_STEPS), "Frame", "")
    steps, ratios = _drawn_steps(columns)
    style.fit_ratios(ax, *ratios.values())
    ax.grid(axis="y", alpha=0.25)
    if len(edges) == 1:
        style.note(ax, "No frames")
        return ax

    if sequences is None and isinstance(columns["first_frame"], np.ndarray):
        edges += columns["first_frame"][0]
    for name, values in ratios.items():
        x, y = np.repeat(edges[steps], 2)[1:-1], np.repeat(values, 2)
        ax.plot(x, y, label=name.capitalize(), linewidth=1.4, **style.RATIOS[name])
    ax.margins(x=0)
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    if sequences is None:
        return ax

    firsts = np.flatnonzero(np.r_[True, np.diff(sequences.codes) != 0])
    ax.set_xlabel(f"{edges[-1]:,.0f} frames of {len(firsts):,} sequences, one after another")
    if len(firsts) <= _MOST_SEQUENCE_NAMES:
        bounds = np.r_[edges[firsts], edges[-1]]
        for start, end in zip(bounds[1::2], bounds[2::2], strict=False):
            ax.axvspan(start, end, color="#f0f0f0", linewidth=0, zorder=0)
        names = [style.literal(sequences.id_of(value), 20) for value in sequences.codes[firsts]]
        middles, named = (bounds[:-1] + bounds[1:]) / 2, [0]
        for k in range(1, len(names)):
            if middles[k] - middles[named[-1]] > edges[-1] / 90:  # A line of text apart.
                named.append(k)
        ax.set_xticks(middles[named], [names[k] for k in named])
        if np.diff(middles).min(initial=np.inf) < edges[-1] * max(map(len, names)) / 90:
            ax.tick_params("x", labelrotation=90, labelsize=8)
    return ax


def _drawn_steps(columns: Columns) -> tuple[Integers, dict[str, Floats]]:
    """Returns the windows at which the lines step, and the lines' heights.

    Windows are merged if there are too many to see.
    """
    count = len(columns["tp"])
    firsts = np.arange(0, count, count // _MOST_STEPS + 1)
    tp, fp, fn = (np.add.reduceat(columns[name], firsts) for name in ("tp", "fp", "fn"))
    with np.errstate(invalid="ignore"):
        return np.r_[firsts, count], {"precision": tp / (tp + fp), "recall": tp / (tp + fn)}


def plot_ious(result: Evaluation, *, bins: int = 25, ax: Axes | None = None) -> Axes:
    """Plots a histogram of the true positives' IoUs, with the median marked.

    Args:
        result: What `evaluate` returned.
        bins: As for `iou_distribution`.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> from matplotlib.figure import Figure
        >>> result = evaluate(Boxes([[0, 0, 10, 10]]), Boxes([[0, 0, 10, 8]]))
        >>> plot_ious(result, ax=Figure().add_subplot()).get_legend().texts[0].get_text()
        'Median 0.800'
    """
    found, ax = iou_distribution(result, bins=bins), style.axes(ax)
    widths = np.diff(found.edges)
    ax.bar(found.edges[:-1], found.counts, widths, align="edge", color=style.SKY, edgecolor="white")
    ax.set(xlim=found.edges[[0, -1]], ylim=(0, max(found.counts.max(), 1) * 1.05))
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    style.label_axes(ax, "How tightly the matches fit", "IoU with the annotation", "True positives")
    if result.tp:
        label = f"Median {found.median:.3f}"
        style.legend_below(ax, [ax.axvline(found.median, color=style.INK, ls="--", label=label)], 1)
    else:
        style.note(ax, "No matches")
    return ax
