"""Open Images' own files: verified labels, the hierarchy and the submission format."""

import json

import numpy as np
import pytest
from scenes import scene

import boxeval
from boxeval import Boxes, InputError, mean_average_precision, read

BOXES = """ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsTruncated,IsGroupOf,IsDepiction,IsInside
0a1,xclick,/m/dog,1,0.1,0.3,0.1,0.3,0,0,0,0,0
0b2,xclick,/m/cat,1,0.0,0.9,0.0,0.9,0,0,1,0,0
"""  # noqa: E501
LABELS = """ImageID,Source,LabelName,Confidence
0a1,verification,/m/dog,1
0b2,verification,/m/cat,1
0c3,verification,/m/animal,0
"""
# 0c3 has no animal, and nobody looked for dogs in 0b2 or 0d4.
SUBMISSION = """ImageId,PredictionString
0a1,/m/dog 0.6 0.1 0.1 0.3 0.3 /m/animal 0.6 0.1 0.1 0.3 0.3
0b2,/m/dog 0.9 0.1 0.1 0.3 0.3 /m/cat 0.8 0.1 0.1 0.2 0.2 /m/cat 0.7 0.5 0.5 0.6 0.6 
0c3,/m/dog 0.9 0.1 0.1 0.3 0.3
0d4,/m/dog 0.9 0.1 0.1 0.3 0.3
0e5,
"""  # noqa: W291


def node(name, *children):
    return {"LabelName": name} | ({"Subcategory": list(children)} if children else {})


TREE = node("/m/root", node("/m/animal", node("/m/dog"), node("/m/cat")))


@pytest.fixture
def files(save):
    texts = {"boxes.csv": BOXES, "submission.csv": SUBMISSION, "labels.csv": LABELS}
    return [save(name, text) for name, text in (texts | {"tree.json": json.dumps(TREE)}).items()]


def by_class(result):
    return {row["label"]: row["ap"] for row in result.per_class.to_pylist() if row["annotations"]}


@pytest.mark.parametrize("backend", ["native", "python"])
def test_its_own_files(files, run, backend):
    def score(**options):
        found = boxeval.evaluate_files(
            *files[:2], protocol="openimages", backend=backend, **options
        )
        sides = map(read, files[:2])
        assert found.map == mean_average_precision(*sides, protocol="openimages", **options).map
        return by_class(found)

    assert score() == score(image_labels=files[2]) == {"/m/cat": 1, "/m/dog": 1}
    assert score(hierarchy=files[3]) == {"/m/animal": 0.5, "/m/cat": 1, "/m/dog": 1}
    both = score(image_labels=files[2], hierarchy=files[3])
    assert both == {"/m/animal": 0.5, "/m/cat": 1, "/m/dog": 0.5}
    flags = "--protocol", "openimages", "--image-labels", files[2], "--hierarchy", files[3]
    printed = json.loads(run("map", *files[:2], *flags, "--json"))
    assert (printed["map"], printed["protocol"]["hierarchy"]) == (2 / 3, str(files[3]))
    assert run("verify", *files[:2], *flags).startswith("ok")


@pytest.mark.parametrize("seed", range(6))
def test_it_equals_files_that_were_expanded_by_hand(seed):
    names = np.array(["dog", "cat", "car", "pet", "animal", "thing"])
    elders = {"dog": ["pet", "animal", "thing"], "cat": ["animal", "thing"], "animal": ["thing"]}
    tree = node(
        "root", node("thing", node("animal", node("dog"), node("cat"))), node("pet", node("dog"))
    )
    rng, (a, p) = np.random.default_rng(seed), scene(seed, sizes=(40, 300), sequences=1, digits=6)
    a["label"], p["label"] = names[a["label"]], rng.choice(names, 300)
    said = [
        (int(rng.integers(30)), str(rng.choice(names)), int(rng.integers(2))) for _ in range(40)
    ]
    expanded = [
        (frame, other, sign)
        for frame, name, sign in said
        for other in names.tolist()
        if other == name
        or (other in elders.get(name, ()) if sign else name in elders.get(other, ()))
    ]
    rows, labels = zip(
        *((k, each) for k, name in enumerate(a["label"]) for each in (name, *elders.get(name, ()))),
        strict=True,
    )
    by_hand = Boxes(**{k: v[list(rows)] for k, v in a.items()} | {"label": labels})

    def options(labels):
        table = dict(
            zip(("ImageID", "LabelName", "Confidence"), zip(*labels, strict=True), strict=True)
        )
        return {"protocol": "openimages", "image_labels": table}

    a, p, own = Boxes(**a), Boxes(**p), options(said) | {"hierarchy": tree}
    expected = by_class(mean_average_precision(by_hand, p, **options(expanded)))
    assert by_class(mean_average_precision(a, p, **own)) == expected
    assert boxeval.verify(a, p, **own).ok
    evaluator = boxeval.MapEvaluator(**own)
    for frame in range(30):
        evaluator.update(a[a.frame == frame], p[p.frame == frame])
    assert by_class(evaluator.merge(boxeval.MapEvaluator(**own)).compute()) == expected
    with pytest.raises(InputError, match="settings differ"):
        evaluator.merge(boxeval.MapEvaluator(**own | options(said[1:])))
    with pytest.raises(InputError, match="repeated for their ancestors already"):
        mean_average_precision(by_hand, p, **own)


