"""Every function and command that takes a data set, at three sizes, to find what grows too fast."""

import contextlib
import functools
import io
import time

import peers
import pytest
import workloads

import boxeval
from boxeval import Boxes, viz
from boxeval.cli import main

FRAMES = (300, 30_000, 300_000)
REGION = boxeval.Region([[100, 100], [1100, 100], [1100, 700], [100, 700]], margin=5)
ANALYSES = (
    boxeval.error_causes,
    boxeval.confusion_matrix,
    boxeval.iou_distribution,
    boxeval.worst_frames,
    boxeval.timeline,
    boxeval.miss_runs,
    boxeval.false_alarms,
    boxeval.intervals,
)


class Data:
    def __init__(self, frames, folder):
        self.columns = workloads.court(frames, seed=12)
        a, p = ({"sequence": side["frame"] // 200} | side for side in self.columns)
        self.sides = Boxes(**a, track=list(range(6)) * frames), Boxes(**p)
        self.folder, self.paths = folder, [folder / "a.parquet", folder / "p.parquet"]
        for side, path in zip(self.sides, self.paths, strict=True):
            side.write(path)
        self.lists = peers.per_image(*self.columns)
        self.table = {"frame": p["frame"], "score": p["score"]} | dict(
            zip(("x1", "y1", "x2", "y2"), p["boxes"].T, strict=True)
        )

    def result(self, **settings):
        return boxeval.evaluate(*self.sides, **settings)

    def command(self, name, *more):
        with contextlib.redirect_stdout(io.StringIO()), pytest.raises(SystemExit, match=r"^0$"):
            main(map(str, [name, *self.paths, *more]))


def of_result(function, **options):
    return lambda data: function(data.result(), **options)


WORK = {
    "from_frames": lambda data: Boxes.from_frames(data.lists[1]),
    "from_table": lambda data: Boxes.from_table(data.table),
    "relabel": lambda data: data.sides[1].relabel({1: "player"}),
    "selecting rows": lambda data: data.sides[1][data.sides[1].score > 0.5],
    "write, Parquet": lambda data: data.sides[1].write(data.folder / "out.parquet"),
    "write, COCO": lambda data: data.sides[1].write(data.folder / "out.json"),
    "read": lambda data: boxeval.read(data.paths[1]),
    "evaluate": Data.result,
    "evaluate with a region": functools.partial(Data.result, region=REGION),
    "per_frame": lambda data: data.result().per_frame,
    "matches": lambda data: data.result().matches,
    "best_f1": lambda data: boxeval.pr_curve(*data.sides).best_f1,
    **{
        f"mAP, {name}": lambda data, name=name: boxeval.mean_average_precision(
            *data.sides, protocol=name
        )
        for name in ("coco", "voc12", "plain")
    },
    "verify": lambda data: boxeval.verify(*data.sides, sample=300),
    "evaluate_files": lambda data: boxeval.evaluate_files(*data.paths),
    "compare": lambda data: boxeval.compare(data.sides[0], {"p": data.sides[1]}),
    "disagreements": lambda data: boxeval.disagreements(data.result(), data.result(rule="greedy")),
    "paired_difference": lambda data: boxeval.paired_difference(
        data.result(), data.result(rule="greedy")
    ),
    "slices": of_result(boxeval.slices, by_sequence=lambda key: key % 2),
    **{function.__name__: of_result(function) for function in ANALYSES},
    "overlay": lambda data: viz.overlay(data.result(), 5, sequence=0),
    **{
        f"boxeval {name}": lambda data, name=name: data.command(name)
        for name in ("evaluate", "map", "verify", "compare")
    },
    "boxeval report": lambda data: data.command("report", "-o", data.folder / "report.html"),
}


def test_growth(note, tmp_path):
    seconds = {name: [] for name in WORK}
    for frames in FRAMES:
        data = Data(frames, tmp_path)
        for name, work in WORK.items():
            times = []
            for _ in range(2):
                start = time.perf_counter()
                work(data)
                times.append(time.perf_counter() - start)
            seconds[name].append(min(times))
    sizes = " | ".join(f"{frames:,}" for frames in FRAMES)
    note(f"\n| ms for `court` frames | {sizes} | Last step |\n|---|---|---|---|---|")
    for name, times in seconds.items():
        cells = " | ".join(f"{1e3 * each:.1f}" for each in times)
        note(f"| {name} | {cells} | {times[2] / times[1]:.1f}× |")
