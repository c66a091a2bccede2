"""The tracking figures against TrackEval's, and against the reference."""

import json

import numpy as np
import pytest
from tracked import BOX, as_boxes, video, videos

from boxeval import Boxes, _core, evaluate_files, evaluate_tracks, read, verify
from boxeval.formats import read_pair


def assert_figures(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0, abs=1e-9)


@pytest.fixture
def expected(data):
    return json.loads((data / "tracking_expected.json").read_text("utf-8"))


@pytest.mark.parametrize(("name", "offset"), [("basketball", 1), ("mot17", None)])
def test_published_results(data, expected, name, offset):
    paths = data / name / "gt", data / name / "pred"
    result = evaluate_tracks(*read_pair(*paths, frame_offset=offset))
    assert_figures(result.summary, expected[name])
    assert evaluate_files(*paths, tracks=True, frame_offset=offset, chunk_rows=999) == result


def test_tud(data, expected, save):
    for clip in ("TUD-Campus", "TUD-Stadtmitte"):
        paths = [
            save(f"{k}/{clip}.txt", (data / "tud" / clip / f"{k}.txt").read_bytes())
            for k in ("gt", "test")
        ]
    assert_figures(evaluate_files(*(p.parent for p in paths), tracks=True).summary, expected["tud"])


@pytest.mark.parametrize("sequence", ["0012", "0014", "0017"])
def test_kitti(data, expected, sequence):
    sides = (read(data / "kitti" / side / f"{sequence}.txt") for side in ("gt", "pred"))
    rows = evaluate_tracks(*sides).per_class.to_pylist()
    assert "Pedestrian" in [row["label"] for row in rows]
    for row in rows:
        assert_figures(row, expected[f"kitti {sequence} {row['label'].lower()}"])


def as_text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("backend", ["native", "python"])
def test_small_cases(data, save, backend):
    for case in json.loads((data / "tracking_cases.json").read_text("utf-8")).values():
        paths = (
            save(f"{side}.txt", as_text(case[side])) for side in ("annotations", "predictions")
        )
        result = evaluate_tracks(*read_pair(*paths), benchmark=case["benchmark"], backend=backend)
        assert_figures(result.summary, case["expected"])


def by_trackeval(dataset, label, sequences, min_iou):
    from trackeval.metrics import CLEAR, HOTA, Count, Identity

    raw = (dataset.get_raw_seq_data("ours", name) for name in sequences)
    prepared = [dataset.get_preprocessed_seq_data(each, label) for each in raw]
    config, found = {"THRESHOLD": min_iou, "PRINT_CONFIG": False}, {}
    for metric in (HOTA(), CLEAR(config), Identity(config), Count()):
        found |= metric.combine_sequences(dict(enumerate(map(metric.eval_sequence, prepared))))
    return {name: np.mean(value) for name, value in found.items()}


def on_thresholds(a, p, rng):
    """Adds an object far from the others, whose IoUs are twentieths."""
    frames = np.arange(1, 26)
    own = a.iloc[[0] * 25].assign(frame=frames, track=99, left=999.1, top=0, width=20, height=40)
    predicted = own.assign(track=9999, width=rng.integers(1, 21, 25), score=1.0)
    return [
        np.vstack([side[["frame", "track", *BOX]], more[["frame", "track", *BOX]]]).tolist()
        for side, more in ((a, own), (p, predicted))
    ]


