"""The manual says what the code does."""

import re
import subprocess
import sys

import pfc
from tests.generate import ROOT, assert_current

LIBRARY = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")


def test_the_examples_of_the_library_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", LIBRARY, re.DOTALL)), program)
    assert program["report"].ok


def test_the_listed_names_are_the_public_api():
    rows = LIBRARY.partition("## Public API")[2].splitlines()
    listed = [
        name for row in rows if row.startswith("| `") for name in re.findall(r"`(\w+)`", row.split("|")[1])
    ]
    assert sorted(listed) == pfc.__all__
    assert all(getattr(pfc, name).__name__ == name for name in listed)


def test_the_library_loads_no_command_line_or_server():
    program = "from pfc import *; import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "pfc.gateway.gateway" in loaded
    assert {"typer", "rich", "starlette", "mcp", "pfc.cli", "pfc.mcp.relay"}.isdisjoint(loaded)


def test_the_generated_pages_are_current():
    assert_current("docs")
