"""A path whose format and files are settled."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boxeval.formats.options import ReadOptions
from boxeval.origin import Origin
from boxeval.progress import Report, report_nothing


@dataclass(frozen=True)
class Source:
    """What a format's module is asked to read.

    Attributes:
        path: What the user named.
        files: Relative to `folder`; strings, because 100,000 `Path`s take longer than the reading.
        is_folder: The names of the files mean something: they are frames or sequences.
        has_other_files: The folder holds more than these, perhaps their images.
    """

    path: Path
    format: str
    folder: Path
    files: Sequence[str]
    is_folder: bool
    options: ReadOptions
    has_other_files: bool = False
    report: Report = report_nothing

    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.files]

    def stems(self) -> list[str]:
        """Each file's name without its ending. For SEQ/gt/gt.txt it is SEQ."""
        return [
            name.partition("/")[0] if "/" in name else name.rpartition(".")[0]
            for name in self.files
        ]

    def origin(self, **facts: Any) -> Origin:
        return Origin(str(self.path), self.format, **facts)
