"""Dicts are built only when touched; once touched, edited or assigned they are the truth."""

import copy
import gc
import json
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
from coco.patterns import finish, indexed, plain, run
from coco.scenes import OURS, THEIRS, agree, assert_same, assert_same_figures, save, scene

from boxeval import InputError, _core
from boxeval.coco import files as reading, sources

DATASET, RESULTS = scene(21, images=20)
COPIERS = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


@pytest.fixture
def files(tmp_path):
    return save(tmp_path, DATASET, RESULTS)


def evaluated(library, files):
    truth = library.COCO(files[0])
    evaluator = library.COCOeval(truth, truth.loadRes(files[1]), "bbox")
    evaluator.evaluate()
    return evaluator


def test_the_plain_pattern_builds_no_dicts(files):
    evaluator = plain(OURS, *files)
    assert vars(evaluator).keys().isdisjoint({"evalImgs", "ious", "eval", "_gts", "_dts"})
    for coco in (evaluator.cocoGt, evaluator.cocoDt):
        assert vars(coco).keys().isdisjoint(sources.DICTS)


def move_boxes(coco):
    for record in coco.dataset["annotations"][::2]:
        record["bbox"][0] += 11


def replace_in_anns(coco):
    for key in list(coco.anns)[::2]:
        coco.anns[key] = coco.anns[key] | {"bbox": [1, 1, 40, 40]}


def remove_from_images(coco):
    for records in coco.imgToAnns.values():
        records.pop()


def relabel(coco):
    for record in coco.loadAnns(coco.getAnnIds()[::2]):
        record["category_id"] = DATASET["categories"][0]["id"]


def assign_index(coco):
    coco.imgToAnns = {image: records[:1] for image, records in coco.imgToAnns.items()}


def shorten_and_index(coco):
    coco.dataset = coco.dataset | {"annotations": coco.dataset["annotations"][::2]}
    coco.createIndex()


def assign_without_indexing(coco):
    coco.dataset = {"annotations": [], "categories": DATASET["categories"]}


@pytest.mark.parametrize(
    "edit",
    [
        move_boxes,
        replace_in_anns,
        remove_from_images,
        relabel,
        assign_index,
        shorten_and_index,
        assign_without_indexing,
    ],
)
@pytest.mark.parametrize("side", ["cocoGt", "cocoDt"])
def test_edits_count_in_the_next_run(files, edit, side):
    def pattern(library):
        evaluator = finish(evaluated(library, files))
        edit(getattr(evaluator, side))
        return run(evaluator)

    changed = agree(pattern).stats.tolist() != plain(OURS, *files).stats.tolist()
    assert changed == (edit is not assign_without_indexing)


def test_edits_through_an_old_reference_count(files):
    def pattern(library):
        evaluator = evaluated(library, files)
        held = [record["bbox"] for record in evaluator.cocoGt.anns.values()]
        run(evaluator)
        for box in held:
            box[2] *= 1.3
        return run(evaluator)

    agree(pattern)


def test_edits_after_evaluate_do_not_reach_its_results(files):
    ours, theirs = (evaluated(library, files) for library in (OURS, THEIRS))
    for evaluator in (ours, theirs):
        move_boxes(evaluator.cocoGt)
        move_boxes(evaluator.cocoDt)
    assert_same(ours.ious, theirs.ious)
    assert_same(ours.evalImgs, theirs.evalImgs)


def test_removing_from_anns_alone_is_named(files):
    evaluator = evaluated(OURS, files)
    del evaluator.cocoGt.anns[3]
    with pytest.raises(InputError, match=r"cocoGt.*3.*createIndex"):
        evaluator.evaluate()


def test_edited_entries_count_among_unread_ones(files):
    def pattern(library):
        evaluator = evaluated(library, files)
        entries = evaluator.evalImgs
        places = [place for place, entry in enumerate(entries) if entry is not None]
        for place in places[::5]:
            entries[place]["dtMatches"][:3] = 0
        for place in places[1::5]:
            entries[place]["dtScores"] = [1 - score for score in entries[place]["dtScores"]]
        for place in places[2::5]:
            entries[place] = None
        return finish(evaluator)

    assert agree(pattern).stats[0] != plain(OURS, *files).stats[0]


def test_edited_ious_and_eval_count(files):
    ours, theirs = (finish(evaluated(library, files)) for library in (OURS, THEIRS))
    cell = next(cell for cell, ious in theirs.ious.items() if len(ious))
    for evaluator in (ours, theirs):
        evaluator.ious[cell][:] = 0.8
        evaluator.eval["precision"][:, :, 0] = 0.25
        evaluator.summarize()
    assert_same(*(each.evaluateImg(*cell, [0, 1e10], 1) for each in (ours, theirs)))
    assert_same(ours.stats, theirs.stats)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda each: setattr(each, "evalImgs", each.evalImgs[:-1]), "got 239 entries"),
        (lambda each: setattr(each.params, "iouThrs", [0.5]), r"evalImgs\[\d+\].*1 iouThrs"),
        (lambda each: next(filter(None, each.evalImgs))["dtScores"].append(0), "each of dtScores"),
    ],
)
def test_entries_that_do_not_fit_are_refused(files, damage, message):
    evaluator = evaluated(OURS, files)
    damage(evaluator)
    with pytest.raises(InputError, match=message):
        evaluator.accumulate()


