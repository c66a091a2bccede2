"""Show how the inputs are read and joined, and why they would be refused."""

from __future__ import annotations

from argparse import ArgumentParser

import boxeval
from boxeval.cli import options
from boxeval.cli.flags import with_flags
from boxeval.cli.output import print_json, print_line, print_table


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser, predictions="?")
    parser.add_argument("--tracks", action="store_true", help="Check for the tracking metrics.")
    options.add_protocol(parser, "Checks for its mAP instead of the counts.")
    options.add_scoring(parser, "min_iou")
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    paths = given.pop("annotation_path"), given.pop("prediction_path", None)
    result = boxeval.check(*paths, **given)
    findings = list(map(with_flags, result.findings))
    if as_json:
        print_json(result.to_dict() | {"findings": findings})
    else:
        for role, side in result.sides.items():
            print_line(role.capitalize())
            for name, value in side.items():
                if value is not None:
                    print_line(f"  {name:10} {value}")
        titles = {"annotations": "only annotations", "predictions": "only predictions"}
        print_table(
            [{titles.get(k, k): v for k, v in row.items()} for row in result.joins], "Joined"
        )
        for line in ["", str(result.settings), "", *(f"- {each}" for each in findings)]:
            print_line(line)
        print_line("Scoring would be refused." if findings else "Nothing is wrong.")
    if findings:
        raise SystemExit(1)
