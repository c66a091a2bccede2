import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scenes import listed

from boxeval import Boxes, InputError, evaluate, mean_average_precision, read
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata
from boxeval.formats import read_pair


def rich(dtype=np.float64, box_format="xywh"):
    """Boxes with every column and every fact."""
    images = {"names": list("abc"), "sizes": np.array([[1, 2], [np.nan, np.nan], [5, 6]])}
    classes = {"names": ["cat", "dog"], "frequency": ["r", "f"]}
    return Boxes(
        np.array([[0.1, 2, 3, 4], [5, 6, 7, 8.3]], dtype),
        box_format=box_format,
        frame=Ids(np.array([2, 0]), ["007", "é", "7"], np.array([1, 2, 0]), images, True),
        label=Ids(np.array([3, 3]), None, np.array([7, 3]), classes, True),
        sequence=["s", "t"],
        track=[2**62 + 1, -1],
        score=np.array([0, 0.7], dtype),
        area=[1.5, 2],
        crowd=[True, False],
        ignore=[False, False],
        _metadata=Metadata(
            format="mot",
            normalized=False,
            is_video=True,
            score_is_flag=True,
            base_is_open=True,
            frames_count_from_one=True,
            image_labels={"negative": np.array([[0, 0]]), "not_exhaustive": np.array([[2, 1]])},
        ),
    )


def everything(boxes):
    found = {"box_format": boxes._box_format, "boxes": repr(boxes._coordinates)}
    for name, column in boxes._columns.items():
        found[name] = getattr(boxes, name).dtype, getattr(boxes, name).tolist()
        if isinstance(column, Ids) and column.listed is not None:
            details = {key: repr(np.array(values)) for key, values in column.details.items()}
            found[f"{name} listing"] = listed(boxes, name), details, column.complete
    found["metadata"] = boxes._metadata._replace(path=None, image_labels=None)
    found["image_labels"] = {
        kind: [
            (listed(boxes, "frame")[frame], listed(boxes, "label")[label]) for frame, label in pairs
        ]
        for kind, pairs in (boxes._metadata.image_labels or {}).items()
    }
    return found


@pytest.mark.parametrize(
    "boxes",
    [
        rich(),
        rich(np.float32, "cxcywh"),
        rich(box_format="xyxy"),
        rich()[:0],
        Boxes([]),
        Boxes([[0, 0, 1, 1]]),
    ],
)
def test_parquet_loses_nothing(tmp_path, boxes):
    boxes.write(tmp_path / "a.parquet")
    assert everything(read(tmp_path / "a.parquet")) == everything(boxes)


def test_version_one_stays_readable():
    assert everything(read(Path(__file__).with_name("version1.parquet"))) == everything(rich())


def test_parquet_keeps_the_facts_that_the_checks_go_by(save, tmp_path):
    read(save("p/a.txt", "1 .5 .5 .2 .4 .9\n").parent).write(tmp_path / "p.parquet")
    labels = Ids(np.array([1])).listing([1, 2], complete=True)
    annotations = Boxes([[0.4, 0.3, 0.6, 0.7]], frame="a", label=labels, normalized=True)
    with pytest.raises(InputError, match="count from 0"):
        evaluate(annotations, read(tmp_path / "p.parquet"))
    assert evaluate(annotations, read(tmp_path / "p.parquet", label_offset=0)).tp == 1


@pytest.mark.parametrize(
    ("notes", "cause"), [('{"version": 2}', "version 2.*upgrade"), ('{"version": 1}', "damaged")]
)
def test_other_versions_are_refused(tmp_path, notes, cause):
    path = tmp_path / "a.parquet"
    rich().write(path)
    pq.write_table(pq.read_table(path).replace_schema_metadata({"boxeval": notes}), path)
    with pytest.raises(InputError, match=cause):
        read(path)


