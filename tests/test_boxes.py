import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from boxeval import Boxes, InputError
from boxeval.data.concatenation import concatenate

TWO = [[0, 0, 4, 3], [1, 1, 5, 4]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [2, 300_000])
def test_only_large_columns_are_borrowed_and_all_are_left_writable(dtype, rows):
    boxes = np.tile(np.array(TWO, dtype), (rows // 2, 1))
    columns = {"boxes": boxes, "score": np.ones(rows, dtype), "frame": np.arange(rows)}
    boxes = Boxes(**columns)
    for name, column in columns.items():
        assert np.shares_memory(getattr(boxes, name), column) == (rows > 2)
        assert column.flags.writeable
        assert not getattr(boxes, name).flags.writeable


def test_boxes_are_corners_whatever_came_in():
    assert Boxes([[1, 2, 3, 4]], box_format="xywh").boxes.tolist() == [[1, 2, 4, 6]]
    assert Boxes([[2, 2, 2, 4]], box_format="cxcywh").boxes.tolist() == [[1, 0, 3, 4]]


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        np.array,
        pd.Series,
        pl.Series,
        pa.array,
        lambda x: np.array(x, object),
        lambda x: pd.Series(x, dtype="category"),
    ],
)
@pytest.mark.parametrize("ids", [["007", "7"], ["é", "é"], [2**53 + 1, -5]])
def test_ids_keep_their_value(convert, ids):
    assert Boxes(TWO, frame=convert(ids)).frame.tolist() == ids


def test_whole_floats_and_single_values_are_ids():
    boxes = Boxes(TWO, frame=np.array([1.0, 2.0]), label="player", sequence=3)
    assert (boxes.frame.tolist(), boxes.label.tolist(), boxes.sequence.tolist()) == (
        [1, 2],
        ["player"] * 2,
        [3, 3],
    )


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("frame", [1, 1.5]),
        ("frame", [1, "1"]),
        ("frame", ["a", None]),
        ("frame", [1, 2**63]),
        ("frame", [1, [2]]),
        ("frame", np.array([1, 2**63], np.uint64)),
        ("frame", np.array([1, 2**24], np.float32)),
        ("label", np.array([1, np.nan])),
        ("label", pa.array(["a", None])),
        ("score", [0.5, np.nan]),
        ("score", [0.5, None]),
        ("score", np.ma.array([1.0, 1.0], mask=[False, True])),
        ("crowd", [0, 2]),
    ],
)
def test_bad_value_is_named(name, values):
    with pytest.raises(InputError, match=f"{name}, row 1"):
        Boxes(TWO, **{name: values})


@pytest.mark.parametrize("name", ["frame", "score", "ignore", "area"])
def test_wrong_length(name):
    with pytest.raises(InputError, match=rf"{name}: got shape \(3,\), expected \(2,\)"):
        Boxes(TWO, **{name: [1, 1, 1]})


def test_drop_invalid():
    rows = {
        "boxes": [[10, 10, 20, 20], [70, 50, -20, 20]],
        "label": ["a", "b"],
        "box_format": "xywh",
    }
    with pytest.raises(InputError, match=r"row 1.*drop_invalid"):
        Boxes(**rows)
    assert Boxes(**rows, score=[1, np.nan], drop_invalid=True).label.tolist() == ["a"]


@pytest.mark.parametrize(
    "rows", [[False, True], [1], 1, -1, slice(1, None), np.array([False, True])]
)
def test_selecting_rows(rows):
    picked = Boxes(TWO, label=["a", "b"], score=[0.25, 0.5], box_format="xywh")[rows]
    assert (picked.boxes.tolist(), picked.label.tolist(), picked.score.tolist()) == (
        [[1, 1, 6, 5]],
        ["b"],
        [0.5],
    )


def test_relabel():
    boxes = Boxes(TWO, label=["person", "ball"])
    assert boxes.relabel({"person": "player"}).label.tolist() == ["player", "ball"]
    assert boxes.relabel({"person": 1, "ball": 1}).label.tolist() == [1, 1]
    assert boxes.label.tolist() == ["person", "ball"]
    with pytest.raises(InputError, match="map label 'ball' as well"):
        boxes.relabel({"person": 1})


def test_pickle_and_repr():
    boxes = pickle.loads(pickle.dumps(Boxes(TWO, frame=["a", "b"], score=[1, 0])))
    assert repr(boxes) == "<Boxes: 2 rows with frame, score>"
    assert boxes.frame.tolist() == ["a", "b"]


def test_joined_chunks_have_the_statistics_of_all_their_boxes():
    chunks = [Boxes([[0, 0, 0.5, 0.5]]), Boxes([]), Boxes([[0, 0, 90, 40], [5, 5, 70, 60]])]
    joined = concatenate([*chunks, chunks[2][1:]])
    assert joined._statistics[:3] == Boxes(joined.boxes)._statistics[:3] == (True, 90, 3)


@pytest.mark.parametrize("odd", ["é", "扡", "", "a\0", np.str_("c")])
def test_lists_of_strings(odd):
    """In memory, the second of these has the bytes of "ab"."""
    labels = ["ab", "ab", odd, "a", "ab", odd, *map(str, range(200)), "7"]
    assert Boxes([[0, 0, 1, 1]] * len(labels), label=labels).label.tolist() == labels
