"""The layers for faster-coco-eval and torchmetrics, against the packages that they replace."""

import sys
from pathlib import Path

import peers
import pytest
import test_dropin as dropin

TESTS = str(Path(__file__).resolve().parents[1] / "tests")
MODULES = {"boxeval": "boxeval.coco", "faster-coco-eval": "faster_coco_eval"}

FROM_FILES = """
truth = library.COCO(annotations)
evaluator = library.COCOeval_faster(truth, truth.loadRes(results), "bbox")
evaluator.run()
result = evaluator.stats.tolist()
"""
BEFORE_BATCHES = f"""
sys.path.insert(0, {TESTS!r})
from coco import patterns
truth = library.COCO(annotations)
batches = patterns.in_batches(sorted(truth.imgs), json.load(open(results)), 16)
"""
BATCHES = "result = patterns.like_dfine(library, truth, batches, pickled={}).stats.tolist()"


@pytest.mark.parametrize("entrant", MODULES)
@pytest.mark.parametrize(
    ("work", "before", "script"),
    [
        pytest.param("from files", "", FROM_FILES, id="files"),
        pytest.param(
            "in D-FINE's batches of 16", BEFORE_BATCHES, BATCHES.format(False), id="alone"
        ),
        pytest.param("the same, pickled", BEFORE_BATCHES, BATCHES.format(True), id="pickled"),
    ],
)
@pytest.mark.parametrize("frames", [None, 100], ids=["whole", "small"])
def test_faster_coco_eval(race_process, coco_files, frames, work, before, script, entrant):
    paths = coco_files("coco", frames)
    row = f"`COCOeval_faster` {work}, `coco`" + (f", {frames} images" if frames else "")
    setup = f"import json, sys, {MODULES[entrant]} as library\nannotations, results = {paths!r}"
    stats = race_process(row, entrant, f"{setup}\n{before}", script, rounds=2)
    dropin.assert_agrees((paths, work), stats)  # The order of the batches decides ties.


@pytest.mark.parametrize("frames", [None, 100], ids=["whole", "small"])
def test_torchmetrics(stopwatch, workload, monkeypatch, frames):
    torch = pytest.importorskip("torch")
    sys.path.insert(0, TESTS)
    import torch_scenes

    from boxeval.torchmetrics import MeanAveragePrecision

    sides = peers.per_image(*workload("coco", frames))
    target, preds = (
        [{key: torch.tensor(values) for key, values in image.items()} for image in side]
        for side in sides
    )
    batches = peers.batches(preds, target, 16)

    def scored(kind, **options):
        metric = kind(**options)
        for batch in batches:
            metric.update(*batch)
        return metric.compute()["map"].item()

    row = "torchmetrics' metric, batches of 16, `coco`" + (f", {frames} images" if frames else "")
    ours = stopwatch(row, "boxeval", lambda: scored(MeanAveragePrecision), rounds=7)
    original = torch_scenes.original(monkeypatch)
    for backend in ("faster_coco_eval", "pycocotools")[: 2 if frames else 1]:
        theirs = stopwatch(
            row,
            f"torchmetrics with {backend}",
            lambda b=backend: scored(original, backend=b),
            rounds=2,
        )
        assert ours == pytest.approx(theirs, abs=1e-6)
