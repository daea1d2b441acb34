"""Removing what is recorded as erased: beside running gateways, after a crash, and on a full disk."""

import errno
import os
import shutil
import subprocess
import sys

import pytest

import pfc
from pfc import disk
from pfc.erasing import sweeping
from pfc.format.envelopes import wrap
from pfc.ledger import replica
from pfc.ledger.payloads import PayloadFile
from tests.erasing.support import (
    ERASED,
    TEXT,
    Echo,
    erase,
    eventually,
    files_with,
    gaps_of,
    kept_ids,
    read,
)
from tests.gateway.test_backlog import ledger_down
from tests.generate import ROOT
from tests.ledger.support import index_of

SAMPLE = ROOT / "fixtures" / "formats" / "erasure-v1"


def test_a_line_that_is_added_during_the_rewrite_is_kept(tmp_path):
    payloads, other = PayloadFile(tmp_path / "payloads"), PayloadFile(tmp_path / "payloads")
    part, seen = wrap("result", "salt", 1), []
    payloads.keep("gone", part)

    def goes(line):
        seen.append(line)
        if len(seen) == 2:  # The first look found it, and the copying has begun.
            other.keep("added", part)
            other.keep("gone", part)
        return b"gone" in line

    assert payloads.remove(goes) == 2
    other.keep("later", part)
    assert payloads.find_each(["gone", "added", "later"], "result").keys() == {"added", "later"}


def test_a_file_that_is_deleted_during_the_rewrite_stays_deleted(tmp_path):
    payloads = PayloadFile(tmp_path / "payloads")
    for receipt_id in ("gone", "other"):
        payloads.keep(receipt_id, wrap("result", "salt", 1))

    def goes(line):
        if b"other" in line:
            payloads.path.unlink()
        return b"gone" in line

    with pytest.raises(FileNotFoundError):
        payloads.remove(goes)
    assert [path.name for path in tmp_path.iterdir()] == ["payloads.lock"]


def test_a_linked_file_with_other_line_ends_loses_only_the_call(home, token, gateway, cli, tmp_path):
    gateway.call(token, read())
    other, elsewhere = gateway.call(token, read("another")).receipt_id, tmp_path / "elsewhere.jsonl"
    elsewhere.write_bytes(
        b"\xef\xbb\xbf" + home.payloads_path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip()
    )
    home.payloads_path.unlink()
    home.payloads_path.symlink_to(elsewhere)
    assert erase(cli, "--contains", TEXT)["damagedLines"] == 0
    assert (home.payloads_path.is_symlink(), kept_ids(home), files_with(home)) == (True, {other}, [])


def test_a_running_calls_result_is_never_written(home, token, gateway, cli, monkeypatch):
    admission = gateway.admit(token, read())
    erase(cli, "--contains", TEXT)
    monkeypatch.setattr(gateway.ledger, "on_erasure", None)
    gateway.complete(admission, True, TEXT)
    assert (files_with(home), gaps_of(home)) == ([], dict.fromkeys(ERASED, 1))


@pytest.mark.slow
def test_a_result_that_waited_for_the_ledger_goes_once_it_is_recorded(home, token, gateway, cli):
    admission = gateway.admit(token, read())
    erase(cli, "--contains", TEXT)
    with ledger_down(gateway):
        with pytest.raises(pfc.ResultNotRecordedError):
            gateway.complete(admission, True, TEXT)
        assert files_with(home) == ["payloads.jsonl"]
    eventually(lambda: files_with(home) == [] and gaps_of(home) == dict.fromkeys(ERASED, 1))


def test_a_full_disk_loses_nothing_and_the_next_gateway_finishes(home, token, cli, monkeypatch):
    with home.gateway([Echo()]) as gateway:
        gateway.call(token, read())
        other = gateway.call(token, read("another")).receipt_id
    before = home.payloads_path.read_bytes()

    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(disk, "move_into_place", no_room)
        ran = cli("erase", "--contains", TEXT, "--yes")
    assert (ran.status, "pfc erase --recorded" in ran.err) == (2, True), ran
    assert (home.payloads_path.read_bytes(), files_with(home, "another")) == (before, ["payloads.jsonl"])
    home.gateway().close()
    assert (files_with(home), kept_ids(home)) == ([], {other})


