"""People who sign with the real ssh-keygen and ssh-agent, which also accepts what pfc records."""

import json
import os
import subprocess

import pytest

import pfc
from pfc.format.consents import Consent
from tests.approvals.support import eventually
from tests.conformance.credentials import FixedPerson
from tests.gateway.support import READ, Files, outcomes
from tests.manual import blocks, shell


@pytest.fixture(autouse=True)
def _no_real_agent(monkeypatch):
    for name in ("SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def agent(tmp_path_factory, monkeypatch):
    socket = tmp_path_factory.mktemp("s") / "agent"
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as running:
        try:
            monkeypatch.setenv("SSH_AUTH_SOCK", str(socket))
            eventually(lambda: subprocess.run(["ssh-add", "-l"], capture_output=True).returncode == 1)
            yield
        finally:
            running.terminate()


def new_key(path, kind="ed25519", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", path], check=True)
    return path


def openssh_accepts(consent, public_key, folder):
    signers, signature = folder / "signers", folder / "signature"
    signers.write_text(f"{consent.statement.person} {public_key}\n")
    signature.write_text(f"-----BEGIN SSH SIGNATURE-----\n{consent.signature}\n-----END SSH SIGNATURE-----\n")
    command = ["ssh-keygen", "-Y", "verify", "-n", "pfc", "-f", signers, "-s", signature]
    done = subprocess.run(
        [*command, "-I", consent.statement.person], input=consent.statement.message, capture_output=True
    )
    return done.returncode == 0


def recorded_consents(home):
    payloads = (json.loads(line)["payload"] for line in home.ledger_path.read_text().splitlines())
    found = (payload.get("extensions", payload).get("consent") for payload in payloads)
    return [Consent.model_validate(each) for each in found if each]


def ok(ran):
    assert ran.status == 0, ran
    return ran


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
def test_people_grant_and_approve_with_a_key_file_and_with_the_agent(kind, home, cli, agent, tmp_path):
    alice, bob = new_key(tmp_path / "alice", kind), new_key(tmp_path / "bob's key", kind)
    subprocess.run(["ssh-add", "-q", bob], check=True)
    bob.unlink()
    as_alice, as_bob = ("--as", "alice", "--key", alice), ("--as", "bob", "--key", f"{bob}.pub")
    ok(cli("person", "add", "alice", "--ssh-key", f"{alice}.pub", "--admin", "--yes"))
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", alice], text=True).split()[1]
    assert fingerprint in ok(cli("person", "require", *as_alice, "--yes")).err
    assert cli("person", "add", "bob", "--ssh-key", f"{bob}.pub", "--yes").status == 1
    ok(cli("person", "add", "bob", "--ssh-key", f"{bob}.pub", "--approve-only", *as_alice, "--yes"))
    people = cli("person", "list", "--json").json
    assert [(each["name"], each["admin"]) for each in people] == [("alice", True), ("bob", False)]

    granting = ("grant", "--tool", "files:read", "--require-approval", "--approver", "bob")
    assert "--as NAME" in cli(*granting).err
    assert "may not grant" in cli(*granting, *as_bob).err
    assert "is not a key with which" in cli(*granting, "--as", "alice", "--key", f"{bob}.pub").err
    assert "ssh-agent holds none" in cli(*granting, "--as", "alice").err
    token = ok(cli(*granting, *as_alice)).out.strip()
    ok(cli("key", "rotate", "gateway", *as_alice))
    ok(cli("key", "register", "spare", *as_alice))
    with home.gateway([Files()]) as gateway:
        for signer in (as_bob, as_bob[:2]):
            with pytest.raises(pfc.CallRefusedError) as refused:
                gateway.call(token, READ)
            assert cli("approve", refused.value.request_id, *as_alice, "--yes").status == 1
            ok(cli("deny", refused.value.request_id, *signer))
            ok(cli("approve", refused.value.request_id, *signer, "--yes"))
            receipt = gateway.call(token, READ).receipt_id
    ok(cli("person", "remove", people[1]["credentials"][0]["id"], *as_bob, "--yes"))
    ok(cli("export", receipt, "-o", tmp_path / "call.json"))
    verdict = ok(cli("verify", tmp_path / "call.json", "--trust", home.trust_path, "--require-person")).out
    assert "alice (SSH key" in verdict
    assert "approval of bob (SSH key" in verdict
    assert outcomes(home) == ["refused", "success"] * 2

    keys = {each["name"]: each["credentials"][0]["publicKey"] for each in people}
    consents = recorded_consents(home)
    assert len(consents) == 10
    assert all(openssh_accepts(each, keys[each.statement.person], tmp_path) for each in consents)
    assert not openssh_accepts(consents[0], keys["bob"], tmp_path)


@pytest.mark.parametrize("key_type", ["sk-ssh-ed25519@openssh.com", "sk-ecdsa-sha2-nistp256@openssh.com"])
def test_openssh_reads_a_security_keys_signature_as_pfc_does(key_type, home, tmp_path):
    person = FixedPerson("alice", key_type)
    home.add_person("alice", person.credential)
    assert home.grant(["files:read"], person=person).granted_by.signed_with == "SSH security key"
    assert openssh_accepts(*recorded_consents(home), person.credential.public_key, tmp_path)


def test_a_key_with_a_passphrase_is_unlocked_by_openssh(home, cli, tmp_path, monkeypatch):
    key, asker = new_key(tmp_path / "alice", passphrase="made up"), tmp_path / "askpass"
    home.add_person("alice", f"{key}.pub")
    monkeypatch.setenv("SSH_ASKPASS", str(asker))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    for passphrase, status in (("wrong", 2), ("made up", 0)):
        asker.write_text(f"#!/bin/sh\necho {passphrase}\n")
        asker.chmod(0o700)
        assert cli("grant", "--tool", "files:read", "--as", "alice", "--key", key).status == status
    assert len(home.grants()) == 1


def test_the_commands_of_the_page_on_people_run(tmp_path):
    shell("pfc init; ssh-keygen -q -t ed25519 -N '' -f alice; ssh-keygen -q -t ecdsa -N '' -f bob", tmp_path)
    shell(blocks("docs/people.md", "sh")[0], tmp_path)
    home = pfc.Home(os.environ["PFC_HOME"])
    assert [each.granted_by.name for each in home.grants()] == ["alice"]
    assert home.trust().person_required
