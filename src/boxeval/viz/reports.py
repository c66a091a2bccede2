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
from boxeval.analysis.causes import error_causes
from boxeval.analysis.results import Listing, matches_of
from boxeval.analysis.slicing import slices_by_file
from boxeval.analysis.sweep import has_scores, sweep_of
from boxeval.analysis.uncertainty import Intervals, intervals
from boxeval.analysis.video import has_tracks, miss_runs, worst_frames
from boxeval.data.ids import Id
from boxeval.data.schema import ROLES
from boxeval.errors import InputError
from boxeval.formats._io.writing import replacing
from boxeval.metrics.detection import Counts, Evaluation
from boxeval.metrics.results import to_table
from boxeval.metrics.settings import RULES, Settings
from boxeval.metrics.tracking.result import Tracking
from boxeval.support.text import printable
from boxeval.viz import charts, curves
from boxeval.viz.court import plot_court
from boxeval.viz.figures import Picture, render
from boxeval.viz.media import find_source
from boxeval.viz.overlays import overlay
from boxeval.viz.switches import tracking_section

MOST_OVERLAYS = 12
_MOST_ROWS, _MOST_RUNS, _LONGEST_TEXT = 200, 10, 200


def write_report(
    result: Evaluation | Tracking,
    path: str | PathLike[str],
    *,
    title: str = "Detector report",
    media: str | PathLike[str] | None = None,
    first_frame: int | None = None,
    worst: int = 6,
    fps: float | None = None,
    frames: int | Mapping[Id, int] | None = None,
    slices: Mapping[str, Listing] | None = None,
    tags: str | PathLike[str] | None = None,
    **resampling: Any,
) -> Intervals:
    """Writes an HTML page about an evaluation. The page needs no network and runs no script.

    Args:
        result: What `evaluate` or `evaluate_tracks` returned. If both sides have track ids, the
            page has a section on tracking.
        path: The file. An old file is replaced only once the new one is complete.
        title: The page's heading.
        media: What to draw the worst frames on: a video, an image, a folder of images, or a folder
            with one video or folder per sequence.
        first_frame: As for `overlay`.
        worst: How many frames to draw, from 0 to 12. Up to three switches are drawn too.
        fps, frames: As for `false_alarms`.
        slices: {heading: result of `slices`} to include.
        tags: A CSV file with a `sequence` column, a `frame` column or both. Each other column
            becomes a table of slices.
        **resampling: The keywords of `intervals`.

    Returns:
        The page's headline figures, with their intervals.

    Example:
        >>> from boxeval import Boxes, evaluate
        >>> result = evaluate(Boxes([[0, 0, 9, 9]]), Boxes([[0, 0, 9, 8]]))
        >>> write_report(result, "report.html").recall.estimate
        1.0
    """
    if isinstance(result, Tracking) and result._pairing is not None:
        result = Counts(**vars(result.settings)).score(result._pairing)
    if isinstance(result, Tracking):
        raise InputError("result: got a streamed result, expected that of `evaluate_tracks`")
    pairing = matches_of(result).pairing
    if not isinstance(worst, int) or not 0 <= worst <= MOST_OVERLAYS:
        raise InputError(f"worst: got {worst!r}, expected 0 to {MOST_OVERLAYS} frames")
    if media is not None and not Path(media).exists():
        raise InputError(f"{media}: no such file or folder")
    slices = {**(slices or {}), **(slices_by_file(result, tags) if tags else {})}
    alarms, headline = false_alarms(result, fps=fps, frames=frames), intervals(result, **resampling)
    in_time = headline.unit != "frame" or pairing.is_numbered
    # Frames next to the worst are nearly copies of it.
    apart = max(1, min(alarms.frames // 20, 2**53)) if headline.unit != "frame" else 1
    overlays = _overlays(result, worst, apart, media, first_frame) if worst else []

    scored = has_scores(result)
    plots: dict[str, Any] = {"confusion": charts.plot_confusion, "ious": charts.plot_ious}
    plots |= {kind: partial(plot_court, errors=kind) for kind in ("fp", "fn")}
    if scored:
        plots |= {"pr": curves.plot_pr_curves, "confidence": curves.plot_confidence}
    pictures = {name: render(partial(plot, result)) for name, plot in plots.items()}
    if in_time:
        pictures["timeline"] = render(partial(charts.plot_timeline, result), (11.8, 4))

    per_class = result._counts_by("label") | ({"ap": sweep_of(result).kept.ap} if scored else {})
    if pairing.classes.is_absent:
        per_class["label"] = ["all"]
    per_sequence = result._counts_by("sequence")
    rate = "per_frame" if alarms.fps is None else "per_hour"
    if has_sequences := "sequence" in pairing.frame_keys:
        per_sequence[f"fp_{rate}"] = alarms._per_sequence[rate]
    runs = miss_runs(result, fps=fps).table if has_tracks(result) else None
    page = _template().render(
        title=title,
        result=result,
        sources={side: _short(getattr(pairing, side)._metadata.path) for side in ROLES},
        headline=headline,
        alarms=alarms,
        frames_seen=len(pairing.frames),
        causes=error_causes(result),
        alternatives=_alternatives(result),
        pictures=pictures,
        overlays=overlays,
        tracking=tracking_section(pairing, result.settings, worst, media, first_frame),
        classes=len(pairing.classes.codes),
        per_class=_fitted(to_table(per_class)),
        per_sequence=_fitted(to_table(per_sequence)) if has_sequences else None,
        slices={name: _fitted(found.table) for name, found in slices.items()},
        runs=[] if runs is None else runs.slice(0, _MOST_RUNS).to_pylist(),
    )
    with replacing(Path(path)) as file:
        file.write(page.encode())
    return headline


def _overlays(
    result: Evaluation, count: int, apart: int, media: Any, first_frame: int | None
) -> list[Picture]:
    sequences = matches_of(result).pairing.frame_keys.get("sequence")
    several = sequences is not None and len(np.unique(sequences.codes)) > 1
    pictures = []
    for row in worst_frames(result, count, apart=apart).rows:
        frame, sequence = row["frame"], row.get("sequence")
        name = row.get("name")
        source = find_source(Path(media), sequence, frame, name, several=several) if media else {}
        draw = partial(overlay, result, frame, sequence=sequence, first_frame=first_frame, **source)
        pictures.append(render(draw, (5.8, 4.2)))
    return pictures


def _alternatives(result: Evaluation) -> list[dict[str, Any]]:
    """Returns the result's figures, and the figures with one setting changed at a time."""
    used, scored = result.settings, has_scores(result)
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
    if total > _MOST_ROWS:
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
