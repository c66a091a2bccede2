"""Builds a command's argparse parser from its signature.

A dataclass parameter stands for a parameter a field, which is how commands share options.
"""

from __future__ import annotations

import argparse
import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

from boxeval.errors import InputError


class Option:
    """Describes a parameter, in `Annotated`. Without `flags` it is spelled as the parameter is."""

    def __init__(
        self,
        *flags: str,
        help: str | None = None,
        metavar: str | None = None,
        min: int | None = None,
    ) -> None:
        self.flags, self.help, self.metavar, self.min = flags, help, metavar, min


class Argument(Option):
    """A parameter given by position."""


def declare(
    parser: argparse.ArgumentParser, command: Callable[..., None]
) -> Callable[[dict[str, Any]], None]:
    """Adds the command's parameters, and gives a function that calls it with the parsed values."""
    groups: dict[str, Any] = {}
    minimums: dict[str, int] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        members = [(name, parameter.annotation, parameter.default)]
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            members = [(field.name, field.type, field.default) for field in fields(groups[name])]
        for member, annotation, default in members:
            kind, option = (
                get_args(annotation)
                if get_origin(annotation) is Annotated
                else (annotation, Option())
            )
            _add(parser, member, kind, option, default)
            if option.min is not None:
                minimums[member] = option.min

    def call(values: dict[str, Any]) -> None:
        for name, least in minimums.items():
            if values[name] < least:
                raise InputError(f"--{name}: got {values[name]}, expected at least {least}")
        grouped = {
            name: kind(**{field.name: values.pop(field.name) for field in fields(kind)})
            for name, kind in groups.items()
        }
        command(**grouped, **values)

    return call


def _add(
    parser: argparse.ArgumentParser, name: str, kind: Any, option: Option, default: Any
) -> None:
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    container, items = get_origin(kind), get_args(kind) or (kind,)
    if isinstance(option, Argument):
        parser.add_argument(
            name,
            type=items[0],
            nargs="+" if container else None,
            help=option.help,
            metavar=name.upper(),
        )
        return
    settings: dict[str, Any] = {"dest": name, "default": default, "help": option.help}
    if kind is bool:
        settings["action"] = "store_true" if default is False else argparse.BooleanOptionalAction
    else:
        settings |= {
            "type": items[0],
            "metavar": option.metavar or _METAVARS.get(items[0].__name__, "TEXT"),
        }
        if container is not None:
            settings |= {"action": "append"} if container is list else {"nargs": len(items)}
        if default is not None:
            settings["help"] = f"{option.help} Default: {default}."
    parser.add_argument(*(option.flags or [f"--{name.replace('_', '-')}"]), **settings)


_METAVARS = {"int": "N", "float": "X", "Path": "PATH"}
