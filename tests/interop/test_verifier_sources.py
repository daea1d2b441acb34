"""The linter, the type checker and the unit tests of the code that is written for Node."""

from tests.interop.verifier_support import ROOT, VERIFIER, run_tool


def test_the_second_verifier_passes_its_linter_and_type_checker():
    run_tool("npm", "run", "lint")


def test_the_second_verifier_passes_its_unit_tests():
    assert "# pass 0" not in run_tool("npm", "test")


def test_the_scripts_of_other_tests_pass_the_linter():
    run_tool("biome", "lint", "--error-on-warnings", "--config-path", VERIFIER, ROOT / "tests/interop")
