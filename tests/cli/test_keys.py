"""`pfc init`, `pfc key`, and where private keys live."""

import shutil
import stat

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

import pfc
from pfc.demo.stage import ALLOWED, decision
from pfc.format.keys import public_key_to_pem
from tests.gateway.support import READ, Files, outcomes

GRANT = ("grant", "--tool", "files:read", "--json")


def statuses(cli, owner):
    return [row["status"] for row in cli("key", "list", "--json").json if row["owner"] == owner]


def test_init_makes_private_pkcs8_keys_and_never_overwrites(cli, tmp_path):
    assert cli("init", "--origin", "example.com/a", "--json").json["origin"] == "example.com/a"
    keys = {path: path.read_bytes() for path in (tmp_path / "home" / "keys").glob("*.pem")}
    assert {path.stem for path in keys} == {"governance", "orchestrator", "gateway", "approver"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in keys} == {0o600}
    assert all(pem.startswith(b"-----BEGIN PRIVATE KEY-----") for pem in keys.values())
    assert cli("init").status == 2
    (tmp_path / "home" / "ledger.jsonl").unlink()
    assert "restore it" in cli("init").err
    assert keys == {path: path.read_bytes() for path in keys}


def test_passphrases(cli, monkeypatch):
    assert "PFC_PASSPHRASE" in cli("init", "--passphrase").err
    monkeypatch.setenv("PFC_PASSPHRASE", "sésame")
    assert cli("init", "--passphrase").status == cli("key", "rotate", "orchestrator").status == 0
    home, token = pfc.Home(), cli(*GRANT).json["tokenId"]
    assert b"ENCRYPTED" in home.key_path("orchestrator").read_bytes()
    monkeypatch.setenv("PFC_PASSPHRASE", "other")
    assert "passphrase is wrong" in cli(*GRANT).err
    monkeypatch.delenv("PFC_PASSPHRASE")
    assert "needs a passphrase" in cli(*GRANT).err
    with pfc.Home().gateway([Files()]) as gateway:
        assert decision(gateway.call, token, READ) == ALLOWED


def test_the_governance_key_can_live_elsewhere(cli, tmp_path):
    vault, home = tmp_path / "vault.pem", pfc.Home()
    assert cli("init", "--governance-key", vault).status == 0
    assert "--key" in cli(*GRANT).err
    assert cli("key", "rotate", "governance", "--key", vault).status == 0
    assert statuses(cli, "governance-layer") == ["revoked", "active"]
    token, other = (cli(*GRANT, "--key", vault).json["tokenId"] for _ in range(2))
    assert cli("revoke", other).status == 0
    assert not home.key_path("governance-layer").exists()
    for owner in ("orchestrator", "approver"):
        home.key_path(owner).unlink()
    with home.gateway([Files()]) as gateway:
        assert [decision(gateway.call, used, READ) for used in (token, other)] == [ALLOWED, "TOKEN_REVOKED"]
    assert outcomes(home) == ["success", "refused"]


def test_rotating_a_linked_key_keeps_it_out_of_the_home(cli, home, tmp_path):
    link = home.key_path("governance-layer")
    link.symlink_to(shutil.move(link, tmp_path / "vault.pem"))
    new = cli("key", "rotate", "governance", "--json").json["keyId"]
    assert link.is_symlink()
    assert pfc.SigningKey.load(tmp_path / "vault.pem").key_id == new


def test_a_running_gateway_follows_a_rotation(cli, home, grant):
    token = grant("files:read")
    with home.gateway([Files()]) as gateway:
        earlier = gateway.call(token, READ).receipt_id
        assert cli("key", "rotate", "gateway").status == 0
        gateway.call(token, READ)
    assert statuses(cli, "gateway") == ["revoked", "active"]
    assert outcomes(home) == ["success"] * 2
    assert cli("verify", home.ledger_path, "--receipt", earlier).status == 0


def test_a_rotation_lets_a_call_in_flight_finish(cli, home, grant, monkeypatch):
    with home.gateway() as gateway:
        admission = gateway.admit(grant("files:read"), READ)
        monkeypatch.setattr("pfc.signing.keyring.sleep", lambda _: gateway.complete(admission, True, {}))
        assert cli("key", "rotate", "gateway").err == ""
    assert cli("verify", home.ledger_path, "--json").json["calls"]["outcomeUnknown"] == 0


def test_a_stolen_key_gets_no_time_and_loses_its_grants(cli, home, grant):
    token = grant("files:read")
    with home.gateway() as gateway:
        admission = gateway.admit(token, READ)
        assert "1 call" in cli("key", "rotate", "gateway", "--stolen").err
        gateway.complete(admission, True, {})
        assert cli("key", "rotate", "orchestrator", "--stolen", "--json").json["revokedGrants"] == [token]
        assert gateway.admit(token, READ).codes == ("TOKEN_REVOKED",)
    ran = cli("verify", home.ledger_path, "--json")
    assert (ran.status, ran.json["calls"]["outcomeUnknown"]) == (0, 1)


