"""Draws docs/images/overview.png from the example clips."""

from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import boxeval
from boxeval import viz

CLIP = Path(__file__).parent / "clip"
TARGET = Path(__file__).parents[1] / "docs" / "images" / "overview.png"

if __name__ == "__main__":
    court = boxeval.Region.load(CLIP / "court.json")
    result = boxeval.evaluate(boxeval.read(CLIP / "gt"), boxeval.read(CLIP / "pred"), region=court)
    worst = next(row for row in boxeval.worst_frames(result, 50).rows if row["fp"] and row["fn"])

    figure = Figure((10.4, 4.3), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[1.25, 1])
    viz.overlay(result, worst["frame"], sequence=worst["sequence"], ax=left.add_subplot())
    viz.plot_confidence(result, ax=right.add_subplot())
    TARGET.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(TARGET, dpi=120, bbox_inches="tight")
    Image.open(TARGET).quantize(128, Image.Quantize.FASTOCTREE).save(TARGET, optimize=True)
