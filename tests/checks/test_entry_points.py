"""Each faulty input gets one error through every way in, whose advice gives the figure."""

import ast
import json
import pickle
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scenes import counts

from boxeval import Boxes, Evaluator, InputError, check, evaluate, evaluate_files, read

CORNERS = ["x_min", "y_min", "x_max", "y_max"]


@cache
def clean(frames=300, objects=7):
    """Two clips of objects that wander, and a detector that finds them all."""
    rng, clips = np.random.default_rng(0), []
    for sequence in ("first", "second"):
        speed = 5 * np.sin(rng.normal(0, 0.2, (frames, objects, 2)).cumsum(axis=0))
        corner = 400 * np.arange(1, objects + 1)[:, None] + speed.cumsum(axis=0)
        size = np.broadcast_to(rng.uniform(40, 90, (objects, 2)), corner.shape)
        boxes = np.concatenate([corner, corner + size], axis=2).reshape(-1, 4)
        frame, label = np.repeat(range(1, frames + 1), objects), np.tile(range(objects), frames)
        clips.append(
            pd.DataFrame(boxes, columns=CORNERS).assign(sequence=sequence, frame=frame, label=label)
        )
    a = pd.concat(clips, ignore_index=True)
    p = a.assign(score=rng.random(len(a)).round(3))
    p[CORNERS] += rng.normal(0, 1, (len(p), 4))
    return a.round(2), p.round(3)


def corners_as_sizes(table):
    """Corners that were taken for a corner and a size."""
    return table.rename(columns={"x_max": "width", "y_max": "height"})


A, P = clean()
ALL, FIFTH = len(A), A[A.frame % 5 == 1]
# The sides, what the error must say, and the counts once its advice is followed.
FAULTS = {
    "nothing wrong": (A, P, None, (ALL, 0, 0)),
    "frames from 0": (A, P.assign(frame=P.frame - 1), "frame_offset=1,", (ALL, 0, 0)),
    "frames late by one": (A, P.assign(frame=P.frame + 1), "frame_offset=-1,", (ALL, 0, 0)),
    "frames late by two": (A, P.assign(frame=P.frame + 2), "frame_offset=-2,", (ALL, 0, 0)),
    "both cut, one frame apart": (
        A[A.frame > 50],
        P[P.frame > 50].assign(frame=P.frame - 1),
        "frame_offset=1,",
        (ALL - 700, 0, 0),
    ),
    "every fifth frame": (FIFTH, P, "one frame in 5", (len(FIFTH), 0, 0)),
    "classes from 1": (A, P.assign(label=P.label + 1), "label_offset=-1,", (ALL, 0, 0)),
    "annotated classes from 1": (A.assign(label=A.label + 1), P, "label_offset=1,", (ALL, 0, 0)),
    "corners as sizes": (A, corners_as_sizes(P), "predictions look like 'xyxy'", (ALL, 0, 0)),
    "annotated corners as sizes": (corners_as_sizes(A), P, "annotations look like", (ALL, 0, 0)),
    "only one side has classes": (A, P.drop(columns="label"), "class_agnostic", (ALL, 0, 0)),
    "a class in capitals": (
        A.assign(label=A.label.map("class {}".format)),
        P.assign(label=P.label.map("class {}".format).replace("class 3", "Class 3")),
        "class 'Class 3' where the annotations have 'class 3'",
        None,
    ),
    "swapped": (P, A, "swapped", None),
    "normalised": (A, P.assign(**{k: P[k] / 4000 for k in CORNERS}), "look normalised", None),
}


def as_boxes(table, box_format=None):
    names = [name for name in table if name not in ("sequence", "frame", "label", "score")]
    columns = {name: table[name].to_numpy() for name in table if name not in names}
    boxes = table[names].to_numpy()
    if "width" in names and box_format is None:  # The names say "xywh", but nobody vouched for it.
        return Boxes.from_table(table)
    return Boxes(boxes, box_format=box_format, **columns)


def as_dicts(table):
    boxes, entries = Boxes.from_table(table), []
    for (sequence, frame), rows in table.groupby(["sequence", "frame"]).indices.items():
        columns = {k: table[k].to_numpy()[rows] for k in ("label", "score") if k in table}
        entries.append({"boxes": boxes.boxes[rows], "sequence": sequence, "frame": frame} | columns)
    return entries


def saved(tables, folder, suffix):
    paths = [folder / f"{name}{suffix}" for name in ("a", "p")]
    for table, path in zip(tables, paths, strict=True):
        if suffix == ".csv":
            table.to_csv(path, index=False)
        else:
            Boxes.from_table(table).write(path)
    return paths


