"""The built wheel, away from the source tree and with no extra."""

import filecmp
import subprocess
import sys

from tests.generate import ROOT
from tests.interop.verifier_support import BUILT, run_tool

RUN_WITHOUT_EXTRAS = """
import sys
sys.path.insert(0, sys.argv.pop(1))
sys.modules.update(dict.fromkeys(["mcp", "starlette", "uvicorn", "psycopg", "distributed", "opentelemetry"]))
import pfc.cli
assert pfc.cli.__file__.startswith(sys.path[0])
pfc.cli.main()
"""


def test_the_demo_and_the_second_verifier_come_from_the_wheel_in_any_folder(tmp_path):
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, ROOT], check=True
    )
    assert (site / "pfc" / "py.typed").exists()
    pfc = [sys.executable, "-c", RUN_WITHOUT_EXTRAS, site]
    subprocess.run([*pfc, "demo", "--dir", "out"], cwd=tmp_path, check=True)
    assert "34 of the 34 codes" in (tmp_path / "out" / "results.md").read_text(encoding="utf-8")

    for name in ("verify.html", "verify.mjs"):
        subprocess.run([*pfc, "verifier", "-o", name], cwd=tmp_path, check=True)
        assert filecmp.cmp(tmp_path / name, BUILT / name, shallow=False)
    run_tool(
        "node", tmp_path / "verify.mjs", tmp_path / "out/ledger.jsonl", "--trust", tmp_path / "out/trust.json"
    )
