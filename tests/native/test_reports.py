"""Whole verdicts are the same both ways, except that they say when the accelerator is in use."""

import json
from pathlib import Path

import pytest

from pfc import accelerator, load_trust, verify_bundle, verify_ledger, verify_receipt
from pfc.audit import accelerated
from tests.audit.audit_support import (
    FIXTURES,
    RESUMED,
    add_calls,
    eventful_story,
    shrink,
    signatures_checked,
    watched,
)
from tests.conformance.builder import Story
from tests.verify import histories

CASES = sorted(path.parent for path in (FIXTURES / "conformance").rglob("expected.json"))


@pytest.fixture
def assert_same(cli, both_ways):
    def compare(*arguments):
        pure, quick = both_ways(lambda: cli("verify", *arguments, "--json", "--jobs", 1))
        assert (pure.status, pure.err) == (quick.status, quick.err), arguments
        if pure.status == 2:  # There is no verdict.
            assert pure.out == quick.out
        else:
            assert "accelerated" not in pure.json
            assert pure.json | {"accelerated": True} == quick.json, arguments

    return compare


def test_every_conformance_case(assert_same, monkeypatch):
    assert len(CASES) > 500
    for case in CASES:
        monkeypatch.chdir(case)
        file = "bundle.json" if Path("bundle.json").exists() else "ledger.jsonl"
        assert_same(file, *json.loads(Path("expected.json").read_bytes())["args"])


@pytest.mark.parametrize(
    ("kind", "count"),
    [(histories.honest, 2), (histories.reckless, 5), (histories.retold, 50), (histories.damaged, 100)],
)
def test_random_histories(kind, count, assert_same, tmp_path, monkeypatch):
    for seed in range(count):
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(folder)
        for arguments in kind(folder, seed):
            assert_same(*arguments)


@pytest.mark.parametrize("jobs", [1, 3])
def test_python_reads_and_checks_no_call_even_in_a_small_ledger(jobs, tmp_path, monkeypatch):
    story = Story()
    add_calls(story, 5)
    ledger, left, read_lines = story.write(tmp_path), [], accelerated.read_lines
    shrink(monkeypatch)
    checked = signatures_checked(monkeypatch)
    monkeypatch.setattr(accelerated, "read_lines", lambda *args: left.extend(args[0]) or read_lines(*args))
    assert verify_ledger(ledger, jobs=jobs).ok
    assert len(checked) == len(left) == len(["genesis", "root", "token"])
    assert not any(b"executingAgent" in text for text in checked + left)


def test_a_ledger_as_an_editor_saves_it(assert_same, tmp_path):
    ledger, payloads = eventful_story().write(tmp_path), tmp_path / "payloads.jsonl"
    for file in (ledger, payloads):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b" \r\n\r\n\t") + b'{"cut')
    assert_same(ledger, "--payloads", payloads)


def test_the_text_the_page_and_the_doctor_say_so(cli, both_ways, home, tmp_path):
    story, page = Story(), tmp_path / "page.html"
    receipt = story.call()["receiptId"]
    ledger = story.write(tmp_path)
    for options in ([], ["--receipt", receipt]):
        (pure, pure_page), (quick, quick_page) = both_ways(
            lambda options=options: (cli("verify", ledger, *options, "--html", page).out, page.read_text())
        )
        assert quick == f"{pure}\n{accelerator.IN_USE}\n"
        assert ("accelerator" in pure_page, "with its accelerator" in quick_page) == (False, True)
    assert both_ways(lambda: accelerator.IN_USE in cli("doctor").out) == (False, True)


def test_the_librarys_results_say_so_and_are_equal_all_the_same(both_ways, tmp_path):
    story = Story()
    receipt = story.call()["receiptId"]
    ledger, bundle = story.write(tmp_path), FIXTURES / "conformance/bundles/honest-allowed"
    for verify in (
        lambda: verify_ledger(ledger),
        lambda: verify_receipt(ledger, receipt),
        lambda: verify_bundle((bundle / "bundle.json").read_bytes(), load_trust(bundle / "trust.json")),
    ):
        pure, quick = both_ways(verify)
        assert (pure, pure.accelerated, quick.accelerated) == (quick, False, True)
        assert "accelerated" not in pure.to_json()
        assert quick.to_json() == pure.to_json() | {"accelerated": True}


def test_what_is_told_of_a_handed_over_ledger_says_so(cli, both_ways, tmp_path):
    story = Story()
    receipt = story.call()["receiptId"]
    ledger = story.write(tmp_path)
    for command in (["log"], ["explain", receipt, "--json"]):
        pure, quick = both_ways(
            lambda command=command: cli(*command, "--ledger", ledger, "--trust", tmp_path / "trust.json")
        )
        assert quick.err == f"{accelerator.IN_USE}\n{pure.err}"
    assert quick.json["verdict"] == pure.json["verdict"] | {"accelerated": True}


def test_a_pure_audit_does_not_go_on_from_an_accelerated_one(tmp_path, monkeypatch):
    ledger, state = eventful_story().write(tmp_path), tmp_path / "audit.state"
    watched(ledger, state)
    assert RESUMED in watched(ledger, state)[1]
    monkeypatch.setenv("PFC_NATIVE", "0")
    assert RESUMED not in watched(ledger, state)[1]


@pytest.mark.parametrize("evidence", ["ledger.jsonl", "bundle.json"])
def test_the_verdict_on_an_opening(cli, both_ways, monkeypatch, evidence):
    monkeypatch.chdir(FIXTURES / "formats" / "private-v1")
    arguments = ["policy", "verify", "policy-opening.json", evidence, "--trust", "trust.json"]
    pure, quick = both_ways(lambda: cli(*arguments, "--json").json)
    assert "accelerated" not in pure
    assert pure | {"accelerated": True} == quick
    assert accelerator.IN_USE in cli(*arguments).out
