"""`pfc checkpoint`, `pfc export` and `pfc witness`, as a user runs them."""

import json
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import pfc
from pfc.demo.forgery import read_jsonl
from tests.evidence.support import WITNESSES, cut_last_entry, mentions, read_file

ONE, TWO = (str(key.as_witness) for key in WITNESSES[:2])


@pytest.fixture
def call(home, grant):
    """The boundary of one finished call."""
    with home.gateway() as gateway:
        read_file(gateway, grant("files:read"))
    return read_jsonl(home.ledger_path)[-2]["payload"]


def test_a_checkpoint_fixes_the_tail_and_catches_its_loss(home, call, cli, tmp_path):
    file = tmp_path / "checkpoint"
    assert cli("checkpoint", "-o", file).status == 0
    assert cli("checkpoint").out == cli("checkpoint", "--json").json["checkpoint"] == file.read_text("utf-8")
    assert "complete through entry 7" in cli("verify", home.ledger_path, "--checkpoint", file).out

    cut_last_entry(home.ledger_path)
    assert cli("verify", home.ledger_path).status == 0
    ran = cli("verify", home.ledger_path, "--checkpoint", file)
    assert (ran.status, "the tail was cut" in ran.out) == (1, True)
    assert cli("verify", home.ledger_path, "--checkpoint", file, "--receipt", call["receiptId"]).status == 1
    assert cli("checkpoint", "-o", file).status == 2
    assert "\n8\n" in file.read_text("utf-8")


def test_the_revoker_is_handed_a_checkpoint_even_without_the_gateway_key(home, call, cli, tmp_path):
    home.key_path("gateway").unlink()
    file = tmp_path / "checkpoint"
    file.write_text(cli("revoke", call["delegation"]["tokenId"], "--json").json["checkpoint"], "utf-8")
    assert "complete through entry 8" in cli("verify", home.ledger_path, "--checkpoint", file).out


def test_a_revocation_stands_whatever_becomes_of_its_checkpoint(home, call, cli, tmp_path):
    token, file = call["delegation"]["tokenId"], tmp_path / "checkpoint"
    ran = cli("revoke", token, "-o", tmp_path / "no-such-folder" / "checkpoint")
    assert (ran.status, "The revocation stands" in ran.err) == (0, True)
    assert cli("revoke", token, "-o", file).status == 0
    assert ran.out.endswith("\n\n" + file.read_text("utf-8"))


@pytest.mark.parametrize("command", ["rotate", "revoke"])
def test_whoever_ends_a_key_can_save_the_checkpoint(home, cli, tmp_path, command):
    subject = "gateway" if command == "rotate" else home.key("gateway").key_id
    assert cli("key", command, subject, "-o", tmp_path / "checkpoint").status == 0
    verify = ["verify", home.ledger_path, "--checkpoint", tmp_path / "checkpoint"]
    assert "0 entries lie past it" in cli(*verify).out
    cut_last_entry(home.ledger_path)
    assert cli(*verify).status == 1


def test_a_file_that_is_no_checkpoint_is_named(home, cli):
    ran = cli("verify", home.ledger_path, "--checkpoint", home.trust_path)
    assert (ran.status, "no readable checkpoint: no signature line" in ran.err) == (2, True)


def test_a_bundle_is_shown_as_its_chain_and_takes_no_option_of_a_ledger(home, call, cli, tmp_path):
    bundle = tmp_path / "bundle.json"
    cli("export", call["receiptId"], "-o", bundle)
    verify = ["verify", bundle, "--trust", home.trust_path]
    assert "call: gateway allowed read.call on files:read" in cli(*verify, "--receipt", call["receiptId"]).out
    assert "another call" in cli(*verify, "--receipt", "bnd_other").err
    assert "is for a ledger" in cli(*verify, "--checkpoint", home.path / "ledger.checkpoint").err
    assert cli(*verify, "--receipt", read_jsonl(home.ledger_path)[-1]["refId"]).status == 0


def test_a_stranger_verifies_a_bundle_with_the_trust_file_alone(home, call, cli, cli_process, tmp_path):
    bundle, trust = tmp_path / "bundle.json", shutil.copy(home.trust_path, tmp_path)
    assert cli("export", call["receiptId"], "-o", bundle).status == 0
    shutil.rmtree(home.path)
    ran = cli_process("verify", bundle, "--trust", trust, "--json")
    assert (ran.status, ran.json["valid"], ran.json["receiptId"]) == (0, True, call["receiptId"])
    assert mentions(ran.json["notEstablished"], "revoked")
    assert not home.path.exists()
    assert cli("verify", bundle, "--trust", trust, "--strict").status == 3
    assert cli("verify", bundle).status == 2


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text), sort_keys=True) + "\n",
        lambda text: "\n\n" + json.dumps(json.loads(text), sort_keys=True, indent="\t").replace("/", "\\/"),
    ],
    ids=["windows", "one-line", "reformatted"],
)
def test_a_bundle_verifies_however_it_was_saved(home, call, cli, tmp_path, resave):
    bundle = tmp_path / "bundle.json"
    cli("export", call["receiptId"], "-o", bundle, "--disclose")
    bundle.write_bytes(resave(bundle.read_text("utf-8")).encode())
    assert cli("verify", bundle, "--trust", home.trust_path).status == 0


