"""The `boxeval` command. Exit status 0, 1 for a failed `verify`, 2 for bad input."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

import typer

from boxeval.cli.groups import expand_groups
from boxeval.cli.output import print_note
from boxeval.errors import InputError

# Each names a module of this package that has a function `command`.
COMMANDS = ("evaluate", "map", "verify", "compare", "report", "convert")


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def boxeval() -> None:
        """Scores an object detector's boxes against annotations."""

    for name in names:
        app.command(name)(expand_groups(import_module(f"boxeval.cli.{name}").command))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    # Only the command that runs is loaded, which keeps start-up short.
    app = build_app([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_note(f"warning: {message}")
            app(arguments, prog_name="boxeval")
    except (InputError, OSError) as error:
        print_note(f"error: {error}")
        sys.exit(2)
