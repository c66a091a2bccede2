"""Results as tables, in notebooks and as text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

_MOST_ROWS = 100


class Displayed:
    """Shows a result's `to_dict()`: its figures, its settings, and each list of records."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def _shown(self) -> dict[str, Any]:
        return self.to_dict()

    def _repr_html_(self) -> str:
        content = self._shown()
        figures = {
            name: value for name, value in content.items() if not isinstance(value, list | dict)
        }
        tables = [_table(type(self).__name__, [figures])] if figures else []
        for name, value in content.items():
            records = [value] if isinstance(value, dict) else value
            if isinstance(records, list) and records and isinstance(records[0], dict):
                tables.append(_table(name, records))
        return "".join(tables)


def format_cell(value: object) -> str:
    if value is None:
        return "–"
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would act on and SVG forbids."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


def text_table(records: Sequence[Mapping[str, Any]]) -> list[str]:
    """Lines of aligned columns, never wrapped or cut, so that no digit is lost."""
    from rich.cells import cell_len

    columns = []
    for name in records[0] if records else ():
        values = [record[name] for record in records]
        cells = [printable(format_cell(value)) for value in (name, *values)]
        width = max(map(cell_len, cells))
        is_text = any(isinstance(value, str) for value in values)
        justify = str.ljust if is_text else str.rjust
        columns.append([justify(cell, width - cell_len(cell) + len(cell)) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _table(title: str, records: list[dict[str, Any]]) -> str:
    from html import escape

    def row(tag: str, cells: Any) -> str:
        return (
            "<tr>"
            + "".join(f"<{tag}>{escape(format_cell(cell))}</{tag}>" for cell in cells)
            + "</tr>"
        )

    if len(records) > _MOST_ROWS:
        title = f"{title} (first {_MOST_ROWS} of {len(records):,})"
    body = "".join(row("td", record.values()) for record in records[:_MOST_ROWS])
    # The classes stop MathJax from reading names with dollar signs as formulas.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(title)}</caption>'
        f"<thead>{row('th', records[0])}</thead><tbody>{body}</tbody></table>"
    )
