"""`pfc demo`."""

import json
import subprocess
import sys

import pytest

from pfc.demo import chain, demo, measures
from pfc.format.codes import PROTOCOL_CODES
from tests.generate import assert_current


@pytest.fixture(autouse=True)
def _few_samples(monkeypatch):
    assert measures.SAMPLES >= 1000
    monkeypatch.setattr(measures, "SAMPLES", 17)


@pytest.mark.slow
def test_the_demo_leaves_a_sound_home_and_its_results(cli, tmp_path):
    folder = tmp_path / "my demo"
    ran = cli("demo", "--dir", folder)
    assert ran.status == 0, ran
    results = (folder / "results.md").read_text(encoding="utf-8")
    assert f"{len(demo.SCENARIOS)} of {len(demo.SCENARIOS)} ended as expected" in results
    assert all(f"| `{code}` |" in results for code in PROTOCOL_CODES)
    assert results.count("| 17 |") == 3
    assert cli("verify", folder / "ledger.jsonl", "--trust", folder / "trust.json").status == 0
    for exhibit in ("tampered.jsonl", "lying-gateway.jsonl"):
        assert cli("verify", folder / "exhibits" / exhibit).status == 1
    assert cli("grant", "--tool", "a:b", "--home", folder).status == 0
    assert cli("demo", "--dir", folder).status == 2
    assert (folder / "results.md").read_text(encoding="utf-8") == results


def surprising(stage):
    stage.expect("The answer", 41, 42)


def checking_nothing(stage):
    pass


@pytest.mark.parametrize("scenario", [surprising, checking_nothing])
def test_a_scenario_that_does_not_end_as_expected_fails_the_demo(cli, tmp_path, monkeypatch, scenario):
    monkeypatch.setattr(demo, "SCENARIOS", [chain.out_of_scope, scenario])
    ran = cli("demo", "--dir", tmp_path / "demo")
    assert ran.status == 1
    assert f"FAILED  {scenario.__name__}" in ran.out
    assert "NOT AS EXPECTED" in (tmp_path / "demo" / "results.md").read_text(encoding="utf-8")


def test_the_demo_leaves_a_shared_ledger_alone(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PFC_LEDGER", f"postgresql:///pfc?host={tmp_path}")
    monkeypatch.setattr(demo, "SCENARIOS", [chain.out_of_scope])
    assert cli("demo", "--dir", tmp_path / "demo").status == 0


def test_the_demo_leaves_a_real_home_alone(cli, home):
    before = home.ledger_path.read_bytes()
    assert "already has a ledger" in cli("demo", "--dir", home.path).err
    assert home.ledger_path.read_bytes() == before


def test_an_audit_gives_each_code_of_the_protocol(tmp_path):
    assert_current("demo")
    assert [row.code for row in measures.cover_codes(tmp_path) if row.rule] == list(PROTOCOL_CODES)


@pytest.mark.parametrize("package", ["pfc.demo", "pfc.scenarios"])
def test_the_example_server_runs_under_its_name_and_its_released_one(package, tmp_path):
    params, record = {"name": "email.send", "arguments": {}}, tmp_path / "calls.jsonl"
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    command = [sys.executable, "-m", f"{package}.office_server", record]
    answer = subprocess.check_output(command, input=request, text=True, cwd=tmp_path)
    assert json.loads(answer)["result"]["isError"] is False
    assert json.loads(record.read_bytes()) == params
