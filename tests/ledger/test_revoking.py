"""A revocation gets through whatever else is wrong, and a rebuild of the index holds nobody out."""

import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

import pfc
from pfc import disk
from pfc.errors import LedgerError
from pfc.ledger import file_store, reading_ahead, replica
from pfc.ledger.payloads import PayloadFile
from pfc.ledger.reserve import RESERVE_BYTES, Reserve
from pfc.ledger.rows import IndexUnwritableError, Rows
from tests.conformance.credentials import FixedPerson
from tests.ledger.support import READ, Files, audited, grant_read, index_of, quiet_gateway

ONCE = replace(READ, nonce="once")


@pytest.fixture
def token(home, monkeypatch):
    """In a ledger that counts as long, and has lost its index."""
    token = grant_read(home)
    with quiet_gateway(home, Files()) as gateway:
        for call in (ONCE, *[READ] * 9):
            gateway.call(token, call)
    home.checkpoint()
    index_of(home).unlink()
    monkeypatch.setattr(replica, "_MOST_READ_UNDER_LOCK", 8)
    monkeypatch.setattr(reading_ahead, "SAVE_EVERY", 10)
    return token


def codes(home, token, call=READ):
    with quiet_gateway(home) as gateway:
        return gateway.admit(token, call).codes


@contextmanager
def rebuild_under_way(home, token, monkeypatch):
    """Gives the future codes of the call that started the rebuild, which stands still until the block ends."""
    stopped, go_on, replayed = threading.Event(), threading.Event(), reading_ahead._replayed

    def stop_midway(index, *line):
        if not index.is_skimmed and index.state.tip.size == 15:
            stopped.set()
            go_on.wait()
        return replayed(index, *line)

    monkeypatch.setattr(reading_ahead, "_replayed", stop_midway)
    with ThreadPoolExecutor(1) as pool:
        try:
            call = pool.submit(codes, home, token)
            assert stopped.wait(60)
            yield call
        finally:
            go_on.set()


def test_a_revocation_gets_through_a_rebuild_and_binds_the_call_that_waited(home, token, monkeypatch):
    with rebuild_under_way(home, token, monkeypatch) as call:
        done = home.revoke(token)
        assert home.revoke_key(home.key("approver").key_id).checkpoint
    assert (done.grants, done.checkpoint_error, call.result()) == ((token,), None, ("TOKEN_REVOKED",))
    assert "NONCE_ALREADY_SEEN" in codes(home, token, ONCE)
    assert pfc.verify_ledger(
        home.ledger_path, trust=home.trust(), checkpoints=[home.path / "ledger.checkpoint"]
    ).ok


def test_a_stolen_key_is_replaced_during_a_rebuild(home, token, monkeypatch):
    old = home.key("gateway").key_id
    with rebuild_under_way(home, token, monkeypatch):
        done = home.rotate_key("gateway", stolen=True)
    listed = home.keys()
    statuses = {each["keyId"]: each["status"] for each in listed}
    assert (statuses[old], statuses[done.new_key_id], done.checkpoint_error) == ("revoked", "active", None)
    audited(home)


def test_a_stolen_key_is_replaced_on_a_full_disk(home, monkeypatch):
    grant_read(home)
    reserve, write_all = Reserve(home.ledger_path), disk.write_all

    def write_only_in_the_reserve(descriptor, data):
        if reserve.path.stat().st_size == RESERVE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write_all(descriptor, data)

    with monkeypatch.context() as full:
        full.setattr(disk, "write_all", write_only_in_the_reserve)
        with pytest.raises(pfc.PfcError, match="No space left"):
            home.rotate_key("gateway")
        assert home.rotate_key("gateway", stolen=True).new_key_id == home.key("gateway").key_id
    audited(home)


def test_a_credential_is_removed_during_a_rebuild(home, token, monkeypatch):
    alice, bob = FixedPerson("alice"), FixedPerson("bob")
    home.add_person("alice", alice.credential, admin=True)
    home.add_person("bob", bob.credential, person=alice)
    index_of(home).unlink()
    with rebuild_under_way(home, token, monkeypatch):
        assert home.remove_credential(bob.credential.id, person=alice).checkpoint
    assert [each["name"] for each in home.people()] == ["alice"]
    audited(home)


def test_a_frozen_rebuild_is_named(home, token, monkeypatch):
    monkeypatch.setattr(reading_ahead, "LOCK_TIMEOUT_SECONDS", 0.05)
    with rebuild_under_way(home, token, monkeypatch), pytest.raises(LedgerError, match="is rebuilding"):
        codes(home, token)


