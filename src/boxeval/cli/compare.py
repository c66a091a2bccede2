"""`boxeval compare`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from boxeval.analysis.comparison import disagreements, evaluations, row_of, settings_grid
from boxeval.analysis.uncertainty import paired_difference
from boxeval.cli.inputs import Reading
from boxeval.cli.options import AsJson, BackendOption, Running
from boxeval.cli.output import print_json, print_line, print_table
from boxeval.cli.parameters import Argument, Option
from boxeval.errors import InputError
from boxeval.metrics.base import Task
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.settings import Settings, thread_count

_BETWEEN = "Two row numbers whose difference to show. The default when there are two rows."


@dataclass(frozen=True)
class Choices(Running):
    """Filters and rules that may each be given several times."""

    min_score: Annotated[
        list[float] | None, Option(help="A score threshold to try; repeat it for several.")
    ] = None
    margin: Annotated[
        list[float] | None, Option(help="A margin to try; repeat it for several.")
    ] = None
    rule: Annotated[
        list[str] | None,
        Option(help="hungarian (default), gated or greedy; repeat it for several."),
    ] = None
    min_iou: Annotated[
        list[float] | None, Option(help="An IoU threshold (default 0.5); repeat it for several.")
    ] = None

    def grid(self, backend: Any) -> list[Settings]:
        region = self.loaded_region()
        base = Settings(class_agnostic=self.class_agnostic, backend=backend)
        rules, min_ious = self.rule or base.rule, self.min_iou or base.min_iou
        return settings_grid(base, rules, min_ious, self.min_score, region, self.margin)


def command(
    annotations: Annotated[Path, Argument(help="A file or folder of annotations.")],
    predictions: Annotated[list[Path], Argument(help="One or more sets of predictions.")],
    choices: Choices,
    reading: Reading,
    between: Annotated[tuple[int, int] | None, Option(metavar="ROW", help=_BETWEEN)] = None,
    show: Annotated[int, Option(help="How many frames that differ to list; 0 is all.", min=0)] = 10,
    seed: Annotated[int, Option(help="Seeds the resampling.", min=0)] = 0,
    backend: BackendOption = "native",
    as_json: AsJson = False,
) -> None:
    """Put detectors and settings side by side, each filter off and on."""
    grid = choices.grid(backend)
    count = len(grid) * len(predictions)
    between = between or ((1, 2) if count == 2 else None)
    if between and not all(1 <= number <= count for number in between):
        raise InputError(f"--between: got {between}, expected row numbers from 1 to {count}")

    names = [path.name for path in predictions]
    if len(set(names)) < len(names) or not all(names):
        names = [str(path) for path in predictions]
    task = Task(grid[-1], None, thread_count(choices.threads), choices.check)
    rows: list[dict[str, Any]] = []
    chosen: dict[int, Evaluation] = {}
    for name, path in zip(names, predictions, strict=True):
        pairing = task.checked_pairing(*reading.read(annotations, path, choices.threads))
        for result in evaluations(pairing, grid):
            rows.append({"row": len(rows) + 1} | row_of(name, result, grid))
            if len(rows) in (between or ()):
                chosen[len(rows)] = result

    content: dict[str, Any] = {"rows": rows}
    if between:
        first, second = (chosen[number] for number in between)
        difference, frames = (
            paired_difference(first, second, seed=seed),
            disagreements(first, second),
        )
        content |= {
            "between": between,
            "difference": difference.to_dict(),
            "frames_that_differ": len(frames),
            "disagreements": frames.table.slice(0, show or None).to_pylist(),
        }
    if as_json:
        return print_json(content)

    print_table([_as_set(row) for row in rows])
    if between:
        print_table(
            difference.rows(), f"Row {between[1]} minus row {between[0]}; {difference.describe()}"
        )
        print_line()
        print_line(
            f"They differ in {len(frames):,} frames" + ", most in these:" * bool(len(frames))
        )
        print_table(content["disagreements"])
    elif count > 2:
        print_line()
        print_line(
            "--between ROW ROW tests the difference of two rows and lists where they differ."
        )
    return None


def _as_set(row: dict[str, Any]) -> dict[str, Any]:
    """Settings as they were typed, not rounded like results."""
    settings = ("min_iou", "margin", "min_score")
    typed = {name: str(row[name]) for name in settings if row.get(name) is not None}
    return row | typed | ({"region": "on" if row["region"] else "off"} if "region" in row else {})
