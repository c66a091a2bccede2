"""Nothing that an input says about its classes, frames or sequences is dropped."""

import gzip
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scenes import counts

from boxeval import (
    Boxes,
    Evaluator,
    InputError,
    evaluate,
    evaluate_files,
    match,
    mean_average_precision,
    read,
)
from boxeval.formats import convert, read_pair

A, B = [10, 10, 30, 30], [50, 50, 70, 70]
CORNERS = {"x1": [10, 50], "y1": [10, 50], "x2": [30, 70], "y2": [30, 70]}


def results(path, x, shape=(100, 400)):
    """As Ultralytics' `Results`."""
    boxes = SimpleNamespace(xyxy=np.array([[x, 0, x + 20.0, 50]]), conf=[0.9], cls=[0.0], id=None)
    return SimpleNamespace(boxes=boxes, path=path, names={0: "cat"}, orig_shape=shape)


@pytest.mark.parametrize("name", ["{}", "photo {}"])
def test_results_are_joined_by_their_paths(save, name):
    names = {name.format(k): 30 * k for k in range(12)}
    for stem, x in names.items():
        folder = save(f"labels/{stem}.txt", f"0 {(x + 10) / 400} .25 .05 .5\n").parent
    found = [results(f"/data/images/{stem}.jpg", names[stem]) for stem in sorted(names)]
    targets = [{"boxes": [[x, 0, x + 20, 50]], "file_name": f"{k}.png"} for k, x in names.items()]
    for annotations in (read(folder), targets, Boxes.from_frames(targets)):
        for predictions in (found, Boxes.from_frames(found)):
            evaluator = Evaluator()
            evaluator.update(annotations, predictions)
            assert counts(evaluate(annotations, predictions)) == (12, 0, 0)
            assert counts(evaluator.compute()) == (12, 0, 0)


@pytest.mark.parametrize("path", ["image{}.jpg", "clip.mp4", "/tmp/other{}.jpg", "00{}1.jpg"])
def test_paths_that_the_annotations_do_not_know_leave_the_order_to_decide(path):
    found, boxes = (
        [results(path.format(k), 30 * k) for k in (0, 1)],
        [[0, 0, 20, 50], [30, 0, 50, 50]],
    )
    with_ids = [{"boxes": [box], "image_id": 7 - k} for k, box in enumerate(boxes)]
    for annotations in (Boxes(boxes, frame=[0, 1]), with_ids, [[box] for box in boxes]):
        assert counts(evaluate(annotations, found)) == (2, 0, 0)


@pytest.mark.parametrize("key", ["class", "class_name", "category", "Labels", "ClassId"])
def test_classes_in_dicts(key):
    a, p = ([{"boxes": [A], key: [name]}] for name in ("cat", "dog"))
    assert counts(evaluate(a, p)) == (0, 1, 1)


def every_table(columns, folder, name):
    table, path = pd.DataFrame(columns), folder / name
    table.to_csv(path.with_suffix(".csv"), index=False)
    table.to_parquet(path.with_suffix(".pq"))
    table.to_json(path.with_suffix(".jsonl"), orient="records", lines=True)
    Boxes.from_table(table).write(path.with_suffix(".parquet"))
    files = [path.with_suffix(end) for end in (".csv", ".pq", ".jsonl", ".parquet")]
    return [table, pl.DataFrame(columns), columns, *files]


def load(table, **options):
    return (read if hasattr(table, "suffix") else Boxes.from_table)(table, **options)


@pytest.mark.parametrize(
    ("column", "values", "field"),
    [("species", ["cat", "dog"], "label"), ("game_id", [4, 9], "sequence")],
)
def test_a_shared_column_that_could_be_a_key_is_asked_about(tmp_path, column, values, field):
    a, p = (
        every_table(CORNERS | {"frame": [1, 1], column: own}, tmp_path, name)
        for name, own in (("a", values), ("p", values[::-1]))
    )
    for sides in zip(a, p, strict=True):
        with pytest.raises(InputError, match=f"columns={{'{field}': '{column}'}}"):
            evaluate(*map(load, sides))
        assert counts(evaluate(*(load(side, columns={field: column}) for side in sides))) == (
            0,
            2,
            2,
        )
        assert evaluate(*map(load, sides), check=False).tp == 2
    with pytest.raises(InputError, match=column):
        evaluate_files(a[3], p[3])
    with pytest.raises(InputError, match=column):
        evaluate([{"boxes": [A, B], column: values}], [{"boxes": [A, B], column: values[::-1]}])


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"id": [1, 2], "occluded": [0, 1]}, {"id": [2, 1], "occluded": [1, 0]}),
        ({"by": ["ann", "bob"]}, {"by": ["model", "model"]}),
        ({"frame": [1, 2], "weather": ["sun", "rain"]},) * 2,
        ({"label": [1, 2], "kind": ["pet", "wild"]},) * 2,
        ({"speed": [0.5, 1.5]}, {"speed": [1.5, 0.5]}),
        ({"species": ["cat", "dog"]}, {}),
    ],
)
def test_a_column_that_could_change_nothing_is_not(tmp_path, ours, theirs):
    a, p = (
        every_table(CORNERS | {"frame": [1, 1]} | own, tmp_path, name)
        for name, own in (("a", ours), ("p", theirs))
    )
    assert {evaluate(*map(load, sides)).tp for sides in zip(a, p, strict=True)} == {2}