@pytest.mark.parametrize("command", ["rotate", "revoke"])
def test_a_key_revocation_cannot_be_cut_off_unnoticed(cli, home, tmp_path, command):
    before = home.ledger_path.read_bytes()
    ran = cli("key", command, "gateway" if command == "rotate" else home.key("gateway").key_id, "--json")
    (tmp_path / "checkpoint").write_text(ran.json["checkpoint"], encoding="utf-8")
    assert cli("verify", home.ledger_path, "--checkpoint", tmp_path / "checkpoint").status == 0
    home.ledger_path.write_bytes(before)
    assert cli("verify", home.ledger_path, "--checkpoint", tmp_path / "checkpoint").status == 1


def test_register_and_revoke(cli, home, tmp_path):
    key, public = pfc.SigningKey.generate(), tmp_path / "public.pem"
    public.write_text(public_key_to_pem(key.public_key), encoding="utf-8-sig", newline="\r\n")
    assert cli("key", "register", "remote", "--public-key", public, "--json").json["keyId"] == key.key_id
    assert "already registered" in cli("key", "register", "other", "--public-key", public).err
    key.save(tmp_path / "private.pem")
    assert cli("key", "revoke", home.key("gateway").key_id, "--key", tmp_path / "private.pem").status == 1
    assert cli("key", "revoke", key.key_id, "--key", tmp_path / "private.pem").status == 0
    assert (statuses(cli, "remote"), statuses(cli, "gateway")) == (["revoked"], ["active"])
    assert cli("key", "register", "../agent", "--ttl", "30d").status == 0
    assert home.key_path("../agent").parent == home.keys_path
    assert home.key("../agent").key_id in cli("key", "list").out
    assert outcomes(home) == []


def test_a_refused_key_command_changes_nothing(cli, home):
    def contents():
        return {path: path.read_bytes() for path in (home.ledger_path, *home.keys_path.iterdir())}

    shutil.copy(home.key_path("approver"), home.key_path("impostor"))
    before, gateway_key = contents(), home.key_path("gateway")
    for arguments, cause in (
        (["register", "gateway"], "pfc key rotate"),
        (["register", ""], "empty"),
        (["register", "\udcff"], "surrogate"),
        (["rotate", "\udcff"], "surrogate"),
        (["register", "agent", "--ttl", "soon"], "not a duration"),
        (["register", "agent", "--public-key", gateway_key], "not an Ed25519 public key"),
        (["register", "agent", "--key", gateway_key], "KEY_OWNER_MISMATCH"),
        (["rotate", "approver", "--key", gateway_key], "KEY_OWNER_MISMATCH"),
        (["rotate", "nobody"], "no key file"),
        (["rotate", "impostor"], "belongs to 'approver'"),
        (["revoke", "key_unknown"], "pfc key list"),
        (["revoke", "\udcff"], "pfc key list"),
        (["revoke", home.key("governance-layer").key_id], "only active governance key"),
    ):
        ran = cli("key", *arguments)
        assert ran.status == (1 if cause.isupper() else 2), ran
        assert cause in ran.err
        assert contents() == before


def test_a_key_file_as_an_editor_saves_it(tmp_path):
    key, path = pfc.SigningKey.generate(), tmp_path / "key.pem"
    key.save(path)
    path.write_text(f"\n{path.read_text()}\n", encoding="utf-8-sig", newline="\r\n")
    assert pfc.SigningKey.load(path).key_id == key.key_id


def test_an_unusable_key_file_names_the_cause(tmp_path):
    other_curve = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path = tmp_path / "key.pem"
    for data, mode, cause in (
        (b"x", 0o644, "chmod 600"),
        (b"x", 0o600, "PKCS#8"),
        (other_curve, 0o600, "Ed25519"),
    ):
        path.write_bytes(data)
        path.chmod(mode)
        with pytest.raises(pfc.KeyFileError, match=cause):
            pfc.SigningKey.load(path)


def test_the_library_takes_key_and_trust_files_by_name(home, tmp_path):
    other = pfc.Home(tmp_path / "other").initialize(governance_key=str(tmp_path / "offline.pem"))
    assert pfc.SigningKey.load(tmp_path / "offline.pem").key_id == other.trust().governance_key.key_id
    assert pfc.verify_ledger(other.ledger_path, trust=str(other.trust_path)).ok
    assert not pfc.verify_ledger(other.ledger_path, trust=home.trust_path).ok
