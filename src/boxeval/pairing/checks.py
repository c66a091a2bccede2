"""Refuses annotations and predictions that would give a wrong figure, and says what to do."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from boxeval.data.schema import ROLES, UNREAD
from boxeval.data.units import SIZES_REMEDY
from boxeval.errors import InputError, preview
from boxeval.pairing.coverage import (
    ANNOTATED_REMEDY,
    FIRST,
    FRAMES,
    Coverage,
    frames_not_annotated,
    missing_files,
)
from boxeval.pairing.statistics import PairStatistics

_OVERRIDE = "If the input is right as it is, set check=False."
_UNITS_REMEDY = f"scale them, or for files set normalized=True and {SIZES_REMEDY}"


def find_problems(
    statistics: PairStatistics, scope: str | None = None, benchmark: str | None = None
) -> Iterator[InputError]:
    """Yields every reason to refuse a whole data set, the likeliest cause first."""
    a, p, coverage = statistics.annotations, statistics.predictions, statistics.coverage
    if "marks_other_classes" in a.facts and "counts_other_classes" not in a.facts and not benchmark:
        yield InputError(
            "the annotations have MOT classes other than 1, all marked 0, as MOTChallenge's have. "
            "Set benchmark='mot17' or benchmark='mot20' to score as it does, or benchmark='none' "
            "if they are ordinary boxes to ignore"
        )
    for column, (side, ids) in statistics.one_sided.items():
        if len(ids) > 1:
            remedies = {"label": "set class_agnostic=True or label both"}
            remedy = remedies.get(column, f"give both their {column}")
            problem = f"only the {side} have a {column} column, and it holds {preview(ids)}"
            yield InputError(f"{problem}; {remedy}")
    yield from map(_unfit, statistics.problems)
    has_both = a.boxes and p.boxes
    if has_both:
        yield from _misread(statistics)
    if has_both and statistics.sample is not None:
        from boxeval.pairing.rivals import find_rivals  # Sides that clearly fit never need it.

        yield from find_rivals(statistics, statistics.sample)
    yield from unlisted_ids(statistics, scope)
    if has_both:
        yield from _other_spellings(statistics)
        yield from _nothing_in_common(statistics, scope)
    if scope is None and coverage is not None:
        for index, facts in enumerate((a.facts, p.facts)):
            if "files_are_sequences" in facts:
                yield from missing_files(coverage, index)
        may_have_gaps = "frames_are_entries" not in a.facts or "lacks_entries" in statistics.facts
        if "is_video" in statistics.facts and may_have_gaps:
            yield from frames_not_annotated(coverage)
    if scope is None and statistics.splits:
        split = "test" if "test" in statistics.splits else min(statistics.splits, key=len)
        yield InputError(
            f"all predictions are for images in the data set's list {preview(statistics.splits)}, "
            f"but the annotations have the other images too. Set split={split!r} to score those "
            "alone, or scope='all' to count the others as missed"
        )


def unlisted_ids(statistics: PairStatistics, scope: str | None) -> Iterator[InputError]:
    if scope is None and (images := statistics.unlisted.get("frame")):
        cause = "they may be for another data set or split"
        yield InputError(f"{images.message}; {cause}. {ANNOTATED_REMEDY}")
    if classes := statistics.unlisted.get("label"):
        remedy = "map them with relabel or `names`"
        if classes.offset:
            remedy = (
                f"give their `names`, or if they are off by one, an offset of {classes.offset:+d} "
                f"with label_offset={classes.offset}"
            )
        yield _unfit(f"{classes.message}; {remedy}")


def settled_label_offset(statistics: PairStatistics, *, may_ask: bool) -> dict[str, Any]:
    """The setting for predictions whose format has several forms, if the data settles which."""
    if statistics.sample is None or "labels_can_move" not in statistics.facts:
        return {}
    from boxeval.pairing.rivals.classes import class_base

    offset = class_base(statistics, statistics.sample, may_ask=may_ask)
    return {} if offset is None else {"label_offset": offset}


def not_pixels(reason: str) -> InputError:
    return _unfit(f"the boxes look normalised, but {reason}; {_UNITS_REMEDY}")


def _unfit(message: str) -> InputError:
    return InputError(f"{message}. {_OVERRIDE}")


def _misread(statistics: PairStatistics) -> Iterator[InputError]:
    a, p = statistics.annotations, statistics.predictions
    if "real_scores" in a.facts and "scored" not in p.facts:
        yield _unfit(
            "the annotations have scores and the predictions have none, so the arguments are "
            "probably swapped: annotations come first"
        )
    for fact in sorted(fact for fact in statistics.facts if fact.endswith(" varies")):
        if fact.replace(" varies", " meets") in statistics.facts:
            name = fact.removeprefix(UNREAD).removesuffix(" varies")
            yield _unfit(
                f"both sides have a column {name!r} that was not read, and boxes that could match "
                f"differ in it. Read it with columns={{'label': {name!r}}} if it is the class, or "
                f"columns={{'sequence': {name!r}}} if it tells videos apart; in dicts, rename it"
            )
    for name, small, large in (("annotations", a, p), ("predictions", p, a)):
        if small.is_normalized_against(large):
            yield _unfit(
                f"the {name} look normalised (no coordinate is above {small.extent:g}) and the "
                f"other side is in pixels; {_UNITS_REMEDY}"
            )
    for name, side in zip(ROLES, (a, p), strict=True):
        if "classes_from_mot" in side.facts and side.labels > {-1}:
            yield _unfit(
                f"only some rows of the {name} have a class in MOT's eighth column; give all of "
                "them one, or set class_agnostic=True"
            )


def _other_spellings(statistics: PairStatistics) -> Iterator[InputError]:
    """Names that only the predictions have, and that differ from an annotated one only in form."""
    labels = statistics.annotations.labels | statistics.listed_labels
    used: dict[str, list[Any]] = {"class": [labels, statistics.predictions.labels]}
    if (coverage := statistics.coverage) and coverage.sequences.is_text:
        used["sequence"] = [set(coverage.having_boxes(side)) for side in (0, 1)]
    for noun, (annotated, predicted) in used.items():
        strays = sorted(name for name in predicted - annotated if isinstance(name, str))
        known = {_spelling(str(name)): name for name in sorted(annotated, key=str) if strays}
        for name in strays:
            if (twin := known.get(_spelling(name))) is not None:
                yield _unfit(
                    f"the predictions have the {noun} {name!r} where the annotations have "
                    f"{twin!r}; spell them alike"
                )
                break


def _spelling(name: str) -> str:
    """Without letter case, full-width forms, and marks that only separate or end words."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"(?<!\d)[\s_.-]+(?!\d)|^\s+|\s+$", "", plain)


