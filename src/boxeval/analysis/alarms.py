"""False positives as rates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval.analysis.results import matches_of
from boxeval.data.arrays import Floats
from boxeval.data.ids import Id
from boxeval.errors import InputError, require_count
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Columns, Result, Table, key_columns, to_records, to_table
from boxeval.metrics.settings import Settings
from boxeval.pairing.footage import Footage


@dataclass(frozen=True, eq=False, repr=False)
class FalseAlarms(Result):
    """What `false_alarms` returns. A false box that lasts 30 frames counts as 30 alarms.

    Attributes:
        fp: The number of false positives.
        frames: The number of frames that the rates are based on, including frames without boxes.
        frames_with_alarms: The number of frames with at least one false positive.
        per_frame, per_hour: The rates. `per_hour` is None without `fps`.
        fps: The frame rate that was given, or None.
        settings: The settings of the evaluation.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> result = evaluate(Boxes([]), Boxes([[0, 0, 9, 9]] * 2, frame=[1, 4]))
        >>> false_alarms(result).per_sequence.select(["frames", "fp"]).to_pylist()
        [{'frames': 4, 'fp': 2}]
    """

    fp: int
    frames: int
    frames_with_alarms: int
    per_frame: float
    per_hour: float | None
    fps: float | None
    settings: Settings
    _per_sequence: Columns

    @cached_property
    def per_sequence(self) -> Table:
        """The frames, false positives and rates of each sequence that has boxes."""
        return to_table(self._per_sequence)

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        return public | {"per_sequence": to_records(self._per_sequence)}

    def __repr__(self) -> str:
        hourly = "" if self.per_hour is None else f"per_hour={self.per_hour:.1f}, "
        return (
            f"FalseAlarms(fp={self.fp}, frames={self.frames}, per_frame={self.per_frame:.4f}, "
            f"{hourly}{self.settings})"
        )


def false_alarms(
    result: Evaluation, *, fps: float | None = None, frames: int | Mapping[Id, int] | None = None
) -> FalseAlarms:
    """Counts false positives per frame, and per hour if `fps` is given.

    Args:
        result: What `evaluate` returned.
        fps: Evaluated frames per second.
        frames: The number of evaluated frames, as a total or as a dict by sequence. By default,
            the length that the annotations state counts, or else the frames from a sequence's
            first box to its last, at the stride that they show; or every listed image.

    Returns:
        The rates, overall and by sequence.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> result = evaluate(Boxes([]), Boxes([[0, 0, 9, 9]]))
        >>> false_alarms(result, fps=25, frames=1000).per_hour
        90.0
    """
    matches = matches_of(result)
    footage, fp = Footage.of(matches.pairing), matches.frame_counts.fp
    lengths, total = _count_frames(footage, frames)
    alarms = np.add.reduceat(fp, footage.starts[:-1])
    columns = key_columns({"sequence": footage.sequences}) | {
        "frames": lengths,
        "fp": alarms,
        "per_frame": alarms / lengths,
    }
    if (lengths < 2**63).all():
        columns["frames"] = lengths.astype(np.int64)
    per_frame, per_hour = result.fp / max(total, 1), None
    if (rates := footage.fps(fps)) is not None:
        fps = float(fps or lengths.sum() / (lengths / rates).sum())
        columns["per_hour"], per_hour = columns["per_frame"] * rates * 3600, per_frame * fps * 3600
    with_alarms = int(np.count_nonzero(fp))
    return FalseAlarms(
        result.fp, total, with_alarms, per_frame, per_hour, fps, result.settings, columns
    )


def _count_frames(footage: Footage, frames: int | Mapping[Id, int] | None) -> tuple[Floats, int]:
    """Returns the length of each sequence that has boxes, and the total number of frames."""
    lengths, seen = footage.scored_frames, np.diff(footage.starts)
    if frames is None:
        return lengths, int(lengths.sum())
    if not isinstance(frames, Mapping):
        total = _at_least("frames", frames, int(seen.sum()))
        return np.full(1, float(total)) if len(footage) == 1 else lengths, total
    given = {key: require_count(f"frames of {key!r}", count) for key, count in frames.items()}
    for k, key in enumerate(footage.sequences.tolist()):
        if key not in given:
            raise InputError(f"frames: got no count for sequence {key!r}, expected one for each")
        lengths[k] = _at_least(f"frames of {key!r}", given[key], seen[k])
    return lengths, sum(given.values())


def _at_least(name: str, count: int, seen: int) -> int:
    if require_count(name, count) < seen:
        raise InputError(f"{name}: got {count}, expected at least the {seen:,} that have boxes")
    return int(count)
