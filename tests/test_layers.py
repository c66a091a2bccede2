"""Imports point one way, along the layers of docs/architecture.md."""

import ast
import graphlib
import re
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


def test_no_module_imports_from_a_later_layer():
    table = (
        (ROOT / "docs/architecture.md").read_text().partition("| Layer |")[2].partition("\n\n")[0]
    )
    rows = [line.split("|")[2] for line in table.splitlines()[2:]]
    layer = {
        name: number for number, row in enumerate(rows) for name in re.findall(r"`(\w+)/?`", row)
    }
    layer |= {"_core": 0, "__init__": 0, "__main__": len(rows)}
    wrong = [
        (module, target)
        for module, targets in imports().items()
        for target in targets
        if layer[target.partition(".")[0]] > layer[module.partition(".")[0]]
    ]
    assert wrong == []


def test_no_cycles():
    graph = imports()
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()
