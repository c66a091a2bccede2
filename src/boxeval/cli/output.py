"""Prints results. Names come from users' files, so they are never read as markup or escapes."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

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
