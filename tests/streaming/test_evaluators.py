import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from scenes import RULES, coco_dataset, counts, grid_boxes, scene, write_json

from boxeval import (
    Boxes,
    Evaluator,
    InputError,
    MapEvaluator,
    evaluate,
    mean_average_precision,
    read,
)

A, B = [10, 10, 30, 30], [50, 50, 70, 70]
KEYS = {
    "boxes": "boxes",
    "label": "labels",
    "score": "scores",
    "crowd": "iscrowd",
    "ignore": "ignore",
}

pytestmark = pytest.mark.filterwarnings("ignore:COCO's cap")


def image(key, *boxes, **columns):
    entry = {"boxes": list(boxes), "scores": [0.9] * len(boxes), **columns}
    return entry if key is None else entry | {"image_id": key}


def spelled(side, strings):
    return side | {
        name: np.char.add("n", side[name].astype(str))
        for name in ("frame", "sequence", "label")
        if strings
    }


def part_of(side, frames, as_dicts):
    masks = [
        (side["sequence"] == sequence) & (side["frame"] == frame) for sequence, frame in frames
    ]
    if not as_dicts:
        rows = np.any([np.zeros(len(side["boxes"]), bool), *masks], axis=0)
        return Boxes(**{name: column[rows] for name, column in side.items()})
    return [
        {KEYS[name]: side[name][rows] for name in KEYS if name in side}
        | {"sequence": sequence, "image_id": frame}
        for rows, (sequence, frame) in zip(masks, frames, strict=True)
    ]


def streamed(make, a, p, seed):
    """Splits at random, repeats some frames, and merges pickled parts in a random order."""
    rng = np.random.default_rng(seed)
    frames = sorted(
        {
            key
            for side in (a, p)
            for key in zip(side["sequence"].tolist(), side["frame"].tolist(), strict=True)
        }
    )
    order = rng.permutation([*range(len(frames)), *rng.integers(len(frames), size=8)])
    parts = [make() for _ in range(4)]
    for batch in np.split(order, np.sort(rng.integers(len(order), size=9))):
        chosen, as_dicts = [frames[i] for i in batch], rng.random() < 0.6
        parts[rng.integers(4)].update(part_of(a, chosen, as_dicts), part_of(p, chosen, as_dicts))
    while len(parts) > 1:
        other = pickle.loads(pickle.dumps(parts.pop(rng.integers(len(parts)))))
        parts[rng.integers(len(parts))].merge(other)
    return parts[0].compute()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rule", RULES)
def test_any_split_gives_the_one_shot_counts(rule, seed):
    a, p = (spelled(side, seed % 2) for side in scene(seed, make=grid_boxes, frames=15))
    settings = {"rule": rule, "min_iou": 0.3, "min_score": 0.2 if seed > 3 else None}
    settings["ap"] = seed % 3 == 2
    expected = evaluate(Boxes(**a), Boxes(**p), **settings)
    result = streamed(
        lambda: Evaluator(keep_per_frame=True, keep_matches=True, **settings), a, p, seed
    )
    assert result.to_dict() == expected.to_dict()
    assert result.per_frame.equals(expected.per_frame)
    columns = ["sequence", "frame", "label", "iou", "score"]
    order = [(name, "ascending") for name in columns]
    assert (
        result.matches.select(columns)
        .sort_by(order)
        .equals(expected.matches.select(columns).sort_by(order))
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "settings",
    [
        {"protocol": "coco"},
        {
            "protocol": "coco",
            "max_predictions": [1, 2, None],
            "min_iou": np.arange(1, 20) / 20,
            "min_score": 0.2,
        },
        {"protocol": "voc12", "min_iou": 0.3},
        {"protocol": "plain", "min_iou": [0.2, 0.5]},
    ],
)
def test_any_split_gives_the_one_shot_map(settings, seed):
    a, p = (spelled(side, seed % 2) for side in scene(seed, make=grid_boxes, frames=15))
    for side in (a, p):
        side["boxes"] *= 25
    expected = mean_average_precision(Boxes(**a), Boxes(**p), **settings)
    result = streamed(lambda: MapEvaluator(**settings), a, p, seed)
    assert result.to_dict() == expected.to_dict()
    assert result.curve(a["label"][0]).to_dict() == expected.curve(a["label"][0]).to_dict()


def test_subsets_of_a_file_keep_its_names_and_empty_images(tmp_path):
    a, p = map(read, write_json(tmp_path, *coco_dataset(3, images=40, most=2)))
    counter, ranker = Evaluator(keep_per_frame=True), MapEvaluator()
    for remainder in (2, 0, 1):
        for accumulator in (counter, ranker):
            accumulator.update(a[a.frame % 3 == remainder], p[p.frame % 3 == remainder])
    assert ranker.compute().to_dict() == mean_average_precision(a, p).to_dict()
    assert counter.compute().per_frame.equals(evaluate(a, p).per_frame)


