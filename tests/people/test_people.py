"""People in a home: enrolling them, requiring one, and what the key files can still do afterwards."""

import csv
import json
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest

import pfc
from pfc.demo.stage import ALLOWED, decision
from pfc.format import documents
from pfc.format.consent_signatures import signature_fault
from pfc.format.consents import Statement
from pfc.format.times import SECOND
from pfc.people.ssh import read_public_key
from pfc.signing.governance import append_act
from pfc.tlog.encoding import decode_base64, encode_base64
from pfc.tlog.note import KeyType, VerifierKey
from tests.conformance.builder import HOUR, START, fixed_key
from tests.conformance.credentials import KEY_TYPES, FixedPerson
from tests.gateway.support import READ, Files, outcomes
from tests.generate import ROOT

ALICE = FixedPerson("alice", "passkey-es256")
BOB = FixedPerson("bob")
FORMATS = ROOT / "fixtures" / "formats"


@pytest.fixture
def required(home):
    home.add_person("alice", ALICE.credential, admin=True)
    home.add_person("bob", BOB.credential, person=ALICE)
    home.require_person(ALICE)
    return home


def ask(gateway, token):
    with pytest.raises(pfc.CallRefusedError) as refused:
        gateway.call(token, READ)
    assert refused.value.codes == ("APPROVAL_REQUIRED",)
    return refused.value.request_id


def refusal_of(act, *arguments, **options):
    with pytest.raises(pfc.RefusedError) as refused:
        act(*arguments, **options)
    return refused.value.codes


@dataclass
class Slow:
    """A person who takes so long to sign that something else happens first."""

    person: FixedPerson
    meanwhile: object

    @property
    def name(self):
        return self.person.name

    def consent(self, proposal):
        self.meanwhile()
        return self.person.consent(proposal)


def test_every_view_names_the_people(required, cli, tmp_path):
    token = required.grant(["files:read"], require_approval=True, approvers=["bob"], person=ALICE).token_id
    with required.gateway([Files()]) as gateway, pfc.ApprovalDesk(required) as desk:
        assert desk.approve(ask(gateway, token), person=BOB).approved_by == ("bob",)
        receipt = gateway.call(token, READ).receipt_id
    bundle, page, trust = tmp_path / "call.json", tmp_path / "page.html", ("--trust", required.trust_path)
    bundle.write_bytes(required.export(receipt))
    audit = cli("verify", required.ledger_path, *trust, "--require-person", "--html", page)
    of_bundle = cli("verify", bundle, *trust, "--require-person")
    of_receipt = cli("verify", required.ledger_path, *trust, "--receipt", receipt)
    assert (audit.status, of_bundle.status, of_receipt.status) == (0, 0, 0)
    views = [ran.out for ran in (audit, of_bundle, of_receipt, cli("explain", receipt), cli("log"))]
    for view in (*views, page.read_text()):
        assert "alice (passkey" in view
        assert "bob (SSH key" in view
        assert "self-asserted" not in view
    assert "alice (passkey" in cli("grants").out
    heading, *_, ran = csv.reader(cli("log", "--csv").out.splitlines())
    assert heading[8:11] == ["tokenId", "grantedBy", "approvedBy"]
    assert ran[9:11] == [f"alice (passkey, {ALICE.credential.id})", f"bob (SSH key, {BOB.credential.id})"]
    alice = {"name": "alice", "signedWith": "passkey", "id": ALICE.credential.id}
    assert cli("grants", "--json").json[0]["grantedBy"] == alice
    assert cli("verify", bundle, *trust, "--json").json["grantedBy"] == alice


def test_a_name_that_nobody_signed_for_is_called_self_asserted(home, cli):
    token = home.grant(["files:read"], by="human:anyone").token_id
    with home.gateway([Files()]) as gateway:
        receipt = gateway.call(token, READ).receipt_id
    for command in (["explain", receipt], ["log"], ["grants"], ["verify", home.ledger_path]):
        assert "human:anyone (self-asserted" in cli(*command).out
    demanding = pfc.verify_bundle(home.export(receipt), home.trust(), require_person=True)
    assert demanding.violation
    assert {error.code for error in demanding.errors} == {"CONSENT_REQUIRED"}


