"""Batches of per-image dicts, and Parquet files larger than the memory used."""

import contextlib
import io
import pickle

import hotcoco
import numpy as np
import peers
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import workloads

from boxeval import Evaluator, MapEvaluator

FRAMES = {"coco": None, "court": 100_000}


def fed(evaluator, batched):
    for truths, guesses in batched:
        evaluator.update(truths, guesses)
    return evaluator


@pytest.mark.parametrize("ids", ["", ", with ids"])
@pytest.mark.parametrize("name", FRAMES)
def test_counts(stopwatch, workload, name, ids):
    truths, guesses = peers.per_image(*workload(name, FRAMES[name]))
    if ids:
        truths = [entry | {"image_id": key} for key, entry in enumerate(truths)]
    batched, row = peers.batches(truths, guesses, 16), f"Batches of 16, counts, `{name}`{ids}"
    ours = stopwatch(
        row, "boxeval", lambda: fed(Evaluator(rule="greedy"), batched).compute().tp, rounds=7
    )
    theirs = stopwatch(
        row, "ultrafast-pycocotools", lambda: peers.detection_metrics(batched), rounds=7
    )
    assert ours == pytest.approx(theirs, rel=1e-4)


def for_hotcoco(truths, guesses):
    """Image and annotation dicts, and the N × 7 array that is its quickest form of predictions."""
    images, annotations, rows = [], [], []
    for truth, guess in zip(truths, guesses, strict=True):
        key = truth["image_id"]
        images.append({"id": key, "width": 0, "height": 0})
        for row, (x, y, right, bottom) in enumerate(truth["boxes"].tolist()):
            annotations.append(
                {
                    "id": 1000 * key + row + 1,
                    "image_id": key,
                    "category_id": int(truth["labels"][row]),
                    "bbox": [x, y, right - x, bottom - y],
                    "area": (right - x) * (bottom - y),
                    "iscrowd": int("iscrowd" in truth and truth["iscrowd"][row]),
                }
            )
        corner, size = guess["boxes"][:, :2], guess["boxes"][:, 2:] - guess["boxes"][:, :2]
        rows.append(
            np.column_stack(
                [np.full(len(size), key), corner, size, guess["scores"], guess["labels"]]
            )
        )
    return images, annotations, np.vstack(rows)


@pytest.mark.parametrize("name", FRAMES)
def test_map(stopwatch, workload, note, name):
    a, p = workload(name, FRAMES[name])
    truths, guesses = peers.per_image(a, p)
    batched = peers.batches(
        [entry | {"image_id": key} for key, entry in enumerate(truths)], guesses, 16
    )
    converted = [for_hotcoco(*batch) for batch in batched]
    categories = [{"id": k, "name": str(k)} for k in range(1, int(p["label"].max()) + 1)]

    def streaming_eval():
        stream = hotcoco.StreamingEval(categories, iou_type="bbox")
        for batch in converted:
            stream.update(*batch)
        evaluator = stream.finalize()
        evaluator.accumulate()
        with contextlib.redirect_stdout(io.StringIO()):
            evaluator.summarize()
        return evaluator.stats[0]

    row = f"Batches of 16, COCO mAP, `{name}`"
    ours = stopwatch(row, "boxeval", lambda: fed(MapEvaluator(), batched).compute().map, rounds=5)
    assert stopwatch(row, "hotcoco", streaming_eval) == pytest.approx(ours, abs=1e-5)
    kept = [
        len(pickle.dumps(fed(MapEvaluator(protocol), batched))) / len(p["score"])
        for protocol in ("plain", "coco")
    ]
    note("Bytes kept a prediction, `{}`: exact AP {:.1f}, COCO {:.1f}".format(name, *kept))


def write_court(folder, millions):
    """A new seed for each million frames, which are never all in memory."""
    paths = folder / "annotations.parquet", folder / "predictions.parquet"
    if (folder / "done").exists():
        return paths
    with contextlib.ExitStack() as stack:
        writers = {}
        for million in range(millions):
            for path, side in zip(paths, workloads.court(1_000_000, seed=million), strict=True):
                corners = dict(
                    zip(("x_min", "y_min", "x_max", "y_max"), side.pop("boxes").T, strict=True)
                )
                table = pa.table(side | corners | {"frame": side["frame"] + million * 1_000_000})
                if path not in writers:
                    writers[path] = stack.enter_context(pq.ParquetWriter(path, table.schema))
                writers[path].write_table(table)
    (folder / "done").touch()
    return paths


@pytest.mark.parametrize(
    ("millions", "protocol"), [(2, None), (20, None), (2, "plain"), (2, "coco")]
)
def test_parquet(request, script, note, millions, protocol):
    paths = write_court(request.config.cache.mkdir(f"court-{millions}M"), millions)
    call = "evaluate_files('{}', '{}', protocol={!r})".format(*paths, protocol)
    setup = "import pyarrow.parquet; from boxeval import evaluate_files"
    seconds, megabytes, _ = min(script(setup, call) for _ in range(3))
    note(
        f"`evaluate_files`, {protocol or 'counts'}, {millions}M `court` frames from Parquet: "
        f"{seconds / millions:.2f} µs a frame, peak {megabytes:.0f} MB"
    )
