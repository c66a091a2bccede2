import json
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pandas as pd
import pytest
from scenes import coco_dataset, counts, grid_boxes, scene, write_json

from boxeval import InputError, ShardError, evaluate, evaluate_files, mean_average_precision, read
from boxeval.streaming import running, spilling


def tables(seed=0, sequences=3, shuffled=False):
    """Sequences in an order that is not that of their names, and one on each side only."""
    found = []
    for number, side in enumerate(
        scene(seed, make=grid_boxes, frames=40, sizes=(500, 700), sequences=sequences)
    ):
        boxes = side.pop("boxes") * 25
        table = pd.DataFrame(
            side | dict(zip(["x_min", "y_min", "x_max", "y_max"], boxes.T, strict=True))
        )
        table = table if shuffled else table.sort_values(["sequence", "frame"], kind="stable")
        if sequences == 1:
            found.append(table.drop(columns="sequence"))
            continue
        names = table["sequence"].map(lambda value: f"clip{9 + value}")
        found.append(table.assign(sequence=names.mask(table["sequence"] == 2, f"only{number}")))
    return found


def write(table, path, layout):
    if layout == "csv":
        table.to_csv(path := path.with_suffix(".csv"), index=False)
    elif layout == "parquet":
        table.to_parquet(path := path.with_suffix(".parquet"), index=False, row_group_size=40)
    elif layout == "hive":
        table.to_parquet(path, index=False, partition_cols=["sequence"], row_group_size=40)
    else:
        path.mkdir()
        for name, rows in table.groupby("sequence"):
            sizes = {"w": rows["x_max"] - rows["x_min"], "h": rows["y_max"] - rows["y_min"]}
            rows = rows.assign(**sizes, track=-1, last=rows.get("score", 1))
            rows[["frame", "track", "x_min", "y_min", "w", "h", "last"]].to_csv(
                path / f"{name}.txt", header=False, index=False
            )
    return path


def write_pair(folder, sides, layouts):
    return [
        write(table, folder / name, layout)
        for table, name, layout in zip(sides, ("gt", "pred"), layouts, strict=True)
    ]


def assert_as_in_memory(paths, **options):
    sides = [read(path, frame_offset=0) for path in paths]
    for scope in ("all", "shared"):
        expected, given = (
            evaluate(*sides, scope=scope),
            options | {"frame_offset": 0, "scope": scope},
        )
        result = evaluate_files(*paths, keep_per_frame=True, **given)
        assert result.to_dict() == expected.to_dict()
        assert result.per_frame.equals(expected.per_frame)
        assert result.matches is None
        for protocol in ("coco", "plain"):
            expected = mean_average_precision(*sides, protocol=protocol, scope=scope)
            assert (
                evaluate_files(*paths, protocol=protocol, **given).to_dict() == expected.to_dict()
            )


@pytest.fixture
def pool():
    with ThreadPoolExecutor(2) as executor:
        yield executor


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("on_pool", [False, True])
@pytest.mark.parametrize(
    "layouts",
    [
        ("csv", "csv"),
        ("parquet", "parquet"),
        ("hive", "parquet"),
        ("mot", "mot"),
        ("parquet", "csv"),
    ],
)
def test_equals_the_result_in_memory(tmp_path, pool, layouts, on_pool, shuffled):
    paths = write_pair(tmp_path, tables(shuffled=shuffled), layouts)
    assert_as_in_memory(paths, chunk_rows=70, executor=pool if on_pool else None)


@pytest.mark.parametrize("chunk_rows", [17, 64, 333, 10_000])
def test_ordered_rows_need_no_temporary_file(tmp_path, monkeypatch, chunk_rows):
    paths = write_pair(tmp_path, tables(sequences=1), ("parquet", "parquet"))
    monkeypatch.delattr(running, "by_bucket")
    assert_as_in_memory(paths, chunk_rows=chunk_rows)


def test_rows_that_cannot_be_regrouped_are_refused(tmp_path, monkeypatch):
    paths = write_pair(tmp_path, tables(shuffled=True), ("parquet", "parquet"))
    monkeypatch.setattr(spilling, "_LARGEST_BUCKET", 5)
    with pytest.raises(InputError, match=r"gt.parquet: its rows are out of frame order.*sort"):
        evaluate_files(*paths, chunk_rows=50)


def test_one_late_row_is_not_lost(tmp_path):
    a, p = tables(sequences=1)
    assert_as_in_memory(
        write_pair(tmp_path, (a, pd.concat([p[1:], p[:1]])), ("parquet", "parquet")), chunk_rows=50
    )


def test_frames_named_with_and_without_a_suffix(tmp_path):
    a, p = tables(sequences=1)
    named = (
        a.assign(frame=a["frame"].map("im{}.jpg".format)),
        p.assign(frame=p["frame"].map("im{}".format)),
    )
    result = evaluate_files(*write_pair(tmp_path, named, ("parquet", "parquet")), chunk_rows=50)
    assert counts(result) == counts(
        evaluate_files(*write_pair(tmp_path, (a, p), ("csv", "csv")), frame_offset=0)
    )