def test_crowds_in_supervision_detections():
    def detections(boxes, **data):
        nothing = dict.fromkeys(("confidence", "class_id", "tracker_id"))
        return SimpleNamespace(xyxy=np.array(boxes, float), data=data, **nothing)

    truth = detections([A, B], iscrowd=np.array([0, 1]), mood=np.array(["a", "b"]))
    assert counts(evaluate([truth], [detections([A])])) == (1, 0, 0)


def test_boxes_that_state_their_format():
    class BoundingBoxes(np.ndarray):
        format = SimpleNamespace(name="XYWH")

    sized = np.array([[10.0, 10, 20, 20]]).view(BoundingBoxes)
    assert Boxes(sized).boxes.tolist() == Boxes.from_frames([sized]).boxes.tolist() == [A]
    assert match(sized, [A]).ious.tolist() == [1]


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 7, name="frame"), pd.Index(["a.jpg", "b.jpg"])])
def test_frames_in_the_index(tmp_path, index):
    table = pd.DataFrame(CORNERS, index)
    table.to_parquet(tmp_path / "a.parquet", row_group_size=1)
    table.to_csv(tmp_path / "a.csv")
    for source in (table, tmp_path / "a.parquet", tmp_path / "a.csv"):
        assert load(source).frame.tolist() == index.tolist()
    assert len(evaluate_files(*[tmp_path / "a.parquet"] * 2, keep_per_frame=True).per_frame) == 2


def test_an_unnamed_index_of_numbers_is_asked_about_only_if_they_repeat():
    assert Boxes.from_table(pd.DataFrame(CORNERS, [3, 8])).frame is None
    with pytest.raises(InputError, match="index has repeated numbers"):
        Boxes.from_table(repeated := pd.DataFrame(CORNERS, [3, 3]))
    assert Boxes.from_table(repeated, columns={"frame": None}).frame is None


def test_names_from_a_series(save):
    names = pd.Series({1: "cat", 2: "dog", 3: "bird"})
    assert read(save("p/a.txt", "1 .5 .5 .2 .2\n").parent, names=names).label_names[1] == "cat"


def test_compressed_files_among_plain_ones(save):
    for name, row in (("yolo", "0 .5 .5 .2 .2\n"), ("mot", "1,1,5,5,9,9\n")):
        save(f"{name}/a.txt", row)
        assert len(read(save(f"{name}/b.txt.gz", gzip.compress(row.encode())).parent)) == 2


def coco(save, names, labels):
    boxes = [{"image_id": 1, "category_id": k, "bbox": [30 * k, 0, 20, 20]} for k in labels]
    categories = [{"id": key, "name": name} for key, name in names.items()]
    images = [{"id": 1, "file_name": "a.jpg", "width": 400, "height": 100}]
    return save(
        "a.json", json.dumps({"images": images, "categories": categories, "annotations": boxes})
    )


def yolo(save, labels, offset):
    rows = (f"{k + offset} {(30 * k + 10) / 400} .1 .05 .2 .9\n" for k in labels)
    return save("p/a.txt", "".join(rows)).parent


def test_parquet_keeps_that_classes_count_from_zero(save, tmp_path):
    a, p = coco(save, {1: "a", 2: "b", 3: "c"}, [2, 3]), yolo(save, [2, 3], -1)
    convert(p, tmp_path / "p.parquet")
    for path in (p, tmp_path / "p.parquet"):
        with pytest.raises(InputError, match=r"count from 0.*label_offset=1"):
            evaluate_files(a, path)
        assert evaluate_files(a, path, label_offset=1).tp == 2


def test_a_class_list_with_an_unused_first_entry(save):
    a, p = coco(save, {0: "animals", 1: "cat", 2: "dog"}, [1, 2]), yolo(save, [1, 2], -1)
    with pytest.raises(InputError, match="label_offset=1,"):
        evaluate_files(a, p)
    assert evaluate_files(a, p, protocol="coco", label_offset=1).map == pytest.approx(1)


def test_two_classes_of_one_name(save):
    a, p = coco(save, {0: "cat", 1: "cat"}, [1]), yolo(save, [1], -1)
    assert evaluate_files(a, p, protocol="coco", names=["cat"]).map == pytest.approx(1)


