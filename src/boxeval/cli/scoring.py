"""What the commands that score share: the gate for CI, and the course of a run."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from boxeval import InputError
from boxeval.cli import options
from boxeval.cli.output import print_json, print_line, print_note

Gate = tuple[str, float]


def add_gate(parser: ArgumentParser) -> None:
    for flag, word in (("--fail-under", "below"), ("--fail-over", "above")):
        text = f"Exit with 1 if this figure is {word} this value. Repeat it for several."
        parser.add_argument(flag, type=_gate, action="append", metavar="NAME=VALUE", help=text)


def add_sorting(parser: ArgumentParser) -> None:
    text = "Sort the classes by this column, such as ap, from the lowest up."
    parser.add_argument("--sort", metavar="COLUMN", help=text)


def _gate(text: str) -> Gate:
    name, _, value = text.rpartition("=")
    try:
        if name and math.isfinite(limit := float(value)):
            return name.strip(), limit
    except ValueError:
        pass
    raise ArgumentTypeError(f"got {text!r}, expected NAME=VALUE, such as map=0.4")


def take_gates(given: options.Given) -> dict[str, Sequence[Gate]]:
    return {side: given.pop(f"fail_{side}", ()) for side in ("under", "over")}


def failures(
    gates: dict[str, Sequence[Gate]], figures: dict[str, Any], whose: str = ""
) -> list[str]:
    """A figure that is misspelt is an error, and one that is undefined fails."""
    found = []
    for side, (name, limit) in ((side, gate) for side, own in gates.items() for gate in own):
        # Of two names that differ only in case, such as AP and ap, the exact one is meant.
        alike = [key for key in figures if key.lower() == name.lower()]
        if not (keys := [name] if name in figures else alike[:1]):
            known = ", ".join(key for key in figures if "/" not in key)
            raise InputError(
                f"--fail-{side}: got {name!r}, expected one of {known}, or FIGURE/CLASS for a class"
            )
        value = figures[keys[0]]
        if value is None or math.isnan(value):
            found.append(f"{whose}{name} is undefined")
        elif value < limit if side == "under" else value > limit:
            found.append(f"{whose}{name} is {value:.6g}, which is {side} {limit:g}")
    return found


def exit_if(failed: Sequence[str]) -> None:
    for line in failed:
        print_note(f"failed: {line}")
    if failed:
        raise SystemExit(1)


@contextmanager
def scoring(
    given: options.Given, as_json: bool
) -> Iterator[tuple[Any, dict[str, Any], str | None]]:
    """Scores, prints the JSON or a heading, lets the command print its tables, and applies gates.

    It gives the result, its `to_dict()`, and the column to sort classes by.
    """
    gates, order = take_gates(given), given.pop("sort", None)
    result = options.evaluate_files(given)
    failed = failures(gates, result.to_flat_dict(per_class=True)) if any(gates.values()) else []
    content = result.to_dict()
    if as_json:
        print_json(content)
    else:
        for line in [
            getattr(result, "method", str(result.settings)),
            *options.describe_reading(given),
        ]:
            print_line(line)
    yield result, content, order
    exit_if(failed)
