"""Where setup-mcp.sh puts Node and the npm packages."""

import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def npm_command(name):
    script = ROOT / ".interop/mcp/node_modules/.bin" / name
    assert script.exists(), "Run tests/interop/setup-mcp.sh first."
    return [shutil.which("node", path=ROOT / ".interop/node/bin") or "node", str(script)]
