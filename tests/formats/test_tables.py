import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from scenes import image_sizes, listed

from boxeval import Boxes, InputError, evaluate, read
from boxeval.formats import read_pair

CSV = "frame,label,x_min,y_min,x_max,y_max,score\n1,café,1.5,2,30,40,0.9\n2,dog,5,6,7,1234.5,0.25\n"
EXPECTED = ([1, 2], ["café", "dog"], [[1.5, 2, 30, 40], [5, 6, 7, 1234.5]], [0.9, 0.25])
COLUMNS = {
    "frame": [1, 2],
    "label": ["café", "dog"],
    "x1": [1.5, 5],
    "y1": [2, 6],
    "x2": [30, 7],
    "y2": [40.0, 1234.5],
    "confidence": [0.9, 0.25],
}


def summary(boxes):
    return boxes.frame.tolist(), boxes.label.tolist(), boxes.boxes.tolist(), boxes.score.tolist()


def quoted(text):
    return "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r").rstrip(),
        CSV.replace(",", "\t"),
        CSV.replace(",", " , "),
        CSV.replace(",", ";"),
        "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CSV.replace("1234.5", '"1,234.5"'),
        quoted(CSV).replace(".", ","),
        CSV.replace("x_min,y_min", " X Min (px),YMIN").replace("frame", "Frame No."),
        CSV.replace("\n", "\n\n,,,,,,\n \n"),
        CSV.replace("\n", ",,\n"),
        CSV.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,"),
        "Detections, run 3,,,,,\n\n" + CSV,
        "".join(f'{line},"a note,\n""over"" lines"\n' for line in CSV.splitlines()).replace(
            'score,"a note,\n""over"" lines"', "score,note"
        ),
    ],
)
@pytest.mark.parametrize("blocks", ["one", "many"])
def test_csv_variants(save, monkeypatch, text, blocks):
    if blocks == "many":
        monkeypatch.setattr("boxeval.formats._io.lines.CHUNK_BYTES", 5)
    assert summary(read(save("a.CSV", text))) == EXPECTED


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,cat,1,2", "4 columns.*cut short"),
        ('3,cat,1,2,3,4,"0.', "cut short"),
        ('3,cat,1,2,3,4,"0.5\n4,cat,1,2,3,4,0.5\n', "never closed"),
        ("3,cat,1,2,3,4,", "score"),
        ("3,cat,1,,3,4,0.5\n", "finite"),
        ("3,,1,2,3,4,0.5\n", "has no label"),
        (",cat,1,2,3,4,0.5\n", "has no frame"),
        ("3,cat,1,2,three,4,0.5\n", "x_max 'three'"),
        ('3,cat,1.5,2,"3,5",4.5,0.5\n', "decimal mark"),
        (b"3,caf\xe9,1,2,3,4,0.5\n", "UTF-8"),
    ],
)
def test_csv_errors_name_the_line(save, small_blocks, row, cause):
    row = row if isinstance(row, bytes) else row.encode()
    with pytest.raises(InputError, match=rf"a\.csv, line 7: .*{cause}"):
        read(save("a.csv", f"Title\n{CSV}\n,,,,,,\n".encode() + row))


@pytest.mark.parametrize(("delimiter", "number"), [(";", "1.234"), ("\t", "1,234")])
def test_thousands_or_decimals(save, delimiter, number):
    path = save("a.csv", f"x1 y1 x2 y2\n0 0 {number} 5\n".replace(" ", delimiter))
    with pytest.raises(InputError, match=r"line 2.*set decimal"):
        read(path)
    widths = {mark: read(path, decimal=mark).boxes[0, 2] for mark in ".,"}
    assert widths.pop(number[1]) == 1.234
    assert list(widths.values()) == [1234]


def test_frames_with_thousands_separators_are_refused(save):
    with pytest.raises(InputError, match="frame '1,001'"):
        read(save("a.csv", CSV.replace("\n2,", '\n"1,001",')))


def test_padded_ids_stay_apart_wherever_they_come(save, small_blocks):
    rows = [*map(str, range(1, 40)), "007"]
    path = save("a.csv", "image,x1,y1,x2,y2\n" + "".join(f"{row},0,0,1,1\n" for row in rows))
    assert read(path).frame.tolist() == rows


