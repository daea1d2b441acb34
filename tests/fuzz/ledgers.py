"""Ledger lines, as bytes and as entries that a dishonest key holder has signed."""

import json
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import rfc8785

from pfc.audit.decision_log import decisions
from pfc.audit.run import open_audit
from pfc.demo.forgery import read_jsonl, rechained
from pfc.errors import InputError
from pfc.format.canonical import NotCanonicalError
from pfc.format.entries import artifact_id, read_line, read_lines
from pfc.format.jsontext import parse, parse_for_hashing
from pfc.format.keys import GOVERNANCE, signed
from pfc.format.usual_lines import read_usual
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from pfc.report.explanation import explanation
from tests.audit.audit_support import CASES, FIXTURES
from tests.conformance.builder import fixed_key

KEYS = {key.key_id: key for key in map(fixed_key, (GOVERNANCE, ORCHESTRATOR, GATEWAY, APPROVER))}
PUBLIC_KEYS = {key_id: key.public_key for key_id, key in KEYS.items()}


def lines():
    return sorted({line for case in CASES for line in (case / "ledger.jsonl").read_bytes().splitlines()})


def check_line(line):
    """The quick reader, the batch reader and RFC 8785 agree, in both formats."""
    try:
        entry, _ = read_line(line), read_line(line, reference=True)
    except InputError:
        return False
    [batched] = read_lines([read_usual(line, PUBLIC_KEYS) or line], PUBLIC_KEYS)
    assert batched._replace(fact=None) == entry._replace(fact=None)
    assert read_usual(line, {}) in (None, entry)
    if entry.readable:
        value, encode = parse_for_hashing(line)
        assert value == parse(line + b" ")  # The space sends it through the careful reader.
        assert encode(value) == rfc8785.dumps(value)
    return not entry.defects


@cache
def _stories():
    stories = {}
    for case in CASES:
        with suppress(ValueError, InputError):  # Some cases are about lines that cannot be read.
            entries = read_jsonl(case / "ledger.jsonl")
            if entries and all(isinstance(entry.get("payload"), dict) for entry in entries):
                stories[case.name] = entries
    return stories


def last_entries():
    """Each seed is a conformance case, how far from its end an entry is, and that entry's payload."""
    return [
        json.dumps([name, back, entries[-back]["payload"]]).encode()
        for name, entries in _stories().items()
        for back in range(1, min(3, len(entries)) + 1)
    ]


def check_signed_entry(data):
    """With its hashes and signature right, any payload reaches the rules. They must judge it, not crash."""
    try:
        name, back, payload = json.loads(data)
        entries = list(_stories()[name])
        entries[-back] = _entry_with(entries[-back], {**payload})
        # Without spaces, as pfc writes them, or the reader of usual lines would take none.
        texts = [json.dumps(entry, separators=(",", ":")).encode() for entry in rechained(entries)]
    except (ValueError, TypeError, LookupError, RecursionError, NotCanonicalError):
        return False
    check_line(texts[-back])
    with tempfile.TemporaryDirectory() as folder:
        ledger = Path(folder, "ledger.jsonl")
        ledger.write_bytes(b"\n".join([*texts, b""]))
        with suppress(InputError):
            list(decisions(ledger))
        with suppress(InputError):
            return _audit(ledger, FIXTURES / "conformance" / name / "payloads.jsonl", entries[-1]["refId"])
    return False


def _entry_with(entry, payload):
    text = json.dumps(payload)
    # A token names its issuer's key and then its holder's. Other payloads name their signer's, or no other.
    signer = payload["signerKeyId"] if "signerKeyId" in payload else min(KEYS, key=(text + str(KEYS)).index)
    subject = artifact_id(payload) if entry["kind"] == "ARTIFACT_PUT" else entry["refId"]
    return entry | {"refId": subject, "payload": signed(payload, KEYS[signer])}


def _audit(ledger, payloads, last_id):
    with open_audit(ledger, payloads=payloads if payloads.exists() else None) as audit:
        audit.advance()
        report = audit.conclude().report
        json.dumps(report.to_json())
        if isinstance(last_id, str) and (stored := audit.state.artifacts.get(last_id)):
            json.dumps(explanation(audit.state, stored, audit.verdict(last_id)))
    return report.ok
