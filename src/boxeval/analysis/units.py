"""Cuts the footage into the units that a bootstrap may treat as independent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from boxeval.data.arrays import Indices
from boxeval.errors import InputError, require, require_choice, require_count
from boxeval.metrics.counts import CountColumns
from boxeval.pairing.footage import Footage
from boxeval.pairing.pairs import Framed

Unit: TypeAlias = Literal["auto", "sequence", "block", "frame"]

ENOUGH_SEQUENCES = 10
# A block must be longer than a run of errors. So there are few blocks, and their number grows only
# while each block stays long.
FEWEST_BLOCKS, MOST_BLOCKS, LONG_BLOCK = 6, 50, 2_000
# More units than this are put into random groups. As the units are independent, that does not
# change the variance of a total.
MOST_GROUPS = 1_000
# Neighbouring frames count as correlated if the correlation is above this many standard errors.
_SURELY_CORRELATED = 3.0


@dataclass(frozen=True, eq=False)
class Units:
    """Each frame's group. A group is one unit, unless there are more than `MOST_GROUPS` units."""

    kind: Unit
    count: int
    block: int | None
    group_of: Indices

    @property
    def groups(self) -> int:
        return min(self.count, MOST_GROUPS)


def choose_units(
    frames: Framed,
    counts: list[CountColumns],
    least: str,
    is_video: bool,
    unit: Unit,
    block: int | None,
    rng: np.random.Generator,
) -> Units:
    """`least` is the metric's unit. If that is the sequence, each of the frames stands for one."""
    require_choice("unit", unit, ("auto", "sequence", "block", "frame"))
    footage = Footage.of(frames)
    if block is not None and unit not in ("auto", "block"):
        raise InputError(f"block: got {block!r} with unit={unit!r}, expected unit='block'")
    if least == "sequence":
        is_whole = unit in ("auto", "sequence") and block is None
        require(
            is_whole, "unit", "block" if block else unit, "'sequence', since tracks cannot be cut"
        )
        unit = "sequence"
    elif unit == "sequence" and "sequence" not in frames.frame_keys:
        raise InputError("unit: got 'sequence', but these boxes have no sequences")
    if unit == "auto":
        if block is None and len(footage) >= ENOUGH_SEQUENCES:
            unit = "sequence"
        elif block is not None or is_video or any(map(_neighbours_are_alike, counts)):
            unit = "block"
        else:
            unit = "frame"

    total, unit_of = len(footage.offset), footage.sequence_of
    if unit == "frame":
        unit_of = np.arange(total)
    elif unit == "block":
        if block is None:
            block = max(1, total // min(max(total // LONG_BLOCK, FEWEST_BLOCKS), MOST_BLOCKS))
        block, lengths = require_count("block", block), np.diff(footage.starts)
        blocks = np.maximum(np.round(lengths / block), 1).astype(np.int64)
        within = (np.arange(total) - footage.starts[unit_of]) * blocks[unit_of] // lengths[unit_of]
        unit_of = (np.cumsum(blocks) - blocks)[unit_of] + within
    count = int(unit_of.max(initial=-1)) + 1
    if count > MOST_GROUPS:
        unit_of = rng.permutation(count)[unit_of] % MOST_GROUPS
    return Units(unit, count, block, unit_of.astype(np.int32))


def _neighbours_are_alike(counts: CountColumns) -> bool:
    """Whether neighbouring frames have correlated counts, a sign that images came from video."""
    for column in counts:
        centred = column - column.mean() if len(column) else column
        together, spread = centred[1:] @ centred[:-1], centred @ centred
        if together * np.sqrt(len(column)) > _SURELY_CORRELATED * spread:
            return True
    return False