def test_once_a_person_is_required_the_key_files_give_no_authority(required, tmp_path):
    token = required.grant(["files:read"], require_approval=True, person=ALICE).token_id
    agent = FixedPerson("agent")
    with required.gateway([Files()]) as gateway, pfc.ApprovalDesk(required) as desk:
        request = ask(gateway, token)
        before = required.ledger_path.read_bytes()
        assert {
            refusal_of(required.grant, ["files:read"]),
            refusal_of(desk.approve, request),
            refusal_of(required.register_key, "spare"),
            refusal_of(required.rotate_key, "gateway"),
            refusal_of(required.add_person, "alice", agent.credential, admin=True),
        } == {("CONSENT_REQUIRED",)}
        assert refusal_of(required.register_key, "spare", person=BOB) == ("INVALID_CONSENT",)
        assert required.ledger_path.read_bytes() == before
        assert desk.approve(request, person=ALICE).needs == ()
        assert decision(gateway.call, token, READ) == ALLOWED


def test_stopping_needs_no_person(required):
    token = required.grant(["files:read"], require_approval=True, approvers=["bob"], person=ALICE).token_id
    with required.gateway([Files()]) as gateway, pfc.ApprovalDesk(required) as desk:
        desk.deny(ask(gateway, token))
        assert decision(gateway.call, token, READ) == "APPROVAL_DENIED"
        required.revoke(token)
        assert "TOKEN_REVOKED" in decision(gateway.call, token, READ)


def test_a_grant_that_slips_in_while_the_admin_reads_does_not_survive(home):
    shown, dropped, hidden = home.grant(["files:read"]), home.grant(["files:read"]), []
    home.add_person("alice", ALICE.credential, admin=True)
    admin = Slow(ALICE, lambda: hidden.append(home.grant(["files:read"])))
    home.require_person(admin, without=[dropped.token_id])
    assert [each.token_id for each in home.grants()] == [shown.token_id]
    with home.gateway([Files()]) as gateway:
        assert "TOKEN_REVOKED" in decision(gateway.call, hidden[0].token_id, READ)
        receipt = gateway.call(shown.token_id, READ).receipt_id
    assert pfc.verify_bundle(home.export(receipt), home.trust()).valid


def test_an_approval_cannot_override_a_denial_unseen_and_a_later_one_exports(required):
    token = required.grant(["files:read"], require_approval=True, person=ALICE).token_id
    with required.gateway([Files()]) as gateway, pfc.ApprovalDesk(required) as desk:
        request = ask(gateway, token)
        overtaken = Slow(ALICE, lambda: desk.deny(request, person=ALICE))
        assert refusal_of(desk.approve, request, person=overtaken) == ("INVALID_CONSENT",)
        desk.approve(request, person=ALICE)
        gateway.call(token, READ)
        desk.approve(ask(gateway, token), person=ALICE)
        receipt = gateway.call(token, READ).receipt_id
    assert pfc.verify_bundle(required.export(receipt), required.trust()).valid


def test_a_removed_credential_signs_no_more_and_its_grants_stand(required):
    token = required.grant(["files:read"], bearer=True, person=BOB).token_id
    required.add_person("bob", BOB.credential, admin=True, person=ALICE)
    assert required.remove_credential(ALICE.credential.id, person=BOB).checkpoint
    assert [(each["name"], each["admin"]) for each in required.people()] == [("bob", True)]
    assert refusal_of(required.remove_credential, BOB.credential.id, person=BOB) == ("INVALID_CONSENT",)
    with pytest.raises(pfc.InputError, match="not a person"):
        required.grant(["files:read"], person=ALICE)
    with required.gateway([Files()]) as gateway:
        receipt = gateway.call(token, READ).receipt_id
    assert pfc.verify_bundle(required.export(receipt), required.trust()).valid


