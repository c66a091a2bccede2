import pickle

import numpy as np
import pytest
from PIL import Image
from scenes import image_sizes

from boxeval import InputError, evaluate, mean_average_precision, read
from boxeval.formats import ReadOptions, read_pair

ROW = "0 .5 .5 .2 .4\n"


def test_the_score_is_sixth_and_a_class_may_be_a_float(save):
    boxes = read(save("p/a.txt", "1.0 .5 .5 .2 .4 .9\n").parent)
    assert (boxes.label.tolist(), boxes.score.tolist(), boxes.frame.tolist()) == ([1], [0.9], ["a"])
    np.testing.assert_allclose(boxes.boxes, [[0.4, 0.3, 0.6, 0.7]])
    assert boxes._metadata.normalized


def test_score_second_needs_the_option(save):
    folder = save("p/a.txt", "0 .9 .5 .5 .2 .4\n").parent
    with pytest.raises(InputError, match=r"a\.txt, line 1.*score_column"):
        read(folder)
    assert read(folder, score_column="second")._coordinates.tolist() == [[0.5, 0.5, 0.2, 0.4]]


@pytest.mark.parametrize("options", [{}, {"format": "yolo"}])
def test_pixels_are_not_yolo(save, options):
    with pytest.raises(InputError, match=r"a\.txt.*pixels"):
        read(save("p/a.txt", "0 50 25 20 20\n").parent, **options)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ROW * 2,
        (ROW * 2).replace("\n", " \r\n\r\n"),
        (ROW * 2).replace("\n", "\r"),
        (ROW * 2).replace(" ", "\t ").rstrip(),
        (ROW * 2).replace(".", "0,"),
        "# class and box\n" + ROW * 2,
    ],
)
def test_variants_and_stray_files(save, text):
    save("p/classes.txt", "\ufeffchâteau\r\ntraffic light\r\n\r\n")
    save("p/train.txt", "data/a.jpg\n")
    save("p/notes.json", "{}")
    save("p/empty.txt", "")
    boxes = read(save("p/é.TXT", text).parent)
    assert boxes._coordinates.tolist() == [[0.5, 0.5, 0.2, 0.4]] * 2
    assert boxes.label_names == {0: "château", 1: "traffic light"}
    assert list(boxes.frame_names) == ["empty", "é"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 .5 .5", "3 numbers.*cut short"),
        ("0 .5 .5 .2 .4 .9", "6 numbers"),
        ("0 .1 .1 .2 .1 .2 .2 .1 .2 .3", "10 numbers.*cut short"),
        ("0 .5 .5 x .4", "'x'"),
        ("0.5 .5 .5 .2 .4", "class number"),
        ("0 .5 .5 -.2 .4", "drop_invalid"),
        (b"caf\xe9", "UTF-8"),
    ],
)
def test_errors_name_file_and_line(save, small_blocks, row, cause):
    for name in "abcdefg":
        save(f"p/{name}.txt", ROW)
    row = row if isinstance(row, bytes) else row.encode()
    with pytest.raises(InputError, match=rf"e\.txt, line 3: .*{cause}"):
        read(save("p/e.txt", ROW.encode() + b"\n" + row).parent, format="yolo")


def test_a_huge_file_is_refused(save):
    path = save("p/a.txt", ROW)
    with path.open("r+b") as file:
        file.truncate(1 << 30)
    with pytest.raises(InputError, match="limit of 64 MiB"):
        read(path.parent, format="yolo")


@pytest.mark.parametrize("names", ["[no, '007']", "\n  1: 007\n  0: no"])
def test_names_from_the_data_set(save, names):
    save("set/data.yaml", f"nc: 2\nnames: {names}\n")
    assert read(save("set/labels/val/a.txt", ROW).parent).label_names == {0: "no", 1: "007"}


