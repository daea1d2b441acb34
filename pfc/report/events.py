"""A ledger entry as one row of a list."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pfc.format.acts import (
    Act,
    Answer,
    ClockReset,
    CredentialRemoval,
    Enrolment,
    Erasure,
    Genesis,
    KeyRegistration,
    KeyRevocation,
    Requirement,
    Revocation,
    UnsignedRevocation,
)
from pfc.format.codes import Failure
from pfc.format.consents import SELF_ASSERTED
from pfc.format.entries import Artifact, Entry
from pfc.format.envelopes import NOT_RUN
from pfc.format.grants import Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.format.scope import tool_of
from pfc.format.text import counted
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import violations

Ending = Literal["succeeded", "asked for input", "failed", "not run", "outcome unknown"]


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
            return Event("result", tool_of(*fact.request[:2]), ending_of(fact), fact.id)
        case Root():
            return Event("granted", fact.id, f"{fact.grantor} to {fact.grantee}", fact.id)
        case Token():
            return Event("delegated", fact.id, f"{fact.issuer} to {fact.grantee}", fact.id)
        case Revocation() | UnsignedRevocation():
            detail = ": ".join(filter(None, (revoker_of(fact), fact.reason)))
            return Event("revoked", fact.artifact_id, detail, fact.artifact_id)
        case KeyRevocation():
            return Event("key revoked", fact.key_id, fact.reason)
        case KeyRegistration():
            return Event("key registered", fact.key.id, _consented(fact, fact.key.owner))
        case Answer():
            what = "approved" if fact.approves else "denied"
            return Event(what, tool_of(*fact.request[:2]), _consented(fact, fact.reason), fact.request_id)
        case Enrolment():
            whose = f"{fact.person}'s {fact.credential.label}{', admin' * fact.admin}"
            return Event("person enrolled", fact.credential.id, _consented(fact, whose))
        case CredentialRemoval():
            return Event("credential removed", fact.credential_id, _consented(fact, fact.reason))
        case Requirement():
            return Event("person required", "", _consented(fact, ""))
        case ClockReset():
            return Event("clock reset", "", _consented(fact, fact.reason))
        case Erasure():
            return Event("erased", counted(len(fact.calls), "call"), _consented(fact, fact.reason))
        case Genesis():
            return Event("ledger begun", fact.origin)
    return Event("other", entry.ref_id, entry.kind)


def ending_of(result: Artifact | None) -> Ending:
    """What a result says came of its call."""
    if not isinstance(result, Result):
        return "outcome unknown"
    if result.succeeded:
        return "asked for input" if result.unfinished else "succeeded"
    return "not run" if result.result_hash == NOT_RUN.hash else "failed"


def revoker_of(revocation: Revocation | UnsignedRevocation) -> str:
    """No person signs a revocation, so whoever has the key can give any name."""
    return revocation.revoked_by and f"{revocation.revoked_by} ({SELF_ASSERTED})"


def _consented(act: Act, detail: str) -> str:
    by = "" if act.consented is None else f"by {act.consented.signatory}"
    return ", ".join(filter(None, (detail, by)))


def own_violations(state: LedgerState, artifact: Artifact, failures: Sequence[Failure]) -> list[Failure]:
    """Those that an audit lists at this artifact. A result is not blamed for its call's."""
    return [
        failure
        for failure in violations(state, artifact, failures)
        if failure.artifact_id == artifact.id or not isinstance(artifact, Result)
    ]


def is_at_fault(state: LedgerState, artifact: Artifact, failures: Sequence[Failure]) -> bool:
    return bool(own_violations(state, artifact, failures))
