"""A map of where the errors are."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from boxeval.analysis.results import matches_of
from boxeval.data.arrays import Floats
from boxeval.errors import require_choice
from boxeval.metrics.detection import Evaluation
from boxeval.regions import Region
from boxeval.viz import style
from boxeval.viz.outlines import draw_region

_MOST_MARKS = 4_000
_NAMES = {"both": "Errors", "fp": "False positives", "fn": "Misses"}
_MARKS = {
    "fp": {"marker": "x", "color": style.VERMILION},
    "fn": {"marker": "o", "facecolor": "none", "edgecolor": style.BLUE},
}


def plot_court(
    result: Evaluation,
    *,
    errors: Literal["both", "fp", "fn"] = "both",
    region: Region | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Plots where the false positives and misses are, seen from above.

    Without a homography, they are drawn in image coordinates. Without a region, each mark is at the
    middle of its box's bottom edge.

    Args:
        result: What `evaluate` returned.
        errors: "fp" for false positives, "fn" for misses, or "both".
        region: The region to draw on, instead of the result's own. It filters nothing here, so an
            unfiltered result shows what a margin would remove.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, Region, evaluate
        >>> from matplotlib.figure import Figure
        >>> result = evaluate(Boxes([]), Boxes([[600, 400, 640, 500]]))
        >>> court = Region.load("examples/clip/court.json")
        >>> plot_court(result, region=court, ax=Figure().add_subplot()).get_title("left")
        'Errors from above'
    """
    require_choice("errors", errors, ("both", "fp", "fn"))
    matches, ax = matches_of(result), style.axes(ax, (6.4, 5.4))
    pairing, region = matches.pairing, region or result.settings.region
    kinds = ["fp", "fn"] if errors == "both" else [errors]
    # The same share of both kinds is drawn, so that their densities can be compared.
    share = min(1, _MOST_MARKS / max(sum(getattr(result, kind) for kind in kinds), 1))
    rng, handles, marks = np.random.default_rng(0), [], []
    for kind in kinds:
        boxes = pairing.predictions if kind == "fp" else pairing.annotations
        rows = np.flatnonzero(matches.false_positive if kind == "fp" else matches.missed)
        count = min(math.ceil(share * len(rows)), len(rows))
        sample = boxes[rng.choice(rows, count, replace=False)]
        points = _feet(sample.boxes) if region is None else region.project(sample)
        label = f"{_NAMES[kind]} ({len(rows):,})"
        looks: dict[str, Any] = {"linewidth": 0.8, "alpha": 0.6, "rasterized": True, **_MARKS[kind]}
        handles.append(ax.scatter(points[:, 0], points[:, 1], 16, label=label, **looks))
        marks.append(points)

    ax.set_aspect("equal")
    from_above = region is not None and region.homography is not None
    remarks = [f"x in {'the units of the region' if from_above else 'the image'}"]
    if share < 1:
        remarks.append(f"A random {sum(map(len, marks)):,} are drawn")
    if region is not None:
        handles += draw_region(ax, region, np.eye(3))
        if hidden := _frame_view(ax, region, np.concatenate(marks)):
            remarks.append(f"Outside this view: {hidden:,}")
    if region is None or not _mirrors(region):
        ax.invert_yaxis()
    title = f"{_NAMES[errors]} {'from above' if from_above else 'in the image'}"
    style.label_axes(ax, title, "\n".join(remarks), "y")
    style.legend_below(ax, list(handles), 2, gap=2.4 + len(remarks))
    return ax


def _feet(corners: Any) -> Floats:
    return np.column_stack([corners[:, ::2].mean(axis=1), corners[:, 3]])


def _mirrors(region: Region) -> bool:
    """Whether the ground's axes are a mirror image of the image's axes, whose y points down."""
    given = region.homography
    first = next(iter(given)) if isinstance(given, dict) else None
    return bool(np.linalg.det(region._homographies([first])[0]) < 0)


def _frame_view(ax: Axes, region: Region, points: Floats) -> int:
    """Fits the view to the region and the marks near it. Returns how many marks are left out."""
    low = region.polygon.min(axis=0) - region.margin
    high = region.polygon.max(axis=0) + region.margin
    size = (high - low).max()
    # Points near the horizon can be projected extremely far away.
    near = points[((points > low - size / 2) & (points < high + size / 2)).all(axis=1)]
    shown = np.vstack([low, high, near])
    low, high = shown.min(axis=0) - size / 30, shown.max(axis=0) + size / 30
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    return len(points) - len(near)
