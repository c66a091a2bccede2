"""HOTA, CLEAR and Identity together. Each peer gets two processes, with a sequence at a time."""

import functools
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import tracking_workloads

from boxeval import Boxes, evaluate, evaluate_files, evaluate_tracks

SEED = 1
# Forked workers inherit this, so the peers pay nothing for sending or grouping the boxes.
_sequences = []


@functools.lru_cache(maxsize=1)
def sides_of(name):
    return getattr(tracking_workloads, name)(seed=SEED)


def by_frame(frame, track, boxes, frames):
    cuts = frame.searchsorted(np.arange(2, frames + 1))
    return np.split(track, cuts), np.split(boxes, cuts)


def with_motrics(sequence, box_format="xyxy"):
    import motrics

    sides = motrics.Frames(*sequence[:2]), motrics.Frames(*sequence[2:])
    found = motrics.evaluate(*sides, box_format=box_format)
    return found.identity.idtp


def from_memory(peer, number):
    return peer(_sequences[number])


def motrics_from_files(paths):
    tables = [np.loadtxt(path, delimiter=",", usecols=range(6)) for path in paths]
    frames, sequence = int(max(table[-1, 0] for table in tables)), []
    for table in tables:
        ids, boxes = by_frame(table[:, 0], table[:, 1].astype(int), table[:, 2:].copy(), frames)
        sequence += [each.tolist() for each in ids], boxes
    return with_motrics(sequence, "xywh")


def with_trackeval(sequence):
    from trackeval.datasets import MotChallenge2DBox
    from trackeval.metrics import CLEAR, HOTA, Identity

    a_ids, a_boxes, p_ids, p_boxes = sequence
    ious = functools.partial(MotChallenge2DBox._calculate_box_ious, box_format="x0y0x1y1")
    data = {"similarity_scores": list(map(ious, a_boxes, p_boxes)), "num_timesteps": len(a_ids)}
    for side, ids in (("gt", a_ids), ("tracker", p_ids)):
        known = np.unique(np.concatenate(ids))
        data |= {f"{side}_ids": [known.searchsorted(each) for each in ids]}
        data |= {f"num_{side}_ids": len(known), f"num_{side}_dets": sum(map(len, ids))}
    quiet = {"PRINT_CONFIG": False}
    found = [metric.eval_sequence(data) for metric in (HOTA(), CLEAR(quiet), Identity(quiet))]
    return found[2]["IDTP"]


def two_processes():
    return ProcessPoolExecutor(2, multiprocessing.get_context("fork"))


@pytest.mark.parametrize("name", ["match", "station"])
def test_from_memory(stopwatch, name):
    a, p = sides_of(name)
    row = f"Tracking, `{name}`"
    ours = stopwatch(row, "boxeval", lambda: evaluate_tracks(Boxes(**a), Boxes(**p)), rounds=9)
    _sequences.clear()
    for number in np.unique(a["sequence"]):
        frames, sequence = max(side["frame"].max() for side in (a, p)), []
        for side in (a, p):
            own = (
                side[column][side["sequence"] == number] for column in ("frame", "track", "boxes")
            )
            ids, boxes = by_frame(*own, frames)
            sequence += [each.tolist() for each in ids], boxes
        _sequences.append(sequence)
    with two_processes() as pool:
        for rows, entrant, peer, rounds in (
            (row, "motrics", with_motrics, 3),
            (f"{row}, against TrackEval", "TrackEval", with_trackeval, 1),
        ):
            work = functools.partial(from_memory, peer)
            idtp = stopwatch(
                rows,
                entrant,
                lambda work=work: sum(pool.map(work, range(len(_sequences)))),
                rounds=rounds,
            )
            assert idtp == pytest.approx(ours.summary["IDTP"], rel=1e-5)
    stopwatch(rows, "boxeval", lambda: evaluate_tracks(Boxes(**a), Boxes(**p)))


def test_from_files(stopwatch, tmp_path):
    tracking_workloads.write_mot(*sides_of("match"), tmp_path)
    row, folders = "Tracking, `match`, from MOT files", (tmp_path / "gt", tmp_path / "pred")
    ours = stopwatch(row, "boxeval", lambda: evaluate_files(*folders, tracks=True), rounds=5)
    pairs = [(folders[0] / path.stem / "gt/gt.txt", path) for path in folders[1].iterdir()]
    with two_processes() as pool:
        idtp = stopwatch(row, "motrics", lambda: sum(pool.map(motrics_from_files, pairs)))
    assert idtp == pytest.approx(ours.summary["IDTP"], rel=1e-5)


def test_a_day(stopwatch, script, note, tmp_path):
    a, p = sides_of("day")
    row = "Tracking, `day`, against `evaluate`"
    stopwatch(row, "boxeval", lambda: evaluate_tracks(Boxes(**a), Boxes(**p)))
    stopwatch(row, "`evaluate`", lambda: evaluate(Boxes(**a), Boxes(**p)))
    for name, side in (("a", a), ("p", p)):
        np.savez(tmp_path / name, **side)
    paths = [str(tmp_path / f"{name}.npz") for name in "ap"]
    setup = f"import boxeval, numpy; sides = [boxeval.Boxes(**numpy.load(k)) for k in {paths}]"
    before, after = (script(setup, work)[1] for work in ("", "boxeval.evaluate_tracks(*sides)"))
    note(f"`evaluate_tracks` on `day`: {after - before:.0f} MB above its {before:.0f} MB of input")
