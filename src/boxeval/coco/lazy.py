"""How the drop-in's objects delay building their attributes, and how they are copied."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from boxeval import _core

T = TypeVar("T")


class BuiltOnTouch(Generic[T]):
    """Like `cached_property`, but the named method passes several attributes to `supply`."""

    def __init__(self, builder: str) -> None:
        self.builder = builder

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        getattr(instance, self.builder)()
        value: T = vars(instance)[self.name]
        return value

    if TYPE_CHECKING:

        def __set__(self, instance: Any, value: T) -> None: ...


def supply(instance: object, **built: Any) -> None:
    """Sets the attributes that have not been assigned in the meantime."""
    state = vars(instance)
    # A single update, so that two threads cannot each supply some of the attributes.
    state.update(built | {name: state[name] for name in built.keys() & state.keys()})


def forget(instance: object, *names: str) -> None:
    for name in names:
        vars(instance).pop(name, None)


class QuicklyCopied:
    """Deep-copies its dicts and lists in the core."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = copy.copy(self)
        for name, value in vars(twin).items():
            if value is vars(self).get(name):  # Otherwise a subclass's `__setstate__` made it.
                vars(twin)[name] = _core.dropin.copy_nested(value, memo)
        return twin
