"""A home's people: enrolling and removing their credentials, listing them, and requiring a person.

Who may do which is for the ledger's rules to say. Requiring a person ends every key, credential and grant that the
admin was not shown, and is pinned in the trust file only once it is on disk.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from pfc.errors import InputError, KeyFileError
from pfc.format.acts import Enrolment, Requirement
from pfc.format.canonical import JsonObject
from pfc.format.credentials import Credential
from pfc.format.grants import Root, Token
from pfc.format.keys import GOVERNANCE, Signer
from pfc.format.scope import text_fault
from pfc.format.text import counted, quoted
from pfc.format.wire import describe
from pfc.ledger.ledger import Ledger
from pfc.ledger.transaction import Transaction
from pfc.signing.consents import Person, propose
from pfc.signing.governance import is_person_required, record_act
from pfc.signing.keyring import GATEWAY, FilePath, KeyChoice, Revocation, checkpointed, signer_for
from pfc.tlog.encoding import encode_base64
from pfc.verify.people import DEFAULT_APPROVER
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import is_usable, summary

if TYPE_CHECKING:
    from pfc.home import Home


def passkey(public_key: bytes, handle: bytes, rp_id: str, origin: str) -> Credential:
    """From a browser's `getPublicKey()` and `rawId`. The origin `http://localhost` stands for any port there."""
    fields = {"publicKey": encode_base64(public_key), "handle": encode_base64(handle)}
    try:
        return Credential.model_validate({"kind": "passkey", "rpId": rp_id, "origin": origin, **fields})
    except ValidationError as error:
        raise InputError(f"This passkey cannot be used: {describe(error)}.") from error


def checked_person(name: str) -> str:
    fault = text_fault(name, "name")
    if fault is None and (not name.isprintable() or name != name.strip() or "," in name):
        fault = "a name has no comma, no hidden character and no space at its ends"
    if fault is None and name in (DEFAULT_APPROVER, GATEWAY, GOVERNANCE):
        fault = "it is the name of a key's owner"
    if fault is not None:
        raise InputError(f"{quoted(name)} cannot name a person: {fault}.")
    return name


def add_person(
    home: "Home",
    name: str,
    credential: Credential | FilePath,
    *,
    admin: bool = False,
    connectors: Sequence[str] | None = None,
    person: Person | None = None,
    key: KeyChoice = None,
) -> str:
    """Enrol a credential, or the SSH key in a `.pub` file, and return its id. Adding it again changes its rights.

    `connectors` are all that it may grant (None: any). `person` is the admin who consents.
    """
    if not isinstance(credential, Credential):
        from pfc.people.ssh import read_public_key

        credential = read_public_key(Path(credential))
    document = {
        "kind": "CREDENTIAL_ADDED",
        "person": checked_person(name),
        "admin": admin,
        **({} if connectors is None else {"connectors": sorted(set(connectors))}),
        "credential": credential.model_dump(mode="json", by_alias=True, exclude_none=True),
    }
    line = f"Enrol {_enrolment_text(name, credential, admin, connectors)}."
    with home.ledger() as ledger:
        record_act(ledger, governor_in(home, ledger, key, person), lambda _view: (document, [line]), person)
    return credential.id


def remove_credential(
    home: "Home", credential_id: str, *, person: Person, reason: str = "", key: KeyChoice = None
) -> Revocation:
    """End a credential, with its person's or an admin's consent. The grants that it signed stand."""

    def draft(view: Transaction) -> tuple[JsonObject, list[str]]:
        enrolment = view.state.people.get(credential_id)
        if enrolment is None:
            raise InputError(f"There is no credential {quoted(credential_id)}. See `pfc person list`.")
        document = {"kind": "CREDENTIAL_REMOVED", "credentialId": credential_id, "reason": reason}
        return document, [f"Remove {_described(enrolment)}."]

    with home.ledger(revoking=True) as ledger:
        recorder = governor_in(home, ledger, key, person)
        record_act(ledger, recorder, draft, person)
        return checkpointed(Revocation(credential_id, ()), home, ledger, recorder)


def require_person(
    home: "Home", person: Person, *, without: Sequence[str] = (), key: KeyChoice = None
) -> int:
    """From here on, authority needs a person. Returns that entry's number, which the trust file now pins.

    All that is in force survives, but for the ids in `without`. If it was required already, it is only pinned,
    and only for the credential that signed it.
    """

    def draft(view: Transaction) -> tuple[JsonObject, list[str]]:
        in_force = list(_in_force(view.state, view.ledger_time()))
        if unknown := set(without) - {name for name, _, _ in in_force}:
            raise InputError(f"{quoted(min(unknown))} is no credential, key, root or token in force.")
        kept = [(position, words) for name, position, words in in_force if name not in without]
        survivors = [view.state.entries.hash_at(position) for position, _ in kept]
        lines = ["Require a person from here on, for good. Only these survive:"]
        return {"kind": "PERSON_REQUIRED", "survivors": survivors}, lines + [words for _, words in kept]

    with home.ledger() as ledger:
        if not is_person_required(ledger):
            record_act(ledger, governor_in(home, ledger, key, person), draft, person)
        elif without:
            raise InputError("A person is required already. Revoke or remove what is to end.")
        else:
            _confirm_own_requirement(ledger, person)
        with ledger.transaction() as view:
            position = view.state.people.required_at
            assert position is not None
            pinned = home.trust().pinning_requirement(position, str(view.state.entries.hash_at(position)))
    home.write_trust(pinned)
    return position


