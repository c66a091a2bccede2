"""Makes an error about one side advise options that reach that side."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from boxeval.errors import InputError
from boxeval.formats._io.source import Source
from boxeval.support.text import respell


@contextmanager
def advising(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if (passed_over := source.passed_over) is not None and type(error) is InputError:
            own = f"{str(source.options.role)[:-1]}_options"

            def for_this_side(name: str, value: str | None) -> str | None:
                if passed_over.isdisjoint((name, f"{name}={value}")):
                    return None
                return f"{own}=ReadOptions({name}={value or '...'})"

            names = {option.partition("=")[0] for option in passed_over}
            message = respell(str(error), names, for_this_side)
            if "encoding=" in message:
                message += f". If the other side has another, use {own}=ReadOptions(encoding=...)"
            error.args = (message,)
        raise