def test_whoever_revokes_and_deletes_the_governance_key_locks_nobody_out(required):
    governance = required.key("governance-layer")
    with required.ledger() as ledger, ledger.transaction() as view:
        append_act(
            view, "KEY_REVOKED", lambda now: documents.key_revocation(governance.key_id, "", now), governance
        )
    required.key_path("governance-layer").unlink()
    required.register_key("governance", person=ALICE)
    required.rotate_key("gateway", person=ALICE)
    token = required.grant(["files:read"], person=ALICE).token_id
    with required.gateway([Files()]) as gateway:
        receipt = gateway.call(token, READ).receipt_id
    assert outcomes(required) == ["success"]
    assert pfc.verify_bundle(required.export(receipt), required.trust()).valid


def test_the_clock_goes_back_only_with_an_admin(required):
    ahead = pfc.Home(required.path, clock=lambda: required.clock() + 3600 * SECOND)
    for _ in range(2):
        ahead.grant(["files:read"], person=ALICE)
        assert refusal_of(required.reset_clock) == ("CONSENT_REQUIRED",)
        assert required.reset_clock(person=ALICE)
    assert outcomes(required) == []


def test_a_home_cut_back_before_the_requirement_is_seen_only_with_a_trust_file_kept_elsewhere(home, tmp_path):
    earlier = pfc.Home(shutil.copytree(home.path, tmp_path / "earlier"))
    older_trust = home.trust()
    home.add_person("alice", ALICE.credential, admin=True)
    home.require_person(ALICE)
    assert pfc.verify_ledger(home.ledger_path, trust=older_trust).ok
    earlier.grant(["files:read"])
    assert pfc.verify_ledger(earlier.ledger_path, trust=older_trust).ok
    assert [each.rule for each in pfc.verify_ledger(earlier.ledger_path, trust=home.trust()).violations] == [
        "N12"
    ]
    earlier.write_trust(home.trust())
    with pytest.raises(pfc.LedgerError, match="requires a person"):
        earlier.grants()


def test_the_pin_outlives_other_changes_and_is_restored_by_requiring_again(required):
    pin = required.trust().person_required
    witness = VerifierKey("example.org/witness", KeyType.WITNESS, fixed_key("witness").public_key)
    assert required.trust_witness(str(witness)).person_required == pin
    required.write_trust(
        required.trust().model_copy(update={"format": "pfc-trust/1", "person_required": None})
    )
    assert required.require_person(ALICE) == pin.sequence_number
    assert required.trust().person_required == pin


@pytest.mark.parametrize("name", ["mallory", "alice"])
def test_a_requirement_that_someone_else_slipped_in_is_not_taken_for_ones_own(home, name):
    impostor, unpinned = FixedPerson(name, seed="the agent's"), home.trust()
    home.add_person("alice", ALICE.credential, admin=True)
    home.add_person(name, impostor.credential, admin=True)
    home.require_person(impostor)
    home.write_trust(unpinned)
    with pytest.raises(pfc.InputError, match=f"required since entry .* by {name} .*{impostor.credential.id}"):
        home.require_person(ALICE)
    assert home.trust().person_required is None


def test_the_admin_is_shown_what_can_be_delegated_and_what_a_removed_credential_signed(home, monkeypatch):
    impostor, shown = FixedPerson("alice", seed="the agent's"), []
    home.add_person("alice", ALICE.credential, admin=True)
    home.add_person("alice", impostor.credential)
    token = home.grant(["files:read"], depth=2, person=impostor).token
    home.remove_credential(impostor.credential.id, person=impostor)
    monkeypatch.setattr(
        FixedPerson, "consent", lambda self, asked: shown.extend(asked.lines) or self.signed(asked.statement)
    )
    home.require_person(ALICE)
    words = dict(line.partition(": ")[::2] for line in shown)
    assert words[token.root_id].endswith("has been REMOVED")
    assert words[token.id].endswith("may be delegated on 2 times, with no person")


def test_whoever_enrols_first_is_believed(home):
    impostor = FixedPerson("alice", "passkey-es256", seed="made by the agent, with no authenticator")
    home.add_person("alice", impostor.credential, admin=True)
    home.require_person(impostor)
    assert home.grant(["files:read"], person=impostor).granted_by.brief == "alice (passkey)"
    assert pfc.verify_ledger(home.ledger_path, trust=home.trust(), require_person=True).ok


