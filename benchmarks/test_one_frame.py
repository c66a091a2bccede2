"""`match`, `pairwise_iou` and `linear_sum_assignment`."""

from functools import partial

import fastbbox
import lapcpp
import numpy as np
import peers
import powerboxes
import pytest
import scipy.optimize
import workloads
from cython_bbox import bbox_overlaps

import boxeval

SHAPES = [(6, 8), (150, 180), (2000, 2000)]


def frame(rows, columns):
    """The first boxes of a workload's frame, or of several laid over each other."""
    a, p = (workloads.court if rows < 100 else workloads.crowd)(200, seed=1)
    enough = (np.bincount(a["frame"]) >= rows) & (np.bincount(p["frame"]) >= columns)
    first = enough.argmax()
    return a["boxes"][a["frame"] >= first][:rows], p["boxes"][p["frame"] >= first][:columns]


@pytest.mark.parametrize("entrant", ["boxeval", "cython_bbox + SciPy"])
def test_match(race, entrant):
    function = boxeval.match if entrant == "boxeval" else peers.scipy_match
    race("`match`, 6×8", entrant, partial(function, *frame(6, 8)))


IOU = {
    "boxeval": boxeval.pairwise_iou,
    "cython_bbox": bbox_overlaps,
    "fastbbox (float32)": fastbbox.bbox_overlaps,
    "powerboxes": powerboxes.iou_distance,
    "powerboxes, parallel": powerboxes.parallel_iou_distance,
}


@pytest.mark.parametrize("entrant", IOU)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_pairwise_iou(race, shape, entrant):
    sides = [side.astype("f4" if "float32" in entrant else "f8") for side in frame(*shape)]
    matrix = race("`pairwise_iou`, {}×{}".format(*shape), entrant, partial(IOU[entrant], *sides))
    assert matrix.shape == shape


SOLVERS = {
    "boxeval": boxeval.linear_sum_assignment,
    "SciPy": scipy.optimize.linear_sum_assignment,
    "lapcpp": partial(lapcpp.lapjv, extend_cost=True, return_cost=False),
}


@pytest.mark.parametrize("entrant", SOLVERS)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_linear_sum_assignment(race, shape, entrant):
    costs = 1 - boxeval.pairwise_iou(*frame(*shape))
    race("`linear_sum_assignment`, {}×{}".format(*shape), entrant, partial(SOLVERS[entrant], costs))


@pytest.mark.parametrize("entrant", SOLVERS)
@pytest.mark.parametrize("canvas", [100, 300, 1000])
def test_many_overlaps(race, request, canvas, entrant):
    """Unrelated boxes on each side, so that many want the same partner."""
    rng = np.random.default_rng(request.config.option.seed)
    corners = (rng.random((count, 2)) * canvas for count in (1900, 2100))
    ious = boxeval.pairwise_iou(*(np.c_[c, c + rng.uniform(30, 120, c.shape)] for c in corners))
    row = f"`linear_sum_assignment`, 1900×2100, {(ious > 0).mean():.0%} of pairs overlap"
    race(row, entrant, partial(SOLVERS[entrant], 1 - ious))
