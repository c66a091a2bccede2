"""Draws one frame, and shows what each box counted as."""

from __future__ import annotations

from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from PIL import Image

from boxeval import _core
from boxeval.analysis.causes import FN_CAUSES, FP_CAUSES, usual_causes
from boxeval.analysis.results import class_names, matches_of
from boxeval.data.arrays import Floats, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id, Ids
from boxeval.data.units import LARGEST_NORMALIZED
from boxeval.errors import InputError, require
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import key_columns, to_records
from boxeval.pairing.pairs import Pairing
from boxeval.pairing.thresholds import are_below
from boxeval.viz import style
from boxeval.viz.captions import Caption, draw_captions
from boxeval.viz.media import read_image, read_video_frame
from boxeval.viz.outlines import draw_region

_TP, _FP, _MISS = "TP, with its IoU", "FP", "Miss"
# In drawing order.
_LOOKS: dict[str, dict[str, Any]] = {
    "Filtered out": {"edgecolor": style.GREY, "linestyle": ":", "linewidth": 1.0},
    "Ignored": {"edgecolor": style.GREY, "linestyle": "-.", "linewidth": 1.2},
    "Annotation": {"edgecolor": style.INK, "linewidth": 0.8},
    _TP: {"edgecolor": style.BLUE, "linewidth": 1.8},
    _MISS: {"edgecolor": style.PURPLE, "linewidth": 1.8, "hatch": "//"},
    _FP: {"edgecolor": style.VERMILION, "linestyle": "--", "linewidth": 1.8},
}
_MOST_CAPTIONS, _MOST_VECTOR_BOXES = 60, 300

# The corners of boxes of one kind, and the full and short caption of each.
_Group: TypeAlias = tuple[Any, list[tuple[str, str]]]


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
    """Draws a frame's annotations, true positives, false positives and misses, and the region.

    Args:
        result: What `evaluate` returned.
        frame: The frame's id or image name. It may be left out if there is only one frame.
        sequence: The sequence's id. It may be left out if there is only one sequence.
        image: A file, a Pillow image or an RGB array to draw on.
        video: A video file to take the frame from. Without this or `image`, the canvas is blank.
        first_frame: The id of the video's first frame. By default 1, or 0 if there is a frame 0.
        ax: The Matplotlib axes to draw on. The default is a new pyplot figure.

    Returns:
        The axes.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> from matplotlib.figure import Figure
        >>> result = evaluate(Boxes([[0, 0, 9, 9]], frame=7), Boxes([[0, 0, 9, 8]], frame=7))
        >>> overlay(result, 7, ax=Figure().add_subplot()).get_title("left")
        'frame 7: 1 TP, 0 FP, 0 missed'
    """
    pairing = matches_of(result).pairing
    index, key = _find_frame(pairing, sequence, frame)
    picture = picture_of(pairing, key["frame"], image, video, first_frame)
    rows = [np.flatnonzero(side == index) for side in pairing.frame_of]
    groups = _groups(result, *rows)
    scale = scale_to(pairing, picture)
    view = _view_of(groups) if picture is None else np.r_[0.0, 0.0, picture.size]

    ax = style.axes(ax, (9, 6.2))
    if picture is not None:
        ax.imshow(picture, extent=(0, picture.width, picture.height, 0))
    handles = [
        draw_boxes(ax, name, boxes * scale, _LOOKS[name], outlined=picture is not None)
        for name, (boxes, _) in groups.items()
        if len(boxes)
    ]
    if (region := result.settings.region) is not None:
        homography = region._homographies([key.get("sequence")])[0]
        handles += draw_region(ax, region, homography, zorder=0.5)
    ax.set(xlim=view[[0, 2]], ylim=view[[3, 1]], aspect="equal", xticks=[], yticks=[])
    ax.spines[:].set_color(style.GREY)
    tp, fp, fn = (len(groups[name][0]) for name in (_TP, _FP, _MISS))
    where = [style.literal(key["sequence"], 32)] if "sequence" in key else []
    if key["frame"] is not None:
        where.append(style.literal(key.get("name") or f"frame {key['frame']}", 32))
    title = f"{', '.join(where)}: " * bool(where) + f"{tp} TP, {fp} FP, {fn} missed"
    ax.set_title(title, loc="left", fontsize=10, fontweight="bold")
    if handles:
        style.legend_below(ax, handles, 4, gap=0.3)
    captions = [
        Caption(*words, box * scale, _LOOKS[name]["edgecolor"], "k" if name == _MISS else "w")
        for name in (_MISS, _FP, _TP)
        if len(groups[name][1]) <= _MOST_CAPTIONS
        for box, words in zip(*groups[name], strict=True)
    ]
    draw_captions(ax, captions, view)
    return ax


def draw_boxes(ax: Axes, name: str, boxes: Floats, look: dict[str, Any], *, outlined: bool) -> Any:
    """Returns the legend entry. A white outline keeps the boxes visible on any photograph."""
    looks: dict[str, Any] = {"facecolor": "none", **look}
    corners = list(boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2))
    outline = {"facecolor": "none", "edgecolor": "w", "linewidth": looks["linewidth"] + 1.2}
    is_many = len(boxes) > _MOST_VECTOR_BOXES
    for layer in [outline] * outlined + [looks]:
        ax.add_collection(PolyCollection(corners, rasterized=is_many, **layer))
    return Patch(label=name, **looks)


