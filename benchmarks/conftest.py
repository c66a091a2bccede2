"""Every benchmark times boxeval and its peers on one row of work. The summary gives the ratios.

pytest benchmarks            all rows
pytest benchmarks -k court   some
"""

import functools
import importlib.metadata
import json
import math
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest
import workloads

OURS = "boxeval"

_rows = defaultdict(dict)
_notes = []


def _record(row, entrant, seconds, megabytes=None):
    """Keeps the best time, because whatever else runs on a shared host only ever adds to it."""
    _rows[row][entrant] = min(
        (seconds, megabytes), _rows[row].get(entrant, (math.inf,)), key=lambda run: run[0]
    )


def pytest_addoption(parser):
    parser.addoption("--passes", type=int, default=1, help="Run everything this many times over.")
    parser.addoption("--seed", type=int, default=1, help="Seeds the workloads.")
    parser.addoption("--scale", type=float, default=1, help="Multiplies their numbers of frames.")


def pytest_runtestloop(session):
    """Passes spread each entrant's runs over time, so that a slow minute favours nobody."""
    session.items *= session.config.option.passes


@pytest.fixture
def race(benchmark):
    """race(row, entrant, function) times one entrant, and gives the function's result.

    A quick function is calibrated by pytest-benchmark. With `rounds` it runs that many times.
    """

    def run(row, entrant, function, *, rounds=None):
        benchmark.group, benchmark.name = row, entrant
        result = (
            benchmark(function) if rounds is None else benchmark.pedantic(function, rounds=rounds)
        )
        _record(row, entrant, benchmark.stats.stats.min)
        return result

    return run


@pytest.fixture
def stopwatch():
    """Like `race`, for slow functions, any number in one test. `rows` may be several."""

    def run(rows, entrant, function, *, rounds=3):
        times = []
        for _ in range(rounds):
            start = time.perf_counter()
            result = function()
            times.append(time.perf_counter() - start)
        for row in [rows] if isinstance(rows, str) else rows:
            _record(row, entrant, min(times))
        return result

    return run


@pytest.fixture
def script():
    return run_script


@pytest.fixture
def race_process():
    """Like `race`, for a script in fresh processes, with peak memory.

    `setup` (imports) is not timed and `script` is. What the script assigns to `result` comes back.
    """

    def run(row, entrant, setup, script, *, rounds=3):
        for _ in range(rounds):
            seconds, megabytes, result = run_script(setup, script)
            _record(row, entrant, seconds, megabytes)
        return result

    return run


@pytest.fixture
def note():
    """Adds a measured figure that is no race to the summary."""
    return _notes.append


def run_script(setup, script):
    """Seconds, peak megabytes and the result."""
    program = f"""
import json as _json, time as _time
{setup}
result, _start = None, _time.perf_counter()
{script}
_seconds = _time.perf_counter() - _start
_peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print()
print(_json.dumps([_seconds, int(_peak.split()[1]) / 1024, result]))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, cwd=Path(__file__).parent
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.fixture(scope="session")
def workload(request):
    """workload(name, frames=None) gives the two dicts of columns."""

    @functools.lru_cache(maxsize=2)
    def make(name, frames=None):
        function, options = getattr(workloads, name), request.config.option
        frames = frames or round(function.__defaults__[0] * options.scale)
        return function(frames, seed=options.seed)

    return make


@pytest.fixture(scope="session")
def coco_files(request, workload):
    """coco_files(name) gives the paths of a workload as COCO JSON. pytest's cache keeps them."""

    def make(name, frames=None):
        options = request.config.option
        folder = request.config.cache.mkdir(f"{name}-{frames}-{options.seed}-{options.scale}")
        if not (folder / "done").exists():
            workloads.write_coco(
                *workload(name, frames), folder, outline_points=28 if name == "coco" else 0
            )
            (folder / "done").touch()
        return str(folder / "annotations.json"), str(folder / "predictions.json")

    return make


def _duration(seconds):
    scale, unit = next(
        (s, u)
        for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, ""))
        if seconds >= s or u == "µs"
    )
    return f"{seconds / scale:.3g} {unit}"


def _with_version(entrant):
    """An entrant's name starts with that of its package."""
    package, space, rest = entrant.partition(" ")
    try:
        return f"{package} {importlib.metadata.version(package.rstrip(','))}{space}{rest}"
    except importlib.metadata.PackageNotFoundError:
        return entrant


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    terminalreporter.section("boxeval against the fastest peer (best times)")
    write("| Work | boxeval | Fastest peer | Ratio |\n|---|---|---|---|")
    for row, entrants in _rows.items():
        shown = {
            name: _duration(seconds) + ("" if megabytes is None else f", {megabytes:.0f} MB")
            for name, (seconds, megabytes) in entrants.items()
        }
        peer = min(
            (name for name in entrants if name != OURS),
            key=lambda name: entrants[name][0],
            default=None,
        )
        if OURS in entrants and peer is not None:
            ratio = entrants[peer][0] / entrants[OURS][0]
            write(f"| {row} | {shown[OURS]} | {_with_version(peer)} {shown[peer]} | {ratio:.2f}× |")
        else:
            write(
                f"| {row} | {shown.get(OURS, '')} | {f'{peer} {shown[peer]}' if peer else ''} | |"
            )
    for line in _notes:
        write(line)