def test_a_row_without_a_box_lists_its_image(save):
    header = "file_name,class,xmin,ymin,xmax,ymax,width,height,image_width,image_height\n"
    boxes = read(save("a.csv", header + "b.jpg,,,,,,,,8,4\na.jpg,cat,1,2,3,4,2,2,10,5\n"))
    assert (boxes.frame.tolist(), boxes.boxes.tolist()) == (["a.jpg"], [[1, 2, 3, 4]])
    assert listed(boxes, "frame") == ["b.jpg", "a.jpg"]
    assert image_sizes(boxes).tolist() == [[8, 4], [10, 5]]


def test_open_images(save):
    header = "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsGroupOf\n"
    path = save("a.csv", header + "0a1,x,/m/01,1,.1,.2,.3,.4,0,1\n0a1,x,/m/01,1,.1,.2,.3,.4,0,-1\n")
    boxes = read(path, names={"/m/01": "Cat"})
    assert (boxes.boxes[0].tolist(), boxes.crowd.tolist()) == ([0.1, 0.3, 0.2, 0.4], [True, False])
    assert (boxes._metadata.normalized, boxes.label_names) == (True, {"/m/01": "Cat"})


@pytest.mark.parametrize(
    ("names", "options", "expected"),
    [
        ("left top right bottom", {}, [10, 20, 30, 40]),
        ("x0 y0 x1 y1", {}, [10, 20, 30, 40]),
        ("bb_left bb_top bb_width bb_height", {}, [10, 20, 40, 60]),
        ("cx cy w h", {}, [-5, 0, 25, 40]),
        ("x y w h", {"box_format": "xywh"}, [10, 20, 40, 60]),
        ("a b c d", {"columns": {"boxes": list("abcd")}, "box_format": "xyxy"}, [10, 20, 30, 40]),
        ("a y_min c y_max", {"columns": {"x_min": "A", "xmax": "c"}}, [10, 20, 30, 40]),
        ("bbox_x bbox_y bbox_width bbox_height width", {"box_format": "xywh"}, [10, 20, 40, 60]),
    ],
)
def test_box_columns(names, options, expected):
    table = dict(zip(names.split(), [[10], [20], [30], [40], [640]], strict=False))
    assert Boxes.from_table(table, **options).boxes.tolist() == [expected]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("x y w h", "box_format"),
        ("a b c d", "found no box"),
        ("x1 y1 x2 y2 xmin ymin", "can be any of"),
        ("x1 y1 x2 y2 picture", "'frame': 'picture'"),
        ("x1 y1 x2 y2 frame pred_class", "'label': 'pred_class'"),
        ("x1 y1 x2 y2 frame camera", "'sequence': 'camera'"),
        ("x1 y1 x2 y2 score conf", "'score' or 'conf'"),
        ("x1 y1 x2 y2 frame image_id", "'frame' or 'image_id'"),
    ],
)
def test_open_readings_name_the_option(names, cause):
    with pytest.raises(InputError, match=cause):
        Boxes.from_table({name: [1] for name in names.split()})


def test_an_id_and_a_name_go_together():
    table = {"xyxy": [[0, 0, 1, 1]] * 3, "class_id": [4, 2, 4], "class_name": ["a", "b", "a"]}
    assert Boxes.from_table(table).label_names == {2: "b", 4: "a"}
    with pytest.raises(InputError, match="choose with columns"):
        Boxes.from_table(table | {"class_name": ["a", "b", "c"]})


@pytest.mark.parametrize(
    "table",
    [
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
        pa.concat_tables([pa.table(COLUMNS)[:1], pa.table(COLUMNS)[1:]]),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast({"label": pl.Categorical, "frame": pl.UInt8}),
        pd.DataFrame(COLUMNS).assign(anything=[object(), 1]),
        pd.DataFrame(COLUMNS).astype({"label": "category", "x2": "Int32"}).set_index("frame"),
    ],
)
def test_data_frames(table):
    assert summary(Boxes.from_table(table)) == EXPECTED


