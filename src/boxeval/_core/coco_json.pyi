from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from boxeval.data.arrays import Integers

_Bytes: TypeAlias = NDArray[np.uint8]
# Cells, missing rows, the row of each cell of an id list, the first integer's and string's rows.
_Column: TypeAlias = tuple[_Bytes, Integers, Integers, int, int]

# A request is a list's possible keys, and the key, kind and pool of texts of each field.
# Returns each list's key, length, columns and whether it has more, then each pool's
# bytes and offsets.
def read_lists(
    handle: int,
    size: int,
    requests: Sequence[tuple[Sequence[str], Sequence[tuple[str, str, str]]]],
    threads: int,
    chunk_bytes: int,
    /,
) -> tuple[
    list[tuple[str, int, dict[str, _Column], bool] | None], dict[str, tuple[_Bytes, Integers]]
]: ...
