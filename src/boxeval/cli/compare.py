"""Put detectors and settings side by side, each filter off and on."""

from argparse import ArgumentParser
from typing import Any

import boxeval
from boxeval.cli import options
from boxeval.cli.output import print_json, print_line, print_table
from boxeval.cli.scoring import add_gate, exit_if, failures, take_gates

_REPEATED = ("rule", "min_iou", "min_score", "margin")


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser, predictions="+")
    text = "Two rows whose difference to show. The default when there are only two."
    parser.add_argument("--between", type=int, nargs=2, metavar="ROW", help=text)
    parser.add_argument("--show", type=int, default=10, help="Frames to list; 0 lists all.")
    parser.add_argument("--seed", type=int, help="Seeds the resampling.")
    text = "Exit with 1 if the second row is worse than the first, beyond the interval."
    parser.add_argument("--fail-if-worse", action="store_true", help=text)
    parser.add_argument("--figure", help="The figure for that. The default is f1, map or hota.")
    add_gate(parser)
    options.add_choice(parser, "Compare")
    options.add_scoring(parser, *_REPEATED, "latency")
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    if (shown := given.pop("show")) < 0:
        raise boxeval.InputError(f"--show: got {shown}, expected at least 0")
    gates, figure, is_gate = (
        take_gates(given),
        given.pop("figure", None),
        given.pop("fail_if_worse", False),
    )
    if figure and not is_gate:
        raise boxeval.InputError("--figure needs --fail-if-worse")
    # Several latencies are those of the detectors, or else are all tried with the only one.
    if isinstance(given.get("latency"), list) and not given["prediction_path"][1:]:
        given["latencies"] = given.pop("latency")
    plural = {*_REPEATED, "prediction_path"}
    result = boxeval.compare_files(**{k + "s" * (k in plural): v for k, v in given.items()})
    content = result.to_dict()
    if "disagreements" in content and shown:
        del content["disagreements"][shown:]
    failed = [
        line
        for row in content["rows"]
        for line in failures(gates, _figures(row), f"row {row['row']}: ")
    ]
    if is_gate and result.is_worse(figure):
        failed.append("row {1} is worse than row {0}".format(*content["between"]))
    if as_json:
        print_json(content)
    else:
        _print(result, content)
    exit_if(failed)


def _print(result: Any, content: options.Given) -> None:
    print_table([_as_typed(row) for row in content["rows"]])
    if result.difference is not None:
        title = "Row {1} minus row {0}; ".format(*content["between"]) + result.difference.method
        print_table(result.difference.rows, title)
    elif content["rows"][2:]:
        print_line()
        print_line(
            "--between ROW ROW tests the difference of two rows and lists where they differ."
        )
    if (count := content.get("frames_that_differ")) is not None:
        print_line()
        print_line(f"They differ in {count:,} frames" + ", most in these:" * bool(count))
        print_table(content["disagreements"])


def _figures(row: options.Given) -> options.Given:
    settings = {"row", "name", "protocol", "region", "latency", *_REPEATED}
    return {name: value for name, value in row.items() if name not in settings}


def _as_typed(row: options.Given) -> options.Given:
    """Shows settings as they were typed, not rounded like results."""
    typed = {name: str(row[name]) for name in _REPEATED if row.get(name) is not None}
    return row | typed | ({"region": "on" if row["region"] else "off"} if "region" in row else {})
