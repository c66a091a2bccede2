"""Put detectors and settings side by side, each filter off and on."""

from argparse import ArgumentParser

import boxeval
from boxeval.cli import options
from boxeval.cli.output import print_json, print_line, print_table

_REPEATED = ("rule", "min_iou", "min_score", "margin")


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser, predictions="+")
    text = "Two rows whose difference to show. The default when there are only two."
    parser.add_argument("--between", type=int, nargs=2, metavar="ROW", help=text)
    parser.add_argument("--show", type=int, default=10, help="Frames to list; 0 lists all.")
    parser.add_argument("--seed", type=int, help="Seeds the resampling.")
    options.add_scoring(parser, *_REPEATED)
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    if (shown := given.pop("show")) < 0:
        raise boxeval.InputError(f"--show: got {shown}, expected at least 0")
    plural = {*_REPEATED, "prediction_path"}
    result = boxeval.compare_files(**{k + "s" * (k in plural): v for k, v in given.items()})
    content = result.to_dict()
    if "disagreements" in content and shown:
        del content["disagreements"][shown:]
    if as_json:
        return print_json(content)
    print_table([_as_typed(row) for row in content["rows"]])
    if result.difference is not None:
        (first, second), count = content["between"], content["frames_that_differ"]
        print_table(
            result.difference.rows, f"Row {second} minus row {first}; {result.difference.method}"
        )
        print_line()
        print_line(f"They differ in {count:,} frames" + ", most in these:" * bool(count))
        print_table(content["disagreements"])
    elif content["rows"][2:]:
        print_line()
        print_line(
            "--between ROW ROW tests the difference of two rows and lists where they differ."
        )
    return None


def _as_typed(row: options.Given) -> options.Given:
    """Shows settings as they were typed, not rounded like results."""
    typed = {name: str(row[name]) for name in _REPEATED if row.get(name) is not None}
    return row | typed | ({"region": "on" if row["region"] else "off"} if "region" in row else {})