def in_batches(a, p, **settings):
    """Each sequence goes to an evaluator of its own, 50 frames at a time."""
    evaluators, offset = [Evaluator(**settings) for _ in range(2)], settings.get("frame_offset", 0)
    for evaluator, sequence in zip(evaluators, ("second", "first"), strict=True):
        for start in range(-1, 7):
            sides = (
                table[(table.sequence == sequence) & ((table.frame + shift) // 50 == start)]
                for table, shift in ((a, 0), (p, offset))
            )
            evaluator.update(*map(Boxes.from_table, sides))
    return evaluators[0].merge(pickle.loads(pickle.dumps(evaluators[1]))).compute()


def on_a_pool(paths, **settings):
    with ThreadPoolExecutor(2) as pool:
        return evaluate_files(*paths, executor=pool, chunk_rows=500, **settings)


WAYS = {
    "Boxes": lambda sides, _, **k: evaluate(*map(as_boxes, sides), **k),
    "tables": lambda sides, _, **k: evaluate(*map(Boxes.from_table, sides), **k),
    "shuffled": lambda sides, _, **k: evaluate(
        *(Boxes.from_table(side.sample(frac=1, random_state=0)) for side in sides), **k
    ),
    "lists": lambda sides, _, **k: evaluate(*map(as_dicts, sides), **k),
    "CSV": lambda sides, at, **k: evaluate(*map(read, saved(sides, at, ".csv")), **k),
    "Parquet": lambda sides, at, **k: evaluate(*map(read, saved(sides, at, ".parquet")), **k),
    "streamed": lambda sides, at, **k: evaluate_files(
        *saved(sides, at, ".csv"), chunk_rows=500, **k
    ),
    "on a pool": lambda sides, at, **k: on_a_pool(saved(sides, at, ".parquet"), **k),
    "evaluators": lambda sides, _, **k: in_batches(*sides, **k),
}


def outcome(way, sides, folder, **settings):
    try:
        return counts(WAYS[way](sides, folder, **settings))
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("fault", FAULTS)
def test_every_way_in_gives_the_same_figure_or_error(fault, tmp_path):
    *sides, message, _ = FAULTS[fault]
    # A list has corners, so the numbers that were misread are no longer there.
    ways = [way for way in WAYS if not (way == "lists" and "sizes" in fault)]
    found = {way: outcome(way, sides, tmp_path) for way in ways}
    assert re.search(message, found["Boxes"]) if message else found["Boxes"] == (ALL, 0, 0)
    if "two" in fault:  # An evaluator has only its sample to take the figures from.
        assert message in found.pop("evaluators")
    assert set(found.values()) == {found["Boxes"]}
    findings = check(*saved(sides, tmp_path, ".csv")).findings
    assert findings[:1] == ((found["Boxes"],) if message else ())


ADVISED = [name for name, (*_, message, right) in FAULTS.items() if message and right]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("fault", [name for name in ADVISED if "sizes" not in name])
def test_the_advice_gives_the_right_figure(fault, way, tmp_path):
    *sides, _, right = FAULTS[fault]
    name, value = re.search(r"[Ss]et (\w+)=('\w+'|-?\w+)", outcome(way, sides, tmp_path)).groups()
    assert outcome(way, sides, tmp_path, **{name: ast.literal_eval(value)}) == right


@pytest.mark.parametrize("fault", ADVISED)
def test_the_advice_of_a_command_is_a_flag_that_gives_the_right_figure(fault, run, tmp_path):
    *sides, _, right = FAULTS[fault]
    paths = saved(sides, tmp_path, ".csv")
    error = run("evaluate", *paths, status=2)
    assert not re.search(r"[a-z]_[a-z]+=|\b(frame|label)_offset|box_format", error)
    flags = shlex.split(re.search(r"--[\w-]+( (?!or)-?\w+)?", error)[0])
    printed = json.loads(run("evaluate", *paths, *flags, "--json"))
    assert (printed["tp"], printed["fp"], printed["fn"]) == right
    assert error.removeprefix("error: ") in run("check", *paths, status=1)
    assert "Nothing is wrong" in run("check", *paths, *flags)


@pytest.mark.parametrize(
    ("fault", "settings"),
    [
        ("frames from 0", {"frame_offset": 0}),
        ("classes from 1", {"label_offset": 0}),
        ("every fifth frame", {"scope": "all"}),
    ],
)
@pytest.mark.parametrize("way", WAYS)
def test_an_explicit_option_settles_the_question(fault, settings, way, tmp_path):
    sides = FAULTS[fault][:2]
    unchecked = outcome("Boxes", sides, tmp_path, check=False)
    assert outcome(way, sides, tmp_path, **settings) == unchecked != FAULTS[fault][3]


def test_an_explicit_box_format_settles_it_too():
    a, p = FAULTS["corners as sizes"][:2]
    assert evaluate(as_boxes(a, "xyxy"), as_boxes(p, "xywh")).tp == 0
    assert evaluate(as_boxes(a), as_boxes(p, "xyxy")).tp == ALL


def test_one_box_format_for_two_lists_does_not():
    a, p = (as_dicts(side) for side in (A, P))
    for entry in a:
        entry["boxes"][:, 2:] -= entry["boxes"][:, :2]
    evaluator = Evaluator(box_format="xywh")
    evaluator.update(a, p)
    with pytest.raises(InputError, match="predictions look like 'xyxy'"):
        evaluator.compute()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("scope", "right"), [("annotated", (707, 0, 1393)), ("shared", (707, 0, 0))]
)
def test_scopes(way, scope, right, tmp_path):
    a = A[A.sequence == "first"]
    p = P[(P.sequence == "second") | P.frame.between(100, 200)]
    result = WAYS[way]((a, p), tmp_path, scope=scope)
    assert counts(result) == right
    assert result.per_sequence["sequence"].to_pylist() == ["first"]


def test_rows_keep_their_numbers_under_a_scope():
    a, p = Boxes.from_table(FIFTH), Boxes.from_table(P)
    evaluator = Evaluator(scope="annotated", keep_matches=True, keep_per_frame=True)
    for sequence in ("first", "second"):
        evaluator.update(a[a.sequence == sequence], p[p.sequence == sequence])
    for result in (evaluate(a, p, scope="annotated"), evaluator.compute()):
        assert result.matches["prediction_row"].to_pylist() == FIFTH.index.tolist()
        assert len(result.per_frame) == len(FIFTH) // 7
