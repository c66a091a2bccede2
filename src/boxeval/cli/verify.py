"""Check the C++ core against a reference backend."""

from argparse import ArgumentParser

import boxeval
from boxeval.cli import options
from boxeval.cli.output import print_json, print_line


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    parser.add_argument("--sample", type=int, help="Frames to draw (default 10000); 0 takes all.")
    parser.add_argument("--seed", type=int, help="Seeds the sample.")
    options.add_choice(parser, "Check")
    options.add_scoring(parser, "min_iou")
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    if given.get("sample") == 0:
        given["sample"] = None
    result = boxeval.verify(*options.read_sides(given), **given)
    if as_json:
        print_json(result.to_dict())
    else:
        print_line(
            f"{'ok' if result.ok else 'FAILED'}: {result.frames_checked} frames checked against "
            f"{result.settings.backend}, {result.ties} ties, {len(result.mismatches)} mismatches"
        )
        for mismatch in result.mismatches[:10]:
            print_line(repr(mismatch))
    if not result.ok:
        raise SystemExit(1)
