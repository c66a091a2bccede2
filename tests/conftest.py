import os
from pathlib import Path

import pytest

from boxeval import _core
from boxeval.cli import main

ROOT = Path(__file__).resolve().parents[1]


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("it needs fork, named pipes or POSIX signals")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which lies beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        outcome = pytest.fail if os.environ.get("BOXEVAL_REQUIRE_DATA") else pytest.skip
        outcome(f"the public data sets are not at {folder}")
    return folder


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Runs a test on each instruction set that this CPU has."""
    before = _core.instruction_set()
    _core.select_instruction_set(request.param)
    yield request.param
    _core.select_instruction_set(before)


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes, exactly as given, to a file under the test's folder."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def run(capsys):
    """Runs a command that must end with `status`. Gives its output, or for status 2 its error."""

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(map(str, arguments))
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return printed.err if status == 2 else printed.out

    return run
