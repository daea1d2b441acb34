"""Mutation testing of the verifier: `python -m tests.mutation [SAMPLE]`.

mutmut changes one expression of pfc/verify at a time, in a copy under build/, and runs the tests that reach it.
With SAMPLE, it tries only that many mutants, which a fixed seed picks.
"""

import json
import random
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent
COPY = ROOT / "build" / "mutation"
# The tests passed, or none reaches the mutant.
_SURVIVED = (0, 33)
SETTINGS = """\
[tool.mutmut]
source_paths = ["pfc"]
only_mutate = ["pfc/verify/*"]
also_copy = ["docs", "fixtures"]
pytest_add_cli_args_test_selection = ["tests/conformance", "tests/verify"]
pytest_add_cli_args = ["-m", "not slow", "-k", "not builder_gives"]
"""


def mutmut(*arguments, check=True):
    subprocess.run([sys.executable, "-m", "mutmut", *arguments], cwd=COPY, check=check)


def exit_codes():
    """That of the tests on each mutant, or None for one that has not been tried."""
    files = sorted(COPY.glob("mutants/pfc/verify/**/*.meta"))
    return {
        name: code
        for file in files
        for name, code in json.loads(file.read_bytes())["exit_code_by_key"].items()
    }


def main(sample=None):
    shutil.rmtree(COPY, ignore_errors=True)
    for folder in ("pfc", "tests", "docs", "fixtures"):
        shutil.copytree(ROOT / folder, COPY / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (COPY / "pyproject.toml").write_text(f"{(ROOT / 'pyproject.toml').read_text()}\n{SETTINGS}")
    chosen = []
    if sample:
        mutmut(
            "run", "--max-children", "1", "none", check=False
        )  # It makes the mutants, and finds none so named.
        chosen = random.Random(0).sample(sorted(exit_codes()), int(sample))
    mutmut("run", "--max-children", "1", *chosen)
    print(*(name for name, code in exit_codes().items() if code in _SURVIVED), sep="\n")
    tried = Counter(
        "survived" if code in _SURVIVED else "killed" for code in exit_codes().values() if code is not None
    )
    print(f"{tried['killed']} killed and {tried['survived']} survived, of {len(exit_codes())} mutants.")


if __name__ == "__main__":
    main(*sys.argv[1:])
