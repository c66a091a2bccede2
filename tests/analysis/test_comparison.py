import pytest
from analysis.scenes import column, jumble, scripted

from boxeval import Boxes, InputError, Region, compare, disagreements, evaluate, show


def test_every_row_is_an_evaluation():
    annotations, predictions = jumble(0)
    sets = {"all": predictions, "half": predictions[::2]}
    region = Region([[0, 0], [12, 0], [12, 18], [0, 18]])
    choices = {"rules": ["gated", "greedy"], "min_ious": [0.3, 0.5], "min_scores": 0.4}
    table = compare(annotations, sets, region=region, margins=[0, 2], **choices)
    rows = table.to_pylist()
    assert len({tuple(row.values())[:6] for row in rows}) == len(rows) == 2 * 2 * 2 * 2 * 3
    for row in rows:
        settings = {name: row[name] for name in ("rule", "min_iou", "min_score")}
        used = region.with_margin(row["margin"]) if row["region"] else None
        expected = evaluate(annotations, sets[row["name"]], region=used, **settings)
        assert row.items() >= expected._figures().items()
        assert row["predictions"] == expected.tp + expected.fp
    assert show(table)._repr_html_().count("<tr>") == 49


def test_defaults_and_bad_input():
    annotations, predictions = jumble(0)
    assert (
        compare(annotations, predictions)["tp"][0].as_py() == evaluate(annotations, predictions).tp
    )
    with pytest.raises(InputError, match=r"'plain'.*no scores"):
        compare(annotations, {"plain": predictions._with(score=None)}, rules="greedy")
    for options in ({"rules": []}, {"margins": 1}, {"min_ious": [2]}, {"region": "court.json"}):
        with pytest.raises(InputError):
            compare(annotations, predictions, **options)


def test_disagreements_see_swaps_and_frames_of_one_side():
    first, second = scripted(a="oox.. .xo.!"), scripted(a="ooo!. .ox!.")
    found = disagreements(first, second)
    assert column(found, "frame") == [3, 4, 2, 5]
    assert column(found, "gained") == [1, 0, 1, 0]
    assert column(found, "lost") == [1, 0, 0, 0]
    assert column(found, "fp_first") == [0, 0, 0, 1]
    assert column(found, "fp_second") == [0, 2, 0, 0]
    assert len(disagreements(first, first)) == 0


def test_disagreements_join_named_frames():
    def on(*frames):
        return Boxes([[0, 0, 10, 10]] * len(frames), frame=frames)

    found = disagreements(evaluate(on("m"), on("a", "m")), evaluate(on("m"), on("m", "z")))
    assert column(found, "frame") == ["a", "z"]


@pytest.mark.parametrize("other", ["o.o", "ooo", ".. oo"])
def test_other_annotations_are_refused(other):
    with pytest.raises(InputError, match="different annotations"):
        disagreements(scripted(a="oo"), scripted(a=other))
