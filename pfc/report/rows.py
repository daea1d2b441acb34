"""What a page asks of the finished replay about the few entries that it lists."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pfc.format.acts import Answer, Erasure, Revocation, UnsignedRevocation
from pfc.format.consents import Signatory
from pfc.format.entries import Entry
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary
from pfc.format.subjects import OAuthSubject
from pfc.report.causes import causes
from pfc.report.events import ending_of, event_of
from pfc.verify.rules.consent import answerer
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import outcome_of

_LISTED_ERASED_CALLS = 5


class Noted(NamedTuple):
    entry: Entry
    violates: bool


class Row(NamedTuple):
    """`signer` is who answered a request. `grantor` is that of a call, or of what was revoked."""

    entry: Entry
    what: str
    subject: str
    detail: str
    violates: bool
    signer: Signatory | None = None
    grantor: Signatory | None = None
    caller: OAuthSubject | None = None


class Erased(NamedTuple):
    """An erasure, with the first few of its calls."""

    entry: Entry
    signer: Signatory
    calls: list[Boundary]


def rows_of(state: LedgerState, entries: Iterable[Noted]) -> Iterator[Row]:
    for entry, violates in entries:
        fact, event = entry.fact, event_of(entry)
        row = Row(entry, event.what, event.subject, event.detail, violates)
        if isinstance(fact, Answer):
            row = row._replace(detail=fact.reason, signer=answerer(state, fact))
        elif isinstance(fact, Revocation | UnsignedRevocation):
            detail = f"By {event.detail}" if fact.revoked_by else event.detail
            row = row._replace(detail=detail, grantor=grantor_of(state, fact.artifact_id))
        elif isinstance(fact, Boundary):
            grantor = None if violates else grantor_of(state, fact.root_id)
            row = row._replace(grantor=grantor, caller=fact.extensions.subject)
            if not fact.allowed:
                row = row._replace(detail=causes(fact.recorded_codes))
            elif fact.extensions.retry_of is None:
                row = row._replace(what=_ending(state, fact, violates))
        yield row


def rows_at(state: LedgerState, positions: Iterable[int]) -> Iterator[Row]:
    return rows_of(state, (Noted(state.entries.load(position), False) for position in sorted(positions)))


def erasures_at(state: LedgerState, positions: Iterable[int]) -> Iterator[Erased]:
    for entry in map(state.entries.load, positions):
        erasure = entry.fact
        assert isinstance(erasure, Erasure)
        calls = (state.artifacts.find(each, Boundary) for each in erasure.calls[:_LISTED_ERASED_CALLS])
        yield Erased(entry, answerer(state, erasure), list(filter(None, calls)))


def grantor_of(state: LedgerState, grant_id: str) -> Signatory | None:
    """Who signed a root, or the root above a token. Nobody is named for one that is not valid."""
    token = state.artifacts.find(grant_id, Token)
    stored = state.artifacts.get(grant_id if token is None else token.root_id)
    if stored is None or stored.failures or not isinstance(stored.artifact, Root):
        return None
    return stored.artifact.grantor


def _ending(state: LedgerState, call: Boundary, violates: bool) -> str:
    """A violating call's result inherits its failures, and still tells that it ran."""
    result = outcome_of(state, call)
    ending = ending_of(result.artifact if result and (violates or not result.failures) else None)
    return "ran" if ending == "succeeded" else ending
