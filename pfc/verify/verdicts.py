"""From failures to verdicts: what counts as a violation, and what one artifact is worth.

A refusal has failures by its nature, and they are no violation: it need only be authentic and coherent. A verdict
on an artifact covers its whole chain, from the root down. One on a call or a result also covers the calls that it
rests on, and every result of any of them. `verdict_on` gives it for a ledger, a bundle and a writer's index alike.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from pfc.format.canonical import JsonObject
from pfc.format.codes import INTEGRITY_CODES, Code, Failure, failure_json
from pfc.format.consents import Signatory
from pfc.format.entries import Artifact, Malformed
from pfc.format.grants import Grant, Root, Token
from pfc.format.receipts import Boundary, Result
from pfc.format.scope import Scope
from pfc.format.text import quoted
from pfc.format.times import format_time
from pfc.verify.gaps import UNDISCLOSED_ARGUMENTS, UNDISCLOSED_INPUT, UNDISCLOSED_RESULT, UNKNOWN_OUTCOME, Gap
from pfc.verify.replay import parent_of
from pfc.verify.rules.calls import BOUNDARY_RULES, ROOT_UNREVOKED, TOKEN_UNREVOKED
from pfc.verify.rules.consent import answerer
from pfc.verify.rules.policies import deferred_failures
from pfc.verify.rules.results import RESULT_KEY_ACTIVE
from pfc.verify.rules.shared import revoked_at
from pfc.verify.state import LedgerState, Stored

KINDS = {Root: "root", Token: "token", Boundary: "call", Result: "result", Malformed: "unreadable artifact"}
# It stands where a rule's id would, for a code that a refusal lists and the replay did not find.
RECORDED = "recorded"

_KEPT_BY_REFUSALS = [rule for rule in BOUNDARY_RULES if rule.binds_refusals]
_SELF_INFLICTED = {(rule.id, code) for rule in BOUNDARY_RULES for code in rule.self_inflicted}
_REVOKED = (Code.ROOT_RECEIPT_REVOKED, Code.TOKEN_REVOKED)
_KEY_ENDED = (Code.EXECUTING_AGENT_KEY_EXPIRED, Code.EXECUTING_AGENT_KEY_REVOKED)


@dataclass(frozen=True)
class ChainVerificationResult:
    """The verdict on one artifact. `violation` is whether anyone broke a rule, as opposed to being refused."""

    errors: tuple[Failure, ...]
    authorized_at_execution: bool
    violation: bool
    # The text of each of `gaps`.
    not_established: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = field(default=(), kw_only=True)
    # Who stands behind it. After a violation, nobody is named.
    granted_by: Signatory | None = field(default=None, kw_only=True)
    approved_by: tuple[Signatory, ...] = field(default=(), kw_only=True)
    # Whether it also rests on the accelerator. Verdicts are equal with that and without it.
    accelerated: bool = field(default=False, kw_only=True, compare=False)

    def __post_init__(self) -> None:
        if self.gaps:
            object.__setattr__(self, "not_established", tuple(gap.text for gap in self.gaps))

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
            "gaps": [gap.to_json() for gap in self.gaps],
            "grantedBy": self.granted_by and self.granted_by.to_json(),
            "approvedBy": [each.to_json() for each in self.approved_by],
            **({"accelerated": True} if self.accelerated else {}),
        }


def violations(state: LedgerState, artifact: Artifact, failures: Sequence[Failure]) -> list[Failure]:
    """The artifact's failures that mean that someone broke the rules."""
    if isinstance(artifact, Boundary) and not artifact.allowed:
        return [
            f
            for f in failures
            if f.artifact_id == artifact.id and any(rule.gave(f) for rule in _KEPT_BY_REFUSALS)
        ]
    if isinstance(artifact, Result) and outlived_its_key(state, failures):
        return []
    return list(failures)


def self_inflicted(refusal: Boundary, failures: Sequence[Failure]) -> list[Failure]:
    """The refusal's failures that come from what the gateway itself stated, and not from the call."""
    return [f for f in failures if f.artifact_id == refusal.id and (f.rule, f.code) in _SELF_INFLICTED]


def outlived_its_key(state: LedgerState, failures: Sequence[Failure]) -> bool:
    """Whether a result's only fault is that its key ended while the call was in flight."""
    return (
        not state.is_reference
        and len(failures) == 1
        and RESULT_KEY_ACTIVE.gave(failures[0])
        and failures[0].code in _KEY_ENDED
    )


def lineage(state: LedgerState, stored: Stored) -> list[Stored]:
    """The artifact and those that it hangs from, root first."""
    chain = [stored]
    while (parent := parent_of(state, stored.artifact)) is not None and parent.position < stored.position:
        chain.append(stored := parent)
    return _with_proofs_checked(state, chain[::-1])


