"""Data sets as Ultralytics, Roboflow and VOC lay them out, and files as people save them."""

import gzip
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scenes import counts

import boxeval
from boxeval import Boxes, InputError, ReadOptions, evaluate, evaluate_files, read
from boxeval.data.offsets import COCO_IDS

BOX, OUTLINE = "{} .5 .5 .2 .4\n", "{} .4 .3 .6 .3 .55 .7 .4 .5\n"
NAMES = "names: [cat, dog, bird]\n"
STEMS = {"beach": 0, "000012": 1}


@pytest.fixture
def split(save):
    """Saves two labelled images and one of the background."""

    def make(pattern, stems=STEMS, images=True):
        Image.new("RGB", (100, 50)).save(picture := io.BytesIO(), "JPEG")
        for stem in [*stems, "empty"] if images else ():
            save(f"{pattern.format('images')}/{stem}.jpg", picture.getvalue())
        for stem, label in stems.items():
            save(
                f"{pattern.format('labels')}/{stem}.txt", (OUTLINE if label else BOX).format(label)
            )

    return make


def predictions(save, first=1, with_names=True, stems=STEMS):
    records = [
        {"image_id": int(stem) if stem.isdecimal() else stem, "category_id": label + first}
        | {"bbox": [40, 15, 20, 20], "score": 0.9}
        | ({"file_name": f"{stem}.jpg"} if with_names else {})
        for stem, label in stems.items()
    ]
    return save("runs/val/predictions.json", json.dumps(records))


