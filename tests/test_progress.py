import io
import time

import pytest

from boxeval.support import progress as module
from boxeval.support.progress import progress


class Screen(io.StringIO):
    is_terminal = True

    def isatty(self):
        return self.is_terminal


def run(monkeypatch, *, delay, terminal=True):
    screen = Screen()
    screen.is_terminal = terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(module, "DELAY", delay)
    with progress("[red]outer\x1b") as report, progress("inner"):
        report(0.5)
        deadline = time.monotonic() + (10 if terminal and not delay else 0.1)
        while "50%" not in screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    return screen.getvalue()


def test_long_work_shows_one_bar_with_its_text_as_given(monkeypatch):
    shown = run(monkeypatch, delay=0)
    assert "[red]outer\\x1b" in shown
    assert "50%" in shown
    assert "inner" not in shown


@pytest.mark.parametrize("settings", [{"delay": 60}, {"delay": 0, "terminal": False}])
def test_short_work_and_pipes_show_nothing(monkeypatch, settings):
    assert run(monkeypatch, **settings) == ""
