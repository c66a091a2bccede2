"""The region filter, the analyses and the report. They have no peers."""

import numpy as np
import pytest

import boxeval
from boxeval import viz

CORNERS = [[0, 0], [28, 0], [28, 15], [0, 15]]
IN_IMAGE = [[250, 220], [1030, 220], [1240, 690], [40, 690]]
TURN = np.linspace(0, 2 * np.pi, 200, endpoint=False)
POLYGONS = {"4": CORNERS, "200": np.c_[14 + 14 * np.cos(TURN), 7.5 + 7.5 * np.sin(TURN)]}


def court(vertices="4"):
    return boxeval.Region.from_points(IN_IMAGE, CORNERS, POLYGONS[vertices], margin=0.5)


def evaluate(sides, **settings):
    return boxeval.evaluate(*(boxeval.Boxes(**columns) for columns in sides), **settings)


@pytest.mark.parametrize("vertices", [None, *POLYGONS])
def test_region_filter(race, workload, vertices):
    sides, region = workload("court"), vertices and court(vertices)
    row = f"evaluate, court, {f'region of {vertices} vertices' if region else 'no region'}"
    result = race(row, "boxeval", lambda: evaluate(sides, region=region), rounds=11)
    assert (result.tp + result.fp < len(sides[1]["boxes"])) == bool(region)


@pytest.mark.parametrize("name", ["court", "crowd", "coco"])
@pytest.mark.parametrize("analysis", ["error_causes", "intervals"])
def test_analysis(race, workload, name, analysis):
    sides, function = workload(name), getattr(boxeval, analysis)
    row = f"evaluate and {analysis}, {name}"
    assert race(row, "boxeval", lambda: function(evaluate(sides)), rounds=3).to_dict()


@pytest.mark.parametrize(("name", "filtered"), [("court", True), ("court", False), ("coco", False)])
def test_report(race, note, workload, tmp_path, name, filtered):
    sides, page, region = workload(name), tmp_path / "report.html", court() if filtered else None
    row = f"evaluate and report, {name}{', with a region' * filtered}"
    race(row, "boxeval", lambda: viz.write_report(evaluate(sides, region=region), page), rounds=1)
    note(f"{row}: {page.stat().st_size / 1e6:.2f} MB")
    assert page.stat().st_size < 5e6
