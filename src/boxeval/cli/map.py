"""Compute mean average precision."""

from argparse import ArgumentParser

from boxeval.cli import options
from boxeval.cli.output import print_classes, print_table
from boxeval.cli.scoring import add_gate, add_sorting, scoring


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_scheduler(parser)
    add_gate(parser)
    add_sorting(parser)
    options.add_protocol(parser, "The default is coco.")
    options.add_scoring(parser, "min_iou")
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    with scoring({"protocol": "coco"} | given, as_json) as (_, content, order):
        if as_json:
            return
        print_table([{name: content[name] for name in ("map", "weighted_map")}])
        stats = content["summary"].items()
        print_table(
            [{"stat": name, "value": None if value == -1 else value} for name, value in stats]
        )
        print_classes(content["per_class"], order, "annotations", "predictions")
