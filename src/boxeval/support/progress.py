"""A progress bar that shows only on a terminal, and only once work has taken a second."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeAlias

from boxeval.metrics.display import printable

if TYPE_CHECKING:
    from rich.progress import Progress

Report: TypeAlias = Callable[[float], None]

DELAY = 1.0

# A terminal has room for one bar: the outermost job's, or the first thread's.
_terminal = threading.Lock()


def report_nothing(share: float) -> None:
    """Stands in where nobody watches."""


@contextmanager
def progress(description: str) -> Iterator[Report]:
    """Gives a function to call with the share done, 0 to 1. Until it is called, the bar pulses."""
    if not (sys.stderr and sys.stderr.isatty() and _terminal.acquire(blocking=False)):
        yield report_nothing
        return
    with ExitStack() as stack:
        stack.callback(_terminal.release)
        bar = _Bar(description)
        stack.callback(bar.close)
        yield bar.report


class _Bar:
    def __init__(self, description: str) -> None:
        self._description = printable(description)
        self._share: float | None = None
        self._done = threading.Event()
        # Its own thread draws it, so that it also appears during one long call into the core.
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def report(self, share: float) -> None:
        self._share = share

    def close(self) -> None:
        self._done.set()
        self._thread.join()

    def _run(self) -> None:
        if self._done.wait(DELAY):
            return
        with _display() as display:
            task = display.add_task(self._description, total=None)
            while True:
                if self._share is not None:
                    display.update(task, total=1.0, completed=self._share)
                display.refresh()
                if self._done.wait(0.1):
                    return


def _display() -> Progress:
    from rich import progress as parts
    from rich.console import Console

    return parts.Progress(
        parts.TextColumn("{task.description}", markup=False),
        parts.BarColumn(),
        parts.TaskProgressColumn(),
        parts.TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
