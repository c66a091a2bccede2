import json
import math
import pickle

import numpy as np
import pytest
from scenes import image_sizes, listed

import boxeval
from boxeval.errors import InputError

A, B = [10, 10, 20, 20], [50, 50, 20, 30]


def record(**changes):
    return {"image_id": 1, "category_id": 1, "bbox": A, **changes}


def dataset(*records, **changes):
    return {
        "annotations": list(records),
        "images": [
            {"id": 2, "file_name": "b.jpg", "width": 100, "height": 80},
            {"id": 1, "file_name": "a.jpg", "width": 640.0, "height": "unknown"},
        ],
        "categories": [{"id": 1, "name": "cat"}, {"id": 5, "name": "café"}],
        **changes,
    }


@pytest.fixture
def read(tmp_path):
    def read(document, encoding="utf-8", **options):
        text = document if isinstance(document, str) else json.dumps(document, ensure_ascii=False)
        (tmp_path / "file.json").write_bytes(text.encode(encoding))
        return boxeval.read(tmp_path / "file.json", **options)

    return read


def test_annotations(read):
    boxes = read(dataset(record(area=7.5, iscrowd=True), record(bbox=B, ignore=1, track_id=4)))
    assert (boxes._coordinates.tolist(), boxes._box_format) == ([A, B], "xywh")
    assert boxes.frame_names == {2: "b.jpg", 1: "a.jpg"}
    assert boxes.label_names == {1: "cat", 5: "café"}
    assert boxes._ids("frame").complete
    assert boxes._ids("label").complete
    assert boxes.area.tolist() == [7.5, 600]
    assert (boxes.crowd.tolist(), boxes.ignore.tolist()) == ([True, False], [False, True])
    assert boxes.track.tolist() == [-1, 4]
    assert boxes.score is None
    assert boxes._metadata.image_labels is None
    np.testing.assert_array_equal(image_sizes(boxes), [[100, 80], [640, np.nan]])
    assert pickle.loads(pickle.dumps(boxes)).frame_names == boxes.frame_names


def test_real_files_equal_what_json_reads(data):
    paths = [*data.glob("coco100/*.json"), *data.glob("voc100/**/*.json")]
    assert len(paths) >= 3
    for path in paths:
        document, boxes = json.loads(path.read_bytes()), boxeval.read(path)
        records = document if isinstance(document, list) else document["annotations"]
        assert boxes._coordinates.tolist() == [r["bbox"] for r in records]
        assert boxes.frame.tolist() == [r["image_id"] for r in records]
        assert boxes.label.tolist() == [r["category_id"] for r in records]
        if "score" in records[0]:
            assert boxes.score.tolist() == [r["score"] for r in records]
        else:
            assert boxes.area.tolist() == [r["area"] for r in records]
            assert boxes.frame_names == {i["id"]: i["file_name"] for i in document["images"]}


@pytest.mark.parametrize("key", [None, "annotations", "predictions", "results", "detections"])
def test_results_bare_or_wrapped(read, key):
    results = [record(score=0.9, area=1, iscrowd=0), record(image_id=2**53 + 1, score=1)]
    boxes = read(results if key is None else {"images": [], key: results, "categories": None})
    assert (boxes.score.tolist(), boxes.frame.tolist()) == ([0.9, 1], [1, 2**53 + 1])
    assert boxes.crowd is None
    assert not boxes._ids("frame").complete


def test_files_without_boxes(read):
    results, annotations = read([]), read({"images": [{"id": "a"}]})
    assert len(results) == len(results.score) == len(annotations) == 0
    assert listed(annotations, "frame") == ["a"]


def test_annotation_ids_and_optional_keys_play_no_part(read):
    nulls = dict.fromkeys(["area", "iscrowd", "ignore", "score", "track_id", "segmentation"])
    boxes = read(dataset(record(id=0), record(id=0, image_id=2.0), record(id=[], **nulls)))
    assert boxes.frame.tolist() == [1, 2, 1]
    assert boxes.area is boxes.crowd is boxes.ignore is boxes.score is boxes.track is None


def test_string_ids_are_kept_apart(read):
    images = [{"id": key} for key in ("a1", "7", "007")]
    records = record(image_id="007", track_id="t"), record(image_id="7")
    boxes = read(dataset(*records, images=images))
    assert (boxes.frame.tolist(), boxes.track.tolist()) == (["007", "7"], ["t", ""])
    assert listed(boxes, "frame") == ["a1", "7", "007"]
    assert boxes.frame_names is None


def test_the_last_entry_of_a_repeated_image_stands(read):
    images = [{"id": 1, "file_name": "a.jpg", "width": side, "height": side} for side in (5, 9)]
    boxes = read(dataset(record(), images=images))
    assert (boxes.frame_names, image_sizes(boxes).tolist()) == ({1: "a.jpg"}, [[9, 9]])


