"""Count true positives, false positives and misses."""

from argparse import ArgumentParser, BooleanOptionalAction

from boxeval.cli import options
from boxeval.cli.output import print_json, print_line, print_table


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    text = "Add plain AP and the best-F1 threshold. The default, with scores, unless streamed."
    parser.add_argument("--ap", action=BooleanOptionalAction, default=None, help=text)
    options.add_scheduler(parser)
    options.add_scoring(parser)
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    result = options.evaluate_files(given)
    content = result.to_dict()
    if as_json:
        return print_json(content)
    for line in [str(result.settings), *options.describe_reading(given)]:
        print_line(line)
    print_table([{k: v for k, v in content.items() if isinstance(v, int | float) or k == "ap"}])
    if best := content.get("best_f1"):
        print_table([{"min_score": repr(best.pop("score")), **best}], "Best F1")
    for rows in (content["per_class"], content["per_sequence"]):
        print_table(rows if rows[1:] else [])
    if result.streamed and given["ap"] is None:
        print_line()
        print_line("The input was streamed. --ap adds AP and the best-F1 threshold.")
    return None
