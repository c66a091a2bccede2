"""How to read one side."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from os import PathLike
from typing import Any, Literal, TypeAlias

from boxeval.data.arrays import BOX_FORMATS, BoxFormat
from boxeval.data.offsets import LabelOffset, checked_offsets
from boxeval.data.schema import ROLES, Role
from boxeval.errors import require, require_choice, require_count

Location: TypeAlias = str | PathLike[str]

# These mean something only to some formats.
PARTICULAR_OPTIONS = ("box_format", "columns", "score_column", "decimal", "files_are", "encoding")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The keywords of `read`, as one value that can be passed around and pickled.

    Args:
        format: "coco", "mot", "kitti", "yolo", "text", "voc", "voc_results", "cvat", "csv", "tsv",
            "jsonl" or "parquet". Needed only where the path and the first lines leave it open.
        split: Which part of a data set to read, such as "val" or "test".
        encoding: The encoding of text that is not UTF-8, such as "utf-16" or "cp1252".
        box_format: "xyxy", "xywh" or "cxcywh", where the format or the column names do not say.
        frame_offset: Added to each frame number. Any value, 0 too, says that it is right.
        label_offset: Added to each class number, before `names` applies.
        names: Class names: a list, a mapping from ids, a `data.yaml`, or a file with one name on
            each line.
        columns: For tables, {field: column name} for the columns that are not recognised.
        score_column: In YOLO and plain text, where the score is: "second", "last" or "none".
        decimal: "." or ",", where no number shows whether 1,234 has decimals or thousands.
        files_are: Whether the tables in a folder are "sequences" or "parts" of one table.
        normalized: Says that coordinates are shares of the image (True) or are not (False).
        images: A folder of images, whose sizes scale normalised boxes.
        image_size: The width and height of every image, for the same purpose.
        drop_invalid: Leaves out boxes that are inside out or not finite, instead of raising.
        role: "annotations" or "predictions". It chooses between `gt.txt` and `det.txt`.
        threads: None uses every CPU that the process may run on.

    Example:
        >>> from boxeval.formats import read_pair
        >>> own = ReadOptions(frame_offset=0)
        >>> len(read_pair("examples/clip/gt", "examples/clip/pred", prediction_options=own)[0])
        1800
    """

    format: str | None = None
    split: str | None = None
    encoding: str | None = None
    box_format: BoxFormat | None = None
    frame_offset: int | None = None
    label_offset: LabelOffset | None = None
    names: Location | Sequence[str] | Mapping[Any, str] | None = None
    columns: Mapping[str, str | Sequence[str] | None] | None = None
    score_column: Literal["second", "last", "none"] | None = None
    decimal: Literal[".", ","] | None = None
    files_are: Literal["sequences", "parts"] | None = None
    normalized: bool | None = None
    images: Location | None = None
    image_size: tuple[float, float] | None = None
    drop_invalid: bool = False
    role: Role | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and name in _CHOICES:
                require_choice(name, value, _CHOICES[name])
            elif value is not None and name in _CHECKS:
                require(_CHECKS[name][0](value), name, value, _CHECKS[name][1])
        checked_offsets(self.frame_offset, self.label_offset)
        if self.threads is not None:
            require_count("threads", self.threads)


def take_reading(settings: dict[str, Any]) -> dict[str, Any]:
    """Takes the keywords of `read_pair` out of the settings. `threads` stays there as well."""
    names = {*vars(ReadOptions()), "annotation_options", "prediction_options"}
    return {k: settings[k] if k == "threads" else settings.pop(k) for k in names & settings.keys()}


def _is_encoding(value: Any) -> bool:
    try:
        return isinstance("".encode(value), bytes)
    except (LookupError, TypeError, ValueError):
        return False


def _is_size(value: Any) -> bool:
    sides = value if hasattr(value, "__len__") and len(value) == 2 else [None]
    return all(isinstance(side, Real) and 0 < float(side) < float("inf") for side in sides)


_CHOICES = {
    "box_format": BOX_FORMATS,
    "score_column": ("second", "last", "none"),
    "decimal": (".", ","),
    "files_are": ("sequences", "parts"),
    "role": ROLES,
}
_CHECKS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "format": (lambda value: isinstance(value, str), "the name of a format"),
    "split": (lambda value: isinstance(value, str), "a name such as 'val'"),
    "encoding": (_is_encoding, "the name of an encoding, such as 'utf-16'"),
    "normalized": (lambda value: isinstance(value, bool), "True or False"),
    "columns": (lambda value: isinstance(value, Mapping), "{field: column name}"),
    "images": (lambda value: isinstance(value, str | PathLike), "a folder"),
    "image_size": (_is_size, "a width and a height above zero"),
}
