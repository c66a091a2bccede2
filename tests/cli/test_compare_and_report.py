import json
from pathlib import Path

import pytest

from boxeval import Region, evaluate, read

CLIP = Path(__file__).parents[2] / "examples" / "clip"
SIDES, COURT = [CLIP / "gt", CLIP / "pred"], ["--region", CLIP / "court.json"]


def counts(**settings):
    return evaluate(*map(read, SIDES), **settings)._figures()


def test_compare_before_and_after_a_region(run):
    found = json.loads(run("compare", *SIDES, *COURT, "--json", "--show", 0))
    before, after = counts(), counts(region=Region.load(COURT[1]))
    assert found["rows"][0].items() >= before.items()
    assert found["rows"][1].items() >= after.items()
    assert found["difference"]["f1"]["estimate"] == after["f1"] - before["f1"]
    change = sum(row["fp_second"] - row["fp_first"] for row in found["disagreements"])
    assert change == after["fp"] - before["fp"]


def test_compare_chosen_rows(run):
    options = ["--rule", "gated", "--rule", "greedy", "--min-score", 0.12345]
    printed = run("compare", *SIDES, SIDES[1], *options, "--between", 1, 5)
    assert printed.count("0.12345") == 4
    assert "Row 5 minus row 1" in printed
    assert "They differ in 0 frames" in printed
    assert "from 1 to 1" in run("compare", *SIDES, "--between", 1, 2, status=2)


def test_report(run, tmp_path):
    (tmp_path / "tags.csv").write_text(
        "sequence,light\r\nnoon,sun\r\nevening,lamps\r\n", "utf-8-sig"
    )
    options = ["--tags", tmp_path / "tags.csv", "--fps", 25, "--worst", 1, "--json"]
    found = json.loads(run("report", *SIDES, *COURT, *options, "-o", tmp_path / "r.html"))
    assert found.items() >= counts(region=Region.load(COURT[1])).items()
    page = (tmp_path / "r.html").read_text("utf-8")
    for part in ("By light", "lamps", "an hour at 25 fps", "No region", f"{found['f1']:.3f}"):
        assert part in page
    assert page.count("<img") == 11
    assert str(CLIP) not in page


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("place,light\nnoon,sun\n", "expected sequence or frame"),
        ("sequence,light\nnoon,sun\nnoon,rain\n", "row 3: got a second light"),
        ("sequence,light\ndawn,sun\n", "none of which"),
        ("", "tags.csv"),
    ],
)
def test_bad_tags(run, tmp_path, text, message):
    (tmp_path / "tags.csv").write_text(text)
    options = ["--tags", tmp_path / "tags.csv", "-o", tmp_path / "r.html"]
    assert message in run("report", *SIDES, *options, status=2)


def test_report_never_replaces_an_input(run, tmp_path):
    (tmp_path / "p.txt").write_text("1,1,0,0,9,9,1\n")
    assert ".html" in run("report", *[tmp_path / "p.txt"] * 2, "-o", tmp_path / "p.txt", status=2)


@pytest.mark.parametrize(
    "text", ["Sequence;Light\nnoon;sun\n;\n", "Tags\n\nVIDEO\tLight\r\nnoon\t sun\r\n"]
)
def test_tags_as_spreadsheets_save_them(run, save, tmp_path, text):
    run("report", *SIDES, "--tags", save("tags.csv", text), "--worst", 0, "-o", tmp_path / "r.html")
    assert ">sun<" in (tmp_path / "r.html").read_text("utf-8")