@pytest.mark.parametrize("rules", ["none", "mot15", "mot17", "mot20", "kitti"])
@pytest.mark.parametrize("seed", range(12))
def test_against_trackeval(save, tmp_path, rules, seed):
    datasets = pytest.importorskip("trackeval.datasets")
    rng, names = np.random.default_rng(seed), ["0000", "0001"]
    for name in names:
        a, p = on_thresholds(*video([seed, int(name)]), rng)
        if rules == "kitti":
            kinds = rng.choice(["Car", "Car", "Car", "Pedestrian", "Van", "Person", "DontCare"], 99)

            def line(row, kind, hidden=(0, 0), *score):
                frame, track, x, y, w, h = row
                track = -1 if kind == "DontCare" else int(track)
                return [
                    int(frame) - 1,
                    track,
                    kind,
                    *hidden,
                    0,
                    x,
                    y,
                    x + w,
                    y + h,
                    *[1] * 7,
                    *score,
                ]

            a = [line(row, kinds[int(row[1]) - 1], rng.integers(0, (9, 4)) // (8, 1)) for row in a]
            p = [line(row, rng.choice(["Car", "Pedestrian"], p=[0.7, 0.3]), (0, 0), 1) for row in p]
            save(f"gt/label_02/{name}.txt", as_text(a, " "))
            save(f"found/ours/data/{name}.txt", as_text(p, " "))
        else:
            kinds = rng.choice([1] if rules in ("none", "mot15") else [1, 1, 1, 1, 2, 3, 6, 7], 99)
            marks = (rng.random(len(a)) > 0.1) | (rules == "none")
            a = [
                [*row, int(mark), kinds[int(row[1]) - 1], 1]
                for row, mark in zip(a, marks, strict=True)
            ]
            save(f"gt/{name}/gt/gt.txt", as_text(a))
            save(f"found/ours/data/{name}.txt", as_text([*row, 1, -1, -1, -1] for row in p))

    config = {
        "GT_FOLDER": str(tmp_path / "gt"),
        "TRACKERS_FOLDER": str(tmp_path / "found"),
        "PRINT_CONFIG": False,
    }
    if rules == "kitti":
        save("gt/evaluate_tracking.seqmap.training", "".join(f"{n} empty 0 25\n" for n in names))
        dataset, truth = datasets.Kitti2DBox(config), tmp_path / "gt/label_02"
    else:
        config |= {"BENCHMARK": rules.replace("none", "mot15").upper(), "SKIP_SPLIT_FOL": True}
        dataset = datasets.MotChallenge2DBox(config | {"SEQ_INFO": dict.fromkeys(names, 25)})
        truth = tmp_path / "gt"
    settings = {"benchmark": rules, "min_iou": (0.5, 0.3, 0.75)[seed % 3], "tracks": True}
    result = evaluate_files(truth, tmp_path / "found/ours/data", **settings)
    for row in result.per_class.to_pylist():
        label = row.pop("label").lower() if rules == "kitti" else "pedestrian"
        theirs = by_trackeval(dataset, label, names, settings["min_iou"])
        assert_figures(row, {name: theirs[name] for name in result.summary})


@pytest.mark.parametrize("backend", ["python", "scipy"])
@pytest.mark.parametrize("seed", range(5))
def test_the_reference_gives_the_same_tables(backend, seed):
    a, p = videos(seed)
    sides = as_boxes([a.assign(ignore=a.track == 2, iscrowd=a.track == 3), p])
    ours, theirs = (evaluate_tracks(*sides, min_score=0.1, backend=k) for k in ("native", backend))
    assert_figures(ours.summary, theirs.summary)
    assert ours.events.equals(theirs.events)
    # Several matchings of ids may be equally good.
    assert ours.per_track.drop(["identity", "idtp"]).equals(
        theirs.per_track.drop(["identity", "idtp"])
    )
    found = verify(*sides, tracks=True, backend=backend, sample=40)
    assert (found.ok, found.ties, found.frames_checked) == (True, 0, 40)


def test_verify_tells_ties_from_mismatches(monkeypatch):
    tied = verify(*as_boxes(videos(0, sequences=20, on_grid=True)), tracks=True)
    assert tied.ok
    assert tied.ties > 0
    evaluate = _core.tracking.evaluate
    monkeypatch.setattr(_core.tracking, "evaluate", lambda *k: evaluate(*k[:5], 0.6, *k[6:]))
    wrong = verify(*as_boxes(videos(0)), tracks=True).mismatches[0]
    assert (wrong.sequence, wrong.label, "CLR_TP" in wrong.problem) == ("clip0", 0, True)


@pytest.mark.parametrize("names", [int, "id {}".format])
def test_ties_do_not_depend_on_threads_cpu_or_the_order_of_rows(instruction_set, names):
    tables = videos(1, 1, 1, on_grid=True, frames=1600, objects=30)
    tables = [table.assign(track=table.track.map(names)) for table in tables]
    result = evaluate_tracks(*as_boxes(tables), threads=1)
    shuffled = evaluate_tracks(
        *as_boxes(table.sample(frac=1, random_state=0) for table in tables), threads=3
    )
    assert shuffled == result
    assert shuffled.events.equals(result.events)
    assert shuffled.per_track.equals(result.per_track)


@pytest.mark.parametrize(("objects", "spread"), [(3, 300), (100, 10)], ids=["long", "all overlap"])
def test_a_video_of_several_blocks(objects, spread):
    rng, frames = np.random.default_rng(0), 18_000 // objects if objects < 9 else 12
    frame, track = np.repeat(range(frames), objects), np.tile(range(objects), frames)
    corner = spread * rng.random((objects, 2))[track]
    boxes = np.hstack([corner, corner + rng.uniform(45, 55, corner.shape)])
    a = Boxes(boxes, frame=frame, track=track)
    p = Boxes(
        boxes + rng.normal(0, 4, boxes.shape), frame=frame, track=track + frame // (frames // 4)
    )
    assert_figures(evaluate_tracks(a, p).summary, evaluate_tracks(a, p, backend="scipy").summary)


def test_memory_does_not_follow_ids_times_ids():
    rows = np.arange(400_000)
    boxes = np.tile([0.0, 0, 9, 9], (len(rows), 1))
    a, p = (Boxes(boxes, frame=rows, track=(rows + k) // 2 * 2**40) for k in (0, 1))
    summary = evaluate_tracks(a, p).summary
    assert (summary["IDSW"], summary["IDTP"], summary["GT_IDs"]) == (200_000, 200_000, 200_000)


@pytest.mark.parametrize("rules", ["none", "mot17"])
def test_ties_in_the_preparation_do_not_depend_on_the_order_of_rows(rules):
    a, p = videos(2, classes=1, on_grid=True, frames=200, objects=12)
    a = a.assign(ignore=a.track < 5, label=np.where((a.track < 5) & (rules != "none"), 7, 1))
    found = [
        evaluate_tracks(*as_boxes([a[::step], p.assign(label=1)[::step]]), benchmark=rules)
        for step in (1, -1)
    ]
    assert found[0] == found[1]