def test_frames_without_ids_are_numbered_as_they_arrive():
    first, second = (Evaluator(keep_per_frame=True, keep_matches=True) for _ in range(2))
    first.update([[A], []], [[A], []])
    first.update(Boxes([A, B]), Boxes([B]))
    second.update(Boxes.from_frames([[A], [A]]), Boxes.from_frames([[], [A]]))
    result = first.merge(second).compute()
    assert result.per_frame.select(["frame", "tp", "fn"]).to_pydict() == {
        "frame": [0, 1, 2, 3, 4],
        "tp": [1, 0, 1, 0, 1],
        "fn": [0, 0, 1, 1, 0],
    }
    assert result.matches.select(["annotation_row", "prediction_row"]).to_pydict() == {
        "annotation_row": [0, 2, 4],
        "prediction_row": [0, 1, 2],
    }


def test_tables_are_left_out_unless_kept():
    evaluator = Evaluator()
    evaluator.update([[A]], [[A]])
    result = evaluator.compute()
    assert (result.tp, result.per_frame, result.matches, result.streamed) == (1, None, None, True)
    evaluator.reset()
    assert evaluator.compute().to_dict() == evaluate(Boxes([]), Boxes([])).to_dict()
    assert MapEvaluator().compute().stats.tolist() == [-1] * 12


def test_an_image_in_two_shards_counts_once():
    shards = [MapEvaluator() for _ in range(3)]
    shards[0].update([image(1, A)], [image(1, A)])
    shards[1].update([image(1, A), image(2, B)], [image(1, B), image(2, B)])
    assert shards[2].merge(shards[0]).merge(shards[1]).merge(
        shards[2]
    ).compute().map == pytest.approx(1)


@pytest.mark.parametrize("flushed", [False, True])
@pytest.mark.parametrize(
    ("annotations", "predictions", "message"),
    [
        ([image(5, A), image(2, A)], [image(5, A), image(2, A)], "frame 2 came twice"),
        ([image(5, A), image(3, A)], [image(5, A), image(3, A)], "frame 3 came twice"),
        ([image(5, A), image(5, B)], [image(5, A), image(5, A)], "frame 5 came twice"),
        (Boxes([A], frame=[2]), Boxes([]), "frame 2 came twice"),
        ([image(5, A)], [image(5, [9, 9, 0, 0])], r"predictions\[0\]: boxes, row 0"),
        ([image(5, A)], [{"boxes": [A]}], "has no score"),
        ([image("5", A)], [image("5", A)], "strings.*integers"),
        ([image(5, A), image("6", A)], [image(5, A), image("6", A)], "strings.*integers"),
        ([image(None, A)], [image(None, A)], "has no image_id"),
        ([image(5, A)], [image(None, A)], r"predictions\[0\]: has no image_id"),
        ([image(5, *[A] * 10_001)], [image(5, *[A] * 10_001)], "100 million"),
    ],
)
@pytest.mark.parametrize("make", [Evaluator, lambda: MapEvaluator("voc12")])
def test_a_failed_update_changes_nothing(make, annotations, predictions, message, flushed):
    spoiled, clean = make(), make()
    for each in (spoiled, clean):
        for entry in (image(1, A), image(2, B), image(3)):
            each.update([entry], [entry])
    if flushed:
        spoiled.compute()
    with pytest.raises(InputError, match=message):
        spoiled.update(annotations, predictions)
    for each in (spoiled, clean):
        each.update([image(5, B)], [image(5, A)])
    assert spoiled.compute().to_dict() == clean.compute().to_dict()


def test_a_failed_merge_changes_nothing():
    ours, theirs = Evaluator(), Evaluator()
    ours.update([image(1, A)], [image(1, A)])
    theirs.update([image(0, A), image(1, B)], [image(0, A), image(1, B)])
    for other, message in (
        (theirs, "came twice"),
        (Evaluator(rule="gated"), "settings differ"),
        (MapEvaluator(), "expected Evaluator"),
    ):
        with pytest.raises(InputError, match=message):
            ours.merge(other)
    assert counts(ours.compute()) == (1, 0, 0)


def test_the_whole_stream_is_judged_and_no_batch():
    evaluator = Evaluator()
    evaluator.update(Boxes([A, A], frame=[1, 2], label="cat"), Boxes([A], frame=[3], label="dog"))
    with pytest.raises(InputError, match="no frame in common"):
        evaluator.compute()
    evaluator.update(Boxes([A], frame=[4], label="dog"), Boxes([A], frame=[4], label="dog"))
    assert counts(evaluator.compute()) == (1, 1, 2)


def test_one_frame_with_a_wrong_label_may_be_repeated():
    evaluator = Evaluator()
    for _ in range(2):
        evaluator.update([image(1, A, labels=[1])], [image(1, A, labels=[2])])
    assert counts(evaluator.compute()) == (0, 1, 1)


