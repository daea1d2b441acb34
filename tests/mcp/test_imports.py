"""What the package's modules import, and when."""

import ast
import graphlib
import subprocess
import sys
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


def test_the_server_is_started_before_anything_heavy_is_loaded(tmp_path):
    (tmp_path / "pfc.toml").write_text("[limits]\nsessions = 8")
    script = """if True:
        import sys, pfc.cli, pfc.mcp.child
        pfc.mcp.child.Child.__init__ = lambda *_: sys.exit(" ".join(sys.modules))
        pfc.cli.main()
    """
    line = [sys.executable, "-c", script, "gateway", "--home", tmp_path, "--connector", "x", "--", "server"]
    loaded = subprocess.run(line, capture_output=True, text=True).stderr.split()
    assert "pfc.mcp.config" in loaded
    assert {"asyncio", "cryptography", "nacl", "pfc.format.wire", "pfc.home"}.isdisjoint(loaded)
