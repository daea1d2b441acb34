"""Cases for people. The liar holds every key in the home folder, and no person's credential."""

from collections.abc import Sequence
from typing import Any

from pfc.demo.forgery import jsonl
from pfc.format import documents
from pfc.format.canonical import ZERO_HASH, JsonObject, hash_of
from pfc.format.consents import CONSENT_FORMAT, Statement, act_subject, root_subject
from pfc.format.keys import GOVERNANCE, signed
from pfc.format.scope import Scope
from pfc.grants.terms_text import parse_terms
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from tests.conformance.builder import HOUR, READ, WRITE, Edits, Story, edited, fixed_key
from tests.conformance.case import BundleCase, Cases
from tests.conformance.cases.bundles import bundle_of
from tests.conformance.cases.private import Private
from tests.conformance.credentials import KEY_TYPES, PRESENT, VERIFIED, FixedPerson

CASES = Cases()
BUNDLES = Cases(BundleCase)

OWNER = FixedPerson("owner", "passkey-es256")
COLLEAGUE = FixedPerson("colleague")
IMPOSTOR = FixedPerson("owner", seed="impostor")

_PINNED = {"args": ("--trust", "trust.json")}
_LIFETIME_MS = 60_000
_BAD_ROOT, _BAD_ACT = "N1 INVALID_CONSENT", "N5 INVALID_CONSENT"
_UNAPPROVED = ("P1 INVALID_APPROVAL", "P2 APPROVAL_REQUIRED")


def _consent(
    story: Story, person: FixedPerson, purpose: str, subjects: Sequence[str], says: Edits = None, **lies: Any
) -> JsonObject:
    statement = {
        "format": CONSENT_FORMAT,
        "ledger": story.entries[0]["entryHash"],
        "purpose": purpose,
        "subjects": list(subjects),
        "person": person.name,
        "nonce": f"{len(story.entries):032x}",
        "expiresAt": story.time(_LIFETIME_MS),
    }
    return person.signed(Statement.model_validate(edited(statement, says)), **lies).to_json()


def _signed_by(
    story: Story, person: FixedPerson | None, act: JsonObject, purpose: str = "govern"
) -> JsonObject:
    return act if person is None else act | {"consent": _consent(story, person, purpose, [act_subject(act)])}


def _record(story: Story, ref_id: str, act: JsonObject, by: str = GOVERNANCE) -> JsonObject:
    return story.act(act["kind"], ref_id, act, by)


def _enrolment(person: FixedPerson, *, admin: bool = False, **rights: Any) -> JsonObject:
    credential = person.credential.model_dump(mode="json", by_alias=True, exclude_none=True)
    return {
        "kind": "CREDENTIAL_ADDED",
        "person": person.name,
        "admin": admin,
        **rights,
        "credential": credential,
    }


def _enrol(story: Story, person: FixedPerson, by: FixedPerson | None = None, **rights: Any) -> JsonObject:
    return _record(story, person.credential.id, _signed_by(story, by, _enrolment(person, **rights)))


def _remove(story: Story, person: FixedPerson, by: FixedPerson) -> JsonObject:
    act = {"kind": "CREDENTIAL_REMOVED", "credentialId": person.credential.id, "reason": "lost"}
    return _record(story, person.credential.id, _signed_by(story, by, act))


def _require(story: Story, *unlisted: JsonObject, by: FixedPerson = OWNER) -> JsonObject:
    """All that came before survives, but for `unlisted`. trust.json pins the entry."""
    survivors = [entry["entryHash"] for entry in story.entries if entry["payload"] not in unlisted]
    act = _record(story, "people", _signed_by(story, by, {"kind": "PERSON_REQUIRED", "survivors": survivors}))
    pinned = {"format": "pfc-trust/2", "personRequired": _last_entry(story)}
    story.attachments["trust.json"] = jsonl([story.trust | pinned])
    return act


def _last_entry(story: Story) -> JsonObject:
    return {"sequenceNumber": story.tip.sequence, "entryHash": story.tip.hash}


def _people_required(story: Story, **rights: Any) -> JsonObject:
    """The owner is an admin, and the colleague has `rights`."""
    _enrol(story, OWNER, admin=True)
    _enrol(story, COLLEAGUE, OWNER, **rights)
    return _require(story)


