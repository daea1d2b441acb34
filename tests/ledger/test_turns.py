"""Threads that share a ledger: nothing is acted on before its sync, and a fork inherits no lock."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from pfc import disk as files
from pfc.errors import LedgerError
from pfc.ledger import ledger as ledger_module
from pfc.ledger import payloads, shared
from pfc.ledger.file_store import FileStore
from pfc.ledger.shared import remember_database
from pfc.ledger.urls import DatabaseUrl
from tests.gateway.support import PATIENCE
from tests.ledger.support import READ, Files, audited, grant_read, quiet_gateway


@pytest.fixture
def token(home):
    return grant_read(home)


@pytest.fixture
def gateway(home, token):
    with quiet_gateway(home, Files()) as gateway:
        yield gateway


@pytest.fixture
def on_disk(home, monkeypatch):
    """The ledger as its last sync left it."""
    covered = bytearray()

    def sync(descriptor):
        if os.path.samestat(os.fstat(descriptor), home.ledger_path.stat()):
            covered[:] = home.ledger_path.read_bytes()

    monkeypatch.setattr(files, "sync_descriptor", sync)
    return covered


def test_no_result_is_returned_before_its_sync(gateway, token, on_disk):
    def call(_):
        receipt_id = gateway.call(token, READ).receipt_id
        return f'"boundaryReceiptId":"{receipt_id}"'.encode() in on_disk

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(call, range(32)))


def test_a_retry_reports_no_outcome_that_a_crash_could_lose(gateway, token, on_disk, monkeypatch):
    once, sync = replace(READ, idempotency_key="once"), gateway.ledger.sync
    unfinished = [gateway.admit(token, once)]

    def finish_the_first_just_after():
        sync()
        if unfinished:
            gateway.complete(unfinished.pop(), True, "done", sync=False)

    monkeypatch.setattr(gateway.ledger, "sync", finish_the_first_just_after)
    assert gateway.admit(token, once).first_outcome.outcome == "SUCCESS"
    assert b"ExecutionResultReceipt" in on_disk


def test_an_entry_is_synced_even_if_the_ledger_has_since_been_pointed_at_a_database(
    home, gateway, token, on_disk, tmp_path, monkeypatch
):
    def unreachable(url):
        raise LedgerError("The database is down.")

    monkeypatch.setattr(shared, "open_database", unreachable)  # `make test` installs no driver.
    receipt = gateway.complete(gateway.admit(token, READ), True, "done", sync=False)
    store = FileStore(home.ledger_path)
    store.lock()
    remember_database(store, DatabaseUrl(f"postgresql:///pfc?host={tmp_path}"))
    store.close()
    with pytest.raises(LedgerError, match="The database is down"):
        gateway.admit(token, READ)
    assert receipt["receiptId"].encode() in on_disk


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_in_mid_call_shares_no_lock_with_its_parent(home, gateway, token, monkeypatch):
    parent, writing, forked = os.getpid(), threading.Event(), threading.Event()
    gateway._payloads = payloads.PayloadFile(home.payloads_path)

    def write_slowly(descriptor, data):
        if os.getpid() == parent:
            writing.set()
            forked.wait(PATIENCE)
        files.write_all(descriptor, data)

    def open_slowly(path, **options):
        time.sleep(0.05)
        return FileStore(path, **options)

    def call_in_the_child():
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(PATIENCE)
        gateway.ledger._store.lock = None  # Its lock is the parent's, and keeps nobody out.
        ledger_module.FileStore = open_slowly
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda _: gateway.call(token, READ), range(4)))

    monkeypatch.setattr(payloads, "write_all", write_slowly)
    caller = threading.Thread(target=gateway.call, args=(token, READ))
    caller.start()
    assert writing.wait(PATIENCE)
    if (child := os.fork()) == 0:
        try:
            call_in_the_child()
            os._exit(0)
        finally:
            os._exit(1)
    forked.set()
    caller.join()
    assert os.waitpid(child, 0)[1] == 0
    assert audited(home)["calls"] == {"allowed": 5, "blocked": 0, "outcomeUnknown": 0}
