"""Save boxes as Parquet or COCO JSON."""

from argparse import ArgumentParser

import boxeval
from boxeval.cli import options
from boxeval.cli.output import print_line


def declare(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="A file or folder of boxes.")
    parser.add_argument("target", metavar="TARGET", help="A .parquet file, or .json for COCO.")
    parser.add_argument("--role", help="annotations or predictions, where that is unclear.")
    parser.add_argument("--like", help="The annotations whose ids COCO predictions are to use.")
    options.add_reading(parser, sides=False)


def run(given: options.Given, _as_json: bool) -> None:
    print_line(f"Wrote {boxeval.formats.convert(**given):,} boxes to {given['target']}")
