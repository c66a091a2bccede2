"""Joining the two sides, and refusing those that cannot be meant for each other."""

import numpy as np
import pytest
from scenes import counts

from boxeval import Boxes, InputError, Region, check, evaluate, mean_average_precision, read
from boxeval.data.ids import Ids
from boxeval.data.metadata import Metadata

A, B = [10, 10, 30, 30], [50, 50, 70, 70]
MOT = Metadata(score_is_flag=True, base_is_open=True)


def listed(values, names, complete=True):
    """Integer ids as a file that lists and names them gives them."""
    return Ids(np.array(values)).listing(list(names), complete=complete, names=list(names.values()))


def two(**columns):
    return Boxes([A, B], **{"frame": [1, 2], "_metadata": Metadata()} | columns)


@pytest.mark.parametrize(
    ("annotations", "predictions", "message"),
    [
        (two(), two(frame=[3, 4]), "no frame in common.*frame_offset"),
        (two(sequence="a"), two(sequence="b"), "no sequence in common.*'a'.*'b'"),
        (two(label="person"), two(label="player"), "no label in common.*relabel"),
        (two(label=[1, 2]), two(), "only the annotations have a label.*class_agnostic"),
        (two(), two(label=[1, 2]), "only the predictions have a label"),
        (two(), Boxes([A]), "only the annotations have a frame"),
        (two(), two(sequence=["a", "b"]), "only the predictions have a sequence"),
        (
            two(),
            two(frame=["1", "2"]),
            r"annotations have 1 \(int\) and predictions have '1' \(str\)",
        ),
        (
            two(frame=listed([1, 2], {1: "a.jpg", 2: "b.jpg"})),
            two(frame=["1", "2"]),
            r"1 \(int\).*'1' \(str\)",
        ),
        (two(score=[0.9, 0.8]), two(), "swapped"),
        (two(), [[A], [B]], "list without ids.*frames 1 to 2"),
        (two(_metadata=MOT), [[A], [B], []], "list without ids"),
        (
            two(frame=listed([1, 1], {1: "day/1.jpg"})),
            two(frame=listed([1, 1], {1: "night/1.jpg"})),
            "night/1.jpg",
        ),
        (
            two(label=listed([1, 1], {1: "car/van"})),
            two(label=listed([1, 1], {1: "bus/van"})),
            "bus/van",
        ),
        (
            two(label=listed([1, 2], {1: "a", 2: "b"})),
            two(label=[1, 1], _metadata=Metadata(classes_count_from_zero=True)),
            "count from 0.*label_offset",
        ),
        (two(), Boxes([[0.1, 0.1, 0.3, 0.3]], frame=[1]), "predictions look normalised"),
        (Boxes([[0.1, 0.1, 0.3, 0.3]], frame=[1]), two(), "annotations look normalised"),
        (
            two(),
            Boxes([[0.1, 0.1, 0.3, 0.3]], frame=[1], normalized=True),
            "size of image 1 is not known",
        ),
        (two(_metadata=MOT), two(frame=[0, 1], _metadata=MOT), "frame_offset=1"),
        (two(frame=[0, 1], _metadata=MOT), two(_metadata=MOT), "frame_offset=-1"),
        (
            two(frame=listed([1, 2], {1: "a", 2: "b"})),
            two(frame=[1, 3]),
            "image 3, which annotations do not list",
        ),
        (two(label=listed([1, 2], {1: "a", 2: "b"})), two(label=[0, 1]), r"class 0.*offset of \+1"),
        (two(label=listed([1, 2], {1: "a", 2: "b"})), two(label=["a", "c"]), "class 'c'"),
        (
            two(frame=listed([1, 2], {1: "a", 2: "a"})),
            two(frame=["a", "a"]),
            "two frame ids are named 'a'",
        ),
        (two(frame=["x/a.jpg", "y/a.jpg"]), two(frame=["a", "a"]), "several images are called 'a'"),
        (
            two(frame=["train/a.jpg", "train/b.jpg"]),
            two(frame=["val/a.jpg", "val/b.jpg"]),
            "no frame in common",
        ),
    ],
)
def test_refused(annotations, predictions, message):
    with pytest.raises(InputError, match=message):
        evaluate(annotations, predictions)