@pytest.mark.parametrize(
    ("keys", "is_refused"), [((1, 1), False), ((1, 2), True), ((None, None), True)]
)
def test_merged_frames_with_wrong_labels_count_as_one_shot(keys, is_refused):
    first, second = Evaluator(keep_per_frame=True), Evaluator(keep_per_frame=True)
    for evaluator, key in zip((first, second), keys, strict=True):
        evaluator.update([image(key, A, labels=[1])], [image(key, A, labels=[2])])
    with pytest.raises(InputError, match="no label in common") if is_refused else nullcontext():
        assert counts(first.merge(second).compute()) == (0, 1, 1)


def test_counts_of_frames_without_ids_take_no_more_memory_as_they_come():
    evaluator, sizes = Evaluator(), []
    for number in range(1, 401):
        label = ["cat", "dog", "eel"][number % 3]
        evaluator.update(Boxes([A, B], label=label), Boxes([A], label=label))
        sizes.append(len(pickle.dumps(evaluator)) if number % 20 == 0 else 0)
    assert max(sizes[200:]) < 1.5 * max(sizes[:200])
    result = evaluator.compute()
    assert (result.per_class["fn"].to_pylist(), result.mean_iou) == ([133, 134, 133], 1)


def test_batches_joined_by_id_and_by_name_add_up():
    def detections(*classes):
        ids, names = np.array([key for key, _ in classes], int), [name for _, name in classes]
        fields = {
            "confidence": np.ones(len(ids)),
            "tracker_id": None,
            "data": {"class_name": names},
        }
        return SimpleNamespace(xyxy=np.array([A] * len(ids)).reshape(-1, 4), class_id=ids, **fields)

    truths = [detections((0, "cat")), detections((0, "cat")), detections((1, "cow"))]
    guesses = [detections(), detections((1, "dog")), detections((2, "cow"))]
    evaluator = Evaluator()
    for truth, guess in zip(truths, guesses, strict=True):
        evaluator.update([truth], [guess])
        evaluator.compute()
    assert evaluator.compute().to_dict() == evaluate(truths, guesses).to_dict()


@pytest.mark.parametrize("protocol", ["coco", "voc12"])
def test_a_batch_without_predictions_between_batches_joined_by_name(tmp_path, protocol):
    dataset, results = coco_dataset(4)
    for entry in dataset["images"]:
        entry["file_name"] = f"{1000 - entry['id']}x.jpg"
    a, p = map(read, write_json(tmp_path, dataset, results))
    p = p[p.frame != a.frame[0]]
    names = {
        "frame": [f"{1000 - key}x" for key in p.frame],
        "label": [f"c{key}" for key in p.label],
    }
    p = Boxes(p.boxes, score=p.score, **names)
    evaluator = MapEvaluator(protocol)
    evaluator.update(a[a.frame == a.frame[0]], Boxes([]))
    evaluator.update(a[a.frame != a.frame[0]], p)
    assert (
        evaluator.compute().to_dict() == mean_average_precision(a, p, protocol=protocol).to_dict()
    )


def test_the_callers_arrays_may_be_reused():
    boxes, scores, evaluator = np.array([A], float), np.array([0.9]), MapEvaluator("plain")
    evaluator.update(Boxes(boxes), Boxes(boxes, score=scores))
    evaluator.update([boxes], [{"boxes": boxes, "scores": scores}])
    boxes[:], scores[:] = B, 0.1
    assert evaluator.compute().curve().score.tolist() == [0.9]


@pytest.mark.parametrize(("protocol", "most_bytes"), [("plain", 16), ("coco", 32)])
def test_it_keeps_a_few_bytes_a_prediction(protocol, most_bytes):
    a, p = scene(0, frames=25_000, sizes=(150_000, 200_000), sequences=1, digits=15)
    evaluator = MapEvaluator(protocol)
    evaluator.update(Boxes(**a), Boxes(**p))
    assert len(pickle.dumps(evaluator)) <= most_bytes * 200_000


def test_threads_share_one():
    evaluator = Evaluator()

    def work(key):
        evaluator.update([image(key % 500, A)], [image(key % 500, A, B)])
        return key % 97 or evaluator.compute()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(700)))
    assert counts(evaluator.compute()) == (500, 500, 0)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.posix
def test_a_child_can_use_one_that_another_thread_is_updating():
    evaluator, done = Evaluator(), threading.Event()

    def keep_updating():
        while not done.is_set():
            evaluator.update(Boxes([A]), Boxes([A]))

    thread = threading.Thread(target=keep_updating)
    thread.start()
    try:
        for _ in range(5):
            child = multiprocessing.get_context("fork").Process(
                target=evaluator.compute, daemon=True
            )
            child.start()
            child.join(30)
            assert child.exitcode == 0
    finally:
        done.set()
        thread.join()
