"""`min_score`: one threshold for all predictions, or one for each class."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from typing import Any

import numpy as np

from boxeval.data.arrays import Flags
from boxeval.data.ids import Id, Ids
from boxeval.errors import InputError, preview, require, require_number
from boxeval.pairing.pairs import Pairing

_KNOWN, _OPEN = "has the class of min_score ", "predicts without min_score "


class ByClass(dict[Id, float]):
    """Thresholds by a class's id or name. It is never changed, so it can be hashed."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def keys_for(self, classes: Ids) -> list[Id | None]:
        """Each class's key, if it has one. JSON and commands spell numbers as text."""
        pairs = zip(classes.tolist(), classes.detail("names"), strict=True)
        return [next((k for k in (key, name, str(key)) if k in self), None) for key, name in pairs]


def checked_min_score(given: Any) -> float | ByClass:
    if not isinstance(given, Mapping):
        return require_number("min_score", given)
    if list(given) == [None]:  # The only class of boxes without labels.
        return require_number("min_score", given[None])
    keys = [key.item() if isinstance(key, np.generic) else key for key in given]
    require(all(type(key) in (int, str) for key in keys), "min_score", keys, "classes as its keys")
    scores = zip(keys, given.values(), strict=True)
    return ByClass({key: require_number(f"min_score of {key!r}", score) for key, score in scores})


def are_below(pairing: Pairing, min_score: float | ByClass) -> Flags:
    """A float32 0.9 is not below 0.9, also after it has been widened to float64 on its way here."""
    scores, limits = pairing.scores("min_score"), [min_score]
    class_of: Any = 0
    if isinstance(min_score, ByClass):
        if min_score and pairing.classes.is_absent and len(scores):
            raise InputError(
                "min_score: got one for each class, but labels are absent or disregarded"
            )
        keys, class_of = min_score.keys_for(pairing.classes), pairing.class_of.predictions
        limits = [-np.inf if key is None else min_score[key] for key in keys]
    given: Any = np.array(limits, np.float64)
    with np.errstate(over="ignore"):
        below: Flags = scores < given.astype(scores.dtype)[class_of]
        for rounded in (given.astype(np.float32), given.astype(np.float16)):
            stands_for = (rounded < given) & (rounded.astype(str).astype(np.float64) == given)
            if stands_for.any():
                below &= (
                    scores != np.where(stands_for, rounded, np.nan).astype(scores.dtype)[class_of]
                )
    return below


def threshold_facts(pairing: Pairing, min_score: ByClass) -> Iterator[str]:
    if (classes := pairing.classes).is_absent:
        return
    keys = min_score.keys_for(classes)
    yield from (f"{_KNOWN}{key!r}" for key in keys if key is not None)
    predicted = np.isin(classes.codes, pairing.labels_used.predictions) & (
        len(pairing.predictions) > 0
    )
    yield from (f"{_OPEN}{classes.at(k)!r}" for k in np.flatnonzero(predicted) if keys[k] is None)


def misspelt_thresholds(facts: Set[str], min_score: ByClass) -> Iterator[InputError]:
    """A class may lack boxes, or a threshold. Both together are taken for a slip."""
    strays = [key for key in min_score if f"{_KNOWN}{key!r}" not in facts]
    lacking = sorted(fact.removeprefix(_OPEN) for fact in facts if fact.startswith(_OPEN))
    if strays and lacking:
        yield InputError(
            f"min_score: got a threshold for {preview(strays)}, which is no class here, and none "
            f"for {', '.join(lacking[:4])}; spell them alike, or give every class one"
        )
