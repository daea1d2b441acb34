"""Signing in to the page. A session is the person's own short-lived signature over the page's address.

So the server keeps nothing, and a credential that is removed loses its sessions at once. A session only lets its
bearer read. No entry in a ledger accepts its signature, and each answer needs one of its own.
"""

import base64
import secrets
from contextlib import suppress

from pydantic import ValidationError

from pfc.format.acts import Enrolment
from pfc.format.canonical import canonical, hash_of
from pfc.format.consent_signatures import signature_fault
from pfc.format.consents import CONSENT_FORMAT, Consent, Statement
from pfc.format.times import SECOND, format_time, parse_time
from pfc.page.models import Signed
from pfc.verify.state import LedgerState

SESSION_LIFETIME = 3600 * SECOND
# The credential that signs says who it is, so nobody has to type a name.
_ANYONE = "whoever signs"


def sign_in_statement(ledger_hash: str, address: str, nonce: str, expires_at: str) -> Statement:
    fields = {"format": CONSENT_FORMAT, "ledger": ledger_hash, "purpose": "sign-in", "person": _ANYONE}
    subjects = [hash_of({"page": address})]
    return Statement.model_validate({**fields, "subjects": subjects, "nonce": nonce, "expiresAt": expires_at})


def new_sign_in(state: LedgerState, address: str, now: int) -> Statement:
    expires_at = format_time(now + SESSION_LIFETIME)
    return sign_in_statement(str(state.entries.hash_at(0)), address, secrets.token_hex(16), expires_at)


def consent_of(signed: Signed, credential_id: str | None = None) -> Consent | None:
    """None if it is not in the form of one."""
    fields = signed.model_dump(by_alias=True, exclude_none=True, exclude={"handle"})
    with suppress(ValidationError):
        return Consent.model_validate({"credentialId": credential_id, **fields})
    return None


def token_of(consent: Consent) -> str:
    return base64.urlsafe_b64encode(canonical(consent.to_json())).decode()


def signed_in(state: LedgerState, address: str, now: int, token: str) -> Enrolment | None:
    try:
        consent = Consent.model_validate_json(base64.urlsafe_b64decode(token))
    except ValueError:
        return None
    statement, enrolment = consent.statement, state.people.get(consent.credential_id)
    expected = sign_in_statement(
        str(state.entries.hash_at(0)), address, statement.nonce, statement.expires_at
    )
    holds = (
        enrolment is not None
        and consent.credential_id not in state.people.removals
        and statement.message == expected.message
        and now < parse_time(statement.expires_at) <= now + SESSION_LIFETIME + state.skew
        and signature_fault(consent, enrolment.credential) is None
    )
    return enrolment if holds else None
