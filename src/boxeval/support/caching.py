"""A base for frozen values that cache what follows from them."""

from __future__ import annotations

from dataclasses import fields
from typing import Any, Self


class Immutable:
    """A dataclass that never changes. Deep copies share it, and pickles lack its cache."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
