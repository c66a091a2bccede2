"""Counts and curves from arrays. boxeval's time includes building and checking `Boxes`."""

import functools
import time

import numpy as np
import peers
import pytest

from boxeval import Boxes, evaluate, pr_curve

RULES = ("hungarian", "gated", "greedy")
ROWS = {"court": "`court`, 1M frames", "crowd": "`crowd`"}


@pytest.mark.parametrize("name", ROWS)
def test_evaluate(stopwatch, workload, name):
    a, p = workload(name)
    rows = {rule: f"`evaluate`, {ROWS[name]}, {rule}" for rule in RULES}
    tp = {
        rule: stopwatch(
            rows[rule],
            "boxeval",
            lambda rule=rule: evaluate(Boxes(**a), Boxes(**p), rule=rule).tp,
            rounds=9,
        )
        for rule in RULES
    }
    lists = peers.per_image(a, p)
    counting = functools.partial(peers.detection_metrics, peers.batches(*lists, 1024))
    assert stopwatch(rows.values(), "ultrafast-pycocotools", counting) == pytest.approx(
        tp["greedy"], rel=1e-5
    )
    looping = functools.partial(peers.scipy_loop, *lists)
    assert stopwatch(rows.values(), "cython_bbox + SciPy", looping, rounds=1) == pytest.approx(
        tp["hungarian"], rel=0.02
    )


@pytest.mark.parametrize("scores", ["rounded", "all distinct"])
def test_curve(workload, note, scores):
    a, p = workload("court")
    if scores == "all distinct":
        p = p | {"score": p["score"] + np.random.default_rng(0).random(len(p["score"])) * 1e-5}

    def seconds(function, rule):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            function(Boxes(**a), Boxes(**p), rule=rule)
            times.append(time.perf_counter() - start)
        return min(times)

    costs = ", ".join(
        f"{rule} {seconds(pr_curve, rule) / seconds(evaluate, rule):.1f}×" for rule in RULES
    )
    note(f"`pr_curve` over `evaluate`, `court`, scores {scores}: {costs}")


def test_memory(workload, note, tmp_path, script):
    a, p = workload("court")
    for name, side in (("a", a), ("p", p)):
        np.savez(tmp_path / name, **side)
    load = f"a, p = (dict(np.load(f'{tmp_path}/{{name}}.npz')) for name in 'ap')"
    setup = f"import numpy as np, boxeval; {load}"
    _, before, _ = script(setup, "")
    _, after, _ = script(setup, "boxeval.evaluate(boxeval.Boxes(**a), boxeval.Boxes(**p))")
    size = sum(column.nbytes for side in (a, p) for column in side.values()) / 2**20
    note(
        f"`evaluate`, `court`: peak memory {after - before:.0f} MB above an input of {size:.0f} MB"
    )


def test_one_huge_frame(stopwatch):
    rng = np.random.default_rng(0)
    corners = rng.random((20_000, 2)) * 5000
    a = np.hstack([corners, corners + rng.uniform(20, 60, corners.shape)])
    p = a + np.tile(rng.normal(0, 4, corners.shape), 2)
    row = "`evaluate`, one frame of 20,000 × 20,000"
    assert stopwatch(row, "boxeval", lambda: evaluate(Boxes(a), Boxes(p)).recall) > 0.9
