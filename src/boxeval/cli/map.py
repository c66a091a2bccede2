"""Compute mean average precision."""

from argparse import ArgumentParser

from boxeval.cli import options
from boxeval.cli.output import print_json, print_line, print_table


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    options.add_scheduler(parser)
    options.add_protocol(parser, "The default is coco.")
    options.add_scoring(parser, "min_iou")
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    result = options.evaluate_files({"protocol": "coco"} | given)
    content = result.to_dict()
    if as_json:
        return print_json(content)
    for line in [result.method, *options.describe_reading(given)]:
        print_line(line)
    print_table([{name: content[name] for name in ("map", "weighted_map")}])
    stats = zip(result.stat_names, content["stats"], strict=True)
    print_table([{"stat": name, "value": None if value == -1 else value} for name, value in stats])
    return print_table([r for r in content["per_class"] if r["annotations"] or r["predictions"]])
