"""Runs the examples in the README and the docs."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import boxeval
from boxeval.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, request):
    request.addfinalizer(boxeval.coco.uninstall)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    if "import torch" in page.read_text("utf-8"):
        pytest.importorskip("torchmetrics", reason="this page's examples need the extra `torch`")
    namespace = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            continue
        for arguments in re.findall(r"(?:^|&& )boxeval (.*)", code, re.MULTILINE):
            with pytest.raises(SystemExit, match=r"^0$"):
                main(shlex.split(arguments))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).replace(" ", "-").lower() for text in headings
            ]


def test_the_api_page_lists_every_public_name():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in boxeval.__all__ if f"`{name}`" not in text] == []
