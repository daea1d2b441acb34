"""Asking a person for consent: what they are shown, and the protocol of whatever gets their signature.

A proposal is drawn up under the ledger's lock, and signed with the lock released, since a person takes their time.
Nothing here judges a consent. The rules do, when the entry that carries it is appended.
"""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Protocol

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.consents import CONSENT_FORMAT, Consent, Purpose, Statement, act_subject, root_subject
from pfc.format.credentials import Credential
from pfc.format.text import quoted
from pfc.format.times import format_time, nanoseconds
from pfc.verify.state import LedgerState

# How long a person has to sign, and the recorder to record.
CONSENT_LIFETIME = timedelta(minutes=15)


@dataclass(frozen=True)
class Proposal:
    """`documents` are the statement's subjects, and `lines` say them in words. Any of `credentials` may sign."""

    statement: Statement
    documents: tuple[JsonObject, ...]
    lines: tuple[str, ...]
    credentials: tuple[Credential, ...]


class Person(Protocol):
    """A person at hand, with a way to have their credential sign."""

    @property
    def name(self) -> str: ...

    def consent(self, proposal: Proposal) -> Consent:
        """Sign `proposal.statement.message`, or raise a PfcError."""


def propose(
    state: LedgerState,
    person: str,
    purpose: Purpose,
    documents: Sequence[JsonObject],
    lines: Sequence[str],
    now: int,
) -> Proposal:
    """`documents` are unsigned roots for a grant, and otherwise acts' fields with their `kind`."""
    enrolments = state.people.active(person)
    if not enrolments:
        raise InputError(f"{quoted(person)} is not a person in this ledger. See `pfc person list`.")
    admins = [each for each in enrolments if each.admin]
    able = admins if admins and purpose == "govern" else enrolments
    statement = {
        "format": CONSENT_FORMAT,
        "ledger": state.entries.hash_at(0),
        "purpose": purpose,
        "subjects": list(map(root_subject if purpose == "grant" else act_subject, documents)),
        "person": person,
        "nonce": secrets.token_hex(16),
        "expiresAt": format_time(now + nanoseconds(CONSENT_LIFETIME)),
    }
    credentials = tuple(each.credential for each in able)
    return Proposal(Statement.model_validate(statement), tuple(documents), tuple(lines), credentials)


def seen_entry(state: LedgerState, field: str, position: int) -> JsonObject:
    """The field that names the entry at `position` as seen, or nothing for -1."""
    if position < 0:
        return {}
    return {field: {"sequenceNumber": position, "entryHash": state.entries.hash_at(position)}}
