"""Each fault stops the effect, says what is wrong, and leaves a ledger that verifies."""

import errno
import os
import resource
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import pfc
from pfc import disk as files
from pfc.errors import LedgerError
from pfc.format.envelopes import wrap
from pfc.gateway.calls import ResultNotRecordedError
from pfc.ledger import file_store, replica
from pfc.ledger import ledger as ledger_module
from pfc.ledger.payloads import PayloadFile
from tests.ledger.kills import WRITERS, survive_kills
from tests.ledger.support import (
    READ,
    Files,
    audited,
    grant_read,
    quiet_gateway,
    replace_file,
    revoke,
)

NOBODY = 65534


@pytest.fixture
def token(home):
    return grant_read(home)


@pytest.fixture
def tool():
    return Files()


@pytest.fixture
def gateway(home, token, tool):
    with quiet_gateway(home, tool) as gateway:
        yield gateway


@contextmanager
def files_limited_to(size):
    """The kernel cuts a write short at the limit and fails the next, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_writers_killed_at_random(home, tmp_path):
    survive_kills([home] * WRITERS, tmp_path / "journal", kills=12)


@pytest.mark.parametrize("room", [0, 1, 500])
def test_a_full_disk_refuses_the_call_and_leaves_no_trace(home, gateway, token, tool, room):
    before = home.ledger_path.read_bytes()
    with pytest.raises(LedgerError, match="Cannot use the ledger"), files_limited_to(len(before) + room):
        gateway.call(token, READ)
    assert (tool.effects, home.ledger_path.read_bytes()) == ([], before)
    gateway.call(token, READ)
    assert audited(home)["calls"] == {"allowed": 1, "blocked": 0, "outcomeUnknown": 0}


def test_a_disk_that_fills_during_the_effect_says_that_it_ran(home, gateway, token):
    admission = gateway.admit(token, READ)
    with pytest.raises(ResultNotRecordedError, match="ran, but its result") as raised:  # noqa: SIM117
        with files_limited_to(home.ledger_path.stat().st_size + 10):
            gateway.complete(admission, True, "done")
    assert raised.value.value == "done"
    gateway.close()
    assert audited(home)["calls"] == {"allowed": 1, "blocked": 0, "outcomeUnknown": 0}


def test_a_disk_too_full_for_the_index_refuses_and_keeps_it(home, gateway, token, tool, monkeypatch, caplog):
    gateway.call(token, READ)
    monkeypatch.setattr(replica, "_FLUSH_EVERY", 1)
    before = home.ledger_path.read_bytes()
    with pytest.raises(LedgerError, match="its disk has room"), files_limited_to(600):
        gateway.call(token, READ)
    assert (len(tool.effects), home.ledger_path.read_bytes()) == (1, before)
    gateway.call(token, READ)
    assert "rebuilt" not in caplog.text


def test_after_a_failed_sync_nothing_runs_until_a_restart(home, gateway, token, tool, monkeypatch):
    def fail(_descriptor):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with monkeypatch.context() as broken:
        broken.setattr(files, "sync_descriptor", fail)
        with pytest.raises(LedgerError, match=r"Syncing .* failed \(Input/output error\)"):
            gateway.call(token, READ)
    with pytest.raises(LedgerError, match="and restart"):  # A second sync would succeed, and prove nothing.
        gateway.call(token, READ)
    assert tool.effects == []
    gateway.close()
    with quiet_gateway(home, tool) as restarted:
        restarted.call(token, READ)
    assert audited(home)["calls"] == {"allowed": 2, "blocked": 0, "outcomeUnknown": 0}


def test_calls_share_syncs_and_none_is_admitted_before_its_own(home, gateway, token, monkeypatch):
    lines, synced = home.ledger_path.read_bytes().count(b"\n"), []

    def slow_sync(_descriptor):
        covered = home.ledger_path.read_bytes()
        while home.ledger_path.read_bytes().count(b"\n") < lines + 16:
            time.sleep(0.005)
        synced.append(covered)

    def admit(_):
        return gateway.admit(token, READ).receipt_id.encode() in synced[-1]

    with monkeypatch.context() as slowed, ThreadPoolExecutor(16) as pool:
        slowed.setattr(files, "sync_descriptor", slow_sync)
        assert all(pool.map(admit, range(16)))
    assert len(synced) <= 3


@contextmanager
def unprivileged():
    """Permissions do not bind root."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("also_files", [True, False])
def test_a_read_only_folder_refuses_calls_and_can_still_be_audited(home, token, tool, also_files):
    key = home.key("gateway")
    audited(home)
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders admit only their owner.
        path = Path(shutil.copy(home.ledger_path, name))
        path.chmod(0o444 if also_files else 0o666)
        if not also_files:
            path.with_name("ledger.jsonl.lock").touch()
            path.with_name("ledger.jsonl.lock").chmod(0o666)
        path.parent.chmod(0o555)
        with unprivileged(), pfc.Ledger(path) as ledger:
            with pytest.raises(LedgerError, match=r"Permission denied|its folder is writable"):
                pfc.ConnectorGateway(ledger, key, [tool]).call(token, READ)
            assert pfc.verify_ledger(path).ok
    assert tool.effects == []


