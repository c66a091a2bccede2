"""Reads annotations and predictions from files."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from boxeval.boxes import Boxes
from boxeval.errors import InputError
from boxeval.formats.options import ReadOptions

__all__ = ["ReadOptions", "read", "read_pair"]

_DEFAULTS = ReadOptions()


def read(path: str | PathLike[str], **options: Any) -> Boxes:
    """Reads a file or folder of boxes."""
    return _read(Path(path), ReadOptions(**options))


def read_pair(
    annotation_path: str | PathLike[str],
    prediction_path: str | PathLike[str],
    annotation_options: ReadOptions = _DEFAULTS,
    prediction_options: ReadOptions = _DEFAULTS,
    **options: Any,
) -> tuple[Boxes, Boxes]:
    """Reads both sides. Keywords apply to both, except that `frame_offset` moves predictions."""
    shared = {name: value for name, value in options.items() if name != "frame_offset"}
    return (
        _read(Path(annotation_path), replace(annotation_options, role="annotations", **shared)),
        _read(Path(prediction_path), replace(prediction_options, role="predictions", **options)),
    )


def _read(path: Path, options: ReadOptions) -> Boxes:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.suffix.lower() == ".json":
        from boxeval.formats.coco import read_coco

        return read_coco(path, drop_invalid=options.drop_invalid, threads=options.threads or 0)
    from boxeval.formats import mot

    return mot.read(path, options)
