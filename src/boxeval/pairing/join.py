"""Gives the two sides' ids one encoding, so that equal codes mean the same thing."""

from __future__ import annotations

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from boxeval.data.arrays import Integers
from boxeval.data.file_ids import composed, image_stem, unpadded, without_suffix
from boxeval.data.ids import Ids, merge_categories
from boxeval.errors import IdTypeError, InputError


def join(
    column: str, a: Ids, p: Ids, *, by_name: bool = False, from_text: bool = False
) -> tuple[Ids, Ids]:
    """Joins the annotations' and the predictions' ids: by name if both have names, else by id.

    String ids come out in sorted order, and each side's listing keeps its order.

    Args:
        column: "frame", "sequence" or "label".
        by_name: Makes names the ids even where the ids would do, so that they sort by name.
        from_text: The ids' type was inferred from text, so 7 may stand for "7".
    """
    if _needs_names(column, a, p):
        named = _names_as_ids(column, "annotations", a), _names_as_ids(column, "predictions", p)
        joined = _join_ids(column, *named, from_text)
        return joined if by_name or column != "frame" else _as_ids_of(a, *joined)
    a, p = _join_ids(column, a, p, from_text)
    return _by_annotated_names(column, a, p) if by_name and a.names else (a, p)


def _by_annotated_names(column: str, a: Ids, p: Ids) -> tuple[Ids, Ids]:
    """The ids stay as they are unless each has a name of its own."""
    names, indices = list(a.names or ()), [a.listing_index(ids.codes) for ids in (a, p)]
    lowest = min(index.min(initial=0) for index in indices)
    lists_more = p.listed is not None and a.listing_index(p.listed).min(initial=0) < 0
    if lowest < 0 or lists_more or len(distinct := set(names)) < len(names) or None in distinct:
        return a, p
    ordered, (rank,) = merge_categories(column, [names])
    details = a.with_details(names=None).details
    a, p = (
        Ids(rank.take(index), ordered, rank, details, ids.complete)
        for index, ids in zip(indices, (a, p), strict=True)
    )
    return a, p


def _as_ids_of(given: Ids, a: Ids, p: Ids) -> tuple[Ids, Ids]:
    """Goes back from names to the annotations' own ids, which order ties, if all names have one."""
    if given.listed is None or given.names is None or not _lists_all(a, p):
        return a, p
    table = np.zeros(len(a.categories or ()), np.int64)
    table[a.listed] = given.listed
    return _join_ids("frame", given, p.recoded(table, given.categories), False)


def _lists_all(a: Ids, p: Ids) -> bool:
    return bool((a.listing_index(p.unique()) >= 0).all())


def _join_ids(column: str, a: Ids, p: Ids, from_text: bool) -> tuple[Ids, Ids]:
    # An empty column has no type of its own.
    if a.is_text != p.is_text and not len(p.codes):
        p = Ids(p.codes, [] if a.is_text else None)
    elif a.is_text != p.is_text and not len(a.unique()):
        a = Ids(a.codes, [] if p.is_text else None)
    if a.is_text == p.is_text:
        return _join_strings(column, a, p) if a.is_text else (a, p)
    if from_text:
        joined = _join_strings(column, a.as_strings(), p.as_strings())
        if np.intersect1d(joined[0].unique(), joined[1].unique()).size:
            return joined
    raise differing_types(column, a, p)


def differing_types(column: str, a: Ids, p: Ids) -> IdTypeError:
    first_a, first_p = (ids.id_of(ids.unique()[0]) for ids in (a, p))
    remedy = "use one type on both sides"
    if column == "label":
        remedy = "give the integers their names with `names` or relabel"
    return IdTypeError(
        column,
        f"{column} ids differ in type: annotations have {first_a!r} ({type(first_a).__name__}) "
        f"and predictions have {first_p!r} ({type(first_p).__name__}); {remedy}",
    )


def _join_strings(column: str, a: Ids, p: Ids) -> tuple[Ids, Ids]:
    own = [a.categories or (), p.categories or ()]
    merged, tables = merge_categories(column, own)
    if len(merged) > max(map(len, own)):  # Each side has strings that the other lacks.
        a_only, p_only = (
            [merged[code] for code in one[~np.isin(one, other, kind="table")].tolist()]
            for one, other in (tables, tables[::-1])
        )
        if spelling := _spellings(column, a_only, p_only):
            merged, tables = merge_categories(
                column, [own[0], [spelling.get(s, s) for s in own[1]]]
            )
    return a.recoded(tables[0], merged), p.recoded(tables[1], merged)


