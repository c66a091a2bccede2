"""Brings the two sides' ids to one numbering, so that equal values mean the same thing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Integers, to_numpy
from boxeval.data.ids import Ids
from boxeval.errors import IdTypeError, InputError

IMAGE_SUFFIXES = {
    "jpg",
    "jpeg",
    "png",
    "bmp",
    "webp",
    "tif",
    "tiff",
    "gif",
    "avif",
    "heic",
    "jp2",
    "mpo",
    "pfm",
    "pgm",
    "ppm",
}


def join(
    what: str, annotations: Ids, predictions: Ids, *, by_name: bool = False, from_text: bool = False
) -> tuple[Ids, Ids]:
    """Joins by name where names are on offer, else by id. String ids come out in sorted order.

    Args:
        what: "frame", "sequence" or "label".
        by_name: Makes names the ids even where the ids would do, so that they sort by name.
        from_text: The ids' type was inferred from text, so 7 may stand for "7".
    """
    if _needs_names(what, annotations, predictions):
        sides = (
            _names_as_ids(what, "annotations", annotations),
            _names_as_ids(what, "predictions", predictions),
        )
        joined = _join_ids(what, *sides, from_text)
        return joined if by_name or what != "frame" else _as_ids_of(annotations, *joined)
    joined = annotations, predictions = _join_ids(what, annotations, predictions, from_text)
    if not (by_name and annotations.names) or _repeated(annotations.names):
        return joined
    if None in annotations.names_of(predictions.unique()):
        return joined
    lent = replace(predictions, known=annotations.known, names=annotations.names)
    a, p = (_names_as_ids(what, "annotations", ids) for ids in (annotations, lent))
    return _join_texts(what, a, p)


def _as_ids_of(given: Ids, annotations: Ids, predictions: Ids) -> tuple[Ids, Ids]:
    """Goes back from names to the annotations' own ids, which order ties, if all names have one."""
    if given.names is None or given.known is None or annotations.known is None:
        return annotations, predictions
    if _core.positions(predictions.unique(), annotations.known, 0).min(initial=0) < 0:
        return annotations, predictions
    table = np.zeros(len(annotations.texts or ()), np.int64)
    table[annotations.known] = given.known
    known = None if predictions.known is None else table[predictions.known]
    return _join_ids("frame", given, Ids(table[predictions.values], given.texts, known), False)


def _join_ids(what: str, annotations: Ids, predictions: Ids, from_text: bool) -> tuple[Ids, Ids]:
    if (annotations.texts is None) == (predictions.texts is None):
        return (
            (annotations, predictions)
            if annotations.texts is None
            else _join_texts(what, annotations, predictions)
        )
    # An empty column has no type of its own.
    if not len(predictions.values):
        return _join_ids(
            what,
            annotations,
            Ids(predictions.values, None if annotations.texts is None else []),
            False,
        )
    if not len(annotations.unique()):
        return _join_ids(
            what,
            Ids(annotations.values, None if predictions.texts is None else []),
            predictions,
            False,
        )
    if from_text:
        a, p = _join_texts(what, annotations.as_strings(), predictions.as_strings())
        if np.intersect1d(a.unique(), p.unique()).size:
            return a, p
    raise differing_types(what, annotations, predictions)


def differing_types(what: str, annotations: Ids, predictions: Ids) -> IdTypeError:
    first_a, first_p = (ids.id_of(ids.unique()[0]) for ids in (annotations, predictions))
    remedy = "use one type on both sides"
    if what == "label":
        remedy = "give the integers their names with `names` or `relabel`"
    return IdTypeError(
        what,
        f"{what} ids differ in type: annotations have {first_a!r} ({type(first_a).__name__}) "
        f"and predictions have {first_p!r} ({type(first_p).__name__}); {remedy}",
    )


def _join_texts(what: str, annotations: Ids, predictions: Ids) -> tuple[Ids, Ids]:
    a_texts, p_texts = list(annotations.texts or ()), list(predictions.texts or ())
    if a_texts == p_texts:
        codes, texts = np.tile(np.arange(len(a_texts)), 2), a_texts
    else:
        codes, texts = _core.factorize(a_texts + p_texts)
        if strays := texts[len(a_texts) :]:
            met = np.zeros(len(texts), np.bool_)
            met[codes[len(a_texts) :]] = True
            unmet = [a_texts[place] for place in np.flatnonzero(~met).tolist()]
            if spelling := _spellings(what, unmet, strays):
                codes, texts = _core.factorize(
                    a_texts + [spelling.get(text, text) for text in p_texts]
                )
    order = sorted(range(len(texts)), key=texts.__getitem__)
    shared, places = list(map(texts.__getitem__, order)), np.empty(len(texts), np.int64)
    places[to_numpy(what, order) if order else []] = np.arange(len(texts))
    a_table, p_table = np.split(places[codes], [len(a_texts)])
    return _renumbered(annotations, a_table, shared), _renumbered(predictions, p_table, shared)


