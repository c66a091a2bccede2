"""The pycocotools drop-in against other drop-ins, and against pycocotools where they break.

pycocotools is slow on all 5,000 images; `-k "not 5000"` leaves those runs out.
"""

from pathlib import Path

import pytest

IMPORTS = {
    "boxeval": "from boxeval.coco import COCO, COCOeval",
    "ultrafast-pycocotools": "from ultrafast_pycocotools import COCO, COCOeval",
    "hotcoco": "from hotcoco import COCO, COCOeval",
    "vernier": "from pycocotools.coco import COCO; from vernier import COCOeval",
    "pycocotools": "from pycocotools.coco import COCO; from pycocotools.cocoeval import COCOeval",
}
FAST = [name for name in IMPORTS if name != "pycocotools"]

PLAIN = """
truth = COCO(annotations)
evaluator = COCOeval(truth, truth.loadRes(results), "bbox")
evaluator.evaluate(); evaluator.accumulate(); evaluator.summarize()
result = list(map(float, evaluator.stats))
"""

# A data set class has read the annotations, and the model has given each batch its results.
BEFORE_BATCHES = """
import sys, types
sys.path.insert(0, {tests!r})
from coco import patterns
library = types.SimpleNamespace(COCO=COCO, COCOeval=COCOeval)
truth = COCO(annotations)
batches = patterns.in_batches(sorted(truth.imgs), results, {size})
"""
BATCHES = """
evaluator = patterns.distributed(library, truth, batches, patterns.{step}, pickled={pickled})
result = evaluator.stats.tolist()
"""

_stats = {}


def setup_for(entrant, paths, *, as_list):
    results = f"json.load(open({paths[1]!r}))" if as_list else repr(paths[1])
    return f"import json\n{IMPORTS[entrant]}\nannotations, results = {paths[0]!r}, {results}"


def assert_agrees(paths, stats):
    assert stats[0] > 0
    assert stats == pytest.approx(_stats.setdefault(paths, stats), abs=1e-12)


@pytest.mark.parametrize("entrant", FAST)
@pytest.mark.parametrize("source", ["files", "list"])
@pytest.mark.parametrize("frames", [None, 100], ids=["whole", "small"])
def test_plain(race_process, coco_files, frames, source, entrant):
    paths = coco_files("coco", frames)
    row = f"Drop-in from {source}, `coco`" + (f", {frames} images" if frames else "")
    setup = setup_for(entrant, paths, as_list=source == "list")
    assert_agrees(paths, race_process(row, entrant, setup, PLAIN, rounds=5))


@pytest.mark.parametrize("entrant", ["boxeval", "pycocotools"])
@pytest.mark.parametrize(
    ("name", "step", "size", "pickled"),
    [
        pytest.param("torchvision", "by_evaluate", 16, True, id="torchvision-16-pickled"),
        pytest.param("torchvision", "by_evaluate", 1, True, id="torchvision-1-pickled"),
        pytest.param("torchvision", "by_evaluate", 1, False, id="torchvision-1-alone"),
        pytest.param("DETR", "step_by_step", 2, False, id="DETR"),
    ],
)
@pytest.mark.parametrize("frames", [None, 500], ids=["5000", "tenth"])
def test_batches(race_process, coco_files, frames, name, step, size, pickled, entrant):
    paths = coco_files("coco", frames)
    row = f"Drop-in, {name} pattern, batches of {size}" + (", pickled" if pickled else "")
    row += f", {frames} images" if frames else ""
    tests = str(Path(__file__).resolve().parents[1] / "tests")
    setup = setup_for(entrant, paths, as_list=True) + BEFORE_BATCHES.format(tests=tests, size=size)
    script = BATCHES.format(step=step, pickled=pickled)
    assert_agrees(paths, race_process(row, entrant, setup, script, rounds=1))
