"""Starting a ledger, and the signed entries that change who may do what in it: keys, revocations, the clock.

Each entry is judged by the ledger's rules before it is written, so whose key may sign it is not decided here.
"""

import os
import secrets
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from pfc.disk import write_durably
from pfc.errors import InputError, KeyFileError, LedgerError
from pfc.format import documents
from pfc.format.acts import Settings
from pfc.format.canonical import JsonObject
from pfc.format.consents import Consent
from pfc.format.entries import Tip
from pfc.format.grants import Grant
from pfc.format.keys import GOVERNANCE, Key, Signer
from pfc.format.scope import text_fault
from pfc.format.text import quoted
from pfc.format.times import format_time, nanoseconds
from pfc.format.trust import TRUST_FORMAT, Trust
from pfc.ledger.ledger import Ledger
from pfc.ledger.transaction import Clock, Transaction, prepare, read_clock
from pfc.signing.consents import Person, propose, seen_entry
from pfc.signing.keys import key_id_of
from pfc.verify.state import LedgerState

KEY_LIFETIME = timedelta(days=365)
GOVERNANCE_KEY_LIFETIME = timedelta(days=3650)


def checked_origin(origin: str | None) -> str:
    """A ledger's name must also serve as the key name of its checkpoints."""
    if origin is None:
        return f"pfc/{secrets.token_hex(16)}"
    if text_fault(origin, "origin") or not origin.isprintable() or " " in origin or "+" in origin:
        raise InputError(f"{quoted(origin)} cannot be an origin. Use a name like example.com/agents.")
    return origin


def checked_lifetime(ttl: timedelta) -> int:
    """In nanoseconds."""
    if not isinstance(ttl, timedelta):
        raise InputError("A lifetime is a timedelta, such as timedelta(hours=8).")
    if ttl <= timedelta(0):
        raise InputError("A lifetime must be longer than zero.")
    return nanoseconds(ttl)


def create_ledger(
    path: str | os.PathLike[str],
    governance: Signer,
    *,
    origin: str | None = None,
    clock: Clock = time.time_ns,
) -> Trust:
    """Write a new ledger's first entry, and return what an auditor pins. No file is ever overwritten."""
    now = read_clock(clock)
    settings = Settings(checked_origin(origin))
    expiry = now + nanoseconds(GOVERNANCE_KEY_LIFETIME)
    record = documents.key_record(governance.key_id, GOVERNANCE, governance.public_key, now, expiry)
    first = prepare(Tip(), "GENESIS", documents.genesis(settings, record), governance, now)
    try:
        write_durably(Path(path), first.line, replace=False)
    except OSError as error:
        raise LedgerError(f"Cannot create the ledger {path}: {error.strerror}.") from error
    return Trust.model_validate({"format": TRUST_FORMAT, "origin": settings.origin, "governanceKey": record})


def append_act(view: Transaction, kind: str, fields: Callable[[int], JsonObject], signer: Signer) -> None:
    """Acts take the ledger's time, so that a slow clock never stands in the way of a revocation."""
    now = view.ledger_time()
    view.append(
        view.prepare(kind, documents.act(kind, fields(now), signer, view.state.tip, now), signer, now)
    )


def append_consented(
    view: Transaction, document: JsonObject, consent: Consent | None, signer: Signer
) -> None:
    """`document` is an act's kind and fields, as they were proposed."""
    append_act(view, document["kind"], lambda _now: _with_consent(document, consent), signer)


def _with_consent(document: JsonObject, consent: Consent | None) -> JsonObject:
    return document if consent is None else {**document, "consent": consent.to_json()}


def record_act(
    ledger: Ledger,
    signer: Signer,
    draft: Callable[[Transaction], tuple[JsonObject, Sequence[str]]],
    person: Person | None,
) -> None:
    """Append the act that `draft` gives, with the consent of `person` to it, who is shown the draft's lines."""
    with ledger.transaction() as view:
        document, lines = draft(view)
        if person is None:
            append_consented(view, document, None, signer)
            return
        proposal = propose(view.state, person.name, "govern", [document], lines, view.ledger_time())
    consent = person.consent(proposal)
    with ledger.transaction() as view:
        append_consented(view, document, consent, signer)


def is_person_required(ledger: Ledger) -> bool:
    with ledger.transaction() as view:
        return view.state.people.required_at is not None


def owner_of(state: LedgerState, key: Signer) -> str:
    registered = state.keys.get(key.key_id)
    if registered is None or registered.public != key.public_key:
        raise KeyFileError(f"The key {key.key_id} is not registered in this ledger. See `pfc key list`.")
    return registered.owner


