import json

import numpy as np
import pytest
from scenes import ANNOTATIONS, PREDICTIONS, RULES, SCORES, scene_boxes

from boxeval import Boxes, InputError, _core, read, verify

EXAMPLE = Boxes(ANNOTATIONS, frame="f"), Boxes(PREDICTIONS, frame="f", score=SCORES)


def make_core_answer(monkeypatch, matched_annotation):
    matched_annotation = np.array(matched_annotation, np.int32)
    tp = int((matched_annotation >= 0).sum())
    monkeypatch.setattr(
        _core, "match_frames", lambda *_: (matched_annotation, tp, 2 - tp, 2 - tp, 0, None)
    )


@pytest.mark.parametrize("rule", RULES)
def test_basketball(data, rule):
    sides = read(data / "basketball/gt"), read(data / "basketball/pred", frame_offset=1)
    result = verify(*sides, rule=rule, sample=None)
    assert (result.ok, result.frames_checked) == (True, 7534)


def test_a_sample_is_that_many_frames():
    assert verify(*scene_boxes(0), sample=7).frames_checked == 7


@pytest.mark.parametrize("matched_annotation", [[0, -1], [-1, -1], [0, 1]])
@pytest.mark.parametrize("rule", ["hungarian", "gated"])
def test_a_worse_assignment_is_a_mismatch(monkeypatch, matched_annotation, rule):
    make_core_answer(monkeypatch, matched_annotation)
    result = verify(*EXAMPLE, rule=rule)
    (mismatch,) = result.mismatches
    assert (result.ok, result.ties, mismatch.frame) == (False, 0, "f")
    assert json.loads(json.dumps(result.to_dict()))["mismatches"][0]["predictions"] == PREDICTIONS


@pytest.mark.parametrize(("rule", "ties"), [("hungarian", 1), ("greedy", 0)])
def test_another_best_assignment_is_a_tie(monkeypatch, rule, ties):
    twins = [[0, 0, 9, 9]] * 2
    make_core_answer(monkeypatch, [1, 0] if ties else [0, 1])
    result = verify(Boxes(twins), Boxes(twins, score=SCORES), rule=rule)
    assert (result.ok, result.ties) == (bool(ties), ties)


def test_wrong_steps_and_wrong_precision_are_mismatches(monkeypatch):
    sample = _core.sample_precision
    monkeypatch.setattr(_core, "find_steps", lambda *_: np.array([[1, 0], [0, 1]], np.int16))
    monkeypatch.setattr(
        _core, "sample_precision", lambda *a: (sample(*a)[0], sample(*a)[1] / 2, None)
    )
    assert "match flags" in verify(*EXAMPLE, protocol="plain").mismatches[0].problem
    assert "stats" in verify(*EXAMPLE, protocol="coco").mismatches[0].problem


@pytest.mark.parametrize("options", [{"backend": "native"}, {"sample": 0}, {"method": "trapezoid"}])
def test_bad_arguments(options):
    with pytest.raises(InputError, match=next(iter(options))):
        verify(*EXAMPLE, **options)
