"""Compute the log-average miss rate over false positives per image."""

from argparse import ArgumentParser

from boxeval.cli import options
from boxeval.cli.output import print_table
from boxeval.cli.scoring import add_gate, scoring


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    parser.add_argument("--label", help="One class, by id or name. The default pools them.")
    parser.add_argument("--frames", type=int, help="How many images there are, empty ones too.")
    options.add_scheduler(parser)
    add_gate(parser)
    options.add_scoring(parser, with_rule=False)
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    with scoring(given | {"metric": "miss_rate"}, as_json) as (_, content, _):
        if not as_json:
            print_table(
                [{k: content[k] for k in ("log_average", "label", "annotations", "frames")}]
            )
