"""Repeated frames, reused arrays, threads and the growth of time and memory."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scenes import counts

from boxeval import (
    Boxes,
    Evaluator,
    InputError,
    MapEvaluator,
    error_causes,
    evaluate,
    evaluate_files,
    mean_average_precision,
    read,
    verify,
)
from boxeval.formats import read_chunks

A, B = [10, 10, 30, 30], [50, 50, 70, 70]


def batch(frames, box=A, score=0.9):
    truths = [{"boxes": [A], "image_id": frame} for frame in frames]
    return truths, [{"boxes": [box], "scores": [score]} for _ in frames]


def as_boxes(sides):
    truths, guesses = sides
    guesses = [
        guess | {"image_id": t["image_id"]} for t, guess in zip(truths, guesses, strict=True)
    ]
    return Boxes.from_frames(truths), Boxes.from_frames(guesses)


@pytest.mark.parametrize("kind", [Evaluator, MapEvaluator])
@pytest.mark.parametrize("form", [tuple, as_boxes])
@pytest.mark.parametrize("change", [{"box": B}, {"score": 0.8}])
def test_a_second_epoch_needs_a_reset(kind, form, change):
    evaluator = kind()
    evaluator.update(*form(batch(range(4))))
    first = evaluator.compute().to_dict()
    evaluator.update(*form(batch(range(4))))
    with pytest.raises(InputError, match=r"frame 0 came twice with different predictions.*reset"):
        evaluator.update(*form(batch(range(4), **change)))
    assert evaluator.compute().to_dict() == first
    evaluator.reset()
    evaluator.update(*form(batch(range(4), **change)))


def test_all_annotations_in_every_batch():
    evaluator, annotations = Evaluator(), Boxes([A, A], frame=[1, 2])
    evaluator.update(annotations, Boxes([A], frame=[1]))
    with pytest.raises(InputError, match="only its own annotations"):
        evaluator.update(annotations, Boxes([A], frame=[2]))


def test_a_frame_twice_in_one_batch():
    truths, guesses = batch([1, 1])
    with pytest.raises(InputError, match="different predictions"):
        Evaluator().update(truths, [guesses[0], batch([1], B)[1][0]])


@pytest.mark.parametrize(("repeated", "is_padding"), [(1, True), (5, True), (15, False)])
def test_merging_keeps_the_first_of_a_few_padded_frames(repeated, is_padding):
    first, second = Evaluator(), Evaluator()
    first.update(*batch(range(20)))
    second.update(*batch(range(20 - repeated, 40 - repeated), B))
    if is_padding:
        assert counts(first.merge(second).compute()) == (20, 20 - repeated, 20 - repeated)
    else:
        with pytest.raises(InputError, match="different predictions"):
            first.merge(second)


def test_evaluators_can_drop_invalid_boxes():
    sides = [[A]], [{"boxes": [[30.1, 10, 30, 30], A], "scores": [0.5, 0.9]}]
    with pytest.raises(InputError, match=r"predictions\[0\].*drop_invalid=True"):
        MapEvaluator().update(*sides)
    evaluator = MapEvaluator(drop_invalid=True)
    evaluator.update(*sides)
    assert evaluator.compute().map == pytest.approx(1)
    assert counts(evaluate(*sides, drop_invalid=True)) == (1, 0, 0)


def columns(rows):
    boxes = np.tile(np.array(A, float), (rows, 1))
    return {"boxes": boxes, "frame": np.arange(rows), "score": np.linspace(0, 1, rows)}


@pytest.mark.parametrize("name", ["boxes", "frame", "score"])
def test_a_small_array_may_be_reused(name):
    own = columns(1000)
    a, p = Boxes(own["boxes"], frame=own["frame"]), Boxes(**own)
    result, expected = evaluate(a, p), evaluate(a, p).matches
    own[name][:] = 0
    assert result.matches.equals(expected)
    assert evaluate(a, p).matches.equals(expected)


@pytest.mark.parametrize("name", ["boxes", "frame", "score"])
def test_reusing_a_large_array_is_noticed(name, tmp_path):
    own = columns(200_000)
    a, p = Boxes(own["boxes"].copy(), frame=own["frame"].copy()), Boxes(**own)
    result, ranked, part = evaluate(a, p), mean_average_precision(a, p), p[:10]
    own[name][:] = 1
    for use in (
        lambda: result.matches,
        result.to_dict,
        ranked.curve,
        lambda: error_causes(result),
        lambda: evaluate(a, p),
        lambda: p[:5],
        lambda: p.write(tmp_path / "p.parquet"),
    ):
        with pytest.raises(InputError, match=f"{name}: the array was changed.*pass a copy"):
            use()
    assert evaluate(a[:10], part).tp == 10


def test_one_changed_box_in_a_large_array_never_shows_in_the_matches():
    own = columns(200_000)
    result = evaluate(Boxes(own["boxes"].copy(), frame=own["frame"]), Boxes(**own))
    own["boxes"][12_346] = B
    with pytest.raises(InputError, match="the array was changed"):
        len(result.matches)


def test_a_file_without_scores_among_others(save):
    row = "1,1,10,10,20,20,{}\n"
    for name, score in (("a", 0.9), ("b", -1)):
        paths = (
            save(f"gt/{name}.txt", row.format(1)).parent,
            save(f"p/{name}.txt", row.format(score)).parent,
        )
    assert evaluate_files(*paths, ap=None, stream_above=999).tp == 2
    for options in ({"min_score": 0.5}, {"protocol": "coco"}, {"rule": "greedy"}):
        for limit in (0, 999):
            with pytest.raises(InputError, match="no score at sequence 'b'"):
                evaluate_files(*paths, stream_above=limit, **options)


def test_a_file_that_shrinks_while_it_is_read(save, monkeypatch):
    monkeypatch.setattr("boxeval.formats._io.lines.CHUNK_BYTES", 1 << 14)
    path = save("a.txt", "1,1,10,10,20,20\n" * 20_000)
    chunks = read_chunks(path, rows=1)
    next(chunks)
    os.truncate(path, 16 * 15_000)
    with pytest.raises(InputError, match="became shorter"):
        list(chunks)


@pytest.mark.parametrize("sequences", [(2, 10), (999_999, 10**6), (-3, -2), ("cam", "cam-2")])
def test_saving_as_coco_keeps_the_order_of_tied_scores(tmp_path, sequences):
    keys = {"sequence": list(sequences), "frame": [1, 1], "label": "ball"}
    sides = Boxes([A, A], **keys), Boxes([A, B], score=[0.5, 0.5], **keys)
    for side, name in zip(sides, "ap", strict=True):
        side.write(tmp_path / f"{name}.json")
    again = mean_average_precision(read(tmp_path / "a.json"), read(tmp_path / "p.json"))
    assert again.map == mean_average_precision(*sides).map


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_one_thread_starts_no_others():
    """Any other thread adds page faults or switches to those of the process."""
    code = """
