"""`boxeval evaluate`."""

from typing import Any

from boxeval.cli.inputs import Paths, Reading
from boxeval.cli.options import AsJson, BackendOption, Common, MinIou, RuleOption
from boxeval.cli.output import print_json, print_line, print_table
from boxeval.evaluation import evaluate


def command(
    paths: Paths,
    reading: Reading,
    common: Common,
    rule: RuleOption = "hungarian",
    min_iou: MinIou = 0.5,
    backend: BackendOption = "native",
    as_json: AsJson = False,
) -> None:
    """Count true positives, false positives and misses."""
    annotations, predictions = reading.read(paths.annotations, paths.predictions)
    settings: dict[str, Any] = {
        "rule": rule,
        "min_iou": min_iou,
        "backend": backend,
        **common.keywords(),
    }
    result = evaluate(annotations, predictions, **settings)
    content = result.to_dict()
    if as_json:
        return print_json(content)

    print_line(result.settings.describe())
    print_table([result.figures() | {"mean_iou": result.mean_iou}])
    for part in ("per_class", "per_sequence"):
        if len(content[part]) > 1:
            print_table(content[part])
    return None
