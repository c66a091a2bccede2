"""Lets commands share options: a dataclass parameter stands for an option a field."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer should see it, with each group's fields as parameters."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[Any, list[str]]] = {}
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        members = [parameter]
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            members = list(
                inspect.signature(parameter.annotation, eval_str=True).parameters.values()
            )
            groups[name] = parameter.annotation, [member.name for member in members]
        parameters += [member.replace(kind=member.KEYWORD_ONLY) for member in members]

    def run(**values: Any) -> None:
        grouped = {
            name: kind(**{field: values.pop(field) for field in fields})
            for name, (kind, fields) in groups.items()
        }
        command(**grouped, **values)

    run.__doc__ = command.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return run
