"""A progress bar that shows only on a terminal, and only once work has taken a second."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from boxeval.support.text import printable

Report: TypeAlias = Callable[[float], None]

DELAY = 1.0

# A terminal has room for one bar: the outermost job's, or the first thread's.
_terminal = threading.Lock()


def report_nothing(share: float) -> None:
    """Stands in for a progress bar where there is none."""


def share_of(report: Report, index: int, count: int) -> Report:
    """Reports the progress of one of `count` equal steps as progress of the whole."""
    return lambda share: report((index + share) / count)


@contextmanager
def progress(description: str) -> Iterator[Report]:
    """Yields a function to call with the share done, 0 to 1. Until it is called, the bar pulses."""
    if not (sys.stderr and sys.stderr.isatty() and _terminal.acquire(blocking=False)):
        yield report_nothing
        return
    state: dict[str, float] = {}
    done = threading.Event()
    # The bar has its own thread, so that it also appears during one long call into the core.
    thread = threading.Thread(target=_draw, args=(printable(description), state, done), daemon=True)
    try:
        thread.start()
        yield lambda share: state.update(share=share)
    finally:
        done.set()
        _terminal.release()
        thread.join()


def _draw(description: str, state: dict[str, float], done: threading.Event) -> None:
    if done.wait(DELAY):
        return
    from rich import console, progress

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as display:
        task = display.add_task(description, total=None)
        while not done.is_set():
            if state:
                display.update(task, total=1.0, completed=state["share"])
            display.refresh()
            done.wait(0.1)
