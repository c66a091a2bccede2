"""Find the best score threshold for each class."""

from argparse import ArgumentParser

import boxeval
from boxeval.cli import options
from boxeval.cli.output import print_classes, print_json, print_line
from boxeval.cli.scoring import add_sorting


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    parser.add_argument("--min-precision", type=float, help="The best recall with this precision.")
    parser.add_argument("--min-recall", type=float, help="The best precision with this recall.")
    add_sorting(parser)
    options.add_scoring(parser)
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    order = given.pop("sort", None)
    result = boxeval.best_thresholds(*options.read_sides(given), **given)
    if as_json:
        return print_json(result.to_dict())
    print_line(str(result.settings))
    # A score that is rounded up would lose the prediction that has it.
    print_classes(
        result.per_class.to_pylist(), order, "annotations", "predictions", exact="min_score"
    )
    return None
