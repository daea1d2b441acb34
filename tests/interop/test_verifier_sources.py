"""The linter, the type checker, the unit tests and the build of the code that is written for Node."""

import filecmp

from tests.interop.verifier_support import BUILT, ROOT, VERIFIER, run_tool


def test_the_second_verifier_passes_its_linter_and_type_checker():
    run_tool("npm", "run", "lint")


def test_the_second_verifier_passes_its_unit_tests():
    assert "# pass 0" not in run_tool("npm", "test")


def test_the_scripts_of_other_tests_pass_the_linter_and_type_checker():
    run_tool("biome", "lint", "--error-on-warnings", "--config-path", VERIFIER, ROOT / "tests/interop")
    run_tool("tsc", "--project", ROOT / "tests/interop")


def test_building_again_gives_the_committed_files(tmp_path):
    run_tool("node", "build.ts", tmp_path)
    names = ["verify.html", "verify.mjs"]
    assert filecmp.cmpfiles(tmp_path, BUILT, names, shallow=False)[0] == names, "Run `make verifier`."