def _draft(story: Story, person: FixedPerson = OWNER, number: int = 0, **extensions: Any) -> JsonObject:
    scope = Scope.of([READ, WRITE])
    return documents.root(
        receipt_id=f"har_{len(story.entries)}_{number}",
        key_id=story.keys[GOVERNANCE].key_id,
        granted_by=f"human:{person.name}",
        agent=ORCHESTRATOR,
        actions=scope.actions,
        targets=scope.targets,
        max_uses=1,
        issued_at=story.now,
        expires_at=story.now + HOUR,
        extensions={"recipient": {"agentId": GATEWAY}, **extensions},
    )


def _put(story: Story, root: JsonObject, consent: JsonObject) -> JsonObject:
    body = signed(edited(root, {"extensions.consent": consent}), story.keys[GOVERNANCE])
    return story.append("ARTIFACT_PUT", root["receiptId"], body)


def _root(
    story: Story, person: FixedPerson = OWNER, says: Edits = None, terms: Edits = None, **lies: Any
) -> JsonObject:
    root = _draft(story, person, **terms or {})
    return _put(story, root, _consent(story, person, "grant", [root_subject(root)], says, **lies))


def _asking_token(story: Story, approvers: Sequence[str] = (APPROVER,), quorum: int = 1) -> JsonObject:
    rule = parse_terms(approve_when=["always"], approvers=approvers, quorum=quorum)
    terms = rule.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    return story.token(_root(story, terms=terms), extensions=terms)


def _answer(story: Story, token: JsonObject, kind: str = "PERSON_APPROVAL", **seen: Any) -> JsonObject:
    """An answer to a call with no arguments, neither signed nor recorded."""
    (action, target, payload_hash), _ = story.request()
    return {
        "kind": kind,
        "answerId": f"ans_{len(story.entries)}_{kind.lower()}",
        "requestId": "bnd_asked",
        "tokenId": token["tokenId"],
        "action": action,
        "target": target,
        "payloadHash": payload_hash,
        "expiresAt": story.time(_LIFETIME_MS),
        "reason": "",
        **seen,
    }


def _approval(story: Story, token: JsonObject, person: FixedPerson = OWNER, **seen: Any) -> JsonObject:
    return _signed_by(story, person, _answer(story, token, **seen), "approve")


def _hand_in(story: Story, answer: JsonObject, by: str = GATEWAY) -> str:
    return _record(story, answer["answerId"], answer, by)["answerId"]


def _call(story: Story, token: JsonObject, *approvals: str) -> JsonObject:
    return story.call(token, extensions={"approvals": list(approvals)})


def _key_registration(story: Story, owner: str, name: str) -> JsonObject:
    key = story.keys[name] = fixed_key(name)
    record = documents.key_record(key.key_id, owner, key.public_key, story.now, story.now + HOUR)
    return {"kind": "KEY_REGISTERED", "key": record}


# Grants.


@CASES.passes(**_PINNED)
def n1_granted_by_a_person(story: Story) -> JsonObject:
    """A call under a root that was recorded in the last millisecond of its consent."""
    _people_required(story)
    root = _draft(story)
    consent = _consent(story, OWNER, "grant", [root_subject(root)])
    story.wait(_LIFETIME_MS - 1)
    return story.call(story.token(_put(story, root, consent)))


@CASES.passes(args=("--require-person",), gaps=["unpinned-people"])
def n1_every_kind_of_credential(story: Story) -> None:
    """Ed25519 and ECDSA, as SSH keys, security keys and passkeys. An SSH signature may also hash with SHA-256."""
    for key_type in KEY_TYPES:
        _enrol(story, person := FixedPerson(key_type, key_type))
        _root(story, person)
    _root(story, FixedPerson("ssh-ed25519"), algorithm="sha256")


@CASES.passes(**_PINNED)
def n1_one_consent_to_two_roots(story: Story) -> None:
    """One signature covers both."""
    _people_required(story)
    roots = [_draft(story, number=number) for number in (1, 2)]
    consent = _consent(story, OWNER, "grant", list(map(root_subject, roots)))
    for root in roots:
        _put(story, root, consent)


