"""`COCO`'s queries, and the public surface."""

import inspect
import os
import threading

import numpy as np
import pycocotools.cocoeval
import pytest
from coco.scenes import OURS, THEIRS, assert_same, save, scene

from boxeval import InputError

DATASET, RESULTS = scene(11, images=40, classes=4)
IMAGES, LABELS = ([each["id"] for each in DATASET[key]] for key in ("images", "categories"))


@pytest.fixture
def files(tmp_path):
    return save(tmp_path, DATASET, RESULTS)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("getAnnIds", {}),
        ("getAnnIds", {"imgIds": IMAGES[3]}),
        ("getAnnIds", {"imgIds": np.array([*IMAGES[::-2], 9999]), "catIds": LABELS[1]}),
        ("getAnnIds", {"catIds": set(LABELS[:2]), "areaRng": [0, 1024], "iscrowd": False}),
        ("getAnnIds", {"iscrowd": 1}),
        ("getCatIds", {}),
        ("getCatIds", {"catNms": f"class {LABELS[2]}"}),
        ("getCatIds", {"supNms": ["group 1"], "catIds": LABELS[1:]}),
        ("getCatIds", {"catIds": LABELS[0]}),
        ("getImgIds", {}),
        ("getImgIds", {"imgIds": [*IMAGES, 9999]}),
        ("getImgIds", {"catIds": LABELS[0]}),
        ("getImgIds", {"catIds": LABELS[:2]}),
        ("getImgIds", {"imgIds": IMAGES[:30], "catIds": LABELS[:2]}),
        ("loadAnns", {"ids": 3}),
        ("loadCats", {"ids": LABELS[::-1]}),
        ("loadImgs", {"ids": IMAGES[:2]}),
        ("loadNumpyAnnotations", {"data": np.arange(14.0).reshape(2, 7)}),
    ],
)
@pytest.mark.parametrize("of_results", [False, True])
def test_queries(files, method, arguments, of_results):
    answers = []
    for library in (OURS, THEIRS):
        coco = library.COCO(files[0])
        answers.append(getattr(coco.loadRes(files[1]) if of_results else coco, method)(**arguments))
    assert_same(*answers)


def test_dicts_equal_pycocotools(files):
    def made_by(library):
        return library.COCO(), library.COCO(files[0]), library.COCO(files[0]).loadRes(files[1])

    for ours, theirs in zip(made_by(OURS), made_by(THEIRS), strict=True):
        for name, value in vars(theirs).items():
            assert_same(getattr(ours, name), value)
            assert type(getattr(ours, name)) is type(value)


@pytest.mark.parametrize("name", ["COCO", "COCOeval", "Params"])
def test_has_every_method_and_attribute(name):
    theirs = pycocotools.cocoeval.Params if name == "Params" else getattr(THEIRS, name)
    ours = getattr(OURS, name)
    for method, function in inspect.getmembers(theirs, inspect.isfunction):
        if method != "__str__":
            expected = list(inspect.signature(function).parameters)
            found = list(inspect.signature(getattr(ours, method)).parameters)
            assert found[: len(expected)] == expected
    for attribute, value in vars(theirs()).items():
        mine = getattr(ours(), attribute)
        assert_same(*((vars(mine), vars(value)) if attribute == "params" else (mine, value)))


def test_info(files, capsys):
    OURS.COCO(files[0]).info()
    assert capsys.readouterr().out == "seed: 11\n"


def test_a_string_is_one_id(tmp_path):
    record = {"id": "x1", "image_id": "a1", "category_id": 1, "bbox": [0, 0, 1, 1]}
    dataset = {"images": [{"id": "a1"}], "annotations": [record], "categories": [{"id": 1}]}
    coco = OURS.COCO(save(tmp_path, dataset, [])[0])
    assert coco.getImgIds() == ["a1"]
    assert coco.loadAnns(*coco.getAnnIds("a1")) == [record]


def test_files_without_boxes_load(tmp_path):
    dataset = {"images": [{"id": 1}], "annotations": [{"id": 4, "image_id": 1, "caption": "A cat"}]}
    paths = save(tmp_path, dataset, [{"image_id": 1, "caption": "A dog"}])
    ours, theirs = (library.COCO(paths[0]).loadRes(paths[1]) for library in (OURS, THEIRS))
    assert ours.anns == theirs.anns


@pytest.mark.posix
def test_reads_a_pipe(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    writer = threading.Thread(target=pipe.write_text, args=('{"images": [{"id": 4}]}',))
    writer.start()
    assert OURS.COCO(pipe).getImgIds() == [4]
    writer.join()


def test_bad_files_are_named(tmp_path):
    with pytest.raises(FileNotFoundError):
        OURS.COCO(tmp_path / "absent.json")
    paths = save(tmp_path, DATASET | {"images": [{"id": 1}, {}]}, RESULTS)
    with pytest.raises(InputError, match=r"images\[1\]: got no id"):
        OURS.COCO(paths[0])
    with pytest.raises(InputError, match=r"results.json: got a list.*loadRes"):
        OURS.COCO(paths[1])
    with pytest.raises(InputError, match=r"annotations.json: got a dict, expected a list"):
        OURS.COCO().loadRes(paths[0])
