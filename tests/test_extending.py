"""A new column, format, protocol or metric needs only what CONTRIBUTING.md says it needs."""

import itertools
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scenes import counts, grid_boxes, scene, scene_boxes

from boxeval import Boxes, InputError, Protocol, evaluate, mean_average_precision, read, verify
from boxeval.formats import read_pair
from boxeval.formats._io import registry
from boxeval.formats._io.pairs import locate_pair
from boxeval.formats._io.sample import first_lines
from boxeval.formats._io.source import CERTAIN, NO, Format
from boxeval.metrics.base import Metric
from boxeval.metrics.partial import Partial, Rows
from boxeval.streaming.evaluators import BaseEvaluator
from boxeval.streaming.running import stream

WITH_A_NEW_COLUMN = """
from boxeval.data.schema import COLUMNS, Column
COLUMNS["visibility"] = Column("real", "visibility", "visible_share", default=1.0)

from boxeval import Boxes, read
from boxeval.data.concatenation import concatenate
from boxeval.streaming.spilling import by_bucket

box = [[0, 0, 9, 9]]
direct = Boxes(box * 2, frame=[1, 2], visibility=[0.5, 1])
direct.write("saved.parquet")
with open("table.csv", "w") as file:
    file.write("frame,x1,y1,x2,y2,Visible Share\\n1,0,0,9,9,0.5\\n2,0,0,9,9,1\\n")
((spilled, _),) = by_bucket([direct], [direct], 10, ("frame",))
for boxes in (
    direct[[1, 0]][::-1],
    read("saved.parquet"),
    read("table.csv"),
    Boxes.from_table({"xyxy": box * 2, "visibility": [0.5, 1]}),
    Boxes.from_frames([{"boxes": box, "visible_share": [0.5]}, {"boxes": box}]),
    concatenate([direct[:1], Boxes(box, frame=[2])]),
    spilled[spilled.frame.argsort()],
):
    print(boxes.visibility.tolist())
"""


