"""Kill writers at random moments, then hold the ledger against what they did and were told.

Writers are forked, so that a kill lands in their work and not in an interpreter's start-up.
"""

import os
import random
import signal
import time
import traceback

from pfc.ledger import replica
from tests.ledger.support import READ, audited, entries, grant_read, quiet_gateway

WRITERS = 4


def _work(home, token, journal):
    replica._FLUSH_EVERY = 40  # So that many kills land while the index is being saved.
    notes = os.open(journal, os.O_WRONLY | os.O_APPEND)
    with quiet_gateway(home) as gateway:
        while True:
            admission = gateway.admit(token, READ)
            assert admission.should_run, admission.message
            os.write(notes, f"\n{admission.receipt_id}.".encode())  # The effect.
            os.write(notes, f"\n{gateway.complete(admission, True, None)['receiptId']}.".encode())


def _start(home, token, journal):
    if child := os.fork():
        return child
    try:
        _work(home, token, journal)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _kill(child):
    os.kill(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def survive_kills(homes, journal, kills):
    token, chance = grant_read(homes[0]), random.Random(kills)
    journal.touch()
    writers = [_start(homes[slot], token, journal) for slot in range(WRITERS)]
    endings = []
    try:
        for _ in range(kills):
            size, deadline = journal.stat().st_size, time.monotonic() + 60
            while journal.stat().st_size == size:
                assert time.monotonic() < deadline, "the writers have stopped"
                time.sleep(0.002)
            time.sleep(chance.uniform(0, 0.06))
            slot = chance.randrange(WRITERS)
            endings.append(_kill(writers[slot]))
            writers[slot] = _start(homes[slot], token, journal)
    finally:
        endings += [_kill(child) for child in writers]
    assert set(endings) == {-signal.SIGKILL}, "a writer failed by itself"

    acknowledged = {line[:-1] for line in journal.read_text().split() if line.endswith(".")}
    assert len(acknowledged) >= kills
    for home in set(homes):
        calls = audited(home)["calls"]
        assert acknowledged <= {entry["refId"] for entry in entries(home.ledger_path)}
        assert calls["outcomeUnknown"] <= kills + WRITERS
        with home.ledger() as ledger, ledger.transaction() as view:  # The index agrees with the audit.
            assert all(receipt_id in view.state.artifacts for receipt_id in acknowledged)
            assert view.state.usage.open_calls(home.key("gateway").key_id) == calls["outcomeUnknown"]
