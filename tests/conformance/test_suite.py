"""The committed conformance suite, run as its README says."""

import json

import pytest

from pfc.format.codes import PROTOCOL_CODES
from tests.conformance.cases import all_cases
from tests.generate import ROOT, assert_current
from tests.reference_pages import TABLES

SUITE = ROOT / "fixtures" / "conformance"
CASES = all_cases()
ID_PREFIXES = {"root": "har_", "token": "dtk_", "call": "bnd_", "result": "exr_"}


def expected_of(case):
    return json.loads((SUITE / case.name / "expected.json").read_bytes())


def pairs(failures):
    return {(failure["rule"], failure["code"]) for failure in failures}


def test_the_files_are_what_the_builder_gives():
    assert len({case.name for case in CASES}) == len(CASES)
    assert all(case.description for case in CASES)
    assert_current("conformance")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_verdict(case, cli, monkeypatch):
    expected = expected_of(case)
    monkeypatch.chdir(SUITE / case.name)
    audit = cli("verify", "ledger.jsonl", *expected["args"], "--json")
    assert (audit.status, audit.json["ok"]) == ((0, True) if expected["auditOk"] else (1, False)), audit
    if "subject" not in expected:
        assert pairs(audit.json["violations"]) == pairs(expected["failures"])
        return
    receipt = cli("verify", "ledger.jsonl", *expected["args"], "--receipt", expected["subject"], "--json")
    assert pairs(receipt.json["errors"]) == pairs(expected["failures"])
    assert {name: receipt.json[name] for name in expected["verdict"]} == expected["verdict"]
    assert receipt.status == (1 if not expected["auditOk"] else 0 if expected["verdict"]["valid"] else 3)


@pytest.mark.parametrize("kind", TABLES)
def test_every_rule_has_a_failing_case(kind):
    """Some rules have one number in several tables, so the subject must then be of the table's kind."""
    kinds = list(ID_PREFIXES)
    shared = {rule.id for other in TABLES if other != kind for rule in TABLES[other]}
    failing = set()
    for expected in map(expected_of, CASES):
        own = kind not in kinds or expected.get("subject", "").startswith(ID_PREFIXES[kind])
        failing |= {(rule, code) for rule, code in pairs(expected["failures"]) if own or rule not in shared}
    assert [rule.id for rule in TABLES[kind] if not any((rule.id, c) in failing for c in rule.codes)] == []


def test_every_code_of_the_protocol_has_a_case():
    assert len(PROTOCOL_CODES) == 34
    assert set(PROTOCOL_CODES) <= {failure.split()[1] for case in CASES for failure in case.failures}
