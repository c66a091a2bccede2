"""`Region`: a polygon on the ground, and the mapping from the image to the ground."""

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
    """Keeps a box if its projected anchor is inside the polygon or within `margin` of it.

    Args:
        polygon: The vertices of any simple polygon, in order.
        homography: A 3 × 3 matrix from pixels to the polygon's units, or a dict with one for each
            sequence. Without it the polygon is in pixels.
        margin: How far outside the polygon an anchor may be, in the polygon's units.
        anchor: The point of a box that is tested: "foot" (the middle of the bottom edge) or
            "center".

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
        """Fits the homography to four or more points that are known in pixels and on the ground.

        Args:
            image_points: N × 2 points in pixels. For one homography per sequence, a dict of such
                points by sequence.
            world_points: The same points in the polygon's units. If `image_points` is a dict, this
                may also be one.
            polygon, margin, anchor: As for `Region`.

        Returns:
            The region with the fitted homography.

        Example:
            >>> metres = [[0, 0], [10, 0], [10, 10], [0, 10]]
            >>> pixels = [[0, 0], [100, 0], [100, 100], [0, 100]]
            >>> Region.from_points(pixels, metres, metres).project([[10, 0, 30, 50]]).round(6)
            array([[2., 5.]])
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
        """Reads a region from a JSON file.

        Args:
            json_path: A JSON object whose keys are the arguments of `Region` or of `from_points`.

        Returns:
            The region.

        Example:
            >>> Region.load("examples/clip/court.json")
            Region(4 vertices with a homography, margin=0.5, anchor='foot')
        """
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
        # A misspelt margin would otherwise be taken as 0.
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
        """Converts the region to plain Python values, fit for JSON.

        Returns:
            The object that `load` reads.

        Example:
            >>> Region([[0, 0], [9, 0], [0, 9]]).to_dict()["polygon"]
            [[0.0, 0.0], [9.0, 0.0], [0.0, 9.0]]
        """
        homography: Any = self.homography
        if isinstance(homography, dict):
            homography = {str(key): matrix.tolist() for key, matrix in homography.items()}
        elif homography is not None:
            homography = homography.tolist()
        return vars(self) | {"polygon": self.polygon.tolist(), "homography": homography}

    def with_margin(self, margin: float) -> Region:
        """Copies the region with another margin.

        Args:
            margin: The new margin, in the polygon's units.

        Returns:
            The copy.

        Example:
            >>> Region([[0, 0], [9, 0], [0, 9]]).with_margin(2).margin
            2.0
        """
        return replace(self, margin=margin)

    def contains(
        self, boxes: Any, *, box_format: BoxFormat = "xyxy", threads: int | None = None
    ) -> Flags:
        """Tests which boxes the region keeps.

        Args:
            boxes: `Boxes`, or N × 4 numbers.
            box_format: The layout of the numbers, as for `Boxes`.
            threads: None uses every CPU that the process may run on.

        Returns:
            One flag per box, True if the box is kept.

        Example:
            >>> Region([[0, 0], [9, 0], [0, 9]]).contains([[1, 1, 3, 3], [7, 7, 9, 9]]).tolist()
            [True, False]
        """
        anchors = self._anchors(boxes, box_format, threads)
        return _core.analysis.contains(anchors, self.polygon, self.margin)

    def project(
        self, boxes: Any, *, box_format: BoxFormat = "xyxy", threads: int | None = None
    ) -> Floats:
        """Maps each box's anchor through the homography.

        Args:
            boxes, box_format, threads: As for `contains`.

        Returns:
            N × 2 points in the polygon's units. A point beyond the horizon is NaN.

        Example:
            >>> Region([[0, 0], [9, 0], [0, 9]]).project([[1, 1, 3, 5]]).tolist()
            [[2.0, 5.0]]
        """
        return _core.analysis.project(self._anchors(boxes, box_format, threads))

    def _homographies(self, sequences: list[Any]) -> Floats:
        """The matrix of each of these sequences."""
        if not isinstance(self.homography, dict):
            shared = np.eye(3) if self.homography is None else self.homography
            return np.tile(shared, (len(sequences), 1, 1))
        # JSON keys are strings, even if the sequence ids are numbers.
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
