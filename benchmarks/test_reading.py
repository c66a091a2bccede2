"""From files to boxes. The tables race against pyarrow, which only reads them."""

import io

import hotcoco
import numpy as np
import pyarrow as pa
import pytest
import supervision
from PIL import Image
from pyarrow import csv, parquet

import boxeval
from boxeval.formats import read_pair

COURT_FRAMES = 1_000_000
CLASSES = [f"class{number}" for number in range(81)]

ONLY_READ = {
    "txt": "csv.read_csv(path, csv.ReadOptions(autogenerate_column_names=True))",
    "csv": "csv.read_csv(path)",
    "parquet": "parquet.read_table(path)",
}


@pytest.fixture(scope="session")
def cached(request):
    """cached(name, fill) gives a folder that fill(folder) has filled, once for all runs."""

    def make(name, fill):
        folder = request.config.cache.mkdir(name)
        if not (folder / ".done").exists():
            fill(folder)
            (folder / ".done").touch()
        return folder

    return make


@pytest.fixture(scope="session", params=ONLY_READ)
def court(request, cached, workload):
    def fill(folder):
        for side, columns in zip(("gt", "found"), workload("court", COURT_FRAMES), strict=True):
            frame, boxes = columns["frame"], columns["boxes"]
            score = {"score": columns["score"]} if "score" in columns else {}
            corners = dict(zip(("x_min", "y_min", "x_max", "y_max"), boxes.T, strict=True))
            table = pa.table({"frame": frame, "label": columns["label"], **corners, **score})
            csv.write_csv(table, folder / f"{side}.csv")
            parquet.write_table(table, folder / f"{side}.parquet")
            unused, sizes = np.full(len(frame), -1), (boxes[:, 2:] - boxes[:, :2]).round(2)
            mot = [frame, unused, *boxes.T[:2], *sizes.T, score.get("score", unused), *[unused] * 3]
            csv.write_csv(
                pa.table(mot, list("abcdefghij")),
                folder / f"{side}.txt",
                csv.WriteOptions(include_header=False),
            )

    folder = cached("court-tables", fill)
    return request.param, [str(folder / f"{side}.{request.param}") for side in ("gt", "found")]


def test_tables_in_a_new_process(race_process, court):
    suffix, paths = court
    row = f"`court` .{suffix} to counts, new process"
    script = f"result = sum([len(table) for table in [{ONLY_READ[suffix]} for path in {paths}]])"
    setup = "import pandas, pyarrow.compute, pyarrow.dataset; from pyarrow import csv, parquet"
    rows = race_process(row, "pyarrow, only reading", setup, script)
    script = f"r = evaluate(*read_pair(*{paths})); result = 2 * r.tp + r.fp + r.fn"
    setup += "; from boxeval import evaluate; from boxeval.formats import read_pair"
    assert race_process(row, "boxeval", setup, script) == rows


@pytest.mark.parametrize("entrant", ["boxeval", "pyarrow, only reading"])
def test_tables_again_and_again(race, court, entrant):
    """Here Arrow's pool has memory to reuse, which spares the first touch of new pages."""
    suffix, paths = court

    def work():
        if entrant == "boxeval":
            return boxeval.evaluate(*read_pair(*paths)).tp
        return len([eval(ONLY_READ[suffix], globals(), {"path": path}) for path in paths])

    assert race(f"`court` .{suffix} to counts, repeated", entrant, work, rounds=5)


def objects_by_image(workload, images):
    columns = workload("coco", images)[0]
    cuts = np.searchsorted(columns["frame"], np.arange(2, images + 1))
    return zip(np.split(columns["label"], cuts), np.split(columns["boxes"], cuts), strict=True)


def add_images(folder, count):
    picture = io.BytesIO()
    Image.new("RGB", (64, 48)).save(picture, "JPEG")
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"im{number:07}.jpg").write_bytes(picture.getvalue())