def test_predictions_of_ancestors_alone_are_no_mismatch():
    sides = (
        Boxes([[0, 0, 9, 9]] * 2, frame=[1, 2], label=k, score=[1, 1])
        for k in ("/m/dog", "/m/animal")
    )
    assert mean_average_precision(*sides, protocol="openimages", hierarchy=TREE).map == 0.5


def test_images_and_classes_are_known_by_their_names(save):
    dataset = {
        "images": [{"id": 1, "file_name": "val/2.jpg"}, {"id": 2, "file_name": "val/1.jpg"}],
        "categories": [{"id": 5, "name": "/m/dog"}, {"id": 6, "name": "/m/animal"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 5, "bbox": [0, 0, 9, 9]}],
    }
    a = read(save("a.json", json.dumps(dataset)))
    p = Boxes([[0, 0, 9, 9]] * 2, frame=[1, 2], label=5, score=[0.5, 0.9])
    labels = save("labels.csv", "Labels\n\nimageid;labelname;confidence\n1;/m/animal;0\n")
    found = mean_average_precision(a, p, protocol="openimages", hierarchy=TREE, image_labels=labels)
    assert by_class(found) == {5: 0.5, 6: 0}


LOOP = node("a", node("b"))
LOOP["Subcategory"].append(LOOP)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hierarchy": "{"}, "is not valid JSON"),
        ({"hierarchy": "[" * 100_000}, "is not valid JSON"),
        ({"hierarchy": "[]"}, "the root has list, expected an object with a LabelName"),
        ({"hierarchy": node("r")}, "has no Subcategory"),
        ({"hierarchy": node("r", node("a", {"name": "b"}))}, "a child of 'a' has the keys"),
        ({"hierarchy": node("r") | {"Subcategory": "a"}}, "'r' has str, expected a list"),
        ({"hierarchy": node("r", node("a") | {"subcategory": []})}, "has 'subcategory'"),
        ({"hierarchy": node("r", node("a", node("a")))}, "a cycle: 'a' > 'a'"),
        ({"hierarchy": node("r", node("a", node("b")), node("b", node("a")))}, "a cycle"),
        ({"hierarchy": node("r", node("a", node("r")))}, "a cycle"),
        ({"hierarchy": LOOP}, "a cycle"),
        ({"hierarchy": node("r", node("Animal", node("Dog")))}, "none of the boxes' classes"),
        ({"hierarchy": 3}, "hierarchy: got 3"),
        ({"image_labels": "ImageID,LabelName\na,b\n"}, "expected one Confidence"),
        ({"image_labels": LABELS + "0a1,machine,/m/cat,0.7\n"}, "line 5: got Confidence '0.7'"),
        ({"image_labels": LABELS + "0a1,machine,,1\n"}, "line 5: has no LabelName"),
        ({"image_labels": LABELS.replace("\n0", "\nf")}, "no label for any image and class"),
        ({"image_labels": ""}, "has no rows"),
        ({"image_labels": "ImageID,Source\na,b\n"}, "expected one LabelName"),
        ({"image_labels": 3}, "image_labels: got int"),
        ({"hierarchy": TREE, "protocol": "coco"}, "it needs protocol='openimages'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(files, save, options, message):
    options = {
        name: save(name, value) if isinstance(value, str) and name != "protocol" else value
        for name, value in options.items()
    }
    with pytest.raises(InputError, match=message):
        boxeval.evaluate_files(*files[:2], **{"protocol": "openimages"} | options)


def test_a_submission_is_a_table_like_any_other(files):
    import pandas as pd

    for boxes in (read(files[1]), Boxes.from_table(pd.read_csv(files[1]))):
        assert boxes.frame.tolist() == ["0a1"] * 2 + ["0b2"] * 3 + ["0c3", "0d4"]
        assert (boxes.label[3], boxes.score[3]) == ("/m/cat", 0.8)
        assert (boxes.boxes[4].tolist(), boxes._metadata.normalized) == ([0.5, 0.5, 0.6, 0.6], True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("/m/dog 0.9 0.1 0.1 0.3", "got 5 words"),
        ("/m/dog 0.9 0.1 x 0.3 0.3", "got YMin 'x'"),
        ("/m/dog 0.9 0.5 0.1 0.3 0.3", "expected x_min <= x_max"),
        ("0.9 1 1 5 5 " * 6, "got the class '0.9'"),
    ],
)
def test_a_bad_submission_names_its_line(save, row, message):
    with pytest.raises(InputError, match=f"line 7: .*{message}"):
        read(save("submission.csv", f"{SUBMISSION}0f6,{row}\n"))
