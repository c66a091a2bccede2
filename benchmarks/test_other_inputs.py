"""Inputs other than the headline ones, on other seeds.

Only boxeval gets the awkward form, such as shuffled rows or lists, and only it is held to one
thread or an older instruction set. The peers get sorted arrays with integer ids, and every CPU.
"""

import functools

import numpy as np
import peers
import pytest
import workloads

from boxeval import Boxes, _core, evaluate, mean_average_precision, pr_curve

SEED = 11


def both(change):
    return lambda a, p: (change(a), change(p))


def court(frames=100_000):
    return workloads.court(frames, seed=SEED)


def coco():
    return workloads.coco(seed=SEED)


def crowd():
    return workloads.crowd(1000, seed=SEED)


def flagged():
    a, p = court()
    return a | {"crowd": np.random.default_rng(SEED).random(len(a["frame"])) < 0.1}, p


def tied():
    a, p = coco()
    return a, p | {"score": p["score"].round(1)}


def piled(boxes, frames):
    rng, frame = np.random.default_rng(SEED), np.repeat(np.arange(1, frames + 1), boxes)
    a, p = (
        {
            "boxes": rng.normal([100, 100, 300, 400], 2, (len(frame), 4)),
            "frame": frame,
            "label": frame * 0 + 1,
        }
        for _ in range(2)
    )
    return a, p | {"score": rng.random(len(frame))}


def shuffled(side):
    order = np.random.default_rng(SEED).permutation(len(side["frame"]))
    return {name: column[order] for name, column in side.items()}


def single(side):
    return side | {name: side[name].astype("f4") for name in ("boxes", "score") if name in side}


def named(side):
    return side | {
        name: [f"{name}{key}" for key in side[name].tolist()] for name in ("frame", "label")
    }


# How to make the data, and the form in which boxeval gets it.
CASES = {
    "10 frames": (lambda: court(10), None),
    "1,000 frames": (lambda: court(1000), None),
    "shuffled rows": (court, shuffled),
    "float32": (lambda: both(single)(*court()), None),
    "string ids and labels": (court, named),
    "lists": (court, lambda side: {name: column.tolist() for name, column in side.items()}),
    "10% crowds": (flagged, None),
    "1,000 classes": (
        lambda: both(lambda s: s | {"label": s["label"] + 80 * (s["frame"] % 13)})(*coco()),
        None,
    ),
    "one class": (lambda: both(lambda s: s | {"label": s["label"] * 0 + 1})(*coco()), None),
    "tied scores": (tied, None),
    "1,500 boxes a frame": (
        lambda: both(lambda s: s | {"frame": s["frame"] // 10 + 1})(*crowd()),
        None,
    ),
    "2,000 nearly identical boxes": (lambda: piled(2000, 2), None),
    "a million empty frames": (
        lambda: both(lambda s: s | {"frame": s["frame"] * 1000})(*court(1000)),
        None,
    ),
}


def race_all(stopwatch, case, a, p, form=None, **options):
    ours = (a, p) if form is None else both(form)(a, p)
    rounds = 3 if len(p["frame"]) > 1000 else 51

    def time(row, function, **settings):
        def run():
            return function(*(Boxes(**side) for side in ours), **settings, **options)

        return stopwatch(f"{case}: {row}", "boxeval", run, rounds=rounds + 2)

    lists = peers.per_image(a, p)
    batched = peers.batches(*lists, 1024)
    for name, function, threshold in (
        ("evaluate", evaluate, None),
        ("pr_curve", pr_curve, "best_f1"),
    ):
        rows = {rule: f"`{name}`, {rule}" for rule in ("hungarian", "greedy")}
        for rule, row in rows.items():
            time(row, function, rule=rule)
        peer = functools.partial(peers.detection_metrics, batched, score_thr=threshold)
        stopwatch(
            [f"{case}: {row}" for row in rows.values()],
            "ultrafast-pycocotools",
            peer,
            rounds=rounds,
        )

    if len(lists[0]) < 100:  # Where frames are few and large, SciPy is the only peer that assigns.
        stopwatch(
            f"{case}: `evaluate`, hungarian against hungarian",
            "cython_bbox + SciPy",
            lambda: peers.scipy_loop(*lists),
            rounds=rounds,
        )
        time("`evaluate`, hungarian against hungarian", evaluate)

    found = time("COCO mAP", mean_average_precision).map
    for entrant, run in peers.coco_in_memory(a, p).items():
        # Shuffling and renaming change the order of tied scores.
        assert stopwatch(f"{case}: COCO mAP", entrant, run, rounds=rounds) == pytest.approx(
            found, abs=1e-3
        )


@pytest.mark.parametrize("case", CASES)
def test_input(stopwatch, case):
    make, form = CASES[case]
    race_all(stopwatch, case, *make(), form)


@pytest.mark.parametrize("make", [court, crowd, coco])
@pytest.mark.parametrize("limit", ["one thread", *_core.instruction_sets()[1:]])
def test_machine(stopwatch, make, limit):
    best = _core.instruction_set()
    _core.select_instruction_set(best if limit == "one thread" else limit)
    try:
        race_all(
            stopwatch,
            f"{limit}, `{make.__name__}`",
            *make(),
            threads=1 if limit == "one thread" else None,
        )
    finally:
        _core.select_instruction_set(best)
