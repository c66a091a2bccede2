"""`evaluate`, `map` and `verify`, and what all commands share."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scenes import write_json

from boxeval import _core, evaluate, mean_average_precision, pr_curve, read
from boxeval.cli import COMMANDS, options as shared

EXAMPLES = Path(__file__).parents[2] / "examples"
CLIP = EXAMPLES / "clip/gt", EXAMPLES / "clip/pred"
COCO = EXAMPLES / "coco/annotations.json", EXAMPLES / "coco/predictions.json"


def test_basketball(run, data):
    sides = data / "basketball/gt", data / "basketball/pred"
    assert "44068 19490 1136" in " ".join(run("evaluate", *sides, "--frame-offset", 1).split())
    assert "--frame-offset 1" in run("evaluate", *sides, status=2)
    assert run("verify", *sides, "--frame-offset=1").startswith("ok: 7534 frames")


@pytest.mark.parametrize("sides", [CLIP, COCO])
def test_evaluate_as_json(run, sides):
    printed = json.loads(run("evaluate", *sides, "--rule", "gated", "--min-iou", 0.6, "--json"))
    boxes, settings = [read(side) for side in sides], {"rule": "gated", "min_iou": 0.6}
    plain = mean_average_precision(*boxes, protocol="plain", **settings)
    assert printed.pop("ap") == plain.map
    assert printed.pop("best_f1") == pr_curve(*boxes, **settings).best_f1.to_dict()
    assert [row.pop("ap") for row in printed["per_class"]] == plain.per_class["ap"].to_pylist()
    assert printed == evaluate(*boxes, **settings).to_dict()


def test_evaluate_goes_through_the_frames_once(run, monkeypatch):
    calls, match_frames = [], _core.match_frames
    monkeypatch.delattr(_core, "find_steps")
    monkeypatch.setattr(_core, "match_frames", lambda *a: calls.append(a) or match_frames(*a))
    printed = json.loads(run("evaluate", *CLIP, "--json"))
    assert [arguments[3] for arguments in calls].count("hungarian") == 1  # The checks are greedy.
    assert printed == evaluate(*map(read, CLIP), ap=True).to_dict()


def test_the_printed_threshold_gives_the_printed_counts(run):
    lines = run("evaluate", *COCO).splitlines()
    score, tp, *_ = lines[lines.index("Best F1") + 2].split()
    assert json.loads(run("evaluate", *COCO, "--min-score", score, "--json"))["tp"] == int(tp)


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ([], {}),
        (["--protocol=voc07", "--class-agnostic"], {"protocol": "voc07", "class_agnostic": True}),
        (
            ["--min-iou=0.3", "--min-iou=0.6", "--max-predictions=0", "--area-ranges=tiny=0:900"],
            {"min_iou": [0.3, 0.6], "max_predictions": None, "area_ranges": {"tiny": (0, 900)}},
        ),
    ],
)
def test_map(run, options, keywords):
    expected = mean_average_precision(*map(read, COCO), **keywords)
    assert json.loads(run("map", *COCO, *options, "--json")) == expected.to_dict()
    assert f"{expected.map:.4f}" in run("map", *COCO, *options)


@pytest.mark.parametrize("command", [["evaluate", "--ap"], ["map"]])
def test_large_inputs_are_streamed_to_the_same_result(run, monkeypatch, command):
    expected = run(*command, *CLIP, "--json")
    monkeypatch.setattr(shared, "LARGEST_IN_MEMORY", 0)
    assert run(*command, *CLIP, "--json") == expected
    assert "streamed" in run("evaluate", *CLIP)


def test_a_failed_verify(run, monkeypatch):
    def nothing_matches(frames, annotations, predictions, *_):
        rows = len(predictions.coordinates)
        return np.full(rows, -1, np.int32), 0, rows, len(annotations.coordinates), 0, None

    monkeypatch.setattr(_core, "match_frames", nothing_matches)
    assert run("verify", *CLIP, "--sample=3", status=1).startswith("FAILED: 3 frames")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "COMMAND"),
        (["evaluate", CLIP[0]], "PREDICTIONS"),
        (["evaluate", CLIP[0], "missing"], "missing"),
        (["evaluate", *COCO[::-1]], "swapped"),
        (["evaluate", *CLIP, "--min-iou=half"], "--min-iou"),
        (["evaluate", *CLIP, "--rule=best"], "rule: got 'best'"),
        (["evaluate", *CLIP, "--margin=1"], "--region"),
        (["map", *COCO, "--area-ranges=big"], "NAME=SMALLEST:LARGEST"),
        (["verify", *CLIP, "--seed=-1"], "at least 0"),
    ],
)
def test_bad_input_gets_one_message(run, arguments, message):
    (line,) = run(*arguments, status=2).splitlines()
    assert message in line


@pytest.mark.parametrize("command", COMMANDS)
def test_help(run, command):
    assert command in run("--help")
    assert "--frame-offset" in run(command, "--help")


def test_names_stay_text(run, tmp_path):
    record = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    dataset = {"categories": [{"id": 1, "name": "[red]\x1b[2J\n"}], "annotations": [record]}
    assert r"[red]\x1b[2J\n" in run("map", *write_json(tmp_path, dataset, []))


@pytest.mark.posix
def test_ctrl_c_ends_a_run_without_a_traceback(tmp_path):
    os.mkfifo(waiting := tmp_path / "court.json")
    command = [sys.executable, "-m", "boxeval", "evaluate", *CLIP, "--region", waiting]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process, waiting.open("w"):
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("interrupted\n", 130)


def test_every_setting_that_changed_the_figure_is_printed(run):
    options = "--min-score 0.5 --class-agnostic --scope shared --frame-offset 0 --area-ranges a=0:9"
    printed = run("map", *CLIP, *options.split())
    for part in ("min_score=0.5", "class_agnostic", "'shared'", "--frame-offset 0", "a 0 to 9"):
        assert part in printed


def test_check_shows_how_the_sides_were_read_and_every_finding(run, save):
    printed = run("check", *CLIP)
    for part in ("mot", "3: 'evening', 'morning', 'noon'", "pixels, xywh", "number", "Nothing is"):
        assert part in printed
    assert json.loads(run("check", CLIP[0], "--json"))["sides"].keys() == {"annotations"}

    a, p = (
        save("a/x.txt", "1,1,5,5,9,9\n2,1,5,5,9,9\n"),
        save("p/x.txt", "0,1,5,5,9,9\n1,1,5,5,9,9\n"),
    )
    save("a/y.txt", "1,1,5,5,9,9\n")
    findings = json.loads(run("check", a.parent, p.parent, "--json", status=1))["findings"]
    assert ["--frame-offset 1" in findings[0], "--scope shared" in findings[1]] == [True, True]
    bad = [save(f"{name}.csv", "frame,x1,y1,x2,y2\n1,9,9,1,1\n") for name in "bc"]
    assert run("check", *bad, status=1).count("--drop-invalid") == 2


def test_messages_keep_what_users_wrote(run, save):
    path = save("min_iou/box_format.csv", "frame,x1,y1,x2,y2\n1,box_format,1,2,2\n")
    assert f"{path}, line 2: got x1 'box_format'" in run("evaluate", path, path, status=2)
