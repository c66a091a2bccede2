"""`check`: how the inputs are read and joined, and every reason why they would be refused."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np

from boxeval.analysis.labels import CONFIDENT, find_issues
from boxeval.data.boxes import Boxes
from boxeval.data.schema import COLUMNS, KEY_COLUMNS, ROLES
from boxeval.data.units import LARGEST_NORMALIZED, has_image_sizes
from boxeval.errors import InputError, preview
from boxeval.formats._io.discovery import locate
from boxeval.formats._io.options import Location, ReadOptions, take_reading
from boxeval.formats._io.pairs import locate_pair
from boxeval.formats._io.reading import read_whole
from boxeval.metrics.base import Metric
from boxeval.metrics.choice import metric_for
from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.results import Result, Table, to_table
from boxeval.metrics.settings import Settings
from boxeval.pairing.inputs import BoxesLike, as_boxes
from boxeval.pairing.lineup import as_annotations
from boxeval.pairing.pairs import Pairing, flagged
from boxeval.pairing.statistics import PairStatistics
from boxeval.support.text import printable

_MOST_SHOWN = 100


@dataclass(frozen=True, repr=False)
class Check(Result):
    """What `check` returns.

    Attributes:
        sides: For each side that could be read: its path, format, boxes, sequences, frames,
            classes, units and columns.
        joins: For each of sequence, frame and label: what it is joined by, and how many ids both
            sides or only one have.
        findings: Every reason why scoring would be refused, the likeliest cause first.
        label_issues: What `label_issues` finds, or None if the sides are refused. These do not
            stop the scoring.
        settings: Those that were given, and those that follow from the data.

    Example:
        >>> check("examples/clip/gt").sides["annotations"]["format"]
        'mot'
    """

    sides: dict[str, dict[str, Any]]
    joins: tuple[dict[str, Any], ...]
    findings: tuple[str, ...]
    settings: Settings
    label_issues: Table | None = field(default=None, compare=False)

    @property
    def ok(self) -> bool:
        """Whether the sides can be scored."""
        return not self.findings

    def _content(self, public: dict[str, Any]) -> dict[str, Any]:
        if (table := public.pop("label_issues")) is not None:
            kinds = Counter(table["kind"].to_pylist())
            public["label_issues"] = {
                "counts": dict(kinds),
                "first": table[:_MOST_SHOWN].to_pylist(),
            }
        return {"ok": self.ok} | public

    def __repr__(self) -> str:
        return "\n".join([f"Check(ok={self.ok}, {self.settings})", *map(printable, self.findings)])


def check(
    annotations: Location | BoxesLike,
    predictions: Location | BoxesLike | None = None,
    *,
    protocol: str | Protocol | None = None,
    **settings: Any,
) -> Check:
    """Says how the sides are read and joined, and finds all that would stop them being scored.

    Args:
        annotations, predictions: Two paths, or what `evaluate` takes. Without predictions, the
            annotations are checked alone.
        protocol: Checks for this protocol's mAP instead of the counts.
        **settings: The keywords of `evaluate_files`, for reading and for scoring. With
            `tracks=True`, it checks the track ids too.

    Returns:
        What was found. Bad input is a finding here, not an error.

    Example:
        >>> print(check(Boxes([[0, 0, 9, 9]], frame=[1]), Boxes([[0, 0, 9, 9]], frame=[2])).ok)
        False
    """
    given: list[Any] = [annotations] if predictions is None else [annotations, predictions]
    are_paths = all(isinstance(side, str | PathLike) for side in given)
    reading, findings = take_reading(settings) if are_paths else {}, list[str]()
    metric, sides = metric_for(protocol, **settings), dict[str, Boxes]()
    with _noting(findings):
        if are_paths:
            sides = dict(_read(given, reading, findings))
        else:
            boxes = as_boxes(given[0], [*given, Boxes([])][1], metric.lists)
            sides = dict(zip(ROLES[: len(given)], boxes, strict=False))
    joins: list[dict[str, Any]] = []
    issues = None
    if len(sides) == len(given):
        with _noting(findings):
            pairing, statistics = metric.examine(*[*sides.values(), Boxes([])][:2])
            metric = metric.applying(pairing.applied)
            joins += _joins(pairing, *sides.values()) if predictions is not None else ()
            findings += map(str, _problems(metric, pairing, statistics))
            if not findings:
                confident = replace(metric.settings, rule="greedy", min_score=CONFIDENT)
                issues = to_table(find_issues(metric.select(pairing, statistics), confident))
    described = {role: _describe(boxes, role) for role, boxes in sides.items()}
    return Check(described, tuple(joins), tuple(findings), metric.settings, issues)


@contextmanager
def _noting(findings: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        findings.append(str(error))


def _read(
    paths: list[Any], options: dict[str, Any], findings: list[str]
) -> Iterator[tuple[str, Boxes]]:
    if paths[1:]:
        sources = locate_pair((paths[0], paths[1]), **options)
    else:
        own = vars(options.pop("annotation_options", ReadOptions()))
        options |= {
            name: value for name, value in own.items() if value is not getattr(ReadOptions, name)
        }
        options.pop("prediction_options", None)
        options["role"] = "annotations"
        sources = [locate(paths[0], ReadOptions(**options))]
    for role, source in zip(ROLES, sources, strict=False):
        with _noting(findings):
            yield role, read_whole([source])[0]


def _problems(
    metric: Metric[Any], pairing: Pairing, statistics: PairStatistics
) -> Iterator[InputError]:
    yield from (problems := list(metric.find_problems(statistics)))
    if not problems:  # Some causes, such as missing scores, show only when the boxes are scored.
        metric.score(metric.select(pairing, statistics))


def _describe(boxes: Boxes, role: str) -> dict[str, Any]:
    boxes = as_annotations(boxes) if role == "annotations" else boxes
    facts, extent = boxes._metadata, boxes._statistics.extent
    described = {"path": facts.path, "format": facts.format, "boxes": len(boxes)}
    for column, title in zip(KEY_COLUMNS, ("sequences", "frames", "classes"), strict=True):
        described[title] = None
        if ids := boxes._ids(column):
            every = ids.with_codes(ids.unique())
            pairs = zip(every.detail("names"), every.tolist(), strict=True)
            names = [name or key for name, key in pairs]
            is_range = column == "frame" and names and not ids.is_text and ids.names is None
            shown = f"{names[0]} to {names[-1]}" if is_range else preview(names)
            described[title] = f"{len(names):,}: {shown}"
    is_normalized = extent <= LARGEST_NORMALIZED if facts.normalized is None else facts.normalized
    units = "normalised" if is_normalized and len(boxes) else "pixels"
    return described | {
        "units": f"{units}, {boxes._box_format}" + ", image sizes known" * has_image_sizes(boxes),
        "columns": ", ".join(name for name in COLUMNS if name in boxes._columns),
        "flagged": int(flagged(boxes).sum()) if role == "annotations" else None,
    }


def _joins(pairing: Pairing, *given: Boxes) -> Iterator[dict[str, Any]]:
    for column in KEY_COLUMNS:
        a, p = pairing.annotations._ids(column), pairing.predictions._ids(column)
        if a is None or p is None or column in pairing.one_sided:
            yield {"column": column, "by": "not used"} | dict.fromkeys(("both", *ROLES))
            continue
        own = [ids for boxes in given if (ids := boxes._ids(column))]
        is_named = any(ids.is_text for ids in own) or all(ids.names for ids in own)
        by = "name" if is_named else "number"
        ours, theirs = a.unique(), np.unique(p.codes)
        both = len(np.intersect1d(ours, theirs))
        by = "position" if column == "frame" and not pairing.has_frame_ids else by
        yield {
            "column": column,
            "by": by,
            "both": both,
            ROLES[0]: len(ours) - both,
            ROLES[1]: len(theirs) - both,
        }
