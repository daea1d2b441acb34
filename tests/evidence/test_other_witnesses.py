"""Witnesses that differ from ours: an ML-DSA key, a second URL, and one key for each ledger."""

import time
from dataclasses import replace

import pytest

import pfc
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.mldsa import cosigned_message
from pfc.tlog.note import KeyType, Signature, SignatureError
from tests.conformance.cases.witnesses import KEY, PRIVATE_KEY
from tests.evidence.witness.support import stand_in


def cosignature(checkpoint, at):
    value = at.to_bytes(8) + PRIVATE_KEY.sign(cosigned_message(KEY.name, at, checkpoint.note.text))
    return Signature(KEY.name, KEY.key_id, value)


def test_an_ml_dsa_witness_cosigns_at_one_url_and_publishes_at_another(home, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("pfc.limits.WITNESS_WAIT_SECONDS", 60)
    checkpoint = home.checkpoint()
    line = cosignature(checkpoint, int(time.time()))
    cosigned = checkpoint.with_signatures([line])
    with (
        stand_in(lambda _: (200, f"{cosignature(checkpoint, 0)}{line}", {})) as submitting,
        stand_in(lambda _: (200, str(cosigned), {})) as monitoring,
    ):
        assert cli("witness", "trust", str(KEY), "--monitor-url", monitoring).status == 0
        assert cli("witness", "fetch", "-o", tmp_path / "latest").status == 0
        assert cli("witness", "trust", str(KEY), "--url", submitting).status == 0
        assert home.checkpoint() == cosigned
        assert cli("witness", "fetch", "-o", tmp_path / "latest").status == 0
    report = pfc.verify_ledger(home.ledger_path, trust=home.trust(), checkpoints=[tmp_path / "latest"])
    assert (report.ok, report.not_established) == (True, [])


def test_an_ml_dsa_cosignature_holds_for_its_own_time_and_tree_alone(home):
    checkpoint = home.checkpoint()
    line = cosignature(checkpoint, 7)
    assert checkpoint.with_signatures([line]).note.cosigned_at(KEY) == 7
    origin, size, root, key = checkpoint.origin, checkpoint.size, checkpoint.root, home.key("gateway")
    others = [
        ("other", size, root),
        ("o" * 256, size, root),
        (origin, size + 1, root),
        (origin, size, bytes(32)),
    ]
    forged = [Checkpoint.sign(*fields, key).with_signatures([line]) for fields in others]
    for value in ((8).to_bytes(8) + line.value[8:], line.value[:-1], line.value + b"\0", b"\0"):
        forged.append(checkpoint.with_signatures([replace(line, value=value)]))
    for each in forged:
        with pytest.raises(SignatureError):
            each.note.cosigned_at(KEY)


def test_a_witness_with_both_types_of_key_counts_once(home):
    home.trust_witness(str(KEY))
    with pytest.raises(pfc.InputError, match="listed twice"):
        home.trust_witness(str(replace(KEY, type=KeyType.WITNESS, public_key=bytes(32))))


def test_a_witness_that_follows_the_checkpoint_signer_survives_a_rotation(home, witness, cli, tmp_path):
    assert cli("key", "register", "checkpoint-signer").status == 0
    assert cli("witness", "add-log", *home.log_keys(), "--home", tmp_path / "witness").status == 0
    assert cli("key", "rotate", "gateway").status == 0
    assert cli("witness", "fetch", "-o", tmp_path / "latest").status == 0
    report = pfc.verify_ledger(home.ledger_path, trust=home.trust(), checkpoints=[tmp_path / "latest"])
    assert (report.ok, report.not_established) == (True, [])