def test_lvis(read):
    def image(key, negative, partial):
        return {
            "id": key,
            "coco_url": f"http://example.org/val2017/{key}.jpg",
            "neg_category_ids": negative,
            "not_exhaustive_category_ids": partial,
        }

    images = [image(3, [], []), image(1, [5], [1]), image(2, [5, 99, 1], [])]
    categories = [{"id": 5, "name": "a", "frequency": "r"}, {"id": 1, "frequency": "f"}]
    boxes = read(dataset(record(), images=images, categories=categories))
    frames, labels = listed(boxes, "frame"), listed(boxes, "label")
    assert {
        kind: [[frames[frame], labels[label]] for frame, label in pairs]
        for kind, pairs in boxes._metadata.image_labels.items()
    } == {"negative": [[1, 5], [2, 5], [2, 1]], "not_exhaustive": [[1, 1]]}
    assert boxes._ids("label").details["frequency"] == ["r", "f"]
    assert boxes.frame_names == {3: "3.jpg", 1: "1.jpg", 2: "2.jpg"}


@pytest.mark.parametrize(
    ("stems", "frames"),
    [
        (["042", "7", "042"], [42, 7, 42]),
        (["b", "a"], ["b", "a"]),
        (["42", "dog"], ["42.jpg", "dog.jpg"]),
        (["007", "7"], ["007.jpg", "7.jpg"]),
    ],
)
def test_ultralytics_file_names(read, stems, frames):
    boxes = read(
        [
            record(image_id=int(stem) if stem.isnumeric() else stem, file_name=f"{stem}.jpg")
            for stem in stems
        ]
    )
    assert boxes.frame.tolist() == frames
    assert [boxes.frame_names[frame] for frame in frames] == [f"{stem}.jpg" for stem in stems]
    assert not boxes._ids("frame").complete


def test_saved_on_windows(read):
    text = "\r\n" + json.dumps(dataset(record()), indent=2).replace("\n", "\r\n\r\n") + "\r\n"
    assert read(text, "utf-8-sig")._coordinates.tolist() == [A]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_named(read, encoding):
    with pytest.raises(InputError, match=r"file\.json.*UTF-8"):
        read(dataset(record()), encoding)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"bbox": [math.nan] * 4}, "expected finite numbers"),
        ({"bbox": [0, 0, math.inf, 1]}, "expected finite numbers"),
        ({"bbox": [70, 50, -20, 20]}, "zero or more.*drop_invalid"),
        ({"bbox": None}, "got no bbox"),
        ({"bbox": []}, r"got bbox \[\], expected four numbers"),
        ({"bbox": [1, 2, 3, 4, 5]}, r"got bbox \[1,2,3,4,5\], expected four numbers"),
        ({"bbox": [1, 2, "three", 4]}, "expected four numbers"),
        ({"bbox": [1, 2, None, 4]}, "expected four numbers"),
        ({"bbox": "1 2 3 4"}, "expected four numbers"),
        ({"area": math.nan}, "got area nan"),
        ({"iscrowd": 2}, "got iscrowd 2"),
        ({"image_id": None}, "got no image_id"),
        ({"image_id": 1.5}, "got image_id 1.5"),
        ({"image_id": 2**63}, "expected a signed 64-bit integer"),
        ({"image_id": 2.0**53}, "expected a signed 64-bit integer"),
        ({"image_id": "1"}, r"a string for image_id where annotations\[0\] has an integer"),
        ({"image_id": 3}, "got image_id 3, expected an id that the file lists in images"),
        ({"category_id": 0}, "got category_id 0, expected an id that the file lists in categ"),
        ({"category_id": None}, "got no category_id"),
    ],
)
def test_a_bad_record_is_named(read, changes, problem):
    with pytest.raises(InputError, match=rf"file\.json, annotations\[1\].*{problem}"):
        read(dataset(record(area=1), record(**changes), record()))


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([record(score=1), record()], r"records\[1\]: got no score"),
        ([record(score=1), record(score=math.nan)], r"records\[1\]: got score nan"),
        ([[1, 10, 10, 20, 20, 0.9, 1]], r"records\[0\].*expected an object"),
        ('[{"bbox": [1, 2, 3, 4], "bbox": [5, 6, 7, 8]}]', "a second bbox"),
        (dataset(record(image_id="1")), "got image_id '1', but images has ids such as 2"),
        (dataset(images=[{"id": 1}, {}]), r"images\[1\]: got no id"),
        (dataset(categories=[{"id": 1, "name": n} for n in "ab"]), r"categories\[1\].*'b'.*'a'"),
        (dataset(record(), results=[]), "a list of results after a list of annotations"),
        ({"annotations": {}}, "expected a list of annotations"),
        ({"boxes": []}, "without a list of boxes"),
        ("[]\n[]", "line 2, column 1.*expected the end of the file"),
        ("\x1b[2J", r"got '\\x1b', expected a JSON object or list"),
    ],
)
def test_a_bad_file_is_named(read, document, message):
    with pytest.raises(InputError, match=rf"file\.json.*{message}"):
        read(document)


def test_drop_invalid(read):
    bad = record(bbox=[70, 50, -20, 20]), record(bbox=[math.nan] * 4)
    boxes = read(dataset(*bad, record(image_id=2, area=3)), drop_invalid=True)
    assert (boxes.frame.tolist(), boxes.area.tolist()) == ([2], [3])


def test_a_path_that_is_no_file(tmp_path):
    for path in (tmp_path, tmp_path / "absent.json"):
        with pytest.raises(InputError, match=path.name):
            boxeval.read(path)
