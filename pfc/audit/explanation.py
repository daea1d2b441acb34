"""An artifact's chain, with the outcome of each rule on each link."""

from collections.abc import Sequence
from typing import Any

from pfc.audit.advice import what_to_do
from pfc.authority.scope import Scope
from pfc.core.canonical import JsonObject
from pfc.core.facts import Artifact, Boundary, Grant, Malformed, Result, Root, Token
from pfc.core.rules.base import Rule
from pfc.core.rules.boundary import BOUNDARY_RULES
from pfc.core.rules.malformed import MALFORMED_RULES
from pfc.core.rules.result import RESULT_RULES
from pfc.core.rules.root import ROOT_RULES
from pfc.core.rules.token import TOKEN_RULES
from pfc.core.state import LedgerState, Stored
from pfc.core.times import format_time
from pfc.core.verdict import ChainVerificationResult, lineage

RULES_BY_KIND: dict[type, tuple[str, Sequence[Rule[Any]]]] = {
    Root: ("root", ROOT_RULES),
    Token: ("token", TOKEN_RULES),
    Boundary: ("call", BOUNDARY_RULES),
    Result: ("result", RESULT_RULES),
    Malformed: ("unreadable artifact", MALFORMED_RULES),
}


def explanation(state: LedgerState, stored: Stored, verdict: ChainVerificationResult) -> JsonObject:
    chain = lineage(state, stored)
    if result := state.artifacts.result_of(stored.artifact.id):
        chain.append(result)
    return {
        "id": stored.artifact.id,
        "verdict": verdict.to_json(),
        "chain": [_link(state, link) for link in chain],
        "whatToDo": what_to_do(verdict.errors, verdict.violation),
    }


def _link(state: LedgerState, stored: Stored) -> JsonObject:
    kind, rules = RULES_BY_KIND[type(stored.artifact)]
    return {
        "kind": kind,
        "id": stored.artifact.id,
        "sequenceNumber": stored.position,
        "summary": summary(state, stored.artifact),
        "rules": _outcomes(rules, stored),
    }


def _outcomes(rules: Sequence[Rule[Any]], stored: Stored) -> list[JsonObject]:
    own = [failure for failure in stored.failures if failure.artifact_id == stored.artifact.id]
    outcomes = []
    ended = False
    for rule in rules:
        failures = [failure for failure in own if failure.rule == rule.id and failure.code in rule.codes]
        if failures:
            outcome = "fails"
        elif ended and not rule.always:
            outcome = "not run"
        else:
            outcome = "needs the payload" if rule.needs_disclosure else "holds"
        ended = ended or (rule.ends and bool(failures))
        found = [{"code": str(failure.code), "message": failure.message} for failure in failures]
        outcomes.append({"rule": rule.id, "statement": rule.statement, "outcome": outcome, "failures": found})
    return outcomes


def summary(state: LedgerState, artifact: Artifact) -> list[str]:
    """What an artifact says, in a few lines."""
    match artifact:
        case Root():
            return [f"{artifact.granted_by} authorizes {artifact.holder}", *_terms(state, artifact)]
        case Token():
            return [f"{artifact.issuer} delegates to {artifact.holder}", *_terms(state, artifact)]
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
