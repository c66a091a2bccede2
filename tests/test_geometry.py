import math

import numpy as np
import pytest
import scipy.optimize
from hypothesis import given, settings, strategies as st
from scenes import grid_boxes, iou_matrix, real_boxes

from boxeval import (
    InputError,
    box_area,
    box_iou,
    intersection_area,
    linear_sum_assignment,
    pairwise_iou,
    reference,
    union_area,
)

WIDTH_EDGES = (0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33)


def test_worked_examples():
    a, b = [2, 1, 6, 4], [4, 2, 8, 5]
    assert (box_area(a), box_area(b), intersection_area(a, b), union_area(a, b)) == (12, 12, 4, 20)
    assert box_iou(a, b) == 0.2
    assert pairwise_iou([a, [0, 0, 2, 2]], [b, a]).tolist() == [[0.2, 1.0], [0.0, 0.0]]
    assert intersection_area([0, 0, 1, 1], [2, 2, 3, 3]) == 0


@pytest.mark.parametrize("make", [grid_boxes, real_boxes])
def test_same_bits_as_numpy(instruction_set, make):
    rng = np.random.default_rng(0)
    for rows, columns in [(r, c) for r in WIDTH_EDGES for c in WIDTH_EDGES] + [(700, 901)]:
        a, p = make(rng, rows), make(rng, columns)
        np.testing.assert_array_equal(
            pairwise_iou(a, p, zero_division=0), iou_matrix(a, p), strict=True
        )


sizes = st.floats(1e-3, 1e6)
places = st.floats(-1e6, 1e6)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    st.lists(st.tuples(places, places, sizes, sizes), min_size=1, max_size=4),
    st.sampled_from(["xywh", "cxcywh"]),
)
def test_sized_formats_equal_the_reference(boxes, box_format):
    plain = reference.to_boxes(boxes, box_format)
    expected = [[reference.iou(a, b) for b in plain] for a in plain]
    assert pairwise_iou(boxes, boxes, box_format=box_format).tolist() == expected


def test_width_times_height_is_the_area():
    assert box_area([0.1, 0.1, 0.2, 0.2], box_format="xywh") == 0.2 * 0.2 != (0.1 + 0.2 - 0.1) ** 2


def metric_by_definition(metric, a, b):
    iou, shared = iou_matrix(a, b).item(), intersection_area(a, b)
    hull = np.maximum(a[2:], b[2:]) - np.minimum(a[:2], b[:2])
    apart = math.dist((a[:2] + a[2:]) / 2, (b[:2] + b[2:]) / 2) ** 2 / (hull**2).sum()
    turn = math.atan((a[2] - a[0]) / (a[3] - a[1])) - math.atan((b[2] - b[0]) / (b[3] - b[1]))
    shape = 4 / math.pi**2 * turn**2
    return {
        "giou": iou - 1 + union_area(a, b) / hull.prod(),
        "diou": iou - apart,
        "ciou": iou - apart - shape**2 / (1 - iou + shape),
        "ioa": shared / box_area(b),
    }[metric]


@pytest.mark.parametrize("metric", ["giou", "diou", "ciou", "ioa"])
def test_other_metrics(instruction_set, metric):
    rng = np.random.default_rng(1)
    a, p = real_boxes(rng, 5), real_boxes(rng, 11)
    expected = [[metric_by_definition(metric, one, other) for other in p] for one in a]
    np.testing.assert_allclose(pairwise_iou(a, p, metric=metric), expected, atol=1e-12)
    assert (np.diag(pairwise_iou(a, a, metric=metric)) == 1).all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.tolist(),
        lambda x: tuple(map(tuple, x)),
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: np.frombuffer(b"." + x.tobytes(), offset=1).reshape(-1, 4),
        *(
            lambda x, dtype=dtype: x.astype(dtype)
            for dtype in ("f2", "f4", ">f8", "u1", "i2", "i8", object)
        ),
    ],
)
def test_any_container_and_dtype(convert):
    boxes = np.array([[0, 0, 200, 200], [100, 100, 250, 250], [5, 5, 7, 9]], float)
    np.testing.assert_array_equal(pairwise_iou(convert(boxes), boxes), iou_matrix(boxes, boxes))


