from fractions import Fraction

import av
import numpy as np
import pytest
from analysis.scenes import jumble, scripted
from matplotlib.figure import Figure
from PIL import Image

import boxeval
from boxeval import Boxes, InputError, Region, evaluate, evaluate_tracks, viz
from boxeval.viz.media import find_source, read_video_frame

SQUARE = [[0, 0], [10, 0], [10, 10], [0, 10]]
SEEN = [[150, 100], [250, 100], [350, 200], [50, 200]]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def write_video(path, frames=40, codec="libx264"):
    """Frame k has the grey level 5k, and the frames are not evenly spaced in time."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream(codec, rate=25, width=64, height=48, gop_size=12, max_b_frames=2)
        for k in range(frames):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 5 * k, np.uint8), "rgb24")
            frame.pts, frame.time_base = k + 7 * (k > 20), Fraction(1, 25)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())


def test_overlay_names_every_kind_in_words(ax):
    annotations = Boxes([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]], ignore=[0, 0, 1])
    predictions = Boxes([[0, 0, 10, 8], [0, 0, 10, 6], [90, 0, 99, 9]])
    region = Region([[0, 0], [60, 0], [60, 20], [0, 20]], margin=2)
    assert viz.overlay(evaluate(annotations, predictions, region=region), ax=ax) is ax
    assert {text.get_text() for text in ax.texts} == {"0.80", "FP: duplicate", "miss"}
    assert legend(ax) == [
        "Filtered out",
        "Ignored",
        "Annotation",
        "TP, with its IoU",
        "Miss",
        "FP",
        "Region",
        "Margin of 2",
    ]
    assert ax.yaxis_inverted()


def test_region_is_drawn_where_it_filters(ax):
    region = Region.from_points(SEEN, SQUARE, [*SQUARE, [4, 5]], margin=1)
    box = Boxes([[190, 120, 210, 150]])
    outline, limit = viz.overlay(evaluate(box, box, region=region), ax=ax).lines
    for line, margin in ((outline, 0), (limit, 1)):
        points = np.tile(line.get_xydata()[~np.isnan(line.get_xdata())], 2)
        assert len(points) > 500
        assert region.with_margin(margin + 0.01).contains(points).all()
        assert margin == 0 or not region.with_margin(0.99).contains(points).any()


def test_normalised_boxes_fill_the_image(ax, tmp_path):
    Image.new("L", (200, 100), 77).save(tmp_path / "a.png")
    box = Boxes([[0.1, 0.2, 0.5, 0.6]])
    viz.overlay(evaluate(box, box), image=tmp_path / "a.png", ax=ax)
    assert ax.collections[-1].get_paths()[0].vertices[[0, 2]].tolist() == [[20, 20], [100, 60]]
    assert (ax.images[0].get_array() == 77).all()


@pytest.mark.parametrize(
    "image",
    [np.full((4, 6, 3), 51, np.uint8), np.full((4, 6), 51), np.full((4, 6, 4), 0.2, np.float32)],
)
def test_arrays_are_drawn_as_they_look(ax, image):
    drawn = viz.overlay(scripted(a="o"), image=image, ax=ax).images[0].get_array()
    assert (drawn.shape, np.unique(drawn).tolist()) == ((4, 6, 3), [51])
    with pytest.raises(InputError, match="height × width × 3"):
        viz.overlay(scripted(a="o"), image=np.zeros((3, 4, 6)), ax=ax)


def test_finding_the_frame(ax):
    result = scripted(a="o.x", b="o")
    assert (
        viz.overlay(result, 3, sequence="a", ax=ax).get_title("left")
        == "a, frame 3: 0 TP, 0 FP, 1 missed"
    )
    assert "frame 2: 0 TP" in viz.overlay(result, 2, sequence="a", ax=ax).get_title("left")
    for frame, sequence in ((1, None), (1, "c"), (9, "a"), ("1", "a"), (None, "a")):
        with pytest.raises(InputError, match="expected one"):
            viz.overlay(result, frame, sequence=sequence, ax=ax)


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv", "v.avi", "v.ts", "v.h264"])
def test_video_frames_are_counted(tmp_path, name):
    write_video(tmp_path / name)
    for index in (0, 1, 11, 12, 13, 25, 39):
        assert np.mean(read_video_frame(tmp_path / name, index)) == pytest.approx(
            5 * index, abs=2.4
        )
    with pytest.raises(InputError, match="has 40 frames"):
        read_video_frame(tmp_path / name, 40)


def test_a_video_whose_streams_show_only_as_it_is_read(tmp_path):
    write_video(path := tmp_path / "v.mpg", codec="mpeg2video")
    with av.open(str(path)) as video:
        pictures = [frame.to_image() for frame in video.decode(video=0)]
    assert [read_video_frame(path, k) for k in range(40)] == pictures


@pytest.mark.parametrize("first_frame", [0, 1])
def test_overlay_on_video_follows_the_numbering(ax, tmp_path, first_frame):
    write_video(tmp_path / "v.mp4")
    viz.overlay(scripted(first_frame, a="o" * 9), first_frame + 4, video=tmp_path / "v.mp4", ax=ax)
    assert ax.images[0].get_array().mean() == pytest.approx(20, abs=2.4)


@pytest.mark.parametrize("keyword", ["image", "video"])
def test_unreadable_media(ax, tmp_path, keyword):
    (tmp_path / "broken").write_text("no picture")
    for name in ("broken", "absent"):
        with pytest.raises(InputError, match=f"{name}: cannot be read"):
            viz.overlay(scripted(a="o"), ax=ax, **{keyword: tmp_path / name})


def test_media_is_found_only_inside_its_folder(tmp_path):
    media = tmp_path / "media"
    (media / "a" / "img1").mkdir(parents=True)
    for name in ("a/img1/000007.jpg", "b.MP4", "cat.png", "../private.png"):
        (media / name).touch()
    assert find_source(media, "a", 7, None) == {"image": media / "a/img1/000007.jpg"}
    assert find_source(media, "b", 7, None) == {"video": media / "b.MP4"}
    assert find_source(media, None, 7, "val/cat.jpg") == {"image": media / "cat.png"}
    assert find_source(media / "a/img1", "a", 7, None) == {"image": media / "a/img1/000007.jpg"}
    with pytest.raises(InputError, match="one for each sequence"):
        find_source(media / "b.MP4", "a", 7, None, several=True)
    for sequence, name in ((None, "../private.png"), ("..", "private.png")):
        with pytest.raises(InputError, match="holds no"):
            find_source(media, sequence, 1, name)


def test_curves_show_the_exact_points(ax):
    sides, settings = jumble(0), {"min_iou": 0.3}
    result = evaluate(*sides, **settings)
    curve = boxeval.pr_curve(*sides, label=1, **settings)
    (line,) = viz.plot_pr_curves(result, labels=[1], ax=ax).lines
    assert line.get_xydata()[1:].tolist() == np.c_[curve.recall, curve.precision].tolist()

    ax.clear()
    pooled = boxeval.pr_curve(*sides, **settings)
    lines = viz.plot_confidence(evaluate(*sides, min_score=0.5, **settings), ax=ax).lines
    assert lines[2].get_xydata().tolist() == np.c_[pooled.score, pooled.f1].tolist()
    assert lines[3].get_xdata() == [pooled.best_f1.score]
    assert legend(ax)[-1] == "In use: 0.5"


def test_confusion_plot_merges_the_classes_it_leaves_out(ax):
    result = evaluate(*jumble(0, classes=9))
    viz.plot_confusion(result, most_classes=3, ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()][3:] == ["6 others", "background"]
    shown = sum(int(text.get_text()) for text in ax.texts[:-1])
    assert shown == boxeval.confusion_matrix(result).matrix.sum()


def test_timeline_and_histogram(ax):
    result = scripted(a="ooox", b="o!")
    precision, recall = viz.plot_timeline(result, window=2, ax=ax).lines
    assert precision.get_ydata()[::2].tolist() == [1, 1, 0.5]
    assert recall.get_ydata()[::2].tolist() == [1, 0.5, 1]
    assert sum(bar.get_height() for bar in viz.plot_ious(result, ax=Figure().gca()).patches) == 4


def test_timeline_merges_windows_too_many_to_see(ax):
    _, recall = viz.plot_timeline(scripted(a="oox" * 1500), window=1, ax=ax).lines
    assert recall.get_ydata().tolist() == [2 / 3] * 3000
    assert recall.get_xdata()[-1] == 4500


def test_court_map_is_on_the_ground(ax):
    result = evaluate(Boxes([[140, 70, 160, 100]]), Boxes([[340, 150, 360, 200]]))
    viz.plot_court(result, region=Region.from_points(SEEN, SQUARE, SQUARE), ax=ax)
    marks = [collection.get_offsets()[0] for collection in ax.collections]
    np.testing.assert_allclose(marks, [[10, 10], [0, 0]], atol=1e-9)
    assert ax.yaxis_inverted()  # The far side is at the top, as the camera has it.


def test_each_id_has_its_colour_along_a_track(ax):
    keys = {"frame": [1, 2, 3, 4, 5], "sequence": "clip"}
    a, p = (Boxes([[0, 0, 9, 9]] * 5, track=ids, **keys) for ids in (1, [7, 7, 8, 8, 7]))
    result = evaluate_tracks(a, p)
    runs = viz.plot_tracks(result, ax=ax).collections[1]
    assert [each[:, 0].tolist() for each in runs.get_segments()] == [
        [0.5, 2.5],
        [2.5, 4.5],
        [4.5, 5.5],
    ]
    first, second, third = runs.get_colors().tolist()
    assert first == third != second
    assert ax.lines[0].get_xdata().tolist() == [2.5, 4.5]
    with pytest.raises(InputError, match="sequence: got 'other'"):
        viz.plot_tracks(result, sequence="other", ax=ax)


def test_the_miss_rate_of_two_detectors(ax):
    annotations, predictions = (boxeval.read(f"examples/clip/{side}") for side in ("gt", "pred"))
    results = {"$all$": predictions, "_half": predictions[::2]}
    results = {name: boxeval.miss_rate(annotations, each) for name, each in results.items()}
    assert viz.plot_miss_rate(results, ax=ax) is ax
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    for entry, (name, result) in zip(legend(ax), results.items(), strict=True):
        assert name.strip("$") in entry
        assert f"{result.log_average:.1%}" in entry


def test_the_reliability_plot(ax):
    boxes = [[0, 0, 9, 9], [20, 0, 29, 9]]
    result = boxeval.calibration(Boxes(boxes[:1]), Boxes(boxes, score=[0.85, 0.25]))
    viz.plot_calibration(result, ax=ax)
    assert [[0.25, 0], [0.85, 1]] in [line.get_xydata().tolist() for line in ax.lines]


def test_a_figure_against_latency(ax):
    annotations, predictions = (boxeval.read(f"examples/clip/{side}") for side in ("gt", "pred"))
    table = boxeval.compare(annotations, {"one": predictions}, latencies=[0, 0.1, 0.4], fps=25)
    viz.plot_latency(table, figure="recall", ax=ax)
    assert ax.lines[0].get_ydata().tolist() == table["recall"].to_pylist()
    with pytest.raises(InputError, match="figure: got 'recal'"):
        viz.plot_latency(table, figure="recal", ax=ax)