@pytest.fixture(scope="session")
def yolo(cached, workload):
    def fill(folder):
        add_images(folder / "images", 100_000)
        (folder / "labels").mkdir(exist_ok=True)
        (folder / "labels/data.yaml").write_text(f"nc: 81\nnames: [{', '.join(CLASSES)}]\n")
        for number, (labels, boxes) in enumerate(objects_by_image(workload, 100_000)):
            low, high = boxes[:, :2] / (640, 480), boxes[:, 2:] / (640, 480)
            rows = np.column_stack([labels, (low + high) / 2, high - low])
            np.savetxt(folder / f"labels/im{number:07}.txt", rows, "%d" + " %.6f" * 4)

    return cached("yolo-folder", fill)


@pytest.mark.parametrize("entrant", ["boxeval", "hotcoco", "supervision", "without sizes"])
def test_yolo_folder(race, yolo, entrant):
    """The peers always open the images for their sizes; boxeval does when they are asked for."""
    labels, images = str(yolo / "labels"), str(yolo / "images")
    row = "YOLO folder, 100,000 files and their image sizes"
    if entrant == "without sizes":
        boxes = race(
            "YOLO folder, 100,000 files", "boxeval", lambda: boxeval.read(labels), rounds=3
        )
        assert len(boxes.frame_names) == 100_000
        return
    load = {
        "boxeval": lambda: len(boxeval.read(labels)._ids("frame").details["sizes"].__array__()),
        "hotcoco": lambda: len(hotcoco.COCO.from_yolo(labels, images).get_img_ids()),
        "supervision": lambda: len(
            supervision.DetectionDataset.from_yolo(images, labels, f"{labels}/data.yaml")
        ),
    }
    assert race(row, entrant, load[entrant], rounds=3) == 100_000


VOC_FILE = """<annotation>
\t<folder>images</folder>
\t<filename>im{:07}.jpg</filename>
\t<size>\n\t\t<width>640</width>\n\t\t<height>480</height>\n\t\t<depth>3</depth>\n\t</size>
\t<segmented>0</segmented>
{}</annotation>
"""
VOC_OBJECT = """\t<object>
\t\t<name>{}</name>
\t\t<pose>Unspecified</pose>
\t\t<truncated>0</truncated>
\t\t<difficult>0</difficult>
\t\t<bndbox>
\t\t\t<xmin>{}</xmin>\n\t\t\t<ymin>{}</ymin>\n\t\t\t<xmax>{}</xmax>\n\t\t\t<ymax>{}</ymax>
\t\t</bndbox>
\t</object>
"""


@pytest.fixture(scope="session")
def voc(cached, workload):
    def fill(folder):
        add_images(folder / "images", 20_000)
        (folder / "Annotations").mkdir(exist_ok=True)
        for number, (labels, boxes) in enumerate(objects_by_image(workload, 20_000)):
            objects = zip(labels, boxes.astype(int) + 1, strict=True)
            text = "".join(VOC_OBJECT.format(CLASSES[label], *box) for label, box in objects)
            (folder / f"Annotations/im{number:07}.xml").write_text(VOC_FILE.format(number, text))

    return cached("voc-folder", fill)


@pytest.mark.parametrize("entrant", ["boxeval", "hotcoco", "supervision"])
def test_voc_folder(race, voc, entrant):
    folder, images = str(voc / "Annotations"), str(voc / "images")
    load = {
        "boxeval": lambda: len(boxeval.read(folder)._ids("frame").details["sizes"].__array__()),
        "hotcoco": lambda: len(hotcoco.COCO.from_voc(folder).get_img_ids()),
        "supervision": lambda: len(supervision.DetectionDataset.from_pascal_voc(images, folder)),
    }
    rounds = 3 if entrant == "supervision" else 9
    assert race("VOC folder, 20,000 files", entrant, load[entrant], rounds=rounds) == 20_000
