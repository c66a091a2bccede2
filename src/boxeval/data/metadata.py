"""What a source says about its boxes besides the columns."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from boxeval.data.arrays import Integers
from boxeval.data.ids import Id, Ids


class Video(NamedTuple):
    """What a source states about one video.

    Attributes:
        first, last: The numbers of its first and last frame.
        step: It is annotated on every this many frames, from the first.
        fps, width, height: Like `step`, these are None where they are not stated.
    """

    first: int
    last: int
    step: int | None = None
    fps: float | None = None
    width: float | None = None
    height: float | None = None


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
        frames_are_entries: The source is a list with one entry per frame, empty frames included.
        files_are_sequences: The listed sequences are the files of a folder.
        base_is_open: Frames are a video's numbers, which may count from 0 or from 1.
        frames_count_from_zero, frames_count_from_one: The format's own convention.
        class_base_is_open: The format's class numbers count from 0 or from 1.
        classes_count_from_zero: Labels are YOLO's indices, and the user has not said how they map.
        classes_from_mot: Labels are MOT's eighth column, and nothing says what they mean.
        frames_are_settled, labels_are_settled, box_format_is_settled: The user has said how to
            read them, so no rival reading is tried.
        benchmark: The benchmark whose files these are, if that is certain.
        label_offset: What the reader added to the class numbers, because the data settled it.
        videos: By the sequence's id as text, or under None if there is no sequence column.
        image_labels: LVIS's record of which classes were looked for in which images. "negative"
            says that a class is absent, and "not_exhaustive" that only some of its objects are
            annotated. Each is N × 2: indices into the listed frames and the listed labels.
        entry_ids: For a list of frames with ids, each entry's image id and sequence.
        images: Where the reader found the images, as `formats._io.images.Images`.
    """

    path: str | None = None
    format: str | None = None
    normalized: bool | None = None
    is_video: bool = False
    score_is_flag: bool = False
    area_only_annotates: bool = False
    ids_from_text: bool = False
    frames_are_positions: bool = False
    frames_are_entries: bool = False
    files_are_sequences: bool = False
    base_is_open: bool = False
    frames_count_from_zero: bool = False
    frames_count_from_one: bool = False
    class_base_is_open: bool = False
    classes_count_from_zero: bool = False
    classes_from_mot: bool = False
    frames_are_settled: bool = False
    labels_are_settled: bool = False
    box_format_is_settled: bool = False
    benchmark: str | None = None
    label_offset: int | None = None
    videos: Mapping[str | None, Video] = {}
    image_labels: Mapping[str, Integers] | None = None
    entry_ids: tuple[Ids | None, Ids | None] = (None, None)
    images: Any = None

    def has_inferred_ids(self, column: str) -> bool:
        """Whether the column's type comes from how its text looks, or from the names of files."""
        return self.ids_from_text or (column == "sequence" and self.path is not None)

    def video(self, sequence: Id | None) -> Video | None:
        return self.videos.get(str(sequence)) or self.videos.get(None)


# What plain arrays say about themselves, without and with a box format from the user.
PLAIN, PLAIN_IN_FORMAT = Metadata(), Metadata(box_format_is_settled=True)