@CASES.passes(gaps=["unpinned-people"])
def n1_passkey_of_localhost(story: Story) -> JsonObject:
    """A passkey that was enrolled with the origin http://localhost signs on any port there."""
    _enrol(story, person := FixedPerson("owner", "passkey-eddsa", origin="http://localhost"))
    return _root(story, person, origin="http://localhost:8123")


def _bad_root(
    name: str, description: str, person: FixedPerson = OWNER, says: Edits = None, **lies: Any
) -> None:
    def script(story: Story) -> JsonObject:
        _people_required(story)
        if person.name not in (OWNER.name, COLLEAGUE.name):
            _enrol(story, person, OWNER)
        return _root(story, person, says, **lies)

    script.__name__, script.__doc__ = f"n1_{name}", description
    CASES.violates(_BAD_ROOT, **_PINNED)(script)


_bad_root("for_another_ledger", "The consent names another GENESIS.", says={"ledger": ZERO_HASH})
_bad_root("for_another_purpose", "The person signed in, and granted nothing.", says={"purpose": "sign-in"})
_bad_root("from_another_web_origin", "Another page asked for the passkey.", origin="https://example.net")
_bad_root("from_another_port", "A page on another port asked.", origin="https://approve.example.com:8443")
_bad_root("from_inside_a_frame", "The page was inside another site's.", crossOrigin=True)
_bad_root("for_another_site", "The authenticator signed for another rpId.", rp_id="example.net")
_bad_root("without_user_verification", "The passkey was touched, and not unlocked.", flags=PRESENT)
_bad_root("without_user_presence", "Nobody touched the passkey.", flags=VERIFIED)
_bad_root("of_another_challenge", "The passkey signed another statement.", challenge="A" * 43)
_bad_root("of_a_registration", "The client data is not that of an assertion.", type="webauthn.create")
_bad_root("in_another_namespace", "The SSH key signed this text for git.", COLLEAGUE, namespace=b"git")
_bad_root("by_an_unknown_credential", "The agent signs with a key of its own, in the owner's name.", IMPOSTOR)
_bad_root(
    "untouched_security_key",
    "A security key signed without a touch.",
    FixedPerson("visitor", "sk-ssh-ed25519@openssh.com"),
    flags=0,
)


@CASES.violates(_BAD_ROOT, **_PINNED)
def n1_expired(story: Story) -> JsonObject:
    """The root is recorded at the very instant when its consent expires."""
    _people_required(story)
    root = _draft(story)
    consent = _consent(story, OWNER, "grant", [root_subject(root)])
    story.wait(_LIFETIME_MS)
    return _put(story, root, consent)


@CASES.violates(_BAD_ROOT, **_PINNED)
def n1_for_another_subject(story: Story) -> JsonObject:
    """Governance lengthens the root after the person has signed."""
    _people_required(story)
    root = _draft(story)
    consent = _consent(story, OWNER, "grant", [root_subject(root)])
    return _put(story, root | {"expiresAt": story.time(7_200_000)}, consent)


@CASES.violates(_BAD_ROOT, **_PINNED)
def n1_statement_altered(story: Story) -> JsonObject:
    """The statement that an SSH key signed is given another subject."""
    _people_required(story)
    root = _draft(story, COLLEAGUE)
    consent = _consent(story, COLLEAGUE, "grant", [ZERO_HASH])
    return _put(story, root, edited(consent, {"statement.subjects": [root_subject(root)]}))


@CASES.violates(_BAD_ROOT, **_PINNED)
def n1_in_anothers_name(story: Story) -> JsonObject:
    """The colleague's own key signs as the owner."""
    _people_required(story)
    return _root(story, FixedPerson(OWNER.name, seed=COLLEAGUE.name))


@CASES.violates(_BAD_ROOT, **_PINNED)
def n1_by_a_removed_credential(story: Story) -> JsonObject:
    """It signed before its removal, and the root is recorded after."""
    _people_required(story)
    root = _draft(story, COLLEAGUE)
    consent = _consent(story, COLLEAGUE, "grant", [root_subject(root)])
    _remove(story, COLLEAGUE, COLLEAGUE)
    return _put(story, root, consent)


