"""The rival readings in which the predictions' class numbers are shifted."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from boxeval.data.offsets import COCO_IDS, LabelOffset, moved, unknown_class_base
from boxeval.errors import InputError
from boxeval.pairing.rivals.fit import (
    BEYOND_DOUBT,
    Fit,
    Reading,
    figures,
    fit,
)
from boxeval.pairing.sample import FEWEST_BOXES, Sample
from boxeval.pairing.statistics import PairStatistics


def class_rivals(
    statistics: PairStatistics, a: Reading, p: Reading, as_read: Fit
) -> Iterator[InputError]:
    matched = fit(a, p, by_label=False).annotation
    true, predicted = a.label[matched[matched >= 0]], p.label[matched >= 0]
    known = list(statistics.annotations.labels | statistics.listed_labels)
    for offset in (1, -1) if len(true) else ():
        agree = int(np.count_nonzero(predicted + offset == true))
        strays = [np.count_nonzero(~np.isin(predicted + k, known)) for k in (0, offset)]
        if (
            agree < 4 * np.count_nonzero(predicted == true)
            or strays[1] > strays[0] + len(true) / 50
        ):
            continue
        # Roboflow and others list a class 0 that stands for the background, or for all classes.
        is_unused = 0 in statistics.listed_labels and 0 not in statistics.annotations.labels
        is_hinted = offset == 1 and is_unused and 0 in predicted and 10 * agree >= 9 * len(true) > 9
        if is_hinted or (
            agree >= FEWEST_BOXES and _surprise(true, predicted + offset) > BEYOND_DOUBT**2 / 2
        ):
            rival = fit(a, p._replace(label=p.label + offset))
            yield InputError(
                f"the classes look off by one: with {offset:+d} added to the predictions' class "
                f"numbers, {figures(as_read.iou, rival.iou)}. Set label_offset={offset}, or "
                "label_offset=0 if they are right as they are"
            )


def _surprise(true: Any, predicted: Any) -> float:
    """Minus the log of Chernoff's bound on the chance that unrelated labels agree this often."""
    labels, codes = np.unique(np.r_[true, predicted], return_inverse=True)
    shares = [np.bincount(half, minlength=len(labels)) / len(true) for half in np.split(codes, 2)]
    chance, seen = float(shares[0] @ shares[1]), float(np.mean(true == predicted))
    if seen <= chance:
        return 0.0
    rest = (1 - seen) * math.log((1 - seen) / (1 - chance)) if seen < 1 else 0.0
    return len(true) * (seen * math.log(seen / chance) + rest)


def class_base(statistics: PairStatistics, sample: Sample, *, may_ask: bool) -> LabelOffset | None:
    """The `label_offset` of predictions whose format has several forms, if the data settles it."""
    a, p = statistics.annotations, statistics.predictions
    # Many MOT files fill the class column with a 0 or a 1 that means nothing.
    for filled, other in ((a, p), (p, a)):
        is_filled = "classes_from_mot" in filled.facts and filled.labels in ({0}, {1})
        if (
            is_filled
            and len(other.labels) == 1
            and abs(offset := min(a.labels) - min(p.labels)) == 1
        ):
            return int(offset)

    known = a.labels | statistics.listed_labels
    is_yolo = "classes_count_from_zero" in a.facts
    if "class_base_is_open" not in p.facts or not (is_yolo or 0 in known):
        return None
    if min(p.labels, default=0) < 1:
        return None
    sides = Reading.of(sample.annotations), Reading.of(sample.predictions)

    def judged(offset: LabelOffset) -> tuple[int, int]:
        strays = set(moved(np.array(list(p.labels)), offset).tolist()) - known
        return -len(strays), fit(
            sides[0], sides[1]._replace(label=moved(sides[1].label, offset))
        ).found

    forms: list[LabelOffset] = [-1]
    if statistics.listed_labels == set(range(len(COCO_IDS))) and p.labels <= set(COCO_IDS):
        forms.append("coco")
    results = {form: judged(form) for form in forms}
    best = max(forms, key=results.__getitem__)
    (listed_as_read, as_read), (listed, found) = judged(0), results[best]
    is_ultralytics = is_yolo or "names_its_images" in p.facts
    if statistics.listed_labels and listed > listed_as_read:
        is_settled = as_read <= 2 * found + 2
    elif is_ultralytics:
        is_settled = found > 2 * as_read or (listed > listed_as_read and found >= as_read)
    else:
        is_settled = found >= 10 * as_read + 2
    if may_ask and not is_settled and is_ultralytics and found > as_read:
        raise unknown_class_base("predictions")
    return best if is_settled else None
