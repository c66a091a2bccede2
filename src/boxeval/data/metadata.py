"""What a source says about its boxes besides the columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from boxeval.data.arrays import Floats, Integers

if TYPE_CHECKING:
    from boxeval.data.frames import EntryIds


@dataclass(frozen=True, eq=False)
class ImageLabels:
    """LVIS's record of which classes were looked for in which images.

    Attributes:
        negative: N × 2 of frame value and label value: the class is known to be absent.
        not_exhaustive: The same pairs where only some of the class's objects are annotated.
        frequency: "r", "c" or "f" for each known label, in the order of `Ids.known`.
    """

    negative: Integers
    not_exhaustive: Integers
    frequency: Sequence[str]


class _OnDemand:
    """A field that may be given as a function, which is called when the field is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, holder: object, owner: Any = None) -> Floats | None:
        if holder is None:
            return None
        if callable(vars(holder)[self._name]):
            vars(holder)[self._name] = vars(holder)[self._name]()
        value: Floats | None = vars(holder)[self._name]
        return value

    def __set__(self, holder: object, value: Floats | Callable[[], Floats | None] | None) -> None:
        vars(holder)[self._name] = value


@dataclass(frozen=True, eq=False)
class Metadata:
    """Travels with `Boxes`, so that two sides can be joined and judged.

    Attributes:
        path: The file or folder, for messages.
        format: The name of its format, or "frames" for frames numbered by their place in a list.
        normalized: Whether coordinates are shares of the image; None if the source does not say.
        image_sizes: Width and height of each known frame, in the order of `Ids.known`; NaN where
            unknown. It may be given as a function, so that images are opened only if needed.
        score_is_flag: `score` is MOT's seventh column, whose 0 means ignore in annotations.
        base_is_open: Frames are numbers that may count from 0 or from 1, and the user has not said.
        classes_count_from_zero: Labels are YOLO's indices, and the user has not said how they map.
        entries: For a list of frames that have ids, those ids in the list's order.
    """

    path: str | None = None
    format: str | None = None
    normalized: bool | None = None
    image_sizes: _OnDemand = _OnDemand()
    score_is_flag: bool = False
    base_is_open: bool = False
    image_labels: ImageLabels | None = None
    classes_count_from_zero: bool = False
    entries: EntryIds | None = None
