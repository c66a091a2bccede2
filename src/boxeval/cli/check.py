"""Show how the inputs are read and joined, why they would be refused, and suspect labels."""

from __future__ import annotations

from argparse import ArgumentParser

import boxeval
from boxeval.cli import options
from boxeval.cli.flags import with_flags
from boxeval.cli.output import print_json, print_line, print_table

_MOST_SHOWN = 10


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser, predictions="?")
    options.add_choice(parser, "Check for")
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
        issues = result.to_dict().get("label_issues", {})
        if counts := issues.get("counts"):
            print_table([counts], "Labels to look at again")
            rows = issues["first"][:_MOST_SHOWN]
            used = [name for name in rows[0] if any(row[name] is not None for row in rows)]
            print_table([{name: row[name] for name in used} for row in rows], "The most suspect")
        for line in ["", str(result.settings), "", *(f"- {each}" for each in findings)]:
            print_line(line)
        but = " with how the inputs are read and joined" * bool(counts)
        print_line("Scoring would be refused." if findings else f"Nothing is wrong{but}.")
    if findings:
        raise SystemExit(1)