def _needs_names(what: str, annotations: Ids, predictions: Ids) -> bool:
    if annotations.names is not None and predictions.names is not None:
        return not _ids_agree(what, annotations, predictions)
    named, other = (
        (predictions, annotations) if annotations.names is None else (annotations, predictions)
    )
    if named.names is None or other.texts is None or not other.texts:
        return False
    if named.texts is not None:
        return set(named.texts).isdisjoint(other.texts)
    # "1" against 1 is a slip of type, which deserves its own error, unless it is also a name.
    looks_like_ids = set(map(str, named.unique().tolist())).issuperset(other.texts)
    return not looks_like_ids or not set(map(image_stem, named.names)).isdisjoint(other.texts)


def _ids_agree(what: str, annotations: Ids, predictions: Ids) -> bool:
    """Whether each name has the same id on both sides, and each id the same name."""
    a_named, p_named = annotations.named() or {}, predictions.named() or {}
    if a_named.items() >= p_named.items():
        return True
    a_names, p_names = set(a_named.values()), set(p_named.values())
    spelling = _spellings(what, list(a_names - p_names), list(p_names - a_names))
    respelled = ((key, spelling.get(name, name)) for key, name in p_named.items())
    return all(
        a_named[key] == name if key in a_named else name not in a_names for key, name in respelled
    )


def _repeated(words: Sequence[str]) -> str | None:
    return next((word for word, count in Counter(words).items() if count > 1), None)


def _names_as_ids(what: str, side: str, ids: Ids) -> Ids:
    if ids.names is None or ids.known is None:
        return ids
    # Classes of one name are one class, but images of one name are not one image.
    codes, names = _core.factorize(list(ids.names))
    if what != "label" and (twice := _repeated(ids.names)) is not None:
        raise InputError(
            f"{side}: two {what} ids are named {twice!r}, so the sides cannot be joined by name"
        )
    places = _core.positions(ids.values, ids.known, 0)
    if places.min(initial=0) < 0:
        nameless = ids.id_of(ids.values[places.argmin()])
        raise InputError(
            f"{side}: {what} {nameless!r} has no name, so the sides cannot be joined by name"
        )
    return Ids(codes[places], names, codes, None, ids.complete)


def _composed(name: str) -> str:
    """macOS saves an accent in a file name as a character of its own."""
    return normalize("NFC", name)


def _without_suffix(name: str) -> str:
    path = _composed(name).replace("\\", "/")
    stem, dot, suffix = path.rpartition(".")
    return stem if dot and suffix.lower() in IMAGE_SUFFIXES else path


def image_stem(name: str) -> str:
    return _without_suffix(name).rpartition("/")[2]


def _spellings(what: str, a_names: list[str], p_names: list[str]) -> dict[str, str]:
    """Among names that the other side lacks, how the annotations spell each of the predictions'.

    An image's suffix does not count. Its folder counts where both have one: train/1 is not val/1.
    """
    shorten = _without_suffix if what == "frame" else _composed
    if not a_names:
        return {}
    by_path: dict[str, list[str]] = defaultdict(list)
    by_stem: dict[str, list[str]] = defaultdict(list)
    for name in a_names:
        by_path[path := shorten(name)].append(name)
        if what == "frame" and "/" in path:
            by_stem[path.rpartition("/")[2]].append(name)

    spelling: dict[str, str] = {}
    for name in p_names:
        path = shorten(name)
        stem = path.rpartition("/")[2] if what == "frame" else path
        found = by_path.get(path) or (by_stem if stem == path else by_path).get(stem, [])
        if len(found) > 1:
            raise _ambiguous("annotations", stem)
        if found:
            spelling[name] = found[0]
    if (twice := _repeated(list(spelling.values()))) is not None:
        raise _ambiguous("predictions", image_stem(twice))
    return spelling


def _ambiguous(side: str, stem: str) -> InputError:
    return InputError(
        f"{side}: several images are called {stem!r} but for their folder or suffix; "
        "name the images alike on both sides"
    )


def _renumbered(ids: Ids, table: Integers, shared: list[str]) -> Ids:
    if np.array_equal(table, np.arange(len(table))):
        return replace(ids, texts=shared)
    known = None if ids.known is None else table[ids.known]
    return replace(ids, values=table.take(ids.values), texts=shared, known=known)