def test_a_rebuild_that_was_cut_short_goes_on_from_its_last_save(home, token, monkeypatch):
    positions, replayed = [], reading_ahead._replayed

    def interrupted_once(index, *line):
        positions.append(index.state.tip.size)
        if len(positions) == 15:
            raise KeyboardInterrupt
        return replayed(index, *line)

    monkeypatch.setattr(reading_ahead, "_replayed", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        codes(home, token)
    assert codes(home, token, ONCE) == ("NONCE_ALREADY_SEEN",)
    assert positions == [*range(15), *range(10, 26)]


@pytest.mark.parametrize("draft", ["rubbish", "another ledger's"])
def test_a_bad_draft_is_begun_again(home, token, tmp_path, draft):
    other = index_of(pfc.Home(tmp_path / "other").initialize()).read_bytes()
    (home.path / f"{index_of(home).name}-draft").write_bytes(b"x" * 999 if draft == "rubbish" else other)
    assert codes(home, token, ONCE) == ("NONCE_ALREADY_SEEN",)


def test_damage_that_a_rebuild_meets_is_named(home, token):
    home.ledger_path.write_bytes(home.ledger_path.read_bytes().replace(b'"once"', b'"twice"'))
    with pytest.raises(LedgerError, match="damaged at entry 6"):
        codes(home, token)


def test_skimming_refuses_a_rollback_a_gap_and_a_signer_with_no_right(home, token):
    lines = home.ledger_path.read_bytes().splitlines(keepends=True)
    for text, key, said in [
        (lines[:-1], None, "cut short or replaced"),
        (lines[:10] + lines[11:], None, "damaged at entry 10"),
        (lines, home.key("approver"), "Refused"),
    ]:
        home.ledger_path.write_bytes(b"".join(text))
        with pytest.raises(pfc.PfcError, match=said):
            home.revoke(token, key=key)
        assert home.ledger_path.read_bytes() == b"".join(text)


def test_a_ledger_that_is_opened_to_revoke_decides_no_call(home, token):
    with home.ledger(revoking=True) as ledger, pytest.raises(LedgerError, match="only to revoke"):
        pfc.ConnectorGateway(ledger, home.key("gateway")).admit(token, ONCE)


def test_two_versions_keep_an_index_each(home, monkeypatch, caplog):
    token = grant_read(home)
    for version in (98, 99, 98, 99):
        for module in ("index", "rows"):
            monkeypatch.setattr(f"pfc.ledger.{module}.INDEX_VERSION", version)
        assert codes(home, token) == ()
    assert "rebuilt" not in caplog.text


@pytest.mark.parametrize("index", ["kept", "lost"])
def test_a_full_disk_takes_revocations_and_no_call(home, monkeypatch, index):
    tokens, reserve, write_all = (
        [grant_read(home) for _ in range(3)],
        Reserve(home.ledger_path),
        disk.write_all,
    )
    capacity = home.ledger_path.stat().st_size + RESERVE_BYTES

    def write_within_capacity(descriptor, data):
        if home.ledger_path.stat().st_size + reserve.path.stat().st_size + len(data) > capacity:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write_all(descriptor, data)

    def commit_only_in_memory(rows, changes, commit=Rows._commit):
        if rows._path is not None:
            raise IndexUnwritableError("No space left")
        commit(rows, changes)

    if index == "lost":
        index_of(home).unlink()
    with monkeypatch.context() as full:
        full.setattr(file_store.disk, "write_all", write_within_capacity)
        full.setattr(Rows, "_commit", commit_only_in_memory)
        full.setattr(Reserve, "refill", lambda _self: None)
        with pytest.raises(LedgerError, match="No space left"):
            codes(home, tokens[0])
        assert reserve.path.stat().st_size == RESERVE_BYTES
        assert [home.revoke(token).grants for token in tokens] == [(token,) for token in tokens]
    assert {codes(home, token) for token in tokens} == {("TOKEN_REVOKED",)}
    assert reserve.path.stat().st_size == RESERVE_BYTES
    audited(home)


def test_a_refusal_keeps_its_arguments_only_if_they_are_small(home):
    token = grant_read(home)
    small, large = (replace(READ, arguments={"text": "x" * size}) for size in (100, 100_000))
    with home.gateway() as gateway:
        allowed = gateway.admit(token, large)
        home.revoke(token)
        ids = [allowed.receipt_id, *(gateway.admit(token, call).receipt_id for call in (small, large))]
    assert set(PayloadFile(home.payloads_path).find_each(ids, "payload")) == set(ids[:2])
    assert pfc.verify_ledger(home.ledger_path, trust=home.trust(), payloads=home.payloads_path).ok
