"""Which frames a stream has met, so that a repeated one counts once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Flags, Integers, Positions
from boxeval.data.ids import Id, Ids, id_column
from boxeval.pairing.batches import repeated_differently
from boxeval.pairing.pairs import Pairing

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class FrameKeys:
    """Frames in a form that another ledger can read. `sequence` holds places in `sequences`."""

    sequences: list[Id | None]
    sequence: Positions
    frame: Ids
    digest: NDArray[np.uint32]

    @classmethod
    def of(cls, pairing: Pairing, digest: NDArray[np.uint32]) -> FrameKeys:
        index, boxes = pairing.frame_index, pairing.annotations
        frame = Ids(index.frame, None if boxes.frame_ids is None else boxes.frame_ids.texts)
        if index.sequence is None or boxes.sequence_ids is None:
            return cls([None], np.zeros(len(index.frame), np.int32), frame, digest)
        distinct = _core.unique(index.sequence, 1)
        return cls(
            boxes.sequence_ids.decode(distinct).tolist(),
            _core.positions(index.sequence, distinct, 1),
            frame,
            digest,
        )

    def take(self, chosen: Flags | slice) -> FrameKeys:
        return FrameKeys(
            self.sequences, self.sequence[chosen], self.frame.take(chosen), self.digest[chosen]
        )

    def shifted(self, offset: int) -> FrameKeys:
        return FrameKeys(
            self.sequences, self.sequence, Ids(self.frame.values + offset), self.digest
        )

    def order(self) -> Integers:
        """Their places, by sequence and then frame, as the one-shot calls order frames."""
        return np.lexsort(
            (_ranks(self.frame.texts, self.frame.values), _ranks(self.sequences, self.sequence))
        )

    def sequence_ids(self) -> Ids | None:
        """None without sequences. Frames that lack one join the first."""
        named = [key for key in self.sequences if key is not None]
        if not named:
            return None
        keys = [named[0] if key is None else key for key in self.sequences]
        return id_column("sequence", keys, len(keys)).take(self.sequence)


def _ranks(words: Any, values: NDArray[Any]) -> NDArray[Any]:
    if words is None:
        return values
    order = sorted(range(len(words)), key=lambda place: (words[place] is not None, words[place]))
    return np.argsort(order).take(values)


class SeenFrames:
    def __init__(self, keys: FrameKeys | None = None) -> None:
        self._registry = _core.batches.FrameKeySet()
        self._sequences: dict[Id | None, int] = {}
        self._words: dict[str, int] = {}
        if keys is not None:
            self.add(keys)

    def __len__(self) -> int:
        return len(self._registry)

    def may_know(self, frames: list[Id], sequences: list[Id] | None) -> bool:
        """False if these frames are all new, and of sequences that are not."""
        if sequences is None or (sequences.count(sequences[0]) == len(sequences) and frames):
            return self._may_know(sequences[0] if sequences else None, frames)
        if not frames:
            return True
        return any(
            self._may_know(sequence, [frame])
            for sequence, frame in zip(sequences, frames, strict=True)
        )

    def _may_know(self, sequence: Id | None, frames: list[Any]) -> bool:
        if sequence not in self._sequences:
            return True
        if frames and type(frames[0]) is str:
            frames = [self._words[frame] for frame in frames if frame in self._words]
        return self._registry.has_any(self._sequences[sequence], frames)

    def find_new(self, keys: FrameKeys) -> Flags:
        """Raises for a frame that was met with other annotations."""
        earlier = self._registry.find(*self._encode(keys, lambda known, key: known.get(key, -1)))
        differs = (earlier >= 0) & (earlier != keys.digest)
        if differs.any():
            raise repeated_differently(keys.frame.id_of(keys.frame.values[differs.argmax()]))
        return earlier < 0

    def add(self, keys: FrameKeys) -> None:
        codes = self._encode(keys, lambda known, key: known.setdefault(key, len(known)))
        self._registry.extend(*codes, keys.digest)

    def keys(self) -> FrameKeys:
        """In order of arrival."""
        leading, frame, digest = self._registry.contents()
        sequence = np.zeros(len(frame), np.int32)
        sequence[: len(leading)] = leading
        return FrameKeys(
            list(self._sequences), sequence, Ids(frame, list(self._words) or None), digest
        )

    def _encode(self, keys: FrameKeys, code: Any) -> tuple[Positions, Integers]:
        sequence = np.array([code(self._sequences, key) for key in keys.sequences], np.int32)[
            keys.sequence
        ]
        if keys.frame.texts is None:
            return sequence, keys.frame.values
        used = _core.unique(keys.frame.values, 1)
        words = np.array(
            [code(self._words, text) for text in keys.frame.decode(used).tolist()], np.int64
        )
        return sequence, words[_core.positions(keys.frame.values, used, 1)]

    def __reduce__(self) -> tuple[Any, ...]:
        return SeenFrames, (self.keys(),)