@CASES.violates(_BAD_ROOT, **_PINNED)
def n1_credential_not_listed(story: Story) -> JsonObject:
    """The agent enrolled a key in the owner's name beforehand, and the owner did not list it."""
    _enrol(story, OWNER, admin=True)
    _require(story, _enrol(story, IMPOSTOR, admin=True))
    return _root(story, IMPOSTOR)


@CASES.violates("N2 CONSENT_REQUIRED", **_PINNED)
def n2_granted_by_the_keys_alone(story: Story) -> JsonObject:
    """Governance signs a root after a person is required."""
    _people_required(story)
    return story.root()


@CASES.violates("N2 CONSENT_REQUIRED", args=("--require-person",))
def n2_the_auditor_demands_a_person(story: Story) -> JsonObject:
    """A ledger that has no people, under `--require-person`."""
    return story.root()


@CASES.violates("N3 INVALID_CONSENT", **_PINNED)
def n3_beyond_their_connectors(story: Story) -> JsonObject:
    """The colleague may grant only git."""
    _people_required(story, connectors=["git"])
    return _root(story, COLLEAGUE)


@CASES.violates("N3 INVALID_CONSENT", **_PINNED)
def n3_root_names_someone_else(story: Story) -> JsonObject:
    """The colleague consents to a root whose `grantedBy` is the owner."""
    _people_required(story, connectors=["files"])
    root = _draft(story, OWNER)
    return _put(story, root, _consent(story, COLLEAGUE, "grant", [root_subject(root)]))


@CASES.violates("N4 INVALID_CONSENT", **_PINNED)
def n4_given_to_another_agent(story: Story) -> JsonObject:
    """The person granted it to the gateway, and the orchestrator keeps it."""
    _people_required(story)
    return story.token(_root(story), to=ORCHESTRATOR)


@CASES.violates("N4 INVALID_CONSENT", **_PINNED)
def n4_given_to_another_bearer(story: Story) -> JsonObject:
    """The token carries the hash of a secret that the person did not grant to."""
    _people_required(story)
    return story.token(_root(story), extensions={"bearerHash": hash_of("the agent's own")})


# What came before.


@CASES.passes(**_PINNED)
def n4_listed_grant_goes_on(story: Story) -> JsonObject:
    """A token from before a person was required, which the admin listed."""
    token = story.token()
    _people_required(story)
    return story.call(token)


@CASES.violates("N4 CONSENT_REQUIRED", **_PINNED)
def n4_listed_root_issues_anew(story: Story) -> JsonObject:
    """A root that survives without a consent is used for a new token."""
    root = story.root()
    _people_required(story)
    return story.token(root)


def _register_their_key(story: Story, person: FixedPerson) -> None:
    key = documents.key_record("key_twin", APPROVER, person.credential.key.point, story.now, story.now + HOUR)
    story.act("KEY_REGISTERED", "key_twin", {"key": key})


@CASES.violates("N8 INVALID_CONSENT")
def n8_credential_is_a_registered_key(story: Story) -> None:
    """An approver's key is enrolled as a person's credential, so that one signer would fill two seats."""
    _register_their_key(story, COLLEAGUE)
    _enrol(story, COLLEAGUE)


@CASES.violates("L6 CHAIN_INTEGRITY_VIOLATION", gaps=["unpinned-people"])
def l6_key_is_a_credential(story: Story) -> None:
    """A person's credential is registered as an approver's key."""
    _enrol(story, COLLEAGUE)
    _register_their_key(story, COLLEAGUE)


@CASES.violates("B11 ROOT_RECEIPT_REVOKED", **_PINNED)
def n8_root_not_listed(story: Story) -> JsonObject:
    """The agent signed a root beforehand, and the admin did not list it to survive."""
    token = story.token(root := story.root())
    _enrol(story, OWNER, admin=True)
    _require(story, root)
    return story.call(token)


@CASES.violates("B9 TOKEN_REVOKED", **_PINNED)
def n8_token_not_listed(story: Story) -> JsonObject:
    """Its root was listed to survive, and the token was not."""
    token = story.token()
    _enrol(story, OWNER, admin=True)
    _require(story, token)
    return story.call(token)


