"""False positives as rates."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxeval.analysis.footage import Footage, checked_fps
from boxeval.analysis.results import matches_of
from boxeval.data.arrays import Floats
from boxeval.data.ids import Id
from boxeval.errors import InputError, require_count
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Columns, Result, Table, to_records, to_table
from boxeval.metrics.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class FalseAlarms(Result):
    """Each false positive is one alarm, so an object that lasts 30 frames makes 30.

    Attributes:
        frames: All that the rates are over, those without boxes included.
        per_hour: None without a frame rate.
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
    """False positives a frame, and an hour given `fps`.

    Args:
        fps: Evaluated frames a second.
        frames: How many were evaluated, in all or by sequence. The default takes every frame number
            from a sequence's first box to its last, or every image that the annotations list.
    """
    matches, fps = matches_of(result), checked_fps(fps)
    footage, fp = Footage.of(matches.pairing), matches.frame_counts.fp
    lengths, total = _count_frames(footage, frames)
    alarms = np.add.reduceat(fp, footage.starts[:-1])
    columns = footage.keys | {"frames": lengths, "fp": alarms, "per_frame": alarms / lengths}
    if (lengths < 2**63).all():
        columns["frames"] = lengths.astype(np.int64)
    per_frame, per_hour = result.fp / max(total, 1), None
    if fps is not None:
        columns["per_hour"], per_hour = columns["per_frame"] * fps * 3600, per_frame * fps * 3600
    with_alarms = int(np.count_nonzero(fp))
    return FalseAlarms(
        result.fp, total, with_alarms, per_frame, per_hour, fps, result.settings, columns
    )


def _count_frames(footage: Footage, frames: int | Mapping[Id, int] | None) -> tuple[Floats, int]:
    """The length of each sequence that has boxes, and of all."""
    lengths, seen = footage.lengths, np.diff(footage.starts)
    if frames is None:
        return lengths, int(lengths.sum())
    if not isinstance(frames, Mapping):
        total = _at_least("frames", frames, int(seen.sum()))
        return np.full(1, float(total)) if len(footage) == 1 else lengths, total
    given = {key: require_count(f"frames of {key!r}", count) for key, count in frames.items()}
    for k, record in enumerate(to_records(footage.keys)):
        key = record["sequence"]
        if key not in given:
            raise InputError(f"frames: got no count for sequence {key!r}, expected one for each")
        lengths[k] = _at_least(f"frames of {key!r}", given[key], seen[k])
    return lengths, sum(given.values())


def _at_least(name: str, count: int, seen: int) -> int:
    if require_count(name, count) < seen:
        raise InputError(f"{name}: got {count}, expected at least the {seen:,} that have boxes")
    return int(count)
