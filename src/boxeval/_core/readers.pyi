from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from boxeval.data.arrays import Integers, Reals

# Returns each line's file number and line number, then the offsets and bytes of the lines.
# `decoded` has the text of the files, by number, that are not to be read as they are.
# A bad file raises ValueError(its number, what is wrong).
def read_lines(
    folder: Path,
    names: Sequence[str],
    first_number: int,
    largest: int,
    decoded: dict[int, bytes],
    /,
) -> tuple[Integers, Integers, Integers, NDArray[np.uint8]]: ...
def interleave(columns: list[Reals], boxes: Reals, /) -> None: ...