@CASES.violates("B6 EXECUTING_AGENT_KEY_REVOKED", **_PINNED)
def n8_key_not_listed(story: Story) -> JsonObject:
    """A second key of the gateway was not listed to survive."""
    story.register(GATEWAY, name="spare")
    spare = story.entries[-1]["payload"]
    _enrol(story, OWNER, admin=True)
    _require(story, spare)
    return story.call(story.token(_root(story)), key="spare")


@CASES.violates("B9 TOKEN_REVOKED", **_PINNED)
def n8_hidden_by_a_clock_ahead(story: Story) -> JsonObject:
    """The agent sets the time ahead, so that its token looks expired and is not listed. An admin resets the clock."""
    token = story.token()
    story.wait(2_400_000)
    _enrol(story, OWNER, admin=True)
    _require(story, token)
    story.wait(-2_400_000)
    _reset(story)
    return story.call(token)


@CASES.passes(**_PINNED, gaps=["before-person-required"])
def n11_call_from_before(story: Story) -> JsonObject:
    """The call's token had expired when a person was required, so it was not listed. The call stays valid."""
    call = story.call(token := story.token())
    story.wait(2_400_000)
    _enrol(story, OWNER, admin=True)
    _require(story, token)
    return call


@CASES.violates("N12 TRUST_ROOT_MISMATCH", **_PINNED, gaps=["before-person-required"])
def n12_cut_before_the_requirement(story: Story) -> None:
    """The ledger is cut back, and goes on with the keys alone."""
    token = story.token()
    _people_required(story)
    del story.entries[-3:]
    story.call(token)


@CASES.violates("N12 TRUST_ROOT_MISMATCH", **_PINNED)
def n12_required_anew_by_an_impostor(story: Story) -> None:
    """The ledger is cut back, and an admin of the agent's making requires a person at the same place."""
    _enrol(story, OWNER, admin=True)
    _require(story)
    pinned = story.attachments["trust.json"]
    del story.entries[-2:]
    _enrol(story, IMPOSTOR, admin=True)
    _require(story, by=IMPOSTOR)
    story.attachments["trust.json"] = pinned


# People, keys and the clock.


@CASES.violates(_BAD_ACT, **_PINNED)
def n5_replayed(story: Story) -> None:
    """The consent that made the colleague an admin is recorded again, after the owner took that right away."""
    _people_required(story)
    promotion = _signed_by(story, OWNER, _enrolment(COLLEAGUE, admin=True))
    _record(story, COLLEAGUE.credential.id, promotion)
    _enrol(story, COLLEAGUE, OWNER)
    _record(story, COLLEAGUE.credential.id, promotion)


@CASES.violates(_BAD_ACT, **_PINNED)
def n5_rights_added_afterwards(story: Story) -> None:
    """The owner consents to a new person, who is recorded as an admin."""
    _people_required(story)
    visitor = FixedPerson("visitor")
    _record(story, visitor.credential.id, _signed_by(story, OWNER, _enrolment(visitor)) | {"admin": True})


@CASES.violates("N6 CONSENT_REQUIRED", **_PINNED)
def n6_key_by_governance_alone(story: Story) -> None:
    """Governance registers a key after a person is required."""
    _people_required(story)
    story.register(GATEWAY, name="spare")


@CASES.violates("N6 CONSENT_REQUIRED", **_PINNED)
def n6_person_by_governance_alone(story: Story) -> None:
    """Governance enrols the agent's key in the owner's name."""
    _people_required(story)
    _enrol(story, IMPOSTOR)


@CASES.passes(**_PINNED)
def n6_stopping_needs_no_person(story: Story) -> None:
    """Keys alone deny a call, revoke a grant and revoke a key."""
    _people_required(story)
    token = _asking_token(story)
    _hand_in(story, _answer(story, token, "DENIAL"), APPROVER)
    story.revoke(token)
    story.revoke_key(GATEWAY)


@CASES.passes(**_PINNED)
def n6_admin_replaces_governance(story: Story) -> JsonObject:
    """The only governance key is revoked. A new one signs its own registration, with an admin's consent."""
    _people_required(story)
    story.revoke_key(GOVERNANCE)
    act = _signed_by(story, OWNER, _key_registration(story, GOVERNANCE, "successor"))
    _record(story, act["key"]["keyId"], act, "successor")
    story.keys[GOVERNANCE] = story.keys["successor"]
    return _root(story)


