"""What the JSON of a verdict must say besides its failures and gaps, worked out from the case's own files."""

import json
from codecs import BOM_UTF8
from collections import Counter
from pathlib import Path

from pfc import accelerator

_FAILURE = {"code", "rule", "artifactId", "message"}
_OF_ALL = {"notEstablished", "gaps", "grantedBy", "approvedBy"}
_OF_ALL |= {"accelerated"} if accelerator.native() else set()
_OF_A_RECEIPT = {*_OF_ALL, "valid", "authorizedAtExecution", "chainIntact", "freshnessSatisfied", "errors"}
_OF_A_BUNDLE = {*_OF_A_RECEIPT, "receiptId", "chain", "notes"}
_OF_A_LEDGER = {*_OF_ALL, "ok", "origin", "entries", "headHash", "calls", "erasedCalls"}
_OF_A_LEDGER |= {"violations", "violationCount", "notes", "noteCount"}
# What these rules name, where that is not the id of an entry.
_SUBJECTS = dict.fromkeys(["C1", "C2", "C3", "C4", "E2"], "checkpoint") | {"E1": "bundle", "N12": "people"}


def documents(name):
    """By line number. A line that is no object is an empty one."""

    def document(line):
        try:
            return {**json.loads(line.removeprefix(BOM_UTF8).strip())}
        except (TypeError, ValueError):
            return {}

    lines = enumerate(Path(name).read_bytes().split(b"\n"), 1)
    return {number: document(line) for number, line in lines if line.strip()}


def assert_explained(verdict, failures, entries):
    """The wording is free, but each finding has some, with no blank left in it. Each failure names its subject."""
    texts = [*(each["message"] for each in failures), *verdict["notEstablished"], *verdict.get("notes", ())]
    assert all(text and "None" not in text for text in texts), texts
    assert len(verdict["notEstablished"]) == len(verdict["gaps"])
    assert all(gap.keys() == {"id", "calls"} and gap["calls"] >= 0 for gap in verdict["gaps"])
    ids = {entry.get("refId", "") for entry in entries}
    for failure in failures:
        assert failure.keys() >= _FAILURE
        subjects = {_SUBJECTS[failure["rule"]]} if failure["rule"] in _SUBJECTS else {*ids, ""}
        assert failure["artifactId"] in subjects, failure


def assert_describes_the_receipt(verdict):
    assert verdict.keys() == _OF_A_RECEIPT
    assert_explained(verdict, verdict["errors"], documents("ledger.jsonl").values())


def assert_describes_the_bundle(verdict, is_sound):
    bundle = json.loads(Path("bundle.json").read_bytes())
    is_shown = is_sound and bundle.get("disclosed", {}).keys() - {"opening"}
    assert verdict.keys() == _OF_A_BUNDLE | ({"disclosed"} if is_shown else set())
    assert_explained(verdict, verdict["errors"], bundle["entries"])


def assert_describes_the_ledger(report):
    lines, violations = documents("ledger.jsonl"), report["violations"]
    assert report.keys() == _OF_A_LEDGER
    assert (report["violationCount"], report["noteCount"]) == (len(violations), len(report["notes"]))
    assert_explained(report, violations, lines.values())
    for violation in violations:
        _assert_placed(violation, lines)
    has_read_all = not {"A7", "M1"} & {each["rule"] for each in violations} and not any(
        gap["id"] == "unread-lines" for gap in report["gaps"]
    )
    if has_read_all and not Path("artifacts.jsonl").exists():
        _assert_counted(report, list(lines.values()))


def _assert_placed(violation, lines):
    place = violation["sequenceNumber"], violation["line"]
    if violation["rule"] in _SUBJECTS:
        assert place == (None, None)
    elif violation["rule"] == "C5":  # It is found apart from the line.
        assert lines[place[0] + 1]["refId"] == violation["artifactId"]
    elif violation["artifactId"]:
        entry = lines[violation["line"]]
        assert (entry["sequenceNumber"], entry["refId"]) == (place[0], violation["artifactId"])
    else:  # The line is no entry, so it has the number that was due.
        assert place[0] == place[1] - 1


def _assert_counted(report, entries):
    payloads = [entry["payload"] for entry in entries]
    whole = payloads[0]["origin"], len(entries), entries[-1]["entryHash"]
    assert (report["origin"], report["entries"], report["headHash"]) == whole
    statuses = Counter(payload.get("status") for payload in payloads)
    calls = report["calls"]
    assert calls.keys() == {"allowed", "blocked", "outcomeUnknown"}
    assert (calls["allowed"], calls["blocked"]) == (statuses["PRE_EFFECT"], statuses["BLOCKED"])
    if report["ok"]:
        erased = [call for each in payloads if each.get("kind") == "ERASURE" for call in each["calls"]]
        assert report["erasedCalls"] == len(erased)
    else:
        assert report["grantedBy"] == report["approvedBy"] == []
