"""Compares the predictions with the lists of frames and classes that the annotations have."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

from boxeval.data.arrays import Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.data.schema import ROLES
from boxeval.errors import InputError, preview
from boxeval.pairing.pairs import Pairing

# Folders of labels are taken for different splits if each has this many images, and they share
# less than a tenth of them.
_FEWEST_IMAGES = 20


class Unlisted(NamedTuple):
    """Words for the predicted ids that a list lacks, and for the offset that would mend that."""

    message: str
    offset: int | None = None


def find_unlisted(pairing: Pairing) -> dict[str, Unlisted]:
    a, p, found = pairing.annotations, pairing.predictions, {}
    if (images := a._columns.get("frame")) and images.listed is not None:
        predicted = pairing.present(1)
        unlisted = predicted[images.listing_index(predicted) < 0]
        is_folder = images.names is not None and a._metadata.path is not None
        fewest, shared = min(len(predicted), len(images.listed)), len(predicted) - len(unlisted)
        is_other_split = is_folder and fewest >= _FEWEST_IMAGES and 0 < 10 * shared < fewest
        if len(unlisted) and (images.complete or is_other_split):
            found["frame"] = Unlisted(_lacking("image", a, images, unlisted))
    if (classes := a._columns.get("label")) and classes.complete:
        predicted = pairing.labels_used.predictions
        is_from_zero = p._metadata.classes_count_from_zero and "label" in pairing.movable
        if len(unlisted := predicted[classes.listing_index(predicted) < 0]):
            offset = likely_offset(classes.tolist(predicted), classes.tolist(classes.listed))
            found["label"] = Unlisted(_lacking("class", a, classes, unlisted), offset)
        elif is_from_zero and len(p) and 0 not in classes.listed:
            side = p._describe("predictions")
            problem = f"the classes of {side} count from 0, but the annotations list no class 0"
            found["label"] = Unlisted(problem, 1)
    return found


def _lacking(noun: str, annotations: Boxes, ids: Ids, unlisted: Integers) -> str:
    return (
        f"predictions have {noun} {preview(set(ids.tolist(unlisted)))}, which "
        f"{annotations._describe('annotations')} do not list (they list "
        f"{preview(ids.tolist(ids.listed))})"
    )


def likely_offset(predicted: Iterable[Any], listed: Iterable[Any]) -> int | None:
    """The shift by one, if there is one, that brings all predicted classes into the list."""
    labels, known = list(predicted), set(listed)
    steps = (1, -1) if all(isinstance(label, Integral) for label in labels) else ()
    return next((step for step in steps if known.issuperset(k + step for k in labels)), None)


def frames_by_position(boxes: Boxes) -> int:
    """How many frames are numbered by their position in a list; 0 for any other source."""
    ids = boxes._ids("frame") if boxes._metadata.frames_are_positions else None
    return 0 if ids is None or ids.listed is None else len(ids.listed)


def unequal_lengths(annotations: int, predictions: int) -> InputError:
    return InputError(
        f"got {annotations} frames of annotations and {predictions} of predictions; frames without "
        "ids pair by position, so both lists need an entry for every frame"
    )


def position_problems(a: Boxes, p: Boxes) -> Iterator[str]:
    """Frames that are numbered by their position in a list must not meet real ids by accident."""
    if not (a._metadata.frames_are_positions or p._metadata.frames_are_positions):
        return
    lengths = frames_by_position(a), frames_by_position(p)
    if all(lengths) and lengths[0] != lengths[1]:
        yield str(unequal_lengths(*lengths))
    if all(lengths) or a._metadata.frames_are_settled or p._metadata.frames_are_settled:
        return
    for name, length, other in zip(ROLES, lengths, (p, a), strict=True):
        if not length or (ids := other._ids("frame")) is None or not len(codes := ids.unique()):
            continue
        if codes[0] < 0 or codes[-1] >= length or (other._metadata.base_is_open and codes[0] > 0):
            yield (
                f"the {name} are a list without ids, whose frames count from 0 to {length - 1}, "
                f"but the other side has frames {codes[0]} to {codes[-1]}; give each entry its "
                "image_id, or set frame_offset"
            )
