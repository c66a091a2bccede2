"""`Pairing`: annotations and predictions lined up by sequence, frame and label."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Array, Flags, Indices, Integers, Reals, group_of
from boxeval.data.borrowing import Loan
from boxeval.data.boxes import Boxes, Side
from boxeval.data.ids import ABSENT, Id, Ids, concatenate_ids
from boxeval.data.metadata import Video
from boxeval.data.schema import KEY_COLUMNS, ROLES
from boxeval.errors import InputError
from boxeval.support.caching import Immutable

T = TypeVar("T")
Unit: TypeAlias = Literal["frame", "sequence"]
# Key columns with one row per frame or sequence.
Keys: TypeAlias = dict[str, Ids]


class BySide(NamedTuple, Generic[T]):
    annotations: T
    predictions: T


class Timing(NamedTuple):
    """What is known of the frames' place in time.

    Attributes:
        is_video: The annotations show a sign of being video. Some video shows none.
        numbered: See `Pairing.is_numbered`.
        videos: What the annotations state about their videos.
        is_cut: A scope has left frames out.
    """

    is_video: bool = False
    numbered: bool = False
    videos: Mapping[str | None, Video] = {}
    is_cut: bool = False


class Framed(Protocol):
    """A pairing, or a partial result whose units are frames."""

    @property
    def frame_keys(self) -> Keys: ...
    @property
    def frame_count(self) -> int: ...
    @property
    def timing(self) -> Timing: ...


# Never changed once it is built. A frozen dataclass would be slower to build.
@dataclass(eq=False)
class Pairing(Immutable):
    """The two sides, with their rows as given, but ids in one encoding and boxes in one unit.

    Preparation steps may give the predictions two columns of their own: `filtered` rows take no
    part, and `ignore` rows are no false positives when they are left over.

    Attributes:
        one_sided: For each key column that only one side has, that side and its distinct ids. The
            column is disregarded, which the checks allow only if it holds one id.
        with_listed: Frames that the annotations list count as frames, even without a box.
        movable: The columns that were joined by the predictions' numbers, and for which the user
            has not said that these are right.
        applied: The settings that were not given but follow from the data.
        given: If a scope has left rows out, how many each side had. The column "row" then holds
            their numbers, and `extra_classes` the classes that they had.
    """

    annotations: Boxes
    predictions: Boxes
    threads: int = 0
    one_sided: dict[str, tuple[str, frozenset[Id]]] = field(default_factory=dict)
    with_listed: bool = True
    movable: tuple[str, ...] = ()
    applied: Mapping[str, Any] = field(default_factory=dict)
    given: BySide[int] | None = None
    extra_classes: Integers | None = None

    def each(self, function: Callable[[Boxes], T]) -> BySide[T]:
        return BySide(function(self.annotations), function(self.predictions))

    def ids(self, column: str, codes: Integers) -> Ids:
        """The ids that these codes stand for. They are all None if the column is absent."""
        ids = self.annotations._ids(column)
        return Ids(codes, ABSENT) if ids is None else ids.with_codes(codes)

    @property
    def has_frame_ids(self) -> bool:
        """False if frames are only numbered by their position."""
        roles = self.one_sided["frame"][:1] if "frame" in self.one_sided else ROLES
        sides = (getattr(self, role) for role in roles)
        return any("frame" in b._columns and not b._metadata.frames_are_positions for b in sides)

    @property
    def is_numbered(self) -> bool:
        """Whether frame ids are positions in a video, so that a gap means frames without boxes.

        This is false for names, and for the ids of a list of images.
        """
        ids = self.annotations._columns.get("frame")
        return ids is not None and not (ids.is_text or ids.complete or "names" in ids.details)

    @property
    def timing(self) -> Timing:
        facts, columns = self.annotations._metadata, self.annotations._columns
        is_video = facts.is_video or "sequence" in columns or "track" in columns
        return Timing(is_video, self.is_numbered, facts.videos, self.given is not None)

    def input_rows(self, side: int, rows: Array) -> Array:
        """The numbers that these rows had in the input."""
        numbers = (self.annotations, self.predictions)[side]._columns.get("row")
        return rows if numbers is None else numbers[rows]

    def present(self, side: int) -> Integers:
        """The frame code of each frame in which one side has boxes."""
        starts = self.frames.prediction_starts if side else self.frames.annotation_starts
        return self.frames.frame[starts[1:] > starts[:-1]]

    @property
    def loans(self) -> list[Loan]:
        """The caller's arrays that the sides still read."""
        return [*self.annotations._loans, *self.predictions._loans]

    @cached_property
    def frames(self) -> _core.Frames:
        """The frames that have a box, with their rows."""
        a, p = self.annotations, self.predictions
        return _core.pair_frames(*_frame_codes(a), *_frame_codes(p), self.threads)

    @cached_property
    def frame_keys(self) -> Keys:
        """Every frame, in rising order."""
        codes, ids = self.frames.frame, self.annotations._ids("frame")
        if self.annotations._ids("sequence") is not None:
            sequences = self.ids("sequence", self.frames.sequence)
            return {"sequence": sequences, "frame": self.ids("frame", codes)}
        if self.with_listed and ids is not None and ids.listed is not None:
            codes = ids.with_codes(codes).unique()
        return {"frame": self.ids("frame", codes)}

    @property
    def frame_count(self) -> int:
        return len(self.frame_keys["frame"].codes)

    @cached_property
    def frame_rows(self) -> BySide[tuple[Array, Indices | None]]:
        """How many rows each of `frame_keys` has, and the rows in that order, if it is another."""
        frames, every = self.frames, self.frame_keys["frame"].codes

        def rows(starts: Indices, order: Indices) -> tuple[Array, Indices | None]:
            sizes = starts[1:] - starts[:-1]
            if len(every) > len(frames):
                sizes, with_boxes = np.zeros(len(every), np.int32), sizes
                sizes[_core.positions(frames.frame, every, self.threads)] = with_boxes
            return sizes, order if len(order) else None

        annotations = rows(frames.annotation_starts, frames.annotation_order)
        return BySide(annotations, rows(frames.prediction_starts, frames.prediction_order))

    @cached_property
    def frame_of(self) -> BySide[Indices]:
        """Each row's index in `frame_keys`."""
        return BySide(*(group_of(*rows) for rows in self.frame_rows))

    def units(self, unit: Unit) -> tuple[Keys, BySide[Indices]]:
        """The frames or the sequences in rising order, and each row's index among them."""
        if unit == "frame":
            return self.frame_keys, self.frame_of
        if self.annotations._ids("sequence") is None:
            return {}, self._index_in("sequence", np.zeros(1, np.int64))
        codes = _core.unique(self.frames.sequence, self.threads)
        return {"sequence": self.ids("sequence", codes)}, self._index_in("sequence", codes)

    @cached_property
    def labels_used(self) -> BySide[Integers]:
        """The distinct label codes of each side's rows. Without labels there is one class, 0."""
        a, p = _codes(self.annotations, "label"), _codes(self.predictions, "label")
        if a is None or p is None:
            return BySide(np.zeros(1, np.int64), np.zeros(1, np.int64))
        return BySide(_core.unique(a, self.threads), _core.unique(p, self.threads))

    @cached_property
    def classes(self) -> Ids:
        """The labels that have a box or that the annotations list, in rising order."""
        a, p = self.each(lambda boxes: boxes._ids("label"))
        extra = [] if self.extra_classes is None else [self.extra_classes]
        classes = self.ids("label", _core.unique(np.concatenate([*self.labels_used, *extra]), 1))
        if a is not None and a.listed is not None:
            classes = classes.with_codes(classes.unique())
        if p is None or p.names is None:
            return classes
        return concatenate_ids("label", [classes, p.take(slice(0))])  # Names from either side.

    @cached_property
    def class_of(self) -> BySide[Indices]:
        """Each row's index in `classes`."""
        return self._index_in("label", self.classes.codes)

    def kept_classes(self) -> Indices:
        """Each prediction's class, or -1 if it is filtered."""
        filtered = self.predictions._columns.get("filtered")
        class_of = self.class_of.predictions
        return class_of if filtered is None else np.where(filtered, -1, class_of)

    def _index_in(self, column: str, codes: Integers) -> BySide[Indices]:
        if len(codes) == 1:
            return self.each(lambda boxes: np.zeros(len(boxes), np.int32))
        return self.each(lambda b: _core.positions(b._columns[column].codes, codes, self.threads))

    def sides(self, *, scored: bool = False, whole_pixels: bool = False) -> BySide[Side]:
        known: BySide[Side] | None = vars(self).get("_sides")
        if known and not (scored or whole_pixels):
            return known
        used_a, used_p = self.labels_used
        labelled = len(used_a) > 1 or used_a.tolist() != used_p.tolist()

        def side(boxes: Boxes, score: Reals | None) -> Side:
            get, label = boxes._columns.get, _codes(boxes, "label") if labelled else None
            flags = get("ignore"), get("crowd"), get("filtered")
            columns = score, get("area"), label, *flags
            return Side(boxes._coordinates, boxes._box_format, *columns, whole_pixels)

        score = self.predictions.score if scored else None
        sides = BySide(side(self.annotations, None), side(self.predictions, score))
        if not (scored or whole_pixels):
            vars(self)["_sides"] = sides
        return sides

    @cached_property
    def unscored_row(self) -> int | None:
        """A prediction that has MOT's mark for no score, while others have scores."""
        score = self.predictions.score
        if (
            score is None
            or not self.predictions._metadata.score_is_flag
            or score.min(initial=0) != -1
        ):
            return None
        return None if ((score < 0) & (score != -1)).any() else int(score.argmin())

    @property
    def has_scores(self) -> bool:
        return self.predictions.score is not None and self.unscored_row is None

    def scores(self, purpose: str) -> Reals:
        if self.predictions._metadata.score_is_flag and (row := self.unscored_row) is not None:
            ids = {name: self.predictions._ids(name) for name in KEY_COLUMNS[:2]}
            place = ", ".join(f"{name} {each.at(row)!r}" for name, each in ids.items() if each)
            raise InputError(
                f"{self.predictions._describe('predictions')}: got no score at {place}, though "
                f"other rows have one; {purpose} needs a score in every row"
            )
        if (score := self.predictions.score) is None:
            hint = "" if self.annotations.score is None else "; are the arguments swapped?"
            side = self.predictions._describe("predictions")
            raise InputError(f"{side}: got no scores, which {purpose} needs{hint}")
        return score

    def with_columns(self, annotations: dict[str, Any], predictions: dict[str, Any]) -> Pairing:
        """The same rows and ids with other flags. What has been worked out is kept."""
        twin = object.__new__(Pairing)
        sides = self.annotations._with(**annotations), self.predictions._with(**predictions)
        vars(twin).update(vars(self), annotations=sides[0], predictions=sides[1], _sides=None)
        return twin

    def within(self, frames: Flags) -> Pairing:
        """Keeps those of `frame_keys`, and remembers the rows' numbers."""
        if frames.all():
            return self

        def keep(boxes: Boxes, frame_of: Indices) -> Boxes:
            kept = boxes[rows := np.flatnonzero(frames[frame_of])]
            kept = kept if "row" in kept._columns else kept._with(row=rows)
            if (ids := kept._ids("frame")) is None or ids.listed is None:
                return kept
            return kept._with(frame=ids.listing_only(self.frame_keys["frame"].codes[frames]))

        a, p = map(keep, (self.annotations, self.predictions), self.frame_of)
        sizes, classes = self.each(len), self.classes.codes
        return replace(self, annotations=a, predictions=p, given=sizes, extra_classes=classes)

    def subset(self, annotation_rows: Any = None, prediction_rows: Any = None) -> Pairing:
        """Keeps the given rows of each side. None keeps all."""
        a, p = self.annotations, self.predictions
        a = a if annotation_rows is None else a[annotation_rows]
        return replace(
            self, annotations=a, predictions=p if prediction_rows is None else p[prediction_rows]
        )


def flagged(annotations: Boxes) -> Flags:
    """The annotations that are never misses."""
    flags = np.zeros(len(annotations), np.bool_)
    for column in (annotations.ignore, annotations.crowd):
        if column is not None:
            flags |= column
    return flags


def _codes(boxes: Boxes, column: str) -> Integers | None:
    return None if (ids := boxes._columns.get(column)) is None else ids.codes


def _frame_codes(boxes: Boxes) -> tuple[Integers | None, Integers | None, int]:
    return _codes(boxes, "sequence"), _codes(boxes, "frame"), len(boxes._coordinates)