def _with_proofs_checked(state: LedgerState, chain: list[Stored]) -> list[Stored]:
    found: list[Failure] = []
    for index, link in enumerate(chain):
        if isinstance(link.artifact, Boundary):
            found = deferred_failures(state, link)
        if missing := [failure for failure in found if failure not in link.failures]:
            chain[index] = link._replace(failures=(*link.failures, *missing))
    return chain


def receipts_with(state: LedgerState, stored: Stored) -> list[Stored]:
    """For a call or its result: that call, the calls behind it, and the results of each. For a grant, nothing."""
    call = parent_of(state, stored.artifact) if isinstance(stored.artifact, Result) else stored
    if call is None or not isinstance(call.artifact, Boundary):
        return []
    calls = [call, *state.artifacts.calls_behind(call)]
    return [*calls, *(result for each in calls for result in state.artifacts.results_of(each.artifact.id))]


def grounds(state: LedgerState, stored: Stored) -> list[Stored]:
    """All that the verdict on an artifact covers."""
    return [*lineage(state, stored), *receipts_with(state, stored)]


def outcome_of(state: LedgerState, call: Boundary) -> Stored | None:
    """The result that says what came of a call. A retry is answered with that of the call that it repeats."""
    is_retry = call.allowed and call.extensions.retry_of is not None
    repeated = state.artifacts.rested_on(call) if is_retry else None
    return state.artifacts.result_of(call.id if repeated is None else repeated.artifact.id)


def withheld(artifact: Boundary | Result, disclosed: Collection[str]) -> list[Gap]:
    """A gap for each part that the receipt holds the hash of, and that is not among those `disclosed`."""
    if isinstance(artifact, Result):
        parts = {"result": UNDISCLOSED_RESULT}
    elif artifact.extensions.continues is None:
        parts = {"payload": UNDISCLOSED_ARGUMENTS}
    else:
        parts = {"payload": UNDISCLOSED_ARGUMENTS, "input": UNDISCLOSED_INPUT}
    return [gap for part, gap in parts.items() if part not in disclosed]


def verdict_on(
    state: LedgerState,
    stored: Stored,
    ledger_failures: Sequence[Failure] = (),
    gaps: Sequence[Gap] = (),
) -> ChainVerificationResult:
    """The verdict at the state's position.

    A fault in the ledger itself counts against every artifact, since it may hide a revocation.
    """
    links = lineage(state, stored)
    stored, chain = links[-1], [link.artifact for link in links]
    faults = [*ledger_failures, *_faults_around(state, links)]
    errors = list(dict.fromkeys([*stored.failures, *faults]))
    for artifact in chain:
        if isinstance(artifact, Boundary) and not artifact.allowed:
            replayed = {error.code for error in errors}
            errors += [
                Failure(code, RECORDED, artifact.id, "the gateway gave this reason for its refusal")
                for code in dict.fromkeys(artifact.recorded_codes)
                if code not in replayed
            ]
    authorized = not errors
    errors += _revoked_since(state, links)
    violation = bool(faults or violations(state, stored.artifact, stored.failures))
    if isinstance(call := stored.artifact, Boundary) and call.allowed:
        outcome = outcome_of(state, call)
        gaps = [UNKNOWN_OUTCOME, *gaps] if outcome is None or outcome.failures else gaps
    sound = [] if violation else [link.artifact for link in links]
    calls = (each for each in sound if isinstance(each, Boundary) and each.allowed)
    return ChainVerificationResult(
        tuple(errors),
        authorized,
        violation,
        gaps=tuple(dict.fromkeys(gaps)),
        granted_by=next((each.grantor for each in sound if isinstance(each, Root)), None),
        approved_by=tuple(
            answerer(state, state.approvals.at(at)) for each in calls for at in _approvals(state, each)
        ),
    )


def _approvals(state: LedgerState, call: Boundary) -> list[int]:
    positions = map(state.approvals.position, call.extensions.approvals)
    return [position for position in positions if position is not None]


def _faults_around(state: LedgerState, links: Sequence[Stored]) -> Iterator[Failure]:
    """The violations of the chain's grants, which a refusal does not share, and of the results that bear on it."""
    for artifact, _, failures in (*links, *receipts_with(state, links[-1])):
        if not isinstance(artifact, Boundary):
            yield from (f for f in violations(state, artifact, failures) if f.artifact_id == artifact.id)


