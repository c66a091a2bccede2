"""Every public function and class documents each argument, its result and an example that runs."""

import dataclasses
import doctest
import importlib
import inspect
import pkgutil
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

import boxeval
import boxeval.viz
from boxeval.metrics.results import Result

MODULES = [info.name for info in pkgutil.walk_packages(boxeval.__path__, "boxeval.")]
SKIPPED = "_core|__main" + ("" if find_spec("torchmetrics") else "|torchmetrics")
MODULES = [importlib.import_module(name) for name in MODULES if not re.search(SKIPPED, name)]


def subclasses(base):
    return [each for child in base.__subclasses__() for each in (child, *subclasses(child))]


def public_objects():
    """What the public modules export, the results that they return, and the methods of these."""
    modules = boxeval, boxeval.coco, boxeval.formats, boxeval.reference, boxeval.viz
    modules += tuple(each for each in MODULES if each.__name__ == "boxeval.torchmetrics")
    exported = [getattr(module, name) for module in modules for name in module.__all__]
    exported += filter(dataclasses.is_dataclass, subclasses(Result))
    for each in exported:
        if inspect.isfunction(each) or inspect.isclass(each):
            yield each
        for name, member in inspect.getmembers(each) if inspect.isclass(each) else ():
            member = getattr(member, "__func__", member)
            is_field = name in getattr(each, "__dataclass_fields__", ())
            is_ours = str(getattr(member, "__module__", "")).startswith("boxeval")
            if name[0] != "_" and is_ours and not is_field:
                yield from [member] if inspect.isfunction(member) else []


@pytest.mark.parametrize("each", dict.fromkeys(public_objects()), ids=lambda f: f.__qualname__)
def test_it_is_documented(each):
    text = inspect.cleandoc(each.__doc__ or "")
    is_error = inspect.isclass(each) and issubclass(each, Exception)
    signature = inspect.Signature() if is_error else inspect.signature(each)
    described = re.findall(r"^    \*{0,2}(\w+(?:, \w+)*):", text, re.MULTILINE)
    arguments = {name for name in signature.parameters if name not in ("self", "cls")}
    assert {name for name in arguments if name[0] != "_"} <= set(", ".join(described).split(", "))
    if inspect.isfunction(each) and signature.return_annotation not in (None, "None"):
        assert "\nReturns:\n" in text
    assert "\nExample:\n    >>> " in text


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_its_examples_run(module, tmp_path, monkeypatch):
    if ">>>" in inspect.getsource(module):
        shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    found = doctest.testmod(module)
    assert (found.failed, found.attempted) == (0, inspect.getsource(module).count(">>> "))
