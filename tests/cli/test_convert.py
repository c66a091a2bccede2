"""`convert`, and the options for reading that all commands share."""

import json

import pytest

from boxeval import read


@pytest.mark.parametrize(
    ("sides", "options", "expected"),
    [
        ("voc-sample/groundtruths voc-sample/detections", "xywh voc12 --min-iou 0.3", 0.2456866804),
        ("voc-sample/groundtruths voc-sample/detections", "xywh voc07 --min-iou 0.3", 0.2683982683),
        ("voc85/ground-truth voc85/detection-results", "xyxy voc12", 0.310477),
        (
            "voc100/gts/pascalvoc_format voc100/dets/abs_xyx2y2",
            "xyxy voc12 --format text --names voc100/voc.names",
            0.613875,
        ),
    ],
)
def test_published_voc_figures(run, data, monkeypatch, sides, options, expected):
    monkeypatch.chdir(data)
    box_format, protocol, *rest = options.split()
    text = run(
        "map", *sides.split(), "--box-format", box_format, "--protocol", protocol, *rest, "--json"
    )
    assert json.loads(text)["map"] == pytest.approx(expected, abs=5e-7)


def test_options_for_one_side(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("shot,a,b,c,d\n1,10,20,40,60\n")
    (tmp_path / "p.csv").write_text("shot,x,y,w,h\n1,.1,.4,.3,.8\n")
    command = (
        "evaluate a.csv p.csv --json --min-iou 0.99 --columns frame=shot --box-format xywh "
        "--annotation-box-format xyxy --normalized --image-size 100x50 "
        "--annotation-columns frame=shot --annotation-columns boxes=a,b,c,d"
    )
    text = run(*command.split())
    assert json.loads(text)["tp"] == 1


@pytest.mark.parametrize("suffix", [".parquet", ".json"])
def test_converted_video_scores_the_same(run, data, tmp_path, suffix):
    gt, found = tmp_path / f"gt{suffix}", tmp_path / f"found{suffix}"
    assert run("convert", data / "basketball/gt", gt) == f"Wrote 45,204 boxes to {gt}\n"
    run("convert", data / "basketball/pred", found, "--frame-offset", 1)
    result = json.loads(run("evaluate", gt, found, "--json"))
    assert (result["tp"], result["fp"], result["fn"]) == (44068, 19490, 1136)


def test_predictions_take_the_annotations_ids(run, data, tmp_path):
    voc, target = data / "voc100", tmp_path / "p.json"
    like = voc / "gts/coco_format_v1/instances_default.json"
    options = ["--box-format", "xywh", "--names", voc / "voc.names", "--like", like]
    run("convert", voc / "dets/abs_xywh", target, *options)
    first, annotations = json.loads(target.read_text("utf-8"))[0], read(like)
    assert annotations.frame_names[first["image_id"]] == "2007_000027.jpg"
    assert annotations.label_names[first["category_id"]] == "person"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.json", "also an input"),
        ("b.xml", ".parquet or .json"),
        ("missing/b.json", "cannot be written"),
        ("b.json --image-size big", "WIDTHxHEIGHT"),
        ("b.json --columns shot", "FIELD=NAME"),
    ],
)
def test_refusals_leave_the_folder_as_it_was(run, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.json").write_text("[]")
    assert cause in run("convert", "a.json", *arguments.split(), status=2)
    assert {file.name: file.read_text("utf-8") for file in tmp_path.iterdir()} == {"a.json": "[]"}
