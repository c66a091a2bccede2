"""Imports point one way, along the layers of docs/architecture.md."""

import ast
import graphlib
import re
from pathlib import Path

import pytest

import boxeval
from boxeval.formats._io.registry import FORMATS

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/boxeval"
# `from_table`, `from_frames` and `write` import what they need when they are called.
CONVENIENCES = {"data.tables.convert", "data.frames", "formats._io.writing"}


def trees():
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE).with_suffix("").parts)
        yield name.removesuffix(".__init__"), ast.parse(path.read_text("utf-8"))


def imported_names(tree):
    """Everything imported from boxeval, also inside functions and for type checking."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}" for alias in node.names)
            yield from (name for name in names if name.startswith("boxeval."))


def module_of(name):
    parts = name.split(".")[1:]
    while not ((path := PACKAGE.joinpath(*parts)).is_dir() or path.with_suffix(".py").exists()):
        parts.pop()
    return ".".join(parts) or "__init__"


@pytest.fixture(scope="module")
def graph():
    found = {name: set(map(module_of, imported_names(tree))) for name, tree in trees()}
    assert found["data.boxes"] >= CONVENIENCES
    found["data.boxes"] -= CONVENIENCES
    found["formats._io.registry"] |= {f"formats.{module}" for module, *_ in FORMATS.values()}
    return found


def test_no_module_imports_from_a_later_layer(graph):
    table = (ROOT / "docs/architecture.md").read_text("utf-8").partition("| Layer |")[2]
    rows = [line.split("|")[1] for line in table.partition("\n\n")[0].splitlines()[2:]]
    names = [name for row in rows for name in re.findall(r"`(\w+)[/.]", row)]
    layer = {name: k for k, name in enumerate(["__init__", "_core", *names, "__main__"])}
    wrong = [
        (module, target)
        for module, targets in graph.items()
        for target in targets
        if layer[target.partition(".")[0]] > layer[module.partition(".")[0]]
    ]
    assert wrong == []


def test_no_import_circle(graph):
    graphlib.TopologicalSorter(graph).prepare()  # It raises, naming the circle.
    assert "reference.datasets" in graph["metrics.matches"]  # An import inside a function.


def test_commands_use_public_names_only():
    public = {f"boxeval.{name}" for name in boxeval.__all__} | {"boxeval.viz.write_report"}
    for name, tree in trees():
        if name.startswith("cli"):
            used = set(imported_names(tree)) - public
            assert {n for n in used if not re.match(r"boxeval\.(cli|support)\.", n)} == set()
            attributes = (n.attr for n in ast.walk(tree) if isinstance(n, ast.Attribute))
            assert [each for each in attributes if re.match("_[a-z]", each)] == []
