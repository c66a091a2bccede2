"""The columns that boxes may have. Everything that handles columns reads this table."""

from __future__ import annotations

import re
from typing import Any, Literal, NamedTuple, TypeAlias

from boxeval import _core

Role: TypeAlias = Literal["annotations", "predictions"]

ROLES: tuple[Role, Role] = ("annotations", "predictions")


class Column(NamedTuple):
    """One column. Its names are separated by spaces.

    Attributes:
        keys: Its usual names. A dict that has two of them is refused.
        synonyms: More names. In a dict, one is read only if no usual name is there.
        headers: Names that count only in tables, because dicts use them for other things.
        default: The value of rows that lack it, or a function of their boxes and box format.
            None means that every row must have it if any row does.
        side: The side that has it, if only one usually does.
    """

    kind: Literal["id", "real", "flag"]
    keys: str
    synonyms: str = ""
    headers: str = ""
    default: Any = None
    side: Role | None = None


FRAME_NUMBERS = "frame_id frame_idx frame_index frame_number frame_num frame_no frame_nr"
CLASS_NAMES = "class_name category_name label_name name"
FILE_NAMES = (
    "image_name image_path image_file image_file_name img_name img_path im_file file file_name "
    "file_path path"
)

COLUMNS = {
    "sequence": Column(
        "id",
        "sequence",
        "sequence_id sequence_name seq_id seq_name video_id video_name clip_id clip_name",
        headers="seq video clip",
    ),
    "frame": Column("id", "image_id frame", f"img_id {FRAME_NUMBERS}", f"image img {FILE_NAMES}"),
    "label": Column(
        "id",
        "label labels classes class_id class_ids class_labels cls category_id category_ids",
        "class class_name class_label class_idx class_index category category_name label_id "
        "label_name",
        headers="name",
    ),
    "track": Column("id", "track track_id track_ids", "tracker_id", default=-1, side="predictions"),
    "score": Column(
        "real",
        "score scores confidence conf",
        "confidence_score probability prob",
        side="predictions",
    ),
    "area": Column("real", "area areas", default=_core.areas, side="annotations"),
    "crowd": Column("flag", "crowd iscrowd is_crowd", "is_group_of", "", False, "annotations"),
    "ignore": Column("flag", "ignore difficult", "is_difficult", "", False, "annotations"),
}

# Boxes match only if they agree in these.
KEY_COLUMNS = ("sequence", "frame", "label")

# A source's other columns are kept under this prefix if they could tell classes or videos apart.
UNREAD = "unread:"
# These are known not to. They are in lower case, without separators.
NEVER_KEYS = re.compile(
    r"(unnamed|indexlevel|level)?\d*|index|row|(ann|annotation|box|bbox|det|detection|object|obj"
    r"|instance|u|uu)?ids?|[xyz]|(orig|image|img)?(width|height|depth|size|shape|[wh])|pose|notes?"
    r"|comments?|(is)?(occluded|occlusion|truncated|truncation|visible|visibility|depiction|inside"
    r"|keyframe|outside|segmented)|source"
)
