"""From failures to verdicts: what counts against a ledger, and what one artifact is worth."""

from collections.abc import Sequence
from dataclasses import dataclass

from pfc.format.canonical import JsonObject
from pfc.format.codes import INTEGRITY_CODES, Code, Failure, failure_json
from pfc.format.entries import Artifact
from pfc.format.grants import Grant, Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.format.scope import Scope
from pfc.format.times import format_time
from pfc.verify.replay import parent_of
from pfc.verify.rules.policies import deferred_failures
from pfc.verify.rules.shared import unrevoked
from pfc.verify.state import LedgerState, Stored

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


def summary(state: LedgerState, artifact: Artifact) -> list[str]:
    """What an artifact says, in a few lines."""
    match artifact:
        case Root():
            return [f"{artifact.granted_by} authorizes {artifact.grantee}", *_terms(state, artifact)]
        case Token():
            return [f"{artifact.issuer} delegates to {artifact.grantee}", *_terms(state, artifact)]
        case Boundary():
            decision = "allowed" if artifact.allowed else "refused"
            lines = [f"{artifact.agent} {decision} {artifact.action} on {artifact.target}"]
            lines.append(
                f"at {format_time(artifact.issued_at)}, caller: {artifact.extensions.caller or 'not stated'}"
            )
            if artifact.extensions.retry_of:
                lines.append(f"a retry of {artifact.extensions.retry_of}, not run again")
            for position in map(state.approvals.position, artifact.extensions.approvals):
                key = None if position is None else state.keys.get(state.approvals.at(position).seal.key_id)
                lines += [f"with the approval of {key.owner}, at entry {position}"] if key else []
            return lines
        case Result():
            return [
                f"{'SUCCESS' if artifact.succeeded else 'FAILURE'} at {format_time(artifact.completed_at)}"
            ]
    return []


def tools_of(grant: Grant) -> list[str]:
    return Scope(grant.actions, grant.targets).tools()


def _terms(state: LedgerState, grant: Root | Token) -> list[str]:
    lines = [f"tools: {', '.join(tools_of(grant)) or 'none'}", f"until {format_time(grant.expires_at)}"]
    lines += [str(term) for term in grant.extensions.listed()]
    if isinstance(grant, Root) and (policy := grant.extensions.private_policy):
        lines.append(f"under the private policy {policy.commitment}")
    if grant.extensions.holder_key_id is not None:
        lines.append(f"{grant.extensions.holder_key_id} signs each request")
    if (position := state.revocations.position(grant.id)) is not None:
        lines.append(f"REVOKED at entry {position}, {format_time(state.entries.load(position).recorded_at)}")
    return lines
