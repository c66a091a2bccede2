"""One frame with what became of each box."""

from __future__ import annotations

from os import PathLike
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from PIL import Image

from boxeval import _core
from boxeval.analysis.causes import FN_CAUSES, FP_CAUSES, usual_causes
from boxeval.analysis.footage import is_numbered
from boxeval.analysis.results import class_names, frame_columns, outcomes_of
from boxeval.arrays import Floats, Integers
from boxeval.boxes import Boxes
from boxeval.errors import InputError
from boxeval.evaluation import Evaluation
from boxeval.ids import Id, Ids
from boxeval.pairing import Pairing
from boxeval.scaling import LARGEST_NORMALIZED
from boxeval.tables import to_records
from boxeval.viz import style
from boxeval.viz.media import read_image, read_video_frame
from boxeval.viz.outlines import draw_region

# In drawing order.
_LOOKS: dict[str, dict[str, Any]] = {
    "Filtered out": {"edgecolor": style.GREY, "linestyle": ":", "linewidth": 1.0},
    "Ignored": {"edgecolor": style.GREY, "linestyle": "-.", "linewidth": 1.2},
    "Annotation": {"edgecolor": style.INK, "linewidth": 0.8},
    "TP, with its IoU": {"edgecolor": style.BLUE, "linewidth": 1.8},
    "Miss": {"edgecolor": style.PURPLE, "linewidth": 1.8, "hatch": "//"},
    "FP": {"edgecolor": style.VERMILION, "linestyle": "--", "linewidth": 1.8},
}
_MOST_CAPTIONS, _MOST_VECTOR_BOXES = 40, 300


