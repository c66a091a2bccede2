"""`Region`: a polygon on the ground, and the way there from the image."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from boxeval import _core
from boxeval.data.arrays import BoxFormat, Flags, Floats, Indices, Reals, read_only
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Id
from boxeval.data.units import in_pixels
from boxeval.errors import InputError, preview, require, require_choice, require_number
from boxeval.regions.homographies import facing, fit
from boxeval.regions.polygons import LARGEST_LENGTH, simple_polygon
from boxeval.support.threads import thread_count

Anchor: TypeAlias = Literal["foot", "center"]

_KEYS = ("polygon", "homography", "image_points", "world_points", "margin", "anchor")


class Anchors(NamedTuple):
    """Boxes and their homographies as the core reads them, by position."""

    coordinates: Reals
    box_format: str
    at_foot: bool
    homographies: Floats
    homography_of: Indices | None
    threads: int


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Region:
    """Keeps a box whose anchor, projected, is inside the polygon or within `margin` of it.

    Args:
        polygon: The vertices of any simple polygon, in order.
        homography: A 3 × 3 matrix from pixels to the polygon's units, or a dict with one for each
            sequence. Without it the polygon is in pixels.
        margin: In the polygon's units.
        anchor: "foot", the middle of the bottom edge, or "center".

    Example:
        >>> Region([[0, 0], [10, 0], [10, 10], [0, 10]]).contains([[2, 2, 4, 8], [2, 8, 4, 14]])
        array([ True, False])
    """

    polygon: Floats
    homography: Floats | dict[Id, Floats] | None
    margin: float
    anchor: Anchor

    def __init__(
        self, polygon: Any, *, homography: Any = None, margin: float = 0.0, anchor: Anchor = "foot"
    ) -> None:
        require_choice("anchor", anchor, ("foot", "center"))
        is_length = 0 <= require_number("margin", margin) <= LARGEST_LENGTH
        require(is_length, "margin", margin, "a finite number of zero or more")
        polygon = read_only(simple_polygon(polygon))
        if isinstance(homography, Mapping):
            if not homography:
                raise InputError("homography: got no sequences, expected a matrix for each")
            homography = {
                sequence: read_only(facing(f"homography of {sequence!r}", matrix, polygon))
                for sequence, matrix in homography.items()
            }
        elif homography is not None:
            homography = read_only(facing("homography", homography, polygon))
        vars(self).update(
            polygon=polygon, homography=homography, margin=float(margin), anchor=anchor
        )

    @classmethod
    def from_points(
        cls,
        image_points: Any,
        world_points: Any,
        polygon: Any,
        *,
        margin: float = 0.0,
        anchor: Anchor = "foot",
    ) -> Region:
        """Fits the homography to four or more points, known in pixels and on the ground.

        For a homography a sequence, `image_points` is a dict by sequence; `world_points` may be.
        """
        polygon = simple_polygon(polygon)
        homography: Any
        if isinstance(image_points, Mapping):
            if not isinstance(world_points, Mapping):
                world_points = dict.fromkeys(image_points, world_points)
            if odd := image_points.keys() ^ world_points.keys():
                raise InputError(
                    f"image_points and world_points: only one has sequence {min(odd, key=str)!r}"
                )
            homography = {
                sequence: fit(f" of {sequence!r}", points, world_points[sequence], polygon)
                for sequence, points in image_points.items()
            }
        else:
            homography = fit("", image_points, world_points, polygon)
        return cls(polygon, homography=homography, margin=margin, anchor=anchor)

    @classmethod
    def load(cls, json_path: str | PathLike[str]) -> Region:
        """Reads a JSON object whose keys are the arguments of `Region` or of `from_points`."""
        try:
            return cls._from_dict(json.loads(Path(json_path).read_bytes()))
        except OSError as error:
            raise InputError(f"{json_path}: {error.strerror}") from None
        except InputError as error:
            raise InputError(f"{json_path}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{json_path}: not valid JSON: {error}") from None

    @classmethod
    def _from_dict(cls, content: Any) -> Region:
        if not isinstance(content, Mapping) or "polygon" not in content:
            raise InputError('got no "polygon", expected an object with that key')
        # A misspelt margin would otherwise pass as 0.
        if unknown := [key for key in content if key not in _KEYS]:
            raise InputError(f"got the key {unknown[0]!r}, expected only {', '.join(_KEYS)}")
        given = {key: value for key, value in content.items() if value is not None}
        given["polygon"] = content["polygon"]
        if given.keys().isdisjoint(["image_points", "world_points"]):
            return cls(**given)
        if "homography" in given or not given.keys() >= {"image_points", "world_points"}:
            raise InputError("expected either homography, or both image_points and world_points")
        return cls.from_points(**given)

    def to_dict(self) -> dict[str, Any]:
        """What `load` reads back."""
        homography: Any = self.homography
        if isinstance(homography, dict):
            homography = {str(key): matrix.tolist() for key, matrix in homography.items()}
        elif homography is not None:
            homography = homography.tolist()
        return vars(self) | {"polygon": self.polygon.tolist(), "homography": homography}

    def with_margin(self, margin: float) -> Region:
        return replace(self, margin=margin)

    def contains(
        self, boxes: Any, *, box_format: BoxFormat = "xyxy", threads: int | None = None
    ) -> Flags:
        """Whether each of `Boxes`, or of N × 4 numbers, is kept."""
        anchors = self._anchors(boxes, box_format, threads)
        return _core.analysis.contains(anchors, self.polygon, self.margin)

    def project(
        self, boxes: Any, *, box_format: BoxFormat = "xyxy", threads: int | None = None
    ) -> Floats:
        """N × 2 anchors in the polygon's units; NaN for those across the horizon."""
        return _core.analysis.project(self._anchors(boxes, box_format, threads))

    def _homographies(self, sequences: list[Any]) -> Floats:
        """The matrix of each of these sequences."""
        if not isinstance(self.homography, dict):
            shared = np.eye(3) if self.homography is None else self.homography
            return np.tile(shared, (len(sequences), 1, 1))
        # JSON keys are text, also where the sequences are numbers.
        by_text = {str(key): matrix for key, matrix in self.homography.items()}
        for sequence in sequences:
            if sequence is None or str(sequence) not in by_text:
                lacking = "boxes without a sequence" if sequence is None else repr(sequence)
                raise InputError(
                    f"region: got no homography for {lacking}, only for the sequences "
                    f"{preview(by_text, 10)}"
                )
        return np.array([by_text[str(sequence)] for sequence in sequences])

    def _anchors(self, given: Any, box_format: BoxFormat, threads: int | None) -> Anchors:
        boxes = given if isinstance(given, Boxes) else Boxes(given, box_format=box_format)
        if boxes._metadata.normalized:
            boxes = in_pixels("boxes", boxes)
        ids, count, choice = boxes._ids("sequence"), thread_count(threads), None
        if not len(boxes):
            matrices = np.eye(3)
        elif ids is not None and isinstance(self.homography, dict):
            choice, used = ids.factorize(count)
            matrices = self._homographies(used.tolist())
        else:
            matrices = self._homographies([None])
        at_foot = self.anchor == "foot"
        return Anchors(boxes._coordinates, boxes._box_format, at_foot, matrices, choice, count)

    def __eq__(self, other: object) -> bool:
        return self.to_dict() == other.to_dict() if isinstance(other, Region) else NotImplemented

    def __hash__(self) -> int:
        return hash((tuple(self.polygon.flat), self.margin, self.anchor))

    def __repr__(self) -> str:
        homography = self.homography
        view = "in pixels" if homography is None else "with a homography"
        if isinstance(homography, dict):
            view = f"with {len(homography)} homographies"
        return (
            f"Region({len(self.polygon)} vertices {view}, "
            f"margin={self.margin!r}, anchor={self.anchor!r})"
        )
