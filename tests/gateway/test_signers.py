"""What is signed, how often, and by signers that are not pfc's own."""

from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import pfc
from pfc.demo.private import grant_privately
from pfc.format.canonical import sha256_hex
from tests.gateway.support import READ, Files, outcomes
from tests.policy.support import Office, pay

SECRET = bytes(range(32))


class Device:
    """All that the Signer protocol asks for, and nothing else."""

    def __init__(self):
        key = Ed25519PrivateKey.generate()
        self.public_key, self.sign = key.public_key().public_bytes_raw(), key.sign
        self.key_id = f"key_{sha256_hex(self.public_key)[:20]}"


@pytest.fixture
def own(tmp_path):
    """A ledger whose every key is in a device, and a token to its gateway."""
    governance, keys = Device(), {owner: Device() for owner in ("planner", "gateway", "holder")}
    trust = pfc.create_ledger(tmp_path / "own.jsonl", governance)
    with pfc.Ledger(tmp_path / "own.jsonl") as ledger:
        for owner, key in keys.items():
            assert pfc.register_key(ledger, governance, owner, key.public_key) == key.key_id
        root = pfc.issue_root(
            ledger,
            governance,
            agent="planner",
            tools=["files:read"],
            ttl=timedelta(hours=1),
            granted_by="human:owner",
            max_tokens=None,
        ).receipt_id
        token = pfc.issue_token(ledger, keys["planner"], root, delegatee="gateway").token_id
        yield SimpleNamespace(
            ledger=ledger, trust=trust, governance=governance, root=root, token=token, **keys
        )


def test_any_signer_can_issue_run_a_gateway_and_revoke(own):
    with pfc.ConnectorGateway(own.ledger, own.gateway, [Files()], salt_secret=SECRET) as gateway:
        assert gateway.call(own.token, READ).value == {"text": "hello"}
        assert pfc.revoke(own.ledger, own.planner, own.token)
        assert gateway.admit(own.token, READ).codes == ("TOKEN_REVOKED",)
    pfc.revoke_key(own.ledger, own.governance, own.planner.key_id)
    report = pfc.verify_ledger(own.ledger.path, trust=own.trust)
    assert (report.ok, report.allowed, report.blocked) == (True, 1, 1)


def test_any_signer_can_hold_a_token(own):
    bound = {"holderKeyId": own.holder.key_id}
    token = pfc.issue_token(own.ledger, own.planner, own.root, delegatee="gateway", extensions=bound).token_id
    holder = pfc.Holder(own.holder, own.trust.origin, token, salt_secret=SECRET)
    gateway = pfc.ConnectorGateway(own.ledger, own.gateway, salt_secret=SECRET)
    assert gateway.admit(token, READ).codes == ("CALLER_NOT_AUTHENTICATED",)
    assert gateway.admit(token, holder.sign(READ)).should_run


def test_another_signer_must_bring_a_salt_secret(own):
    with pytest.raises(pfc.InputError, match="give salt_secret"):
        pfc.ConnectorGateway(own.ledger, own.gateway)
    with pytest.raises(pfc.InputError, match="give salt_secret"):
        pfc.Holder(own.holder, own.trust.origin, own.token)


def test_a_signing_key_gives_the_salts_that_it_always_has():
    holder = pfc.Holder(pfc.SigningKey(SECRET), "origin", "token")
    assert (
        holder.meta("files:read", {"n": 1})["pfc/holder-proof"]["salt"] == "604122a228434763565d8b7f9490e268"
    )


@pytest.mark.parametrize("sign", [Device().sign, lambda _: b"short", lambda _: "text", lambda _: 1 / 0])
def test_a_signer_that_goes_wrong_spoils_no_ledger_and_loses_no_result(own, sign):
    gateway = pfc.ConnectorGateway(own.ledger, own.gateway, salt_secret=SECRET)
    admission, before = gateway.admit(own.token, READ), own.ledger.path.read_bytes()
    own.gateway.sign = sign
    with pytest.raises(pfc.KeyFileError, match="The signer of key_"):
        gateway.admit(own.token, READ)
    with pytest.raises(pfc.ResultNotRecordedError) as raised:
        gateway.complete(admission, True, "done")
    assert (raised.value.value, own.ledger.path.read_bytes()) == ("done", before)


@pytest.mark.parametrize("is_private", [False, True])
def test_each_receipt_is_signed_once_and_a_preview_never(home, grant, monkeypatch, is_private):
    token, call = (grant_privately(home), pay(1)) if is_private else (grant("files:read"), READ)
    other, signed, sign = replace(call, tool="erase"), [], pfc.SigningKey.sign
    monkeypatch.setattr(pfc.SigningKey, "sign", lambda key, text: signed.append(text) or sign(key, text))
    assert (home.check(token, call).allowed, home.check(token, other).allowed, signed) == (True, False, [])
    with home.ledger() as ledger:
        key, adapters = home.key("gateway"), [Files(), Office()]
        gateway = pfc.ConnectorGateway(ledger, key, adapters, policies=home.policies_path)
        assert not gateway.admit(token, other).allowed
        assert [b'"BLOCKED"' in text for text in signed] == [True]
        admission = gateway.admit(token, call)
        assert (admission.should_run, len(signed)) == (True, 2)
        gateway.complete(admission, True, None)
        assert len(signed) == 3
    assert len(outcomes(home)) == 2
