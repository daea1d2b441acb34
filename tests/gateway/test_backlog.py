"""Outcomes that the ledger cannot take at once, and calls that were admitted but never started."""

import asyncio
import json
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from queue import Queue

import pytest

import pfc
from pfc.gateway.backlog import Backlog, outcomes_folder
from pfc.gateway.gate import FRESH_SECONDS
from pfc.gateway.nonblocking import Recordings
from pfc.gateway.results import Outcome
from pfc.ledger.batches import Job
from pfc.ledger.given_up import GivenUpCalls
from tests.gateway.support import PATIENCE, READ, outcomes

SAMPLE = Path(__file__).parents[2] / "fixtures/formats/outcomes-v1"


@contextmanager
def ledger_down(gateway):
    def refuse():
        raise pfc.LedgerError("The ledger is down.")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(gateway.ledger._store, "lock", refuse)
        yield


def leave_an_outcome(home, token):
    gateway = home.gateway()
    admission = gateway.admit(token, READ)
    with ledger_down(gateway):
        with pytest.raises(pfc.ResultNotRecordedError):
            gateway.complete(admission, True, "done")
        gateway.close()
    (saved,) = outcomes_folder(home.ledger_path).iterdir()
    return saved


@pytest.mark.parametrize("is_rotated", [False, True])
def test_the_next_gateway_or_rotation_records_it(home, token, is_rotated):
    saved = leave_an_outcome(home, token)
    assert outcomes(home) == ["unknown"]
    if is_rotated:
        home.rotate_key("gateway", wait=timedelta(0))
    else:
        home.gateway().close()
    assert (outcomes(home), saved.exists()) == (["success"], False)
    report = pfc.verify_ledger(home.ledger_path, trust=home.trust(), payloads=home.payloads_path)
    assert (report.ok, report.outcome_unknown) == (True, 0)


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ("SUCCESS", "FAILURE", "no Ed25519 signature"),
        ("outcomes/1", "outcomes/2", "newer pfc"),
        ("{", "", "JSON"),
    ],
)
def test_a_saved_outcome_that_was_changed_is_kept_but_not_recorded(
    home, token, caplog, before, after, reason
):
    saved = leave_an_outcome(home, token)
    saved.write_text(saved.read_text().replace(before, after))
    home.gateway().close()
    assert (outcomes(home), saved.exists()) == (["unknown"], True)
    assert "cannot be recorded" in caplog.text
    assert reason in caplog.text


def test_a_bad_receipt_holds_up_no_other_and_a_copy_adds_nothing(home, token):
    saved = leave_an_outcome(home, token)
    document = json.loads(saved.read_text())
    (honest,) = document["receipts"]
    saved.write_text(json.dumps({**document, "receipts": [{**honest, "outcome": "FAILURE"}, honest, honest]}))
    home.gateway().close()
    assert (outcomes(home), home.ledger_path.read_text().count("ExecutionResultReceipt")) == (["success"], 1)


def test_an_outcome_is_saved_while_complete_waits_for_the_lock(home, gateway, token, monkeypatch):
    monkeypatch.setattr("pfc.gateway.backlog.PATIENCE_SECONDS", 0.02)
    admission, added = gateway.admit(token, READ), Queue()
    monkeypatch.setattr(gateway.backlog, "add", lambda each, add=gateway.backlog.add: added.put(add(each)))
    with ThreadPoolExecutor(1) as pool, home.ledger() as other:
        with other.transaction():
            completing = pool.submit(gateway.complete, admission, True, "done")
            added.get(timeout=PATIENCE).result(PATIENCE)
            (saved,) = outcomes_folder(home.ledger_path).iterdir()
            assert admission.receipt_id in saved.read_text()
        assert completing.result(PATIENCE)["outcome"] == "SUCCESS"
    gateway.backlog.resume()
    assert (home.ledger_path.read_text().count("ExecutionResultReceipt"), saved.exists()) == (1, False)


@pytest.mark.parametrize("succeeded", ["false", "", None, {"error": "x"}])
def test_only_a_truth_value_says_how_a_call_ended(home, gateway, token, succeeded):
    admission = gateway.admit(token, READ)
    with pytest.raises(pfc.InputError, match="True or False"):
        gateway.complete(admission, succeeded, "done")
    assert gateway.complete(admission, 0, "done")["outcome"] == "FAILURE"


