"""One ledger under several threads and processes, and across restarts."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

import pfc
from pfc.demo.stage import ALLOWED, decision
from tests.gateway.support import PATIENCE, READ, outcomes

# Says that it is ready, waits for a line, then tries each of 30 nonces from two threads.
RIVAL = """
import sys
from concurrent.futures import ThreadPoolExecutor
import pfc

with pfc.Home().gateway() as gateway:
    def attempt(number):
        admission = gateway.admit(sys.argv[1], pfc.Call("files", "read", nonce=str(number // 2)))
        if admission.should_run:
            gateway.complete(admission, True, {})
        return admission.should_run

    print("ready", flush=True)
    input()
    with ThreadPoolExecutor(2) as pool:
        print(sum(pool.map(attempt, range(60))))
"""


def test_processes_and_threads_spend_each_nonce_once(home, token):
    command = [sys.executable, "-c", RIVAL, token]
    rivals = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(2)]
    assert [rival.stdout.readline().strip() for rival in rivals] == [b"ready"] * 2
    with ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(lambda rival: int(rival.communicate(b"\n", PATIENCE)[0]), rivals)) == 30
    assert sorted(outcomes(home)) == ["refused"] * 90 + ["success"] * 30


def test_racing_retries_run_once(home, gateway, token, files):
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(gateway.call, token, replace(READ, idempotency_key="k")) for _ in range(16)]
    assert all(isinstance(call.exception(), pfc.RetryError | None) for call in calls)
    assert (len(files.calls), outcomes(home)) == (1, ["success"] + ["replayed"] * 15)


def test_a_revocation_by_another_process_blocks_the_next_call(gateway, token, cli_process):
    assert decision(gateway.call, token, READ) == ALLOWED
    assert cli_process("revoke", token).status == 0
    assert decision(gateway.call, token, READ) == "TOKEN_REVOKED"


@pytest.mark.parametrize("index", ["kept", "deleted", "garbled"])
def test_all_state_survives_a_restart(home, grant, token, files, index):
    revoked, once = grant("files:read"), replace(READ, idempotency_key="k")
    governance, approver = home.key("governance-layer"), home.key("approver")
    with home.gateway([files]) as gateway:
        root = pfc.issue_root(
            gateway.ledger,
            governance,
            agent="gateway",
            tools=["a:b"],
            ttl=timedelta(hours=1),
            granted_by="human",
        ).receipt_id
        pfc.issue_token(gateway.ledger, home.key("gateway"), root, delegatee="gateway")
        gateway.call(token, replace(READ, nonce="n"))
        gateway.call(token, once)
        pfc.revoke(gateway.ledger, governance, revoked)
        pfc.revoke_key(gateway.ledger, governance, approver.key_id)
    caches = list(home.path.glob("ledger.jsonl.index*"))
    assert caches
    for cache in caches:
        if index == "deleted":
            cache.unlink()
        elif index == "garbled":
            cache.write_bytes(b"rubbish" * 1000)
    with home.gateway([files]) as gateway:
        assert decision(gateway.call, token, replace(READ, nonce="n")) == "NONCE_ALREADY_SEEN"
        assert decision(gateway.call, revoked, READ) == "TOKEN_REVOKED"
        assert gateway.call(token, once).replayed
        again = decision(pfc.issue_token, gateway.ledger, home.key("gateway"), root, delegatee="approver")
        assert again == "DELEGATEE_KEY_REVOKED, USAGE_LIMIT_EXCEEDED"
        with gateway.ledger.transaction() as view:
            keys = view.state.keys
            assert keys.is_active_at(approver.key_id, keys.get(approver.key_id).registered_at)
            assert not keys.is_active_at(approver.key_id, view.now())
    assert len(files.calls) == 2
