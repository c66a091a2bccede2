import subprocess
import sys

import numpy as np
import pytest

from boxeval import InputError, mean_average_precision, read
from boxeval.formats import read_pair
from boxeval.pairing.lineup import pair

EXPORTS = {
    "pascalvoc_format": 0,
    "coco_format_v1": 0,
    "coco_format_v2": 0,
    "cvat_format": 0,
    "openimages_format/all_bounding_boxes.csv": 1e-6,
    "yolo_format": 1e-3,
    "yolo_format/obj_train_data": 1e-3,
}


def in_order(boxes):
    names = boxes.label_names
    labels = [names[label] for label in boxes.label] if names else boxes.label
    keys = list(zip(boxes._ids("frame").codes, labels, boxes.boxes.round().tolist(), strict=True))
    order = sorted(range(len(boxes)), key=keys.__getitem__)
    return [keys[row][:2] for row in order], boxes.boxes[order]


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_has_the_same_boxes(data, export):
    gts = data / "voc100/gts"
    pairing = pair(read(gts / "pascalvoc_format"), read(gts / export))
    (keys, corners), (other_keys, other) = map(in_order, (pairing.annotations, pairing.predictions))
    assert len(keys) == 273
    assert keys == other_keys
    np.testing.assert_allclose(other, corners, rtol=0, atol=EXPORTS[export])


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_is_scored_by_name(data, export):
    voc = data / "voc100"
    sizes = read(voc / "gts/pascalvoc_format")
    expected = mean_average_precision(
        sizes._with(ignore=None),
        read(voc / "dets/abs_xywh", box_format="xywh", names=voc / "voc.names"),
        protocol="plain",
    ).map
    if EXPORTS[export]:
        options = {"format": "yolo", "score_column": "second"}
    else:
        options = {"format": "text", "box_format": "xyxy"}
    found = voc / "dets" / ("rel_xywh" if EXPORTS[export] else "abs_xyx2y2")
    gt, predictions = read_pair(voc / "gts" / export, found, names=voc / "voc.names", **options)
    result = mean_average_precision(gt._with(ignore=None), predictions, protocol="plain")
    assert result.map == pytest.approx(expected, abs=2e-3)


def test_real_scores_in_second_place_are_noticed(data):
    with pytest.raises(InputError, match="score_column"):
        read(data / "voc100/dets/rel_xywh")


def test_a_shared_format_spares_a_yolo_data_set(data):
    voc = data / "voc100"
    sides = read_pair(
        voc / "gts/yolo_format", voc / "dets/abs_xywh", format="text", box_format="xywh"
    )
    assert [(side._metadata.format, side._box_format) for side in sides] == [
        ("yolo", "cxcywh"),
        ("text", "xywh"),
    ]


@pytest.mark.parametrize(
    ("files", "path", "options", "cause"),
    [
        ([], "nowhere", {}, "no such file"),
        (["a.dat"], "a.dat", {}, "set `format`"),
        (["data.yaml"], "data.yaml", {}, "folder of labels"),
        (["d/a.jpg"], "d", {}, "holds no annotation files; it has a.jpg"),
        (["d/a.txt", "d/a.xml"], "d", {}, "set `format`"),
        (["d/a.json", "d/b.json"], "d", {}, "name one"),
        (["a.json"], "a.json", {"score_column": "last"}, "means nothing"),
        (["a.txt"], "a.txt", {"format": "nuscenes"}, "expected one of"),
        (["a.txt"], "a.txt", {"frame_offset": 0.5}, "whole number"),
        (["a.txt"], "a.txt", {"image_size": (0, 5)}, "above zero"),
    ],
)
def test_refusals(save, tmp_path, files, path, options, cause):
    for name in files:
        save(name, "")
    with pytest.raises(InputError, match=cause):
        read(tmp_path / path, **options)


def test_an_endless_line_is_refused(save):
    with pytest.raises(InputError, match="limit of 16 MiB"):
        read(save("a.jsonl", b'{"a": "' + b"x" * (20 << 20)))


def imported_by_reading(*paths):
    code = "import sys, boxeval; [boxeval.read(path) for path in sys.argv[1:]]; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code, *paths], text=True).split())


def test_reading_imports_only_what_it_needs(save, tmp_path):
    assert not imported_by_reading(save("a.json", "[]")) & {"pyarrow", "yaml", "rich", "PIL"}
    table = save("a.csv", "frame,label,x1,y1,x2,y2,ignore\n1,a,0,0,1,1,no\n")
    read(table).write(tmp_path / "a.parquet")
    others = [
        save("a.txt", "1,1,0,0,5,5\n"),
        save("y/a.txt", "0 .5 .5 .1 .1\n").parent,
        save("a.xml", "<annotation/>"),
    ]
    assert not imported_by_reading(table, tmp_path / "a.parquet", *others) & {"pandas", "rich"}
