"""Prints results. Names come from users' files, so they are never read as markup or escapes."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from rich.cells import cell_len

from boxeval.display import format_cell


def as_text(text: str) -> str:
    """Shows control characters instead of letting the terminal act on them."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


def print_line(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(as_text(text).encode(encoding, "backslashreplace").decode(encoding))


def print_note(text: str) -> None:
    print(as_text(text), file=sys.stderr)


def print_json(content: Any) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def print_table(records: Sequence[Mapping[str, Any]], title: str | None = None) -> None:
    """Aligned columns, never wrapped or cut to the terminal's width, so no digit is lost."""
    if not records:
        return
    columns = []
    for name in records[0]:
        values = [record[name] for record in records]
        cells = [name, *(as_text(format_cell(value)) for value in values)]
        width = max(map(cell_len, cells))
        is_text = any(isinstance(value, str) for value in values)
        padding = [" " * (width - cell_len(cell)) for cell in cells]
        columns.append(
            [
                cell + pad if is_text else pad + cell
                for cell, pad in zip(cells, padding, strict=True)
            ]
        )
    print_line()
    if title is not None:
        print_line(title)
    for row in zip(*columns, strict=True):
        print_line("  ".join(row).rstrip())
