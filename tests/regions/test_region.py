import json
import pickle

import numpy as np
import pytest
from matplotlib.path import Path as Outline

from boxeval import Boxes, InputError, Region, evaluate, read

SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10]]
# The square as a camera sees it. The horizon is at y = 50.
SEEN = [[150, 100], [250, 100], [350, 200], [50, 200]]


def at(points):
    return np.tile(np.asarray(points, float), 2)


def star(rng, vertices):
    angle = (np.arange(vertices) + rng.uniform(0, 0.9, vertices)) * 2 * np.pi / vertices
    return rng.uniform(1, 10, (vertices, 1)) * np.c_[np.cos(angle), np.sin(angle)]


def distance_to_outline(points, polygon):
    nearest = np.full(len(points), np.inf)
    for a, b in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
        along = ((points - a) @ (b - a) / ((b - a) @ (b - a))).clip(0, 1)
        nearest = np.minimum(nearest, np.linalg.norm(points - a - np.outer(along, b - a), axis=1))
    return nearest


@pytest.mark.parametrize(
    ("margin", "counts"),
    [(0, (42639, 1926, 2565)), (0.5, (43951, 2477, 1253)), (1, (44056, 7588, 1148))],
)
def test_basketball_court(data, margin, counts):
    folder = data / "basketball"
    region = Region.load(folder / "court.json").with_margin(margin)
    result = evaluate(read(folder / "gt"), read(folder / "pred", frame_offset=1), region=region)
    assert (result.tp, result.fp, result.fn) == counts


def test_onlookers_go_and_annotations_stay():
    players = np.array([[x, 2, x + 1, 5] for x in range(0, 12, 2)], float)
    onlookers = [[20, 2, 21, 5], [3, 20, 4, 23]]
    sides = Boxes(players), Boxes([*players, *onlookers])
    assert evaluate(*sides).precision == 0.75
    assert evaluate(*sides, region=Region(SQUARE, margin=1))._figures()["fp"] == 0
    strict = evaluate(*sides, region=Region(SQUARE))
    assert (strict.tp, strict.fp, strict.fn) == (5, 0, 1)


@pytest.mark.parametrize("seed", range(12))
def test_agrees_with_matplotlib_and_plain_distances(seed):
    rng = np.random.default_rng(seed)
    polygon = star(rng, [4, 7, 40][seed % 3])[:: rng.choice([1, -1])] * [1, rng.choice([1, 0.02])]
    margin = rng.choice([0, 0.05, 0.7, 4])
    points = rng.uniform(-1, 1, (rng.choice([50, 150_000]), 2)) * (np.abs(polygon).max(0) + margin)
    expected = Outline(polygon).contains_points(points)
    expected |= distance_to_outline(points, polygon) <= margin
    assert 0 < expected.mean() < 1
    assert (Region(polygon, margin=margin).contains(at(points)) == expected).all()


def test_the_limit_itself_is_inside():
    grid = np.indices((400, 400)).reshape(2, -1).T - 50
    x, y = grid.T
    triangle = Region([[0, 0], [300, 0], [0, 300]])
    assert (triangle.contains(at(grid)) == ((x >= 0) & (y >= 0) & (x + y <= 300))).all()
    around = Region(SQUARE, margin=5).contains(at([[13, 14], [13, 14.001], [15, 5], [-5.001, 5]]))
    assert around.tolist() == [True, False, True, False]


@pytest.mark.parametrize(("anchor", "point"), [("foot", [3, 12]), ("center", [3, 8])])
def test_anchors_in_every_box_format(anchor, point, instruction_set):
    region = Region(SQUARE, anchor=anchor)
    formats = {"xyxy": [2, 4, 4, 12], "xywh": [2, 4, 2, 8], "cxcywh": [3, 8, 2, 8]}
    for name, box in formats.items():
        assert region.project(Boxes(np.float32([box]), box_format=name)).tolist() == [point]
        assert region.contains([box], box_format=name).tolist() == [anchor == "center"]
    assert region.contains([]).shape == (0,)


def test_fit_is_exact_for_four_points_and_averages_more():
    exact = Region.from_points(SEEN, SQUARE, SQUARE)
    np.testing.assert_allclose(exact.project(at(SEEN)), SQUARE, atol=1e-12)
    rng = np.random.default_rng(0)
    image = rng.uniform([50, 100], [350, 200], (500, 2))
    noisy = exact.project(at(image)) + rng.normal(0, 0.05, (500, 2))
    fitted = Region.from_points(image, noisy, SQUARE)
    np.testing.assert_allclose(fitted.project(at(SEEN)), SQUARE, atol=0.03)


def test_map_coordinates_far_from_the_origin():
    world = np.add(SQUARE, [500_000, 5_400_000])
    region = Region.from_points(SEEN, world, world)
    np.testing.assert_allclose(region.project(at(SEEN)), world, rtol=0, atol=1e-6)


