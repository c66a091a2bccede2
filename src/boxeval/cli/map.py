"""`boxeval map`."""

from typing import Annotated, Any

from boxeval import formats
from boxeval.cli.inputs import Paths, Reading
from boxeval.cli.options import AsJson, BackendOption, Common, Overrides
from boxeval.cli.output import print_json, print_line, print_table
from boxeval.cli.parameters import Option
from boxeval.cli.running import Scheduler, executor_at, runs_in_memory
from boxeval.metrics.base import Task
from boxeval.metrics.mean_ap import mean_average_precision


def command(
    paths: Paths,
    protocol: Annotated[str, Option(help="coco, lvis, voc07, voc12 or plain.")] = "coco",
    *,
    overrides: Overrides,
    common: Common,
    backend: BackendOption = "native",
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    reading: Reading,
) -> None:
    """Compute mean average precision."""
    settings: dict[str, Any] = {"backend": backend, **overrides.keywords(), **common.keywords()}
    task = Task.of(protocol, settings)
    sources = formats.locate_pair(
        paths.annotations, paths.predictions, *reading.options(common.threads)
    )
    if runs_in_memory(sources, scheduler):
        result = mean_average_precision(
            *formats.read_sources(sources), protocol=protocol, **settings
        )
    else:
        from boxeval.streaming.files import evaluate_sources

        with executor_at(scheduler) as executor:
            result = evaluate_sources(sources, task, executor)
    content = result.to_dict()
    if as_json:
        return print_json(content)

    print_line(result.protocol.describe())
    print_table([{name: content[name] for name in ("map", "weighted_map")}])
    stats = zip(result.stat_names, content["stats"], strict=True)
    print_table([{"stat": name, "value": None if value == -1 else value} for name, value in stats])
    return print_table(
        [row for row in content["per_class"] if row["annotations"] or row["predictions"]]
    )
