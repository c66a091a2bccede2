"""`Format`, and `Source`: the files that a format is asked to read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from boxeval.data.arrays import Array
from boxeval.data.boxes import Boxes
from boxeval.data.file_ids import as_text, named_ids
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata
from boxeval.formats._io.opening import is_compressed, plain_name, suffix_of
from boxeval.formats._io.options import ReadOptions
from boxeval.support.progress import Report, report_nothing

# How sure a format is that some files are its own.
NO, POSSIBLE, LIKELY, CERTAIN = range(4)
# Text files of boxes shrink to about a fifth.
_COMPRESSION = 5


class Format(NamedTuple):
    """All that boxeval knows about a file format. A hook that is None is not needed.

    Attributes:
        read: Yields the boxes. If the format `streams`, it does so `Source.rows` at a time.
        detect: Says how sure it is of files that have its ending. It may raise to ask the user.
        write: Takes boxes, an open file, a progress report, and the keywords `role` and `like`.
        options: Which of `PARTICULAR_OPTIONS` it takes.
        box_format: Its layout of boxes, if it has one.
        also_saved_as: More endings under which it is read if the user names it.
        facts: What holds for all of its files.
        nests: Its files may be in subfolders too.
        split: Cuts one file into at most that many sources that can be read apart.
        names_file, images: Find the class names and the images that belong to the files.
        name, suffixes: Filled in by the registry.
    """

    read: Callable[[Source], Iterable[Boxes]]
    detect: Callable[[Source], int] | None = None
    write: Callable[..., None] | None = None
    streams: bool = False
    options: tuple[str, ...] = ()
    box_format: str | None = None
    also_saved_as: tuple[str, ...] = ()
    facts: Metadata = Metadata()
    nests: bool = False
    split: Callable[[Source, int], list[Source]] | None = None
    names_file: Callable[[Source], Path | None] | None = None
    images: Callable[[Source], Path | None] | None = None
    name: str = ""
    suffixes: tuple[str, ...] = ()


# Stands in until the content of the files has told their format.
UNKNOWN = Format(lambda _: ())


class Source(NamedTuple):
    """Files, their format and how to read them. It can be pickled.

    Attributes:
        path: What the user named.
        files: Relative to `folder`. They are strings, since 100,000 `Path`s are slow to make.
        is_folder: The names of the files mean something: they are frames or sequences.
        has_other_files: The folder holds more than these files, perhaps their images.
        frames: The name of each file's image, where that is not the file's own.
        images: The path of every image, by its name, if a project has listed them.
        project: The YAML file that describes the data set.
        splits: For each file, the data set's lists that it is in, between slashes.
        is_split: The files are those of one split.
        passed_over: The options that would not reach this side if they were given for both. None
            if there is no other side.
        shared: The options that were given for both sides. They yield to what the files say.
        has_common_box_format: Both sides took one `box_format`, which leaves open whether they
            really have the same.
        rows: About how many rows to read at a time. None reads all at once.
        part: Which part of a single file is meant, in the terms of the format's `split`.
        text_ids: The id columns that chunks give as strings, even where they hold only numbers.
    """

    path: Path
    folder: Path
    files: Sequence[str]
    is_folder: bool
    options: ReadOptions
    format: Format = UNKNOWN
    has_other_files: bool = False
    frames: Sequence[str] | None = None
    images: Mapping[str, str] | None = None
    project: Path | None = None
    splits: Sequence[str] | None = None
    is_split: bool = False
    passed_over: frozenset[str] | None = None
    shared: frozenset[str] = frozenset()
    has_common_box_format: bool = False
    report: Report = report_nothing
    rows: int | None = None
    part: Any = None
    text_ids: frozenset[str] = frozenset()

    @property
    def suffix(self) -> str:
        return suffix_of(self.files[0]) if self.files else ""

    def file(self, number: int) -> Path:
        return self.folder / self.files[number]

    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.files]

    def size(self) -> int:
        """About how many bytes of text or tables there are."""
        return sum(
            p.stat().st_size * (_COMPRESSION if is_compressed(p.name) else 1) for p in self.paths()
        )

    def stems(self) -> list[str]:
        """Each file's name without its ending. For SEQ/gt/gt.txt it is SEQ."""
        if self.frames is not None:
            return list(self.frames)
        if self.is_by_folder:
            return [as_text(name.partition("/")[0]) for name in self.files]
        return [as_text(plain_name(name).rpartition(".")[0]) for name in self.files]

    @property
    def is_by_folder(self) -> bool:
        """Whether each file is in its sequence's own folder, as MOTChallenge has them."""
        return bool(self.files) and plain_name(self.files[0]).endswith(("/gt.txt", "/det.txt"))

    def sequences(self, file_of: Array) -> Ids | None:
        """The sequence of each row, if the files are sequences."""
        return named_ids(self.folder, file_of, self.stems()) if self.is_folder else None

    def with_options(self, **options: Any) -> Source:
        return self._replace(options=ReadOptions(**vars(self.options) | options))

    def absolute(self) -> Source:
        """The same source for a process that has another working folder."""
        given = {name: getattr(self.options, name) for name in ("names", "images")}
        paths = {k: Path(v).absolute() for k, v in given.items() if isinstance(v, str | PathLike)}
        moved = self._replace(path=self.path.absolute(), folder=self.folder.absolute())
        return moved.with_options(**paths)

    def metadata(self, **facts: Any) -> Metadata:
        is_settled = self.options.box_format is not None and not self.has_common_box_format
        return self.format.facts._replace(
            path=str(self.path), format=self.format.name, box_format_is_settled=is_settled, **facts
        )

    def boxes(self, coordinates: Any, **columns: Any) -> Boxes:
        """Checked boxes, with this source's layout, facts and choice about invalid ones."""
        box_format: Any = self.options.box_format or self.format.box_format or "xyxy"
        facts = self.metadata(files_are_sequences=columns.get("sequence") is not None)
        columns |= {"drop_invalid": self.options.drop_invalid, "_metadata": facts}
        return Boxes(coordinates, box_format=box_format, **columns)