def test_a_disclosure_is_private_and_needs_the_payload_file(home, call, cli, tmp_path):
    (bundle := tmp_path / "bundle.json").touch(0o644)
    cli("export", call["receiptId"], "-o", bundle, "--disclose")
    assert stat.S_IMODE(bundle.stat().st_mode) == 0o600
    bundle.write_bytes(bundle.read_bytes().replace(b"/srv/notes.txt", b"/srv/other.txt"))
    ran = cli("verify", bundle, "--trust", home.trust_path)
    assert (ran.status, "PAYLOAD_HASH_MISMATCH" in ran.out) == (1, True)

    cut_last_entry(home.payloads_path)
    assert cli("export", call["receiptId"], "-o", bundle, "--disclose").status == 0
    assert list(json.loads(bundle.read_bytes())["disclosed"]) == ["payload"]

    home.payloads_path.unlink()
    ran = cli("export", call["receiptId"], "-o", bundle, "--disclose")
    assert (ran.status, "Export without --disclose" in ran.err) == (2, True)


def test_export_names_a_call_and_spares_the_home_own_files(home, call, cli, tmp_path):
    assert "no call" in cli("export", call["delegation"]["tokenId"], "-o", tmp_path / "bundle").err
    home.name_token("notes", call["delegation"]["tokenId"])
    key = Path(shutil.copy(home.key_path("gateway"), tmp_path))
    names = ["grants/notes.json", "pfc.toml", "approvals.toml", "logins/wiki.json", "keys/policies/secret"]
    others = [home.payloads_path, key, *(home.path / name for name in names)]
    for own in (home.ledger_path, home.trust_path, home.key_path("gateway"), *others):
        own.parent.mkdir(exist_ok=True)
        own.touch()
        before = own.read_bytes()
        assert cli("export", call["receiptId"], "-o", own, "--key", key).status == 2
        assert own.read_bytes() == before


def test_witnesses_and_the_quorum_are_set_in_the_trust_file(home, cli):
    assert cli("witness", "trust", ONE, "--url", "https://one.example/", "--json").json["quorum"] == 1
    assert cli("witness", "trust", TWO, "--json").json["quorum"] == 1
    cli("witness", "trust", ONE, "--quorum", 2)
    expected = [{"key": ONE, "url": "https://one.example"}, {"key": TWO}]
    before = home.trust_path.read_bytes()
    assert (json.loads(before)["witnesses"], home.trust().quorum) == (expected, 2)

    for bad in (
        ["trust", ONE[:-2]],
        ["trust", WITNESSES[2].as_log],
        ["trust", TWO, "--quorum", 3],
        ["trust", TWO, "--url", "two.example"],
        ["untrust", "nobody"],
        ["untrust", WITNESSES[0].name],
    ):
        assert cli("witness", *bad).status == 2
    assert home.trust_path.read_bytes() == before
    assert cli("witness", "untrust", WITNESSES[0].name, "--quorum", 1).status == 0
    assert [each.key for each in home.trust().witnesses] == [TWO]


def test_a_witness_command_names_what_is_wrong(cli):
    assert "pfc witness init" in cli("witness", "serve").err
    assert "cannot name a witness" in cli("witness", "init", "two words").err


def test_a_killed_witness_still_refuses_a_second_history(home, grant, cli, tmp_path):
    folder, fork = tmp_path / "witness", tmp_path / "fork"
    key = cli("witness", "init", "example.org/witness", "--home", folder).out
    cli("witness", "add-log", cli("witness", "log-key").out, "--home", folder)
    shutil.copytree(home.path, fork)
    grant("files:read")
    cli("grant", "--tool", "files:write", "--home", fork)

    command = [sys.executable, "-m", "pfc", "witness", "serve", "--port", "0", "--home", folder]
    for history, cosigners in [(home.path, ["example.org/witness"]), (fork, [])]:
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                cli("witness", "trust", key, "--url", server.stderr.readline().split()[-1], "--home", history)
                assert cli("checkpoint", "--json", "--home", history).json["witnesses"] == cosigners
            finally:
                server.send_signal(signal.SIGKILL)
            assert ("Refused" in server.stderr.read()) == (not cosigners)


def test_a_revokers_checkpoint_never_replaces_the_key(home, grant, cli, tmp_path):
    key = shutil.copy(home.key_path("orchestrator"), tmp_path)
    ran = cli("revoke", grant("files:read"), "--key", key, "-o", key)
    assert (ran.status, "was not saved" in ran.err) == (0, True)
    assert pfc.SigningKey.load(key).key_id == home.key("orchestrator").key_id
