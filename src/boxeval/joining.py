"""Brings the two sides' ids to one numbering, so that equal values mean the same thing."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from boxeval import _core
from boxeval.arrays import Integers
from boxeval.errors import InputError
from boxeval.ids import Ids

_IMAGE_SUFFIX = re.compile(
    r"\.(jpe?g|png|bmp|tiff?|webp|gif|jp2|ppm|pgm|heic|avif)$", re.IGNORECASE
)


def join(
    what: str, annotations: Ids, predictions: Ids, *, by_name: bool = False
) -> tuple[Ids, Ids]:
    """Joins by name where names are on offer, else by id. String ids come out in sorted order.

    Args:
        what: "frame", "sequence" or "label".
        by_name: Makes names the ids even where the ids would do, so that they sort by name.
    """
    if _needs_names(annotations, predictions):
        annotations = _names_as_ids(what, "annotations", annotations)
        predictions = _names_as_ids(what, "predictions", predictions)
    elif by_name and annotations.names and not _repeated(annotations.names):
        annotations, predictions = join(what, annotations, predictions)
        if None not in annotations.names_of(predictions.distinct()):
            lent = replace(predictions, known=annotations.known, names=annotations.names)
            annotations = _names_as_ids(what, "annotations", annotations)
            predictions = _names_as_ids(what, "predictions", lent)
    if annotations.texts is None and predictions.texts is None:
        return annotations, predictions

    # An empty column has no type of its own.
    if annotations.texts is None and not annotations.distinct().size:
        annotations = replace(annotations, texts=[])
    if predictions.texts is None and not len(predictions.values):
        predictions = Ids(predictions.values, [])
    if predictions.texts is not None and not len(predictions.values) and annotations.texts is None:
        return annotations, Ids(predictions.values)
    if annotations.texts is None or predictions.texts is None:
        first_a, first_p = (ids.id_of(ids.distinct()[0]) for ids in (annotations, predictions))
        remedy = (
            "give the integers their names with `names` or `relabel`"
            if what == "label"
            else "use one type on both sides"
        )
        raise InputError(
            f"{what} ids differ in type: annotations have {first_a!r} ({type(first_a).__name__}) "
            f"and predictions have {first_p!r} ({type(first_p).__name__}); {remedy}"
        )

    a_texts, p_texts = list(annotations.texts), list(predictions.texts)
    if a_texts == p_texts:
        codes, texts = np.tile(np.arange(len(a_texts)), 2), a_texts
    else:
        codes, texts = _core.number_objects(a_texts + p_texts)
        unmatched = len(texts) - len(a_texts)
        if unmatched and (respelled := _respelled(what, a_texts, p_texts, unmatched)) != p_texts:
            codes, texts = _core.number_objects(a_texts + respelled)
    order = sorted(range(len(texts)), key=texts.__getitem__)
    shared, places = list(map(texts.__getitem__, order)), np.empty(len(texts), np.int64)
    places[_core.plain_array(order) if order else []] = np.arange(len(texts))
    a_table, p_table = np.split(places[codes], [len(a_texts)])
    return _renumbered(annotations, a_table, shared), _renumbered(predictions, p_table, shared)


def _needs_names(annotations: Ids, predictions: Ids) -> bool:
    if annotations.names is not None and predictions.names is not None:
        return not _ids_agree(annotations, predictions)
    named, other = (
        (predictions, annotations) if annotations.names is None else (annotations, predictions)
    )
    if named.names is None or other.texts is None or not other.texts:
        return False
    if named.texts is not None:
        return set(named.texts).isdisjoint(other.texts)
    # "1" against 1 is a slip of type, which deserves its own error, unless it is also a name.
    as_text = set(map(str, named.distinct().tolist()))
    return not as_text.issuperset(other.texts) or not set(map(image_stem, named.names)).isdisjoint(
        other.texts
    )


def _ids_agree(annotations: Ids, predictions: Ids) -> bool:
    """Whether each name has the same id on both sides, and each id the same name."""
    a_named, p_named = annotations.named() or {}, predictions.named() or {}
    if a_named.items() >= p_named.items():
        return True
    a_stems, p_stems = (
        {key: image_stem(name) for key, name in named.items()} for named in (a_named, p_named)
    )
    taken = set(a_stems.values())
    return len(taken) == len(a_stems) and all(
        a_stems[key] == stem if key in a_stems else stem not in taken
        for key, stem in p_stems.items()
    )


def _repeated(words: Sequence[str]) -> str | None:
    return next((word for word, count in Counter(words).items() if count > 1), None)


def _names_as_ids(what: str, side: str, ids: Ids) -> Ids:
    if ids.names is None or ids.known is None:
        return ids
    names = list(ids.names)
    if (twice := _repeated(names)) is not None:
        raise InputError(
            f"{side}: two {what} ids are named {twice!r}, so the sides cannot be joined by name"
        )
    places = _core.positions(ids.values, ids.known, 0)
    if places.min(initial=0) < 0:
        nameless = ids.id_of(ids.values[places.argmin()])
        raise InputError(
            f"{side}: {what} {nameless!r} has no name, so the sides cannot be joined by name"
        )
    return Ids(places.astype(np.int64), names, np.arange(len(names)), None, ids.complete)


def _without_suffix(name: str) -> str:
    return _IMAGE_SUFFIX.sub("", normalize("NFC", name).replace("\\", "/"))


def image_stem(name: str) -> str:
    return _without_suffix(name).rpartition("/")[2]


def _respelled(what: str, a_texts: list[str], p_texts: list[str], unmatched: int) -> list[str]:
    """The predictions' names as the annotations spell them."""
    # macOS saves an accent in a file name as a character of its own.
    if not all(map(str.isascii, p_texts)):
        spelling = {normalize("NFC", text): text for text in a_texts if not text.isascii()}
        own = set(a_texts)
        p_texts = [
            text if text in own else spelling.get(normalize("NFC", text), text) for text in p_texts
        ]
        unmatched = len(p_texts) - len(own.intersection(p_texts))
    return (
        _as_same_images(a_texts, p_texts)
        if what == "frame" and unmatched == len(p_texts)
        else p_texts
    )


def _as_same_images(a_texts: list[str], p_texts: list[str]) -> list[str]:
    """For sides with no name in common, because one has a suffix or folder that the other lacks."""
    # Where both sides have folders they count: train/1.jpg is not val/1.jpg.
    both_have_folders = all(
        any("/" in _without_suffix(text) for text in side) for side in (a_texts, p_texts)
    )
    for shorten in [_without_suffix] if both_have_folders else [_without_suffix, image_stem]:
        a_short, p_short = list(map(shorten, a_texts)), list(map(shorten, p_texts))
        spelling = dict(zip(a_short, a_texts, strict=True))
        common = spelling.keys() & p_short
        if not common:
            continue
        for side, short in (("annotations", a_short), ("predictions", p_short)):
            if (twice := _repeated([word for word in short if word in common])) is not None:
                raise InputError(
                    f"{side}: several images are called {twice!r} but for their folder or suffix; "
                    "name the images alike on both sides"
                )
        return [spelling.get(short, text) for short, text in zip(p_short, p_texts, strict=True)]
    return p_texts


def _renumbered(ids: Ids, table: Integers, shared: list[str]) -> Ids:
    if np.array_equal(table, np.arange(len(table))):
        return replace(ids, texts=shared)
    known = None if ids.known is None else table[ids.known]
    return replace(ids, values=table.take(ids.values), texts=shared, known=known)
