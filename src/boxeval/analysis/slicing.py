"""Any metric's figures by a tag of the frames or sequences, such as day and night."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from boxeval.analysis.bootstrap import Bootstrap, Resampling, Spread
from boxeval.analysis.results import Listing, measured
from boxeval.data.ids import Ids
from boxeval.errors import InputError, require, require_choice, require_known
from boxeval.metrics.resampling import Figure
from boxeval.metrics.results import Columns, key_columns
from boxeval.metrics.scored import Scored
from boxeval.pairing.footage import Footage
from boxeval.support.threads import limited

Tags: TypeAlias = Mapping[Any, Any] | Callable[[Any], Any] | Sequence[Any]


def slices(
    result: Scored,
    *,
    by_sequence: Tags | None = None,
    by_frame: Tags | None = None,
    baseline: Any = None,
    figure: str | None = None,
    **resampling: Any,
) -> Listing:
    """Scores each tag of the sequences or of the frames separately.

    Args:
        result: The result of any metric, as for `intervals`.
        by_sequence: A dict from sequence to tag, a function that does the same, or one tag per row
            of `result.per_sequence`. Give either this or `by_frame`.
        by_frame: The same for frames. If there are sequences, a frame is `(sequence, frame)`.
            A dict may also have the images' file names as keys. Tracks go by sequence only.
        baseline: A tag. It adds the column `gap`, each slice's figure minus that of this one, and
            the ends `low` and `high` of the gap's interval.
        figure: Which figure that is, by its name in `intervals`. The default is `f1`, `map`,
            `hota`, `corloc` or `log_average`.
        **resampling: The keywords of `intervals`.

    Returns:
        One row of figures per tag, in order of appearance. Frames without a tag are under None.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> annotations = Boxes([[0, 0, 9, 9]] * 2, frame=[1, 2])
        >>> found = slices(evaluate(annotations, annotations[0]), by_frame={1: "day", 2: "night"})
        >>> [(row["tag"], row["recall"]) for row in found.rows]
        [('day', 1.0), ('night', 0.0)]
    """
    metric, partial = measured(result)
    require_known(resampling, Resampling._fields)
    if by_sequence is not None and by_frame is None:
        if "sequence" not in partial.units:
            raise InputError("by_sequence: these boxes have no sequences; use by_frame")
        footage = Footage.of(partial)
        tags, tag_of = _number_tags("by_sequence", by_sequence, {"sequence": footage.sequences})
        tag_of = tag_of[footage.sequence_of]
    elif by_frame is not None and by_sequence is None:
        if metric.unit == "sequence":
            raise InputError("by_frame: tracks cannot be cut into frames; use by_sequence")
        keys = partial.units or {"frame": Ids.absent(partial.unit_count)}
        tags, tag_of = _number_tags("by_frame", by_frame, key_columns(keys))
        partial = partial._replace(timing=partial.timing._replace(is_cut=True))
    else:
        raise InputError("slices: expected either by_sequence or by_frame")
    with limited(metric.threads):
        columns = {"tag": tags} | metric.figures_by(partial, tag_of, len(tags))
        if baseline is None:
            require(figure is None and not resampling, "baseline", None, "the tag to compare with")
            return Listing("Slices", columns, result.settings, {})
        names = [tag if baseline in tags else str(tag) for tag in tags]
        require(baseline in names, "baseline", baseline, f"one of the tags {tags!r:.200}")
        options, figure = Resampling(**resampling).checked(), figure or result._main
        parts = metric.finish_parts(partial, tag_of, len(tags))
        columns |= _gaps(parts, names.index(baseline), figure, options)
    used = {"baseline": baseline, "figure": figure, "level": options.level}
    return Listing(
        f"Slices, with the gap in {figure} to {baseline!r}", columns, result.settings, used
    )


def _gaps(parts: Iterable[Scored], baseline: int, name: str, options: Resampling) -> Columns:
    """The slices share no footage, so each is resampled by itself."""
    rng, spreads = np.random.default_rng(options.seed), []
    for part in parts:
        figures, units = Bootstrap.of(part, options, rng).figures(0, False)
        undefined = Figure(np.nan, np.full((1, options.resamples), np.nan))
        require_choice("figure", name, {*figures, *["ap"] * (name == "ap" and "f1" in figures)})
        spreads.append(Spread.of(figures.get(name, undefined), units))
    gaps = [spread.minus(spreads[baseline]) for spread in spreads]
    low, high = np.hstack([gap.ends(options.level) for gap in gaps])
    low[baseline] = high[baseline] = 0
    return {"gap": np.hstack([gap.estimate for gap in gaps]), "low": low, "high": high}


def slices_by_file(result: Scored, path: str | PathLike[str]) -> dict[str, Listing]:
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
        found: dict[str, Listing] = {}
        by: Any = "by_frame" if "frame" in ids else "by_sequence"
        for name, cells in columns.items():
            tag_of: Any = {}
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
