"""What a script sees when a command cannot do its work."""

import os
import subprocess
import sys

import pytest

from tests.conformance.builder import Story


@pytest.mark.parametrize(
    ("rest", "cause"), [((), "FILE"), (("a", "--jobs", "0"), "--jobs"), (("--x",), "--x")]
)
def test_bad_usage_is_one_json_document(cli, rest, cause):
    ran = cli("verify", *rest, "--json")
    assert (ran.status, ran.json["ok"], cause in ran.json["error"]) == (2, False, True)
    assert cli("verify", *rest).out == ""


def test_a_closed_pipe_is_not_taken_for_a_violation(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        command = [sys.executable, "-m", "pfc", "verify", Story().write(tmp_path)]
        done = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, timeout=100)
    assert (done.returncode, done.stderr) == (2, b"")
