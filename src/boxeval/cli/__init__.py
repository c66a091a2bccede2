"""The `boxeval` command. Exit status 0, 1 for a failed `verify`, 2 for bad input."""

from __future__ import annotations

import argparse
import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Iterable
from importlib import import_module
from typing import NoReturn

from boxeval import InputError, ShardError
from boxeval.cli.options import as_keywords
from boxeval.cli.output import print_line, print_note

# Each names a module of this package with `declare` and `run`. Its docstring is the help.
COMMANDS = ("evaluate", "map", "verify", "compare", "report", "convert")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def main(arguments: Iterable[str] | None = None) -> NoReturn:
    if arguments is None:
        # NumPy's OpenBLAS would start threads that spin idly on the CPUs that the work needs.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
        # Imports make many objects and no garbage. Searching them takes a tenth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_note(f"warning: {message}")
            _run(sys.argv[1:] if arguments is None else list(arguments))
        sys.stdout.flush()
    except KeyboardInterrupt:
        print_note("interrupted")
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except (InputError, ShardError, OSError) as error:
        print_note(f"error: {error}")
        sys.exit(2)
    sys.exit(0)


def _run(arguments: list[str]) -> None:
    parser = _Parser(
        "boxeval", description="Scores an object detector's boxes against annotations."
    )
    if arguments == ["--version"]:
        from importlib.metadata import version

        return print_line(f"boxeval {version('boxeval')}")
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    # Declaring only the command that was asked for keeps start-up short.
    names = [name for name in COMMANDS if name in arguments[:1]] or COMMANDS
    commands = {name: import_module(f"boxeval.cli.{name}") for name in names}
    for name, command in commands.items():
        own = choices.add_parser(
            name,
            help=command.__doc__,
            description=command.__doc__,
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
        )
        command.declare(own)
    given = vars(parser.parse_args(arguments))
    run, as_json = commands[given.pop("command")].run, given.pop("json", False)
    run(as_keywords(given), as_json)
    return None