def test_a_restored_payload_file_is_erased_again_with_no_key(home, token, gateway, cli):
    gateway.call(token, read())
    backup = home.payloads_path.read_bytes()
    erase(cli, "--contains", TEXT)
    home.payloads_path.write_bytes(backup)
    home.key_path("governance-layer").unlink()
    assert (erase(cli, "--recorded")["removedLines"], files_with(home)) == (2, [])


def test_an_erasure_holds_up_no_revocation_while_the_index_is_missing(home, token, cli, monkeypatch):
    with home.gateway([Echo()]) as gateway:
        gateway.call(token, read())
    erase(cli, "--contains", TEXT)
    index_of(home).unlink()
    monkeypatch.setattr(replica, "_MOST_READ_UNDER_LOCK", 2)
    assert token in home.revoke(token).grants


def test_the_frozen_erasure_opens(tmp_path, monkeypatch):
    home = pfc.Home(shutil.copytree(SAMPLE, tmp_path / "frozen"))
    assert gaps_of(home) == dict.fromkeys([*ERASED, "erased-terms"], 1)
    with home.ledger() as ledger:
        monkeypatch.setattr(PayloadFile, "remove", lambda *_: 7)
        assert sweeping.sweep(ledger, PayloadFile(home.payloads_path), trust_hint=True) == 0
        (home.path / "payloads.jsonl.erased-v1").unlink()
        assert sweeping.sweep(ledger, PayloadFile(home.payloads_path), trust_hint=True) == 7


_CALLS_UNTIL_TOLD = """
import pathlib, sys, pfc
from tests.erasing.support import Echo, read
with pfc.Home().gateway([Echo()]) as gateway:
    while not pathlib.Path(sys.argv[2]).exists():
        gateway.call(sys.argv[1], read("bystander"))
"""


@pytest.mark.slow
def test_gateways_in_other_processes_lose_nothing(home, token, gateway, cli, tmp_path):
    command = [sys.executable, "-c", _CALLS_UNTIL_TOLD, token, tmp_path / "stop"]
    others = [subprocess.Popen(command, cwd=ROOT) for _ in range(2)]
    try:
        for _ in range(10):
            size = home.ledger_path.stat().st_size
            eventually(lambda size=size: home.ledger_path.stat().st_size > size)
            erase(cli, "--receipt", gateway.call(token, read()).receipt_id)
            assert files_with(home) == []
    finally:
        (tmp_path / "stop").touch()
        assert [each.wait(60) for each in others] == [0, 0]
    assert gaps_of(home) == dict.fromkeys(ERASED, 10)


def _erase_until(step, home, cli):
    """In a child, which ends at once before that step that changes a file. Returns whether it got that far."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    steps = iter(range(step))

    def fatal(original):
        return lambda *given, **more: os._exit(9) if next(steps, None) is None else original(*given, **more)

    try:
        for name in ("write", "fsync", "fdatasync", "replace", "unlink", "chmod", "ftruncate"):
            setattr(os, name, fatal(getattr(os, name)))
        cli("erase", "--contains", TEXT, "--yes", "--home", home.path)
    finally:
        os._exit(0)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_crash_at_any_step_leaves_the_call_whole_or_recorded_as_erased(home, token, cli, tmp_path):
    with home.gateway([Echo()]) as gateway:
        gateway.call(token, read())
        other = gateway.call(token, read("another")).receipt_id
    found = set()
    for step in range(100):
        copy = pfc.Home(shutil.copytree(home.path, tmp_path / str(step)))
        crashed = _erase_until(step, copy, cli)
        is_recorded = b"ERASURE" in copy.ledger_path.read_bytes()
        found.add((is_recorded, bool(files_with(copy)), (copy.path / "payloads.jsonl.draft").exists()))
        assert gaps_of(copy).keys() <= ERASED
        if is_recorded:
            copy.gateway().close()
        else:
            erase(cli, "--contains", TEXT, "--home", copy.path)
        assert (files_with(copy), files_with(copy, "another")) == ([], ["payloads.jsonl"])
        assert (kept_ids(copy), gaps_of(copy)) == ({other}, dict.fromkeys(ERASED, 1))
        if not crashed:
            break
    assert found == {(False, True, False), (True, True, False), (True, True, True), (True, False, False)}
