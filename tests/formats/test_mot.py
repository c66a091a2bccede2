import numpy as np
import pytest
from scenes import listed

from boxeval import InputError, _core, evaluate, read
from boxeval.formats import read_pair

CLEAN = "1,7,10.5,20,30,40,0.9,-1,-1,-1\n2,8,1,2,3.25,4,0.5,-1,-1,-1\n"


def summary(boxes):
    return boxes.frame.tolist(), boxes.track.tolist(), boxes.boxes.tolist(), boxes.score.tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n  \n,,,,,,,,,\n"),
        CLEAN.replace(",-1,-1,-1", ""),
        CLEAN.replace(",-1\n", "\n"),
        CLEAN.replace("1,7,", "1.0,7.00,").replace("2,8,", "2.000e+00,8.000e+00,"),
        "\ufeff" + CLEAN,
        "Tracker output\n\n" + CLEAN,
        "Tracker output,,,,,,,,,\n" + CLEAN,
    ],
)
def test_layouts_give_the_clean_result(save, text):
    boxes = read(save("clip.TXT", text))
    assert summary(boxes) == ([1, 2], [7, 8], [[10.5, 20, 40.5, 60], [1, 2, 4.25, 6]], [0.9, 0.5])
    assert boxes.sequence is None


@pytest.mark.parametrize("tail", ["", ",-1", ",-1,-1,-1,-1"])
def test_no_scores(save, tail):
    assert read(save("a.txt", f"1,1,5,5,5,5{tail}\n")).score is None


def test_only_zero_is_ignore_and_only_in_annotations(save):
    rows = "1,1,0,0,9,9,0\n1,2,20,20,9,9,1\n1,3,40,40,9,9,-1\n"
    result = evaluate(read(save("gt.txt", rows)), read(save("p.txt", "1,1,20,20,9,9,0\n")))
    assert (result.tp, result.fp, result.fn) == (1, 0, 1)


def test_the_base_must_be_settled(save):
    gt, found = save("gt.txt", "1,1,5,5,9,9\n"), save("p.txt", "0,1,5,5,9,9\n")
    with pytest.raises(InputError, match="frame_offset"):
        evaluate(*read_pair(gt, found))
    assert evaluate(*read_pair(gt, found, frame_offset=1)).tp == 1
    assert not read(found, frame_offset=0)._metadata.base_is_open


def test_huge_frame_numbers_are_exact(save):
    path = save("a.txt", f"{2**62 + 1},1,5,5,9,9\n")
    assert read(path, frame_offset=2).frame.tolist() == [2**62 + 3]
    with pytest.raises(InputError, match="64 bits"):
        read(path, frame_offset=2**62)


def test_folders(save, tmp_path):
    save("flat/b.txt", "2,1,5,5,9,9\n")
    save("flat/a.txt", CLEAN)
    save("flat/test.txt", CLEAN)
    save("flat/empty.txt", "")
    save("flat/README.txt", "Results of run 3\n")
    save("flat/._a.txt", b"\0\5\x16")
    boxes = read(tmp_path / "flat")
    assert boxes.sequence.tolist() == ["a", "a", "b", "test", "test"]
    assert listed(boxes, "sequence") == [
        "a",
        "b",
        "empty",
        "test",
    ]


def test_challenge_layout_gives_each_side_its_file(save, tmp_path):
    save("train/S-1/gt/gt.txt", "1,1,5,5,9,9,1,1,0.5\n")
    save("train/S-1/det/det.txt", CLEAN)
    annotations, predictions = read_pair(tmp_path / "train", tmp_path / "train")
    assert (annotations.sequence.tolist(), predictions.sequence.tolist()) == (["S-1"], ["S-1"] * 2)
    assert len(read(tmp_path / "train")) == 1
    sides = read_pair(tmp_path / "train/S-1", tmp_path / "train/S-1")
    assert [(len(side), side.sequence) for side in sides] == [(1, None), (2, None)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,1,5,5", "4 columns.*cut short"),
        ("3,1,5,5,9,9,1,-1,-1,", "cut short"),
        ("3,1,5,5,9,9,1,-1,-1,-", "cut short"),
        ("3,1,5,x,9,9,1,-1,-1,-1\n", "top 'x'"),
        ("3.5,1,5,5,9,9,1,-1,-1,-1\n", "frame '3.5'"),
        (",1,5,5,9,9,1,-1,-1,-1\n", "frame"),
        ("3,1,5,5,-9,9,1,-1,-1,-1\n", "drop_invalid"),
        ("3,1,5,5,9,9,nan,-1,-1,-1\n", "score nan"),
    ],
)
@pytest.mark.parametrize("blocks", ["one", "many"])
def test_errors_name_the_line(save, request, row, cause, blocks):
    if blocks == "many":
        request.getfixturevalue("small_blocks")
    with pytest.raises(InputError, match=rf"a\.txt, line 31: .*{cause}"):
        read(save("a.txt", (CLEAN + "\n") * 10 + row))


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_lines_are_counted_whatever_ends_them(save, small_blocks, ending):
    with pytest.raises(InputError, match="line 21: got top 'x'"):
        read(save("a.txt", (CLEAN * 10 + "3,1,5,x,9,9,1,-1,-1,-1\n").replace("\n", ending)))


def test_a_header_makes_it_a_table(save):
    path = save("a.txt", "frame,id,x,y,w,h,conf,a,b,c\n" + CLEAN)
    with pytest.raises(InputError, match="box_format"):
        read(path)
    assert len(read(path, box_format="xywh")) == len(read(path, format="mot")) == 2


def test_other_encodings_are_named(save):
    with pytest.raises(InputError, match="UTF-8"):
        read(save("a.txt", CLEAN.encode("utf-16")))


def test_real_clips_equal_numpy(data):
    for file in [*(data / "tud").glob("*/*.txt"), data / "basketball/pred/basket_S1T1_pre.txt"]:
        rows, boxes = np.loadtxt(file, delimiter=","), read(file)
        np.testing.assert_array_equal(boxes._coordinates, rows[:, 2:6])
        np.testing.assert_array_equal(boxes.frame, rows[:, 0])


@pytest.mark.parametrize("layout", ["{:.0f}", "{:.2f}", "{:.12f}", "{!r}", "{:.18e}", "{:.3E}"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_plain_numbers_are_read_as_python_reads_them(layout, ending):
    rng = np.random.default_rng(0)
    reals = [
        layout.format(x)
        for x in (rng.normal(size=2000) * 10.0 ** rng.integers(-9, 19, 2000)).tolist()
    ]
    text = ending.join(f"{k - 9}{'.00' * (k % 2)},-1.5,{real}" for k, real in enumerate(reals))
    integers, found = _core.readers.parse_numbers(text.encode(), b",", b"i-r")
    assert (integers.tolist(), found.tolist()) == ([*range(-9, 1991)], list(map(float, reals)))


@pytest.mark.parametrize(
    "row",
    ["", "1", "1,", "1,2,3", "1.5,2", "1.05,2", "1,-", "1,2e", "1,1e999", '1,"2"', f"{2**63},1"],
)
def test_any_other_row_is_left_to_the_general_parser(row):
    assert _core.readers.parse_numbers(f"1,2\n{row}\n3,4\n".encode(), b",", b"ir") is None
