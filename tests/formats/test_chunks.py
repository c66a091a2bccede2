import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

from boxeval import InputError, read
from boxeval.formats import ReadOptions, read_chunks
from boxeval.formats._io.discovery import locate
from boxeval.formats._io.reading import by_sequence, chunks_of, first_chunk, read_whole

BOX = ["left", "top", "width", "height"]


def rows(count):
    rng = np.random.default_rng(count)
    table = pd.DataFrame({"frame": np.arange(count) // 3 + 1, "track": rng.integers(0, 9, count)})
    return table.assign(**{name: rng.random(count).round(4) * 64 for name in BOX}, score=0.5)


WRITERS = {
    "a.txt": lambda table, path: table.to_csv(path, header=False, index=False),
    "a.csv": lambda table, path: table.to_csv(path),
    "a.tsv": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "a.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "a.parquet": lambda table, path: table.to_parquet(
        path, row_group_size=max(40, len(table) // 3)
    ),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("threads", [1, 3])
def test_chunks_add_up_to_the_whole(tmp_path, small_blocks, name, threads):
    table, path, shares = rows(100), tmp_path / name, []
    WRITERS[name](table, path)
    options = ReadOptions(frame_offset=2, threads=threads)
    chunks = list(read_chunks(path, options, rows=10))
    list(chunks_of(locate(path, options)._replace(rows=10, report=shares.append)))
    assert 10 <= max(map(len, chunks)) < 20
    assert shares == sorted(shares)
    assert shares[-1] > 0.95
    for parts in (chunks, [read(path, frame_offset=2, threads=threads)]):
        np.testing.assert_allclose(np.concatenate([b._coordinates for b in parts]), table[BOX])
        np.testing.assert_array_equal(np.concatenate([b.frame for b in parts]), table["frame"] + 2)


@pytest.mark.parametrize("name", WRITERS)
def test_memory_does_not_follow_the_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr("boxeval.formats._io.lines.CHUNK_BYTES", 1 << 15)
    monkeypatch.setattr("boxeval.formats.parquet.reader._BATCH_ROWS", 1000)

    def peak(count):
        WRITERS[name](rows(count), tmp_path / name)
        before, most = pa.total_allocated_bytes(), 0
        tracemalloc.start()
        for _ in read_chunks(tmp_path / name, rows=1000):
            held = pa.total_allocated_bytes() - before + tracemalloc.get_traced_memory()[0]
            most = max(most, held)
        tracemalloc.stop()
        return most

    smaller = peak(30_000)
    assert peak(120_000) - smaller < 90_000 * 56 / 2


@pytest.mark.parametrize("name", WRITERS)
def test_no_rows_is_one_empty_chunk(tmp_path, name):
    WRITERS[name](rows(0), tmp_path / name)
    assert [len(chunk) for chunk in read_chunks(tmp_path / name)] == [0]
    assert len(read(tmp_path / name)) == 0


def test_ids_keep_one_type_across_chunks(save, small_blocks):
    def path(ids):
        return save("a.csv", "image,x1,y1,x2,y2\n" + "".join(f"{i},0,0,1,1\n" for i in ids))

    ids = ["a", *map(str, range(30))]
    assert [i for b in read_chunks(path(ids), rows=1) for i in b.frame.tolist()] == ids
    with pytest.raises(InputError, match="start as numbers"):
        list(read_chunks(path(ids[::-1]), rows=1))


def test_hive_partitions(tmp_path, small_blocks):
    table = rows(60).assign(video=["a b"] * 30 + ["7"] * 30)
    ds.write_dataset(
        pa.table(table),
        tmp_path,
        format="parquet",
        partitioning=["video"],
        partitioning_flavor="hive",
    )
    (tmp_path / "_SUCCESS").touch()
    expected = ["7"] * 30 + ["a b"] * 30
    assert read(tmp_path).sequence.tolist() == expected
    assert [s for b in read_chunks(tmp_path, rows=5) for s in b.sequence.tolist()] == expected


def test_parquet_files_as_parts_or_sequences(tmp_path):
    for name, part in (("take10", rows(20)[10:]), ("take2", rows(20)[:10])):
        part.to_parquet(tmp_path / f"{name}.parquet")
    assert read(tmp_path).frame.tolist() == rows(20)["frame"].tolist()
    rows(20).to_parquet(tmp_path / "take3.parquet")
    with pytest.raises(InputError, match="files_are"):
        read(tmp_path)
    boxes = read(tmp_path, files_are="sequences")
    assert boxes.sequence.tolist() == ["take2"] * 10 + ["take3"] * 20 + ["take10"] * 10


@pytest.mark.parametrize("wrong", [None, -1.0])
def test_parquet_errors_name_file_and_row(tmp_path, wrong):
    table = rows(100)
    table.to_parquet(tmp_path / "part-0.parquet")
    table.loc[77, "width"] = wrong
    pq.write_table(pa.table(table), tmp_path / "part-1.parquet", row_group_size=30)
    with pytest.raises(InputError, match=r"part-1\.parquet, row 77"):
        read(tmp_path)


@pytest.mark.parametrize("name", WRITERS)
def test_a_folder_is_read_one_sequence_at_a_time(tmp_path, name):
    for stem, count in (("x", 4), ("y", 5)):
        WRITERS[name](rows(count), (tmp_path / name).with_stem(stem))
    options = ReadOptions(files_are="sequences" if name.endswith("parquet") else None)
    folder, file = (locate(path, options) for path in (tmp_path, (tmp_path / name).with_stem("x")))
    parts = pickle.loads(pickle.dumps(by_sequence(folder, first_chunk(folder))))
    found = {stem: read_whole([source])[0].sequence.tolist() for stem, source in parts.items()}
    assert found == {"x": ["x"] * 4, "y": ["y"] * 5}
    assert by_sequence(file, first_chunk(file)) is None