@CASES.violates("L3 UNKNOWN_KEY", gaps=["unpinned-people"])
def n6_admin_before_a_person_is_required(story: Story) -> None:
    """Until a person is required, an admin's consent does not take the place of governance."""
    _enrol(story, OWNER, admin=True)
    act = _signed_by(story, OWNER, _key_registration(story, GOVERNANCE, "successor"))
    _record(story, act["key"]["keyId"], act, "successor")


@CASES.violates("L3 INVALID_SIGNATURE", **_PINNED)
def l3_new_key_did_not_sign(story: Story) -> None:
    """An admin consents to a key, whose registration is in its own name and has another entry's signature."""
    other = _people_required(story)
    act = _signed_by(story, OWNER, _key_registration(story, GATEWAY, "next"))
    key_id = story.keys["next"].key_id
    genuine = _record(story, key_id, act, by="next")
    story.entries.pop()
    story.append("KEY_REGISTERED", key_id, genuine | {"signature": other["signature"]})


@CASES.passes(**_PINNED)
def n7_approver_of_one_tool(story: Story) -> JsonObject:
    """The rule that names the colleague is on the tool that they approve a call of."""
    _people_required(story)
    rule = parse_terms(approve_when=["always"], approvers=[COLLEAGUE.name])
    [always] = rule.model_dump(mode="json", by_alias=True, exclude_defaults=True)["approvals"]
    terms = {"approvals": [always | {"target": READ}]}
    token = story.token(_root(story, terms=terms), extensions=terms)
    return _call(story, token, _hand_in(story, _approval(story, token, COLLEAGUE)))


@CASES.violates("N7 INVALID_CONSENT", **_PINNED)
def n7_not_an_admin(story: Story) -> None:
    """The colleague consents to becoming an admin."""
    _people_required(story)
    _enrol(story, COLLEAGUE, COLLEAGUE, admin=True)


@CASES.violates("N7 INVALID_CONSENT", **_PINNED)
def n7_removes_anothers_credential(story: Story) -> None:
    """Someone who is no admin removes the colleague's credential."""
    _people_required(story)
    _enrol(story, visitor := FixedPerson("visitor"), OWNER)
    _remove(story, COLLEAGUE, visitor)


@CASES.passes(**_PINNED)
def n8_admin_hands_over(story: Story) -> None:
    """The colleague grants within their connectors, becomes an admin, and then removes the owner's credential."""
    _people_required(story, connectors=["files"])
    secret = {"bearerHash": hash_of("a secret")}
    story.token(
        _root(story, COLLEAGUE, terms={"recipient": {"agentId": GATEWAY, **secret}}), extensions=secret
    )
    _enrol(story, COLLEAGUE, OWNER, admin=True)
    _remove(story, OWNER, COLLEAGUE)


@CASES.violates("N8 INVALID_CONSENT", **_PINNED)
def n8_last_admin_removed(story: Story) -> None:
    """The only admin removes their only credential."""
    _people_required(story)
    _remove(story, OWNER, OWNER)


@CASES.violates("N8 INVALID_CONSENT", **_PINNED)
def n8_credential_shared(story: Story) -> None:
    """The colleague's SSH key is enrolled for a second person, wrapped as a passkey."""
    _people_required(story)
    _enrol(story, FixedPerson("visitor", "passkey-eddsa", seed=COLLEAGUE.name), OWNER)


@CASES.violates("N8 INVALID_CONSENT", **_PINNED)
def n8_credential_returns(story: Story) -> None:
    """A removed credential is enrolled again."""
    _people_required(story)
    _remove(story, COLLEAGUE, OWNER)
    _enrol(story, COLLEAGUE, OWNER)


@CASES.violates("N8 INVALID_CONSENT", gaps=["unpinned-people"])
def n8_required_twice(story: Story) -> None:
    """A second entry requires a person."""
    _people_required(story)
    _require(story)


@CASES.violates("N8 INVALID_CONSENT", gaps=["unpinned-people"])
def n8_admin_does_not_survive(story: Story) -> None:
    """The admin who requires a person does not list their own credential."""
    _require(story, _enrol(story, OWNER, admin=True))