@pytest.mark.parametrize(
    "use",
    [
        dict,
        lambda entry: {**entry},
        lambda entry: {"first": 1} | entry,
        lambda entry: (lambda **fields: fields)(**entry),
        lambda entry: entry.copy(),
        lambda entry: [len(entry), "store" in entry, entry.get("index"), list(reversed(entry))],
        lambda entry: [entry.update(maxDet=5), entry.pop("aRng"), entry],
        lambda entry: json.dumps(entry, default=lambda value: value.tolist()),
        *COPIERS,
    ],
)
def test_an_unread_entry_is_a_dict_to_any_use(files, use):
    ours, theirs = (evaluated(library, files).evalImgs for library in (OURS, THEIRS))
    place = next(place for place, entry in enumerate(theirs) if entry)
    theirs[place]["aRng"] = [0.0, 1e10]
    assert_same(use(ours[place]), use(theirs[place]))


def test_a_cycle_through_an_entry_is_collected(files):
    entry = next(entry for entry in evaluated(OURS, files).evalImgs if entry is not None)
    entry["itself"], matches = entry, weakref.ref(entry["dtMatches"])
    del entry
    gc.collect()
    assert matches() is None


@pytest.mark.parametrize("fate", [Path.unlink, lambda path: path.write_text("[]")])
@pytest.mark.parametrize("copier", [lambda value: value, *COPIERS])
def test_files_are_not_needed_again(files, fate, copier):
    ours, theirs = (evaluated(library, files) for library in (OURS, THEIRS))
    for path in files:
        fate(Path(path))
    ours = copier(ours)
    assert ours.cocoDt.dataset == theirs.cocoDt.dataset
    assert ours.cocoGt.dataset == DATASET
    assert_same_figures(finish(ours), finish(theirs))
    assert_same_figures(finish(copier(ours)), theirs)
    assert_same(copier(ours).evalImgs, theirs.evalImgs)


def test_a_file_replaced_while_loading_gives_one_version(files, monkeypatch, tmp_path):
    replacement = DATASET | {"annotations": DATASET["annotations"][::2]}
    later = iter([replacement, RESULTS[:5]])

    def read_columns(path, real=reading.read_columns, **options):
        columns = real(path, **options)
        (tmp_path / "new").write_text(json.dumps(next(later)))
        (tmp_path / "new").replace(path)
        return columns

    monkeypatch.setattr(reading, "read_columns", read_columns)
    evaluator = plain(OURS, *files)
    dicts = evaluator.cocoGt.dataset, RESULTS[:5]
    assert dicts[0] in (DATASET, replacement)
    assert len(evaluator.cocoDt.anns) == 5
    assert_same_figures(evaluator, plain(THEIRS, *save(tmp_path, *dicts)))


@pytest.mark.parametrize(
    "change",
    [{}, {"note": {"a": None}}, {"area": None}, {"track_id": 4}, {"id": 9}, {"bbox": [1, 2, 3, 4]}],
    ids=str,
)
@pytest.mark.parametrize("changed", [slice(-4, -3), slice(None)], ids=["one", "all"])
def test_nothing_of_a_results_file_is_lost(tmp_path, change, changed):
    results = [result | {"bbox": [v + 0.5 for v in result["bbox"]]} for result in RESULTS] * 30
    results[changed] = [result | change for result in results[changed]]
    paths = save(tmp_path, DATASET, results)
    ours, theirs = (library.COCO(paths[0]).loadRes(paths[1]) for library in (OURS, THEIRS))
    assert ours.dataset == theirs.dataset
    assert type(ours.anns[1]["bbox"][0]) is type(theirs.anns[1]["bbox"][0])


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("touched", [False, True])
def test_copies_are_apart_and_keep_their_own_links(files, copier, touched):
    original = OURS.COCO(files[0])
    original.extra = [original.anns, original, np.zeros(2)] if touched else None
    twin = copier(original)
    first = twin.dataset["annotations"][0]
    first["bbox"][0] = -5
    assert original.dataset == DATASET
    assert twin.anns[first["id"]] is twin.imgToAnns[first["image_id"]][0] is first
    if touched:
        assert twin.extra[0] is twin.anns
        assert twin.extra[1] is twin
        assert twin.extra[2] is not original.extra[2]


def test_inputs_are_not_changed():
    dataset, results = copy.deepcopy((DATASET, RESULTS))
    truth = OURS.COCO()
    truth.dataset = dataset
    truth.createIndex()
    evaluator = run(OURS.COCOeval(truth, truth.loadRes(results), "bbox"), iouThrs=[0.0, 0.5])
    move_boxes(evaluator.cocoDt)
    evaluator.cocoDt.dataset["categories"][0]["name"] = "other"
    assert (dataset, results) == (DATASET, RESULTS)


def test_results_are_taken_as_they_are_at_loading():
    results = copy.deepcopy(RESULTS)
    results[1] |= {"track": {"ids": [4]}, "bbox": [1, 2, 3, 4]}
    array = np.array([[DATASET["images"][0]["id"], 1, 2, 3, 4, 0.5, 1]])
    ours, theirs = indexed(OURS, DATASET), indexed(THEIRS, DATASET)
    loaded = [
        (ours.loadRes(each), theirs.loadRes(copy.deepcopy(each))) for each in (results, array)
    ]
    results[0]["bbox"][0] = results[1]["bbox"][0] = results[1]["track"]["ids"][0] = array[0, 1] = 99
    results.clear()
    ours.dataset["categories"][0]["name"] = "other"
    ours.dataset["images"].clear()
    for mine, expected in loaded:
        assert mine.dataset == expected.dataset


def test_the_plain_pattern_matches_all_images_in_one_call(files, monkeypatch):
    """The slow path gives the same figures, so only its absence shows that the fast one ran."""
    monkeypatch.delattr(_core.dropin, "match_cell")
    assert 0 < plain(OURS, *files).stats[0] < 1
