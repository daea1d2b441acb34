"""The second verifier's sources and tools, which setup-verifier.sh installs."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
VERIFIER = ROOT / "verifier"
BUILT = ROOT / "pfc/verifier"


def run_tool(*command, stdin=None):
    """Runs Node or one of its tools in verifier/, and returns the output. A failure fails the test."""
    path = [ROOT / ".interop/node/bin", VERIFIER / "node_modules/.bin", os.environ["PATH"]]
    done = subprocess.run(
        command,
        cwd=VERIFIER,
        env={**os.environ, "PATH": os.pathsep.join(map(str, path))},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def ask(questions):
    """The second verifier's answer to each (question, *arguments). verifier/test/answer.ts lists the questions."""
    return json.loads(run_tool("node", "test/answer.ts", stdin=json.dumps(questions)))
