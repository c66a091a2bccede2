"""Puts frames that are known by name in the order of time."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from boxeval.data.boxes import Boxes
from boxeval.data.file_ids import without_suffix
from boxeval.data.ids import Ids, merge_categories
from boxeval.errors import InputError, preview
from boxeval.pairing.pairs import Pairing

_NUMBERED = re.compile(r"(|.*\D)(\d{1,18})\D*", re.DOTALL)
# A name with more numbers may be a date and time, whose start is not the name of a video.
_MOST_NUMBERS = 2


def in_time_order(pairing: Pairing) -> Pairing:
    """The last number in a name becomes the frame, and what comes before it the sequence."""
    frames = pairing.annotations._ids("frame")
    are_images = frames and frames.names and not pairing.annotations._metadata.base_is_open
    if frames is None or not (frames.is_text or are_images):
        return pairing
    used = frames.with_codes(np.unique(pairing.frames.frame))
    names: list[str] = used.tolist() if used.is_text else [n or "" for n in used.detail("names")]
    found = [_NUMBERED.fullmatch(without_suffix(name)) for name in names]
    if not all(found):
        raise _unordered(
            "some have no number", [n for n, k in zip(names, found, strict=True) if not k]
        )
    videos = Ids.of([each[1].rstrip(" _-./\\") for each in found if each])
    numbers = np.array([int(each[2]) for each in found if each], np.int64)
    are_several = len(videos.categories or ()) > 1 and "sequence" not in pairing.frame_keys
    if are_several:
        most = max(len(re.findall(r"\d+", without_suffix(n).rpartition("/")[2])) for n in names)
        if most > _MOST_NUMBERS or 2 * len(videos.categories or ()) > len(names):
            raise _unordered("their names do not show which belong to one video", names)
        order, (table,) = merge_categories("sequence", [videos.categories or ()])
        videos = videos.recoded(table, order)

    def numbered(boxes: Boxes) -> Boxes:
        rows = used.codes.searchsorted(boxes._columns["frame"].codes)
        sequence = videos.take(rows) if are_several else boxes._ids("sequence")
        named = Ids(rows, names)
        return boxes._with(frame=Ids(numbers[rows]), sequence=sequence, frame_name=named)

    a, p = pairing.each(numbered)
    ordered = replace(pairing, annotations=a, predictions=p)
    if len(ordered.frames) < len(pairing.frames):
        raise _unordered("two of one sequence have the same number", names)
    return ordered


def _unordered(cause: str, names: list[str]) -> InputError:
    return InputError(
        f"tracks and latency need frames in the order of time, but they are images, and {cause}: "
        f"{preview(names)}. Give each box its frame number and sequence, or name the images "
        "like clip/000007.jpg"
    )
