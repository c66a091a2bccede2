"""Prints results. Names come from users' files, so they are never read as markup or escapes."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from boxeval import InputError
from boxeval.support.text import printable, text_table


def print_line(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def print_note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def print_table(records: Sequence[Mapping[str, Any]], title: str | None = None) -> None:
    if records:
        for line in ["", *([] if title is None else [title]), *text_table(records)]:
            print_line(line)


def print_classes(
    rows: list[dict[str, Any]], order: str | None, *counts: str, exact: str = ""
) -> None:
    """Leaves out the classes whose `counts` are all zero. The column `exact` is not rounded."""
    rows = [row for row in in_order(rows, order) if any(row[name] for name in counts)]
    print_table([row | {exact: repr(row[exact])} for row in rows] if exact else rows)


def in_order(rows: list[dict[str, Any]], column: str | None) -> list[dict[str, Any]]:
    """From the lowest value up, and then those that are undefined."""
    if column is None or not rows:
        return rows
    if (key := {name.lower(): name for name in rows[0]}.get(column.lower())) is None:
        raise InputError(f"--sort: got {column!r}, expected one of {', '.join(rows[0])}")
    return sorted(
        rows, key=lambda row: (1, 0) if row[key] is None or row[key] != row[key] else (0, row[key])
    )
