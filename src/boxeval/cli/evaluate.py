"""Count true positives, false positives and misses."""

from argparse import ArgumentParser, BooleanOptionalAction

from boxeval.cli import options
from boxeval.cli.output import print_classes, print_line, print_table
from boxeval.cli.scoring import add_gate, add_sorting, scoring


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    text = "Add plain AP and the best-F1 threshold. The default, with scores, unless streamed."
    parser.add_argument("--ap", action=BooleanOptionalAction, default=None, help=text)
    options.add_scheduler(parser)
    add_gate(parser)
    add_sorting(parser)
    options.add_scoring(parser)
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    with scoring(given, as_json) as (result, content, order):
        if as_json:
            return
        print_table([{k: v for k, v in content.items() if isinstance(v, int | float) or k == "ap"}])
        if best := content.get("best_f1"):
            print_table([{"min_score": repr(best.pop("score")), **best}], "Best F1")
        if content["per_class"][1:]:
            print_classes(content["per_class"], order, "annotations", "predictions")
        print_table(content["per_sequence"] if content["per_sequence"][1:] else [])
        if result.streamed and given["ap"] is None:
            print_line()
            print_line("The input was streamed. --ap adds AP and the best-F1 threshold.")
