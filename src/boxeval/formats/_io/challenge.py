"""What MOTChallenge and CVAT keep beside a MOT file: its seqinfo.ini and its labels.txt."""

from __future__ import annotations

import configparser
import re
from pathlib import Path

from boxeval.data.metadata import Video
from boxeval.errors import InputError
from boxeval.formats._io.names import read_names, read_text
from boxeval.formats._io.source import Source


def sequence_folder(file: Path) -> Path | None:
    """SEQ, for SEQ/gt/gt.txt and SEQ/gt.txt, and likewise for det."""
    folder = file.absolute().parent
    if not re.match(r"(gt|det)[._]", file.name):
        return None
    return folder.parent if folder.name in ("gt", "det") else folder


def videos_of(source: Source) -> dict[str | None, Video]:
    """A file such as gt_val_half.txt holds only a part of the video, so it gets none."""
    found: dict[str | None, Video] = {}
    for stem, file in zip(source.stems(), source.paths(), strict=True):
        folder = sequence_folder(file) if file.name.startswith(("gt.", "det.")) else None
        if folder and (info := folder / "seqinfo.ini").is_file() and (video := _video(info)):
            found[stem if source.is_folder else None] = video
    return found


def _video(file: Path) -> Video | None:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(read_text(file, None), str(file))
        values = {key: value for name in parser.sections() for key, value in parser.items(name)}
        length, *others = (
            float(values.get(key) or 0) for key in ("seqlength", "framerate", "imwidth", "imheight")
        )
        stated = (value if 0 < value < 1e9 else None for value in others)
        return Video(1, int(length), None, *stated) if 1 <= length < 2**53 else None
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{file}: cannot be read: {' '.join(str(error).split())}") from None


def class_names(file: Path) -> list[str] | None:
    """The names of classes 1, 2 and so on."""
    names = file.with_name("labels.txt")
    return list(read_names(names, None)) if names != file and names.is_file() else None