def _reset(story: Story, **seen: Any) -> JsonObject:
    act = {"kind": "CLOCK_RESET", "reason": "", "notBefore": story.time(), **seen}
    return _record(story, "clock", _signed_by(story, OWNER, act))


@CASES.passes(**_PINNED)
def n9_clock_reset_twice(story: Story) -> None:
    """An admin resets the clock twice, and the second time names the first."""
    story.wait(60_000)
    _people_required(story)
    story.wait(-10_000)
    _reset(story)
    story.wait(-10_000)
    _reset(story, lastReset=_last_entry(story))


@CASES.violates("N9 INVALID_CONSENT", **_PINNED)
def n9_reset_held_back(story: Story) -> None:
    """A consent to reset the clock is recorded after another reset, which it does not name."""
    _people_required(story)
    _reset(story)
    _reset(story)


@CASES.violates("N9 INVALID_CONSENT", **_PINNED)
def n9_reset_too_far(story: Story) -> None:
    """The clock goes back further than the admin agreed."""
    story.wait(60_000)
    _people_required(story)
    story.wait(-10_000)
    _reset(story, notBefore=story.time(1))


@CASES.violates("N10 CONSENT_REQUIRED", **_PINNED)
def n10_revocation_sets_time_back(story: Story) -> None:
    """A revocation needs no person, and governance dates one in the past to bring expired grants back."""
    story.wait(60_000)
    _people_required(story)
    story.wait(-10_000)
    story.revoke_key(APPROVER)


# Approvals.


@CASES.passes(**_PINNED)
def n9_approved_again(story: Story) -> JsonObject:
    """An admin stands for `approver`. Their second approval names the call that ran, and the denial since."""
    _people_required(story)
    token = _asking_token(story)
    first = _call(story, token, _hand_in(story, _approval(story, token)))
    last_call = _last_entry(story)
    story.result(first)
    _hand_in(story, _signed_by(story, OWNER, _answer(story, token, "PERSON_DENIAL"), "deny"))
    again = _approval(story, token, lastCall=last_call, lastDenial=_last_entry(story))
    return _call(story, token, _hand_in(story, again))


@CASES.violates("N9 INVALID_CONSENT", **_PINNED)
def n9_older_than_a_denial(story: Story) -> None:
    """The person approved before the denial, and the gateway records it after."""
    _people_required(story)
    token = _asking_token(story)
    approval = _approval(story, token)
    _hand_in(story, _answer(story, token, "DENIAL"), APPROVER)
    _hand_in(story, approval)


@CASES.violates("N9 INVALID_CONSENT", *_UNAPPROVED, **_PINNED)
def n9_held_back_for_a_second_run(story: Story) -> None:
    """Two people approve one request. The gateway runs it on the first approval, and again on the second."""
    _people_required(story)
    token = _asking_token(story, [OWNER.name, COLLEAGUE.name])
    second = _approval(story, token, COLLEAGUE, answerId="ans_second")
    _call(story, token, _hand_in(story, _approval(story, token)))
    _call(story, token, _hand_in(story, second))


@CASES.violates("N9 INVALID_CONSENT", **_PINNED)
def n9_names_a_call_to_come(story: Story) -> None:
    """The gateway has the person name a later place as the last call, so as to hold the approval back."""
    _people_required(story)
    token = _asking_token(story)
    _hand_in(story, _approval(story, token, lastCall={"sequenceNumber": 99, "entryHash": ZERO_HASH}))


@CASES.violates(_BAD_ACT, **_PINNED)
def n5_denial_recorded_as_approval(story: Story) -> None:
    """The gateway turns a person's denial into an approval."""
    _people_required(story)
    denial = _signed_by(story, OWNER, _answer(story, _asking_token(story), "PERSON_DENIAL"), "deny")
    _hand_in(story, denial | {"kind": "PERSON_APPROVAL"})


@CASES.violates("N6 CONSENT_REQUIRED", **_PINNED)
def n6_approved_by_a_key(story: Story) -> None:
    """The approver's key file approves, after a person is required."""
    _people_required(story)
    _hand_in(story, _answer(story, _asking_token(story), "APPROVAL"), APPROVER)


