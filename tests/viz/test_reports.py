import base64
import re
import subprocess
import sys
from html import escape
from xml.etree import ElementTree

import numpy as np
import pytest
from analysis.scenes import jumble, scripted
from PIL import Image

from boxeval import Boxes, InputError, evaluate, viz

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
    assert "The 200 with the most errors" in page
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
