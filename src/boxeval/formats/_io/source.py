"""A path whose format and files are settled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from boxeval.data.metadata import Metadata
from boxeval.formats._io.options import ReadOptions
from boxeval.support.progress import Report, report_nothing


@dataclass(frozen=True)
class Source:
    """What a format's module is asked to read.

    Attributes:
        path: What the user named.
        files: Relative to `folder`; strings, because 100,000 `Path`s take longer than the reading.
        is_folder: The names of the files mean something: they are frames or sequences.
        has_other_files: The folder holds more than these, perhaps their images.
        row_groups: For one Parquet file read in chunks, the row groups that are meant.
        text_ids: The id columns that chunks give as strings, even where they hold only numbers.
    """

    path: Path
    format: str
    folder: Path
    files: Sequence[str]
    is_folder: bool
    options: ReadOptions
    has_other_files: bool = False
    report: Report = report_nothing
    row_groups: range | None = None
    text_ids: frozenset[str] = frozenset()

    def size(self) -> int:
        """In bytes."""
        return sum(path.stat().st_size for path in self.paths())

    def absolute(self) -> Source:
        """The same source for a process with another working folder."""
        options = self.options
        for name in ("names", "images"):
            if isinstance(value := getattr(options, name), str | PathLike):
                options = replace(options, **{name: Path(value).absolute()})  # type: ignore[arg-type]
        return replace(
            self, path=self.path.absolute(), folder=self.folder.absolute(), options=options
        )

    def file(self, number: int) -> Path:
        return self.folder / self.files[number]

    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.files]

    def stems(self) -> list[str]:
        """Each file's name without its ending. For SEQ/gt/gt.txt it is SEQ."""
        return [
            name.partition("/")[0] if "/" in name else name.rpartition(".")[0]
            for name in self.files
        ]

    def origin(self, **facts: Any) -> Metadata:
        from_zero = self.format == "yolo" and self.options.label_offset is None
        return Metadata(str(self.path), self.format, classes_count_from_zero=from_zero, **facts)
