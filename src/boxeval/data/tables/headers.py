"""Recognises a table's columns by their names."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

from boxeval.data.arrays import BOX_FORMAT_REMEDY, BoxFormat
from boxeval.data.schema import (
    CLASS_NAMES,
    COLUMNS,
    FILE_NAMES,
    FRAME_NUMBERS,
    KEY_COLUMNS,
    NEVER_KEYS,
)
from boxeval.errors import InputError, require

_NAMES = {name: f"{c.keys} {c.synonyms} {c.headers}" for name, c in COLUMNS.items()} | {
    "image_width": "image_width img_width",
    "image_height": "image_height img_height",
}

# If a field is missing and an unknown column sounds like it, the user is asked.
_SOUNDS_LIKE = {
    "frame": "",
    "label": "class|label|categ",
    "score": "score|conf|prob",
    "sequence": "video|^seq|^clip|camera",
}

_MOST_UNREAD = 16
_STARTS = [("xmin", "ymin"), ("x1", "y1"), ("left", "top"), ("xtl", "ytl"), ("minx", "miny")]
_ENDS = [("xmax", "ymax"), ("x2", "y2"), ("right", "bottom"), ("xbr", "ybr"), ("maxx", "maxy")]
_SIZES = [("width", "height"), ("w", "h")]
_CENTRES = [
    *[("cx", "cy"), ("xc", "yc"), ("xcenter", "ycenter"), ("centerx", "centery")],
    *[("xcentre", "ycentre"), ("centrex", "centrey")],
]
# In order of preference. None where the names leave the layout open.
_BOXES: list[tuple[BoxFormat | None, list[tuple[str, ...]]]] = [
    ("xyxy", [*(a + b for a, b in product(_STARTS, _ENDS)), ("x0", "y0", "x1", "y1"), ("xyxy",)]),
    ("xyxy", [("predictionstring",)]),
    ("xywh", [a + b for a, b in product([*_STARTS, ("x0", "y0")], _SIZES)]),
    ("cxcywh", [*(a + b for a, b in product(_CENTRES, _SIZES)), ("cxcywh",)]),
    (None, [("x", "y", *size) for size in _SIZES]),
    (None, [("bbox",), ("box",), ("boxes",), ("boundingbox",), ("xywh",)]),
]
_BOX_KEYS = {key for _, groups in _BOXES for group in groups for key in group}
_BOX_PREFIX = re.compile(r"^(boundingbox|bndbox|bbox|box|bb|rect)(?=.)")


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """Names are compared in lower case, by their letters and digits outside brackets."""
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", name.casefold()[:200])


_FIELD_OF = {name.replace("_", ""): field for field in _NAMES for name in _NAMES[field].split()}


class Layout(NamedTuple):
    """Which columns hold the box (four, or one of lists) and each other field.

    Attributes:
        unread: Other columns that could tell classes or videos apart.
    """

    boxes: tuple[str, ...]
    box_format: BoxFormat
    fields: dict[str, tuple[str, ...]]
    unread: tuple[str, ...] = ()

    def used(self) -> list[str]:
        named = (name for names in self.fields.values() for name in names)
        return list(dict.fromkeys([*self.boxes, *named, *self.unread]))

    def without(self, no_keys: Collection[str]) -> Layout:
        """For columns whose values show that they are no keys."""
        return self._replace(unread=tuple(name for name in self.unread if name not in no_keys))

    def has(self, *keys: str) -> bool:
        return set(keys) <= set(map(plain, self.used()))

    def counts_frames(self) -> bool:
        return self._is_one_of("frame", f"frame {FRAME_NUMBERS}")

    def holds_names(self, field: str) -> bool:
        """Whether the field's column has names, even if they look like numbers."""
        return self._is_one_of(field, FILE_NAMES if field == "frame" else CLASS_NAMES)

    def _is_one_of(self, field: str, names: str) -> bool:
        known = names.replace("_", "").split()
        return any(plain(name) in known for name in self.fields.get(field, ()))


class NoBoxColumns(InputError):
    """The line is no header. It may be a title above one."""


class NoSuchColumn(NoBoxColumns):
    """The column that `columns` names under this key is not there."""

    key = ""


def is_index(name: str) -> bool:
    """Whether pandas gives this name to an index that has none."""
    return plain(name) in ("unnamed0", "indexlevel0")


def field_of(key: object) -> str:
    """The field, or the key of the box column, that a key of `columns` stands for."""
    return _FIELD_OF.get(plain(str(key)), _box_key(str(key)))


