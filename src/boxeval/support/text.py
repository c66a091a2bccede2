"""Tables as text and as HTML. Names come from users' files, so they never act as markup."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

_MOST_HTML_ROWS = 100
_OPTION = re.compile(
    r"""(?<!\w)('[^']*'|"[^"]*")|(?<![\w/\\.-])(?P<tick>`?)(?P<name>[a-z_]+)(?P=tick)"""
    r"""(=(?P<value>ReadOptions\([^()]*\)|\{[^{}]*\}|'[^']*'|-?\d+|True|False|\.\.\.))?(?![\w/\\=-]|\.\w)"""
)


def _cell(value: object) -> str:
    if value is None:
        return "–"
    return f"{value:.4f}" if isinstance(value, float) else str(value)


def printable(text: str) -> str:
    """Spells out control characters, which a terminal would act on and SVG forbids."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def respell(
    message: str, options: Collection[str], spell: Callable[[str, str | None], str | None]
) -> str:
    """Replaces each option that a message names, and its value, by what `spell` returns, if any.

    A word is an option if it has an underscore, a value or backticks, or if the message starts
    with what it got. Quoted text and paths come from users, so they stay as they are.
    """

    def replace(found: re.Match[str]) -> str:
        name, value = found["name"], found["value"]
        is_subject = found.start() == 0 and re.match(": (got|means)", message[found.end() :])
        is_option = name in options and ("_" in name or value or found["tick"] or is_subject)
        return (is_option and spell(name, value)) or found[0]

    return _OPTION.sub(replace, message)


def text_table(records: Sequence[Mapping[str, Any]]) -> list[str]:
    """Lines of aligned columns, never wrapped or cut, so that no digit is lost."""
    from rich.cells import cell_len

    columns = []
    for name in records[0] if records else ():
        values = [record[name] for record in records]
        cells = [printable(_cell(value)) for value in (name, *values)]
        width = max(map(cell_len, cells))
        is_text = any(isinstance(value, str) for value in values)
        justify = str.ljust if is_text else str.rjust
        columns.append([justify(cell, width - cell_len(cell) + len(cell)) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def html_table(title: str, records: Sequence[Mapping[str, Any]]) -> str:
    from html import escape

    def row(tag: str, values: Iterable[Any]) -> str:
        cells = "".join(f"<{tag}>{escape(_cell(value))}</{tag}>" for value in values)
        return f"<tr>{cells}</tr>"

    if len(records) > _MOST_HTML_ROWS:
        title = f"{title} (first {_MOST_HTML_ROWS} of {len(records):,})"
    body = "".join(row("td", record.values()) for record in records[:_MOST_HTML_ROWS])
    # The classes stop MathJax from reading names with dollar signs as formulas.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(title)}</caption>'
        f"<thead>{row('th', records[0])}</thead><tbody>{body}</tbody></table>"
    )
