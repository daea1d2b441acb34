"""How the package's modules depend on each other."""

import ast
import graphlib
from pathlib import Path

import pfc.mcp

ROOT = Path(pfc.__file__).parents[1]


def imported_by(path):
    """Also inside a function or only for the type checker, which import-linter is set to pass over."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def test_no_modules_import_each_other_in_a_circle():
    imports = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts): set(imported_by(path))
        for path in (ROOT / "pfc/mcp").rglob("*.py")
    }
    order = list(graphlib.TopologicalSorter(imports).static_order())  # Raises CycleError, naming the circle.
    assert (
        order.index("pfc.mcp.upstream") < order.index("pfc.mcp.http.client") < order.index("pfc.mcp.connect")
    )