def active_keys(state: LedgerState, owner: str, now: int) -> list[Key]:
    """Oldest first."""
    return [key for key in state.keys.owned_by(owner) if state.keys.inactivity(key, now) is None][::-1]


def newest_key_id(state: LedgerState, owner: str, now: int) -> str:
    """An active key if there is one. Otherwise an ended one, so that the rules say what is wrong with it."""
    active = (key for key in state.keys.owned_by(owner) if state.keys.inactivity(key, now) is None)
    newest = next(active, None) or next(state.keys.owned_by(owner), None)
    if newest is None:
        raise InputError(f"{quoted(owner)} has no registered key. Register one with `pfc key register`.")
    return newest.id


def register_key(
    ledger: Ledger,
    governance: Signer,
    owner: str,
    public_key: bytes,
    *,
    ttl: timedelta | None = None,
    person: Person | None = None,
) -> str:
    """Returns the new key's id. `person` is the admin who consents."""
    if fault := text_fault(owner, "owner's name"):
        raise InputError(f"Cannot register the key: {fault}.")
    if len(public_key) != 32:
        raise InputError("Cannot register the key: an Ed25519 public key is 32 bytes long.")
    key_id = key_id_of(public_key)
    usual = GOVERNANCE_KEY_LIFETIME if owner == GOVERNANCE else KEY_LIFETIME
    lifetime = checked_lifetime(usual if ttl is None else ttl)

    def draft(view: Transaction) -> tuple[JsonObject, list[str]]:
        now = view.ledger_time()
        record = documents.key_record(key_id, owner, public_key, now, now + lifetime)
        line = f"Register the key {key_id} for {owner}, until {record['expiresAt']}."
        return {"kind": "KEY_REGISTERED", "key": record}, [line]

    record_act(ledger, governance, draft, person)
    return key_id


def revoke(
    ledger: Ledger, signer: Signer, artifact_id: str, *, reason: str = "", by: str | None = None
) -> bool:
    """Revoke a root or token, and so everything below it. Returns False if it was revoked already."""
    with ledger.transaction() as view:
        newly = revoke_in(view, signer, artifact_id, reason, by)
    ledger.sync()  # Someone else's revocation is no answer until it is on disk.
    return newly


def revoke_in(view: Transaction, signer: Signer, artifact_id: str, reason: str, by: str | None) -> bool:
    if artifact_id in view.state.revocations:
        return False
    revoker = by or owner_of(view.state, signer)
    append_act(
        view, "REVOCATION", lambda now: documents.revocation(artifact_id, reason, revoker, now), signer
    )
    return True


def revoke_key(
    ledger: Ledger, signer: Signer, key_id: str, *, reason: str = "", with_grants: bool = False
) -> list[str]:
    """Revoke a key from here on. `with_grants` also revokes the grants it issued, and returns their ids."""
    with ledger.transaction() as view:
        state = view.state
        if [key.id for key in active_keys(state, GOVERNANCE, view.ledger_time())] == [key_id]:
            raise InputError(
                "That is the only active governance key. Replace it with `pfc key rotate governance`."
            )
        grants = (stored.artifact for stored in state.artifacts.grants()) if with_grants else ()
        issued = [grant.id for grant in grants if isinstance(grant, Grant) and grant.seal.key_id == key_id]
        revoked = [grant_id for grant_id in issued if revoke_in(view, signer, grant_id, reason, None)]
        if state.keys.revocation_position(key_id) is None:
            append_act(view, "KEY_REVOKED", lambda now: documents.key_revocation(key_id, reason, now), signer)
    return revoked


def reset_clock(ledger: Ledger, governance: Signer, *, reason: str = "", person: Person | None = None) -> int:
    """Bring the ledger's time back to the clock's after a wrong jump forward. Returns how far it moved."""
    document: JsonObject = {"kind": "CLOCK_RESET", "reason": reason}
    with ledger.transaction() as view:
        now, state = view.clock_reading(), view.state
        if now >= state.tip.recorded_at:
            return 0
        if person is not None:
            document |= {
                "notBefore": format_time(now),
                **seen_entry(state, "lastReset", state.people.last_reset),
            }
            line = (
                f"Set the ledger's time back from {format_time(state.tip.recorded_at)} to {format_time(now)}."
            )
            proposal = propose(state, person.name, "govern", [document], [line], now)
    document = _with_consent(document, None if person is None else person.consent(proposal))
    with ledger.transaction() as view:
        now, tip = view.clock_reading(), view.state.tip
        body = documents.act("CLOCK_RESET", document, governance, tip, now)
        view.append(prepare(tip, "CLOCK_RESET", body, governance, now))
    return max(tip.recorded_at - now, 0)


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid4()}"
