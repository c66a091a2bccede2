"""Finds and reads the picture of a frame."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image, ImageOps

from boxeval.data.arrays import to_numpy
from boxeval.data.ids import Id
from boxeval.data.metadata import Metadata
from boxeval.errors import InputError
from boxeval.formats._io.images import Images, find_image, image_files

_VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".wmv"}
# Codecs store a frame at most this many positions away from where it is shown.
_REORDERING = 64


def read_image(image: Any) -> Image.Image:
    """Reads a file, a Pillow image, or a height × width (× RGB) array of bytes or of 0 to 1."""
    if isinstance(image, str | PathLike):
        try:
            with Image.open(Path(image)) as opened:
                return read_image(ImageOps.exif_transpose(opened))
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"{image}: cannot be read as an image: {error}") from None
    if isinstance(image, Image.Image) and not image.mode.startswith(("I", "F")):
        return image.convert("RGB")
    pixels = to_numpy("image", image)
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))
    if not shaped or not pixels.size or pixels.dtype.kind not in "fiu":
        raise InputError(
            f"image: got {pixels.dtype} {pixels.shape}, expected height × width × 3 numbers"
        )
    if pixels.dtype != np.uint8:
        brightest = float(pixels.max())
        white = 1 if brightest <= 1 else max(brightest, 255)
        pixels = (pixels * (255 / white)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels).convert("RGB")


def read_video_frame(path: str | PathLike[str], index: int) -> Image.Image:
    """Reads the frame at `index` in display order. It counts frames, since the rate may vary."""

    def opened() -> Any:
        # A playlist that is named like a video must not reach the network.
        return av.open(str(Path(path).resolve()), container_options={"protocol_whitelist": "file"})

    try:
        with opened() as video:
            if not video.streams.video:
                raise InputError(f"{path}: holds no video")
            stream = video.streams.video[0]
            packets = (p for p in video.demux(stream) if p.size and not p.is_discard)
            times = [packet.pts for packet in islice(packets, max(index, 0) + _REORDERING)]
            if not 0 <= index < len(times):
                extent = f"has {len(times):,} frames" if index >= 0 else "starts later"
                raise InputError(f"{path}: {extent}, so none is at index {index}; see first_frame")
            frame = None
            if None not in times and video.format.name != "avi":  # AVI stores no display times.
                time = sorted(times)[index]
                video.seek(time, stream=stream)
                later = (f for f in video.decode(stream) if f.pts is None or f.pts >= time)
                frame = next(later, None)
                frame = frame if frame is not None and frame.pts == time else None
        if frame is None:
            with opened() as video:
                frame = next(islice(video.decode(video=0), index, None), None)
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot be read as a video: {error.strerror}") from None
    if frame is None:
        raise InputError(f"{path}: the frame at index {index} cannot be decoded")
    picture: Image.Image = frame.to_image().rotate(frame.rotation, expand=True)
    return picture


def images_beside(annotations: Metadata, names: list[str]) -> dict[str, Image.Image]:
    """Those of the named images that lie where data sets keep them. Any may be lacking."""
    found: dict[str, Image.Image] = {}
    for images in _usual_places(annotations):
        with suppress(OSError, InputError):
            files = images.files()
            for name in names:
                if name not in found and (file := find_image(files, name)):
                    found[name] = read_image(images.folder / file)
        if found:
            break
    return found


def _usual_places(annotations: Metadata) -> Iterator[Images]:
    if annotations.images is not None:
        yield annotations.images
    elif annotations.path is not None:
        path = Path(annotations.path).absolute()
        # COCO's annotations/instances_val2017.json is for the folder val2017.
        home, split = path if path.is_dir() else path.parent, path.stem.rpartition("_")[2]
        inner = ["."] if path.is_dir() else [split, f"images/{split}", "."]
        for folder in (home, home.parent):
            for name in (*inner, "JPEGImages", "images"):
                if folder is home or name != ".":
                    yield Images(folder / name, nested=False)


def find_source(
    media: Path, sequence: Id | None, frame: Id | None, name: str | None, *, several: bool = False
) -> Any:
    """Finds a frame in a video or a folder, and returns it as `overlay`'s `image` or `video`.

    Names come from users' files, so they are only compared with the folder's contents, and never
    made into paths. Unless there are `several` sequences, `media` may be the sequence itself.
    """
    if not media.is_dir():
        if media.suffix.lower() not in _VIDEO_SUFFIXES:
            return {"image": media}
        if several:
            raise InputError(f"{media}: is one video, expected a folder with one for each sequence")
        return {"video": media}
    if sequence is not None:
        for entry in sorted(media.iterdir()):
            if entry.is_dir() and entry.name == str(sequence):
                inner = entry / "img1"  # As MOTChallenge lays it out.
                return find_source(inner if inner.is_dir() else entry, None, frame, name)
            is_video = entry.suffix.lower() in _VIDEO_SUFFIXES
            if is_video and str(sequence) in (entry.stem, entry.name):
                return {"video": entry}
        if several or not image_files(media):
            raise InputError(f"{media}: holds no video or folder named {str(sequence)!r}")

    files = image_files(media)
    wanted = Path(str(frame if name is None else name).replace("\\", "/"))
    for key in (wanted.name, wanted.stem):
        if key in files:
            return {"image": media / files[key]}
    if name is None and isinstance(frame, int):
        for stem, file in files.items():
            if stem.isdecimal() and int(stem) == frame:
                return {"image": media / file}
    raise InputError(f"{media}: holds no image for frame {name or frame!r}")
