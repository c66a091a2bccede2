from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from boxeval.data.arrays import Array, Integers, Reals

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

# `kinds` has a letter for each column: r for real, i for integer, and any other to skip it.
# Returns the columns that are not skipped, or None unless the text is nothing but plain numbers.
def parse_numbers(data: bytes, delimiter: bytes, kinds: bytes, /) -> list[Array] | None: ...
