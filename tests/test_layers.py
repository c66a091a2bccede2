"""Imports point one way, along the layers of docs/architecture.md."""

import ast
import graphlib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src/boxeval"


def imports():
    """Each module's own-package imports, except those inside a function or for type checking."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")
        found[name] = set()
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "boxeval":
                parent = node.module.split(".")[1:]
                for alias in node.names:
                    child = PACKAGE.joinpath(*parent, alias.name)
                    is_module = child.is_dir() or child.with_suffix(".py").exists()
                    found[name].add(".".join(parent + [alias.name] * is_module))
    return found


def test_no_cycles():
    graph = imports()
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()
