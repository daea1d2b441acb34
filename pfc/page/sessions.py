"""Signing in to the page. A session is the person's own short-lived signature over the page's address.

So the server keeps nothing, and a credential that is removed loses its sessions at once. A session only lets its
bearer read. No entry in a ledger accepts its signature, and each answer needs one of its own.
Strangers can ask to sign in, so the ledger's lock is taken for that at a bounded rate, however many ask.
"""

import base64
import secrets
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from pfc.format.acts import Enrolment
from pfc.format.canonical import canonical, hash_of
from pfc.format.consent_signatures import signature_fault
from pfc.format.consents import CONSENT_FORMAT, Consent, Statement
from pfc.format.times import SECOND, format_time, parse_time
from pfc.ledger.ledger import Ledger
from pfc.page.models import Signed

SESSION_LIFETIME = 3600 * SECOND
# The credential that signs says who it is, so nobody has to type a name.
_ANYONE = "whoever signs"
_SECONDS_BETWEEN_READINGS = 0.05


class Reading(NamedTuple):
    """All that signing in needs of the ledger. `enrolments` are those in force, by credential id."""

    ledger_hash: str
    now: int
    skew: int
    enrolments: dict[str, Enrolment]


class SharedReadings:
    """Requests that come together share one reading, so a flood neither holds up gateways nor shuts anyone out."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._turn = ledger, threading.Lock()
        self._latest: Reading | None = None
        self._begun = self._ended = float("-inf")

    def fresh(self) -> Reading:
        """One that was begun after this call was, so it shows every earlier removal."""
        asked = time.monotonic()
        with self._turn:
            if self._latest is None or self._begun <= asked:
                time.sleep(max(0, self._ended + _SECONDS_BETWEEN_READINGS - time.monotonic()))
                self._latest, self._begun = None, time.monotonic()
                try:
                    self._latest = self._read()
                finally:
                    self._ended = time.monotonic()
            return self._latest

    def _read(self) -> Reading:
        with self._ledger.transaction() as view:
            state = view.state
            enrolments = {each.credential.id: each for each in state.people.active()}
            return Reading(str(state.entries.hash_at(0)), view.ledger_time(), state.skew, enrolments)


def sign_in_statement(ledger_hash: str, address: str, nonce: str, expires_at: str) -> Statement:
    fields = {"format": CONSENT_FORMAT, "ledger": ledger_hash, "purpose": "sign-in", "person": _ANYONE}
    subjects = [hash_of({"page": address})]
    return Statement.model_validate({**fields, "subjects": subjects, "nonce": nonce, "expiresAt": expires_at})


def new_sign_in(reading: Reading, address: str) -> Statement:
    expires_at = format_time(reading.now + SESSION_LIFETIME)
    return sign_in_statement(reading.ledger_hash, address, secrets.token_hex(16), expires_at)


def consent_of(signed: Signed, credential_id: str | None = None) -> Consent | None:
    """None if it is not in the form of one."""
    fields = signed.model_dump(by_alias=True, exclude_none=True, exclude={"handle"})
    with suppress(ValidationError):
        return Consent.model_validate({"credentialId": credential_id, **fields})
    return None


def token_of(consent: Consent) -> str:
    return base64.urlsafe_b64encode(canonical(consent.to_json())).decode()


def signed_in(reading: Reading, address: str, token: str) -> Enrolment | None:
    try:
        consent = Consent.model_validate_json(base64.urlsafe_b64decode(token))
    except ValueError:
        return None
    statement, enrolment = consent.statement, reading.enrolments.get(consent.credential_id)
    expected = sign_in_statement(reading.ledger_hash, address, statement.nonce, statement.expires_at)
    holds = (
        enrolment is not None
        and statement.message == expected.message
        and 0 < parse_time(statement.expires_at) - reading.now <= SESSION_LIFETIME + reading.skew
        and signature_fault(consent, enrolment.credential) is None
    )
    return enrolment if holds else None
