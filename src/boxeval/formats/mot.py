"""MOTChallenge text: frame, track, left, top, width, height, and a score or flag."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from boxeval.boxes import Boxes
from boxeval.errors import InputError
from boxeval.formats.options import ReadOptions
from boxeval.ids import Ids
from boxeval.origin import Origin


def sequences(folder: Path, options: ReadOptions) -> dict[str, Path]:
    kind = "det" if options.role == "predictions" else "gt"
    found = {file.stem: file for file in sorted(folder.glob("*.txt"))}
    return found or {f.parts[-3]: f for f in sorted(folder.glob(f"*/{kind}/{kind}.txt"))}


def read(path: Path, options: ReadOptions) -> Boxes:
    files = sequences(path, options) if path.is_dir() else {path.stem: path}
    if not files:
        raise InputError(f"{path}: holds no MOT text files")
    parts = [_numbers(file) for file in files.values()]
    rows = np.concatenate(parts)
    codes = np.arange(len(parts))
    sequence = Ids(np.repeat(codes, [len(part) for part in parts]), list(files), codes)
    return Boxes(
        rows[:, 2:6],
        box_format="xywh",
        frame=rows[:, 0] + (options.frame_offset or 0),
        track=rows[:, 1],
        sequence=sequence if path.is_dir() else None,
        score=None if (rows[:, 6] == -1).all() else rows[:, 6],
        drop_invalid=options.drop_invalid,
        origin=Origin(
            str(path), "mot", score_is_flag=True, base_is_open=options.frame_offset is None
        ),
    )


def _numbers(file: Path) -> np.ndarray:
    if not file.stat().st_size:
        return np.empty((0, 7))
    try:
        table = csv.read_csv(file, csv.ReadOptions(autogenerate_column_names=True))
    except pa.ArrowInvalid as error:
        raise InputError(f"{file}: {error}") from None
    rows = np.full((len(table), 7), -1.0)
    for index, column in enumerate(table.columns[:7]):
        rows[:, index] = column.to_numpy()
    return rows