@CASES.violates(*_UNAPPROVED, **_PINNED)
def p1_approved_by_a_key_beforehand(story: Story) -> JsonObject:
    """The key file approved before a person was required, and the call comes after."""
    _enrol(story, OWNER, admin=True)
    token = _asking_token(story)
    approval = _hand_in(story, _answer(story, token, "APPROVAL"), APPROVER)
    _require(story)
    return _call(story, token, approval)


@CASES.violates(*_UNAPPROVED, **_PINNED)
def p1_approvers_credential_removed(story: Story) -> JsonObject:
    """The credential is removed between the approval and the call."""
    _people_required(story)
    token = _asking_token(story, [COLLEAGUE.name])
    approval = _hand_in(story, _approval(story, token, COLLEAGUE))
    _remove(story, COLLEAGUE, OWNER)
    return _call(story, token, approval)


@CASES.violates("N7 INVALID_CONSENT", **_PINNED)
def n7_not_an_approver(story: Story) -> None:
    """The colleague is no admin, so does not stand for `approver`."""
    _people_required(story)
    _hand_in(story, _approval(story, _asking_token(story), COLLEAGUE))


@CASES.violates("P2 APPROVAL_REQUIRED", **_PINNED)
def p2_one_person_in_two_seats(story: Story) -> JsonObject:
    """The quorum is the owner and `approver`. The owner is an admin, and signs with two credentials."""
    _people_required(story)
    _enrol(story, laptop := FixedPerson(OWNER.name, seed="laptop"), OWNER, admin=True)
    token = _asking_token(story, [OWNER.name, APPROVER], quorum=2)
    return _call(story, token, *(_hand_in(story, _approval(story, token, each)) for each in (OWNER, laptop)))


@CASES.passes(**_PINNED, gaps=["key-approves-policy", "unopened-policy", "unopened-call", "unseen-denial"])
def n11_private_policy(story: Story) -> JsonObject:
    """A private policy survives, and its approver is still a key."""
    private = Private(story)
    token = private.token()
    _people_required(story)
    return private.call(token, 4500, private.proof(token, 4500, approved=True))


# Bundles.

_OF_PEOPLE = ["unseen-consents"]


def _bundle(story: Story, call: JsonObject) -> JsonObject:
    story.result(call)
    return bundle_of(story, call)


@BUNDLES.passes(gaps=_OF_PEOPLE)
def granted_and_approved_by_people(story: Story) -> JsonObject:
    """The bundle holds the credentials, the consents and the entry that the trust file pins."""
    _people_required(story)
    token = _asking_token(story, [COLLEAGUE.name])
    return _bundle(story, _call(story, token, _hand_in(story, _approval(story, token, COLLEAGUE))))


@BUNDLES.violates("N12 TRUST_ROOT_MISMATCH")
def requirement_left_out(story: Story) -> JsonObject:
    """The bundle leaves out the people, so as to pass a root that the keys alone signed."""
    story.leave_out(_enrol(story, OWNER, admin=True))
    story.leave_out(_require(story))
    return _bundle(story, story.call())


@BUNDLES.passes(gaps=["before-person-required"])
def checkpoint_before_the_requirement(story: Story) -> JsonObject:
    """Such a bundle cannot hold the pinned entry. Whoever has the keys could make one today."""
    bundle = _bundle(story, story.call())
    _people_required(story)
    return bundle


@BUNDLES.violates("B11 ROOT_RECEIPT_REVOKED", "B9 TOKEN_REVOKED", gaps=[*_OF_PEOPLE, "unknown-outcome"])
def grant_forged_into_the_past(story: Story) -> JsonObject:
    """The keys put another grant where a listed one stood, under the same ids, and sign a checkpoint of that tree."""
    token = story.token(root := story.root([READ]))
    story.leave_out(story.revoke_key(APPROVER))
    _people_required(story)
    past, story.entries = story.entries, story.entries[:5]
    wider = story.root(edits={"receiptId": root["receiptId"]})
    forged = story.token(wider, [WRITE], edits={"tokenId": token["tokenId"]})
    story.entries += past[7:]
    return _bundle(story, story.call(forged, WRITE))


CASES += BUNDLES
