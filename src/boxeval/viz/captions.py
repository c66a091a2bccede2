"""Draws captions so that they do not hide each other and, where possible, do not hide boxes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from boxeval.data.arrays import Floats
from boxeval.geometry import pairwise_iou

# In points.
_FONT, _LINE, _LETTER = 7.5, 11.0, 4.5
_MOST_LINES_AWAY = 6
_MOST_COVER = 0.11  # The share of the canvas that captions may cover.


class Caption(NamedTuple):
    text: str
    short: str
    box: Floats
    colour: str
    ink: str


def draw_captions(ax: Axes, captions: list[Caption], view: Floats) -> None:
    """Draws each caption at the best free location above or below its box.

    A line joins a distant caption to its box. If there is little room, the short texts are used and
    later captions are left out.
    """
    if not captions:
        return
    figure = ax.figure.figure
    if (layout := figure.get_layout_engine()) is not None:
        layout.execute(figure)
    room = np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi
    points_per_unit = (room / (view[2:] - view[:2])).min()
    canvas = view * points_per_unit
    letters = _MOST_COVER * np.prod(canvas[2:] - canvas[:2]) / (_LINE * _LETTER)
    if sum(len(caption.text) for caption in captions) > letters:
        captions = [caption._replace(text=caption.short) for caption in captions]
        fitting = np.searchsorted(np.cumsum([len(c.text) for c in captions]), letters)
        captions = captions[: fitting + 1]
    boxes = np.array([np.clip(c.box.reshape(2, 2), view[:2], view[2:]).ravel() for c in captions])
    # A caption hides little of a large box.
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1) * points_per_unit**2
    small = boxes[areas < (6 * _LINE) ** 2]
    drawn = np.empty((0, 4))
    away, below, to_left = np.indices((_MOST_LINES_AWAY, 2, 2)).reshape(3, -1)
    for caption, box in zip(captions, boxes, strict=True):
        left, top, right, bottom = box * points_per_unit
        width = _LETTER * len(caption.text) + 2
        x = np.where(to_left, right - width, left)
        y = np.where(below, bottom + away * _LINE, top - (away + 1) * _LINE)
        # The last candidate is inside the box. It is for a box that fills the picture.
        inside = [left, top, left + width, top + _LINE]
        candidates = np.vstack([np.c_[x, y, x + width, y + _LINE], inside])
        cost = (
            np.r_[0.25 * away + 0.05 * below + 0.02 * to_left, 0.6]
            + 30 * (1 - _covered(candidates, canvas[None]))
            + 30 * _covered(candidates, drawn)
            + np.minimum(_covered(candidates, small * points_per_unit), 1.2)
        )
        best = int(cost.argmin())
        if _covered(candidates, drawn)[best] > 0.15:
            continue
        drawn = np.vstack([drawn, candidates[best]])
        if best == len(away):
            _draw(ax, caption, box[:2], 0, below=True, to_left=False)
        else:
            corner = box[[2 * to_left[best], 1 + 2 * below[best]]]
            _draw(ax, caption, corner, away[best], below=below[best], to_left=to_left[best])


def _covered(candidates: Floats, others: Floats) -> Any:
    return pairwise_iou(others, candidates, metric="ioa", zero_division=0).sum(axis=0)


def _draw(ax: Axes, caption: Caption, at: Floats, away: int, *, below: bool, to_left: bool) -> None:
    line = {"arrowstyle": "-", "color": caption.colour, "lw": 0.7, "shrinkA": 0, "shrinkB": 0}
    ax.annotate(
        caption.text,
        (at[0], at[1]),
        (0, (away * _LINE + 1.5) * (-1 if below else 1)),
        textcoords="offset points",
        arrowprops=line | {"relpos": (float(to_left), float(below))} if away else None,
        annotation_clip=False,
        ha="right" if to_left else "left",
        va="top" if below else "bottom",
        fontsize=_FONT,
        color=caption.ink,
        bbox={"facecolor": caption.colour, "linewidth": 0, "pad": 1},
        in_layout=False,
    )
