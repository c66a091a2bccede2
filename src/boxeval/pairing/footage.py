"""Where each frame lies in time, counting the frames that have no boxes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from boxeval.data.arrays import Floats, Integers
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata, Video
from boxeval.errors import require_fps
from boxeval.pairing.pairs import Framed

# This many frames are all an even distance apart by chance less than once in 10,000 times.
_FRAMES_OF_A_STRIDE = 15


@dataclass(frozen=True, eq=False)
class Footage:
    """The frames of `Pairing.frame_keys`, by sequence. Without ids, there is one sequence.

    Attributes:
        starts: Sequence k has the frames [starts[k], starts[k + 1]).
        sequence_of: The index k of each frame's sequence.
        offset: For each frame, how many frames of its sequence come before it. These are floats,
            because ids may be huge.
        numbered: See `Pairing.is_numbered`.
        sequences: The id of each sequence.
        videos: What the annotations state about each sequence. Empty unless they do for all.
        is_cut: A scope has left frames out.
    """

    starts: Integers
    sequence_of: Integers
    offset: Floats
    numbered: bool
    sequences: Ids
    videos: list[Video]
    is_cut: bool

    @classmethod
    def of(cls, source: Framed, *, numbered: bool = False) -> Footage:
        """With `numbered`, the frames' ids are taken for their numbers in any case."""
        count, keys, timing = source.frame_count, source.frame_keys, source.timing
        sequences = keys.get("sequence") or Ids.absent(count)
        sequence = sequences.codes
        firsts = np.flatnonzero(np.r_[True, sequence[1:] != sequence[:-1]][:count])
        starts = np.r_[firsts, count]
        sequence_of = np.repeat(np.arange(len(firsts)), np.diff(starts))
        numbered = (numbered or timing.numbered) and "frame" in keys
        time = keys["frame"].codes if numbered else np.arange(count)
        offset = (time - time[firsts][sequence_of]).view(np.uint64).astype(np.float64)
        ids, facts = sequences.take(firsts), Metadata(videos=timing.videos)
        names = ids.tolist() if facts.videos else ()
        videos = [video for name in names if (video := facts.video(name))]
        videos = videos if len(videos) == len(firsts) else []
        return cls(starts, sequence_of, offset, numbered, ids, videos, timing.is_cut)

    @property
    def lengths(self) -> Floats:
        """The number of frames from each sequence's first frame with a box to its last."""
        return self.offset[self.starts[1:] - 1] + 1

    @property
    def strides(self) -> Integers:
        """How far apart each sequence's frames are, if enough of them show it; else 1."""
        step = np.gcd.reduceat(self.offset.clip(max=2**53).astype(np.int64), self.starts[:-1])
        return np.where(np.diff(self.starts) >= _FRAMES_OF_A_STRIDE, step, 1)

    @property
    def scored_frames(self) -> Floats:
        """How many frames of each sequence were scored, with or without boxes."""
        seen, step, span = np.diff(self.starts).astype(np.float64), self.strides, self.lengths - 1
        is_whole = np.full(len(seen), not self.is_cut)
        if self.videos:
            span, stated = np.array([(v.last - v.first, v.step or 1) for v in self.videos]).T
            step, is_whole = np.maximum(step, stated), is_whole | (stated > 1)
        return np.where(is_whole, np.maximum(span // step + 1, seen), seen)

    def fps(self, given: float | None) -> Floats | None:
        """Each sequence's frame rate: as given, or else as the annotations state it."""
        given = None if given is None else require_fps(given)
        rates = [video.fps for video in self.videos] if given is None else [given] * len(self)
        return np.array(rates, np.float64) if all(rates) and (rates or given) else None

    def __len__(self) -> int:
        return len(self.starts) - 1
