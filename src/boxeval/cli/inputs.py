"""The two paths that commands take, and the options for reading them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from boxeval.boxes import Boxes
from boxeval.formats import ReadOptions, read_pair


@dataclass(frozen=True)
class Paths:
    annotations: Annotated[Path, Argument(help="A file or folder of annotations.")]
    predictions: Annotated[Path, Argument(help="A file or folder of predictions.")]


@dataclass(frozen=True)
class Reading:
    frame_offset: Annotated[
        int | None, Option(help="Add this to the predictions' frame numbers.")
    ] = None
    drop_invalid: Annotated[
        bool, Option("--drop-invalid", help="Leave out boxes that are inside out or not finite.")
    ] = False

    def options(self) -> tuple[ReadOptions, ReadOptions]:
        """For the annotations and for the predictions."""
        return (
            ReadOptions(drop_invalid=self.drop_invalid),
            ReadOptions(drop_invalid=self.drop_invalid, frame_offset=self.frame_offset),
        )

    def read(self, annotations: Path, predictions: Path) -> tuple[Boxes, Boxes]:
        return read_pair(annotations, predictions, *self.options())
