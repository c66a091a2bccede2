"""What a report is about: one set of predictions, as counts and as mAP."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from boxeval.analysis.results import matches_of
from boxeval.analysis.sweep import sweep_of
from boxeval.analysis.uncertainty import paired_difference
from boxeval.errors import InputError
from boxeval.metrics.base import Metric
from boxeval.metrics.choice import metric_for
from boxeval.metrics.detection import Counts, Evaluation
from boxeval.metrics.mean_ap import MeanAveragePrecision
from boxeval.metrics.results import has_boxes, to_records
from boxeval.metrics.scored import Scored
from boxeval.metrics.tracking.result import Tracking
from boxeval.viz.switches import tracks_of

Reported: TypeAlias = Evaluation | MeanAveragePrecision | Tracking

_MOST_CHANGES = 10


class Subject(NamedTuple):
    """The results that a page shows.

    Attributes:
        counts: For images, at the best-F1 threshold unless one was given. `is_chosen` says so.
        mean_ap: Over all scores. Video has it only if a protocol was asked for.
        tracks: None without track ids, or the error if they cannot be scored.
    """

    counts: Evaluation
    is_chosen: bool
    are_images: bool
    mean_ap: MeanAveragePrecision | None
    tracks: Tracking | InputError | None

    @classmethod
    def of(cls, result: Reported, protocol: Any, overrides: dict[str, Any]) -> Subject:
        if not isinstance(result, Scored) or (pairing := result._pairing) is None:
            got = "a streamed result" if isinstance(result, Scored) else type(result).__name__
            raise InputError(
                f"result: got {got}, expected that of `evaluate`, `mean_average_precision` or "
                "`evaluate_tracks`"
            )
        if isinstance(result, MeanAveragePrecision):
            protocol = protocol or result.protocol
        own: Any = {"threads": pairing.threads or None, "check": result._metric.check}
        counts = (
            result
            if isinstance(result, Evaluation)
            else Counts(**vars(result.settings), **own).score(pairing)
        )
        matches_of(counts)
        are_images, is_chosen, mean_ap = not pairing.timing.is_video, False, None
        if protocol or overrides or (are_images and pairing.has_scores):
            mean_ap = rescored(counts, protocol=protocol or "coco", **overrides)
        is_open = are_images and pairing.has_scores and result.settings.min_score is None
        if is_open and (best := sweep_of(counts).every.pooled.best_f1) and best.tp:
            counts, is_chosen = (
                counts._metric.applying(vars(counts.settings) | {"min_score": best.score}).score(
                    pairing
                ),
                True,
            )
        tracks = result if isinstance(result, Tracking) else tracks_of(pairing, result.settings)
        return cls(counts, is_chosen, are_images, mean_ap, tracks)

    def per_class(self) -> list[dict[str, Any]]:
        """The classes that have a box, worst first. Those that are not annotated come last."""
        rows = to_records(self.counts._counts_by("label"))
        if self.mean_ap is not None:
            by_label = {row["label"]: row for row in to_records(self.mean_ap._per_class())}
            shown = [name for name in ("ap", "ap50") if name in next(iter(by_label.values()), ())]
            rows = [row | {k: by_label.get(row["label"], {}).get(k) for k in shown} for row in rows]
        elif matches_of(self.counts).pairing.has_scores:
            aps = np.nan_to_num(sweep_of(self.counts).kept.ap, nan=-1).tolist()
            rows = [row | {"ap": None if ap < 0 else ap} for row, ap in zip(rows, aps, strict=True)]
        rows.sort(
            key=lambda row: (
                not row["annotations"],
                row.get("ap") or 0,
                row["f1"],
                -row["fp"] - row["fn"],
            )
        )
        # A phone shows only the first columns.
        first = dict.fromkeys(["label", *(k for k in ("ap", "f1") if rows and k in rows[0])])
        return [first | _named(row) for row in rows if has_boxes(row)]


def rescored(counts: Evaluation, **choice: Any) -> Any:
    """Another metric on the same boxes, over all scores. They have been shifted and selected."""
    used, pairing = counts.settings, counts._pairing
    assert pairing is not None
    own: Any = {"region": used.region, "backend": used.backend, "threads": pairing.threads or None}
    metric: Metric[Any] = metric_for(
        **choice, **own, check=counts._metric.check, scope="all", benchmark="none"
    )
    result = metric(pairing.annotations, pairing.predictions)
    vars(result)["settings"] = replace(
        used, rule=result.settings.rule, min_iou=result.settings.min_iou, min_score=None
    )
    return result


def comparison(first: Subject, second: Subject, resampling: dict[str, Any]) -> dict[str, Any]:
    """Each figure's change with its interval, and the classes that changed most."""
    pairs: list[tuple[Any, Any]] = [
        (first.tracks, second.tracks),
        (first.mean_ap, second.mean_ap),
        (first.counts, second.counts),
    ]
    rows: list[dict[str, Any]] = []
    by_class: list[dict[str, Any]] = []
    for one, other in (pair for pair in pairs if all(isinstance(each, Scored) for each in pair)):
        options: Any = resampling | (
            {"unit": "auto", "block": None} if isinstance(one, Tracking) else {}
        )
        found, values = (
            paired_difference(one, other, **options),
            [each._row() for each in (one, other)],
        )
        before, after = ({name.lower(): value for name, value in own.items()} for own in values)
        rows += [
            {"figure": name} | _change(row) | {"first": before[name], "second": after[name]}
            for row in found.rows
            if (name := row["figure"]) in before
        ]
        main = one._main.replace("map", "ap")
        if not by_class and len(one._measured()[1].classes.codes) > 1:
            own = [
                row
                for row in to_records(found._per_class())
                if row["figure"] == main and row["estimate"] is not None
            ]
            own.sort(key=lambda row: (not row["low"] * row["high"] > 0, -abs(row["estimate"])))
            by_class = [
                {"label": _named(row)["label"]} | _change(row) | {"figure": main}
                for row in own[:_MOST_CHANGES]
            ]
    return {"rows": rows, "by_class": by_class, "min_score": first.counts.settings.min_score}


def _change(row: dict[str, Any]) -> dict[str, str]:
    estimate, low, high = (
        np.nan if row[k] is None else row[k] for k in ("estimate", "low", "high")
    )
    verdict = "Better" if low > 0 else "Worse" if high < 0 else "Not clear"
    return {
        "change": f"{estimate:+.3f}",
        "verdict": verdict,
        "interval": f"{low:+.3f} to {high:+.3f}",
    }


def _named(row: dict[str, Any]) -> dict[str, Any]:
    """With one column for the class."""
    label = row.get("name") or ("all" if row["label"] is None else row["label"])
    return {name: value for name, value in row.items() if name != "name"} | {"label": label}
