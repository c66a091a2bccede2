"""Write one HTML page of figures, plots and the worst frames; or compare two sets."""

from argparse import ArgumentParser

import boxeval
from boxeval.cli import options
from boxeval.cli.output import print_json, print_line, print_table
from boxeval.cli.scoring import add_gate, exit_if, failures, take_gates

# The keywords of `write_report`.
_PAGE = {
    "title": (str, "The page's heading."),
    "media": (str, "A video, a folder of images, or a folder with one per sequence, to draw on."),
    "first_frame": (int, "The number of a video's first frame."),
    "worst": (int, "How many of the worst frames to draw; 6 by default."),
    "frames": (int, "How many frames there are, empty ones too."),
    "tags": (str, "A CSV file with sequence or frame columns, and a column for each tag."),
    "unit": (str, "What intervals resample: sequence, block or frame."),
    "block": (int, "Frames in a resampled block."),
    "seed": (int, "Seeds the resampling."),
}
_PROTOCOL = ("protocol", "max_predictions", "area_ranges", "method", "image_labels", "hierarchy")


def declare(parser: ArgumentParser) -> None:
    options.add_paths(parser, predictions="+")
    parser.add_argument("--output", "-o", default="report.html", help="The page: %(default)s.")
    for name, (kind, text) in _PAGE.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, help=text)
    add_gate(parser)
    options.add_protocol(parser, "That of the mAP; for images, coco by default.")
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
    if len(paths := given.pop("prediction_path")) > 2:
        raise boxeval.InputError(f"got {len(paths)} sets of predictions, expected one or two")
    gates, page = take_gates(given), {k: given.pop(k) for k in (*_PAGE, *_PROTOCOL) if k in given}
    page.setdefault("media", given.get("images"))
    page["fps"] = given.get("fps") if "latency" in given else given.pop("fps", None)
    *before, result = (_evaluate(given | {"prediction_path": path}) for path in paths)
    headline = write_report(result, output, baseline=before[0] if before else None, **page)
    failed = failures(gates, {row["figure"]: row["estimate"] for row in headline.rows})
    if as_json:
        print_json(result.to_dict() | {"intervals": headline.to_dict(), "report": output})
    else:
        print_line(str(headline.settings))
        print_table(headline.rows, headline.method)
        print_line()
        print_line(f"Wrote {output}")
    exit_if(failed)


def _evaluate(given: options.Given) -> boxeval.Evaluation:
    return boxeval.evaluate(*options.read_sides(given), **given)