def test_a_column_is_one_entry(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", WITH_A_NEW_COLUMN], cwd=tmp_path)
    assert printed.decode().splitlines() == ["[0.5, 1.0]"] * 7


def test_a_format_is_one_module_and_one_line(tmp_path, monkeypatch):
    def read_rows(source):
        rows = [line.split()[1:] for _, line in first_lines(source)]
        yield source.boxes(np.array(rows, float), label=[3] * len(rows))

    def detect(source):
        return CERTAIN if next(first_lines(source))[1].startswith("BOX") else NO

    module = SimpleNamespace(FORMAT=Format(read_rows, detect, box_format="xywh"))
    monkeypatch.setitem(sys.modules, "boxeval.formats.boxed", module)
    monkeypatch.setitem(registry.FORMATS, "boxed", ("boxed", ".txt"))
    (ours := tmp_path / "a.txt").write_text("BOX 10 10 20 20\n")
    (mot := tmp_path / "p.txt").write_text("1,1,10,10,20,20,0.5\n")
    assert read(ours, label_offset=-3, names=["cat"]).label_names == {0: "cat"}
    assert counts(evaluate(*read_pair(ours, mot), min_iou=1)) == (1, 0, 0)
    with pytest.raises(InputError, match=r"columns: means nothing to .*, which is boxed"):
        read(ours, columns={})


def without_every_third(pairing):
    filtered = np.arange(len(pairing.predictions)) % 3 == 0
    return pairing.with_columns({"crowd": None}, {"filtered": filtered})


@pytest.mark.parametrize(
    ("matcher", "method", "pixel_offset", "cap_per", "preparation"),
    list(
        itertools.product(
            ["best_free", "best_only", "exact"],
            ["101_point", "all_points"],
            [0, 1],
            ["class", "frame"],
            [None, without_every_third],
        )
    ),
)
def test_any_parts_make_a_protocol(matcher, method, pixel_offset, cap_per, preparation):
    parts = {"pixel_offset": pixel_offset, "cap_per": cap_per, "preparation": preparation}
    ranges = [("all", 0, 12), ("tiny", 0, 4)]
    protocol = Protocol("mine", matcher, method, "greedy", (0.2, 0.5), (2,), ranges, **parts)
    sides = scene_boxes(7, make=grid_boxes, frames=4)
    assert verify(*sides, protocol=protocol, backend="python").mismatches == ()
    assert 0 < mean_average_precision(*sides, protocol=protocol).map < 1


@pytest.mark.parametrize(
    "parts",
    [
        {"matcher": "voc"},
        {"method": "smooth"},
        {"rule": "gated"},
        {"min_iou": (0.5, 2)},
        {"max_predictions": (0,)},
        {"area_ranges": [("small", 0, 9)]},
        {"area_ranges": [("all", 0)]},
        {"cap_per": "image"},
        {"pixel_offset": 2},
        {"ties": "random"},
        {"preparation": "lvis"},
    ],
    ids=str,
)
def test_a_protocol_is_checked_when_it_is_built(parts):
    with pytest.raises(InputError, match=f"^{next(iter(parts))}"):
        Protocol(**{"name": "mine", "matcher": "best_free", "method": "all_points"} | parts)


class PredictedTracks(Metric):
    """The number of distinct predicted tracks in each sequence, which frames cannot add up to."""

    unit = "sequence"

    def measure(self, pairing, unit):
        units, unit_of = pairing.units(unit)
        kept, count = pairing.kept_classes() >= 0, len(units["sequence"].codes) if units else 1
        tracks = pairing.predictions.track[kept] if kept.any() else np.empty(0)
        found = [len(set(tracks[unit_of.predictions[kept] == k])) for k in range(count)]
        rows = Rows.of({"tracks": np.array(found)}, np.arange(count), count)
        return Partial.of(pairing, units, sequences=rows)

    def finish(self, partial):
        rows = partial.tables["sequences"]
        sequences = partial.units["sequence"].take(rows.unit_of()).tolist()
        return sorted(zip(sequences, rows.columns["tracks"].tolist(), strict=True))


@pytest.fixture(params=[int, str])
def tracked(request):
    """Both sides as tables, and what `PredictedTracks(min_score=0.3)` should give."""
    tables = []
    for side in scene(0, frames=40, sizes=(400, 600), sequences=5, flags=False):
        corners = dict(zip(["x1", "y1", "x2", "y2"], side.pop("boxes").T, strict=True))
        tables.append(pd.DataFrame(side | corners))
    tables[1]["track"] = np.random.default_rng(0).integers(200, size=600).astype(request.param)
    kept = tables[1][tables[1]["score"] >= 0.3]
    return tables, list(kept.groupby("sequence")["track"].nunique().items())


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize("on_pool", [True, False])
def test_files_stream_whole_sequences_with_their_tracks(tmp_path, tracked, in_order, on_pool):
    (tables, expected), paths = tracked, (tmp_path / "a.parquet", tmp_path / "p.parquet")
    for table, path in zip(tables, paths, strict=True):
        table = table.sort_values("sequence") if in_order else table
        table.to_parquet(path, index=False, row_group_size=25)
    metric = PredictedTracks(min_score=0.3)
    assert metric(*map(read, paths)) == expected
    with ThreadPoolExecutor(2) as pool:
        assert stream(metric, locate_pair(paths), pool if on_pool else None, 20) == expected


def test_an_evaluator_takes_the_frames_of_such_a_metric_as_they_come(tracked):
    tables, expected = tracked
    first, second = (BaseEvaluator(PredictedTracks(min_score=0.3)) for _ in range(2))
    for evaluator, frames in ((first, range(25)), (second, range(39, 19, -1))):
        for frame in frames:
            evaluator.update(*(Boxes.from_table(t[t["frame"] == frame]) for t in tables))
    assert first.merge(pickle.loads(pickle.dumps(second))).compute() == expected
