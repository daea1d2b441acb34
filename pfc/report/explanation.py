"""An artifact's chain, with the outcome of each rule on each link."""

from collections.abc import Iterable, Sequence
from typing import Any

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.codes import Failure
from pfc.format.receipts import Boundary
from pfc.format.text import quoted
from pfc.report.advice import what_to_do
from pfc.report.verdicts import account_of
from pfc.verify import gaps
from pfc.verify.approvals import awaits_approval
from pfc.verify.gaps import Gap
from pfc.verify.report import Violation
from pfc.verify.rules.base import Rule
from pfc.verify.rules.catalogue import TABLES
from pfc.verify.rules.consent import answerer
from pfc.verify.rules.policies import proven_call
from pfc.verify.state import LedgerState, Stored
from pfc.verify.verdicts import KINDS, ChainVerificationResult, lineage, summary, with_result


def own_view_gaps(state: LedgerState, stored: Stored) -> list[Gap]:
    """What a verdict from a writer's index leaves open, since the index keeps no gaps."""
    is_proven = any(proven_call(state, link) for link in lineage(state, stored))
    return [
        gaps.NOT_AN_AUDIT,
        *([gaps.UNOPENED_POLICY, gaps.UNOPENED_CALL, gaps.UNSEEN_DENIAL] if is_proven else []),
    ]


def stored_artifact(state: LedgerState, artifact_id: str) -> Stored:
    stored = state.artifacts.get(artifact_id)
    if stored is None:
        raise InputError(f"The ledger has no artifact {quoted(artifact_id)}. `pfc log` lists the calls.")
    return stored


def explanation(state: LedgerState, stored: Stored, verdict: ChainVerificationResult) -> JsonObject:
    account = account_of(state, stored.artifact.id, verdict)
    return {
        "id": stored.artifact.id,
        "verdict": verdict.to_json(),
        "chain": [_link(state, link) for link in with_result(state, stored)],
        "whatToDo": _closed_request(state, stored, verdict) or what_to_do(state, verdict, account),
    }


def _closed_request(state: LedgerState, stored: Stored, verdict: ChainVerificationResult) -> list[str]:
    """What became of a refusal that asked for approval, if it can no longer be approved as it stands."""
    call = stored.artifact
    if verdict.violation or not (isinstance(call, Boundary) and awaits_approval(call)):
        return []
    history = state.approvals.history(call)
    if max(history.ran, history.denied) < stored.position:
        return []
    if history.ran > history.denied:
        return [
            f"Nothing. This call was approved, and was allowed as {state.artifacts.at(history.ran).artifact.id}."
        ]
    denier = answerer(state, state.approvals.at(history.denied)).brief
    return [f"This request was denied by {denier}. Ask them why before sending the call again."]


def _link(state: LedgerState, stored: Stored) -> JsonObject:
    kind = KINDS[type(stored.artifact)]
    return {
        "kind": kind,
        "id": stored.artifact.id,
        "sequenceNumber": stored.position,
        "summary": summary(state, stored.artifact),
        "rules": _outcomes(TABLES[kind], stored),
    }


def _outcomes(rules: Sequence[Rule[Any]], stored: Stored) -> list[JsonObject]:
    own = [failure for failure in stored.failures if failure.artifact_id == stored.artifact.id]
    outcomes = []
    ended = False
    for rule in rules:
        # The two rows of R1 share an id, and only their codes tell them apart.
        failures = [failure for failure in own if rule.gave(failure) and failure.code in rule.codes]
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


def statements(failures: Iterable[Failure | Violation]) -> list[tuple[str, str]]:
    """The id and the words of each rule that these break."""
    broken = {(failure.rule, failure.code) for failure in failures}
    rules = (
        rule
        for table in TABLES.values()
        for rule in table
        if any((rule.id, code) in broken for code in rule.codes)
    )
    return list(dict.fromkeys((rule.id, rule.statement) for rule in rules))
