"""CVAT XML 1.1, for images and for video tracks."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from lxml import etree

from boxeval.data.arrays import group_of
from boxeval.data.arrow import view
from boxeval.data.boxes import Boxes
from boxeval.data.file_ids import image_ids
from boxeval.data.id_columns import from_arrow
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata, Video
from boxeval.data.tables import parsing
from boxeval.errors import InputError, RowError, locating
from boxeval.formats._io import xml
from boxeval.formats._io.source import CERTAIN, NO, Format, Source

LARGEST_FILE = 1 << 31

_CORNERS = ("xtl", "ytl", "xbr", "ybr")
# Objects with an extent. Passing over them would turn their predictions into false positives.
_OTHER_SHAPES = ("polygon", "mask", "ellipse", "cuboid")
_ATTRIBUTES = re.compile(
    r"(?i)(?P<score>score|confidence|conf)|(?P<ignore>difficult|ignored?)|(?P<crowd>(?:is_?)?crowd)"
)


class _Export:
    """What the files hold. A parent is an image or a track, and has boxes."""

    def __init__(self, source: Source) -> None:
        self.boxes = xml.Records(
            *_CORNERS, *_ATTRIBUTES.groupindex, "label", "frame", "outside", "rotation"
        )
        self.parents = xml.Records("tag", "name", "id", "label", "task_id", "width", "height")
        self.videos = xml.Records("width", "height")
        self.counts: list[int] = []
        self.files: list[int] = []
        self.labels: list[str] = []
        self.ranges: dict[int, tuple[int, int, int]] = {}
        self.is_video = False
        for number, file in enumerate(source.paths()):
            with xml.opened(file, LARGEST_FILE) as stream:
                elements = etree.iterparse(stream, tag=("meta", "image", "track"), **xml.SAFE)
                for _, element in elements:
                    xml.require_root(file, element, "annotations")
                    if element.tag == "meta":
                        self._add_meta(element, number)
                    else:
                        self._add_parent(file, element, source.options.drop_invalid)
                        self.files.append(number)
                    element.clear()  # One file can be far larger than its boxes.
                xml.require_root(file, elements.root, "annotations")

    def _add_meta(self, meta: Any, file: int) -> None:
        first, last, size, step = (
            int(found[0])
            if (found := re.findall(r"\d{1,15}", meta.xpath(f"string(*/{tag})")))
            else None
            for tag in ("start_frame", "stop_frame", "size", "frame_filter")
        )
        first, step = first or 0, step or 1
        if last is not None or size:
            self.ranges[file] = (
                first,
                first + ((size or 1) - 1) * step if last is None else last,
                step,
            )
        elif step > 1:
            self.ranges[file] = first, first - 1, step
        self.labels += [name.strip() for name in meta.xpath("*/labels/label/name/text()")]
        self.is_video |= "interpolation" in meta.xpath("task/mode/text() | job/mode/text()")
        self.videos.add(
            {side.tag: side.text for side in meta.xpath("original_size/* | task/original_size/*")}
        )

    def _add_parent(self, file: Path, parent: Any, drop_invalid: bool) -> None:
        location = f"{file}, {parent.tag} {parent.get('name', parent.get('id'))!r}"
        for shape in () if drop_invalid else parent.iterchildren(*_OTHER_SHAPES):
            problem = (
                f"got a <{shape.tag}>, expected boxes; drop_invalid=True leaves other shapes out"
            )
            raise InputError(f"{location}: {problem}")
        before = self.boxes.count
        for box in parent.iterchildren("box"):
            record = {"label": parent.get("label"), **box.attrib}
            for attribute in box.iterchildren("attribute"):
                if field := _ATTRIBUTES.fullmatch(attribute.get("name", "")):
                    if field.lastgroup in record:
                        raise InputError(f"{location}: a box has more than one {field.lastgroup}")
                    record[str(field.lastgroup)] = attribute.text
            self.boxes.add(record)
        self.parents.add({**parent.attrib, "tag": parent.tag})
        self.counts.append(self.boxes.count - before)


def read(source: Source) -> Iterator[Boxes]:
    export = _Export(source)
    boxes, parents, parent_of = export.boxes, export.parents, group_of(np.array(export.counts, int))
    tags = parents.text("tag").to_pylist()
    has_tracks = "track" in tags
    if has_tracks and any(
        count for tag, count in zip(tags, export.counts, strict=True) if tag == "image"
    ):
        raise InputError(f"{source.path}: has boxes both in images and in tracks; export one kind")
    if len(parents.text("task_id").drop_null().unique()) > len(source.files) and has_tracks:
        raise InputError(
            f"{source.path}: has the tracks of several tasks; export each task to a file of its "
            "own, and give their folder"
        )

    def locate_parent(row: int) -> str:
        key = parents.text("id" if tags[row] == "track" else "name")[row].as_py()
        return f"{source.file(export.files[row])}, {tags[row]} {key!r}"

    def locate(row: int) -> str:
        parent = parent_of[row]
        return f"{locate_parent(parent)}, box {row - parent_of.searchsorted(parent) + 1}"

    columns: dict[str, Any] = {}
    with locating(locate_parent):
        if has_tracks:
            columns["track"] = Ids(_integers(parents, "id")[parent_of])
        elif export.is_video:  # A video's frames have numbers, and only made-up names.
            columns["frame"] = Ids(_integers(parents, "id")).with_details().take(parent_of)
        else:
            names = parents.text("name", required=True).to_pylist()
            stems = [PurePosixPath(name).stem for name in names]
            columns["frame"] = replace(
                image_ids(source.path, parent_of, names, stems, parents.sizes()), complete=True
            )
    is_video = has_tracks or export.is_video
    if is_video and source.is_folder:
        columns["sequence"] = source.sequences(np.array(export.files, int)[parent_of])

    with locating(locate):
        rotated = boxes.numbers(["rotation"], required=False)[:, 0] % 180 > 0
        if rotated.any() and not source.options.drop_invalid:
            problem = "is rotated, expected an upright box; drop_invalid=True leaves such boxes out"
            raise RowError("rotation", int(rotated.argmax()), problem)
        kept = np.flatnonzero(~(rotated | view(parsing.to_flags("outside", boxes.text("outside")))))
        if has_tracks:
            columns["frame"] = _with_video_size(Ids(_integers(boxes, "frame")), export, source)
        columns["label"] = labels = from_arrow("label", boxes.text("label", required=True))
        if export.labels:
            listed = list(dict.fromkeys([*export.labels, *(labels.categories or ())]))
            columns["label"] = labels.listing(listed, complete=True)
        for field in _ATTRIBUTES.groupindex:
            if (text := boxes.text(field)).null_count < len(text):
                columns[field] = view(
                    (parsing.to_reals if field == "score" else parsing.to_flags)(field, text)
                )
        corners = boxes.numbers(_CORNERS)
    with locating(lambda row: locate(kept[row])):
        found = source.boxes(
            corners[kept], **{name: each.take(kept) for name, each in columns.items()}
        )
    videos = dict(_videos(export, source, found)) if is_video else {}
    yield found._with_facts(base_is_open=is_video, frames_count_from_zero=is_video, videos=videos)


def _videos(export: _Export, source: Source, boxes: Boxes) -> Iterator[tuple[str | None, Video]]:
    """The frames that each file says it covers, unless its boxes are numbered in another way."""
    sizes, stems = export.videos.sizes().tolist(), source.stems()
    frames, sequences = boxes._columns["frame"].codes, boxes._ids("sequence")
    for file, (first, last, step) in export.ranges.items():
        own = frames[sequences.codes == file] if sequences else frames
        last = max(last, int(own.max(initial=first))) if last < first else last
        if ((own >= first) & (own <= last) & ((own - first) % step == 0)).all():
            size = sizes[file] if len(sizes) == len(stems) and sizes[file][0] > 0 else ()
            yield stems[file] if sequences else None, Video(first, last, step, None, *size)


def _integers(records: xml.Records, field: str) -> Any:
    return view(parsing.to_integers(field, records.text(field, required=True)))


def _with_video_size(frames: Ids, export: _Export, source: Source) -> Ids:
    """Gives every frame the videos' size, if they all have the same."""
    with locating(lambda _: str(source.path)):
        sizes = export.videos.sizes()
    if len(sizes) < len(source.files) or (sizes != sizes[0]).any():
        return frames
    return frames.with_details(sizes=np.tile(sizes[0], (len(frames.unique()), 1)))


def detect(source: Source) -> int:
    return CERTAIN if xml.root_tag(source.file(0)) == "annotations" else NO


FORMAT = Format(read, detect, facts=Metadata(normalized=False))
