"""Draws a region's polygon and the limit of its margin, on the ground or in the image."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from boxeval.data.arrays import Floats
from boxeval.regions import Region
from boxeval.regions.homographies import homogeneous
from boxeval.viz import style


def draw_region(ax: Axes, region: Region, homography: Floats, **looks: Any) -> list[Any]:
    """Draws in the plane that `homography` maps from, and returns the lines for a legend."""
    start = region.polygon
    along = np.linspace(0, 1, max(2, 1200 // len(start)))[:, None, None]
    edges = (start + along * (np.roll(start, -1, axis=0) - start)).swapaxes(0, 1)
    lines: list[tuple[str, Any, Floats]] = [("Region", "-", edges.reshape(-1, 2))]
    if region.margin:
        lines.append((f"Margin of {region.margin:g}", (0, (5, 3)), _margin_limit(region, edges)))
    handles = []
    for label, linestyle, points in lines:
        seen = homogeneous(points) @ np.linalg.inv(homography).T
        x, y = seen[:, :2].T / np.where(seen[:, 2] > 0, seen[:, 2], np.nan)
        handles += ax.plot(x, y, color=style.GREEN, linestyle=linestyle, label=label, **looks)
    return handles


def _margin_limit(region: Region, edges: Floats) -> Floats:
    """Moves the edges outwards and joins them by arcs. A point nearer to another edge is NaN."""
    corner = edges[:, -1]
    dx, dy = (corner - edges[:, 0]).T
    centred = corner - corner.mean(axis=0)
    turning = np.sign((centred[:, 0] * dy - centred[:, 1] * dx).sum())
    outwards = np.arctan2(dy, dx) - turning * np.pi / 2
    bend = (np.roll(outwards, -1) - outwards + np.pi) % (2 * np.pi) - np.pi
    arcs = outwards[:, None] + bend[:, None] * np.linspace(0, 1, min(edges.shape[1], 12))

    def reach(angle: Floats) -> Any:
        return region.margin * np.stack([np.cos(angle), np.sin(angle)], axis=-1)

    lines = [edges + reach(outwards)[:, None], corner[:, None] + reach(arcs)]
    points: Floats = np.concatenate(lines, axis=1).reshape(-1, 2)
    nearer = Region(region.polygon, margin=0.999 * region.margin).contains(np.tile(points, 2))
    points[nearer] = np.nan
    return points
