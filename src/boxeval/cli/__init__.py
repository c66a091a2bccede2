"""The `boxeval` command. Exit status 0, 1 for a failed gate or check, 2 for bad input."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterable
from importlib import import_module
from typing import NoReturn

import boxeval
from boxeval import InputError, ShardError
from boxeval.cli.flags import with_flags
from boxeval.cli.options import as_keywords
from boxeval.cli.output import print_line, print_note
from boxeval.support.platform import is_broken_pipe

# Each names a module of this package with `declare` and `run`. Its docstring is the help.
COMMANDS = (
    "evaluate",
    "map",
    "track",
    "corloc",
    "miss-rate",
    "thresholds",
    "check",
    "verify",
    "compare",
    "report",
    "convert",
)
_AS_BY_SIGPIPE = 141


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
    # Python has None for a stream that was closed before it started.
    sys.stdout, sys.stderr = (stream or io.StringIO() for stream in (sys.stdout, sys.stderr))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print_note(
                f"warning: {with_flags(str(message))}"
            )
            _run(sys.argv[1:] if arguments is None else list(arguments))
        sys.stdout.flush()
    except KeyboardInterrupt:
        print_note("interrupted")
        sys.exit(128 + signal.SIGINT)
    except (InputError, ShardError, OSError) as error:
        if isinstance(error, OSError) and is_broken_pipe(error):  # As after `head` has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(_AS_BY_SIGPIPE)
        print_note(f"error: {with_flags(str(error))}")
        sys.exit(2)
    sys.exit(0)


def _run(arguments: list[str]) -> None:
    parser = _Parser(
        "boxeval", description="Scores an object detector's boxes against annotations."
    )
    if arguments == ["--version"]:
        return print_line(f"boxeval {boxeval.__version__}")
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    # Declaring only the command that was asked for keeps start-up short.
    names = [name for name in COMMANDS if name in arguments[:1]] or COMMANDS
    commands = {name: import_module(f"boxeval.cli.{name.replace('-', '_')}") for name in names}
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
    from boxeval.support.threads import limited  # It loads NumPy, which `--help` does not need.

    with limited(max(given.get("threads", 0), 0)):
        run(as_keywords(given), as_json)
    return None
