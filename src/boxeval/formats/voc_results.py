"""The result files of VOC's devkit: one file per class, with rows of image, score and corners."""

from __future__ import annotations

import re
from collections.abc import Iterator

from boxeval.data.boxes import Boxes
from boxeval.data.file_ids import image_ids, image_stem
from boxeval.data.id_columns import from_arrow
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata
from boxeval.errors import locating
from boxeval.formats._io.label_files import read_lines
from boxeval.formats._io.source import CERTAIN, NO, Format, Source

# As in comp4_det_test_car. Some tools put an id of the run after comp4.
_PREFIX = re.compile(r"^(comp\d(_[\w-]+?)?_)?det_[a-zA-Z\d]+_(?=.)")


def detect(source: Source) -> int:
    stems = source.stems()[:100]
    is_named = stems and all(_PREFIX.match(stem) and not stem[-1].isdigit() for stem in stems)
    return CERTAIN if is_named or (stems[:1] and stems[0].startswith("comp4_det_")) else NO


def read(source: Source) -> Iterator[Boxes]:
    rows = read_lines(source, named=True).as_table(
        range(5, 6), "an image, a score and four corners"
    )
    classes = Ids.of([_PREFIX.sub("", stem) for stem in source.stems()])
    images = from_arrow("frame", rows.names)
    names = list(images.categories or ())
    frames = image_ids(source.path, images.codes, names, list(map(image_stem, names)))
    with locating(rows.locate):
        label = classes.take(rows.lines[0])
        yield source.boxes(rows.numbers[:, 1:], frame=frames, label=label, score=rows.numbers[:, 0])


FORMAT = Format(
    read,
    detect,
    options=("box_format", "decimal", "encoding"),
    box_format="xyxy",
    facts=Metadata(normalized=False, ids_from_text=True),
)
