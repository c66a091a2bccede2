"""Class names: from a list, a mapping, a `data.yaml`, or a file with a name on each line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any

from boxeval.data.ids import Id
from boxeval.errors import InputError
from boxeval.formats._io.opening import NOT_UTF8, read_bytes
from boxeval.formats._io.source import Source

LARGEST_NAMES_FILE = 1 << 22


def names_for(source: Source) -> tuple[str, dict[Id, str]] | None:
    """Where the names are from, and the name of each class id."""
    names = source.options.names
    if source.format.names_file and (names is None or "names" in source.shared):
        names = source.format.names_file(source) or names
    return None if names is None else load_names(names, source.options.encoding)


def load_names(names: Any, encoding: str | None) -> tuple[str, dict[Id, str]]:
    if isinstance(names, str | os.PathLike):
        return str(names), _checked(str(names), read_names(Path(names), encoding))
    return "names", _checked("names", names)


def read_text(file: Path, encoding: str | None, largest: int = LARGEST_NAMES_FILE) -> str:
    try:
        return read_bytes(file, encoding, largest).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file}: {NOT_UTF8}") from None


def read_names(file: Path, encoding: str | None) -> Any:
    if not file.is_file():
        raise InputError(f"`names`: {file} is not a file")
    if file.suffix.lower() in (".yaml", ".yml", ".json"):
        return _from_yaml(file)
    text = read_text(file, encoding)
    lines = [line.strip() for line in text.rstrip().splitlines()]
    if "" in lines:
        raise InputError(
            f"{file}, line {lines.index('') + 1}: is blank, so the numbers of the names after "
            "it are unclear; expected a name on each line"
        )
    return lines


def load_yaml(file: Path) -> Any:
    import yaml

    try:
        # This loader builds only strings, so classes called "no" or "007" stay as they are.
        return yaml.load(read_text(file, None), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file}: is not valid YAML: {' '.join(str(error).split())}") from None


def _from_yaml(file: Path) -> Any:
    names = content = load_yaml(file)
    if isinstance(content, dict):
        count = int(nc) if re.fullmatch(r"\d{1,6}", nc := str(content.get("nc"))) else 0
        names = content.get("names") or [f"class_{k}" for k in range(count)] or None
    if not isinstance(names, list | dict):
        raise InputError(f"{file}: has no list or mapping under 'names'")
    return names


def _checked(location: str, names: Any) -> dict[Id, str]:
    if not isinstance(names, Iterable) or isinstance(names, set | frozenset | bytes):
        raise InputError(
            f"{location}: got {type(names).__name__}, expected a file, list or mapping"
        )
    pairs: list[tuple[Any, Any]] = list(
        names.items() if hasattr(names, "items") else enumerate(names)
    )
    for key, name in pairs:
        if not isinstance(name, str):
            raise InputError(
                f"{location}: got a {type(name).__name__} as the name of class {key!r}"
            )
    if all(isinstance(key, Integral) or str(key).isdecimal() for key, _ in pairs):
        if any(len(str(key)) > 18 for key, _ in pairs):
            raise InputError(f"{location}: has a class number of more than 18 digits")
        return {int(key): str(name) for key, name in pairs}
    return {str(key): str(name) for key, name in pairs}
