"""What a source says about its boxes besides the columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from boxeval.data.arrays import Integers
from boxeval.data.ids import Ids


class Metadata(NamedTuple):
    """Travels with `Boxes`. Later code goes by these facts, never by the format's name.

    Attributes:
        path, format: Where the boxes came from, for people to read.
        normalized: Whether coordinates are shares of the image; None if the source does not say.
        is_video: Frames follow each other in time.
        score_is_flag: `score` is MOT's seventh column, where 0 means ignore in annotations.
        area_only_annotates: `area` does not count in predictions, which are sized by their box.
        ids_from_text: The type of the ids was inferred from text, so 7 may stand for "7".
        frames_are_positions: Frames have no ids, and are numbered by their position in a list.
        base_is_open: Frame numbers may count from 0 or from 1, and the user has not said which.
        class_base_is_open: The same for class numbers.
        classes_count_from_zero: Labels are YOLO's indices, and the user has not said how they map.
        image_labels: LVIS's record of which classes were looked for in which images. "negative"
            says that a class is absent, and "not_exhaustive" that only some of its objects are
            annotated. Each is N × 2: indices into the listed frames and the listed labels.
        entry_ids: For a list of frames with ids, each entry's image id and sequence.
    """

    path: str | None = None
    format: str | None = None
    normalized: bool | None = None
    is_video: bool = False
    score_is_flag: bool = False
    area_only_annotates: bool = False
    ids_from_text: bool = False
    frames_are_positions: bool = False
    base_is_open: bool = False
    class_base_is_open: bool = False
    classes_count_from_zero: bool = False
    image_labels: Mapping[str, Integers] | None = None
    entry_ids: tuple[Ids | None, Ids | None] = (None, None)

    def has_inferred_ids(self, column: str) -> bool:
        """Whether the column's type comes from how its text looks, or from the names of files."""
        return self.ids_from_text or (column == "sequence" and self.path is not None)