@pytest.mark.parametrize(
    ("annotations", "predictions", "expected"),
    [
        (two(label=["a", "b"], sequence=["x", "y"]), Boxes([]), (0, 0, 2)),
        (two(frame=["a", "b"]), Boxes([], frame=[], label=[]), (0, 0, 2)),
        (Boxes([]), two(label=["a", "b"]), (0, 2, 0)),
        (Boxes([A], label=["cat"]), Boxes([A], label=["dog"]), (0, 1, 1)),
        (two(label=listed([1, 1], {1: "cat", 2: "dog"})), two(label=[2, 2]), (0, 2, 2)),
        (two(label="cat"), Boxes([A], frame=[1], label=["dog"]), (0, 1, 2)),
        (two(frame=["a.jpg", "b.jpg"]), two(frame=["a.png", "b.jpg"]), (2, 0, 0)),
        (two(frame=["a", "b"]), two(frame=["val/a.png", "b"]), (2, 0, 0)),
        (two(label=listed([1, 2], {0: "a", 1: "a", 2: "b"})), two(label=["a", "b"]), (2, 0, 0)),
        (two(label=["a", "b"])[:0], two(label=[1, 2]), (0, 2, 0)),
        (two(frame=[0, 1]), [[A], [B]], (2, 0, 0)),
        (two(label="person"), two(), (2, 0, 0)),
        (two(label=["person", "statue"], ignore=[0, 1]), two(), (1, 0, 0)),
        (two(sequence="only"), two(), (2, 0, 0)),
        (two(frame=["caf\u00e9", "b"]), two(frame=["cafe\u0301", "b"]), (2, 0, 0)),
        (two(frame=["caf\u00e9.jpg", "b.jpg"]), two(frame=["cafe\u0301", "b"]), (2, 0, 0)),
        (two(), two(frame=[0, 1]), (0, 2, 2)),
        (two(score=[1, 1]), two(), (2, 0, 0)),
        (two(score=[0, 0.5], _metadata=MOT), two(_metadata=MOT), (1, 0, 0)),
        (Boxes([[0, 0, 1, 1]]), Boxes([A]), (0, 1, 1)),
        (Boxes([A]), Boxes([[0, 0, 0.5, 1]], normalized=False), (0, 1, 1)),
        (two(frame=listed([1, 1], {1: "a", 2: "b"})), two(frame=[2, 2]), (0, 2, 2)),
        (two(frame=["007", "7"]), two(frame=["7", "007"]), (0, 2, 2)),
        (
            two(frame=listed([1, 2], {1: "val/a.jpg", 2: "val/b.jpg"})),
            two(frame=["a", "b"]),
            (2, 0, 0),
        ),
        (
            two(frame=listed([1, 2], {1: "a.jpg", 2: "b.jpg"})),
            two(frame=listed([2, 1], {2: "a.jpg", 1: "b.jpg"})),
            (2, 0, 0),
        ),
        (
            two(label=listed([1, 2], {1: "a", 2: "b"})),
            two(label=listed([1, 0], {0: "b", 1: "a", 2: "unused"})),
            (2, 0, 0),
        ),
        (two(label=["b", "a"]), two(label=listed([5, 6], {5: "b", 6: "a"})), (2, 0, 0)),
    ],
)
def test_accepted(annotations, predictions, expected):
    result = evaluate(annotations, predictions)
    assert counts(result) == expected
    for table in (result.per_class, result.per_frame, result.per_sequence):
        assert tuple(sum(table[name].to_pylist()) for name in ("tp", "fp", "fn")) == expected


