"""Checkpoints beside a live ledger: the floor against rollback, and cosigning off the call path."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

import pfc
from pfc.audit.checkpoints import read_checkpoints
from pfc.errors import RollbackError
from pfc.evidence.keeper import CheckpointKeeper
from pfc.evidence.kept import KeptCheckpoints
from pfc.evidence.witness.server import WitnessServer
from pfc.evidence.witness.state import Witness
from pfc.format.times import SECOND
from pfc.ledger.index import index_path
from pfc.verify.rules.checkpoints import log_key
from tests.evidence.support import WITNESSES, cut_last_entry, mentions, read_file
from tests.evidence.witness.support import stalled


@contextmanager
def keeper_of(home, owner="gateway", **options):
    with home.ledger() as ledger:
        yield CheckpointKeeper(ledger, lambda: home.key(owner), home.trust(), **options)


def test_a_running_keeper_follows_the_ledger(home, grant):
    with keeper_of(home, interval=0.01) as keeper, keeper:
        grant("files:read")
        while (latest := keeper.kept.latest()) is None or latest.size < 6:
            time.sleep(0.01)
    assert latest.size == 6


def test_a_gateway_leaves_a_cosigned_checkpoint_of_its_last_call(home, grant, witness, cli):
    with home.gateway() as gateway:
        read_file(gateway, grant("files:read"))
    history = KeptCheckpoints(home.ledger_path).witnessed_path
    ran = cli("verify", home.ledger_path, "--trust", home.trust_path, "--checkpoint", history, "--json")
    assert mentions(
        ran.json["notes"], "complete through entry 7, by a checkpoint that 1 witness had cosigned"
    )
    assert (ran.json["ok"], ran.json["notEstablished"]) == (True, [])


def test_a_running_gateway_refuses_every_call_once_a_revocation_is_cut_off(home, grant, cli):
    token = grant("files:read")
    with home.gateway() as gateway:
        read_file(gateway, token)
        assert cli("revoke", token).status == 0
        cut_last_entry(home.ledger_path)
        for _ in range(2):
            with pytest.raises(pfc.CallRefusedError, match="Put the newest copy") as refused:
                read_file(gateway, token)
            assert refused.value.codes == ("FRESHNESS_VIOLATION",)


def test_a_new_gateway_refuses_a_rolled_back_ledger_until_it_is_restored(home, grant, cli):
    token = grant("files:read")
    cli("revoke", token)
    whole = home.ledger_path.read_bytes()
    cut_last_entry(home.ledger_path)
    index_path(home.ledger_path).unlink()
    with home.gateway() as gateway:
        for expected in ("FRESHNESS_VIOLATION", "TOKEN_REVOKED"):
            with pytest.raises(pfc.CallRefusedError) as refused:
                read_file(gateway, token)
            assert refused.value.codes == (expected,)
            home.ledger_path.write_bytes(whole)


def test_a_ledger_with_another_history_is_never_signed(home, grant, tmp_path):
    fork = pfc.Home(shutil.copytree(home.path, tmp_path / "fork"))
    grant("files:read")
    with keeper_of(home) as keeper:
        signed = keeper.checkpoint()
    with fork.gateway() as gateway:
        for _ in range(3):
            with pytest.raises(pfc.CallRefusedError):
                read_file(gateway, "no such token")
    shutil.copy(fork.ledger_path, home.ledger_path)
    with pfc.Ledger(home.ledger_path) as unguarded, pytest.raises(RollbackError, match="does not begin with"):
        CheckpointKeeper(unguarded, lambda: home.key("gateway"), home.trust()).checkpoint()
    assert keeper.kept.latest() == signed


def test_a_damaged_checkpoint_file_stops_writers_and_says_what_to_do(home, grant):
    KeptCheckpoints(home.ledger_path).latest_path.write_text("damaged\n")
    with pytest.raises(RollbackError, match="replace or delete"):
        grant("files:read")


def test_a_rollback_of_the_whole_home_is_seen_only_from_outside(home, grant, witness, cli, tmp_path):
    token = grant("files:read")
    restored = pfc.Home(shutil.copytree(home.path, tmp_path / "restored"))
    cli("revoke", token)
    with restored.gateway() as gateway:
        assert read_file(gateway, token) == "contents"
    assert cli("verify", restored.ledger_path, "--trust", home.trust_path).status == 0
    assert cli("witness", "fetch", "--trust", home.trust_path, "-o", tmp_path / "seen").status == 0
    assert cli("verify", restored.ledger_path, "--checkpoint", tmp_path / "seen").status == 1


def test_a_key_that_no_audit_would_accept_signs_no_checkpoint(home):
    with keeper_of(home, "orchestrator") as keeper, pytest.raises(pfc.KeyFileError, match="No checkpoint"):
        keeper.checkpoint()
    assert keeper.kept.latest() is None


def test_calls_go_on_while_a_witness_is_stalled_and_the_audit_shows_the_gap(
    home, grant, cli, caplog, monkeypatch
):
    monkeypatch.setattr("pfc.limits.WITNESS_WAIT_SECONDS", 600)
    monkeypatch.setattr("pfc.evidence.keeper._WAIT_ON_STOP_SECONDS", 0.01)
    token = grant("files:read")
    with stalled() as (url, asked):
        cli("witness", "trust", WITNESSES[0].as_witness, "--url", url)
        with home.gateway() as gateway:
            assert asked.wait(30)
            assert [read_file(gateway, token) for _ in range(3)] == ["contents"] * 3
            assert not caplog.records  # The keeper has not yet given up, so no call waited for that.
    latest = KeptCheckpoints(home.ledger_path).latest_path
    ran = cli(
        "verify", home.ledger_path, "--trust", home.trust_path, "--checkpoint", latest, "--json", "--strict"
    )
    assert (ran.status, ran.json["ok"]) == (3, True)
    assert mentions(ran.json["notEstablished"], "That witnesses saw the last 12 entries")


def test_a_witness_that_comes_back_is_asked_again_and_its_outage_is_logged_once(home, witness, caplog):
    key = log_key(home.trust().origin, home.key("gateway").public_key)
    witness.witness.remove_log(key)
    with keeper_of(home) as keeper:
        assert [len(keeper.checkpoint().note.signatures) for _ in range(2)] == [1, 1]
        witness.witness.add_log(key)
        assert [len(keeper.checkpoint().note.signatures) for _ in range(2)] == [2, 2]
    assert len(caplog.records) == len(list(read_checkpoints(keeper.kept.witnessed_path))) == 1


def test_a_late_cosignature_that_would_frame_the_gateway_is_not_kept(home, cli, tmp_path, caplog):
    ahead = Witness.create(tmp_path / "ahead.db", "example.org/ahead", lambda: home.clock() / SECOND + 60)
    ahead.add_log(log_key(home.trust().origin, home.key("gateway").public_key))
    with WitnessServer(ahead).running() as server:
        cli("witness", "trust", ahead.key, "--url", server.url)
        with keeper_of(home) as keeper:
            assert not keeper.checkpoint().note.lines_of(ahead.key)
    assert "Compare the two clocks" in caplog.text
    assert not keeper.kept.witnessed_path.exists()


def test_keepers_that_share_a_ledger_leave_one_consistent_history(home, grant, witness, cli):
    def work(_):
        with keeper_of(home) as keeper:
            for _ in range(3):
                grant("files:read")
                keeper.checkpoint()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    cli("checkpoint")
    history = KeptCheckpoints(home.ledger_path).witnessed_path
    assert (
        cli(
            "verify", home.ledger_path, "--trust", home.trust_path, "--checkpoint", history, "--strict"
        ).status
        == 0
    )


def test_the_gateway_adds_its_signature_so_that_witnesses_take_what_governance_signed(home, witness):
    with keeper_of(home, "governance-layer") as keeper:
        refused = keeper.checkpoint()
        assert keeper.checkpoint() == refused
    with keeper_of(home, "orchestrator") as keeper:
        assert keeper.checkpoint() == refused
    with keeper_of(home) as keeper:
        cosigned = keeper.checkpoint()
    assert [line.name for line in cosigned.note.signatures[1:]] == [refused.origin, witness.witness.key.name]
    report = pfc.verify_ledger(home.ledger_path, trust=home.trust(), checkpoints=[keeper.kept.witnessed_path])
    assert (report.ok, report.not_established) == (True, [])


def test_a_kept_checkpoint_whose_signature_is_damaged_is_not_handed_out(home):
    with keeper_of(home) as keeper:
        sound = keeper.checkpoint()
        line = replace(sound.note.signatures[0], value=bytes(64))
        keeper.kept.save(replace(sound, note=replace(sound.note, signatures=(line,))))
        assert keeper.checkpoint() == keeper.kept.latest() == sound


def test_closing_a_gateway_does_not_bring_back_a_deleted_home(home, grant, tmp_path):
    with home.gateway() as gateway:
        gateway.admit(grant("files:read"), pfc.Call("files", "read"))
        shutil.rmtree(home.path.rename(tmp_path / "deleted"), ignore_errors=True)
    assert not home.path.exists()