def _confirm_own_requirement(ledger: Ledger, person: Person) -> None:
    """Whoever has the key files can get in first, under any name, with survivors of their own choosing."""
    from pfc.format.consent_signatures import signature_fault  # Loads ECDSA.

    with ledger.transaction() as view:
        state, position = view.state, view.state.people.required_at
        assert position is not None
        entry = state.entries.load(position)
        assert isinstance(entry.fact, Requirement)
        assert entry.fact.consented is not None
        signer = entry.fact.consented.signatory
        lines = [
            f"A person has been required since entry {position}, by {signer}.",
            "Only that credential can pin it again. If nobody you trust holds it, start a new home.",
        ]
        own = [
            each.credential for each in state.people.active(person.name) if each.credential.id == signer.id
        ]
        if not own:
            raise InputError(" ".join(lines))
        proposal = propose(state, person.name, "sign-in", [{"pin": entry.hash}], lines, view.ledger_time())
    consent = person.consent(replace(proposal, credentials=tuple(own)))
    if consent.statement.message != proposal.statement.message or signature_fault(consent, own[0]):
        raise InputError(" ".join(lines))


def list_people(home: "Home") -> list[JsonObject]:
    """Everyone who has a credential, as `pfc person list --json` gives them."""
    people: dict[str, list[Enrolment]] = {}
    with home.ledger() as ledger, ledger.transaction() as view:
        for enrolment in view.state.people.active():
            people.setdefault(enrolment.person, []).append(enrolment)
    return [
        {"name": name, "admin": any(each.admin for each in own), "credentials": list(map(_as_json, own))}
        for name, own in people.items()
    ]


def _as_json(enrolment: Enrolment) -> JsonObject:
    credential = enrolment.credential
    return {
        "id": credential.id,
        **credential.model_dump(mode="json", by_alias=True, exclude_none=True),
        "description": _rights_text(credential, enrolment.admin, enrolment.connectors),
        "admin": enrolment.admin,
        "connectors": None if enrolment.connectors is None else list(enrolment.connectors),
    }


def recorder_in(home: "Home", ledger: Ledger, key: KeyChoice = None) -> Signer:
    """A key to record a consent with, where any will do: the gateway's if it is at hand, or else governance's."""
    if key is None:
        with suppress(KeyFileError):
            gateway = home.key(GATEWAY)
            with ledger.transaction() as view:
                if view.state.keys.is_active_at(gateway.key_id, view.ledger_time()):
                    return gateway
    return signer_for(home, GOVERNANCE, key)


def governor_in(home: "Home", ledger: Ledger, key: KeyChoice, person: Person | None) -> Signer:
    """Until a person is required, only governance records what an admin consents to."""
    if person is not None and is_person_required(ledger):
        return recorder_in(home, ledger, key)
    return signer_for(home, GOVERNANCE, key)


def _in_force(state: LedgerState, now: int) -> Iterator[tuple[str, int, str]]:
    """The id, the position and the words of each credential, key, root and token."""
    for enrolment in state.people.active():
        credential_id = enrolment.credential.id
        yield credential_id, state.people.positions(credential_id)[-1], _described(enrolment)
    for key in state.keys:
        position = state.keys.registration_position(key.id)
        if position is not None and state.keys.inactivity(key, now) is None:
            yield key.id, position, f"the key {key.id} of {key.owner}"
    for stored in state.artifacts.grants():
        if isinstance(grant := stored.artifact, Root | Token) and is_usable(state, stored, now):
            yield grant.id, stored.position, f"{grant.id}: {'; '.join(_grant_in_words(state, grant))}"


def _grant_in_words(state: LedgerState, grant: Root | Token) -> Iterator[str]:
    """With all that the key files could still do with it, and any sign that a name in it is borrowed."""
    yield from summary(state, grant)
    if isinstance(grant, Token):
        if grant.extensions.bearer_hash is not None:
            yield "for whoever has its secret"
        if depth := grant.extensions.max_depth:
            yield f"may be delegated on {counted(depth, 'time')}, with no person"
    elif grant.consented is not None and grant.consented.consent.credential_id in state.people.removals:
        yield "the credential that signed it has been REMOVED"


def _described(enrolment: Enrolment) -> str:
    return _enrolment_text(enrolment.person, enrolment.credential, enrolment.admin, enrolment.connectors)


def _enrolment_text(name: str, credential: Credential, admin: bool, connectors: Sequence[str] | None) -> str:
    return f"the credential {credential.id} of {name}: {_rights_text(credential, admin, connectors)}"


def _rights_text(credential: Credential, admin: bool, connectors: Sequence[str] | None) -> str:
    granting = "anything" if connectors is None else ", ".join(connectors) or "nothing"
    return f"{credential.label} {credential.detail}{', admin' * admin}, may grant {granting}"
