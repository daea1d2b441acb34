import hashlib

import pytest

from tests.generate import ROOT


@pytest.mark.parametrize(("name", "built"), [("my page.HTML", "verify.html"), ("check.mjs", "verify.mjs")])
def test_it_writes_the_built_file_that_the_name_calls_for(cli, tmp_path, name, built):
    expected = (ROOT / "pfc" / "verifier" / built).read_bytes()
    ran = cli("verifier", "-o", tmp_path / name)
    assert (ran.status, (tmp_path / name).read_bytes()) == (0, expected)
    assert hashlib.sha256(expected).hexdigest() in ran.out


def test_another_name_is_refused_and_its_file_is_kept(cli, tmp_path):
    (ledger := tmp_path / "ledger.jsonl").write_text("kept")
    ran = cli("verifier", "-o", ledger)
    assert (ran.status, ledger.read_text()) == (2, "kept")
    assert ".mjs" in ran.err
