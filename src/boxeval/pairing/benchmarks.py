"""What the tracking benchmarks remove before any metric, as TrackEval does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Flags, Indices
from boxeval.data.boxes import Boxes, Side
from boxeval.data.ids import Ids
from boxeval.errors import InputError
from boxeval.pairing.pairs import Pairing
from boxeval.pairing.preparation import in_tie_order

Benchmark: TypeAlias = Literal["none", "mot15", "mot17", "mot20", "kitti"]
EPS = 2.0**-52
_KITTI_CLASSES = {
    "car": 0,
    "pedestrian": 1,
    "van": 2,
    "person": 3,
    "person_sitting": 3,
    "dontcare": 4,
}
_KITTI_LEAST_HEIGHT = 25


def _as_given(a: Boxes, p: Boxes) -> tuple[Boxes, Boxes]:
    return a, p


def _mot15(a: Boxes, p: Boxes) -> tuple[Boxes, Boxes]:
    return a._with(removed=a.ignore), p


def _mot(distractors: tuple[int, ...], a: Boxes, p: Boxes) -> tuple[Boxes, Boxes]:
    labels = a._ids("label")
    if len(a) and (labels is None or labels.is_text):
        raise InputError(
            f"{a._describe('annotations')}: this benchmark needs MOTChallenge's class numbers, "
            "which are in the eighth column; without them, set benchmark='mot15'"
        )
    number = labels.codes if labels and len(a) else np.zeros(0, np.int64)
    removed = (number != 1) | a._or_default("ignore")
    return a._with(label=None, removed=removed, distractor=np.isin(number, distractors)), p


def _kitti(a: Boxes, p: Boxes) -> tuple[Boxes, Boxes]:
    def classes(boxes: Boxes, side: str) -> Any:
        rows, used = (boxes._ids("label") or Ids.absent(len(boxes))).factorize()
        names = [name or key for name, key in zip(used.detail("names"), used.tolist(), strict=True)]
        if not all(isinstance(name, str) for name in names):
            problem = "this benchmark needs class names such as Car; give them with `names`"
            raise InputError(f"{boxes._describe(side)}: {problem}")
        return np.array([_KITTI_CLASSES.get(name.lower(), 5) for name in names], np.int64)[rows]

    def labelled(boxes: Boxes, kind: Any, scored: int, **flags: Flags) -> Boxes:
        label = Ids(kind % 2, ["Car", "Pedestrian"])
        return boxes._with(label=label, group=np.where(kind < scored, kind % 2, -scored), **flags)

    kind, predicted = classes(a, "annotations"), classes(p, "predictions")
    removed = (kind >= 2) | a._or_default("ignore")
    is_low = p.boxes[:, 3] - p.boxes[:, 1] <= _KITTI_LEAST_HEIGHT + EPS
    return (
        labelled(a, kind, 4, removed=removed, distractor=removed, dont_care=kind == 4),
        labelled(p, predicted, 2, removed=predicted >= 2, optional=is_low),
    )


# Each marks the sides before they are joined, with these columns:
#   removed      The box takes no part in any metric.
#   distractor   A prediction that matches this annotation is removed.
#   optional     This prediction is removed if it matches no annotation.
#   dont_care    So is one that is more than half inside this annotation.
#   group        Only boxes of one group match.
BENCHMARKS: dict[str, Callable[[Boxes, Boxes], tuple[Boxes, Boxes]]] = {
    "none": _as_given,
    "mot15": _mot15,
    "mot17": partial(_mot, (2, 7, 8, 12)),
    "mot20": partial(_mot, (2, 6, 7, 8, 12)),
    "kitti": _kitti,
}


def apply_marks(pairing: Pairing) -> Pairing:
    """Takes out what a benchmark has marked. The boxes keep their rows."""
    a, p = pairing.annotations._columns, pairing.predictions._columns
    if "removed" not in a:
        return pairing
    removed = p.get("removed", np.zeros(len(pairing.predictions), np.bool_))
    if "distractor" in a:
        matched = in_tie_order(pairing, _match)
        removed = removed | np.append(a["distractor"], False)[np.maximum(matched, -1)]
        if "dont_care" in a:
            inside = _match(pairing, dont_care=True) == _core.IGNORED
            removed |= (matched < 0) & (p["optional"] | inside)
    # An annotation that is both flagged and filtered is no miss, and absorbs nothing.
    flags = {"ignore": a["removed"] | pairing.annotations._or_default("ignore")}
    return pairing.with_columns(
        flags | {"filtered": a["removed"]}, {"removed": removed, "filtered": removed}
    )


def _match(pairing: Pairing, *, dont_care: bool = False) -> Indices:
    """With `dont_care`, only those annotations take part. Areas come from the corners."""

    def side(boxes: Boxes) -> Side:
        get = boxes._columns.get
        group = None if dont_care else get("group")
        return Side(boxes.boxes, "xyxy", label=group, filtered=get("unconfirmed"))

    (a, p), min_iou = pairing.each(side), 0.5 - EPS
    if dont_care:
        regions, min_iou = pairing.annotations._columns["dont_care"], 0.5 + 2 * EPS
        a = a._replace(crowd=regions, filtered=~regions)
    return _core.match_frames(pairing.frames, a, p, "gated", min_iou, False, pairing.threads)[0]
