"""Class names: from a list, a mapping, a `data.yaml`, or a file with a name on each line."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from boxeval.data.ids import Id
from boxeval.errors import InputError
from boxeval.formats._io.sample import NOT_UTF8
from boxeval.formats._io.source import Source

LARGEST_NAMES_FILE = 1 << 22


def names_for(source: Source) -> tuple[str, dict[Id, str]] | None:
    """Where the names are from, and the name of each class id."""
    names = source.options.names
    if source.format.names_file and (names is None or "names" in source.shared):
        names = source.format.names_file(source) or names
    if names is None:
        return None
    if isinstance(names, str | os.PathLike):
        return str(names), _checked(str(names), _from_file(Path(names)))
    return "names", _checked("names", names)


def _from_file(file: Path) -> Any:
    if not file.is_file():
        raise InputError(f"names: {file} is not a file")
    if file.stat().st_size > LARGEST_NAMES_FILE:
        raise InputError(f"{file}: is larger than the limit of 4 MiB for class names")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{file}: {NOT_UTF8}") from None
    if file.suffix.lower() in (".yaml", ".yml", ".json"):
        return _from_yaml(file, text)
    lines = [line.strip() for line in text.rstrip().split("\n")]
    if "" in lines:
        raise InputError(
            f"{file}, line {lines.index('') + 1}: is blank, so the numbers of the names after "
            "it are unclear; expected a name on each line"
        )
    return lines


def _from_yaml(file: Path, text: str) -> Any:
    import yaml

    try:
        # This loader builds only strings, so classes called "no" or "007" stay as they are.
        content = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file}: is not valid YAML: {' '.join(str(error).split())}") from None
    names = content.get("names") if isinstance(content, dict) else content
    if not isinstance(names, list | dict):
        raise InputError(f"{file}: has no list or mapping under 'names'")
    return names


def _checked(location: str, names: Any) -> dict[Id, str]:
    if not isinstance(names, Iterable) or isinstance(names, set | frozenset | bytes):
        raise InputError(
            f"{location}: got {type(names).__name__}, expected a file, list or mapping"
        )
    pairs: list[tuple[Any, Any]] = list(
        names.items() if isinstance(names, Mapping) else enumerate(names)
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
