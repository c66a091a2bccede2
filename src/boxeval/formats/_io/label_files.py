"""What YOLO and plain text labels share: a file an image, a line a box, words between spaces."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boxeval import _core
from boxeval.data.arrays import Flags, Floats, Integers
from boxeval.data.ids import Ids
from boxeval.data.tables import parsing
from boxeval.data.tables.arrow import view, wrap
from boxeval.errors import InputError, RowError
from boxeval.formats._io.chunks import placing
from boxeval.formats._io.file_ids import image_ids
from boxeval.formats._io.images import image_files, images_for
from boxeval.formats._io.small_files import LARGEST_LABEL_FILE, Found, file_of, in_batches, line_of
from boxeval.formats._io.source import Source

# A name may have spaces, as "traffic light" does: it runs on until a word starts like a number.
_NAME_AND_REST = r"^(?P<name>\S+(?:\s+[^\d\s.,+-]\S*)*)\s*(?P<rest>.*)$"
_DIFFICULT = r"(?i)\s+difficult$"


@dataclass(frozen=True)
class Rows:
    """The lines of all files. With `names`, `numbers` has only what follows the class."""

    source: Source
    places: Integers
    numbers: Floats
    names: pa.Array | None
    difficult: Flags | None

    def place(self, row: int) -> str:
        return _place(self.source, self.places, row)

    def refusal(self, wrong: Flags, problem: str) -> InputError:
        row = int(wrong.argmax())
        numbers = " ".join(f"{number:g}" for number in self.numbers[row, :8])
        return InputError(f"{self.place(row)}: got {numbers}, {problem}")

    def frames(self) -> Ids | None:
        source = self.source
        if not source.is_folder:
            return None
        stems = source.stems()
        # An image without objects needs no file.
        if source.options.role != "predictions" and (images := images_for(source)):
            stems += sorted(image_files(images).keys() - set(stems))
        return image_ids(source.folder, file_of(self.places), stems, stems)


def _place(source: Source, places: Integers, row: int) -> str:
    place = int(places[row])
    return f"{source.file(file_of(place))}, line {line_of(place)}"


def read_rows(source: Source, counts: range, expected: str, *, named: bool) -> Rows:
    """`counts` is how many numbers a line may have; all lines must have the same."""

    def read(folder: bytes, names: bytes) -> Any:
        return _core.adapters.read_lines(folder, names, LARGEST_LABEL_FILE)

    batches = list(in_batches(source, read, partial(_parse, source, named)))
    places, lengths, numbers, names, difficult = zip(*batches, strict=True)
    all_places, found = np.concatenate(places), np.concatenate(lengths)
    usual = int(np.bincount(found).argmax()) if len(found) else counts[0]
    if len(found) == 2 and found.max() in counts:
        usual = int(found.max())
    wrong = found != usual if usual in counts else ~np.isin(found, counts)
    if wrong.any():
        row = int(wrong.argmax())
        if found[row] in counts or (usual in counts and found[row] < usual):
            expected = f"{usual} as in the other lines; is the file cut short?"
        raise InputError(
            f"{_place(source, all_places, row)}: got {found[row]} numbers, expected {expected}"
        )
    flags = np.concatenate(difficult) if named else None
    return Rows(
        source,
        all_places,
        np.concatenate(numbers).reshape(-1, usual),
        pa.concat_arrays(names) if named else None,
        flags if flags is not None and flags.any() else None,
    )


def _parse(source: Source, named: bool, raw: Any, first_file: int) -> tuple[Any, ...]:
    places, lines = Found.of(raw, first_file)
    names = difficult = None
    with placing(partial(_place, source, places)):
        lines = parsing.to_text("the line", lines)
        comments = view(pc.starts_with(lines, "#"))
    if comments.any():
        places, lines = places[~comments], lines.filter(wrap(~comments))
    with placing(partial(_place, source, places)):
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
    return places, np.diff(offsets), view(numbers), names, difficult