def test_results_from_one_against_classes_from_zero(save):
    a = coco(save, dict(enumerate("abc")), [0, 1])
    record = {"image_id": 1, "score": 0.9}
    rows = [record | {"category_id": k + 1, "bbox": [30 * k, 0, 20, 20]} for k in (0, 1)]
    sides = read_pair(a, save("predictions.json", json.dumps(rows)))
    evaluator = Evaluator()
    evaluator.update(*sides)
    for result in (evaluate(*sides), evaluator.compute()):
        assert (counts(result), result.settings.label_offset) == ((2, 0, 0), -1)
    assert mean_average_precision(*sides).map == pytest.approx(1)


def test_classes_that_are_named_by_numbers(save):
    a = read(coco(save, {k + 1: str(k) for k in range(10)}, range(2, 11)))
    table = {"image_id": [1] * 9, "class_name": list(range(1, 10)), "xyxy": a.boxes.tolist()}
    pd.DataFrame(table).to_csv(path := save("p.csv", ""), index=False)
    assert evaluate(a, Boxes.from_table(table)).tp == evaluate(a, read(path)).tp == 9

    box = "<xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
    xml = f"<annotation><object><name>23</name><bndbox>{box}</bndbox></object></annotation>"
    paths = save("voc/a.xml", xml).parent, save("text/a.txt", "23 .9 1 1 9 9\n").parent
    assert evaluate_files(*paths, box_format="xyxy").tp == 1


@pytest.mark.parametrize("column", ["frame", "sequence"])
def test_ids_with_zeros_before_them(save, column):
    def table(name, spelling):
        ids = (
            f"{k:{spelling}},1" if column == "sequence" else f"{k:{spelling}}"
            for k in range(1, 201)
        )
        header = "sequence,frame" if column == "sequence" else "frame"
        return save(name, f"{header},x1,y1,x2,y2\n" + "".join(f"{k},0,0,9,9\n" for k in ids))

    paths = table("a.csv", "03"), table("p.csv", "")
    assert counts(evaluate(*read_pair(*paths))) == counts(evaluate_files(*paths)) == (200, 0, 0)


def test_rows_of_one_image_each_are_not_taken_for_mot(save):
    with pytest.raises(InputError, match="VisDrone"):
        read(save("gt/a.txt", "684,8,273,116,0,0,0,0\n406,119,265,70,1,4,0,1\n").parent)


@pytest.mark.parametrize("box_format", ["xyxy", "xywh"])
@pytest.mark.parametrize("fill", [-1, 0])
def test_padding_is_left_out(fill, box_format):
    entry = {"boxes": np.array([A, [fill] * 4, [fill] * 4]), "labels": np.array([3, -1, -1])}
    found, evaluator = entry | {"scores": np.array([0.9, -1, -1])}, Evaluator(box_format=box_format)
    evaluator.update([entry | {"image_id": 1}] * 2, [found] * 2)
    assert counts(evaluator.compute()) == (1, 0, 0)
    assert len(Boxes(entry["boxes"], label=entry["labels"], box_format=box_format)) == 1


def test_image_sizes_beside_the_corners(save):
    labels = save("p/a.txt", "0 .1 .2 .1 .2\n").parent
    table = "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,{},{},0,10,10,30,30\n"
    assert evaluate_files(save("a.csv", table.format(200, 100)), labels).tp == 1
    with pytest.raises(InputError, match="size of image"):
        evaluate_files(save("a.csv", table.format(20, 20)), labels)


def test_polars_strings_with_an_image_without_objects():
    table = {"image": ["a", "b"], "label": ["cat", None]} | {
        k: [v[0], None] for k, v in CORNERS.items()
    }
    for frame in (pl.DataFrame(table), pl.DataFrame(table).cast({"label": pl.Categorical})):
        assert len(evaluate(Boxes.from_table(frame), Boxes([])).per_frame) == 2


@pytest.mark.parametrize("cells", [("", ""), ("0", "1")])
def test_a_first_column_without_a_name_that_holds_no_frames(save, cells):
    path = save("a.csv", ",x1,y1,x2,y2\n{},1,1,9,9\n{},1,1,9,9\n".format(*cells))
    assert (len(read(path)), read(path).frame) == (2, None)


def test_a_list_annotates_only_the_frames_that_it_has_in_each_sequence():
    def entries(**lengths):
        keys = [(sequence, frame) for sequence, count in lengths.items() for frame in range(count)]
        return [{"sequence": s, "frame": k, "boxes": [A] * (k != 1)} for s, k in keys]

    predictions = [entry | {"boxes": [A]} for entry in entries(long=5, short=5)]
    result = evaluate(entries(long=5, short=3), predictions, scope="annotated")
    assert counts(result) == (6, 2, 0)
