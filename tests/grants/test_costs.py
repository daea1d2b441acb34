"""Work that must not grow with what has nothing to do with it."""

import pfc
from pfc.format.terms.models import Constraint
from pfc.gateway.calls import Call
from pfc.ledger.index import Index
from tests.ledger.support import quiet_gateway


def test_a_constraint_that_a_chain_restates_is_checked_once(home, monkeypatch):
    token = home.grant(["files:read"], to="orchestrator", depth=1, args=["path under /srv"]).token_id
    token, checked, fault = home.delegate(token, to="gateway").token_id, [], Constraint.fault
    monkeypatch.setattr(Constraint, "fault", lambda term, value: checked.append(term) or fault(term, value))
    with quiet_gateway(home) as gateway:
        assert gateway.admit(token, Call("files", "read", arguments={"path": "/srv/a"})).allowed
    assert len(checked) == 1


def test_granting_reads_no_other_owners_key(home, monkeypatch):
    with home.ledger() as ledger:
        for number in range(10):
            pfc.register_key(ledger, home.key("governance-layer"), f"agent{number}", bytes([number] * 32))
    read, reread = [], Index._reread
    monkeypatch.setattr(Index, "_reread", lambda index, at: read.append(at) or reread(index, at))
    home.grant(["files:read"])
    assert read
    assert set(read).isdisjoint(range(4, 13))
