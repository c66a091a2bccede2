"""`boxeval map`."""

from typing import Annotated, Any

from typer import Option

from boxeval.cli.inputs import Paths, Reading
from boxeval.cli.options import AsJson, BackendOption, Common, Overrides
from boxeval.cli.output import print_json, print_line, print_table
from boxeval.mean_ap import mean_average_precision


def command(
    paths: Paths,
    reading: Reading,
    overrides: Overrides,
    common: Common,
    protocol: Annotated[str, Option(help="coco, lvis, voc07, voc12 or plain.")] = "coco",
    backend: BackendOption = "native",
    as_json: AsJson = False,
) -> None:
    """Compute mean average precision."""
    settings: dict[str, Any] = {"backend": backend, **overrides.keywords(), **common.keywords()}
    result = mean_average_precision(
        *reading.read(paths.annotations, paths.predictions), protocol=protocol, **settings
    )
    content = result.to_dict()
    if as_json:
        return print_json(content)

    print_line(result.protocol.describe())
    print_table([{name: content[name] for name in ("map", "weighted_map")}])
    print_table(
        [
            {"stat": name, "value": None if value < 0 else value}
            for name, value in zip(result.stat_names, content["stats"], strict=True)
        ]
    )
    return print_table(
        [row for row in content["per_class"] if row["annotations"] or row["predictions"]]
    )