def _needs_names(column: str, a: Ids, p: Ids) -> bool:
    if a.names is not None and p.names is not None:
        return not _ids_agree(column, a, p)
    named, other = (p, a) if a.names is None else (a, p)
    if named.names is None or not other.categories:
        return False
    if named.categories is not None:
        return set(named.categories).isdisjoint(other.categories)
    # "1" against 1 is a slip of type, which gets its own error, unless "1" is also a name.
    looks_like_ids = set(map(str, named.unique().tolist())).issuperset(other.categories)
    return not looks_like_ids or not set(map(image_stem, named.names)).isdisjoint(other.categories)


def _ids_agree(column: str, a: Ids, p: Ids) -> bool:
    """Whether each name has the same id on both sides, and each id the same name."""
    a_named, p_named = a.named() or {}, p.named() or {}
    if column == "label" and _repeated(list(a_named.values())):
        return False  # Classes of one name are one class.
    if a_named.items() >= p_named.items():
        return True
    a_names, p_names = set(a_named.values()), set(p_named.values())
    spelling = _spellings(column, list(a_names - p_names), list(p_names - a_names))
    respelled = ((key, spelling.get(name, name)) for key, name in p_named.items())
    return all(
        a_named[key] == name if key in a_named else name not in a_names for key, name in respelled
    )


def _repeated(words: Sequence[str]) -> str | None:
    return next((word for word, count in Counter(words).items() if count > 1), None)


def _names_as_ids(column: str, side: str, ids: Ids) -> Ids:
    if ids.names is None:
        return ids
    names, index = Ids.of(list(ids.names)), ids.listing_index()
    problem = None
    # Classes of one name are one class, but images of one name are not one image.
    if column != "label" and (twice := _repeated(ids.names)) is not None:
        problem = f"two {column} ids are named {twice!r}"
    elif index.min(initial=0) < 0 or None in ids.names:
        problem = f"{column} {ids.at(index.argmin())!r} has no name"
    if problem:
        raise InputError(f"{side}: {problem}, so the sides cannot be joined by name")
    details = ids.with_details(names=None).details
    return Ids(names.codes[index], names.categories, names.codes, details, ids.complete)


def digests(ids: Ids, spell: Callable[[str], str] = str) -> Integers:
    """A number for each row's id that is the same in every chunk and process."""
    if ids.categories is None:
        return ids.codes
    if len(ids.codes) < len(ids.categories):
        ids = Ids(ids.codes, ids.categories).trimmed()
    sums = [zlib.crc32(spell(text).encode(errors="replace")) for text in ids.categories or ()]
    return np.array(sums, np.int64)[ids.codes]


def _spellings(column: str, a_names: list[str], p_names: list[str]) -> dict[str, str]:
    """For names that only the predictions have, how the annotations spell them.

    An image's suffix does not count, nor the zeros before a number. Its folders count as far as
    both sides have them: data/val/1 is val/1, but train/1 is not.
    """
    shorten, is_path = without_suffix if column == "frame" else composed, column == "frame"
    spelling = _same_paths(a_names, p_names, shorten, is_path)
    taken = set(spelling.values())
    a_left, p_left = (
        [n for n in a_names if n not in taken],
        [n for n in p_names if n not in spelling],
    )
    spelling |= _same_paths(a_left, p_left, lambda name: unpadded(shorten(name)), is_path)
    if (twice := _repeated(list(spelling.values()))) is not None:
        raise _ambiguous("predictions", image_stem(twice))
    return spelling


def _same_paths(
    a_names: list[str], p_names: list[str], shorten: Callable[[str], str], is_path: bool
) -> dict[str, str]:
    def tails(path: str) -> Iterator[str]:
        while is_path and "/" in path:
            yield (path := path.partition("/")[2])

    by_path: dict[str, list[str]] = defaultdict(list)
    by_tail: dict[str, list[str]] = defaultdict(list)
    for name in a_names if p_names else ():
        by_path[path := shorten(name)].append(name)
        for tail in tails(path):
            by_tail[tail].append(name)
    spelling = {}
    for name in p_names if a_names else ():
        found = by_path.get(path := shorten(name)) or by_tail.get(path)
        if found := found or next(filter(None, map(by_path.get, tails(path))), None):
            if len(found) > 1:
                raise _ambiguous("annotations", image_stem(name))
            spelling[name] = found[0]
    return spelling


def _ambiguous(side: str, stem: str) -> InputError:
    return InputError(
        f"{side}: several images are called {stem!r} but for their folder or suffix; "
        "name the images alike on both sides"
    )