def test_empty_list_is_no_boxes():
    assert pairwise_iou([], [[0, 0, 1, 1]]).shape == (0, 1)
    assert pairwise_iou([[0, 0, 1, 1]], []).shape == (1, 0)


def test_zero_division():
    point, square = [1, 1, 1, 1], [0, 0, 2, 2]
    assert box_iou(point, square) == 0
    assert box_iou(point, point, zero_division=1) == 1
    assert math.isnan(box_iou(point, point, zero_division=math.nan))
    with pytest.raises(InputError, match=r"annotation row 1 and prediction row 0.*zero_division"):
        pairwise_iou([square, point], [point])
    with pytest.raises(InputError, match="prediction row 0"):
        pairwise_iou([square], [point], metric="ioa")


@pytest.mark.parametrize(
    ("box", "options", "message"),
    [
        ([0, 0, math.nan, 1], {}, "finite"),
        ([-math.inf, 0, 1, 1], {}, "finite"),
        ([0, 0, 1e200, 1e200], {}, "within"),
        ([5, 5, 2, 2], {}, "box_format"),
        ([5, 5, -2, -2], {"box_format": "xywh"}, "width and height"),
        ([0, 0, None, 1], {}, "numbers"),
    ],
)
@pytest.mark.parametrize("row", [0, 7, 8, 20])
def test_bad_box_is_named(instruction_set, box, options, message, row):
    boxes = [[0, 0, 1, 1]] * 21
    boxes[row] = box
    with pytest.raises(InputError, match=f"prediction_boxes, row {row}.*{message}"):
        pairwise_iou([[0, 0, 1, 1]], boxes, **options)


@pytest.mark.parametrize(
    "boxes", [[0, 0, 1, 1], [[0, 0, 1]], [[0, 0, 1, 1], [0]], [["0"] * 4], None, [[1j] * 4]]
)
def test_what_is_not_boxes(boxes):
    with pytest.raises(InputError, match="annotation_boxes"):
        pairwise_iou(boxes, [])


@pytest.mark.parametrize("option", ["box_format", "metric", "zero_division"])
def test_bad_option(option):
    with pytest.raises(InputError, match=f"{option}: got 'nope'"):
        pairwise_iou([], [], **{option: "nope"})


def outcome(solve, costs, maximize):
    try:
        return [(part.dtype, part.tolist()) for part in solve(costs, maximize)]
    except (TypeError, ValueError) as error:
        return str(error) if isinstance(error, ValueError) else TypeError


@pytest.mark.parametrize("kind", ["real", "ties", "iou", "forbidden", "invalid"])
def test_assignment_is_scipys_down_to_ties(instruction_set, kind):
    rng = np.random.default_rng(2)
    for shape in [(r, c) for r in WIDTH_EDGES for c in WIDTH_EDGES] + [(150, 180), (300, 120)]:
        for maximize in (False, True):
            costs = (
                rng.normal(size=shape)
                if kind == "real"
                else rng.integers(0, 4, shape).astype(float)
            )
            if kind == "iou":
                costs = iou_matrix(real_boxes(rng, shape[0], 90), real_boxes(rng, shape[1], 90))
            if kind in ("forbidden", "invalid"):
                costs[rng.random(shape) < rng.random()] = -math.inf if maximize else math.inf
            if kind == "invalid" and costs.size:
                costs.flat[rng.integers(costs.size)] = rng.choice([math.nan, math.inf, -math.inf])
            expected = outcome(scipy.optimize.linear_sum_assignment, costs, maximize)
            assert outcome(linear_sum_assignment, costs, maximize) == expected


@pytest.mark.parametrize(
    "costs",
    [
        [[4, 1], [2, 8]],
        np.eye(3, dtype=bool),
        np.arange(12, dtype="f4").reshape(3, 4).T,
        [1, 2],
        [],
        [[]],
        3.0,
        np.ones((2, 2, 2)),
        np.ones((2, 2), complex),
        np.array([["a"]]),
        [[1e308, -1e308], [-1e308, 1e308]],
    ],
)
def test_assignment_takes_and_refuses_what_scipy_does(costs):
    assert outcome(linear_sum_assignment, costs, 1) == outcome(
        scipy.optimize.linear_sum_assignment, costs, 1
    )
