"""The stubs of `_core` say what the compiled module has.

mypy's stubtest cannot look inside nanobind's functions, so their signatures are read here.
"""

import ast
import inspect
import re
from pathlib import Path

import pytest

from boxeval import _core

STUBS = Path(__file__).parents[1] / "src/boxeval/_core"
MODULES = {"__init__": _core} | dict(inspect.getmembers(_core, inspect.ismodule))
# The module knows other types only as `object`.
PLAIN_TYPES = {"None", "bool", "dict", "float", "int", "list", "str", "tuple"}


def is_listed(name):
    return not name.startswith("_") or name in ("__init__", "__len__")


def declared(body):
    """A stub's definitions by name."""
    found = {}
    for node in body:
        if isinstance(node, ast.AnnAssign):
            found[node.target.id] = node
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
    return {name: node for name, node in found.items() if is_listed(name)}


def types_of(function):
    """The outermost name of each argument's type, and then that of the result."""
    types = [argument.annotation for argument in function.args.posonlyargs + function.args.args]
    texts = [each and ast.unparse(each) for each in [*types, function.returns]]
    return [text and re.sub(r"\[.*| \| None", "", text) for text in texts]


def differences(owner, body):
    stated = declared(body)
    actual = {
        name: value
        for name, value in vars(owner).items()
        if is_listed(name) and not inspect.ismodule(value) and not hasattr(value, "__objclass__")
    }
    yield from stated.keys() ^ actual.keys()
    for name in stated.keys() & actual.keys():
        node, value = stated[name], actual[name]
        if isinstance(node, ast.ClassDef):
            yield from differences(value, node.body)
        elif isinstance(node, ast.FunctionDef):
            real = types_of(ast.parse(f"{value.__nb_signature__[0][0]}: ...").body[0])
            ours = types_of(node)
            if len(real) != len(ours) or any(
                # A `NamedTuple` is a tuple to the module.
                a in PLAIN_TYPES and b != a and (a, b) != ("tuple", "Anchors")
                for a, b in zip(real, ours, strict=True)
            ):
                yield name
        elif callable(value):
            yield name


def test_each_module_has_a_stub():
    assert {path.stem for path in STUBS.glob("*.pyi")} == MODULES.keys()


@pytest.mark.parametrize("name", MODULES)
def test_a_stub_matches_its_module(name):
    stub = ast.parse((STUBS / f"{name}.pyi").read_text("utf-8"))
    assert sorted(differences(MODULES[name], stub.body)) == []


@pytest.mark.parametrize(
    ("old", "new", "reported"),
    [
        ("def areas(", "def sizes(", ["areas", "sizes"]),
        ("def unique(values: Integers, threads: int,", "def unique(values: Integers,", ["unique"]),
        ("available_threads() -> int", "available_threads() -> str", ["available_threads"]),
        ("    shared: int\n", "", ["shared"]),
    ],
)
def test_a_wrong_stub_is_noticed(old, new, reported):
    stub = ast.parse((STUBS / "__init__.pyi").read_text("utf-8").replace(old, new))
    assert sorted(differences(_core, stub.body)) == reported
