"""Score a tracker by HOTA, CLEAR and IDF1."""

from argparse import ArgumentParser
from typing import Any

from boxeval.cli import options
from boxeval.cli.output import in_order, print_line, print_table
from boxeval.cli.scoring import add_gate, add_sorting, scoring

_SHOWN = "HOTA DetA AssA LocA MOTA MOTP IDF1 IDSW Frag MT ML CLR_FP CLR_FN"


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_scheduler(parser)
    add_gate(parser)
    add_sorting(parser)
    options.add_scoring(parser, with_rule=False)
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    with scoring(given | {"tracks": True}, as_json) as (result, content, order):
        if as_json:
            return
        sequences = [row for row in content["per_sequence"] if row["sequence"] is not None]
        print_table(_shown("sequence", [*sequences, {"sequence": "combined"} | content["summary"]]))
        if (
            len(classes := [row for row in content["per_class"] if row["Dets"] or row["GT_Dets"]])
            > 1
        ):
            classes = [row | {"label": row.get("name") or row["label"]} for row in classes]
            *rows, mean = _shown("label", [*classes, {"label": "mean"} | content["class_mean"]])
            print_table([*in_order(rows, order), mean])
        if result.unconfirmed:
            print_line()
            print_line(f"{result.unconfirmed:,} predictions have no track id and were left out.")


def _shown(key: str, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{key: str(row[key])} | {k: row.get(k) for k in _SHOWN.split()} for row in rows]
