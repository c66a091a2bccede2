"""What the core promises about processes, memory and its limits."""

import collections
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import warnings
from functools import partial

import numpy as np
import pytest
from scenes import RULES, counts, real_boxes, scene, scene_boxes

from boxeval import (
    Boxes,
    InputError,
    _core,
    evaluate,
    linear_sum_assignment,
    match,
    mean_average_precision,
    pr_curve,
)


def run_python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )


def test_import_brings_nothing_heavy():
    code = "import sys, boxeval; boxeval.evaluate, boxeval.read; print(*sys.modules)"
    loaded = set(run_python(code).stdout.split())
    assert "numpy" in loaded
    assert not loaded & {"pyarrow", "scipy", "rich", "matplotlib", "yaml"}


def test_environment_forces_an_instruction_set():
    code = "from boxeval import _core; print(_core.instruction_set())"
    assert run_python(code, BOXEVAL_ISA="baseline").stdout.strip() == "baseline"
    assert "BOXEVAL_ISA: got 'mmx'" in run_python(code, BOXEVAL_ISA="mmx").stderr


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_default_threads_follow_affinity():
    allowed = os.sched_getaffinity(0)
    assert _core.available_threads() == len(allowed)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert _core.available_threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def long_assignment():
    line = np.arange(5000.0)
    costs = np.outer(line, line)  # Every row displaces all those before it.
    return lambda: linear_sum_assignment(costs)


def long_frames(function):
    nested = np.arange(1.0, 3001)[:, None] * [0, 0, 1, 1]
    annotations = Boxes(np.tile(nested, (4, 1)), frame=np.repeat(range(4), 3000))
    predictions = Boxes(
        annotations.boxes + np.array([0, 0, 3000, 3000]),
        frame=annotations.frame,
        score=np.ones(12000),
    )
    return lambda: function(annotations, predictions, threads=2)


@pytest.mark.parametrize(
    "prepare", [long_assignment, lambda: long_frames(evaluate), lambda: long_frames(pr_curve)]
)
@pytest.mark.posix
def test_a_signal_ends_a_long_call(prepare):
    """The handler runs five times at one instruction only if the core lets it, and the signals
    come from a Python thread, which runs only if the GIL is released."""
    call, places, done = prepare(), collections.Counter(), threading.Event()

    def interrupt(_, frame):
        places[frame.f_code, frame.f_lasti] += 1
        if places[frame.f_code, frame.f_lasti] == 5:
            done.set()
            raise KeyboardInterrupt

    def keep_signalling():
        while not done.wait(0.01):
            os.kill(os.getpid(), signal.SIGUSR1)

    before = signal.signal(signal.SIGUSR1, interrupt)
    sender = threading.Thread(target=keep_signalling)
    try:
        sender.start()
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        done.set()
        sender.join()
        signal.signal(signal.SIGUSR1, before)


@pytest.mark.parametrize("rule", RULES)
def test_a_huge_scattered_frame_needs_no_dense_matrix(rule):
    rng = np.random.default_rng(0)
    boxes = real_boxes(rng, 20_000, span=3000)
    boxes[0] += 1e12  # One outlier must not blunt the index.
    order = rng.permutation(len(boxes))
    result = match(boxes, boxes[order], rng.random(len(boxes)), rule=rule)
    assert counts(result) == (20_000, 0, 0)
    assert (order[result.prediction_indices] == result.annotation_indices).all()


@pytest.mark.parametrize(
    "function", [evaluate, pr_curve, partial(mean_average_precision, protocol="voc12")]
)
def test_too_many_overlaps_are_refused(function):
    boxes = np.tile([0.0, 0, 10, 10], (20_001, 1))
    frame = np.r_[0, np.ones(20_000, int)]
    with pytest.raises(InputError, match="prediction row 1: more than 100 million pairs"):
        function(Boxes(boxes, frame=frame), Boxes(boxes, frame=frame, score=np.ones(len(boxes))))


@pytest.mark.parametrize("frames", [1, 40])
@pytest.mark.parametrize("junk", [np.nan, np.inf, -np.inf, 1e308, -1.0])
def test_arrays_changed_after_the_check_do_not_crash(instruction_set, junk, frames):
    rng = np.random.default_rng(1)
    a, p = scene(2, frames=frames, sizes=(600, 700))
    sides = Boxes(**a), Boxes(**p)
    for column in (a["boxes"], p["boxes"], p["score"]):
        column[rng.random(column.shape) < 0.1] = junk
    a["crowd"].view(np.uint8)[::7] = 200
    p["frame"][::5], p["label"][::9] = -(2**63), 2**63 - 1
    with warnings.catch_warnings(action="ignore"):
        for rule in RULES:
            assert evaluate(*sides, rule=rule).matches.num_rows <= 600
            assert pr_curve(*sides, rule=rule).tp.max() <= 600
        assert 0 <= mean_average_precision(*sides).map <= 1


def threaded_counts(seed):
    return counts(evaluate(*scene_boxes(seed, frames=3000, sizes=(20_000, 20_000)), threads=2))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.posix
def test_works_after_fork():
    expected = threaded_counts(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threaded_counts, (0,)).get(60) == expected
