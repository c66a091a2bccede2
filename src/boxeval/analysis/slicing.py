"""Counts by a tag of the frames or sequences, such as day and night."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from boxeval.analysis.footage import Footage
from boxeval.analysis.results import Listing, add_up, matches_of
from boxeval.data.ids import Ids
from boxeval.errors import InputError
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.matches import frame_columns
from boxeval.metrics.tables import Columns

Tags: TypeAlias = Mapping[Any, Any] | Callable[[Any], Any] | Sequence[Any]


def slices(
    result: Evaluation, *, by_sequence: Tags | None = None, by_frame: Tags | None = None
) -> Listing:
    """A row of counts for each tag, in order of appearance. What has no tag goes under None.

    Args:
        by_sequence: A dict from sequence to tag, a function that does the same, or a tag for each
            row of `result.per_sequence`.
        by_frame: The same for frames, which are `(sequence, frame)` where there are sequences.
            A dict may also name an image by its file.
    """
    outcomes = matches_of(result)
    if by_sequence is not None and by_frame is None:
        if outcomes.pairing.annotations.sequence_ids is None:
            raise InputError("by_sequence: these boxes have no sequences; use by_frame")
        footage = Footage.of(outcomes.pairing)
        tags, tag_of = _number_tags("by_sequence", by_sequence, footage.keys)
        tag_of = tag_of[footage.sequence_of]
    elif by_frame is not None and by_sequence is None:
        keys = frame_columns(outcomes.pairing, slice(None))
        tags, tag_of = _number_tags("by_frame", by_frame, keys)
    else:
        raise InputError("slices: expected either by_sequence or by_frame")
    counts = add_up(outcomes.frame_counts, tag_of, len(tags))
    return Listing("Slices", {"tag": tags} | counts.figures(), result.settings, {})


def _number_tags(name: str, tags: Tags, columns: Columns) -> tuple[list[Any], np.ndarray]:
    """The distinct tags, and the number of each row's."""
    parts = [
        cells.decode().tolist() if isinstance(cells, Ids) else cells
        for column, cells in columns.items()
        if column != "name"
    ]
    keys = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))
    if callable(tags):
        found = [tags(key) for key in keys]
    elif hasattr(tags, "items"):
        found = _look_up(name, dict(tags.items()), keys, columns.get("name"))
    else:
        found = tags.to_pylist() if hasattr(tags, "to_pylist") else list(tags)
        if len(found) != len(keys) or isinstance(tags, str):
            raise InputError(
                f"{name}: got {tags if isinstance(tags, str) else len(found)!r}, expected a dict, "
                f"a function, or {len(keys):,} tags: one a row of per{name.removeprefix('by')}"
            )

    numbers: dict[Any, int] = {}
    try:
        # NaN, which is how pandas says "no tag", differs from itself.
        tag_of = [numbers.setdefault(tag if tag == tag else None, len(numbers)) for tag in found]
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected tags such as strings or numbers ({error})") from None
    distinct = [tag.item() if isinstance(tag, np.generic) else tag for tag in numbers]
    if len({type(tag) for tag in distinct if tag is not None}) > 1:
        distinct = [None if tag is None else str(tag) for tag in distinct]
    return distinct, np.array(tag_of, np.intp)


def _look_up(
    name: str, tags: dict[Any, Any], keys: list[Any], names: list[str | None] | None
) -> list[Any]:
    # Tags that came from JSON or CSV have text for keys, also where the ids are numbers.
    as_text = (tuple(map(str, key)) if isinstance(key, tuple) else str(key) for key in keys)
    for spelling in (lambda: keys, lambda: list(as_text), lambda: names or []):
        if not tags.keys().isdisjoint(spelt := spelling()):
            return [tags.get(key) for key in spelt]
    if keys:
        raise InputError(
            f"{name}: got keys such as {next(iter(tags), None)!r}, none of which is in the "
            f"result; expected keys such as {keys[0]!r}"
        )
    return []
