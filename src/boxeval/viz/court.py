"""A map of where the errors stand."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from boxeval.analysis.results import outcomes_of
from boxeval.arrays import Floats
from boxeval.evaluation import Evaluation
from boxeval.regions import Region
from boxeval.viz import style
from boxeval.viz.outlines import draw_region

_MOST_MARKS = 4_000


def plot_court(result: Evaluation, *, region: Region | None = None, ax: Axes | None = None) -> Axes:
    """False positives and misses, seen from above. Without a region, at their feet in the image.

    Args:
        region: The ground to draw on, in place of the result's own. It filters nothing here, so an
            unfiltered result shows what a margin would take out.
    """
    outcomes, ax = outcomes_of(result), style.axes(ax, (6.4, 5.4))
    pairing, region = outcomes.pairing, region or result.settings.region
    # One sample for both kinds, so that their densities compare.
    share = min(1, _MOST_MARKS / max(result.fp + result.fn, 1))
    rng, handles, marks = np.random.default_rng(0), [], []
    cross: dict[str, Any] = {"marker": "x", "color": style.VERMILION}
    ring: dict[str, Any] = {"marker": "o", "facecolor": "none", "edgecolor": style.BLUE}
    for name, boxes, wrong, looks in (
        ("False positives", pairing.predictions, outcomes.false_positive, cross),
        ("Misses", pairing.annotations, outcomes.missed, ring),
    ):
        rows = np.flatnonzero(wrong)
        sample = boxes[rng.choice(rows, int(np.ceil(share * len(rows))), replace=False)]
        points = _feet(sample.boxes) if region is None else region.project(sample)
        label = f"{name} ({len(rows):,})"
        handles.append(
            ax.scatter(
                *points.T, 16, linewidth=0.8, alpha=0.6, label=label, rasterized=True, **looks
            )
        )
        marks.append(points)

    ax.set_aspect("equal")
    remarks = [f"a sample of {share:.2g} of them"] * (share < 1)
    from_above = region is not None and region.homography is not None
    if region is not None:
        handles += draw_region(ax, region, np.eye(3))
        if hidden := _frame_view(ax, region, np.concatenate(marks)):
            remarks.append(f"{hidden / share:,.0f} lie outside this view")
    if region is None or not _mirrors(region):
        ax.invert_yaxis()
    title = "Errors seen from above" if from_above else "Errors in the image"
    unit = "the region's units" if from_above else "image coordinates"
    style.label_axes(ax, title, "; ".join([f"x in {unit}", *remarks]), "y")
    style.legend_below(ax, list(handles), 2)
    return ax


def _feet(corners: Any) -> Floats:
    return np.column_stack([corners[:, ::2].mean(axis=1), corners[:, 3]])


def _mirrors(region: Region) -> bool:
    """Whether the ground's axes turn the other way from the image's, whose y points down."""
    given = region.homography
    first = next(iter(given)) if isinstance(given, dict) else None
    return bool(np.linalg.det(region.homographies([first])[0]) < 0)


def _frame_view(ax: Axes, region: Region, points: Floats) -> int:
    """Shows the region and the marks near it. Gives the number of the others."""
    low, high = (
        region.polygon.min(axis=0) - region.margin,
        region.polygon.max(axis=0) + region.margin,
    )
    size = (high - low).max()
    # Points near the horizon land any distance away.
    near = points[((points > low - size / 2) & (points < high + size / 2)).all(axis=1)]
    shown = np.vstack([low, high, near])
    low, high = shown.min(axis=0) - size / 30, shown.max(axis=0) + size / 30
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    return len(points) - len(near)
