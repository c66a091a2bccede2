"""Turns columns of text into numbers, ids and flags, and names the first row at fault."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boxeval.data.arrays import Flags, Integers, Reals
from boxeval.data.arrow import view, whole, wrap
from boxeval.errors import RowError

# MOTChallenge's score for a box that has none.
NO_SCORE = -1.0

_INTEGER_LIKE = re.compile(r"-?\d+(\.\d*(e[+-]\d+)?)?")
_TRUE = {"1", "1.0", "true", "t", "yes", "y"}
# Open Images writes -1 where it does not know.
_FALSE = {"0", "0.0", "false", "f", "no", "n", "", "-1", "unspecified", "none"}
_OTHER_MARK = {".": ",", ",": "."}


def converted(name: str, column: pa.Array, kind: pa.DataType, expected: str) -> pa.Array:
    try:
        return column.cast(kind)
    except pa.ArrowInvalid:
        pass
    # Arrow does not say which row failed.
    low, high = 0, len(column)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            column[low:middle].cast(kind)
            low = middle
        except pa.ArrowInvalid:
            high = middle
    raise _bad(name, column, low, expected)


def to_text(name: str, column: pa.Array) -> pa.Array:
    expected = "UTF-8 text; set its encoding, such as encoding='utf-16' or encoding='cp1252'"
    return converted(name, column, pa.large_string(), expected)


def trimmed(column: pa.Array) -> pa.Array:
    """Without white space at either end. What is then empty becomes null."""
    return without_empty(pc.utf8_trim_whitespace(column))


def without_empty(column: pa.Array) -> pa.Array:
    present = view(pc.binary_length(column)) > 0
    if present.all():
        return column
    return pc.if_else(wrap(present), column, pa.nulls(len(column), column.type))


def to_reals(name: str, column: pa.Array, decimal: str | None = None) -> pa.Array:
    """Without `decimal`, the mark is the one that the column shows."""
    if decimal != ",":
        try:
            return column.cast(pa.float64())
        except pa.ArrowInvalid:
            decimal = decimal or decimal_mark([(name, column)], usual=".")
    mark, other = re.escape(decimal), re.escape(_OTHER_MARK[decimal])
    grouped = _matches(column, rf"^-?[1-9]\d{{0,2}}({other}\d{{3}})+({mark}\d*)?$")
    wrong = _matches(column, other) & ~grouped
    if wrong.any():
        expected = f"a number with the decimal mark {decimal!r}, as in the other rows"
        raise _bad(name, column, int(wrong.argmax()), expected)
    plain = pc.replace_substring(pc.replace_substring(column, _OTHER_MARK[decimal], ""), ",", ".")
    return converted(name, plain, pa.float64(), "a number")


def decimal_mark(columns: Iterable[tuple[str, pa.Array]], usual: str) -> str:
    """The mark that the numbers show. 1,234 and 1.234 show none, since they may be thousands."""
    shown = {".": 0, ",": 0}
    doubt = None
    for name, column in columns:
        for mark, other in _OTHER_MARK.items():
            either = _matches(column, rf"^-?[1-9]\d{{0,2}}[{mark}]\d{{3}}$")
            decimals = _matches(column, rf"^[-+]?[\d{other}]*[{mark}]\d*([eE].*)?$")
            shown[mark] += int((decimals & ~either).sum())
            if mark != usual and doubt is None and either.any():
                expected = (
                    f"to be told whether {mark!r} marks decimals or thousands: "
                    "set decimal=',' or decimal='.'"
                )
                doubt = _bad(name, column, int(either.argmax()), expected)
    if any(shown.values()):
        return max(shown, key=shown.__getitem__)
    if doubt:
        raise doubt
    return usual


def to_integers(name: str, column: pa.Array) -> pa.Array:
    """Also takes 7.0 and 7.000000e+00, as NumPy and pandas write whole numbers."""
    try:
        return column.cast(pa.int64())
    except pa.ArrowInvalid:
        column = pc.replace_substring_regex(column, r"^(-?\d+)[.,]0{0,2}$|^(-?\d+)\.0*$", r"\1\2")
    expected = "a whole number of 64 bits"
    if not _matches(column, r"\d[eE][+-]\d").any():
        return converted(name, column, pa.int64(), expected)
    reals = converted(name, column, pa.float64(), expected)
    inexact = np.abs(view(reals)) >= 2.0**53
    if inexact.any():
        raise _bad(name, column, int(inexact.argmax()), expected)
    return converted(name, reals, pa.int64(), expected)


def to_ids(column: pa.Array) -> pa.Array:
    """Integers if all are written as integers, and else strings. So 007 and 7 stay apart."""
    present = column.drop_null() if column.null_count else column
    if not len(present):
        return pa.nulls(len(column))
    if _INTEGER_LIKE.fullmatch(present[0].as_py().strip()):
        try:
            integers = column.cast(pa.int64())
            if not _has_padding(present):
                return integers
        except pa.ArrowInvalid:
            column = pc.utf8_trim_whitespace(column)
            try:
                if not _matches(column, r"^-?0[^.,]|^\d+[eE]").any():
                    return to_integers("", column)
            except RowError:
                pass
    return pc.utf8_trim_whitespace(column).dictionary_encode()


def _has_padding(integers: pa.Array) -> bool:
    """Whether any starts with a needless zero. A regular expression takes ten times as long."""
    _, offset_buffer, data = integers.buffers()
    width = np.int64 if integers.type == pa.large_string() else np.int32
    offsets: Integers = np.frombuffer(offset_buffer, width, integers.offset + len(integers) + 1)
    offsets = offsets[integers.offset :]
    text = np.frombuffer(data, np.uint8)
    rows = np.flatnonzero(text.take(offsets[:-1]) <= ord("0"))  # A zero, or a minus sign.
    digits = offsets[rows] + (text[offsets[rows]] == ord("-"))
    return bool(((text[digits] == ord("0")) & (offsets[rows + 1] - digits > 1)).any())


def to_flags(name: str, column: pa.Array) -> pa.Array:
    """Null counts as false."""
    encoded = whole(column).dictionary_encode(null_encoding="encode")
    words = [(word or "").strip().lower() for word in encoded.dictionary.to_pylist()]
    codes = view(encoded.indices)
    for code, word in enumerate(words):
        if word not in _TRUE and word not in _FALSE:
            raise _bad(name, column, int((codes == code).argmax()), "true, false, 1 or 0")
    return wrap(np.array([word in _TRUE for word in words], dtype=np.bool_)[codes])


def scores_or_none(column: Reals | None) -> Reals | None:
    if column is not None and len(column) and (column[0] != NO_SCORE or (column != NO_SCORE).any()):
        return column
    return None


def _matches(column: pa.Array, pattern: str) -> Flags:
    found = pc.match_substring_regex(column, pattern)
    return view(pc.and_kleene(found, found.is_valid()))


def _bad(name: str, column: pa.Array, row: int, expected: str) -> RowError:
    return RowError(name, row, f"got {name} {column[row].as_py()!r:.80}, expected {expected}")