def overlay(
    result: Evaluation,
    frame: Id | None = None,
    *,
    sequence: Id | None = None,
    image: Any = None,
    video: str | PathLike[str] | None = None,
    first_frame: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws a frame's annotations, TPs, FPs and misses, and the region.

    Args:
        frame, sequence: Ids, or the frame's image name. Either may be left out if there is one only.
        image: A file, a Pillow image or an RGB array to draw on.
        video: A video file to take the frame from. With neither, the canvas is blank.
        first_frame: The id of the video's first frame. By default 1, or 0 if there is a frame 0.
    """
    pairing = outcomes_of(result).pairing
    place, key = _find_frame(pairing, sequence, frame)
    picture = _picture(pairing, key["frame"], image, video, first_frame)
    rows = [np.flatnonzero(side == place) for side in pairing.frame_index[2:]]
    groups = _groups(result, *rows)
    scale, view = _view(pairing, key["frame"], picture, [boxes for boxes, _ in groups.values()])

    ax = style.axes(ax, (9, 6.2))
    halo: dict[str, Any] = {}
    if picture is not None:
        ax.imshow(picture, extent=(0, picture.width, picture.height, 0))
    handles: list[Any] = []
    for name, (boxes, captions) in groups.items():
        if len(boxes):
            looks = _LOOKS[name] | {"facecolor": "none"}
            if picture is not None:
                halo = {
                    "path_effects": [withStroke(linewidth=looks["linewidth"] + 1.4, foreground="w")]
                }
            corners = (boxes * scale)[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
            many = len(boxes) > _MOST_VECTOR_BOXES
            ax.add_collection(PolyCollection(list(corners), rasterized=many, **looks, **halo))
            handles.append(Patch(label=name, **looks))
            _caption(ax, name, boxes * scale, captions, view)
    if (region := result.settings.region) is not None:
        handles += draw_region(
            ax, region, region.homographies([key.get("sequence")])[0], zorder=0.5
        )

    ax.set(xlim=view[[0, 2]], ylim=view[[3, 1]], aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_color(style.GREY)
    tp, fp, fn = (len(groups[name][0]) for name in ("TP, with its IoU", "FP", "Miss"))
    where = [style.literal(key["sequence"], 32)] if "sequence" in key else []
    if key["frame"] is not None:
        where.append(style.literal(key.get("name") or f"frame {key['frame']}", 32))
    title = f"{', '.join(where)}: " * bool(where) + f"{tp} TP, {fp} FP, {fn} missed"
    ax.set_title(title, loc="left", fontsize=10, fontweight="bold")
    if handles:
        style.legend_below(ax, handles, 4, gap=0.3)
    return ax


def _find_frame(
    pairing: Pairing, sequence: Id | None, frame: Id | None
) -> tuple[int, dict[str, Any]]:
    """The frame's place in `frame_index`, or -1 for a video's frame without boxes, and its ids."""
    index, boxes = pairing.frame_index, pairing.annotations
    places = np.arange(len(index.frame))
    if sequence is not None:
        places = places[_is_named(sequence, boxes.sequence_ids, index.sequence)]
        if not len(places):
            raise InputError(f"sequence: got {sequence!r}, expected one that the result has")
    elif index.sequence is not None and len(places) and index.sequence[0] != index.sequence[-1]:
        raise InputError("sequence: got None, expected one of the result's several sequences")
    found = (
        places if frame is None else places[_is_named(frame, boxes.frame_ids, index.frame[places])]
    )
    if len(found) == 1:
        return int(found[0]), to_records(frame_columns(pairing, found))[0]
    if len(places) and is_numbered(pairing):
        first, last = to_records(frame_columns(pairing, places[[0, -1]]))
        if isinstance(frame, int | np.integer) and first["frame"] < frame < last["frame"]:
            return -1, first | {"frame": int(frame)}
    examples = [record["frame"] for record in to_records(frame_columns(pairing, places[:3]))]
    raise InputError(f"frame: got {frame!r}, expected one that the result has, such as {examples}")


def _is_named(wanted: Id, ids: Ids | None, values: Integers | None) -> Any:
    if ids is None or values is None:
        return slice(0)
    by_id = ids.decode(values) == wanted
    return by_id if by_id.any() else np.array(ids.names_of(values), object) == wanted


def _picture(
    pairing: Pairing, frame: Id | None, image: Any, video: Any, first_frame: int | None
) -> Image.Image | None:
    if video is None:
        return None if image is None else read_image(image)
    if image is not None:
        raise InputError("image and video: got both, expected one to draw on")
    if not isinstance(frame, int):
        raise InputError(f"video: got frame {frame!r}, expected frames that are numbers")
    if first_frame is None:
        first_frame = 0 if (pairing.frame_index.frame == 0).any() else 1
    return read_video_frame(video, frame - first_frame)


def _groups(
    result: Evaluation, a_rows: Integers, p_rows: Integers
) -> dict[str, tuple[Any, list[str]]]:
    """The corners and captions of the boxes of each kind in `_LOOKS`."""
    outcomes, causes = outcomes_of(result), usual_causes(result)
    pairing, partner = outcomes.pairing, outcomes.partner[p_rows]
    annotations, predictions = pairing.annotations[a_rows], pairing.predictions[p_rows]
    names = class_names(pairing)

    def group(boxes: Boxes, chosen: Any, captions: list[str]) -> tuple[Any, list[str]]:
        if len(names) > 1:
            classes = pairing.class_of(boxes)[chosen]
            captions = [
                f"{style.literal(names[k], 14)} {c}" for k, c in zip(classes, captions, strict=True)
            ]
        return boxes.boxes[chosen], captions

    def with_causes(word: str, codes: Any, named: dict[int, str]) -> list[str]:
        # The usual cause, that nothing is near, is plain to see.
        return [
            word + f": {named[code]}".replace("_", " ") * (code != max(named)) for code in codes
        ]

    missed, found = outcomes.missed[a_rows], outcomes.prediction_of[a_rows] >= 0
    tp, fp = partner >= 0, partner == _core.FALSE_POSITIVE
    # Those below `min_score` can be hundreds, and would bury the rest.
    outside = partner == _core.DROPPED
    if result.settings.min_score is not None and predictions.score is not None:
        outside &= predictions.score >= np.float64(result.settings.min_score)
    ignored = [annotations.boxes[~(missed | found)], predictions.boxes[partner == _core.EXCUSED]]
    return {
        "Filtered out": (predictions.boxes[outside], []),
        "Ignored": (np.concatenate(ignored), []),
        "Annotation": (annotations.boxes[found], []),
        "TP, with its IoU": group(
            predictions, tp, [f"{iou:.2f}" for iou in outcomes.iou[p_rows[tp]]]
        ),
        "Miss": group(
            annotations,
            missed,
            with_causes("miss", causes.of_annotation[a_rows[missed]].tolist(), FN_CAUSES),
        ),
        "FP": group(
            predictions, fp, with_causes("FP", causes.of_prediction[p_rows[fp]].tolist(), FP_CAUSES)
        ),
    }


def _view(
    pairing: Pairing, frame: Id | None, picture: Image.Image | None, drawn: list[Any]
) -> tuple[Floats, Floats]:
    """What to multiply corners by, and the corners of the canvas."""
    boxes = pairing.annotations
    if picture is not None:
        size = np.tile(np.array(picture.size, np.float64), 2)
        shares = boxes.origin.normalized
        if shares is None:
            shares = (
                max(boxes.survey.extent, pairing.predictions.survey.extent) <= LARGEST_NORMALIZED
            )
        return size if shares else np.ones(4), size * [0, 0, 1, 1]
    if is_numbered(pairing):
        # A sample of the whole video gives every frame the same view.
        drawn = [*drawn, boxes[:: len(boxes) // 2000 + 1].boxes]
    corners = np.concatenate(drawn).reshape(-1, 2)
    low, high = (corners.min(axis=0), corners.max(axis=0)) if len(corners) else np.zeros((2, 2))
    border = (high - low).max() / 20 or 1
    return np.ones(4), np.r_[low - border, high + border]


def _caption(ax: Axes, kind: str, boxes: Any, captions: list[str], view: Floats) -> None:
    """Each kind has its own corner of the box, so that boxes that coincide stay legible."""
    if not 0 < len(captions) <= _MOST_CAPTIONS:
        return
    colour = _LOOKS[kind]["edgecolor"]
    for (left, top, right, bottom), text in zip(boxes, captions, strict=True):
        y, side = (bottom, "top") if kind == "Miss" else (top, "top" if kind == "FP" else "bottom")
        slack = (view[3] - view[1]) / 25
        if not view[1] + slack < y < view[3] - slack:
            y, side = (
                (max(y, view[1]), "top") if y <= view[1] + slack else (min(y, view[3]), "bottom")
            )
        near_right = left > view[2] - (view[2] - view[0]) / 6
        ax.text(
            min(right, view[2]) if near_right else max(left, view[0]),
            y,
            text,
            ha="right" if near_right else "left",
            va=side,
            fontsize=7.5,
            color="black" if kind == "Miss" else "white",
            bbox={"facecolor": colour, "linewidth": 0, "pad": 1},
            clip_on=True,
            in_layout=False,
        )