def test_check_can_be_turned_off():
    assert counts(evaluate(two(), two(frame=[3, 4]), check=False)) == (0, 2, 2)


def test_a_normalised_side_is_scaled_by_the_others_image_sizes():
    frames = listed([1, 2], {1: "a.jpg", 2: "b.jpg"})
    annotations = two(frame=frames.with_details(sizes=np.array([[100.0, 100], [200, 100]])))
    predictions = Boxes(
        [[0.25, 0.5, 0.35, 0.7], [0.1, 0.1, 0.3, 0.3]], frame=["b", "a"], normalized=True
    )
    assert counts(evaluate(annotations, predictions, min_iou=1)) == (2, 0, 0)


def test_ids_read_from_text_meet_as_text(tmp_path):
    def table(name, column, *frames):
        rows = [
            f"{frame},{','.join(map(str, box))}" for frame, box in zip(frames, (A, B), strict=False)
        ]
        (tmp_path / name).write_text("\n".join([f"{column},x1,y1,x2,y2", *rows, ""]))
        return read(tmp_path / name)

    assert counts(
        evaluate(table("a.csv", "image", "100", "009"), table("p.csv", "image", 100))
    ) == (1, 0, 1)
    assert (
        evaluate(table("a.csv", "image", "1.jpg", "2.jpg"), table("p.csv", "image", 1, 2)).tp == 2
    )
    crossed = two(frame=listed([1, 2], {1: "2.jpg", 2: "1.jpg"}))
    assert evaluate(crossed, table("p.csv", "file_name", 2, 1)).tp == 2


def test_relabelling_a_side_that_has_ids_and_names():
    annotations = two(label=listed([1, 3], {1: "person", 2: "bicycle", 3: "dog"}))
    renamed = evaluate(annotations.relabel({"person": "player"}), two(label=[1, 3]))
    assert (renamed.tp, renamed.per_class["name"][0].as_py()) == (2, "player")
    assert annotations.relabel({2: 3}).label_names == {1: "person", 3: "dog"}
    assert annotations.relabel({"dog": "person"}).label.tolist() == ["person", "person"]


def test_pixel_rules_need_pixels():
    box = [[0.1, 0.1, 0.3, 0.3]]
    sides = Boxes(box, normalized=True), Boxes(box, score=[1], normalized=True)
    assert mean_average_precision(*sides, protocol="plain").map == 1
    assert mean_average_precision(*sides, area_ranges=None).map == pytest.approx(1)
    summary = mean_average_precision(*sides).summary
    assert (summary["AP"], summary["APs"], summary["ARs"]) == (pytest.approx(1), -1, -1)
    for options in ({"protocol": "voc12"}, {"area_ranges": {"tiny": (0, 99)}}):
        with pytest.raises(InputError, match="pixels are needed"):
            mean_average_precision(*sides, **options)
    with pytest.raises(InputError, match="adds a pixel"):
        mean_average_precision(Boxes(box), Boxes(box, score=[1]), protocol="voc07")
    with pytest.raises(InputError, match="the region is in pixels"):
        evaluate(Boxes(box), Boxes(box), region=Region([[9, 9], [99, 9], [99, 99]]))
    with pytest.warns(UserWarning, match="no figures by size"):
        assert mean_average_precision(Boxes(box), Boxes(box, score=[1])).summary["APs"] == -1


@pytest.mark.parametrize("column", ["label", "sequence"])
@pytest.mark.parametrize(
    ("ours", "theirs", "is_same"),
    [("stop sign", "Stop_Sign", True), ("cat", "cat.", True), ("1.5", "15", False)],
)
def test_a_name_in_another_spelling(column, ours, theirs, is_same):
    sides = [Boxes([A, B], frame=[1, 2], **{column: ["dog", name]}) for name in (ours, theirs)]
    assert ("spell them alike" in "".join(check(*sides).findings)) == is_same