def test_a_home_from_the_last_release_gains_its_first_person_in_place(tmp_path):
    home = pfc.Home(shutil.copytree(FORMATS / "home-v1", tmp_path / "old"), clock=lambda: START + HOUR)
    home.keys_path.mkdir()
    for owner in ("governance-layer", "orchestrator", "gateway"):
        fixed_key(owner).save(home.key_path(owner))
    home.add_person("alice", ALICE.credential, admin=True)
    home.require_person(ALICE)
    new = home.grant(["files:read"], person=ALICE).token_id
    with home.gateway([Files()]) as gateway:
        assert [decision(gateway.call, token, READ) for token in (home.resolve_token("docs"), new)] == [
            ALLOWED
        ] * 2
    assert outcomes(home) == ["success", "success", "refused", "success", "success"]
    assert pfc.verify_ledger(home.ledger_path, trust=FORMATS / "home-v1" / "trust.json").ok


def test_the_frozen_sample_verifies():
    """OpenSSH made its SSH signatures. Never make its files again."""
    sample = FORMATS / "people-v1"
    assert pfc.verify_ledger(sample / "ledger.jsonl", trust=sample / "trust.json", require_person=True).ok
    verdict = pfc.verify_bundle((sample / "bundle.json").read_bytes(), pfc.load_trust(sample / "trust.json"))
    assert verdict.valid
    signers = [each.brief for each in (verdict.granted_by, *verdict.approved_by)]
    assert signers == ["alice (SSH key)", "bob (SSH key)", "carol (passkey)"]


@pytest.mark.slow
def test_a_ledger_without_people_never_loads_their_signature_code():
    program = "import pfc, sys; assert pfc.verify_ledger(sys.argv[1]).ok; print(*sys.modules)"
    for sample, loads in (("home-v1", False), ("people-v1", True)):
        command = [sys.executable, "-c", program, FORMATS / sample / "ledger.jsonl"]
        loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
        assert ("pfc.format.consent_signatures" in loaded) == loads


@pytest.mark.parametrize("key_type", KEY_TYPES)
def test_no_byte_of_a_signature_can_change_or_go(key_type):
    person = FixedPerson("alice", key_type)
    approval = json.loads((FORMATS / "people-v1" / "ledger.jsonl").read_text().splitlines()[-3])
    statement = Statement.model_validate(approval["payload"]["consent"]["statement"])
    consent, credential = person.signed(statement), person.credential
    assert signature_fault(consent, credential) is None
    blob = decode_base64(consent.signature, "it")
    for at in range(len(blob)):
        for changed in (blob[:at], blob[:at] + bytes([blob[at] ^ 0x80]) + blob[at + 1 :], blob + b"\0"):
            assert signature_fault(
                consent.model_copy(update={"signature": encode_base64(changed)}), credential
            )


@pytest.mark.parametrize("form", ["{} bob@laptop\n", "\ufeff\r\n  {}  two words\r\n\r\n", "# mine\n{}"])
def test_a_public_key_is_read_as_people_save_it(form, tmp_path):
    (tmp_path / "key.pub").write_bytes(form.format(BOB.credential.public_key).encode())
    assert read_public_key(tmp_path / "key.pub").public_key == BOB.credential.public_key


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("-----BEGIN OPENSSH PRIVATE KEY-----", "is a private key"),
        ("ssh-rsa AAAAB3NzaC1yc2E=", "Ed25519 or ECDSA P-256"),
        (f"{BOB.credential.public_key}\n" * 2, "one SSH public key"),
        (BOB.credential.public_key[:-8], "cut short"),
        ("ssh-ed25519", "cut short"),
    ],
)
def test_another_file_is_refused_with_its_cause(text, cause, home, cli, tmp_path):
    (tmp_path / "key.pub").write_text(text)
    ran = cli("person", "add", "bob", "--ssh-key", tmp_path / "key.pub", "--yes")
    assert ran.status == 2
    assert cause in ran.err
    assert cli("person", "list", "--json").json == []
