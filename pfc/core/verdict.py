"""From failures to verdicts: what counts against a ledger, and what one artifact is worth."""

from collections.abc import Sequence
from dataclasses import dataclass

from pfc.core.canonical import JsonObject
from pfc.core.codes import INTEGRITY_CODES, Code
from pfc.core.facts import Artifact, Boundary, Failure, Grant, Result, Root
from pfc.core.private.rules import deferred_failures
from pfc.core.replay import parent_of
from pfc.core.rules.shared import unrevoked
from pfc.core.state import LedgerState, Stored

# A refusal must be authentic and coherent. Whatever else is wrong with it is why it was refused.
_RULES_A_REFUSAL_KEEPS = ("B5", "A1", "A6", "Z6")
_KEY_ENDED = (Code.EXECUTING_AGENT_KEY_EXPIRED, Code.EXECUTING_AGENT_KEY_REVOKED)


@dataclass(frozen=True)
class ChainVerificationResult:
    """The verdict on one artifact. `violation` is whether anyone broke a rule, as opposed to being refused."""

    errors: tuple[Failure, ...]
    authorized_at_execution: bool
    violation: bool
    not_established: tuple[str, ...] = ()

    @property
    def valid(self) -> bool:
        return not self.errors

    @property
    def chain_intact(self) -> bool:
        return not any(error.code in INTEGRITY_CODES for error in self.errors)

    @property
    def freshness_satisfied(self) -> bool:
        return all(error.code != Code.FRESHNESS_VIOLATION for error in self.errors)

    def to_json(self) -> JsonObject:
        return {
            "valid": self.valid,
            "chainIntact": self.chain_intact,
            "freshnessSatisfied": self.freshness_satisfied,
            "authorizedAtExecution": self.authorized_at_execution,
            "errors": [failure_json(error) for error in self.errors],
            "notEstablished": list(self.not_established),
        }


def failure_json(failure: Failure) -> JsonObject:
    return {
        "code": str(failure.code),
        "rule": failure.rule,
        "artifactId": failure.artifact_id,
        "message": failure.message,
    }


def violations(state: LedgerState, artifact: Artifact, failures: Sequence[Failure]) -> list[Failure]:
    """The artifact's failures that mean that someone broke the rules."""
    if isinstance(artifact, Boundary) and not artifact.allowed:
        return [f for f in failures if f.artifact_id == artifact.id and f.rule in _RULES_A_REFUSAL_KEEPS]
    if isinstance(artifact, Result) and outlived_its_key(state, failures):
        return []
    return list(failures)


def outlived_its_key(state: LedgerState, failures: Sequence[Failure]) -> bool:
    """Whether a result's only fault is that its key ended while the call was in flight."""
    return (
        not state.is_reference
        and len(failures) == 1
        and failures[0].rule == "R5"
        and failures[0].code in _KEY_ENDED
    )


def lineage(state: LedgerState, stored: Stored) -> list[Stored]:
    """The artifact and those that it hangs from, root first."""
    chain = [stored]
    while (parent := parent_of(state, chain[-1].artifact)) is not None and parent.position < chain[
        -1
    ].position:
        chain.append(parent)
    return _with_proofs_checked(state, chain[::-1]) if state.defers_proofs else chain[::-1]


def _with_proofs_checked(state: LedgerState, chain: list[Stored]) -> list[Stored]:
    found: list[Failure] = []
    for index, link in enumerate(chain):
        if isinstance(link.artifact, Boundary):
            found = deferred_failures(state, link.artifact)
        if missing := [failure for failure in found if failure not in link.failures]:
            chain[index] = link._replace(failures=(*link.failures, *missing))
    return chain


def verdict_on(
    state: LedgerState,
    stored: Stored,
    ledger_failures: Sequence[Failure] = (),
    not_established: Sequence[str] = (),
) -> ChainVerificationResult:
    """The verdict at the state's position.

    A fault in the ledger itself counts against every artifact, since it may hide a revocation.
    """
    links = lineage(state, stored)
    stored, chain = links[-1], [link.artifact for link in links]
    errors = [*stored.failures, *ledger_failures]
    for artifact in chain:
        if isinstance(artifact, Boundary) and not artifact.allowed:
            replayed = {error.code for error in errors}
            errors += [
                Failure(code, "recorded", artifact.id, "the gateway gave this reason for its refusal")
                for code in dict.fromkeys(artifact.recorded_codes)
                if code not in replayed
            ]
    authorized = not errors
    known = {error.message for error in errors}
    for grant in chain:
        if isinstance(grant, Grant):
            errors += [
                Failure(str(code), "B11" if isinstance(grant, Root) else "B9", grant.id, message)
                for code, message in unrevoked(state, [grant])
                if message not in known
            ]
    violation = bool(ledger_failures or violations(state, stored.artifact, stored.failures))
    return ChainVerificationResult(tuple(errors), authorized, violation, tuple(not_established))


def is_usable(state: LedgerState, stored: Stored, now: int) -> bool:
    """Whether a root or token is valid, unexpired, and neither revoked nor below something revoked."""
    grant = stored.artifact
    return isinstance(grant, Grant) and now < grant.expires_at and verdict_on(state, stored).valid
