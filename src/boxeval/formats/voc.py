"""Pascal VOC XML: a file an image."""

from __future__ import annotations

import numpy as np

from boxeval.data.boxes import Boxes
from boxeval.data.tables import parsing
from boxeval.data.tables.arrow import ids_of, view
from boxeval.formats._io.chunks import placing
from boxeval.formats._io.file_ids import image_ids
from boxeval.formats._io.small_files import LARGEST_LABEL_FILE, file_of
from boxeval.formats._io.source import Source
from boxeval.formats._io.xml import Documents

_CORNERS = [f"object/bndbox/{side}" for side in ("xmin", "ymin", "xmax", "ymax")]
_SCORES = ["object/score", "object/confidence"]
_SIZE = ["size/width", "size/height"]
_PATHS = ["object@", "object/name", "object/difficult", *_CORNERS, *_SCORES, *_SIZE]


def read(source: Source) -> Boxes:
    documents = Documents(source, "annotation", _PATHS, LARGEST_LABEL_FILE)
    objects = documents.places("object@")
    files = file_of(objects)

    def place(row: int) -> str:
        number = row - int(np.searchsorted(files, files[row])) + 1
        return f"{documents.file(objects[row])}, object {number}"

    # The file's own name identifies the image, as in the devkit: <filename> is often out of date.
    stems = source.stems()
    with placing(lambda row: documents.file(documents.roots[row])):
        sizes = documents.sizes(documents.roots, *_SIZE)
    scores = [path for path in _SCORES if len(documents.places(path))]
    with placing(place):
        difficult = documents.within(objects, "object/difficult")
        return Boxes(
            np.column_stack([documents.numbers(objects, path) for path in _CORNERS]),
            frame=image_ids(source.folder, files, stems, stems),
            label=ids_of("label", documents.required(objects, "object/name")),
            score=documents.numbers(objects, scores[0]) if scores else None,
            ignore=view(parsing.to_flags("<difficult>", difficult)),
            drop_invalid=source.options.drop_invalid,
            origin=source.origin(normalized=False, image_sizes=sizes),
        )
