"""`boxeval evaluate`."""

from typing import Annotated, Any

from boxeval import formats
from boxeval.cli.inputs import Paths, Reading
from boxeval.cli.options import AsJson, BackendOption, Common, MinIou, RuleOption
from boxeval.cli.output import print_json, print_line, print_table
from boxeval.cli.parameters import Option
from boxeval.cli.running import Scheduler, executor_at, runs_in_memory
from boxeval.metrics.base import Task
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.matches import find_matches
from boxeval.metrics.mean_ap import MeanAveragePrecision, mean_ap_of
from boxeval.metrics.protocols.base import make_protocol

_AP = "Add plain AP and the best-F1 threshold. Default: with scores, unless streamed."


def command(
    paths: Paths,
    rule: RuleOption = "hungarian",
    min_iou: MinIou = 0.5,
    *,
    common: Common,
    ap: Annotated[bool | None, Option(help=_AP)] = None,
    backend: BackendOption = "native",
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    reading: Reading,
) -> None:
    """Count true positives, false positives and misses."""
    settings: dict[str, Any] = {
        "rule": rule,
        "min_iou": min_iou,
        "backend": backend,
        **common.keywords(),
    }
    task, options = Task.of(None, settings), reading.options(common.threads)
    sources = formats.locate_pair(paths.annotations, paths.predictions, *options)
    in_memory = runs_in_memory(sources, scheduler)
    plain = None
    if in_memory:
        pairing = task.checked_pairing(*formats.read_sources(sources))
        result = Evaluation.of(find_matches(pairing, task.settings), task.settings)
        if ap or (ap is None and pairing.predictions.score is not None):
            plain = mean_ap_of(
                pairing, make_protocol("plain", {"rule": rule, "min_iou": min_iou}), task.settings
            )
    else:
        from boxeval.streaming.files import evaluate_sources

        with executor_at(scheduler) as executor:
            result = evaluate_sources(sources, task, executor)
            plain = evaluate_sources(sources, Task.of("plain", settings), executor) if ap else None

    content = result.to_dict()
    if plain is not None:
        _add_curves(content, plain)
    if as_json:
        return print_json(content)

    print_line(result.settings.describe())
    print_table(
        [result.figures() | {name: content[name] for name in ("mean_iou", "ap") if name in content}]
    )
    if best := content.get("best_f1"):
        print_table([{"min_score": repr(best.pop("score")), **best}], "Best F1")
    for part in ("per_class", "per_sequence"):
        if len(content[part]) > 1:
            print_table(content[part])
    if not in_memory and ap is None:
        print_line()
        print_line("The input was streamed. --ap adds AP and the best-F1 threshold.")
    return None


def _add_curves(content: dict[str, Any], plain: MeanAveragePrecision) -> None:
    scored, best = plain.to_dict(), plain.curve().best_f1
    content |= {"ap": scored["map"], "best_f1": None if best is None else best.to_dict()}
    by_label = {row["label"]: row["ap"] for row in scored["per_class"]}
    for row in content["per_class"]:
        row["ap"] = by_label.get(row["label"])