def test_a_program_may_complete_again_whether_or_not_the_backlog_was_first(home, gateway, token):
    for backlog_first in (True, False):
        admission = gateway.admit(token, READ)
        with ledger_down(gateway), pytest.raises(pfc.ResultNotRecordedError):
            gateway.complete(admission, True, "done")
        if backlog_first:
            gateway.backlog.resume()
        assert gateway.complete(admission, True, "done")["boundaryReceiptId"] == admission.receipt_id
        with pytest.raises(pfc.InputError, match="completed already"):
            gateway.complete(admission, True, "done")
    assert outcomes(home) == ["success"] * 2


def test_a_call_whose_grant_ends_during_a_slow_sync_does_not_run(home, gateway, token, files, monkeypatch):
    def revoke_meanwhile():
        monkeypatch.undo()
        with home.ledger() as other:
            pfc.revoke(other, home.key("governance-layer"), token)
        time.sleep(FRESH_SECONDS)

    monkeypatch.setattr(gateway.ledger._turns, "_sync", revoke_meanwhile)
    with pytest.raises(pfc.CallRefusedError, match="revoked"):
        gateway.call(token, READ)
    assert (files.calls, outcomes(home)) == ([], ["not-run", "refused"])


def test_jobs_that_wait_for_one_sync_share_the_next(gateway, token, monkeypatch):
    syncing, go_on, syncs = threading.Event(), threading.Event(), []
    monkeypatch.setattr("pfc.ledger.batches._BATCH_SECONDS", PATIENCE)
    monkeypatch.setattr(
        gateway.ledger, "sync_writes", lambda: (syncs.append(syncing.set()), go_on.wait(PATIENCE))
    )
    jobs = [gateway.ledger.submit(lambda: gateway.admit(token, READ))]
    assert syncing.wait(PATIENCE)
    jobs += [gateway.ledger.submit(lambda: gateway.admit(token, READ)) for _ in range(16)]
    assert not any(job.durable.done() for job in jobs)
    go_on.set()
    assert all(job.durable.result(PATIENCE).should_run for job in jobs)
    assert len(syncs) == 2


def test_a_job_whose_report_fails_holds_up_no_other(gateway):
    job = Job(lambda: None, is_urgent=True)
    job.on_written = job.on_durable = lambda: 1 / 0
    gateway.ledger.enqueue(job)
    assert gateway.ledger.submit(lambda: "done").durable.result(PATIENCE) == "done"


def test_steps_wait_in_order_behind_earlier_outcomes_and_a_failed_one_holds_up_none(
    home, gateway, token, monkeypatch
):
    monkeypatch.setattr("pfc.gateway.nonblocking.PATIENCE_SECONDS", PATIENCE)
    recordings, taken = Recordings(gateway), []
    first, second = (Outcome.of(gateway.admit(token, READ), True, "done") for _ in range(2))

    async def run():
        with home.ledger() as other, other.transaction():
            recordings.then(lambda: taken.append("at once"))
            recordings.start(first, afterwards=lambda: taken.append("afterwards"))
            recordings.then(lambda: 1 / 0)
            recordings.then(lambda: taken.append("first"))
            recordings.start(second, afterwards=lambda: None)
            recordings.then(lambda: taken.append("second"))
            assert taken == ["at once"]
        await asyncio.wait_for(recordings.wait(), PATIENCE)

    asyncio.run(run())
    assert taken == ["at once", "first", "afterwards", "second"]


def test_a_rotation_does_not_wait_for_a_call_that_was_given_up(home, gateway, token):
    GivenUpCalls(home.ledger_path).add(gateway.admit(token, READ).receipt_id)
    with ThreadPoolExecutor(1) as pool:
        rotation = pool.submit(home.rotate_key, "gateway", wait=timedelta(seconds=2 * PATIENCE))
        assert rotation.result(PATIENCE).calls_left_open == 1


def test_the_frozen_sample_is_recorded(tmp_path):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    path, trust = tmp_path / "ledger.jsonl", pfc.load_trust(tmp_path / "trust.json")
    assert pfc.verify_ledger(path, trust=trust).outcome_unknown == 1
    with pfc.Ledger(path) as ledger:
        Backlog(ledger, None).resume()
    report = pfc.verify_ledger(path, trust=trust)
    assert (report.ok, report.outcome_unknown) == (True, 0)