@pytest.mark.parametrize("on_pool", [False, True])
def test_text_ids_that_start_as_numbers(tmp_path, pool, on_pool):
    paths = tmp_path / "gt", tmp_path / "pred"
    for path, table in zip(paths, tables(), strict=True):
        path.mkdir()
        for name, rows in table.groupby("sequence"):
            label = rows["label"].astype(str) + ("ref" if name == "clip9" else "")
            rows.assign(label=label).drop(columns="sequence").to_csv(
                path / f"{name}.csv", index=False
            )
    assert_as_in_memory(paths, chunk_rows=70, executor=pool if on_pool else None)


@pytest.mark.parametrize("chunk_rows", [5, 70])
def test_frames_that_are_numbers_on_one_side_and_text_on_the_other(tmp_path, chunk_rows):
    a, p = tables(sequences=1)
    a = a.assign(frame=a["frame"].astype(str).replace("5", "005"))
    paths = write_pair(tmp_path, (a, p), ("parquet", "csv"))
    assert counts(evaluate_files(*paths, chunk_rows=chunk_rows)) == counts(
        evaluate(*map(read, paths))
    )


def test_formats_that_do_not_stream(tmp_path, pool):
    paths = write_json(tmp_path, *coco_dataset(0))
    sides = [read(path) for path in paths]
    assert (
        evaluate_files(*paths, protocol="coco", executor=pool).to_dict()
        == mean_average_precision(*sides).to_dict()
    )
    assert evaluate_files(*paths).to_dict() == evaluate(*sides).to_dict()
    assert evaluate_files(*paths, keep_matches=True).matches.equals(evaluate(*sides).matches)


def test_basketball_is_judged_as_a_whole(data, pool):
    paths = data / "basketball/gt", data / "basketball/pred"
    assert counts(evaluate_files(*paths, frame_offset=1, executor=pool)) == (44068, 19490, 1136)
    with pytest.raises(InputError, match="frame_offset=1"):
        evaluate_files(*paths, executor=pool)


def test_workers_read_their_own_shards(tmp_path, monkeypatch):
    paths = write_pair(tmp_path, tables(sequences=1), ("parquet", "parquet"))
    sent = []
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        submit = executor.submit
        monkeypatch.setattr(
            executor, "submit", lambda work, job: sent.append(job) or submit(work, job)
        )
        assert_as_in_memory(paths, executor=executor)
    assert sum(isinstance(job, running.Shard) for job in sent) >= 3 * 3


def test_a_failed_shard_is_named(tmp_path, pool, monkeypatch):
    paths = write_pair(tmp_path, tables(), ("mot", "mot"))
    with (paths[1] / "clip9.txt").open("a") as file:
        file.write("50,-1,1,1,nan,1,0.5\n")
    with pytest.raises(InputError, match=r"shard 2 of 4 \(sequence 'clip9'\).*clip9.txt, line \d+"):
        evaluate_files(*paths, executor=pool)
    monkeypatch.setattr(running, "in_frame_order", lambda *_: 1 / 0)
    with pytest.raises(ShardError, match=r"\(sequence '\w+'\) failed: ZeroDivisionError"):
        evaluate_files(*paths, executor=pool)


def dying_once(work, marker):
    """Work that kills the first worker to reach one of the clips."""

    def run(shard):
        if "clip9" in shard.name and not marker.exists():
            marker.touch()
            os._exit(1)
        return work(shard)

    return run


def test_a_dask_cluster_that_loses_a_worker(tmp_path, monkeypatch):
    from distributed import Client, LocalCluster

    paths = write_pair(tmp_path, tables(), ("mot", "mot"))
    given, marker = {"frame_offset": 0, "scope": "all"}, tmp_path / "killed"
    expected = evaluate_files(*paths, **given).to_dict()
    options = {
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": None,
        "local_directory": tmp_path / "dask",
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        workers = set(client.nthreads())
        executor = client.get_executor(pure=False)
        submit = executor.submit
        monkeypatch.setattr(
            executor, "submit", lambda work, job: submit(dying_once(work, marker), job)
        )
        assert evaluate_files(*paths, **given, executor=executor).to_dict() == expected
        assert evaluate_files(*paths, **given, executor=client).to_dict() == expected
        assert marker.exists()
        assert len(workers - set(client.nthreads())) == 1

        command = [
            "evaluate",
            *paths,
            "--frame-offset=0",
            "--scope=all",
            "--json",
            "--scheduler",
            cluster.scheduler_address,
        ]
        done = subprocess.run(
            [sys.executable, "-m", "boxeval", *command], capture_output=True, check=True
        )
        assert json.loads(done.stdout) == expected
