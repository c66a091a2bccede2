"""Counts by a tag of the frames or sequences, such as day and night."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from boxeval.analysis.footage import Footage
from boxeval.analysis.results import Listing, matches_of
from boxeval.data.ids import Ids
from boxeval.errors import InputError, require
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.results import Columns, key_columns

Tags: TypeAlias = Mapping[Any, Any] | Callable[[Any], Any] | Sequence[Any]


def slices(
    result: Evaluation, *, by_sequence: Tags | None = None, by_frame: Tags | None = None
) -> Listing:
    """Counts separately for each tag of the sequences or of the frames.

    Args:
        result: What `evaluate` returned.
        by_sequence: A dict from sequence to tag, a function that does the same, or one tag per row
            of `result.per_sequence`. Give either this or `by_frame`.
        by_frame: The same for frames. If there are sequences, a frame is `(sequence, frame)`.
            A dict may also have the images' file names as keys.

    Returns:
        One row of counts and ratios per tag, in order of appearance. Frames without a tag are
        counted under None.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> annotations = Boxes([[0, 0, 9, 9]] * 2, frame=[1, 2])
        >>> found = slices(evaluate(annotations, annotations[0]), by_frame={1: "day", 2: "night"})
        >>> [(row["tag"], row["recall"]) for row in found.rows]
        [('day', 1.0), ('night', 0.0)]
    """
    matches = matches_of(result)
    if by_sequence is not None and by_frame is None:
        if "sequence" not in matches.pairing.frame_keys:
            raise InputError("by_sequence: these boxes have no sequences; use by_frame")
        footage = Footage.of(matches.pairing)
        tags, tag_of = _number_tags("by_sequence", by_sequence, footage.keys)
        tag_of = tag_of[footage.sequence_of]
    elif by_frame is not None and by_sequence is None:
        keys = key_columns(matches.pairing.frame_keys)
        tags, tag_of = _number_tags("by_frame", by_frame, keys)
    else:
        raise InputError("slices: expected either by_sequence or by_frame")
    counts = matches.frame_counts.summed(tag_of, len(tags))
    return Listing("Slices", {"tag": tags} | counts.figures(), result.settings, {})


def slices_by_file(result: Evaluation, path: str | PathLike[str]) -> dict[str, Listing]:
    """Returns the slices for each tag column of a CSV file with `sequence`, `frame` or both."""
    from boxeval.formats.csv import read_text_columns

    try:
        columns = read_text_columns(Path(path), ("sequence", "frame"))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    try:
        ids = {name: columns.pop(name) for name in ("sequence", "frame") if name in columns}
        require(columns, "the columns", list(ids), "one or more columns of tags as well")
        keys = [key if len(key) > 1 else key[0] for key in zip(*ids.values(), strict=True)]
        found, by = {}, "by_frame" if "frame" in ids else "by_sequence"
        for name, cells in columns.items():
            tag_of: dict[Any, str | None] = {}
            for line, (key, tag) in enumerate(zip(keys, cells, strict=True), 2):
                if tag_of.setdefault(key, tag) != tag:
                    raise InputError(f"row {line}: got a second {name} for {key!r}, expected one")
            found[name] = slices(result, **{by: tag_of})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return found


def _number_tags(name: str, tags: Tags, columns: Columns) -> tuple[list[Any], np.ndarray]:
    """Returns the unique tags, and for each row the index of its tag."""
    parts = [cells.tolist() for column, cells in columns.items() if column != "name"]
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
                f"a function, or {len(keys):,} tags: one per row of per{name.removeprefix('by')}"
            )

    try:
        # pandas marks a missing tag with NaN, which is not equal to itself.
        ids = Ids.of([tag if tag == tag else None for tag in found])
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected tags such as strings or numbers ({error})") from None
    distinct = [tag.item() if isinstance(tag, np.generic) else tag for tag in ids.categories or ()]
    if len({type(tag) for tag in distinct if tag is not None}) > 1:
        distinct = [None if tag is None else str(tag) for tag in distinct]
    return distinct, ids.codes


def _look_up(
    name: str, tags: dict[Any, Any], keys: list[Any], names: list[str | None] | None
) -> list[Any]:
    # Tags that came from JSON or CSV have strings as keys, even if the ids are numbers.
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
