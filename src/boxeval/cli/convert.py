"""`boxeval convert`."""

from pathlib import Path
from typing import Annotated, Any

from boxeval.cli.inputs import ReadingOne
from boxeval.cli.output import print_line
from boxeval.cli.parameters import Argument, Option
from boxeval.errors import InputError
from boxeval.formats import ReadOptions, locate, read, read_source
from boxeval.formats._io.atomic import output_format

_ROLE = "annotations or predictions, where the boxes leave it open."
_LIKE = "For COCO predictions: the annotations whose image and class ids they are to use."


def command(
    source: Annotated[Path, Argument(help="A file or folder in any format that boxeval reads.")],
    target: Annotated[Path, Argument(help="A .parquet file, or .json for COCO.")],
    reading: ReadingOne,
    role: Annotated[str | None, Option(help=_ROLE)] = None,
    like: Annotated[Path | None, Option(help=_LIKE)] = None,
) -> None:
    """Save boxes as Parquet or COCO JSON."""
    output_format(target, None)
    given: dict[str, Any] = reading.given() | {"role": role or ("predictions" if like else None)}
    found = locate(source, ReadOptions(**given))
    # Only boxes are saved, so an input that was replaced would lose its outlines and notes.
    inputs = [*found.paths(), *([like] if like else [])] if target.exists() else []
    if any(file.exists() and target.samefile(file) for file in inputs):
        raise InputError(f"{target}: is also an input; choose another name")
    boxes = read_source(found)
    annotations = None if like is None else read(like, role="annotations")
    boxes.write(target, role=found.options.role, like=annotations)
    print_line(f"Wrote {len(boxes):,} boxes to {target}")
