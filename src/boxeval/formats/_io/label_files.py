"""What YOLO and plain text share: one file per image, one line per box, words between spaces."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boxeval import _core
from boxeval.data.arrays import Array, Flags, Floats
from boxeval.data.arrow import byte_strings, view, wrap
from boxeval.data.file_ids import image_ids
from boxeval.data.ids import Ids
from boxeval.data.tables import parsing
from boxeval.errors import InputError, RowError, locating
from boxeval.formats._io.images import images_for
from boxeval.formats._io.opening import is_compressed, read_bytes
from boxeval.formats._io.small_files import LARGEST_LABEL_FILE, in_batches
from boxeval.formats._io.source import Source

LABEL_OPTIONS = ("box_format", "score_column", "decimal", "encoding")

_NAMES_FILES = (
    "data.yaml",
    "data.yml",
    "dataset.yaml",
    "obj.names",
    "classes.txt",
    "classes.names",
)
# A name may have spaces, as "traffic light" does: it runs on until a word starts like a number.
_NAME_AND_REST = r"^(?P<name>\S+(?:\s+[^\d\s.,+-]\S*)*)\s*(?P<rest>.*)$"
_DIFFICULT = r"(?i)\s+difficult$"


class Rows(NamedTuple):
    """The lines of all files. With `names`, `numbers` has only what follows the class.

    `numbers` has all lines end to end, until `as_table` gives it one row per line.
    """

    source: Source
    lines: Array  # 2 × N: the number of the file, and of the line.
    numbers: Floats
    counts: Array
    names: pa.Array | None
    difficult: Flags | None

    def locate(self, row: int) -> str:
        return _locate(self.source, self.lines, row)

    def refusal(self, wrong: Flags, problem: str) -> InputError:
        row = int(wrong.argmax())
        numbers = " ".join(f"{number:g}" for number in self.numbers[row, :8])
        return InputError(f"{self.locate(row)}: got {numbers}, {problem}")

    def frames(self) -> Ids | None:
        source = self.source
        if not source.is_folder:
            return None
        stems = source.stems()
        images = source.options.role != "predictions" and images_for(source)
        listed = images.files().keys() if images else set()
        # An image without objects needs no file. With all images at hand, there are no others.
        is_complete = (
            bool(listed)
            and listed >= set(stems)
            and (images and (images.listed is None or images.has_any()))
        )
        stems += sorted(listed - set(stems))
        return replace(
            image_ids(source.folder, self.lines[0], stems, stems), complete=bool(is_complete)
        )

    def as_table(self, allowed: range, expected: str) -> Rows:
        """`allowed` is how many numbers a line may have. All lines must have the same."""
        found = self.counts
        usual = int(np.bincount(found).argmax()) if len(found) else allowed[0]
        if len(found) == 2 and found.max() in allowed:
            usual = int(found.max())
        wrong = found != usual if usual in allowed else ~np.isin(found, allowed)
        if wrong.any():
            row = int(wrong.argmax())
            if found[row] in allowed or (usual in allowed and found[row] < usual):
                expected = f"{usual} as in the other lines; is the file cut short?"
            raise InputError(f"{self.locate(row)}: got {found[row]} numbers, expected {expected}")
        return self._replace(numbers=self.numbers.reshape(-1, usual))


def _locate(source: Source, lines: Array, row: int) -> str:
    return f"{source.file(lines[0, row])}, line {lines[1, row]}"


def names_file(source: Source) -> Path | None:
    """The names file that a data set keeps with its labels."""
    if source.project:
        return source.project
    folder = source.folder.absolute()
    # In labels/val and in valid/labels, the data set's own folder is two above.
    inside = "labels" in folder.parts[-2:] or folder.name.startswith("obj_")
    for parent in [folder, *folder.parents][: 3 if inside else 1]:
        for name in _NAMES_FILES:
            if (parent / name).is_file() and not (parent == folder and name in source.files):
                return parent / name
    return None


def read_lines(source: Source, *, named: bool) -> Rows:
    batches = in_batches(source, partial(_read_batch, source, named))
    lines, counts, numbers, names, difficult = zip(*batches, strict=True)
    flags = np.concatenate(difficult) if named else None
    return Rows(
        source,
        np.hstack(lines),
        np.concatenate(numbers),
        np.concatenate(counts),
        pa.concat_arrays(names) if named else None,
        flags if flags is not None and flags.any() else None,
    )


def _read_batch(source: Source, named: bool, files: range) -> tuple[Any, ...]:
    own, encoding = source.files[files.start : files.stop], source.options.encoding
    decoded = {
        number: read_bytes(source.file(number), encoding, LARGEST_LABEL_FILE)
        for number, name in zip(files, own, strict=True)
        if encoding or (name[-1] in "zZ" and is_compressed(name))
    }
    try:
        raw = _core.readers.read_lines(source.folder, own, files.start, LARGEST_LABEL_FILE, decoded)
    except ValueError as error:
        raise InputError(f"{source.file(error.args[0])}: {error.args[1]}") from None
    locations, names, difficult = np.stack(raw[:2]), None, None
    with locating(lambda row: _locate(source, locations, row)):
        lines = parsing.to_text("the line", byte_strings(*raw[2:]))
        if (comments := view(pc.starts_with(lines, "#"))).any():
            locations, lines = locations[:, ~comments], lines.filter(wrap(~comments))
        if any(mark in raw[3].tobytes() for mark in (b",", b";")):
            lines = _between_spaces(lines)
        if named:
            difficult = view(pc.match_substring_regex(lines, _DIFFICULT))
            if difficult.any():
                lines = pc.replace_substring_regex(lines, _DIFFICULT, "")
            names, lines = pc.extract_regex(lines, _NAME_AND_REST).flatten()
        words = pc.ascii_split_whitespace(lines)
        offsets = view(words.offsets)
        try:
            numbers = parsing.to_reals("the word", words.flatten(), source.options.decimal)
        except RowError as error:
            row = int(np.searchsorted(offsets, error.row, side="right")) - 1
            if names is not None and not lines[row].as_py():
                raise RowError("", row, f"got {names[row].as_py()!r:.80} and no box") from None
            raise RowError("", row, error.problem) from None
    return locations, np.diff(offsets), view(numbers), names, difficult


def _between_spaces(lines: pa.Array) -> pa.Array:
    """Replaces separating commas and semicolons. Among five or more words, commas are decimal."""
    has_words = pc.match_substring_regex(lines, r"^(\S*[^\s,]\s+){4}|;")
    lines = pc.if_else(has_words, lines, pc.replace_substring(lines, ",", " "))
    return pc.ascii_trim_whitespace(pc.replace_substring(lines, ";", " "))