def _revoked_since(state: LedgerState, links: Sequence[Stored]) -> Iterator[Failure]:
    """The revocations in a chain that no link below has failed by already."""
    for depth, (grant, _, _) in enumerate(links):
        if not isinstance(grant, Grant) or (position := _cut_short_at(state, grant)) is None:
            continue
        if not any(
            failure.artifact_id == link.artifact.id and failure.code in _REVOKED
            for link in links[depth + 1 :]
            if link.position > position
            for failure in link.failures
        ):
            rule = ROOT_UNREVOKED if isinstance(grant, Root) else TOKEN_UNREVOKED
            yield rule.failure(rule.codes[0], grant.id, revoked_at(grant, position))


def _cut_short_at(state: LedgerState, grant: Grant) -> int | None:
    """Where it was revoked. One that had expired before a person was required is not said to be revoked by that."""
    position = state.revocations.position(grant.id)
    if position is None or position != state.people.required_at:
        return position
    return position if state.entries.load(position).recorded_at < grant.expires_at else None


def with_result(state: LedgerState, stored: Stored) -> list[Stored]:
    """The artifact's lineage, and then its result if it is a call that has one."""
    result = state.artifacts.result_of(stored.artifact.id)
    return [*lineage(state, stored), *([result] if result else [])]


def is_usable(state: LedgerState, stored: Stored, now: int) -> bool:
    """Whether a root or token is valid, unexpired, and neither revoked nor below something revoked."""
    grant = stored.artifact
    is_live = isinstance(grant, Grant) and now < grant.expires_at and grant.id not in state.revocations
    return is_live and verdict_on(state, stored).valid


def summary(state: LedgerState, artifact: Artifact) -> list[str]:
    """What an artifact says, in a few lines."""
    match artifact:
        case Root():
            return [f"{artifact.grantor} authorizes {artifact.grantee}", *grant_terms(state, artifact)]
        case Token():
            return [f"{artifact.issuer} delegates to {artifact.grantee}", *grant_terms(state, artifact)]
        case Boundary():
            decision = "allowed" if artifact.allowed else "refused"
            lines = [f"{artifact.agent} {decision} {artifact.action} on {artifact.target}"]
            subject = artifact.extensions.subject
            caller = f"{subject}, by the gateway's word" if subject else artifact.extensions.caller
            lines.append(f"at {format_time(artifact.issued_at)}, caller: {caller or 'not stated'}")
            if artifact.extensions.retry_of:
                lines.append(f"a retry of {artifact.extensions.retry_of}, not run again")
            for position in _approvals(state, artifact):
                approver = answerer(state, state.approvals.at(position))
                lines.append(f"with the approval of {approver}, at entry {position}")
            return lines
        case Result():
            return [
                f"{'SUCCESS' if artifact.succeeded else 'FAILURE'} at {format_time(artifact.completed_at)}"
            ]
    return []


def tools_of(grant: Grant) -> list[str]:
    return Scope(grant.actions, grant.targets).tools()


def grant_terms(state: LedgerState, grant: Root | Token) -> list[str]:
    lines = [f"tools: {', '.join(tools_of(grant)) or 'none'}", f"until {format_time(grant.expires_at)}"]
    lines += [str(term) for term in grant.extensions.listed()]
    if isinstance(grant, Root):
        lines += [f"{pin.target} is pinned to {pin.definition_hash[:16]}" for pin in grant.extensions.pins]
    lines += other_terms(grant)
    if (position := _cut_short_at(state, grant)) is not None:
        lines.append(f"REVOKED at entry {position}, {format_time(state.entries.load(position).recorded_at)}")
    return lines


def other_terms(grant: Root | Token) -> list[str]:
    """What binds a grant besides its tools, its time, its listed terms and its pins."""
    lines = []
    if isinstance(grant, Root) and (group := grant.extensions.group):
        lines.append(f"in the group {quoted(group)}")
    if isinstance(grant, Root) and (link := grant.extensions.replaces):
        totals = "keeping what was spent" if link.keeps_totals else "with fresh totals"
        lines.append(f"in place of {link.receipt_id}, {totals}")
    if isinstance(grant, Root) and (policy := grant.extensions.private_policy):
        lines.append(f"under the private policy {policy.commitment}")
    if isinstance(grant, Root) and (recipient := grant.extensions.recipient):
        secret = (
            ""
            if recipient.bearer_hash is None
            else f", with the secret whose hash is {recipient.bearer_hash[:16]}"
        )
        caller = "" if recipient.caller_name is None else f", as the caller {recipient.caller_name}"
        subject = "" if recipient.subject is None else f", only when {recipient.subject} signs in"
        lines.append(f"for {recipient.agent_id}{secret}{caller}{subject}")
    if isinstance(grant, Token) and grant.extensions.subject is not None:
        lines.append(f"only for {grant.extensions.subject}, who signs in")
    if grant.extensions.holder_key_id is not None:
        lines.append(f"{grant.extensions.holder_key_id} signs each request")
    return lines
