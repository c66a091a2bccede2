"""The two paths that commands take, and the options for reading them."""

import re
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from boxeval.cli.parameters import Argument, Option
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError
from boxeval.formats import ReadOptions, read_pair
from boxeval.formats._io.registry import FORMATS

_FORMAT = f"{', '.join(FORMATS)}; where the path leaves it open."
_BOX_FORMAT = "xyxy, xywh or cxcywh; where the files do not say."
_NAMES = "Class names: a data.yaml, or a file with one on each line."
_COLUMNS = "A table's column, such as frame=shot or boxes=a,b,c,d. Repeat for more."
_SCORE_COLUMN = "In YOLO and text files: second, last or none."
_FILES_ARE = "The tables in a folder: sequences or parts."
_NORMALIZED = "Whether coordinates are shares of the image, where the files do not say."
_IMAGE_SIZE = "The size of every image, for normalised boxes."
_DROP_INVALID = "Leave out boxes that are inside out or not finite."


@dataclass(frozen=True)
class Paths:
    annotations: Annotated[Path, Argument(help="A file or folder of annotations.")]
    predictions: Annotated[Path, Argument(help="A file or folder of predictions.")]


@dataclass(frozen=True)
class ReadingOne:
    """The keywords of `read`."""

    format: Annotated[str | None, Option(help=_FORMAT)] = None
    box_format: Annotated[str | None, Option(help=_BOX_FORMAT)] = None
    names: Annotated[Path | None, Option(help=_NAMES)] = None
    columns: Annotated[list[str] | None, Option(metavar="FIELD=NAME", help=_COLUMNS)] = None
    frame_offset: Annotated[
        int | None, Option(help="Add this to the frame numbers (of the predictions).")
    ] = None
    label_offset: Annotated[
        int | None, Option(help="Add this to the class numbers (of the predictions).")
    ] = None
    score_column: Annotated[str | None, Option(help=_SCORE_COLUMN)] = None
    decimal: Annotated[str | None, Option(help="The decimal mark, where 1,234 is unclear.")] = None
    files_are: Annotated[str | None, Option(help=_FILES_ARE)] = None
    normalized: Annotated[bool | None, Option(help=_NORMALIZED)] = None
    images: Annotated[Path | None, Option(help="The folder of images, for their sizes.")] = None
    image_size: Annotated[str | None, Option(metavar="WIDTHxHEIGHT", help=_IMAGE_SIZE)] = None
    drop_invalid: Annotated[bool, Option(help=_DROP_INVALID)] = False

    def given(self, prefix: str = "") -> dict[str, Any]:
        """The options that were set, as `read` takes them."""
        values = {f.name: getattr(self, prefix + f.name, None) for f in fields(ReadingOne)}
        return {
            name: _PARSERS.get(name, lambda same: same)(value)
            for name, value in values.items()
            if value is not None and value != []
        }


@dataclass(frozen=True)
class Reading(ReadingOne):
    """An option without a side goes to the side or sides that need it."""

    annotation_format: Annotated[str | None, Option(help="--format for one side.")] = None
    prediction_format: str | None = None
    annotation_box_format: Annotated[str | None, Option(help="--box-format for one side.")] = None
    prediction_box_format: str | None = None
    annotation_names: Annotated[Path | None, Option(help="--names for one side.")] = None
    prediction_names: Path | None = None
    annotation_columns: Annotated[list[str] | None, Option(help="--columns for one side.")] = None
    prediction_columns: list[str] | None = None

    def options(self, threads: int | None = None) -> tuple[ReadOptions, ReadOptions]:
        """For the annotations and for the predictions, as `read_pair` takes them."""
        both = self.given()
        annotations, predictions = (
            ReadOptions(**(both | own), threads=threads, shared=frozenset(both.keys() - own.keys()))
            for own in (self.given("annotation_"), self.given("prediction_"))
        )
        return annotations, predictions

    def read(
        self, annotations: Path, predictions: Path, threads: int | None
    ) -> tuple[Boxes, Boxes]:
        return read_pair(annotations, predictions, *self.options(threads))


def _columns(entries: list[str]) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for entry in entries:
        field, equals, name = entry.partition("=")
        if not equals:
            raise InputError(f"--columns: got {entry!r}, expected FIELD=NAME, such as frame=shot")
        columns[field] = (name.split(",") if field == "boxes" else name) if name else None
    return columns


def _image_size(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"(\d{1,9})\s*[xX×,]\s*(\d{1,9})", text)):
        raise InputError(f"--image-size: got {text!r}, expected WIDTHxHEIGHT, such as 1280x720")
    return int(size[1]), int(size[2])


_PARSERS: dict[str, Any] = {"columns": _columns, "image_size": _image_size}
