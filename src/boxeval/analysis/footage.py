"""Where each frame lies in time, counting the frames that have no boxes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from boxeval.data.arrays import Floats, Integers
from boxeval.errors import require, require_number
from boxeval.metrics.results import Columns, key_columns
from boxeval.pairing.pairs import Pairing


@dataclass(frozen=True, eq=False)
class Footage:
    """The frames of `Pairing.frame_keys`, by sequence. Without ids, there is one sequence.

    Attributes:
        starts: Sequence k has the frames [starts[k], starts[k + 1]).
        sequence_of: The index k of each frame's sequence.
        offset: For each frame, how many frames of its sequence come before it. These are floats,
            because ids may be huge.
        numbered: See `is_numbered`.
    """

    starts: Integers
    sequence_of: Integers
    offset: Floats
    numbered: bool
    keys: Columns

    @classmethod
    def of(cls, pairing: Pairing) -> Footage:
        count, keys = pairing.frame_count, pairing.frame_keys
        sequences = keys.get("sequence") or pairing.ids("sequence", np.zeros(count, np.int64))
        sequence = sequences.codes
        firsts = np.flatnonzero(np.r_[True, sequence[1:] != sequence[:-1]][:count])
        starts = np.r_[firsts, count]
        sequence_of = np.repeat(np.arange(len(firsts)), np.diff(starts))
        numbered = is_numbered(pairing)
        time = keys["frame"].codes if numbered else np.arange(count)
        offset = (time - time[firsts][sequence_of]).view(np.uint64).astype(np.float64)
        ids = key_columns({"sequence": sequences}, firsts)
        return cls(starts, sequence_of, offset, numbered, ids)

    @property
    def lengths(self) -> Floats:
        """The number of frames from each sequence's first frame with a box to its last."""
        return self.offset[self.starts[1:] - 1] + 1

    def __len__(self) -> int:
        return len(self.starts) - 1


def is_numbered(pairing: Pairing) -> bool:
    """Whether frame ids are positions in a video, so that a gap means frames without boxes.

    This is false for names, and for the ids of a list of images.
    """
    ids = pairing.annotations._ids("frame")
    return ids is not None and not ids.is_text and ids.names is None and not ids.complete


def is_video(pairing: Pairing) -> bool:
    """Whether the annotations show a sign of being video. Some video shows no such sign."""
    boxes = pairing.annotations
    return boxes._metadata.is_video or "sequence" in boxes._columns or "track" in boxes._columns


def checked_fps(fps: float | None) -> float | None:
    is_rate = fps is None or 0 < require_number("fps", fps) < np.inf
    require(is_rate, "fps", fps, "a positive number of frames per second")
    return None if fps is None else float(fps)
