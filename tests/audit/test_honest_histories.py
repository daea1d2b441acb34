"""Random honest histories: the audit passes, and agrees with each live decision and with a plain model."""

import pytest

from pfc.audit.run import open_audit
from tests.audit.world import lived


@pytest.mark.parametrize("seed", range(15))
def test_the_audit_agrees_with_every_live_decision(seed, tmp_path):
    world = lived(tmp_path, seed)
    allowed = sum(decision.allowed for decision in world.decisions)
    assert 0 < allowed < len(world.decisions)
    with open_audit(world.path, trust=world.trust) as audit:
        audit.advance()
        report = audit.conclude().report
        assert report.violations == []
        assert (report.ok, report.allowed, report.blocked) == (True, allowed, len(world.decisions) - allowed)
        for decision in world.decisions:
            replayed = audit.state.artifacts.get(decision.receipt_id).failures
            assert {failure.code for failure in replayed} == set(decision.codes)
            assert audit.verdict(decision.receipt_id).authorized_at_execution == decision.allowed