@pytest.mark.parametrize(("seconds", "allowed"), [(4, True), (6, False), (86400, False)])
def test_a_clock_that_steps_back(home, token, tool, seconds, allowed):
    now = time.time_ns()
    with quiet_gateway(pfc.Home(home.path, clock=lambda: now), tool) as gateway:
        gateway.call(token, READ)
        now -= seconds * 10**9
        admission = gateway.admit(token, READ)
        assert admission.allowed == allowed
        assert allowed or ("TIMING_VIOLATION" in admission.codes and "ledger's time" in admission.message)
        now += seconds * 10**9
        gateway.call(token, READ)
    audited(home)


def test_a_clock_that_steps_back_does_not_revive_an_expired_grant(home, token):
    now = time.time_ns() + 3601 * 10**9
    with quiet_gateway(pfc.Home(home.path, clock=lambda: now)) as gateway:
        assert not gateway.admit(token, READ).allowed
        for _ in range(3):
            now -= 3 * 10**9
            assert not gateway.admit(token, READ).allowed


@pytest.mark.parametrize("put", [replace_file, Path.write_bytes])
@pytest.mark.parametrize("replacement", ["older", "forked", "foreign", "empty", "rubbish", "nothing"])
def test_a_ledger_replaced_under_a_running_gateway(home, gateway, token, tool, tmp_path, put, replacement):
    older = home.ledger_path.read_bytes()
    other = pfc.Home(tmp_path / "other")
    if replacement == "forked":
        shutil.copytree(home.path, other.path)
    else:
        other.initialize()
    for _ in range(3):
        grant_read(other)
    spare = grant_read(home)
    revoke(home, token)
    gateway.call(spare, READ)
    whole = home.ledger_path.read_bytes()

    texts = {"older": older, "empty": b"", "rubbish": b"not a ledger\n"}
    text = texts.get(replacement, other.ledger_path.read_bytes())
    home.ledger_path.unlink() if replacement == "nothing" else put(home.ledger_path, text)
    for _ in range(2):
        with pytest.raises(pfc.CallRefusedError, match="Put the newest copy of the ledger back"):
            gateway.call(token, READ)
    assert len(tool.effects) == 1
    assert (
        not home.ledger_path.exists() if replacement == "nothing" else home.ledger_path.read_bytes() == text
    )

    put(home.ledger_path, whole)
    assert gateway.admit(token, READ).codes == ("TOKEN_REVOKED",)
    gateway.call(spare, READ)
    assert audited(home)["calls"]["allowed"] == 2


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\n\n"),
        lambda text: text.rstrip(),
    ],
)
def test_a_ledger_saved_again_with_the_same_entries_goes_on(home, gateway, token, resave):
    gateway.call(token, READ)
    replace_file(home.ledger_path, resave(home.ledger_path.read_bytes()))
    gateway.call(token, READ)
    assert audited(home)["calls"]["allowed"] == 2


@pytest.mark.parametrize("tail", [b"{", b'{"sequenceNumber":6,"prevHash":"ab', b"\0" * 4096, b"\xf0\x9f"])
def test_a_torn_last_line_is_set_aside(home, gateway, token, tail):
    with home.ledger_path.open("ab") as file:
        file.write(tail)
    gateway.call(token, READ)
    assert [aside.read_bytes() for aside in home.path.glob("*.torn-*")] == [tail]
    assert audited(home)["calls"]["allowed"] == 1


def test_a_checkpointed_revocation_cut_off_before_the_gateway_saw_it(home, gateway, token):
    before = home.ledger_path.read_bytes()
    with home.ledger() as console:
        pfc.revoke(console, home.key("governance-layer"), token)
        home.checkpoint(console)
        replace_file(home.ledger_path, before)
        assert "cut short or replaced" in gateway.admit(token, READ).message


def test_a_torn_payload_line_does_not_swallow_the_next(home):
    payloads, part = PayloadFile(home.payloads_path), wrap("result", "salt", "kept")
    payloads.keep("first", part)
    with home.payloads_path.open("ab") as file:
        file.write(b'{"receiptId":"to')
    payloads.keep("second", part)
    assert payloads.find("second", "result", part.hash) == part


def test_a_damaged_entry_stops_every_call(home, gateway, token, tool):
    revoke(home, token)
    home.ledger_path.write_bytes(home.ledger_path.read_bytes().replace(b'"reason":""', b'"reason":"x"'))
    with pytest.raises(LedgerError, match="damaged at entry 6"):
        gateway.call(token, READ)
    assert tool.effects == []


def test_a_deleted_lock_file_still_keeps_writers_apart(home, gateway, token, monkeypatch):
    monkeypatch.setattr(file_store, "LOCK_TIMEOUT_SECONDS", 0.05)
    (home.path / "ledger.jsonl.lock").unlink()
    with home.ledger() as other, other.transaction(), pytest.raises(LedgerError, match="has held"):
        gateway.call(token, READ)
    gateway.call(token, READ)


def test_a_thread_does_not_wait_for_ever_behind_another(gateway, token, monkeypatch):
    monkeypatch.setattr(ledger_module, "LOCK_TIMEOUT_SECONDS", 0.05)
    with gateway.ledger.transaction(), ThreadPoolExecutor(1) as pool:
        assert "has been busy" in str(pool.submit(gateway.call, token, READ).exception())