def recognise(
    location: object,
    header: Sequence[str],
    columns: Mapping[str, Any] | None,
    box_format: BoxFormat | None,
    *,
    names_win: bool = False,
) -> Layout:
    """With `names_win`, `box_format` counts only where the names leave the layout open."""
    given = dict(_given(location, header, {} if columns is None else columns))
    taken = {name for names in given.values() for name in names}
    free = [name for name in header if name not in taken]
    boxes, named = _box_columns(location, header, free, given)
    box_format = named if named and (box_format is None or names_win) else box_format
    if box_format is None:
        raise InputError(
            f"{location}: {_listed(boxes)} can be read in more than one way; {BOX_FORMAT_REMEDY}"
        )

    found: dict[str, tuple[str, ...]] = {}
    for name in free:
        if field := _FIELD_OF.get(plain(name)):
            found[field] = (*found.get(field, ()), name)
    if {"bbleft", "id"} <= {*map(plain, free)}:  # MOTChallenge's own names.
        found.setdefault("track", tuple(name for name in free if plain(name) == "id"))
    fields = found | {field: names for field, names in given.items() if field in _NAMES}
    for field, names in fields.items():
        if len(names) > (2 if field in KEY_COLUMNS else 1):  # A key may have an id and a name.
            raise undecided(location, field, names)

    spare = [n for n in free if n not in boxes and not is_index(n) and plain(n) not in _FIELD_OF]
    spare = list(filter(plain, spare))
    # Beside a whole box, these are the image's, unless their values turn out to be the box's.
    sizes = {f"image_{plain(n)}": (n,) for n in spare if plain(n) in ("width", "height")}
    fields = sizes | fields if len(sizes) == 2 else fields
    spare = [name for name in spare if _box_key(name) not in _BOX_KEYS]
    for field, sound in _SOUNDS_LIKE.items():
        alike = [name for name in spare if re.search(sound, plain(name))]
        if alike and field not in fields:
            raise InputError(
                f"{location}: no column is known as the {field}. If it is {_listed(alike, 'or')}, "
                f"set columns={{{field!r}: {alike[0]!r}}}; if there is none, "
                f"columns={{{field!r}: None}}"
            )
    if indices := [n for n in free if is_index(n)]:
        fields.setdefault("frame", (indices[0],))
    is_open = not fields.keys() >= {"label", "sequence"}
    unread = [name for name in spare if is_open and not NEVER_KEYS.fullmatch(plain(name))]
    fields = {field: names for field, names in fields.items() if names}
    return Layout(boxes, box_format, fields, tuple(unread[:_MOST_UNREAD]))


def undecided(location: object, field: str, names: Sequence[str]) -> InputError:
    return InputError(
        f"{location}: the {field} can be {_listed(names, 'or')}; "
        f"choose with columns={{{field!r}: {names[0]!r}}}"
    )


def _given(
    location: object, header: Sequence[str], columns: Mapping[str, Any]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The entries of `columns`, by field or by the key of a box column."""
    require(isinstance(columns, Mapping), "columns", columns, "{field: column name}")
    for key, value in columns.items():
        field = field_of(key)
        if field not in _NAMES and field not in _BOX_KEYS:
            raise InputError(
                f"columns: got the key {key!r}, expected {{field: column name}} with a field among "
                f"{', '.join(_NAMES)}, boxes, x_min, y_min, x_max, y_max, width, height, "
                "x_center, y_center"
            )
        wanted = () if value is None else value if isinstance(value, list | tuple) else (value,)
        names = []
        for name in map(str, wanted):
            same = [name] if name in header else [n for n in header if plain(n) == plain(name)]
            if len(same) != 1:
                error = NoSuchColumn(
                    f"{location}: has no column {name!r}; it has {_listed(header)}"
                )
                error.key = key
                raise error
            names += same
        yield field, tuple(names)


def _box_key(name: str) -> str:
    key = plain(name)
    return key if key in _BOX_KEYS else _BOX_PREFIX.sub("", key)


def _box_columns(
    location: object, header: Sequence[str], free: Sequence[str], given: dict[str, tuple[str, ...]]
) -> tuple[tuple[str, ...], BoxFormat | None]:
    # Beside bbox_width, a bare width is the image's.
    bare: dict[str, tuple[str, ...]] = {}
    prefixed: dict[str, tuple[str, ...]] = {}
    for name in free:
        if (key := _box_key(name)) in _BOX_KEYS:
            kind = bare if key == plain(name) else prefixed
            kind[key] = (*kind.get(key, ()), name)
    chosen = {key: names for key, names in given.items() if key in _BOX_KEYS}
    columns = bare | prefixed | chosen

    for named_format, groups in _BOXES:
        whole = [g for g in groups if chosen.keys() <= set(g) and all(map(columns.get, g))]
        if whole:
            names = tuple(name for group in whole for key in group for name in columns[key])
            if len(names) not in (1, 4) or len(whole) > 1:
                raise InputError(
                    f"{location}: the box can be any of {_listed(names)}; "
                    "choose with columns={'boxes': [four names]} and box_format"
                )
            return names, named_format
    raise NoBoxColumns(
        f"{location}: found no box among the columns {_listed(header)}. Expected names such as "
        "x_min, y_min, x_max, y_max; or set columns={'boxes': [four names]} and box_format. "
        "If the rows are MOT's, set format='mot'"
    )


def _listed(names: Sequence[str], word: str = "and") -> str:
    shown = [f"{name!r:.40}" for name in names[:20]] + ["others"] * (len(names) > 20)
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), "".join(shown[-1:])])) or "none"
