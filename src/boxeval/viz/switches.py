"""The report's section on tracking, with the frames just before and after the worst switches."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from boxeval.analysis.uncertainty import intervals
from boxeval.data.arrays import Flags
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError
from boxeval.metrics.partial import take
from boxeval.metrics.results import to_records
from boxeval.metrics.settings import Settings
from boxeval.metrics.tracking.events import find_events
from boxeval.metrics.tracking.metric import Tracks
from boxeval.metrics.tracking.result import Tracking
from boxeval.metrics.tracking.track_ids import without_id
from boxeval.pairing.pairs import Pairing
from boxeval.viz import style
from boxeval.viz.captions import Caption, draw_captions
from boxeval.viz.figures import render
from boxeval.viz.media import find_source
from boxeval.viz.overlays import draw_boxes, picture_of, scale_to
from boxeval.viz.tracks import plot_hota, plot_tracks

_MOST_SWITCHES, _MOST_TRACKS, _MOST_NEIGHBOURS = 3, 30, 12
_FIGURES = "sequence HOTA MOTA IDF1 IDSW"
_LOOKS: dict[str, dict[str, Any]] = {
    "Other predictions": {"edgecolor": style.GREY, "linestyle": ":", "linewidth": 1.2},
    "The object": {"edgecolor": style.INK, "linewidth": 1.0},
    "Its old id": {"edgecolor": style.BLUE, "linewidth": 1.8},
    "Its new id": {"edgecolor": style.VERMILION, "linestyle": "--", "linewidth": 1.8},
}


def tracks_of(pairing: Pairing, settings: Settings) -> Tracking | InputError | None:
    """None unless both sides have track ids."""
    for boxes in (pairing.annotations, pairing.predictions):
        if not len(boxes) or ((lacking := without_id(boxes)) is not None and lacking.all()):
            return None
    try:
        return Tracks(**vars(settings) | {"rule": "gated"}).score(pairing)
    except InputError as error:  # The rest of the page does not depend on the ids.
        problem = str(error)
        for boxes in (pairing.annotations, pairing.predictions):
            path = boxes._metadata.path
            problem = problem.replace(f" in {path}:", ":") if path else problem
        return InputError(problem)


def tracking_section(
    result: Tracking | InputError, worst: int, media: Any, first_frame: int | None
) -> dict[str, Any]:
    if isinstance(result, InputError):
        return {"problem": str(result)}
    pairing, switches = result._metric.prepare(result._pairing), []
    for switch in _worst_switches(result, min(worst, _MOST_SWITCHES)):
        for when in ("previous_frame", "frame"):
            draw = partial(_draw, pairing, switch, when, media, first_frame)
            switches.append(render(draw, (5.8, 4.2)))
    lines = min(result.summary["GT_IDs"], _MOST_TRACKS)
    per_sequence = result.per_sequence.select(_FIGURES.split())
    return {
        "problem": None,
        "result": result,
        "intervals": intervals(result) if len(per_sequence) > 1 else None,
        "hota": render(partial(plot_hota, result)),
        "tracks": render(
            partial(plot_tracks, result, most_tracks=_MOST_TRACKS), (11.8, 1.8 + 0.2 * lines)
        ),
        "switches": switches,
        "per_sequence": per_sequence.sort_by("HOTA")[:10].to_pylist()
        if len(per_sequence) > 1
        else [],
        "sequences": len(per_sequence),
    }


def _worst_switches(result: Tracking, count: int) -> list[dict[str, Any]]:
    """A switch does most harm if both ids hold for long."""
    events = find_events(result._partial)
    rows = np.flatnonzero(events["event"].decode() == "switch")
    held = np.minimum(events["matches_before"], events["matches_after"])[rows]
    rows = rows[np.argsort(-held, kind="stable")[:count]]
    return to_records({name: take(each, rows) for name, each in events.items() if name != "name"})


def _draw(
    pairing: Pairing,
    switch: dict[str, Any],
    when: str,
    media: Any,
    first_frame: int | None,
    ax: Axes,
) -> Axes:
    """Draws the object's surroundings in the frame `switch[when]`."""
    frame, sequence = switch[when], switch.get("sequence")
    a, p = pairing.each(lambda boxes: boxes[_rows_at(boxes, switch | {"frame": frame})])
    own, source = a[a.track == switch["annotation"]], {}
    if media and (named := own._ids("frame_name")):
        source = find_source(Path(media), None, None, named.at(0))
    elif media:
        several = sequence is not None and np.ptp(pairing.frames.sequence) > 0
        source = find_source(Path(media), sequence, frame, None, several=bool(several))
    picture = picture_of(pairing, frame, source.get("image"), source.get("video"), first_frame)
    scale = scale_to(pairing, picture)

    box = own.boxes[0] * scale
    centre, reach = (
        (box[:2] + box[2:]) / 2,
        max(box[3] - box[1], box[2] - box[0]) * np.array([1.6, 1.1]),
    )
    view, corners = np.r_[centre - reach, centre + reach], p.boxes * scale
    is_near = ((corners[:, :2] < view[2:]) & (corners[:, 2:] > view[:2])).all(axis=1)
    is_old, is_new = (p.track == switch[name] for name in ("previous_prediction", "prediction"))
    groups = is_near & ~is_old & ~is_new, None, is_near & is_old, is_near & is_new
    if picture is not None:
        ax.imshow(picture, extent=(0, picture.width, picture.height, 0))
    handles, captions = [], list[Caption]()
    for (name, look), rows in zip(_LOOKS.items(), groups, strict=True):
        boxes = box[None] if rows is None else corners[rows]
        handles.append(draw_boxes(ax, name, boxes, look, outlined=picture is not None))
        ids = [] if rows is None else p._columns["track"].take(rows).tolist()[:_MOST_NEIGHBOURS]
        texts = (f"id {style.literal(each, 14)}" for each in ids)
        captions[:0] = (
            Caption(t, t, at, look["edgecolor"], "w") for t, at in zip(texts, boxes, strict=False)
        )
    ax.set(xlim=view[[0, 2]], ylim=view[[3, 1]], aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_color(style.GREY)
    place = "" if sequence is None else f"{style.literal(sequence, 24)}, "
    title = f"{place}frame {frame}: track {style.literal(switch['annotation'], 14)}"
    ax.set_title(
        f"{title} {'after' if when == 'frame' else 'before'} the switch",
        loc="left",
        fontsize=10,
        fontweight="bold",
    )
    style.legend_below(ax, handles, 4, gap=0.3)
    draw_captions(ax, captions, view)
    return ax


def _rows_at(boxes: Boxes, key: dict[str, Any]) -> Flags:
    rows: Flags = ~boxes._columns.get("filtered", np.zeros(len(boxes), np.bool_))
    for name in ("frame", "sequence", "label"):
        if ids := boxes._ids(name):
            rows &= ids.codes == (
                key[name] if ids.categories is None else ids.categories.index(key[name])
            )
    return rows