def test_bad_data_frames():
    frame = pd.DataFrame(COLUMNS).assign(x1=[1, np.nan])
    with pytest.raises(InputError, match="table, row 1"):
        Boxes.from_table(frame)
    assert len(Boxes.from_table(frame, drop_invalid=True)) == 1
    assert len(Boxes.from_table(frame[:0])) == 0
    for wrong in (frame.assign(frame=[1, "a"]), [1, 2], None):
        with pytest.raises(InputError, match="table"):
            Boxes.from_table(wrong)


def lines(box):
    return "".join(
        json.dumps({"frame": frame, "label": label, "bbox": box(corners), "score": score}) + "\n"
        for frame, label, corners, score in zip(*EXPECTED, strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        lines(list),
        lines(str),
        lines(lambda corners: dict(zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True))),
        "\ufeff" + lines(list).replace("\n", "\r\n\r\n"),
    ],
)
def test_json_lines(save, small_blocks, text):
    assert summary(read(save("a.jsonl", text), box_format="xyxy")) == EXPECTED


def test_json_ids_that_look_like_dates(save):
    path = save("a.jsonl", '{"video": "2024-05-01", "frame": 1, "xyxy": [0, 0, 1, 1]}\n')
    assert read(path).sequence.tolist() == ["2024-05-01"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"frame": 3, "bbox": [1, 2', "whole JSON object"),
        ('{"frame": 3, "label": "a", "bbox": [1, 2], "score": 1}', "four numbers"),
        ('{"frame": 3, "label": "a", "bbox": [1, 2, 3, 4]}', "score"),
        ('{"frame": "x", "label": "a", "bbox": [1, 2, 3, 4], "score": 1}', "changed from"),
        ('{"a": ' + "[" * 100_000 + "]" * 100_000 + "}\n", "limit of 64"),
    ],
    ids=range(5),
)
def test_json_errors_name_the_line(save, row, cause):
    with pytest.raises(InputError, match=rf"a\.jsonl, line 4: .*{cause}"):
        read(save("a.jsonl", lines(list) + "\n" + row), box_format="xyxy")


def test_shared_options_go_where_they_are_needed(save):
    gt = save("gt.csv", "shot,x_min,y_min,x_max,y_max\n1,10,20,40,60\n")
    found = save("p.csv", "shot,x,y,w,h,p\n1,10,20,30,40,0.5\n")
    sides = read_pair(gt, found, box_format="xywh", columns={"frame": "shot", "score": "p"})
    assert [side.boxes.tolist() for side in sides] == [[[10, 20, 40, 60]]] * 2
    assert sides[1].score.tolist() == [0.5]
    with pytest.raises(InputError, match="score_column: means nothing"):
        read_pair(gt, found, score_column="last")


def test_a_folder_of_tables(save, tmp_path):
    for name in ("clips/a.csv", "clips/b.csv", "parts/part-0.csv", "parts/part-1.csv"):
        save(name, CSV)
    assert read(tmp_path / "clips").sequence.tolist() == ["a", "a", "b", "b"]
    assert read(tmp_path / "clips", files_are="parts").sequence is None
    assert read(tmp_path / "parts").sequence is None


@pytest.mark.parametrize("label", ["cat", 3])
def test_a_parquet_row_without_a_box_lists_its_image(tmp_path, label):
    corners = {name: [None, 1.0] for name in ("x1", "y1", "x2", "y2")}
    table = pa.table({"image": ["b.jpg", "a.jpg"], "label": [None, label], **corners})
    pq.write_table(table, tmp_path / "a.parquet")
    boxes = read(tmp_path / "a.parquet")
    assert (boxes.frame.tolist(), boxes.label.tolist()) == (["a.jpg"], [label])
    assert listed(boxes, "frame") == ["b.jpg", "a.jpg"]


def test_normalised_tables_take_their_sizes_from_images(save, tmp_path):
    Image.new("RGB", (100, 50)).save(tmp_path / "a.png")
    shares = save("gt.csv", "image,x1,y1,x2,y2\na.png,.1,.2,.5,.6\n")
    pixels = save("p.csv", "image,x1,y1,x2,y2\na.png,10,10,50,30\n")
    sides = read_pair(shares, pixels, normalized=True, images=tmp_path)
    assert evaluate(*sides, min_iou=0.99).tp == 1
    with pytest.raises(InputError, match="up to 50"):
        read(pixels, normalized=True)
    with pytest.raises(InputError, match="not a folder"):
        read(shares, images=shares)
