"""Score a tracker by HOTA, CLEAR and IDF1."""

from argparse import ArgumentParser
from typing import Any

from boxeval.cli import options
from boxeval.cli.output import print_json, print_line, print_table

_SHOWN = "HOTA DetA AssA LocA MOTA MOTP IDF1 IDSW Frag MT ML CLR_FP CLR_FN"


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_scheduler(parser)
    options.add_scoring(parser, with_rule=False)
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    result = options.evaluate_files(given | {"tracks": True})
    content = result.to_dict()
    if as_json:
        return print_json(content)
    for line in [str(result.settings), *options.describe_reading(given)]:
        print_line(line)
    sequences = [row for row in content["per_sequence"] if row["sequence"] is not None]
    _print("sequence", [*sequences, {"sequence": "combined"} | content["summary"]])
    if len(classes := [row for row in content["per_class"] if row["Dets"] or row["GT_Dets"]]) > 1:
        classes = [row | {"label": row.get("name") or row["label"]} for row in classes]
        _print("label", [*classes, {"label": "mean"} | content["class_mean"]])
    if result.unconfirmed:
        print_line()
        print_line(f"{result.unconfirmed:,} predictions have no track id and were left out.")
    return None


def _print(key: str, rows: list[dict[str, Any]]) -> None:
    print_table([{key: str(row[key])} | {k: row.get(k) for k in _SHOWN.split()} for row in rows])