def test_bad_names(save):
    folder = save("p/a.txt", "2 .5 .5 .2 .4\n").parent
    for names, cause in [
        (["cat", "dog"], "frame 'a': got class 2"),
        (save("n.txt", "a\n\nb\nc\n"), "line 2: is blank"),
        (save("deep.yaml", "names: " + "[" * 5000), "not valid YAML"),
        (save("none.yaml", "val: a"), "no list"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(folder, names=names)


def test_shared_names_yield_to_a_sides_own(save):
    save("gt/classes.txt", "dog\ncat\n")
    paths = save("gt/a.txt", ROW).parent, save("p/a.txt", "1 .5 .5 .2 .4 .9\n").parent
    assert evaluate(*read_pair(*paths, names=["cat", "dog"])).tp == 1
    assert evaluate(*read_pair(*paths, ReadOptions(names=["cat", "dog"]))).tp == 0


@pytest.fixture
def photographed(save, tmp_path):
    (tmp_path / "set/images").mkdir(parents=True)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (50, 100)).save(tmp_path / "set/images/a.jpg", exif=exif)
    Image.new("RGB", (8, 4)).save(tmp_path / "set/images/background.png")
    return save("set/labels/a.txt", ROW).parent


def test_sizes_come_from_images_as_they_are_shown(photographed, save):
    boxes = pickle.loads(pickle.dumps(read(photographed.parent)))
    assert image_sizes(boxes).tolist() == [[100, 50], [8, 4]]
    found = read(save("p/a.txt", "0 0.9 40 15 60 35\n").parent, box_format="xyxy")
    assert evaluate(boxes, found, min_iou=0.99).tp == 1


def test_images_are_opened_only_when_needed(photographed, save):
    save("set/images/a.jpg", "not an image")
    sides = read_pair(photographed, save("p/a.txt", "0 .5 .5 .2 .4 .9\n").parent)
    assert evaluate(*sides).tp == 1
    with pytest.raises(InputError, match=r"a\.jpg"):
        mean_average_precision(*sides, protocol="voc12")


@pytest.mark.parametrize("whole_folder", [True, False])
def test_one_size_for_all(save, whole_folder):
    paths = save("gt/a.txt", ROW), save("p/a.txt", "0 .5 .5 .2 .4 .9\n")
    paths = [path.parent if whole_folder else path for path in paths]
    with pytest.raises(InputError, match="image_size"):
        mean_average_precision(*read_pair(*paths), protocol="voc12")
    sides = read_pair(*paths, image_size=(100, 50))
    assert mean_average_precision(*sides, protocol="voc12").map == 1


@pytest.mark.parametrize(("stem", "image_id"), [("000139", "139"), ("a.rf.1", '"a.rf.1"')])
def test_ultralytics_predictions(save, stem, image_id):
    gt = save(f"gt/{stem}.txt", ROW + "1 .1 .1 .1 .1\n").parent
    record = f'{{"image_id": {image_id}, "category_id": 1, "bbox": [40, 15, 20, 20], "score": 0.9}}'
    found = save("predictions.json", f"[{record}]")
    for sides in (
        read_pair(gt, found, image_size=(100, 50)),
        (read(gt, image_size=(100, 50)), read(found)),
    ):
        result = evaluate(*sides)
        assert (result.tp, result.settings.label_offset) == (1, -1)
    assert evaluate(*read_pair(gt, found, image_size=(100, 50), label_offset=0)).tp == 0


def test_padded_stems_stay_apart(save):
    save("p/007.txt", ROW)
    assert read(save("p/7.txt", ROW).parent).frame.tolist() == ["007", "7"]


def test_text_with_names_and_difficult(save):
    folder = save("gt/a.txt", "traffic light 1 2 3 4 difficult\n3d printer 5 6 7 8\n").parent
    with pytest.raises(InputError, match="box_format"):
        read(folder)
    boxes = read(folder, box_format="xywh")
    assert boxes.label.tolist() == ["traffic light", "3d printer"]
    assert (boxes.ignore.tolist(), boxes.boxes[0].tolist()) == ([True, False], [1, 2, 4, 6])


def test_text_with_the_score_last(save):
    folder = save("p/a.txt", "cat 10 20 30 40 1\n").parent
    with pytest.raises(InputError, match="score_column"):
        read(folder, box_format="xyxy")
    assert read(folder, box_format="xyxy", score_column="last").score.tolist() == [1]
    assert read(folder, box_format="xyxy", score_column="none").ignore.tolist() == [True]


def test_six_whole_numbers_can_be_mot_or_text(save):
    with pytest.raises(InputError, match=r"format='mot'.*format='text'"):
        read(save("p/a.txt", "3 1 10 20 30 40\n").parent)


@pytest.mark.parametrize("annotations", [ROW, "1,1,5,5,9,9\n"])
@pytest.mark.parametrize("files", [[], ["a.txt"]])
def test_no_predictions_at_all(save, tmp_path, annotations, files):
    (tmp_path / "p").mkdir()
    for name in files:
        save(f"p/{name}", "")
    sides = read_pair(save("gt/a.txt", annotations).parent, tmp_path / "p")
    result = evaluate(*sides, scope=None if files or annotations == ROW else "all")
    assert (result.tp, result.fp, result.fn) == (0, 0, 1)