@pytest.mark.parametrize("scale", [1, -1, -1e-9])
@pytest.mark.parametrize("polygon", [SQUARE, [[-90, 0], [90, 0], [90, 900], [-90, 900]]])
def test_the_sky_is_outside_whatever_the_sign(scale, polygon):
    matrix = Region.from_points(SEEN, SQUARE, SQUARE).homography * scale
    region = Region(polygon, homography=matrix, margin=1000)
    ground_and_sky = at([[200, 150], [200, 0]])
    assert region.contains(ground_and_sky).tolist() == [True, False]
    assert np.isnan(region.project(ground_and_sky)).tolist() == [[False] * 2, [True] * 2]


def test_a_homography_for_each_sequence(tmp_path):
    moved = np.add(SEEN, [1000, 0])
    region = Region.from_points({1: SEEN, 2: moved}, SQUARE, SQUARE)
    (tmp_path / "r.json").write_text(json.dumps(region.to_dict()))
    rng = np.random.default_rng(0)
    sequence, side = rng.integers(1, 3, (2, 1000))
    boxes = Boxes(at(np.c_[side * 1000 - 800, np.full(1000, 150)]), sequence=sequence)
    for same in (region, Region.load(tmp_path / "r.json")):
        assert same == region
        assert (same.contains(boxes) == (sequence == side)).all()
    with pytest.raises(InputError, match="no homography for 3"):
        region.contains(Boxes(at([[0, 0]]), sequence=3))
    with pytest.raises(InputError, match="without a sequence"):
        region.contains(at([[0, 0]]))


def test_is_a_value():
    polygon = np.array(SQUARE, float)
    region = Region.from_points(SEEN, SQUARE, polygon, margin=1)
    polygon[0] = 5
    assert len({region, pickle.loads(pickle.dumps(region)), region.with_margin(1)}) == 1
    assert region != region.with_margin(2)
    assert Region([*SQUARE, SQUARE[0]]).polygon.tolist() == region.polygon.tolist() == SQUARE
    assert repr(region) == "Region(4 vertices with a homography, margin=1.0, anchor='foot')"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"polygon": SQUARE[:2]}, "3 or more points"),
        ({"polygon": [[0, 0], [1, 1], [2, 2]]}, "one line"),
        ({"polygon": [[0, 0], [9, 9], [9, 0], [0, 9]]}, "vertices 0 and 2 meet"),
        ({"polygon": [[0, 0], [9, 0], [5, 0], [5, 5]]}, "meet"),
        ({"polygon": [[0, 0], [9, np.nan], [9, 0]]}, "row 1"),
        ({"polygon": [[x, x * x] for x in range(10_001)]}, "limit is 10,000"),
        ({"margin": -1}, "margin"),
        ({"margin": "1"}, "margin"),
        ({"margn": 1}, "margn"),
        ({"anchor": "head"}, "anchor"),
        ({"homography": [[1, 2, 3], [2, 4, 6], [0, 0, 1]]}, "invertible"),
        ({"homography": [[1, 0], [0, 1]]}, "shape"),
        ({"image_points": SEEN}, "both"),
        ({"image_points": SEEN[:3], "world_points": SQUARE[:3]}, "4 or more"),
        ({"image_points": [*SEEN, [0, 0]], "world_points": SQUARE}, "5 and 4"),
        ({"image_points": [[0, 0], [1, 1], [2, 2], [0, 5]], "world_points": SQUARE}, "degenerate"),
        ({"image_points": SEEN, "world_points": [[0, 0], [1, 1], [2, 2], [0, 5]]}, "degenerate"),
        ({"image_points": [*SEEN[:3], SEEN[0]], "world_points": SQUARE}, "degenerate"),
        ({"image_points": [[1, 1]] * 4, "world_points": SQUARE}, "degenerate"),
        ({"image_points": [SEEN[i] for i in (0, 1, 3, 2)], "world_points": SQUARE}, "same order"),
    ],
)
def test_bad_regions_name_the_file_and_cause(tmp_path, content, message):
    (tmp_path / "r.json").write_text(json.dumps({"polygon": SQUARE} | content))
    with pytest.raises(InputError, match=rf"r\.json: .*{message}"):
        Region.load(tmp_path / "r.json")


def test_files_as_they_are_saved(tmp_path):
    path, text = tmp_path / "r.json", json.dumps({"polygon": SQUARE})
    with pytest.raises(InputError, match=r"r\.json: No such file"):
        Region.load(path)
    path.write_text(text, "utf-8-sig")
    assert Region.load(path) == Region(SQUARE)
    path.write_text(text[:-5])
    with pytest.raises(InputError, match="not valid JSON"):
        Region.load(path)
