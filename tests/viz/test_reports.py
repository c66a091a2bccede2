import base64
import re
import shutil
import subprocess
import sys
from html import escape
from xml.etree import ElementTree

import numpy as np
import pytest
from analysis.scenes import jumble, scripted
from PIL import Image

from boxeval import (
    Boxes,
    InputError,
    ReadOptions,
    evaluate,
    evaluate_tracks,
    formats,
    mean_average_precision,
    read,
    viz,
)

pytestmark = pytest.mark.filterwarnings("error")


def page_of(result, folder, **options):
    viz.write_report(result, folder / "r.html", **options)
    return (folder / "r.html").read_text("utf-8")


def texts_in_plots(page):
    pictures = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)
    roots = [ElementTree.fromstring(base64.b64decode(picture)) for picture in pictures]
    return "\n".join(text for root in roots for text in root.itertext())


def test_names_stay_text(tmp_path):
    names = ["<script>", r"$\frac$", "_hidden", "猫\x1b", "{{ 7*7 }}"]
    boxes = Boxes([[0, 0, 10, 10]] * 5, label=names, sequence=names, frame=1)
    predictions = Boxes(
        [[0, 0, 9, 9]] * 4, label=names[:4], sequence=names[:4], frame=1, score=[1] * 4
    )
    page = page_of(evaluate(boxes, predictions), tmp_path, title="</title><script>")
    assert "<script" not in page
    plots = texts_in_plots(page)
    for name in (name.replace("\x1b", r"\x1b") for name in names):
        assert escape(name) in page
        assert f"{name} (AP" in plots
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="(.*?)"', page))


@pytest.mark.parametrize(("annotations", "predictions"), [(0, 0), (0, 9), (9, 0)])
def test_empty_sides(tmp_path, annotations, predictions):
    a, p = jumble(0, flags=False)
    page = page_of(evaluate(a[:annotations], p[:predictions]), tmp_path, worst=1)
    assert f"<b>{predictions}</b> false positives" in page
    assert f"<b>{annotations}</b> misses" in page


