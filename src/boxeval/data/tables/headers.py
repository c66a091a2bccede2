"""Recognises a table's columns by their names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from boxeval.data.arrays import BoxFormat
from boxeval.errors import InputError
from boxeval.formats._io.options import ReadOptions

# Names are compared in lower case, with only their letters and digits.
_COUNTED_FRAMES = "frame frameid frameidx frameindex framenumber framenum frameno framenr"
FILE_NAMES = "imagename imagepath imagefile imagefilename imgname imgpath file filename filepath"
_ALIASES = {
    "frame": f"{_COUNTED_FRAMES} image imageid img imgid {FILE_NAMES}",
    "sequence": "sequence sequenceid sequencename seq seqid seqname video videoid videoname clip "
    "clipid clipname",
    "label": "label labels labelid labelname class classes classid classname classlabel classidx "
    "classindex cls category categoryid categoryname name",
    "score": "score scores confidence confidencescore conf probability prob",
    "crowd": "crowd iscrowd isgroupof",
    "ignore": "ignore difficult isdifficult",
    "area": "area",
    "track": "track trackid trackerid",
    "image_width": "imagewidth imgwidth",
    "image_height": "imageheight imgheight",
}
# These may have two columns, an id and a name.
_NAMED_FIELDS = ("frame", "sequence", "label")

# A column that is left over, and sounds like a field that is missing, is not passed over.
_SOUNDS_LIKE = {
    "frame": "",
    "label": "class|label|categ",
    "score": "score|conf|prob",
    "sequence": "video|^seq|^clip|camera",
}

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
    ("xywh", [a + b for a, b in product([*_STARTS, ("x0", "y0")], _SIZES)]),
    ("cxcywh", [*(a + b for a, b in product(_CENTRES, _SIZES)), ("cxcywh",)]),
    (None, [("x", "y", *size) for size in _SIZES]),
    (None, [("bbox",), ("box",), ("boxes",), ("boundingbox",), ("xywh",)]),
]
_BOX_KEYS = {key for _, groups in _BOXES for group in groups for key in group}
_BOX_PREFIX = re.compile(r"^(boundingbox|bndbox|bbox|box|bb|rect)(?=.)")
_FIELD_OF = {alias: field for field, aliases in _ALIASES.items() for alias in aliases.split()}


@dataclass(frozen=True)
class Layout:
    """Which columns hold the box (four, or one of lists) and each other field."""

    boxes: tuple[str, ...]
    box_format: BoxFormat
    fields: dict[str, tuple[str, ...]]

    def used(self) -> list[str]:
        return list(dict.fromkeys([*self.boxes, *(n for ns in self.fields.values() for n in ns)]))

    def has(self, *keys: str) -> bool:
        return set(keys) <= set(map(plain, self.used()))

    def counts_frames(self) -> bool:
        return any(plain(name) in _COUNTED_FRAMES.split() for name in self.fields.get("frame", ()))


class NoBoxColumns(InputError):
    """Also tells a title from a header."""


def plain(name: str) -> str:
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", name.casefold()[:200])


def field_of(key: object) -> str:
    """The field, or the key of the box column, that a key of `columns` stands for."""
    return _FIELD_OF.get(plain(str(key)), _box_key(str(key)))


def recognise(place: object, header: Sequence[str], options: ReadOptions) -> Layout:
    given = dict(_given(place, header, options))
    taken = {name for names in given.values() for name in names}
    free = [name for name in header if name not in taken]
    boxes, box_format = _box_columns(place, header, free, given, options)

    found: dict[str, tuple[str, ...]] = {}
    for name in free:
        if field := _FIELD_OF.get(plain(name)):
            found[field] = (*found.get(field, ()), name)
    fields = found | {field: names for field, names in given.items() if field in _ALIASES}
    for field, names in fields.items():
        if len(names) > (2 if field in _NAMED_FIELDS else 1):
            raise undecided(place, field, names)

    spare = [n for n in free if n not in boxes and plain(n) and plain(n) not in _FIELD_OF]
    spare = [name for name in spare if _box_key(name) not in _BOX_KEYS]
    for field, sound in _SOUNDS_LIKE.items():
        alike = [name for name in spare if re.search(sound, plain(name))]
        if alike and field not in fields:
            raise InputError(
                f"{place}: no column is known as the {field}. If it is {_listed(alike, 'or')}, set "
                f"columns={{{field!r}: {alike[0]!r}}}; if there is none, give None for the name"
            )
    return Layout(boxes, box_format, {field: names for field, names in fields.items() if names})


def undecided(place: object, field: str, names: Sequence[str]) -> InputError:
    return InputError(
        f"{place}: the {field} can be {_listed(names, 'or')}; "
        f"choose with columns={{{field!r}: {names[0]!r}}}"
    )


def _given(
    place: object, header: Sequence[str], options: ReadOptions
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The entries of `columns`, by field or by the key of a box column."""
    for key, value in (options.columns or {}).items():
        field = field_of(key)
        if field not in _ALIASES and field not in _BOX_KEYS:
            raise InputError(
                f"columns: got the key {key!r}, expected {{field: column name}} with a field among "
                f"{', '.join(_ALIASES)}, boxes, x_min, y_min, x_max, y_max, width, height, "
                "x_center, y_center"
            )
        wanted = () if value is None else value if isinstance(value, list | tuple) else (value,)
        names = []
        for name in map(str, wanted):
            same = [name] if name in header else [n for n in header if plain(n) == plain(name)]
            if len(same) != 1:
                raise NoBoxColumns(f"{place}: has no column {name!r}; it has {_listed(header)}")
            names += same
        yield field, tuple(names)


def _box_key(name: str) -> str:
    key = plain(name)
    return key if key in _BOX_KEYS else _BOX_PREFIX.sub("", key)


def _box_columns(
    place: object,
    header: Sequence[str],
    free: Sequence[str],
    given: dict[str, tuple[str, ...]],
    options: ReadOptions,
) -> tuple[tuple[str, ...], BoxFormat]:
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
                    f"{place}: the box can be any of {_listed(names)}; "
                    "choose with columns={'boxes': [four names]} and box_format"
                )
            return names, _box_format(place, names, named_format, options)
    raise NoBoxColumns(
        f"{place}: found no box among the columns {_listed(header)}. Expected names such as x_min, "
        "y_min, x_max, y_max; or set columns={'boxes': [four names]} and box_format. "
        "For MOT rows without a header set format='mot'"
    )


def _box_format(
    place: object, names: Sequence[str], named: BoxFormat | None, options: ReadOptions
) -> BoxFormat:
    told = options.box_format
    if named and (told is None or "box_format" in options.shared):
        return named
    if told is None:
        raise InputError(
            f"{place}: {_listed(names)} can be read in more than one way; set box_format to 'xywh' "
            "(top left corner and size), 'cxcywh' (centre and size) or 'xyxy' (two corners)"
        )
    return told


def _listed(names: Sequence[str], word: str = "and") -> str:
    shown = [f"{name!r:.40}" for name in names[:20]] + ["others"] * (len(names) > 20)
    return f" {word} ".join(filter(None, [", ".join(shown[:-1]), "".join(shown[-1:])])) or "none"