LAYOUTS = {
    "Ultralytics": ("set/{}/val", "set/{}/train", "train: images/train\nval: images/val\n"),
    "with a path": (
        "set/{}/val",
        "set/{}/train",
        "path: set\ntrain: images/train\nval: images/val\n",
    ),
    "moved": (
        "set/{}/val",
        "set/{}/train",
        "path: /content/set\ntrain: images/train\nval: images/val\n",
    ),
    "a list of folders": (
        "set/{}/val",
        "set/{}/train",
        "train: images/train\nvalidation: [images/val]\n",
    ),
    "a list of images": ("set/{}", "set/{}", "train: train.txt\nval: val.txt\n"),
    "Roboflow": (
        "set/valid/{}",
        "set/train/{}",
        "train: ../train/images\nval: ../valid/images\nnc: 3\n",
    ),
    "its client": (
        "set/valid/{}",
        "set/train/{}",
        "train: /x/set/train/images\nval: set-1/valid/images\n",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("first", "with_names"), [(1, True), (1, False), (0, False)])
def test_a_project_is_scored_at_the_first_try(save, split, run, layout, first, with_names):
    val, train, paths = LAYOUTS[layout]
    split(val)
    split(train, {"other": 2})
    save("set/val.txt", "./images/beach.jpg\nimages/000012.jpg\n/old/set/images/empty.jpg\n")
    save("set/train.txt", "./images/other.jpg\n")
    save("set/README.roboflow.txt", "Exported on 1 2 3\n")
    project, found = save("set/data.yaml", paths + NAMES), predictions(save, first, with_names)
    labels = project.parents[1] / val.format("labels")
    for path in (project, project.parent, *([labels] if val != train else ())):
        printed = json.loads(run("map", path, found, "--json"))
        assert printed["map"] == pytest.approx(1)
        assert printed["settings"]["label_offset"] == (-1 if first else None)
        assert [row["name"] for row in printed["per_class"]] == ["cat", "dog", "bird"]
    assert read(project, split="train").label.tolist() == [2]
    with pytest.raises(InputError, match=r"'beach.*do not list.*another data set or split"):
        evaluate_files(project, found, split="train")


def test_names_given_for_both_sides(save, split, run):
    split("{}")
    names, found = save("elsewhere/names.yaml", NAMES), predictions(save)
    printed = json.loads(run("map", found.parents[2] / "labels", found, "--names", names, "--json"))
    assert printed["map"] == pytest.approx(1)


def test_the_ids_of_coco_s_classes(save, split):
    stems = {"a": 0, "b": 11, "c": 60}
    split("{}/val", stems)
    project = save("coco.yaml", "val: images/val\nnc: 80\n")
    found = predictions(save, 0, stems={stem: COCO_IDS[k] for stem, k in stems.items()})
    result = evaluate_files(project, found)
    assert (counts(result), result.settings.label_offset) == ((3, 0, 0), "coco")


def test_a_root_without_a_yaml_file_needs_the_split(split, tmp_path):
    split("{}/val")
    split("{}/train", {"other": 2})
    with pytest.raises(InputError, match="has the splits 'train', 'val'; set split='val'"):
        read(tmp_path)
    assert [len(read(tmp_path, split=name)) for name in ("valid", "train")] == [2, 1]
    with pytest.raises(InputError, match="no split 'test'"):
        read(tmp_path, split="test")
    with pytest.raises(InputError, match="split: means nothing"):
        read(tmp_path / "labels/val", split="train")


@pytest.mark.parametrize("images", [True, False])
def test_labels_in_subfolders(save, split, tmp_path, images):
    split("{}/val", {"a": 0, "night/b": 1}, images)
    save("flat/b.txt", "1 .5 .5 .2 .4 .9\n")
    save("nested/night/b.txt", "1 .5 .5 .2 .4 .9\n")
    project = save("data.yaml", f"val: images/val\n{NAMES}")
    for name in ("flat", "nested"):
        found = save(f"{name}/a.txt", "0 .5 .5 .2 .4 .9\n").parent
        for path in (project, tmp_path / "labels/val"):
            result = evaluate_files(path, found, protocol="coco")
            assert result.map == pytest.approx(1)
            assert (result.summary["APs"] == -1) == (not images)


def test_a_copy_in_a_subfolder_is_refused(save):
    for name in ("a", "b", "old/a", "old/b"):
        path = save(f"p/{name}.txt", BOX.format(0))
    with pytest.raises(InputError, match="same files again in 'old'"):
        read(path.parents[1])


def test_labels_of_another_split_without_their_images(save):
    for k in range(40):
        a, p = save(f"test/{k}.txt", BOX.format(0)), save(f"val/{k + 39}.txt", "0 .5 .5 .2 .4 .9\n")
    with pytest.raises(InputError, match="another data set or split"):
        evaluate_files(a.parent, p.parent)


@pytest.mark.parametrize(
    ("lines", "score", "track"),
    [
        (["0 .5 .5 .2 .4", "0 .4 .3 .6 .3 .5 .7"], None, None),
        (["0 .5 .5 .2 .4 .9", "0 .4 .3 .6 .3 .5 .7 .8"], [0.9, 0.8], None),
        (["0 .4 .3 .6 .3 .5 .7 .9 4", "0 .4 .3 .6 .3 .5 .7 .5 .5 .8"], [0.9, 0.8], [4, -1]),
        (["0 .5 .5 .2 .4 .9 1", "0 .5 .5 .2 .4 .8"], [0.9, 0.8], [1, -1]),
        (["0 .5 .5 .2 .4", "0 .5 .5 .2 .4 7"], None, [-1, 7]),
        (["0,.5,.5,.2,.4", "0, 0.5, 0.5, 0.2, 0.4"], None, None),
        (["0;0,5;0,5;0,2;0,4;0,9", "0 0,5 0,5 0,2 0,4 0,8"], [0.9, 0.8], None),
        (["0 .5 .5 .2 .4 .5 .5 2 0 0 0"] * 2, None, None),
    ],
)
def test_yolo_rows_of_other_shapes(save, lines, score, track):
    boxes = read(save("p/a.txt", "\n".join(lines)).parent)
    np.testing.assert_allclose(boxes.boxes, [[0.4, 0.3, 0.6, 0.7]] * 2)
    found = [None if column is None else column.tolist() for column in (boxes.score, boxes.track)]
    assert found == [score, track]


def test_keypoints_without_flags_need_their_shape(save):
    folder = save("labels/a.txt", "0 .5 .5 .2 .4 .5 .5 .45 .4 .55 .6\n" * 3).parent
    with pytest.raises(InputError, match="kpt_shape"):
        read(folder)
    save("data.yaml", "nc: 1\nkpt_shape: [3, 2]\n")
    np.testing.assert_allclose(read(folder).boxes[0], [0.4, 0.3, 0.6, 0.7])


def test_a_score_in_second_place_is_among_the_advice(save):
    folder = save("p/a.txt", "0 0.97 0.5 0.5 0.8 1.02\n").parent
    with pytest.raises(InputError, match="score_column='second'"):
        read(folder)
    assert read(folder, score_column="second").score.tolist() == [0.97]


def voc(name="car", declared=None):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    head = f"<?xml version='1.0' encoding='{declared}'?>" if declared else ""
    return f"{head}<annotation><object><name>{name}</name>{box}</object></annotation>"


def test_a_voc_root_with_lists_and_the_devkit_s_results(save, tmp_path):
    for k in range(4):
        save(f"VOC/Annotations/00000{k}.xml", voc("traffic_light" if k % 2 else "car"))
    for name, images in {"train": "000000\n000001", "test": "000002\r\n000003\r\n"}.items():
        save(f"VOC/ImageSets/Main/{name}.txt", images)
    save("results/comp4_det_test_car.txt", "000002 0.9 1 1 9 9\n")
    found = save("results/comp4_det_test_traffic_light.txt", "000003 0.9 1 1 9 9\n").parent
    boxeval.formats.convert(tmp_path / "VOC", tmp_path / "voc.parquet")
    for path in ("VOC", "VOC/Annotations", "voc.parquet"):
        with pytest.raises(InputError, match="split='test'"):
            evaluate_files(tmp_path / path, found, protocol="voc12")
    assert evaluate_files(tmp_path / "VOC", found, protocol="voc12", split="test").map == 1
    assert evaluate_files(tmp_path / "VOC", found, protocol="voc12", scope="all").map == 0.5
    with pytest.raises(InputError, match="do not list"):
        evaluate_files(tmp_path / "VOC", found, split="train")


@pytest.mark.parametrize(
    ("declared", "name"), [("ASCII", "car"), ("utf8", "café"), ("windows-1252", "café")]
)
def test_xml_in_the_encoding_that_it_declares(save, declared, name):
    assert read(save("a.xml", voc(name, declared).encode(declared))).label.tolist() == [name]


FILES = {
    "a.csv": "image,label,x1,y1,x2,y2\nb,café,1,1,9,9\n",
    "table.txt": "Results\n\nimage\tlabel\tx1\ty1\tx2\ty2\r\nb c\tcafé\t1\t1\t9\t9\r\n",
    "a.jsonl": '{"image": "b", "label": "café", "xyxy": [1, 1, 9, 9]}\n',
    "a.json": '[{"image_id": 1, "category_id": "café", "bbox": ["1", "1.0", 8, 8], "score": "1"}]',
    "text/a.txt": "café 1 1 9 9\n",
    "mot.txt": "café\n1,1,1,1,8,8\n",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("compressed", [False, True])
def test_encodings_and_compression(save, name, encoding, compressed):
    data = FILES[name].encode(encoding)
    path = save(f"{name}.gz", gzip.compress(data)) if compressed else save(name, data)
    path, options = (path.parent, {"box_format": "xyxy"}) if "/" in name else (path, {})
    if encoding != "utf-8":
        with pytest.raises(InputError, match="UTF-8"):
            read(path, **options)
        options["encoding"] = encoding
    boxes = read(path, **options)
    assert boxes.boxes.tolist() == [[1, 1, 9, 9]]
    assert name == "mot.txt" or boxes.label.tolist() == ["café"]


@pytest.mark.parametrize("name", [*FILES, "voc/a.xml"])
def test_a_compressed_file_that_is_cut_short(save, name):
    path = save(f"{name}.gz", gzip.compress(FILES.get(name, voc()).encode())[:-9])
    with pytest.raises(InputError, match="gzip; is it cut short"):
        read(path)


@pytest.mark.parametrize(
    ("name", "cause"), [("a.zip", "zip archive"), ("a.XLSX", "save the sheet as CSV")]
)
def test_files_that_must_be_unpacked(save, name, cause):
    with pytest.raises(InputError, match=cause):
        read(save(name, b"PK"))


def test_a_table_without_a_header(save):
    with pytest.raises(InputError, match="no header") as error:
        read(save("a.csv", "a.jpg,1,1,9,9,cat\n"))
    assert "columns=" not in str(error.value)


def test_annotations_of_which_some_have_a_score(save):
    box = {"image_id": 1, "category_id": 1, "bbox": [1, 1, 8, 8]}
    path = save(
        "a.json", json.dumps({"images": [{"id": 1}], "annotations": [box | {"score": 0.5}, box]})
    )
    assert counts(evaluate(read(path), boxeval.Boxes([[1, 1, 9, 9]]))) == (1, 0, 1)


def test_advice_about_one_side_reaches_that_side(save, run):
    a, p = save("a/x.txt", "3 .5 .5 .2 .4\n").parent, save("p/x.txt", "2 .5 .5 .2 .4 .9\n").parent
    names = save("names.txt", "a\nb\nc\n")
    with pytest.raises(InputError, match=r"annotation_options=ReadOptions\(label_offset=\.\.\.\)"):
        evaluate_files(a, p, names=names)
    assert (
        evaluate_files(a, p, names=names, annotation_options=ReadOptions(label_offset=-1)).tp == 1
    )
    assert "--annotation-label-offset" in run("evaluate", a, p, "--names", names, status=2)
    printed = run("evaluate", a, p, "--names", names, "--annotation-label-offset", -1, "--json")
    assert json.loads(printed)["tp"] == 1


def test_a_column_named_for_both_sides_goes_to_the_one_that_has_it(save):
    a, p = (save(f"{name}.csv", f"{name},x1,y1,x2,y2\n1,1,1,9,9\n") for name in ("shot", "frame"))
    assert evaluate_files(a, p, columns={"frame": "shot"}).tp == 1
    assert evaluate_files(p, a, columns={"frame": "shot"}).tp == 1
    with pytest.raises(InputError, match="has no column 'slot'"):
        evaluate_files(a, p, columns={"frame": "slot"})


@pytest.mark.parametrize(
    ("row", "suffix"),
    [("1,1,1,1,8,8,1\n", "txt"), (BOX.format(0), "txt"), (voc(), "xml")],
    ids=["MOT", "YOLO", "VOC"],
)
@pytest.mark.parametrize(
    ("name", "shown"), [("é 数据", "é 数据"), ("caf\udce9", "caf%E9")], ids=["UTF-8", "not"]
)
def test_file_names_outside_ascii(save, run, tmp_path, row, suffix, name, shown):
    if name != shown and sys.platform != "linux":
        pytest.skip("this system's file names are all Unicode")
    folder = save(f"{name}/{name}.{suffix}", row).parent
    result = evaluate(read(folder), read(folder))
    assert shown in str(result.per_frame.to_pylist())
    run("convert", folder, saved := tmp_path / f"{name}.parquet")
    assert json.loads(run("evaluate", saved, folder, "--json"))["tp"] == 1
    Boxes([[0, 0, 9, 9]], frame=1, label=1).write(saved := tmp_path / f"{name}.json")
    assert len(read(saved)) == len(boxeval.coco.COCO(saved).anns) == 1


def test_a_closed_standard_output():
    command = f"{sys.executable} -m boxeval evaluate examples/clip/gt examples/clip/pred >&-"
    done = subprocess.run(command, shell=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_refusal_prints_nothing_but_its_message(save):
    paths = (save(f"{k}.csv", f"frame,label,x1,y1,x2,y2\n{k},a,1,1,9,9\n") for k in (1, 5))
    command = [sys.executable, "-m", "boxeval", "evaluate", *paths]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_what_a_bare_import_gives():
    code = "import boxeval as b; b.formats.read_pair, b.viz.overlay; print(b.__version__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True)[0].isdecimal()
