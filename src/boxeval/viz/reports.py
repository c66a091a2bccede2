"""One self-contained page about an evaluation."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from boxeval.analysis.alarms import false_alarms
from boxeval.analysis.bootstrap import Resampling
from boxeval.analysis.causes import error_causes
from boxeval.analysis.costs import costs_of
from boxeval.analysis.labels import CONFIDENT, find_issues
from boxeval.analysis.results import Listing, matches_of
from boxeval.analysis.slicing import slices_by_file
from boxeval.analysis.sweep import sweep_of
from boxeval.analysis.uncertainty import Intervals, intervals
from boxeval.analysis.video import has_tracks, miss_runs, worst_frames
from boxeval.data.ids import Id
from boxeval.errors import InputError
from boxeval.formats._io.writing import replacing
from boxeval.metrics.detection import Counts, Evaluation
from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.results import to_table
from boxeval.metrics.settings import RULES, Settings
from boxeval.pairing.preparation import filter_predictions
from boxeval.support.text import printable
from boxeval.viz import charts, curves
from boxeval.viz.court import plot_court
from boxeval.viz.figures import Picture, render
from boxeval.viz.media import find_source, images_beside
from boxeval.viz.overlays import overlay
from boxeval.viz.subjects import Reported, Subject, comparison, rescored
from boxeval.viz.switches import tracking_section
from boxeval.viz.tradeoffs import plot_calibration

MOST_OVERLAYS = 12
_MOST_ROWS, _MOST_RUNS, _LONGEST_TEXT = 200, 10, 200


def write_report(
    result: Reported,
    path: str | PathLike[str],
    *,
    baseline: Reported | None = None,
    protocol: str | Protocol | None = None,
    title: str = "Detector report",
    media: str | PathLike[str] | None = None,
    first_frame: int | None = None,
    worst: int = 6,
    fps: float | None = None,
    frames: int | Mapping[Id, int] | None = None,
    slices: Mapping[str, Listing] | None = None,
    tags: str | PathLike[str] | None = None,
    **options: Any,
) -> Intervals:
    """Writes an HTML page about an evaluation. The page needs no network and runs no script.

    Args:
        result: What `evaluate`, `mean_average_precision` or `evaluate_tracks` returned. For a set
            of images, the page leads with mAP over all scores, and counts at the best-F1 threshold
            unless the result has a `min_score`. Track ids on both sides add a section.
        path: The file. An old file is replaced only once the new one is complete.
        baseline: Such a result for other predictions, to compare with.
        protocol: That of the mAP. The default is the result's own, or for images "coco".
        title: The page's heading.
        media: What to draw the worst frames on: a video, an image, a folder of images, or a folder
            with one video or folder per sequence. By default, images that lie beside the
            annotations are used.
        first_frame: As for `overlay`.
        worst: How many frames to draw, from 0 to 12. Up to three switches are drawn too.
        fps, frames: As for `false_alarms`.
        slices: {heading: result of `slices`} to include.
        tags: A CSV file with a `sequence` column, a `frame` column or both. Each other column
            becomes a table of slices.
        **options: The keywords of `intervals`, and those that override a protocol.

    Returns:
        The page's headline figures, with their intervals.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> result = evaluate(Boxes([[0, 0, 9, 9]]), Boxes([[0, 0, 9, 8]]))
        >>> write_report(result, "report.html").recall.estimate
        1.0
    """
    resampling = {name: options.pop(name) for name in Resampling._fields if name in options}
    subject = Subject.of(result, protocol, options)
    result, mean_ap, pairing = subject.counts, subject.mean_ap, matches_of(subject.counts).pairing
    if not isinstance(worst, int) or not 0 <= worst <= MOST_OVERLAYS:
        raise InputError(f"worst: got {worst!r}, expected 0 to {MOST_OVERLAYS} frames")
    if media is not None and not Path(media).exists():
        raise InputError(f"{media}: no such file or folder")
    slices = {**(slices or {}), **(slices_by_file(result, tags) if tags else {})}
    if subject.are_images and frames is None and not pairing.annotations._metadata.base_is_open:
        frames = pairing.frame_count or None  # The gaps between the ids of images mean nothing.
    alarms = false_alarms(result, fps=fps or result.settings.fps, frames=frames)
    counted, ranked = intervals(result, **resampling), mean_ap and intervals(mean_ap, **resampling)
    headline = (
        replace(counted, figures=ranked.figures | counted.figures | {"ap": None})
        if ranked
        else counted
    )
    before = Subject.of(baseline, mean_ap and mean_ap.protocol, {}) if baseline else None
    # Frames next to the worst are nearly copies of it.
    apart = max(1, min(alarms.frames // 20, 2**53)) if headline.unit != "frame" else 1
    overlays = _overlays(result, worst, apart, media, first_frame) if worst else []

    per_class = subject.per_class()
    pictures = _pictures(
        subject, len(per_class), headline.unit != "frame" or not subject.are_images
    )
    per_sequence = result._counts_by("sequence")
    rate = "per_frame" if alarms.fps is None else "per_hour"
    if has_sequences := "sequence" in pairing.frame_keys:
        per_sequence[f"fp_{rate}"] = alarms._per_sequence[rate]
    runs = miss_runs(result, fps=fps).table if has_tracks(result) else None
    page = _template().render(
        title=title,
        result=result,
        subject=subject,
        sources=_sources(result, before.counts if before else None),
        headline=counted,
        ranked=ranked,
        comparison=before and comparison(before, subject, resampling),
        **_advice(subject),
        alarms=alarms,
        frames_seen=len(pairing.frames),
        causes=error_causes(result),
        alternatives=_alternatives(result),
        pictures=pictures,
        overlays=overlays,
        tracking=subject.tracks and tracking_section(subject.tracks, worst, media, first_frame),
        classes=len(per_class),
        per_class=per_class[:_MOST_ROWS],
        per_sequence=_fitted(to_table(per_sequence)) if has_sequences else None,
        slices={name: _fitted(found.table) for name, found in slices.items()},
        runs=[] if runs is None else runs.slice(0, _MOST_RUNS).to_pylist(),
    )
    with replacing(Path(path)) as file:
        file.write(page.encode())
    return headline


def _sources(result: Evaluation, baseline: Evaluation | None) -> dict[str, str | None]:
    pairing = matches_of(result).pairing
    sides = {"Annotations": pairing.annotations, "Predictions": pairing.predictions}
    if baseline:
        sides["Baseline"] = matches_of(baseline).pairing.predictions
    return {role: _short(boxes._metadata.path) for role, boxes in sides.items()}


def _pictures(subject: Subject, classes: int, in_time: bool) -> dict[str, Picture]:
    result, pairing = subject.counts, matches_of(subject.counts).pairing
    plots: dict[str, Any] = {"ious": charts.plot_ious}
    if classes > 1:
        plots["confusion"] = charts.plot_confusion
    if in_time or result.settings.region:  # A place means little across unrelated images.
        plots |= {kind: partial(plot_court, errors=kind) for kind in ("fp", "fn")}
    if pairing.has_scores:
        plots["pr"] = partial(curves.plot_pr_curves, all_scores=subject.is_chosen)
        plots["confidence"] = curves.plot_confidence
    pictures = {name: render(partial(plot, result)) for name, plot in plots.items()}
    if in_time:
        pictures["timeline"] = render(partial(charts.plot_timeline, result), (11.8, 4))
    scores = pairing.scores("") if subject.mean_ap else np.empty(0)
    if len(scores) and 0 <= scores.min() <= scores.max() <= 1:
        found = rescored(result, metric="calibration", min_iou=result.min_iou)
        pictures["calibration"] = render(partial(plot_calibration, found))
    return pictures


def _advice(subject: Subject) -> dict[str, Any]:
    """What each kind of error costs in AP, and the labels to look at again."""
    pairing, used = subject.counts._pairing, replace(subject.counts.settings, rule="greedy")
    advice: dict[str, Any] = {"costs": None, "suspects": [], "suspect_count": 0}
    if pairing and subject.mean_ap:
        every = filter_predictions(pairing, None, used.region)
        advice["costs"] = costs_of(every, replace(used, min_score=None))
    if pairing and subject.are_images:
        issues = to_table(find_issues(pairing, replace(used, min_score=CONFIDENT)))
        advice["suspect_count"] = len(issues)
        advice["suspects"] = [
            {
                "kind": row["kind"].replace("_", " "),
                "image": row.get("name") or row["frame"],
                "label": row.get("label_name") or row["label"],
                "predicted": row["predicted"],
                "box": ", ".join(f"{row[k]:.4g}" for k in ("x_min", "y_min", "x_max", "y_max")),
                "suspicion": row["suspicion"],
            }
            for row in issues[:_MOST_RUNS].to_pylist()
        ]
    return advice


def _overlays(
    result: Evaluation, count: int, apart: int, media: Any, first_frame: int | None
) -> list[Picture]:
    sequences = matches_of(result).pairing.frame_keys.get("sequence")
    several = sequences is not None and len(np.unique(sequences.codes)) > 1
    rows, pictures = worst_frames(result, count, apart=apart).rows, []
    names = [row.get("name") or str(row["frame"]) for row in rows]
    is_open = media is None and sequences is None and names
    beside = (
        images_beside(matches_of(result).pairing.annotations._metadata, names) if is_open else {}
    )
    for row, key in zip(rows, names, strict=True):
        frame, sequence, source = row["frame"], row.get("sequence"), {"image": beside.get(key)}
        if media:
            source = find_source(Path(media), sequence, frame, row.get("name"), several=several)
        own: Any = source | {"sequence": sequence, "first_frame": first_frame}
        draw = partial(overlay, result, frame, **own)
        pictures.append(render(draw, (5.8, 4.2)))
    return pictures


def _alternatives(result: Evaluation) -> list[dict[str, Any]]:
    """Returns the result's figures, and the figures with one setting changed at a time."""
    used, scored = result.settings, matches_of(result).pairing.has_scores
    changes: dict[str, Settings] = {}
    if scored and (best := sweep_of(result).every.pooled.best_f1):
        changes[f"min_score {best.score} (best F1)"] = replace(used, min_score=best.score)
    changes["No score threshold"] = replace(used, min_score=None)
    if (region := used.region) is not None:
        changes["No region"] = replace(used, region=None)
        step = region.margin or float(f"{np.ptp(region.polygon, axis=0).max() / 30:.1g}")
        for margin in (0, step / 2, step, step * 2):
            changes[f"Margin {margin:g}"] = replace(used, region=region.with_margin(margin))
    changes |= {f"Rule {r}": replace(used, rule=r) for r in RULES if scored or r != "greedy"}
    changes |= {f"min_iou {iou}": replace(used, min_iou=iou) for iou in (0.5, 0.75)}
    changes = {name: settings for name, settings in changes.items() if settings != used}
    rows = [{"setting": "As evaluated"} | result._figures() | {"f1_change": None}]
    for name, settings in changes.items():
        other = Counts(**vars(settings)).score(matches_of(result).pairing)
        change = f"{other.f1 - result.f1:+.4f}"
        rows.append({"setting": name} | other._figures() | {"f1_change": change})
    return rows


def _short(path: str | None) -> str | None:
    """Shortens an absolute path. Pages are shared, so they must not reveal a user's folders."""
    if path is None or not Path(path).is_absolute():
        return path
    return Path(path).name


def _fitted(table: Any) -> dict[str, Any]:
    """Returns all rows, or if there are too many, the rows with the most errors."""
    total = len(table)
    if total > _MOST_ROWS and "fp" not in table.column_names:
        table = table[:_MOST_ROWS]
    elif total > _MOST_ROWS:
        errors = table["fp"].to_numpy() + table["fn"].to_numpy()
        table = table.take(np.argsort(-errors, kind="stable")[:_MOST_ROWS])
    return {"rows": table.to_pylist(), "total": total}


def _text(value: object, numbers_are_ids: bool = False) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, int | float) and not numbers_are_ids:
        return f"{value:,.3f}" if isinstance(value, float) and value < 100 else f"{value:,.0f}"
    text = printable(str(value))
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("boxeval.viz", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = _text
    return environment.get_template("report.html.jinja")
