"""Workers check private policies' proofs ahead of the replay, and that changes no report."""

import os
from contextlib import closing

import pytest

from pfc import verify_ledger
from pfc.audit import workers
from pfc.audit.shards import Scout
from pfc.home import ORCHESTRATOR
from pfc.verify import proofs
from tests.audit.audit_support import RESUMED, add_calls, report_on, shrink, watched
from tests.conformance.builder import Story
from tests.conformance.cases.private import Private


@pytest.fixture(scope="module")
def pool():
    with closing(workers.LocalWorkers(2)) as started:
        yield started


def test_the_replay_is_left_no_proof_to_check(pool, tmp_path, monkeypatch):
    story, state = Story(), tmp_path / "audit.state"
    private = Private(story)
    private.pay(1)
    add_calls(story, 10)  # By the next call, the replay has passed its root.
    private.pay(2)
    ledger = story.write(tmp_path)
    shrink(monkeypatch)
    monkeypatch.setattr(proofs, "proof_fault", lambda *_: pytest.fail("checked outside the workers"))
    assert watched(ledger, state, cluster=pool)[0].ok
    private.pay(3)
    report, told = watched(story.write(tmp_path), state, cluster=pool)
    assert (report.ok, RESUMED in told, report.to_json()["calls"]["allowed"]) == (True, True, 13)


def test_a_false_proof_or_a_false_root_gains_nothing(pool, tmp_path, monkeypatch):
    story = Story()
    private = Private(story)
    token = private.token()
    private.call(token, 1, proof := private.proof(token, 1))
    transplanted = private.call(token, 1, proof)
    with monkeypatch.context() as patch:
        patch.setattr(story, "_id", lambda _: private.root["receiptId"])
        impostor = Private(story, approver=ORCHESTRATOR)
    under_the_impostor = impostor.pay(1)
    private.pay(2)
    ledger = story.write(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Scout, "roots", lambda *_: {})
        expected = verify_ledger(ledger)
    found = {(each["artifactId"], each["rule"]) for each in expected.to_json()["violations"]}
    assert found >= {(transplanted["receiptId"], "Z3"), (under_the_impostor["receiptId"], "B2")}
    assert verify_ledger(ledger) == expected
    shrink(monkeypatch)
    assert verify_ledger(ledger) == report_on(pool, ledger) == expected


def test_a_short_ledger_that_proves_slow_goes_to_the_workers(monkeypatch):
    monkeypatch.setattr(workers, "PARALLEL_AFTER_SECONDS", -1)
    with closing(workers.LocalWorkers(2)) as fresh:
        here = [pid == os.getpid() for pid in fresh.map(os.getpid, [(), ()], 0)]
    assert here == [True, False]
