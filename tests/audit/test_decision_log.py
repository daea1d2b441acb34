"""The newest decisions, read from the ledger's end, are those that a reading of all of it gives."""

import json

import pytest

from pfc.audit import decision_log
from pfc.audit.decision_log import decisions, newest_decisions
from pfc.audit.rows import RowFilter
from pfc.gateway.calls import Call
from tests.ledger.support import READ, Files, quiet_gateway


@pytest.fixture
def ledger(home, monkeypatch):
    monkeypatch.setattr(decision_log, "_FIRST_REACH_BYTES", 1000)
    parent = home.grant(["files:read"], to="orchestrator", depth=1).token_id
    token = home.delegate(parent, to="gateway").token_id
    with quiet_gateway(home, Files()) as gateway:
        for _ in range(5):
            gateway.admit(token, Call("files", "write"))
            gateway.complete(gateway.admit(token, READ), False, None)
            gateway.admit(token, READ)
            gateway.call(token, READ)
    return home.ledger_path


@pytest.mark.parametrize("saved", ["as written", "torn", "spaced"])
def test_the_newest_are_the_last_of_all(ledger, saved):
    lines = ledger.read_text().splitlines()
    if saved != "as written":
        spaced = "\r\n".join(json.dumps(json.loads(line)) for line in lines)
        ledger.write_text(spaced if saved == "spaced" else "\n".join([*lines, '{"seq']))
    for wanted in (RowFilter(), RowFilter(outcome="unknown"), RowFilter(agent="orchestrator")):
        every = list(filter(wanted.admits, decisions(ledger)))
        for count in (1, 3, 99):
            assert list(newest_decisions(ledger, wanted, count)) == every[-count:] != []


def test_the_newest_one_needs_no_reading_of_the_whole(ledger, monkeypatch):
    *_, last = decisions(ledger)
    monkeypatch.delattr(decision_log, "logged")
    assert list(newest_decisions(ledger, RowFilter(), 1)) == [last]
