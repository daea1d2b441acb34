"""A ledger entry as one row of a list."""

from collections.abc import Sequence
from typing import NamedTuple

from pfc.format.acts import (
    Answer,
    ClockReset,
    Genesis,
    KeyRegistration,
    KeyRevocation,
    Revocation,
    UnsignedRevocation,
)
from pfc.format.codes import Failure
from pfc.format.entries import Artifact, Entry
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.format.scope import tool_of
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import violations


class Event(NamedTuple):
    """`subject` is a tool or an id, and `artifact_id` is what has a chain to show, if anything."""

    what: str
    subject: str
    detail: str = ""
    artifact_id: str | None = None


def event_of(entry: Entry) -> Event:
    """What the entry says. Whether it is true is for the rules."""
    match fact := entry.fact:
        case Boundary():
            retry = "a retry, not run again" if fact.extensions.retry_of else ""
            what, detail = ("allowed", retry) if fact.allowed else ("refused", ", ".join(fact.recorded_codes))
            return Event(what, tool_of(fact.action, fact.target), detail, fact.id)
        case Result():
            outcome = "succeeded" if fact.succeeded else "failed"
            return Event("result", tool_of(*fact.request[:2]), outcome, fact.id)
        case Root():
            return Event("granted", fact.id, f"{fact.granted_by} to {fact.grantee}", fact.id)
        case Token():
            return Event("delegated", fact.id, f"{fact.issuer} to {fact.grantee}", fact.id)
        case Revocation() | UnsignedRevocation():
            detail = ": ".join(filter(None, (fact.revoked_by, fact.reason)))
            return Event("revoked", fact.artifact_id, detail, fact.artifact_id)
        case KeyRevocation():
            return Event("key revoked", fact.key_id, fact.reason)
        case KeyRegistration():
            return Event("key registered", fact.key.id, fact.key.owner)
        case Answer():
            what = "approved" if fact.approves else "denied"
            return Event(what, tool_of(*fact.request[:2]), fact.reason, fact.request_id)
        case ClockReset():
            return Event("clock reset", "", fact.reason)
        case Genesis():
            return Event("ledger begun", fact.origin)
    return Event("other", entry.ref_id, entry.kind)


def answerer(state: LedgerState, answer: Answer) -> str:
    key = state.keys.get(answer.seal.key_id)
    return answer.seal.key_id if key is None else key.owner


def is_at_fault(state: LedgerState, artifact: Artifact, failures: Sequence[Failure]) -> bool:
    """Whether an audit lists a violation at this artifact. A result is not blamed for its call's."""
    return any(
        failure.artifact_id == artifact.id or not isinstance(artifact, Result)
        for failure in violations(state, artifact, failures)
    )