import numpy as np, boxeval, pyarrow, resource, time
rows = np.arange(1_200_000)
columns = {"boxes": np.tile([0.0, 0, 9, 9], (len(rows), 1)), "frame": rows // 3, "label": rows % 3}
a, p = boxeval.Boxes(**columns), boxeval.Boxes(**columns, score=rows / 1e7)
time.sleep(0.3)
def others():
    own, every = map(resource.getrusage, (resource.RUSAGE_THREAD, resource.RUSAGE_SELF))
    return (every.ru_nvcsw + every.ru_minflt) - (own.ru_nvcsw + own.ru_minflt)
for threads in (1, 2):
    before, evaluator = others(), boxeval.MapEvaluator(threads=threads)
    boxeval.evaluate(a, p, threads=threads, ap=True).to_dict()
    boxeval.pr_curve(a, p, threads=threads)
    boxeval.mean_average_precision(a, p, threads=threads).to_dict()
    evaluator.update(a, p)
    evaluator.compute()
    print(others() - before)
"""
    one, two = map(int, subprocess.check_output([sys.executable, "-c", code]).split())
    assert one == 0 < two


def test_new_sequences_do_not_slow_an_evaluator_down(monkeypatch):
    from boxeval.streaming import state

    rows, concatenate = [], state.concatenate
    monkeypatch.setattr(
        state,
        "concatenate",
        lambda parts, k: rows.extend(p.unit_count for p in parts) or concatenate(parts, k),
    )
    evaluator = Evaluator()
    for sequence in range(1000):
        evaluator.update(*[Boxes([A], sequence=sequence)] * 2)
    assert evaluator.compute().tp == 1000
    assert sum(rows) < 4000


def test_verify_refuses_a_huge_frame_quickly():
    corners = np.random.default_rng(0).random((20_000, 2)) * 5000
    boxes = Boxes(np.hstack([corners, corners + 20]))
    with pytest.raises(InputError, match=r"20,000 annotations.*at most 10,000,000"):
        verify(boxes, boxes)


def test_memory_follows_the_boxes_however_many_classes_there_are():
    rows = np.arange(30_000)
    keys = {"frame": rows // 10, "label": rows}
    boxes = np.tile(np.array(A, float), (len(rows), 1))
    a, p = Boxes(boxes, **keys), Boxes(boxes + 99 * (rows % 2)[:, None], score=rows / 1e5, **keys)
    tracemalloc.start()
    result = mean_average_precision(a, p)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.map == pytest.approx(0.5)
    assert peak < 250e6
