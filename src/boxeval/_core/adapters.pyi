from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from boxeval.data.arrays import Integers, Reals

PLACE_BITS: int

# Places, offsets and bytes. A place is `file number << PLACE_BITS | line or element number`.
_PlacedStrings: TypeAlias = tuple[Integers, Integers, NDArray[np.uint8]]

# `names` are joined by NUL. A bad file raises ValueError(its number, what is wrong).
def read_lines(folder: bytes, names: bytes, largest: int, /) -> _PlacedStrings: ...
def read_xml(
    folder: bytes, names: bytes, largest: int, paths: list[str], /
) -> list[_PlacedStrings]: ...
def interleave(columns: list[Reals], boxes: Reals, /) -> None: ...
