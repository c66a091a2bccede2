"""`boxeval report`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from boxeval.analysis.results import Listing
from boxeval.analysis.slicing import slices
from boxeval.cli.inputs import Paths, Reading
from boxeval.cli.options import AsJson, Common, MinIou, RuleOption
from boxeval.cli.output import print_json, print_line, print_table
from boxeval.cli.parameters import Option
from boxeval.errors import InputError
from boxeval.metrics.detection import Evaluation, evaluate

_MEDIA = "A video, a folder of images, or a folder with one for each sequence, to draw on."
_TAGS = "A CSV file with sequence or frame columns, and a column for each tag to slice by."


@dataclass(frozen=True)
class Page:
    """The keywords of `write_report`."""

    title: Annotated[str, Option(help="The page's heading.")] = "Detector report"
    media: Annotated[Path | None, Option(help=_MEDIA)] = None
    first_frame: Annotated[int | None, Option(help="The number of a video's first frame.")] = None
    worst: Annotated[int, Option(help="How many of the worst frames to draw.")] = 6
    fps: Annotated[float | None, Option(help="Frames a second, for rates an hour.")] = None
    frames: Annotated[int | None, Option(help="How many frames there are, empty ones too.")] = None
    unit: Annotated[str, Option(help="What intervals resample: sequence, block or frame.")] = "auto"
    block: Annotated[int | None, Option(help="Frames in a resampled block.")] = None
    seed: Annotated[int, Option(help="Seeds the resampling.")] = 0


def command(
    paths: Paths,
    page: Page,
    common: Common,
    reading: Reading,
    output: Annotated[Path, Option("--output", "-o", help="The page.")] = Path("report.html"),
    tags: Annotated[Path | None, Option(help=_TAGS)] = None,
    rule: RuleOption = "hungarian",
    min_iou: MinIou = 0.5,
    as_json: AsJson = False,
) -> None:
    """Write one HTML page of figures, plots and the worst frames."""
    try:
        from boxeval.viz import write_report
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from None
    # This also keeps a slip of the hand from replacing an input.
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output: got {str(output)!r}, expected a name that ends in .html")

    settings: dict[str, Any] = {"rule": rule, "min_iou": min_iou, **common.keywords()}
    result = evaluate(
        *reading.read(paths.annotations, paths.predictions, common.threads), **settings
    )
    sliced = None if tags is None else _slices(result, tags)
    keywords: dict[str, Any] = vars(page) | {"media": page.media or reading.images}
    headline = write_report(result, output, slices=sliced, **keywords)
    if as_json:
        return print_json(
            result.to_dict() | {"intervals": headline.to_dict(), "report": str(output)}
        )
    print_line(result.settings.describe())
    print_table(headline.rows(), headline.describe())
    print_line()
    return print_line(f"Wrote {output}")


def _slices(result: Evaluation, path: Path) -> dict[str, Listing]:
    import pyarrow as pa
    from pyarrow import csv

    try:
        # Everything is read as text, so that "007" stays apart from "7".
        as_text = dict.fromkeys(csv.open_csv(path).schema.names, pa.string())
        table = csv.read_csv(path, convert_options=csv.ConvertOptions(column_types=as_text))
    except (pa.ArrowInvalid, UnicodeDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
    columns = {
        name.strip(): [c.strip() for c in cells] for name, cells in table.to_pydict().items()
    }
    ids = {name: columns.pop(name) for name in ("sequence", "frame") if name in columns}
    if not ids or not columns:
        raise InputError(
            f"{path}: got the columns {table.column_names}, expected sequence, frame or both, "
            "and one or more tags, separated by commas"
        )
    keys = [key if len(key) > 1 else key[0] for key in zip(*ids.values(), strict=True)]
    found = {}
    for name, cells in columns.items():
        tag_of: dict[Any, str | None] = {}
        for line, (key, tag) in enumerate(zip(keys, cells, strict=True), 2):
            if tag_of.setdefault(key, tag or None) != (tag or None):
                raise InputError(
                    f"{path}, row {line}: got a second {name} for {key!r}, expected one"
                )
        try:
            found[name] = slices(
                result, **{"by_frame" if "frame" in ids else "by_sequence": tag_of}
            )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return found
