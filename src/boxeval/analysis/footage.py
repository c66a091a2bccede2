"""Where each frame lies in time, counting the frames that have no boxes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from boxeval.data.arrays import Floats, Integers
from boxeval.errors import InputError, require_number
from boxeval.metrics.tables import Columns, key_columns
from boxeval.pairing.pairs import Pairing


@dataclass(frozen=True, eq=False)
class Footage:
    """The frames of `Pairing.frame_index`, by sequence. Without sequence ids there is one.

    Attributes:
        starts: Sequence k has the frames [starts[k], starts[k + 1]).
        sequence_of: Each frame's k.
        offset: How many frames of its sequence come before each. Floats, since ids may be huge.
        numbered: See `is_numbered`.
    """

    starts: Integers
    sequence_of: Integers
    offset: Floats
    numbered: bool
    keys: Columns

    @classmethod
    def of(cls, pairing: Pairing) -> Footage:
        index = pairing.frame_index
        count = len(index.frame)
        sequence = np.zeros(count, np.int64) if index.sequence is None else index.sequence
        firsts = np.flatnonzero(np.r_[True, sequence[1:] != sequence[:-1]][:count])
        starts = np.r_[firsts, count]
        sequence_of = np.repeat(np.arange(len(firsts)), np.diff(starts))
        numbered = is_numbered(pairing)
        place = index.frame if numbered else np.arange(count)
        offset = (place - place[firsts][sequence_of]).view(np.uint64).astype(np.float64)
        keys = key_columns("sequence", pairing.annotations.sequence_ids, sequence[firsts])
        return cls(starts, sequence_of, offset, numbered, keys)

    @property
    def lengths(self) -> Floats:
        """From each sequence's first frame with a box to its last."""
        return self.offset[self.starts[1:] - 1] + 1

    def __len__(self) -> int:
        return len(self.starts) - 1


def is_numbered(pairing: Pairing) -> bool:
    """Frame ids are places in a video, so that a gap in them is frames without boxes.

    Names, and the ids of a list of images, are not.
    """
    ids = pairing.annotations.frame_ids
    return ids is not None and ids.texts is None and ids.names is None and not ids.complete


def is_video(pairing: Pairing) -> bool:
    """The annotations say so. Without such a sign they may still be."""
    boxes = pairing.annotations
    return boxes.origin.format == "mot" or not (boxes.sequence_ids is boxes.track_ids is None)


def checked_fps(fps: float | None) -> float | None:
    if fps is not None and not 0 < require_number("fps", fps) < np.inf:
        raise InputError(f"fps: got {fps!r}, expected a positive number of frames a second")
    return None if fps is None else float(fps)