def test_damage_is_noticed(tmp_path):
    path = tmp_path / "a.parquet"
    Boxes(np.random.default_rng(0).random((1000, 4)), box_format="xywh").write(path)
    whole = path.read_bytes()
    for damaged in (whole[:-10], whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"a\.parquet: cannot be read"):
            read(path)


def test_parts_written_apart_are_one_data_set(tmp_path):
    for number, names in enumerate([["a.jpg", "b.jpg"], ["c.jpg", "d.jpg"]]):
        frames = Ids(
            np.array([2 * number]), None, np.arange(2) + 2 * number, {"names": names}, True
        )
        Boxes([[0, 0, 1, 1]], frame=frames).write(tmp_path / f"part-{number}.parquet")
    assert read(tmp_path).frame_names == {0: "a.jpg", 1: "b.jpg", 2: "c.jpg", 3: "d.jpg"}


@pytest.mark.parametrize("name", ["a.parquet", "a.json"])
def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch, name):
    path = tmp_path / name
    path.write_text("old")
    path.chmod(0o600)
    mode = path.stat().st_mode

    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        with pytest.raises(InputError, match="No space left"):
            rich().write(path)
    assert (list(tmp_path.iterdir()), path.read_text("utf-8")) == ([path], "old")
    rich().write(path)
    assert (len(read(path)), path.stat().st_mode) == (2, mode)


def test_mot_flags_survive_in_coco(save, tmp_path):
    gt = read(save("gt/s.txt", "1,1,0,0,9,9,0\n2,2,20,20,9,9,1\n3,2,20,20,9,9,1\n").parent)
    with pytest.raises(InputError, match="role"):
        gt.write(tmp_path / "a.json")
    gt.write(tmp_path / "a.json", role="annotations")
    read(save("p/s.txt", "2,1,20,20,9,9,0.5\n").parent).write(tmp_path / "p.json")
    result = evaluate(*read_pair(tmp_path / "a.json", tmp_path / "p.json"))
    assert (result.tp, result.fp, result.fn) == (1, 0, 1)


def test_normalised_boxes_need_sizes_for_coco(save, tmp_path):
    folder = save("gt/a.txt", "0 .5 .5 .2 .4\n").parent
    with pytest.raises(InputError, match="image_size"):
        read(folder).write(tmp_path / "a.json")
    read(folder, image_size=(100, 50)).write(tmp_path / "a.json")
    saved = json.loads((tmp_path / "a.json").read_text("utf-8"))
    assert saved["annotations"][0]["bbox"] == [40, 15, 20, 20]
    assert saved["images"] == [{"id": "a", "file_name": "a", "width": 100, "height": 50}]


def test_lvis_lists_survive_in_coco(tmp_path):
    boxes = rich()._with(sequence=None)
    boxes.write(tmp_path / "a.json", role="annotations")
    saved = read(tmp_path / "a.json")
    assert saved._ids("label").details["frequency"] == ["f", "r"]
    assert everything(saved)["image_labels"] == {
        "negative": [("é", 7)],
        "not_exhaustive": [("007", 3)],
    }


def test_converted_files_score_alike_here_and_in_pycocotools(data, tmp_path):
    voc = data / "voc100"
    gt = read(voc / "gts/cvat_format")
    found = read(voc / "dets/abs_xywh", box_format="xywh", names=voc / "voc.names")
    expected = mean_average_precision(gt, found).map
    gt.write(tmp_path / "a.json")
    found.write(tmp_path / "named.json")
    found.write(tmp_path / "p.json", like=read(tmp_path / "a.json"))
    for name in ("named.json", "p.json"):
        assert mean_average_precision(
            *read_pair(tmp_path / "a.json", tmp_path / name)
        ).map == pytest.approx(expected)

    coco = COCO(tmp_path / "a.json")
    oracle = COCOeval(coco, coco.loadRes(str(tmp_path / "p.json")), "bbox")
    oracle.evaluate()
    oracle.accumulate()
    oracle.summarize()
    assert oracle.stats[0] == pytest.approx(expected)
