"""The sides' track ids, and the errors for those that are missing or repeated."""

from __future__ import annotations

import numpy as np

from boxeval.data.arrays import Flags
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids, merge_categories
from boxeval.data.schema import ROLES
from boxeval.errors import InputError
from boxeval.pairing.pairs import Pairing

IDS_REMEDY = (
    "give each box the id of its object as `track`, which in MOT text is the second column; for "
    "a table's column of another name, set columns={'track': 'id'}"
)


def track_ids(boxes: Boxes) -> Ids:
    """Strings are coded in their sorted order, which decides ties. "" comes first."""
    ids: Ids = boxes._or_default("track")
    if ids.categories is None:
        return Ids(ids.codes)
    names, (table, _) = merge_categories("track", [ids.categories, [""]])
    return Ids(table.take(ids.codes), names)


def without_id(boxes: Boxes) -> Flags | None:
    """The rows that are on no track, if there are any."""
    ids: Ids = boxes._or_default("track")
    if ids.categories is None:
        lacking: Flags = ids.codes == -1
    else:
        lacking = np.array([name in ("", "-1") for name in ids.categories], np.bool_)[ids.codes]
    return lacking if lacking.any() else None


def require_annotated_ids(pairing: Pairing) -> None:
    boxes = pairing.annotations
    if (lacking := without_id(boxes)) is None:
        return
    if (counted := lacking & ~boxes._columns.get("filtered", np.False_)).any():
        place = "s" if lacking.all() else _place(boxes, int(counted.argmax()))
        raise InputError(f"{boxes._describe(ROLES[0])}: got no track id{place}; {IDS_REMEDY}")


def repeated_id(pairing: Pairing, side: int, row: int) -> InputError:
    boxes = getattr(pairing, ROLES[side])
    return InputError(
        f"{boxes._describe(ROLES[side])}: got the track id {boxes._ids('track').at(row)!r} twice"
        f"{_place(boxes, row)}; an id stands for one object, so keep one of the boxes, or give "
        "each its sequence if they are from different videos"
    )


def _place(boxes: Boxes, row: int) -> str:
    keys = {name: boxes._ids(name) for name in ("frame", "sequence")}
    keys["frame"] = boxes._ids("frame_name") or keys["frame"]
    words = [f"{name} {ids.at(row)!r}" for name, ids in keys.items() if ids]
    return f" in {' of '.join(words or ['the only frame'])}"
