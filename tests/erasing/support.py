"""Calls that hold a text, and a search of every byte of a home for it."""

import json
import time

import pfc

TEXT = "Quokka Lane 7"
ERASED = {"erased-arguments", "erased-result"}


class Echo:
    name = "files"

    def execute(self, call):
        return {"echo": call.arguments}


def read(note=TEXT, **more):
    return pfc.Call("files", "read", arguments={"note": note}, **more)


def files_with(home, text=TEXT):
    def holds(path):
        try:
            return path.is_file() and text.encode() in path.read_bytes()
        except FileNotFoundError:  # A running gateway's draft.
            return False

    return [path.name for path in home.path.rglob("*") if holds(path)]


def kept_ids(home):
    return {json.loads(line)["receiptId"] for line in home.payloads_path.read_bytes().splitlines()}


def gaps_of(home):
    """How many calls each gap of a call bears on, in an audit that must pass."""
    report = pfc.verify_ledger(home.ledger_path, trust=home.trust(), payloads=home.payloads_path)
    assert report.ok, report.violations
    assert not {gap.id for gap in report.gaps} & {"stray-payloads", "unreadable-payloads"}
    return {gap.id: gap.calls for gap in report.gaps if gap.calls}


def erase(cli, *options):
    ran = cli("erase", *options, "--yes", "--json")
    assert ran.status == 0, ran
    return ran.json


def listed(answer):
    return [call["receiptId"] for call in answer["calls"]]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
