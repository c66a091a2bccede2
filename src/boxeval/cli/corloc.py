"""Find how often each class's best prediction is right, for weakly supervised detectors."""

from argparse import ArgumentParser

from boxeval.cli import options
from boxeval.cli.output import print_classes, print_table
from boxeval.cli.scoring import add_gate, add_sorting, scoring


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_scheduler(parser)
    add_gate(parser)
    add_sorting(parser)
    options.add_scoring(parser, with_rule=False)
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    with scoring(given | {"metric": "corloc"}, as_json) as (_, content, order):
        if not as_json:
            print_table([{"corloc": content["corloc"]}])
            print_classes(content["per_class"], order, "images")
