"""The committed conformance suite, run as its README says, and checked for a case of every rule and gap."""

import json

import pytest

from pfc.format.codes import PROTOCOL_CODES
from pfc.verify.gaps import GAPS
from pfc.verify.rules.catalogue import TABLES
from tests.conformance import described
from tests.conformance.case import BundleCase
from tests.conformance.cases import all_cases
from tests.generate import ROOT, assert_current

SUITE = ROOT / "fixtures" / "conformance"
CASES = all_cases()
BUNDLES = [case for case in CASES if isinstance(case, BundleCase)]
LEDGERS = [case for case in CASES if not isinstance(case, BundleCase)]
ID_PREFIXES = {"root": "har_", "token": "dtk_", "call": "bnd_", "result": "exr_"}

# S1 compares a ledger with pfc's own state file, which no other verifier reads. See tests/audit/test_audit_state.py.
RULES_TESTED_ELSEWHERE = {"S1"}
# `pfc verify` gives none of these. They come from `pfc explain`, the console and the check of an opening.
GAPS_OF_OTHER_COMMANDS = {"not-an-audit", "unread-evidence", "unchecked-proof", "unmapped-amount"}


def expected_of(case):
    return json.loads((SUITE / case.folder / "expected.json").read_bytes())


def pairs(failures):
    return {(failure["rule"], failure["code"]) for failure in failures}


def gap_ids(ran):
    return sorted({gap["id"] for gap in ran.json["gaps"]})


def assert_verdict(ran, expected):
    assert pairs(ran.json["errors"]) == pairs(expected["failures"])
    assert {name: ran.json[name] for name in expected["verdict"]} == expected["verdict"]
    assert ran.status == (1 if not expected["auditOk"] else 0 if expected["verdict"]["valid"] else 3)


def test_the_files_are_what_the_builder_gives():
    assert len({case.folder for case in CASES}) == len(CASES)
    assert all(case.description for case in CASES)
    assert_current("conformance")


@pytest.mark.parametrize("case", LEDGERS, ids=lambda case: case.folder)
def test_ledger(case, cli, monkeypatch):
    expected = expected_of(case)
    monkeypatch.chdir(SUITE / case.folder)
    audit = cli("verify", "ledger.jsonl", *expected["args"], "--json")
    assert (audit.status, audit.json["ok"]) == ((0, True) if expected["auditOk"] else (1, False)), audit
    assert gap_ids(audit) == expected["gaps"]
    described.assert_describes_the_ledger(audit.json)
    if "subject" not in expected:
        assert pairs(audit.json["violations"]) == pairs(expected["failures"])
        return
    receipt = cli("verify", "ledger.jsonl", *expected["args"], "--receipt", expected["subject"], "--json")
    assert_verdict(receipt, expected)
    described.assert_describes_the_receipt(receipt.json)
    assert gap_ids(receipt) == expected["subjectGaps"]


@pytest.mark.parametrize("case", BUNDLES, ids=lambda case: case.name)
def test_bundle(case, cli, monkeypatch):
    expected = expected_of(case)
    monkeypatch.chdir(SUITE / case.folder)
    ran = cli("verify", "bundle.json", *expected["args"], "--json")
    assert_verdict(ran, expected)
    described.assert_describes_the_bundle(ran.json, expected["auditOk"])
    assert gap_ids(ran) == expected["gaps"]


@pytest.mark.parametrize("kind", TABLES)
def test_every_rule_has_a_failing_case(kind):
    """Some rules have one number in several tables, so the subject must then be of the table's kind."""
    shared = {rule.id for other in TABLES if other != kind for rule in TABLES[other]}
    failing = set()
    for expected in map(expected_of, CASES):
        own = kind not in ID_PREFIXES or expected.get("subject", "").startswith(ID_PREFIXES[kind])
        failing |= {(rule, code) for rule, code in pairs(expected["failures"]) if own or rule not in shared}
    can_fail = [
        rule for rule in TABLES[kind] if rule.codes
    ]  # The others find only gaps, which have cases too.
    lacking = {rule.id for rule in can_fail if not any((rule.id, code) in failing for code in rule.codes)}
    assert lacking <= RULES_TESTED_ELSEWHERE


def test_every_gap_of_a_ledger_or_a_bundle_has_a_case():
    stated = {gap for expected in map(expected_of, CASES) for gap in expected["gaps"]}
    assert stated == GAPS.keys() - GAPS_OF_OTHER_COMMANDS


def test_every_code_of_the_protocol_has_a_case():
    assert len(PROTOCOL_CODES) == 34
    assert set(PROTOCOL_CODES) <= {failure.split()[1] for case in LEDGERS for failure in case.failures}