def test_many_classes_and_noisy_photographs_stay_small(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (600, 800, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png")
    result = evaluate(*jumble(0, frames=500, classes=2000))
    page = page_of(result, tmp_path, media=tmp_path / "noise.png", worst=12)
    assert page.count("data:image/jpeg") >= 12
    assert "The worst 200 of" in page
    assert len(page) < 5e6


def test_a_failure_leaves_the_old_page(tmp_path):
    result = scripted(a="ox")
    page = page_of(result, tmp_path)
    assert "no scores" in page
    with pytest.raises(InputError, match="holds no video or folder named 'a'"):
        page_of(result, tmp_path, media=tmp_path)
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == [page]


def test_without_the_extra():
    program = """
import sys
sys.modules["matplotlib"] = None
from boxeval.cli import main
main(["report", "a", "b"])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 2
    assert "the extra 'viz'" in done.stderr


def test_the_section_on_tracking(tmp_path):
    sides = [read(f"examples/clip/{side}") for side in ("gt", "pred")]
    viz.write_report(tracks := evaluate_tracks(*sides, min_score=0.4), page := tmp_path / "r.html")
    text = page.read_text("utf-8")
    assert f"HOTA <b>{tracks.hota:.3f}</b>" in text
    assert text.count(" before the switch") == text.count(" after the switch") == 3


@pytest.mark.parametrize(("ids", "words"), [([-1, -1], None), (["<i>", "<i>"], "&lt;i&gt;")])
def test_a_report_without_usable_track_ids(tmp_path, ids, words):
    sides = (Boxes([[0, 0, 9, 9]] * 2, frame=1, track=own) for own in ([1, 2], ids))
    viz.write_report(evaluate(*sides), page := tmp_path / "r.html", worst=0)
    text = page.read_text("utf-8")
    assert words in text if words else "<h2>Tracking" not in text


def test_switches_are_drawn_on_their_images(tmp_path):
    for k in (9, 10):
        Image.new("RGB", (64, 48)).save(tmp_path / f"clip_{k}.png")
    keys = {"frame": ["clip_9", "clip_10"], "label": "car"}
    sides = (Boxes([[9, 9, 30, 30]] * 2, track=ids, **keys) for ids in ("a", ["$x$", "y"]))
    viz.write_report(evaluate(*sides), page := tmp_path / "r.html", media=tmp_path)
    assert re.search(r'image/jpeg[^"]*" alt="frame 10: track a after', page.read_text("utf-8"))


def test_tracks_in_coco_files_are_reported(tmp_path):
    annotations, predictions = (read(f"examples/clip/{side}") for side in ("gt", "pred"))
    annotations.write(a := tmp_path / "a.json", role="annotations")
    predictions.write(p := tmp_path / "p.json", like=read(a))
    viz.write_report(evaluate(read(a), read(p)), page := tmp_path / "r.html", worst=1)
    hota = evaluate_tracks(annotations, predictions).hota
    assert f"HOTA <b>{hota:.3f}</b>" in page.read_text("utf-8")


@pytest.fixture
def photos(data, tmp_path):
    """Three of VOC's images, in its own layout."""
    voc = data / "voc100"
    shutil.copytree(data / "overlay", tmp_path / "JPEGImages")
    for folder, source, ending in (
        ("Annotations", "gts/pascalvoc_format", "xml"),
        ("dets", "dets/abs_xyx2y2", "txt"),
    ):
        (tmp_path / folder).mkdir()
        for image in (data / "overlay").iterdir():
            shutil.copy(voc / source / f"{image.stem}.{ending}", tmp_path / folder)
    own = ReadOptions(names=voc / "voc.names", box_format="xyxy", score_column="second")
    return formats.read_pair(tmp_path / "Annotations", tmp_path / "dets", None, own)


def test_images_beside_the_annotations_are_drawn_on(photos, tmp_path):
    page = page_of(evaluate(*photos), tmp_path)
    assert re.search(r'image/jpeg[^"]*" alt="2007_\d+', page)
    assert "tvmonitor" not in page
    (tmp_path / "JPEGImages").rename(tmp_path / "elsewhere")
    assert "image/jpeg" not in (page := page_of(evaluate(*photos), tmp_path))
    assert re.search(r"person 0\.\d\d, FP", texts_in_plots(page))


def test_a_set_of_images_leads_with_map_and_counts_at_the_best_threshold(tmp_path):
    sides = [read(f"examples/coco/{name}.json") for name in ("annotations", "predictions")]
    expected, best = mean_average_precision(*sides), evaluate(*sides, ap=True).best_f1
    headline = viz.write_report(evaluate(*sides), tmp_path / "r.html", worst=0)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert (headline.map.estimate, headline.precision.estimate) == (expected.map, best.precision)
    assert page.index(f"AP, small <b>{expected.summary['APs']:.3f}") < page.index(
        f"<b>{best.tp}</b> true"
    )
    worst_first = expected.per_class.sort_by("ap")["name"].to_pylist()
    assert re.findall("person|bicycle|dog", page.partition("By class")[2]) == worst_first
    assert 'alt="Confusion' in page

    given = mean_average_precision(*sides, protocol="voc12", min_score=0.7, class_agnostic=True)
    headline = viz.write_report(given, tmp_path / "r.html", worst=0)
    assert (
        headline.map.estimate
        == mean_average_precision(*sides, protocol="voc12", class_agnostic=True).map
    )
    assert headline.settings.min_score == 0.7
    assert 'alt="Confusion' not in (tmp_path / "r.html").read_text("utf-8")


def test_two_sets_are_compared(run, tmp_path):
    a, p = (f"examples/coco/{name}.json" for name in ("annotations", "predictions"))
    read(p)[::2].write(half := tmp_path / "half.parquet")
    run(
        "report",
        a,
        half,
        p,
        "-o",
        page := tmp_path / "r.html",
        "--worst",
        0,
        "--fail-under",
        "map=0.3",
    )
    assert re.search(
        r"mAP</td><td>\+0\.\d+</td>.*?Better.*?<td>0\.358</td>", page.read_text("utf-8")
    )
    run("report", a, p, half, "-o", page, "--worst", 0, "--fail-under", "map=0.3", status=1)
    assert "Worse" in page.read_text("utf-8")
