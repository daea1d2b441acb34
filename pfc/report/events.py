"""A ledger entry as one row of a list."""

from collections.abc import Sequence
from typing import NamedTuple

from pfc.authority.scope import tool_of
from pfc.core import facts
from pfc.core.state import LedgerState
from pfc.core.verdict import violations


class Event(NamedTuple):
    """`subject` is a tool or an id, and `artifact_id` is what has a chain to show, if anything."""

    what: str
    subject: str
    detail: str = ""
    artifact_id: str | None = None


def event_of(entry: facts.Entry) -> Event:
    """What the entry says. Whether it is true is for the rules."""
    match fact := entry.fact:
        case facts.Boundary():
            retry = "a retry, not run again" if fact.extensions.retry_of else ""
            what, detail = ("allowed", retry) if fact.allowed else ("refused", ", ".join(fact.recorded_codes))
            return Event(what, tool_of(fact.action, fact.target), detail, fact.id)
        case facts.Result():
            outcome = "succeeded" if fact.succeeded else "failed"
            return Event("result", tool_of(*fact.request[:2]), outcome, fact.id)
        case facts.Root():
            return Event("granted", fact.id, f"{fact.granted_by} to {fact.holder}", fact.id)
        case facts.Token():
            return Event("delegated", fact.id, f"{fact.issuer} to {fact.holder}", fact.id)
        case facts.Revocation() | facts.UnsignedRevocation():
            detail = ": ".join(filter(None, (fact.revoked_by, fact.reason)))
            return Event("revoked", fact.artifact_id, detail, fact.artifact_id)
        case facts.KeyRevocation():
            return Event("key revoked", fact.key_id, fact.reason)
        case facts.KeyRegistration():
            return Event("key registered", fact.key.id, fact.key.owner)
        case facts.Answer():
            what = "approved" if fact.approves else "denied"
            return Event(what, tool_of(*fact.request[:2]), fact.reason, fact.request_id)
        case facts.ClockReset():
            return Event("clock reset", "", fact.reason)
        case facts.Genesis():
            return Event("ledger begun", fact.origin)
    return Event("other", entry.ref_id, entry.kind)


def is_at_fault(state: LedgerState, artifact: facts.Artifact, failures: Sequence[facts.Failure]) -> bool:
    """Whether an audit lists a violation at this artifact. A result is not blamed for its call's."""
    return any(
        failure.artifact_id == artifact.id or not isinstance(artifact, facts.Result)
        for failure in violations(state, artifact, failures)
    )
