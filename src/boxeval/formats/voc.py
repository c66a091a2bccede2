"""Pascal VOC XML: one file per image."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from lxml import etree

from boxeval.data.arrays import group_of
from boxeval.data.arrow import view
from boxeval.data.boxes import Boxes
from boxeval.data.file_ids import image_ids
from boxeval.data.metadata import Metadata
from boxeval.data.tables import parsing
from boxeval.errors import InputError, locating
from boxeval.formats._io import xml
from boxeval.formats._io.small_files import LARGEST_LABEL_FILE
from boxeval.formats._io.source import CERTAIN, POSSIBLE, Format, Source

_CORNERS = ("<xmin>", "<ymin>", "<xmax>", "<ymax>")
_FIELDS = {
    field[1:-1]: field for field in (*_CORNERS, "<name>", "<difficult>", "<score>", "<confidence>")
}


def read(source: Source) -> Iterator[Boxes]:
    images, objects, counts = xml.Records("width", "height"), xml.Records(*_FIELDS.values()), []
    parser = etree.XMLParser(remove_comments=True, remove_blank_text=True, **xml.SAFE)
    for done, file in enumerate(source.paths()):
        with xml.opened(file, LARGEST_LABEL_FILE) as stream:
            root = etree.fromstring(stream.read(), parser)
        xml.require_root(file, root, "annotation")
        images.add({side.tag: side.text for size in root.iterchildren("size") for side in size})
        number = 0
        for number, element in enumerate(root.iterchildren("object"), 1):
            record: dict[str, str | None] = {}
            for child in chain(element, *element.iterchildren("bndbox")):
                if field := _FIELDS.get(child.tag):
                    if field in record:
                        raise InputError(f"{file}, object {number}: has more than one {field}")
                    record[field] = child.text
            objects.add(record)
        counts.append(number)
        source.report(done / len(source.files))

    file_of, stems = group_of(np.array(counts)), source.stems()

    def locate(row: int) -> str:
        return f"{source.file(file_of[row])}, object {row - file_of.searchsorted(file_of[row]) + 1}"

    # The file's own name identifies the image, as in the devkit: <filename> is often out of date.
    with locating(lambda row: str(source.file(row))):
        frames = image_ids(source.folder, file_of, stems, stems, images.sizes())
    is_complete = source.is_folder and source.options.role != "predictions"
    frames = replace(frames.with_details(splits=source.splits), complete=is_complete)
    with locating(locate):
        scores = [
            f for f in ("<score>", "<confidence>") if objects.text(f).null_count < objects.count
        ]
        yield source.boxes(
            objects.numbers(_CORNERS),
            frame=frames,
            label=objects.text("<name>", required=True),
            score=objects.numbers(scores[:1])[:, 0] if scores else None,
            ignore=view(parsing.to_flags("<difficult>", objects.text("<difficult>"))),
        )


def detect(source: Source) -> int:
    return CERTAIN if xml.root_tag(source.file(0)) == "annotation" else POSSIBLE


FORMAT = Format(read, detect, facts=Metadata(normalized=False, ids_from_text=True), nests=True)
