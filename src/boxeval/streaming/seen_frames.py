"""Which frames a stream has met, so that a repeated frame counts once."""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Flags, Indices, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import ABSENT, Id, Ids, Vocabulary
from boxeval.data.schema import ROLES
from boxeval.pairing.inputs import fingerprints, require_same
from boxeval.pairing.lineup import as_annotations
from boxeval.pairing.pairs import Keys, Pairing


def frame_digests(pairing: Pairing, annotations: Boxes, predictions: Boxes) -> Integers:
    """31 bits for each frame's annotations as they were given, and then 32 for its predictions."""
    sides = zip((as_annotations(annotations), predictions), pairing.frame_of, ROLES, strict=True)
    a, p = (fingerprints(boxes, rows, pairing.frame_count, role) for boxes, rows, role in sides)
    return np.asarray((a >> 1).astype(np.int64) << 32 | p)


class SeenFrames:
    """Holds each frame's ids, and a digest of its annotations and predictions."""

    def __init__(self) -> None:
        self._keys = _core.batches.FrameKeySet()
        self._sequences, self._strings = Vocabulary(), Vocabulary()

    def are_new(self, keys: Keys, digests: Array | None = None, *, tolerated: int = 0) -> Flags:
        """Given the digests, raises for a frame that was met with other boxes.

        Up to `tolerated` frames may have had other predictions.
        """
        earlier = self._keys.find(*self._encode(keys, add=False))
        if digests is not None and (is_repeated := earlier >= 0).any():
            require_same(
                "annotations", keys["frame"], is_repeated & ((earlier ^ digests) >> 32 != 0)
            )
            if np.count_nonzero(differs := is_repeated & (earlier != digests)) > tolerated:
                require_same("predictions", keys["frame"], differs)
        return earlier < 0

    def add(self, keys: Keys, digests: Array) -> None:
        """The frames must be new."""
        self._keys.extend(*self._encode(keys, add=True), digests)

    def contents(self) -> tuple[Keys, Array]:
        leading, frames, digests = self._keys.contents()
        narrowest = np.min_scalar_type(len(self._sequences))  # This is pickled, once per frame.
        sequences = np.pad(leading, (0, len(frames) - len(leading))).astype(narrowest)
        keys = {
            "sequence": Ids(sequences, list(self._sequences)),
            "frame": Ids(frames, list(self._strings) or None),
        }
        return keys, digests

    def may_know(self, frames: list[Any], sequences: list[Id] | None) -> bool:
        """False if these frames are all new, and their sequences are not. It takes plain lists."""
        if sequences is not None and (not frames or sequences.count(sequences[0]) < len(sequences)):
            return not frames or any(
                self.may_know([f], [s]) for f, s in zip(frames, sequences, strict=True)
            )
        if (sequence := self._sequences.get(sequences[0] if sequences else None)) is None:
            return True
        if frames and type(frames[0]) is str:
            frames = [self._strings[frame] for frame in frames if frame in self._strings]
        return self._keys.has_any(sequence, frames)

    def _encode(self, keys: Keys, *, add: bool) -> tuple[Indices, Integers]:
        frames = keys["frame"].take(slice(None))
        sequences = keys.get("sequence", Ids(np.zeros_like(frames.codes), ABSENT)).take(slice(None))
        codes = self._strings.encode(frames, add=add) if frames.is_text else frames.codes
        return self._sequences.encode(sequences, add=add).astype(np.int32), codes
