"""How to read one side."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Role = Literal["annotations", "predictions"]


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read`, as one value that can be passed around and pickled."""

    format: str | None = None
    frame_offset: int | None = None
    drop_invalid: bool = False
    role: Role | None = None
    threads: int | None = None
