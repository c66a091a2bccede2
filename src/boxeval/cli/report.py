"""Write one HTML page of figures, plots and the worst frames."""

from argparse import ArgumentParser

import boxeval
from boxeval.cli import options
from boxeval.cli.output import print_json, print_line, print_table

# The keywords of `write_report`.
_PAGE = {
    "title": (str, "The page's heading."),
    "media": (str, "A video, a folder of images, or a folder with one per sequence, to draw on."),
    "first_frame": (int, "The number of a video's first frame."),
    "worst": (int, "How many of the worst frames to draw; 6 by default."),
    "fps": (float, "Frames per second, for rates per hour."),
    "frames": (int, "How many frames there are, empty ones too."),
    "tags": (str, "A CSV file with sequence or frame columns, and a column for each tag."),
    "unit": (str, "What intervals resample: sequence, block or frame."),
    "block": (int, "Frames in a resampled block."),
    "seed": (int, "Seeds the resampling."),
}


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser)
    parser.add_argument("--output", "-o", default="report.html", help="The page: %(default)s.")
    for name, (kind, text) in _PAGE.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, help=text)
    options.add_scoring(parser)
    options.add_reading(parser)


def run(given: options.Given, as_json: bool) -> None:
    try:
        from boxeval.viz import write_report
    except ModuleNotFoundError as error:
        raise boxeval.InputError(str(error)) from None
    # This also keeps a slip of the hand from replacing an input.
    if not (output := given.pop("output")).lower().endswith((".html", ".htm")):
        raise boxeval.InputError(f"--output: got {output!r}, expected a name that ends in .html")
    page: options.Given = {"media": given.get("images")} | {
        k: given.pop(k) for k in _PAGE.keys() & given.keys()
    }
    result = boxeval.evaluate(*options.read_sides(given), **given)
    headline = write_report(result, output, **page)
    if as_json:
        return print_json(result.to_dict() | {"intervals": headline.to_dict(), "report": output})
    print_line(str(result.settings))
    print_table(headline.rows, headline.method)
    print_line()
    return print_line(f"Wrote {output}")