def _nothing_in_common(statistics: PairStatistics, scope: str | None) -> Iterator[InputError]:
    a, p, coverage = statistics.annotations, statistics.predictions, statistics.coverage
    if coverage is not None and scope != "all":
        is_covered = (coverage.listed > 0) | (coverage.spans[:, :, FRAMES] > 0)
        if not (coverage.sequences.is_absent or is_covered.all(axis=1).any()):
            yield _unfit(
                f"no sequence in common: annotations have {preview(coverage.having_boxes(0))} and "
                f"predictions have {preview(coverage.having_boxes(1))}; name the files or "
                "sequences alike"
            )
        elif "frames_meet" not in statistics.facts and len(coverage.shared_spans()):
            yield _unfit(
                f"no frame in common{_starts(statistics, coverage)}; check the ids or image "
                "names, or shift with frame_offset"
            )
    # In a single frame, every label may simply be wrong.
    is_unmet = statistics.unmet_frames[1:] and "labels_meet" not in statistics.facts
    if is_unmet and a.labels.isdisjoint(p.labels):
        yield _unfit(
            f"no label in common: annotations have {preview(a.labels)} and predictions have "
            f"{preview(p.labels)}; map them with relabel, `names` or label_offset, or set "
            "class_agnostic=True"
        )


def _starts(statistics: PairStatistics, coverage: Coverage) -> str:
    firsts = statistics.first_names or coverage.shared_spans()[:, :, FIRST].min(axis=0).tolist()
    return f": annotations start at {firsts[0]!r} and predictions at {firsts[1]!r}"
