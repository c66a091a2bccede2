"""CVAT XML 1.1, for images and for video tracks."""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow.compute as pc

from boxeval.data.arrays import Flags, Integers
from boxeval.data.boxes import Boxes
from boxeval.data.ids import Ids
from boxeval.data.tables import parsing
from boxeval.data.tables.arrow import ids_of, view
from boxeval.errors import InputError, RowError
from boxeval.formats._io.chunks import placing
from boxeval.formats._io.file_ids import image_ids, named_by_file, with_known
from boxeval.formats._io.small_files import file_of
from boxeval.formats._io.source import Source
from boxeval.formats._io.xml import Documents, parents_of

LARGEST_FILE = 1 << 31

_CORNERS = ("xtl", "ytl", "xbr", "ybr")
# Objects with an extent. Passing over them would turn their predictions into false positives.
_OTHER_SHAPES = ("polygon", "mask", "ellipse", "cuboid")
_ATTRIBUTES = {
    "score": "score|confidence|conf",
    "ignore": "difficult|ignored?",
    "crowd": "(is_?)?crowd",
}
_BOX = ["@", *(f"@{name}" for name in (*_CORNERS, "rotation")), "/attribute", "/attribute@name"]
_LABELS = [f"meta/{scope}/labels/label/name" for scope in ("task", "job", "project")]
_VIDEO_SIZES = [f"meta/{scope}original_size/" for scope in ("", "task/")]
_PATHS = [
    *(f"{parent}/box{part}" for parent in ("image", "track") for part in _BOX),
    *(f"{parent}/{shape}@" for parent in ("image", "track") for shape in _OTHER_SHAPES),
    *("image@name", "image@id", "image@width", "image@height", "image/box@label"),
    *("track@id", "track@label", "track@task_id", "track/box@frame", "track/box@outside"),
    *(f"{size}{side}" for size in _VIDEO_SIZES for side in ("width", "height")),
    *("meta/task/mode", "meta/job/mode", *_LABELS),
]


def read(source: Source) -> Boxes:
    documents = Documents(source, "annotations", _PATHS, LARGEST_FILE)
    has_tracks = len(documents.places("track@id")) > 0
    if has_tracks and len(documents.places("image/box@")):
        raise InputError(f"{source.path}: has boxes both in images and in tracks; export one kind")
    parent, key = ("track", "track@id") if has_tracks else ("image", "image@name")
    parents, boxes = documents.places(key), documents.places(f"{parent}/box@")
    owners = parents_of(boxes, parents)

    def parent_place(row: int) -> str:
        return f"{documents.file(parents[row])}, {parent} {documents.text(key)[row].as_py()!r}"

    def place(row: int) -> str:
        number = row - int(np.searchsorted(owners, owners[row])) + 1
        return f"{parent_place(owners[row])}, box {number}"

    with placing(parent_place):
        _require_only_boxes(documents, parent, parents)
        columns = _of_tracks(documents, owners) if has_tracks else _of_images(documents, owners)
    with placing(place):
        keep = _upright(documents, parent)
        if has_tracks:
            keep &= ~view(parsing.to_flags("outside", documents.text("track/box@outside")))
            frames = parsing.to_integers("frame", documents.required(boxes, "track/box@frame"))
            columns["frame"] = Ids(view(frames))
        else:
            columns["label"] = ids_of("label", documents.required(boxes, "image/box@label"))
        corners = [documents.numbers(boxes, f"{parent}/box@{side}") for side in _CORNERS]
        columns |= _attributes(documents, parent, boxes)

    sizes, is_video = columns.pop("sizes", None), columns.pop("is_video")
    if has_tracks:
        sizes = _video_sizes(documents, columns)
    listed = [name for path in _LABELS for name in documents.text(path).to_pylist()]
    if listed:
        names = list(dict.fromkeys([*listed, *(columns["label"].texts or ())]))
        columns["label"] = with_known(columns["label"], names, complete=True)
    if is_video and source.is_folder:
        columns["sequence"] = named_by_file(source.folder, file_of(boxes), source.stems())
    kept = np.flatnonzero(keep)
    with placing(lambda row: place(kept[row])):
        return Boxes(
            np.column_stack(corners)[kept],
            **{name: column.take(kept) for name, column in columns.items()},
            drop_invalid=source.options.drop_invalid,
            origin=source.origin(normalized=False, image_sizes=sizes, base_is_open=is_video),
        )


def _of_images(documents: Documents, owners: Integers) -> dict[str, Any]:
    images = documents.places("image@name")
    modes = [mode for s in ("task", "job") for mode in documents.text(f"meta/{s}/mode").to_pylist()]
    if "interpolation" in modes:  # A video's frames have numbers, and only made-up names.
        numbers = view(parsing.to_integers("id", documents.required(images, "image@id")))
        return {"frame": Ids(numbers[owners], known=np.unique(numbers)), "is_video": True}
    names = documents.required(images, "image@name").to_pylist()
    stems = [PurePosixPath(name).stem for name in names]
    return {
        "frame": image_ids(documents.source.path, owners, names, stems, complete=True),
        "sizes": documents.sizes(images, "image@width", "image@height"),
        "is_video": False,
    }


def _of_tracks(documents: Documents, owners: Integers) -> dict[str, Any]:
    tracks = documents.places("track@id")
    if len(documents.text("track@task_id").unique()) > len(documents.roots):
        raise InputError(
            f"{documents.source.path}: has the tracks of several tasks; export each task to a file "
            "of its own, and give their folder"
        )
    return {
        "label": ids_of("label", documents.required(tracks, "track@label")).take(owners),
        "track": Ids(
            view(parsing.to_integers("id", documents.required(tracks, "track@id")))[owners]
        ),
        "is_video": True,
    }


def _video_sizes(documents: Documents, columns: dict[str, Any]) -> Any:
    """The size of every frame, if all the videos have one size."""
    for path in _VIDEO_SIZES:
        with placing(lambda row: documents.file(documents.roots[row])):
            sizes = documents.sizes(documents.roots, f"{path}width", f"{path}height")
        if (sizes == sizes[0]).all():
            known = columns["frame"].unique()
            columns["frame"] = Ids(columns["frame"].values, known=known)
            return np.tile(sizes[0], (len(known), 1))
    return None


def _require_only_boxes(documents: Documents, parent: str, parents: Integers) -> None:
    for shape in () if documents.source.options.drop_invalid else _OTHER_SHAPES:
        if len(places := documents.places(f"{parent}/{shape}@")):
            problem = f"got a <{shape}>, expected boxes; drop_invalid leaves other shapes out"
            raise RowError(shape, int(parents_of(places[:1], parents)[0]), problem)


def _upright(documents: Documents, parent: str) -> Flags:
    text = parsing.without_empty(documents.text(f"{parent}/box@rotation"))
    rotated: Flags = view(parsing.to_reals("rotation", text)) % 180 > 0
    if rotated.any() and not documents.source.options.drop_invalid:
        problem = "is rotated, expected an upright box; drop_invalid leaves such boxes out"
        raise RowError("rotation", int(rotated.argmax()), problem)
    return ~rotated


def _attributes(documents: Documents, parent: str, boxes: Integers) -> dict[str, Any]:
    path = f"{parent}/box/attribute"
    columns = {}
    for field, pattern in _ATTRIBUTES.items():
        among = view(pc.match_substring_regex(documents.text(f"{path}@name"), f"(?i)^({pattern})$"))
        if among.any():
            text = documents.within(boxes, path, among)
            convert = parsing.to_reals if field == "score" else parsing.to_flags
            columns[field] = view(convert(field, text))
    return columns
