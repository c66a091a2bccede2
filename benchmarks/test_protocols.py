"""The other protocols and metrics against `coco` on the same boxes, and against hotcoco."""

import contextlib
import io
from functools import partial

import hotcoco
import numpy as np
import peers
import pytest

import boxeval

pytestmark = pytest.mark.filterwarnings("ignore:COCO's cap")


def boxes(sides):
    return [boxeval.Boxes(**columns) for columns in sides]


@pytest.mark.parametrize("name", ["coco", "court", "crowd"])
def test_against_coco(stopwatch, workload, name):
    sides = workload(name)
    others = {
        protocol: lambda protocol=protocol: boxeval.mean_average_precision(
            *boxes(sides), protocol=protocol
        )
        for protocol in ("coco", "ultralytics", "openimages", "ilsvrc", "voc12")
    }
    others |= {
        f.__name__: lambda f=f: f(*boxes(sides))
        for f in (boxeval.corloc, boxeval.miss_rate, boxeval.calibration)
    }
    rows = {key: f"`{key}`, `{name}`" for key in others if key != "coco"}
    for _ in range(3):
        stopwatch([*rows.values()], "boxeval's `coco`", others["coco"], rounds=2)
        for key, row in rows.items():
            assert stopwatch(row, "boxeval", others[key], rounds=2).settings


def test_named_images(stopwatch, coco_files):
    """From a COCO file, whose names order the ties under these protocols."""
    sides = [boxeval.read(path) for path in coco_files("coco")]
    for protocol in ("ultralytics", "openimages", "ilsvrc") * 3:
        for entrant, own in (("boxeval", protocol), ("boxeval's `coco`", "coco")):
            scoring = partial(boxeval.mean_average_precision, *sides, protocol=own)
            assert stopwatch(f"`{protocol}`, `coco` with names", entrant, scoring).map > 0


def test_delay(stopwatch, workload):
    sides, row = workload("court"), "`delay`, `court`"
    stopwatch(row, "boxeval's `evaluate`", lambda: boxeval.evaluate(*boxes(sides)), rounds=7)

    def delay():
        annotations, predictions = boxes(sides)
        return boxeval.delay(predictions, like=annotations, latency=0.05, fps=30)

    assert len(stopwatch(row, "boxeval", delay, rounds=7)) == pytest.approx(
        len(sides[1]["boxes"]), rel=0.01
    )


def evaluated(truth, rows, **options):
    with contextlib.redirect_stdout(io.StringIO()):
        evaluator = hotcoco.COCOeval(truth, truth.loadRes(rows), "bbox", **options)
        evaluator.evaluate()
    return evaluator


@pytest.fixture
def loaded(workload):
    """Our columns, and hotcoco's annotations and array of results."""
    dataset, rows = peers.coco_dataset(*(sides := workload("coco")))
    return sides, hotcoco.COCO(dataset), rows


def test_openimages(stopwatch, loaded):
    (sides, truth, rows), row = loaded, "`openimages`, `coco`, from memory"
    stopwatch(
        row,
        "boxeval",
        lambda: boxeval.mean_average_precision(*boxes(sides), protocol="openimages"),
        rounds=9,
    )
    stopwatch(row, "hotcoco", lambda: evaluated(truth, rows, oid_style=True).accumulate())


def test_error_costs(stopwatch, loaded):
    """hotcoco has matched the boxes before its clock starts."""
    (sides, truth, rows), row = loaded, "`error_costs`, `coco`"
    ours = stopwatch(row, "boxeval", lambda: boxeval.error_costs(*boxes(sides)), rounds=9)
    theirs = stopwatch(row, "hotcoco", evaluated(truth, rows).tide_errors)
    # The two treat predictions inside crowds differently.
    assert ours.counts["class"] == pytest.approx(theirs["counts"]["Cls"], rel=0.02)
    assert ours.costs["background"] == pytest.approx(theirs["delta_ap"]["Bkg"], abs=1e-3)


def test_paired_interval(stopwatch, loaded):
    """hotcoco's time is that of 100 resamples, and ours that of 1,000, with the matching."""
    (sides, truth, rows), row = (
        loaded,
        "Paired interval of mAP, `coco`: our 1,000 resamples, their 100",
    )
    kept = np.arange(len(rows)) % 9 > 0
    second = {name: column[kept] for name, column in sides[1].items()}

    def compare():
        first, other = (
            boxeval.mean_average_precision(*boxes([sides[0], own])) for own in (sides[1], second)
        )
        return boxeval.paired_difference(first, other)

    ours = stopwatch(row, "boxeval", compare).map
    both = evaluated(truth, rows), evaluated(truth, rows[kept])
    theirs = stopwatch(row, "hotcoco", lambda: hotcoco.compare(*both, n_bootstrap=100), rounds=1)
    assert ours.estimate == pytest.approx(theirs["deltas"]["AP"])
