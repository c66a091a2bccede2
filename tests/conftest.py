import os
from pathlib import Path

import pytest

from boxeval import _core

ROOT = Path(__file__).resolve().parents[1]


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