def _find_frame(
    pairing: Pairing, sequence: Id | None, frame: Id | None
) -> tuple[int, dict[str, Any]]:
    """Returns the frame's index in `frame_keys` (-1 for an empty video frame), and its ids."""
    frames, sequences = pairing.frame_keys["frame"], pairing.frame_keys.get("sequence")
    indices = np.arange(pairing.frame_count)
    if sequence is not None:
        indices = indices[_is_named(sequence, sequences)] if sequences else indices[:0]
        require(len(indices), "sequence", sequence, "one that the result has")
    elif sequences and len(indices) and sequences.codes[0] != sequences.codes[-1]:
        raise InputError("sequence: got None, expected one of the result's several sequences")
    found = indices if frame is None else indices[_is_named(frame, frames.take(indices))]
    if len(found) == 1:
        return int(found[0]), to_records(key_columns(pairing.frame_keys, found))[0]
    if len(indices) and pairing.is_numbered:
        first, last = to_records(key_columns(pairing.frame_keys, indices[[0, -1]]))
        if isinstance(frame, int | np.integer) and first["frame"] < frame < last["frame"]:
            return -1, first | {"frame": int(frame)}
    examples = frames.take(indices[:3]).tolist()
    raise InputError(f"frame: got {frame!r}, expected one that the result has, such as {examples}")


def _is_named(wanted: Id, ids: Ids) -> Any:
    by_id = ids.decode() == wanted
    return by_id if by_id.any() else np.array(ids.detail("names"), object) == wanted


def picture_of(
    pairing: Pairing, frame: Id | None, image: Any, video: Any, first_frame: int | None
) -> Image.Image | None:
    if video is None:
        return None if image is None else read_image(image)
    if image is not None:
        raise InputError("image and video: got both, expected one to draw on")
    if not isinstance(frame, int):
        raise InputError(f"video: got frame {frame!r}, expected frames that are numbers")
    if first_frame is None:
        first_frame = 0 if (pairing.frame_keys["frame"].codes == 0).any() else 1
    return read_video_frame(video, frame - first_frame)


def _groups(result: Evaluation, a_rows: Integers, p_rows: Integers) -> dict[str, _Group]:
    """The corners and captions of the boxes of each kind in `_LOOKS`."""
    matches, causes = matches_of(result), usual_causes(result)
    pairing, matched = matches.pairing, matches.matched_annotation[p_rows]
    annotations, predictions = pairing.annotations[a_rows], pairing.predictions[p_rows]
    names = class_names(pairing.classes)

    a_class, p_class = pairing.class_of.annotations[a_rows], pairing.class_of.predictions[p_rows]

    def group(boxes: Boxes, chosen: Any, captions: list[str], *, scored: bool = False) -> _Group:
        classes = (a_class if boxes is annotations else p_class)[chosen]
        about = [[style.literal(names[k], 14)] * (len(names) > 1) for k in classes]
        for words, score in zip(
            about, boxes._columns["score"][chosen] if scored else (), strict=False
        ):
            words.append(f"{score:.2f}")
        pairs = zip(map(" ".join, about), captions, strict=True)
        # Where there is little room, the box's colour has to say the rest.
        texts = [
            (
                f"{own}, {text}" if own else text,
                own if own and not text[0].isdigit() else text.partition(":")[0],
            )
            for own, text in pairs
        ]
        return boxes.boxes[chosen], texts

    def with_causes(word: str, codes: Any, named: dict[int, str]) -> list[str]:
        # The last cause means that no box is near. The picture shows that, so it is not written.
        words = {code: f"{word}: {cause.replace('_', ' ')}" for code, cause in named.items()}
        return [word if code == max(named) else words[code] for code in codes.tolist()]

    missed, found = matches.missed[a_rows], matches.matched_prediction[a_rows] >= 0
    tp, fp = matched >= 0, matched == _core.FALSE_POSITIVE
    # There can be hundreds of predictions below `min_score`, and they would hide the rest.
    outside = matched == _core.FILTERED
    if result.settings.min_score is not None:
        outside &= ~are_below(pairing.subset(a_rows, p_rows), result.settings.min_score)
    ignored = annotations.boxes[~(missed | found)], predictions.boxes[matched == _core.IGNORED]
    why_missed = with_causes("miss", causes.of_annotation[a_rows[missed]], FN_CAUSES)
    why_false = with_causes("FP", causes.of_prediction[p_rows[fp]], FP_CAUSES)
    return {
        "Filtered out": (predictions.boxes[outside], []),
        "Ignored": (np.concatenate(ignored), []),
        "Annotation": (annotations.boxes[found], []),
        _TP: group(predictions, tp, [f"{iou:.2f}" for iou in matches.iou[p_rows[tp]]]),
        _MISS: group(annotations, missed, why_missed),
        _FP: group(predictions, fp, why_false, scored=pairing.has_scores),
    }


def scale_to(pairing: Pairing, picture: Image.Image | None) -> Floats:
    """Returns the factors that convert corners to the picture's pixels."""
    normalized = pairing.annotations._metadata.normalized
    if normalized is None:
        extent = max(side._statistics.extent for side in (pairing.annotations, pairing.predictions))
        normalized = extent <= LARGEST_NORMALIZED
    return np.tile(picture.size, 2) * 1.0 if picture is not None and normalized else np.ones(4)


def _view_of(groups: dict[str, _Group]) -> Any:
    """The corners of a blank canvas around the boxes that count."""
    counted = np.concatenate([groups[name][0] for name in (_TP, _FP, _MISS, "Annotation")])
    boxes = counted if len(counted) else np.concatenate([boxes for boxes, _ in groups.values()])
    corners = boxes.reshape(-1, 2).astype(np.float64) if len(boxes) else np.zeros((1, 2))
    low, high = corners.min(axis=0), corners.max(axis=0)
    # Room for captions, and a shape between 4:3 and 16:9.
    width, height = (high - low) * [1.12, 1.25] if (high > low).any() else (1, 1)
    half = np.array([max(width, height * 4 / 3), max(height, width * 9 / 16)]) / 2
    return np.r_[(low + high) / 2 - half, (low + high) / 2 + half]
