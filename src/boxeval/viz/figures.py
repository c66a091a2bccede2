"""Turns plots into pictures that a page can hold."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

# The browser draws the text, as it has fonts for every language. The salt makes pages repeatable.
_SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "boxeval"}
# The limit per picture. It keeps a page under 5 MB, even with every possible picture.
_MOST_BYTES = 130_000


class Picture(NamedTuple):
    title: str
    source: str


def render(plot: Callable[..., Axes], size: tuple[float, float] = (5.8, 4.8)) -> Picture:
    """Renders as SVG, or as JPEG for a photograph or very many marks. It does not use pyplot."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure, content = Figure(size, layout="constrained"), io.BytesIO()
        ax = plot(ax=figure.add_subplot())
        # Axes of a fixed shape leave part of the figure empty, or push their title out of it.
        cropped: dict[str, Any] = {} if ax.get_aspect() == "auto" else {"bbox_inches": "tight"}
        if not ax.images:
            undated = {"Date": None, "Creator": None}
            figure.savefig(content, format="svg", dpi=150, metadata=undated, **cropped)
        kind, data = "svg+xml", content.getvalue()
        if not 0 < len(data) <= _MOST_BYTES:
            figure.savefig(pixels := io.BytesIO(), format="tiff", dpi=170, **cropped)
            kind, data = "jpeg", _small_jpeg(Image.open(pixels).convert("RGB"))
    encoded = base64.b64encode(data).decode()
    return Picture(ax.get_title("left").replace(r"\$", "$"), f"data:image/{kind};base64,{encoded}")


def _small_jpeg(picture: Image.Image) -> bytes:
    for quality in (85, 65, 45, 25, 10):
        content = io.BytesIO()
        picture.save(content, "jpeg", quality=quality)
        if content.tell() <= _MOST_BYTES:
            break
    return content.getvalue()
