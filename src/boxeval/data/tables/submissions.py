"""Open Images' submission format, which has a row for each image and all its boxes in one cell."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boxeval.data.arrow import view, whole, wrap
from boxeval.data.tables import parsing
from boxeval.data.tables.headers import Layout
from boxeval.errors import RowError

_WORDS = ("Label", "Confidence", "XMin", "YMin", "XMax", "YMax")
_EXPECTED = f"expected {' '.join(_WORDS)} for each box"


def one_row_per_box(
    table: pa.Table, layout: Layout
) -> tuple[pa.Table, Layout, Callable[[int], int]]:
    """An image without boxes keeps a row, which lists it. Also returns where each row came from."""
    (name,) = layout.boxes
    cells = parsing.trimmed(whole(table[name]).cast(pa.large_string()))
    words = pc.utf8_split_whitespace(cells)
    counts = np.nan_to_num(view(words.value_lengths())).astype(np.int64)
    if (uneven := counts % len(_WORDS) != 0).any():
        row = int(uneven.argmax())
        raise RowError(name, row, f"got {counts[row]} words in {name}, {_EXPECTED}")
    words, source = words.flatten(), np.repeat(np.arange(len(table)), counts // len(_WORDS))
    parts = [words.take(wrap(np.arange(k, len(words), len(_WORDS)))) for k in range(len(_WORDS))]
    try:
        # Other competitions leave the class out, and six of their boxes have as many words as five.
        if (is_fraction := view(pc.match_substring_regex(parts[0], r"^\d*\.\d*[1-9]\d*$"))).any():
            row = int(is_fraction.argmax())
            raise RowError(name, row, f"got the class {parts[0][row].as_py()!r}, {_EXPECTED}")
        columns = [parsing.to_ids(parts[0]), *map(parsing.to_reals, _WORDS[1:], parts[1:])]
    except RowError as error:
        raise RowError(name, int(source[error.row]), error.problem) from None
    others, empty = table.drop_columns([name]), np.flatnonzero(counts == 0)
    boxes = pa.table(
        [*others.take(wrap(source)).columns, *columns], [*others.column_names, *_WORDS]
    )
    rows = pa.concat_tables([boxes, others.take(wrap(empty))], promote_options="permissive")
    fields = layout.fields | {"label": _WORDS[:1], "score": _WORDS[1:2]}
    return rows, layout._replace(boxes=_WORDS[2:], fields=fields), np.append(source, empty).item
